"""The loopback HTTP server. It is handed a source of replies and a clock, and knows nothing of modes."""

import json
import os
import secrets
import select
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .errors import Failure
from .replies.meaning import Json
from .replies.ollama_api import OllamaChat
from .replies.openai_api import OpenAIChat
from .replies.sources import Piece, Refusal, Source, Unrecorded
from .replies.vectors import Embed
from .wire import Request, Response, as_json

ABOUT, VECTORS = "/course/recording", "/course/vectors"
PROTOCOLS: dict[str, type[OllamaChat | OpenAIChat]] = {
    "/api/chat": OllamaChat,
    "/v1/chat/completions": OpenAIChat,
}
NO_ANSWER = "The course's offline server could not answer: {error}"  # in English, because a tool may read it
FAILED_DEPENDENCY = 424  # the status of a live model's failure. Clients do not retry it


@dataclass
class Served:
    source: Source
    clock: Callable[[], datetime]
    embed: Embed


class Loopback(socketserver.ThreadingTCPServer):
    """It serves from a free port until it is shut down. What it serves can be replaced at any time.

    Any program or web page on this machine can reach the port. So the sample services are at `url`, and the
    model, which may spend a key, is at `model_url`, which holds a secret.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self,
        served: Served,
        routes: dict[str, Callable[[Request], Response]],
        say: Callable[[Exception], str],
        port: int = 0,
        router: "type[Router] | None" = None,
    ) -> None:
        self.allow_reuse_address = (
            bool(port) and os.name == "posix"
        )  # so that it can be started again at once
        super().__init__(("127.0.0.1", port), router or Router)
        self.served, self.routes, self.say = served, routes, say
        self.secret = secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.model_url = f"{self.url}/{self.secret}"
        self.interrupts = 0  # adding one ends the replies that are on their way
        threading.Thread(target=self.serve_forever, name="course-offline", daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.interrupts += 1
        self.shutdown()
        self.server_close()


class Router(BaseHTTPRequestHandler):
    server: Loopback
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with suppress(ConnectionError), ExitStack() as self.cleanup:  # a client leaves when interrupted
            try:
                response = self.answer()
            except Exception as error:  # the client shows this; a traceback would land in some other cell
                protocol = OpenAIChat if self.path.endswith("/chat/completions") else OllamaChat
                response = as_json(protocol.error(NO_ANSWER.format(error=error)), 400)
            self.send_response(response.status, response.headers.get("Sample-Error"))
            self.send_header("Content-Type", response.kind)
            if isinstance(response.body, bytes):
                self.send_header("Content-Length", str(len(response.body)))
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines([response.body] if isinstance(response.body, bytes) else response.body)

    do_POST = do_GET

    def answer(self) -> Response:
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if route := self.server.routes.get(url.path):
            key = self.headers.get("Authorization", "").removeprefix("Bearer").strip()
            served = self.server.served
            return route(Request(dict(parse_qsl(url.query)), body, key, served.clock, served.source.about))
        secret, _, path = url.path.removeprefix("/").partition("/")
        if not secrets.compare_digest(secret.encode(), self.server.secret.encode()):
            return as_json(
                {"error": "This is not a sample service, and only its own kernel may ask the model."}, 403
            )
        return self.about_the_model(f"/{path}", body)

    def about_the_model(self, path: str, body: Json) -> Response:
        served = self.server.served
        about = served.source.about
        if path in PROTOCOLS:
            return self.reply(PROTOCOLS[path](body, served.clock()))
        if path == "/api/show":
            if body["model"].removesuffix(":latest") != about.model_name:
                return as_json({"error": f"model '{body['model']}' not found"}, 404)
            return as_json({"capabilities": about.capabilities, "model_info": {}})
        if path == "/api/tags":
            name = about.model_name if ":" in about.model_name else f"{about.model_name}:latest"
            return as_json({"models": [{"name": name, "model": name}]})
        if path == ABOUT:
            return as_json(asdict(replace(about, exchanges=[], vectors={})))
        if path == VECTORS:
            return as_json(served.embed(body["texts"]))
        return as_json({"error": f"The course's offline server has no {path}."}, 404)

    def reply(self, asked: OllamaChat | OpenAIChat) -> Response:
        def stream() -> Iterator[bytes]:
            try:
                yield from map(asked.encode, asked.events(chain([first], pieces)))
            except Exception as error:
                yield asked.encode(asked.error(self.server.say(error)))

        pieces = self.watch(self.cleanup.enter_context(closing(self.server.served.source.reply(asked.chat))))
        try:
            first = next(pieces)  # until now, a failure can still have a status of its own
            if asked.streams:
                return Response(stream(), asked.stream_type)
            *_, last = first, *pieces
            return as_json(asked.whole(last))
        except Exception as error:
            status = 400 if isinstance(error, Refusal | Unrecorded) else FAILED_DEPENDENCY
            return as_json(asked.error(self.server.say(error)), status)

    def watch(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        """The pieces that hold something, for as long as somebody waits for them."""
        interrupts, client = self.server.interrupts, self.connection
        for piece in pieces:
            has_left = select.select([client], [], [], 0)[0] and not client.recv(1, socket.MSG_PEEK)
            if has_left or self.server.interrupts != interrupts:
                raise Failure("The reply was interrupted.")
            if piece.text or piece.thinking or piece.whole:
                yield piece

    def log_message(self, format: str, *args: object) -> None:
        """Keep the access log out of the notebook."""


def ask_server(url: str, body: Json | None = None) -> Any:
    """What another process's Loopback answers at ABOUT or VECTORS."""
    import httpx

    try:
        response = httpx.post(url, json=body, timeout=None, trust_env=False, verify=False)
        answer = response.json()
    except (httpx.HTTPError, ValueError) as error:
        raise Failure("No `course record` answers ({error}). Check COURSE_MODEL.", error=error) from None
    if response.is_error:
        raise Failure(answer["error"])
    return answer
