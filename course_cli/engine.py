"""Show or stop your embedded model, or serve one copy of it to everyone on this machine."""

import socket
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import httpx

from course_runtime.engine import process, serve, weights
from course_runtime.gateway import Gateway
from course_runtime.text import hide_logins
from course_utils import embedded, settings
from course_utils.errors import CourseError
from course_utils.failures import explain
from course_utils.language import pad, tr
from course_utils.paths import command
from course_utils.providers import live


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["status", "stop", "serve"],
        default="status",
        help=tr("serve runs until Ctrl+C, and requires the key in COURSE_ENGINE_API_KEY (default: status)"),
    )
    parser.add_argument("--port", type=int, default=8765, help=tr("for serve (default: %(default)s)"))
    parser.add_argument(
        "--slots", type=int, default=2, help=tr("for serve: requests answered at once (default: %(default)s)")
    )


@embedded.advised()
def run(args: Namespace) -> int:
    provider, name = settings.model()
    name = name if provider == "local" else ""
    if args.action == "serve":
        _serve(name, args.port, args.slots)
    elif args.action == "stop":
        _stop()
    else:
        _status(name)
    return 0


def describe_shared(engine: process.Engine) -> str:
    """What a class's engine serves. This proves the address and the key."""
    url, headers = hide_logins(engine.url), {"Authorization": f"Bearer {engine.key}"}
    try:
        answer = httpx.get(f"{engine.url}/props", headers=headers, timeout=30, trust_env=False)
        if answer.status_code == 401:
            raise CourseError("The class's engine refused COURSE_ENGINE_API_KEY. Ask your teacher for it.")
        return tr("{model} answers at {url}", model=Path(answer.json()["model_path"]).name, url=url)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = str(error)
    except (ValueError, LookupError, TypeError):
        reason = tr("something else answered, with HTTP {status}", status=answer.status_code)
    raise CourseError(
        "The class's model at {url} does not answer ({reason}). Ask your teacher to start it, or "
        "remove the setting COURSE_ENGINE_URL.",
        url=url,
        reason=reason,
    )


def _status(name: str) -> None:
    if shared := embedded.shared():
        _line(tr("Class"), describe_shared(shared))
    absent = tr("not on this machine (`{command}` downloads it)", command=command("pull local"))
    _line(tr("Model"), weights.find(embedded.store(), embedded.file_of(name)) or absent)
    engines = process.running(embedded.store())
    for engine in engines:
        memory = found.memory_info().rss / 1e9 if (found := engine.process()) else 0
        values = {"model": engine.model, "url": engine.url, "pid": engine.pid, "memory": memory}
        _line(tr("Engine"), tr("{model} at {url} (process {pid}, {memory:.1f} GB)", **values))
    if not engines:
        _line(tr("Engine"), tr("none of your own is running"))


def _line(label: str, text: object) -> None:
    print(pad(f"{label}:", 7), text)


def _stop() -> None:
    engines = process.running(embedded.store())
    for engine in engines:
        engine.stop()
        print(
            tr("Stopped the engine for {model}. The next live request starts it again.", model=engine.model)
        )
    if not engines:
        print(tr("No engine of your own is running."))


def _serve(name: str, port: int, slots: int) -> None:
    if not (0 <= port <= 65535 and 1 <= slots <= 64):
        raise CourseError("--port must be from 0 (any free one) to 65535, and --slots from 1 to 64.")
    key = settings.key("COURSE_ENGINE_API_KEY")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise CourseError(
            "Cannot listen on port {port}: {reason}. Choose another --port.", port=port, reason=error.strerror
        ) from None
    path = weights.require(embedded.store(), embedded.file_of(name))
    print(tr("Loading {name} into memory. This can take a minute.", name=path.name), flush=True)
    process.require_usable(embedded.store(), path, slots)
    options, adapted = process.options(embedded.store(), path), embedded.adapter_of(name) is not None
    try:
        server = serve.start(**options, key=key, port=0, slots=slots, adapted=adapted)
    except (ImportError, RuntimeError) as error:
        status = process.NO_IMPORT if isinstance(error, ImportError) else 1
        raise process.why_not_started(path, status, [str(error)]) from None
    engine = process.Engine(server.listening_address, key)
    gateway = Gateway(engine, live.on_engine(name, lambda: engine), explain, port)
    print(tr("Serving until Ctrl+C. Give the learners these two settings:"))
    print(f"COURSE_ENGINE_URL={gateway.url}")
    print(f"COURSE_ENGINE_API_KEY=<{tr('the key that you set')}>", flush=True)
    while True:
        time.sleep(3600)
