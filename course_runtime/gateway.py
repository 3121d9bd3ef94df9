"""The address of `course engine serve`: the engine itself, with the course's repairs for every client."""

import json
import secrets
from collections.abc import Callable

import httpx

from .engine.process import Engine
from .replies.openai_api import OpenAIChat
from .replies.sources import Source
from .server import Loopback, Router, Served
from .wire import Response, now


class GatewayRouter(Router):
    server: "Gateway"

    def answer(self) -> Response:
        engine, login = self.server.engine, self.headers.get("Authorization", "")
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        has_key = secrets.compare_digest(login.encode(), f"Bearer {engine.key}".encode())
        if has_key and self.path.endswith("/chat/completions"):
            body = {"model": ""} | json.loads(content)
            if body.get("tools") and "lora" not in body:  # a lesson sends `lora`, and repairs by itself
                return self.reply(OpenAIChat(body, now()))
        address = httpx.URL(engine.url).copy_with(raw_path=self.path.encode())
        headers = {"Authorization": login} if has_key else {}
        client = httpx.Client(headers=headers, timeout=None, trust_env=False, verify=False)
        self.cleanup.enter_context(client)
        answer = self.cleanup.enter_context(client.stream(self.command, address, content=content))
        return Response(answer.iter_bytes(), answer.headers.get("Content-Type", ""), answer.status_code)


class Gateway(Loopback):
    """`source` answers the requests that offer tools. All others go to the engine as they are."""

    def __init__(self, engine: Engine, source: Source, say: Callable[[Exception], str], port: int) -> None:
        self.engine = engine
        super().__init__(Served(source, now, list), {}, say, port, GatewayRouter)
