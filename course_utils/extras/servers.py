"""Running a script as a web server for as long as a lesson needs it, and saying why a server died."""

import atexit
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Self
from uuid import uuid4

import psutil

from course_runtime.files import write_whole

from ..errors import CourseError, redact, shorten
from ..language import tr
from ..paths import scratch


@dataclass
class Server:
    log: Path
    process: subprocess.Popen[bytes] = field(repr=False)
    url: str = ""

    def stop(self) -> None:
        """Stop the server and wait until it has gone. Stopping it twice is harmless."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()


_started: dict[Path, Server] = {}


def start_server(path: Path | str, app: str = "app", *, timeout: float = 120) -> Server:
    """Serve a script on a free port of 127.0.0.1, in a process of its own, and wait until it is ready.

    The script must do one thing: define `app` at its top level, as an ASGI application (`FastAPI()`,
    `mcp.http_app()`) or a function without arguments that returns one. It chooses no port, and its
    `if __name__ == "__main__":` block is not run. It gets this process's environment and working folder,
    but not its lesson: one that uses recordings or the clock calls `setup`, as weather_server.py does.

    The result has `url` (`http://127.0.0.1:PORT`), `log` and `stop()`, and works in a `with` block.
    Starting a script again stops its earlier server. A server ends with this process, even a killed one.
    """
    path = Path(path).resolve()
    if not path.is_file():
        raise CourseError("There is no script at {path}.", path=path)
    if path in _started:
        _started.pop(path).stop()
    log = scratch(f"{path.stem}-{uuid4().hex[:8]}.log")
    address = log.with_suffix(".url")
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-u", "-m", __name__, str(path), app, str(address), str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # so that interrupting a cell does not interrupt the server
        )
    server = _started[path] = Server(log, process)
    atexit.register(server.stop)
    deadline = time.monotonic() + timeout
    try:
        while not address.exists():
            if process.poll() is not None:
                raise CourseError(
                    "{script} stopped before it was ready. {log}", script=path.name, log=_end_of(log)
                )
            if time.monotonic() > deadline:
                raise CourseError(
                    "{script} was not ready after {seconds:g} seconds. {log}",
                    script=path.name,
                    seconds=timeout,
                    log=_end_of(log),
                )
            time.sleep(0.05)
    except BaseException:
        server.stop()
        raise
    server.url = address.read_text(encoding="utf-8")
    return server


@contextmanager
def explain_failure(log: Path) -> Iterator[None]:
    """If the block fails, say so with the end of a server's log, which is where the cause is."""
    try:
        yield
    except Exception as error:
        said = shorten(redact(str(error)), 200).rstrip(".") or type(error).__name__
        for path, server in _started.items():
            if server.log == log and server.process.poll() is not None:  # a killed server logs nothing
                said += ". " + tr(
                    "{script} is no longer running: run its start_server(...) again", script=path.name
                )
        raise CourseError(
            "Talking to the server failed: {reason}. {log}", reason=said, log=_end_of(log)
        ) from error


def _end_of(log: Path) -> str:
    text = redact(log.read_text(encoding="utf-8", errors="replace")) if log.exists() else ""
    text = re.sub(r"\x1b\[[\d;]*m", "", text)  # colours
    text = re.sub(r'(?<=File ")[^"\n]*[/\\]', "", text)  # the folders in a traceback
    lines = [shorten(line, 300) for line in text.strip().splitlines()[-12:]]
    return "\n  ".join([tr("The end of its log:"), *lines]) if lines else tr("Its log is empty.")


def _exit_with(parent: int) -> None:
    """A killed kernel cannot stop its servers, so each server watches for that itself."""
    with suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(parent)
        while kernel.is_running() and kernel.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(0)


def _serve(path: str, app: str, address: str, parent: str) -> None:
    """The server's own process."""
    threading.Thread(target=_exit_with, args=[int(parent)], daemon=True).start()
    sys.argv, sys.path[0] = [path], str(Path(path).parent)  # as `python script.py` would set them
    script = sys.modules["served_script"] = ModuleType("served_script")
    script.__file__ = path
    sys.dont_write_bytecode = True  # the script may lie in the installed package, which is never written to
    SourceFileLoader(script.__name__, path).exec_module(script)
    if not hasattr(script, app):
        sys.exit(
            tr("{script} must define `{app}`, such as {app} = FastAPI().", script=Path(path).name, app=app)
        )

    import uvicorn

    # Port 0 asks the system for a free port. The socket is never let go, so nobody else can take it.
    listener = socket.create_server(("127.0.0.1", 0))

    class Announcing(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                write_whole(Path(address), f"http://127.0.0.1:{listener.getsockname()[1]}")

    Announcing(uvicorn.Config(getattr(script, app), timeout_graceful_shutdown=2)).run([listener])


if __name__ == "__main__":
    _serve(*sys.argv[1:])
