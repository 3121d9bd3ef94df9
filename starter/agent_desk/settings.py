"""Settings, from the environment and then from `.env` in the working folder. The README lists them."""

from io import StringIO
from pathlib import Path
from typing import Any, TypeVar

from dotenv import load_dotenv
from pydantic import Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from .files import read_text


class Settings(BaseSettings):
    """For settings of your own, make a subclass, and give it to `read`."""

    model_config = SettingsConfigDict(env_prefix="DESK_", env_ignore_empty=True)

    agent: str = "my_agent"
    model: str = ""
    model_options: dict[str, Any] = Field(default={}, repr=False)  # it can hold a key
    embeddings: str = ""
    embeddings_options: dict[str, Any] = Field(default={}, repr=False)
    demo: bool = False
    userinfo_url: HttpUrl | None = None
    data: Path = Path(".desk-data")
    database_url: SecretStr | None = Field(default=None, alias="database_url")  # no DESK_ before it
    workers: int = Field(default=1, ge=1)
    turn_seconds: float = Field(default=300, gt=0)


AnySettings = TypeVar("AnySettings", bound=Settings)


def read(kind: type[AnySettings]) -> AnySettings:
    """Raises ValueError, which names the setting to fix and never shows its value."""
    try:
        return kind()
    except ValidationError as error:
        problems = [f"DESK_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors()]
        raise ValueError(" ".join(problems)) from None
    except SettingsError as error:
        name = "DESK_EMBEDDINGS_OPTIONS" if "embeddings" in str(error) else "DESK_MODEL_OPTIONS"
        raise ValueError(f'{name} must be JSON, such as {{"timeout": 60}}.') from None


def load_env_file() -> None:
    """Into the environment, where the model's client looks for its key."""
    if Path(".env").is_file():
        load_dotenv(stream=StringIO(read_text(Path(".env"))))


def load() -> Settings:
    """The settings of a desk that is about to start."""
    load_env_file()
    settings = read(Settings)
    if not settings.model:
        raise ValueError("Set DESK_MODEL in a file named exactly .env, in this folder. See .env.example.")
    if not (settings.demo or settings.userinfo_url):
        raise ValueError("Set DESK_USERINFO_URL, or try the sample users with --demo.")
    if settings.demo and settings.userinfo_url:
        raise ValueError("The demo accepts the sample tokens, so it cannot be used with DESK_USERINFO_URL.")
    url = settings.database_url
    if url and not url.get_secret_value().startswith(("postgresql://", "postgres://")):
        raise ValueError("DATABASE_URL must start with postgresql://. Without it, the desk uses SQLite.")
    if settings.workers > 1 and not url:
        raise ValueError("Several workers must share their data: set DATABASE_URL.")
    return settings
