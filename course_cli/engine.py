"""Show or stop your embedded model, or serve one copy of it to everyone on this machine."""

import socket
import time
from argparse import ArgumentParser, Namespace

from course_runtime.engine import process, serve, weights
from course_utils import settings
from course_utils.errors import CourseError, hide_logins
from course_utils.language import pad, tr
from course_utils.paths import command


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


def _status(name: str) -> None:
    if shared := process.shared():
        _line(
            tr("Class"),
            tr("{model} answers at {url}", model=process.served_by(shared), url=hide_logins(shared.url)),
        )
    _line(
        tr("Model"),
        weights.find(name)
        or tr("not on this machine (`{command}` downloads it)", command=command("pull local")),
    )
    engines = [(engine, found) for engine in process.running() if (found := engine.process())]
    for engine, found in engines:
        memory = found.memory_info().rss / 1e9
        _line(
            tr("Engine"),
            tr(
                "{model} at {url} (process {pid}, {memory:.1f} GB)",
                model=engine.model,
                url=engine.url,
                pid=engine.pid,
                memory=memory,
            ),
        )
    if not engines:
        _line(tr("Engine"), tr("none of your own is running"))


def _line(label: str, text: object) -> None:
    print(pad(f"{label}:", 7), text)


def _stop() -> None:
    engines = process.running()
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
    path = weights.require(name)
    process.require_usable(path, slots)
    try:
        server = serve.start(path, weights.template_for(path), key, port, slots)
    except RuntimeError as error:
        raise CourseError("The engine could not load {path}: {error}", path=path, error=error) from None
    print(
        tr("Serving {name} until Ctrl+C. Give the learners COURSE_ENGINE_API_KEY, and this:", name=path.name)
    )
    print("COURSE_ENGINE_URL=" + server.listening_address, flush=True)
    while True:
        time.sleep(3600)
