"""The loopback HTTP server. It is handed a source of replies and a clock, and knows nothing of modes."""

import json
import select
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from course_utils.language import msg, tr

from .replies import ollama_api, openai_api
from .replies.meaning import Json
from .replies.recordings import Recording
from .replies.sources import Pieces, Refusal, Source
from .replies.vectors import Embed
from .wire import Request, Response, as_json

ABOUT = "/course/recording"
VECTORS = "/course/vectors"
MODEL_ROUTES: dict[str, Callable[[Request, Source], Response]] = {
    "/api/chat": ollama_api.reply,
    "/api/show": ollama_api.describe,
    "/api/tags": ollama_api.list_models,
    "/v1/chat/completions": openai_api.reply,
    ABOUT: lambda request, source: as_json(asdict(replace(source.about, exchanges=[], vectors={}))),
}
# From a sample service it stays in English, because a tool passes it to a model.
NO_ANSWER = msg("The course's offline server could not answer: {error}")


class Loopback(socketserver.ThreadingTCPServer):
    """It serves from a free port until it is shut down. Its source and clock can be replaced at any time."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self,
        source: Source,
        clock: Callable[[], datetime],
        routes: dict[str, Callable[[Request], Response]],
        embed: Embed | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), Router)
        self.source, self.clock, self.routes, self.embed = source, clock, routes, embed
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.interrupts = 0  # adding one ends the replies that are on their way
        threading.Thread(target=self.serve_forever, name="course-offline", daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.interrupts += 1
        self.shutdown()
        self.server_close()


@dataclass
class Watched:
    """The server's source for one request. It stops as soon as nobody waits for the reply."""

    server: Loopback
    client: socket.socket
    cleanup: ExitStack

    @property
    def about(self) -> Recording:
        return self.server.source.about

    def reply(self, request: Json) -> Pieces:
        interrupts = self.server.interrupts
        for piece in self.cleanup.enter_context(closing(self.server.source.reply(request))):
            if select.select([self.client], [], [], 0)[0] and not self.client.recv(1, socket.MSG_PEEK):
                raise ConnectionAbortedError
            if self.server.interrupts != interrupts:
                raise Refusal(tr("The reply was interrupted."))
            yield piece


class Router(BaseHTTPRequestHandler):
    server: Loopback
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with suppress(ConnectionError), ExitStack() as cleanup:  # a client leaves when a cell is interrupted
            response = self.answer(Watched(self.server, self.connection, cleanup))
            self.send_response(response.status, response.headers.get("Sample-Error"))
            self.send_header("Content-Type", response.kind)
            if isinstance(response.body, bytes):
                self.send_header("Content-Length", str(len(response.body)))
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines([response.body] if isinstance(response.body, bytes) else response.body)

    do_POST = do_GET

    def answer(self, source: Source) -> Response:
        url = urlsplit(self.path)
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if "Origin" in self.headers:  # a web page must not spend the learner's live model
                return as_json({"error": "The course's offline server does not answer web pages."}, 403)
            key = self.headers.get("Authorization", "").removeprefix("Bearer").strip()
            request = Request(dict(parse_qsl(url.query)), json.loads(body or "{}"), key, self.server.clock)
            if url.path in MODEL_ROUTES:
                return MODEL_ROUTES[url.path](request, source)
            if url.path == VECTORS and self.server.embed:
                return as_json(self.server.embed(request.body["texts"]))
            if url.path in self.server.routes:
                return self.server.routes[url.path](request)
            return as_json({"error": f"The course's offline server has no {url.path}."}, 404)
        except Exception as error:  # the client shows this; a traceback here would land in some other cell
            said = (NO_ANSWER if url.path in self.server.routes else tr(NO_ANSWER)).format(error=error)
            return as_json({"error": {"message": said} if url.path.startswith("/v1/") else said}, 400)

    def log_message(self, format: str, *args: object) -> None:
        """Keep the access log out of the notebook."""
