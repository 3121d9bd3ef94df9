"""Running a script as a web server for as long as a lesson needs it, and saying why a server died."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from course_runtime.errors import Failure
from course_runtime.scripts import Server, start

from ..errors import CourseError, redact, shorten
from ..language import tr
from ..paths import scratch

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
    try:
        _started[path] = start(path, app, log, timeout)
    except Failure as failure:
        raise CourseError(f"{tr(failure.text, **failure.values)} {_end_of(log)}") from None
    return _started[path]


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
