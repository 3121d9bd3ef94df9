"""What surrounds the starter in its benchmark and tests: a mock model, login and shop, and real processes."""

import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

STARTER = Path(__file__).resolve().parent.parent / "starter"
PATIENCE = 300  # seconds. Only a failure waits this long.
KEY = "sk-mock-A1b2C3d4E5f6"
Json = dict[str, Any]


def wait_for(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The awaited condition did not come true.")
        time.sleep(0.02)


async def user_of(authorization: Annotated[str, Header()]) -> str:
    if not authorization.endswith("-key"):
        raise HTTPException(401)
    return authorization.removeprefix("Bearer ").removesuffix("-key")


User = Annotated[str, Depends(user_of)]


class World:
    """The token NAME-key is the user NAME, who owns each order whose id starts with NAME-.

    The model has OpenAI's API. It calls refund_order for each id in "refund ID ID", and repeats other text.
    The shop pays for every new idempotency key, so a repeated request with another key is a second refund.
    """

    def __init__(self, delay: float = 0) -> None:
        self.delay = delay  # seconds before the model's first token
        self.paid: dict[str, str] = {}  # idempotency key -> order id
        self.holds: set[tuple[str, str]] = set()  # (point, word): a request with the word waits at the point
        self.reached: set[tuple[str, str]] = set()
        self.logins: list[str] = []  # the user of each request to the login service
        self.url, self.app = "", FastAPI()
        self.app.post("/v1/chat/completions")(self.chat)
        self.app.get("/userinfo")(self.userinfo)
        self.app.get("/orders")(self.orders)
        self.app.get("/orders/{order_id}")(self.order)
        self.app.post("/orders/{order_id}/refunds")(self.refund)

    def settings(self) -> dict[str, str]:
        return {
            "DESK_MODEL": "openai:mock",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "DESK_SHOP_URL": self.url,
            "DESK_USERINFO_URL": f"{self.url}/userinfo",
        }

    def refunds(self, order_id: str) -> int:
        return list(self.paid.values()).count(order_id)

    async def pause(self, point: str, text: str) -> None:
        while held := {hold for hold in self.holds.copy() if hold[0] == point and hold[1] in text}:
            self.reached |= held
            await asyncio.sleep(0.02)

    async def userinfo(self, user: User) -> Json:
        self.logins.append(user)
        return {"sub": f"{user}@example.com"}

    async def orders(self, user: User) -> Json:
        return {"items": [await self.order(user, f"{user}-1")], "next_cursor": None}

    async def order(self, user: User, order_id: str) -> Json:
        if not order_id.startswith(f"{user}-"):
            raise HTTPException(404)
        return {"order_id": order_id, "item": "kettle", "status": "delivered", "total_cents": 3900}

    async def refund(self, user: User, order_id: str, idempotency_key: Annotated[str, Header()]) -> Json:
        await self.order(user, order_id)
        await self.pause("before payment", order_id)
        self.paid.setdefault(idempotency_key, order_id)
        await self.pause("after payment", order_id)
        if ("reply lost", order_id) in self.holds:
            raise HTTPException(504)
        return {"refund_id": f"R-{order_id}", "amount_cents": 3900}

    async def chat(self, request: Request) -> Response:
        text = (await request.json())["messages"][-1]["content"]
        if ("model fails", text) in self.holds:  # some gateways repeat the key in an error
            return JSONResponse({"error": {"message": f"Refused {request.headers['Authorization']}"}}, 400)
        return StreamingResponse(self.reply(text), media_type="text/event-stream")

    async def reply(self, text: str) -> AsyncIterator[str]:
        def chunk(delta: Json, finish: str | None = None) -> str:
            choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": finish}
            return f"data: {json.dumps({'id': '1', 'model': 'mock', 'choices': [choice]})}\n\n"

        await asyncio.sleep(self.delay)
        if text.startswith("refund "):
            for index, order_id in enumerate(text.split()[1:]):
                args = json.dumps({"order_id": order_id, "reason": "broken"})
                function = {"name": "refund_order", "arguments": args}
                yield chunk({"tool_calls": [{"index": index, "id": f"call-{index}", "function": function}]})
            yield chunk({}, "tool_calls")
        else:
            yield chunk({"content": "Echo: "})
            await self.pause("model", text)
            yield chunk({"content": text}, "stop")
        yield "data: [DONE]\n\n"


@contextmanager
def serving(app: FastAPI) -> Iterator[str]:
    """Serve an app from a thread, on a free port of this machine, and give its address."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        config = uvicorn.Config(
            app, log_config=None, timeout_graceful_shutdown=1, timeout_keep_alive=PATIENCE
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            wait_for(lambda: server.started or not thread.is_alive())
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


class DeskProcess:
    """`python -m support_desk`, started in a folder. Leaving the block kills it."""

    def __init__(self, folder: Path, settings: dict[str, str], workers: int = 1) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.log, self.workers = f"http://127.0.0.1:{port}", folder / f"{uuid4()}.log", workers
        mine = ("DESK_", "DATABASE_URL", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(mine)}
        with self.log.open("wb") as output:
            self.process = psutil.Popen(
                [sys.executable, "-m", "support_desk", f"--port={port}", f"--workers={workers}"],
                cwd=folder,
                env=env | settings | {"PYTHONPATH": str(STARTER)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The desk stopped:\n{self.output()}")
        return self.output().count("startup complete") == self.workers and "running on" in self.output()

    def kill(self) -> None:
        if self.process.poll() is None:
            for process in [self.process, *self.process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def __enter__(self) -> "DeskProcess":
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()


@contextmanager
def new_database(server_url: str) -> Iterator[str]:
    """The URL of an empty database on a PostgreSQL server. It is dropped after the block."""
    from psycopg import connect, sql

    name, parts = f"desk_{uuid4().hex}", urlsplit(server_url)
    with connect(server_url, autocommit=True) as admin:
        admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        try:
            yield f"postgresql://{parts.netloc}/{name}?{parts.query}"
        finally:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


def stored_bytes(folder: Path, database_url: str | None) -> int:
    """The size of all the values that a desk keeps. It leaves out indexes, and space that is free again."""
    rows = []
    if database_url:
        from psycopg import connect

        with connect(database_url) as connection:
            for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store"):
                rows += connection.execute(f"SELECT * FROM {table}").fetchall()
    else:
        for file, table in [("checkpoints", "checkpoints"), ("checkpoints", "writes"), ("store", "store")]:
            with closing(sqlite3.connect(folder / f"{file}.sqlite")) as opened:
                rows += opened.execute(f"SELECT * FROM {table}").fetchall()
    return sum(len(value if isinstance(value, bytes) else str(value)) for row in rows for value in row)
