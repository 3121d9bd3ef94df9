"""The settings that the support desk adds to the service's."""

from pathlib import Path

from pydantic import HttpUrl

from agent_desk import settings


class Settings(settings.Settings):
    shop_url: HttpUrl | None = None
    documents: Path = Path(__file__).with_name("documents")
