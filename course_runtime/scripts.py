"""Serving a script's ASGI application from a process that ends with the one that started it."""

import atexit
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Self

import psutil

from .errors import Failure
from .files import write_whole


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


def start(path: Path, app: str, log: Path, timeout: float) -> Server:
    """Start the process, with its output in `log`, and wait until it serves."""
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
    server = Server(log, process)
    atexit.register(server.stop)
    deadline = time.monotonic() + timeout
    try:
        while not address.exists():
            if process.poll() is not None:
                raise Failure("{script} stopped before it was ready.", script=path.name)
            if time.monotonic() > deadline:
                raise Failure(
                    "{script} was not ready after {seconds:g} seconds.", script=path.name, seconds=timeout
                )
            time.sleep(0.05)
    except BaseException:
        server.stop()
        raise
    server.url = address.read_text(encoding="utf-8")
    return server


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
        sys.exit(f"{Path(path).name} must define `{app}`, such as {app} = FastAPI().")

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
