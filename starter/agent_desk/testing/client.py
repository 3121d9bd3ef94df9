"""A desk in this process, and a user who sends the requests that the page sends."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx
from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from ..agent import Agent
from ..graph.history import Json
from ..service.app import create_app
from ..settings import Settings


class Client:
    """One user in one conversation. `events` holds all the events of the latest request."""

    def __init__(self, http: httpx.AsyncClient, token: str = "mina-token", conversation: str = "one") -> None:
        self.http, self.path = http, f"/api/conversations/{conversation}"
        self.headers = {"Authorization": f"Bearer {token}"}
        self.events: list[Json] = []

    async def read(self) -> Json:
        """The whole conversation."""
        return (await self.http.get(self.path, headers=self.headers)).raise_for_status().json()

    async def post(self, action: str, body: Any = None) -> Json:
        """The stream's last event. For any other answer, `type` is the HTTP status."""
        response = await self.http.post(f"{self.path}/{action}", json=body, headers=self.headers)
        if response.status_code != 200:
            return {"type": response.status_code, "text": response.text}
        lines = response.text.splitlines()
        self.events = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
        return self.events[-1]

    async def say(self, text: str) -> Json:
        return await self.post("messages", {"text": text})

    async def decide(self, view: Json, kind: str = "approve", /, **args: Any) -> Json:
        """Approve, reject or edit the one waiting call. An edit gives all of the call's arguments."""
        return await self.post(f"approvals/{view['approval']['id']}", [{"type": kind, "args": args}])

    async def answer(self, view: Json, *answers: Any) -> Json:
        """Answer each part of the waiting question. With no answer, decline it."""
        return await self.post(f"questions/{view['question']['id']}", {"answers": list(answers) or None})


@asynccontextmanager
async def running_desk(
    agent: Agent, model: BaseChatModel, folder: Path | str, database_url: str | None = None
) -> AsyncIterator[httpx.AsyncClient]:
    """An HTTP client for a desk that accepts the sample tokens. The desk stops after the block."""
    url = SecretStr(database_url) if database_url else None
    app = create_app(agent, Settings(demo=True, data=Path(folder), database_url=url), model)
    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://desk") as http,
    ):
        yield http
