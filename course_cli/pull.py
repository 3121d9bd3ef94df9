"""Download the model that the settings name, or the one that you name. A second run checks it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path

import httpx
import ollama

from course_runtime.engine import embedder, process, weights
from course_runtime.engine.download import progress
from course_runtime.text import shorten
from course_utils import embedded, settings
from course_utils.errors import CourseError
from course_utils.language import tr
from course_utils.paths import command
from course_utils.providers import clients, ollama_server

from . import modelfile
from .modelfile import SMALL

SILENCE = 900  # seconds without output from Ollama; copying weights on a slow disk takes minutes


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "which",
        nargs="?",
        choices=["local", "small", "embeddings"],
        help=tr(
            "local: the embedded model. small: the same model for Ollama, as {name}. "
            "embeddings: the model that get_embeddings() runs",
            name=SMALL,
        ),
    )
    parser.add_argument(
        "--build",
        action="store_true",
        help=tr("build the exact file that made the recordings, from the original weights (6.2 GB)"),
    )
    parser.add_argument(
        "--yes", action="store_true", help=tr("if the prebuilt file is refused, build it without asking")
    )


@embedded.advised()
def run(args: Namespace) -> int:
    configured = provider, name = ("", "") if args.which == "embeddings" else settings.model()
    if provider == "local":
        configured = provider, name = provider, embedded.file_of(name)
    elif args.which == "local":
        provider, name = "local", ""
    if args.which == "small" or (provider == "ollama" and modelfile.is_ours(name)):
        provider, name = "ollama", SMALL
    if args.build and (provider, name) not in [("local", ""), ("ollama", SMALL)]:
        raise CourseError(
            "--build makes only the reference model. Run `{local}` or `{small}`, with no other "
            "model file named in COURSE_MODEL.",
            local=command("pull local --build"),
            small=command("pull small --build"),
        )

    if args.which == "embeddings":
        print(tr("{name} is ready.", name=embedder.fetch(embedded.store())))
    elif provider == "ollama":
        _pull_for_ollama(name, args)
        clients.arguments(provider, name)  # refuses a model that cannot call tools
        print(tr("{name} is ready.", name=name))
        if args.which and (provider, name) != configured:
            print(tr("To use it, put COURSE_MODEL=ollama:{name} in .env.", name=name))
    elif provider == "local" and (args.which or not embedded.shared()):
        process.require_wheel()
        print(tr("{name} is ready.", name=_weights(name, args)))
        if (provider, name) != configured:
            print(tr("To use it, call go_live() in a notebook, or put COURSE_MODEL=recorded+local in .env."))
    else:
        print(
            tr(
                "Nothing to pull: COURSE_MODEL is {model}, which needs no model on this machine. "
                "`{command}` downloads the one that go_live() uses.",
                model=settings.get("COURSE_MODEL", "recorded"),
                command=command("pull local"),
            )
        )
    return 0


def _weights(name: str, args: Namespace) -> Path:
    return weights.build(embedded.store()) if args.build else embedded.fetch(name, may_build=args.yes)


def _pull_for_ollama(name: str, args: Namespace) -> None:
    if name != SMALL:
        if ollama_server.show(name) is None:
            with _ollama(name) as client:
                _follow(client.pull(name, stream=True))
    elif not modelfile.is_current() or args.build:
        # Ollama is given a GGUF file, since from 0.34.1 it does not make one out of a maker's weights.
        template, parameters = modelfile.read()
        path = _weights("", args)
        print(tr("Copying {path} to Ollama.", path=path), flush=True)
        with _ollama(name) as client:
            files = {"model.gguf": client.create_blob(path)}
            _follow(client.create(name, files=files, template=template, parameters=parameters, stream=True))
        if not modelfile.is_current():
            raise CourseError(
                "Ollama built {name}, but not as the Modelfile says. Upgrade Ollama.", name=name
            )


@contextmanager
def _ollama(name: str) -> Iterator[ollama.Client]:
    try:
        with ollama.Client(ollama_server.address(), timeout=httpx.Timeout(SILENCE, connect=10)) as client:
            yield client
    except (ollama.ResponseError, OSError, httpx.HTTPError) as error:
        raise CourseError(
            "Ollama could not get {name} ({reason}). Check the spelling in COURSE_MODEL, the network, the "
            "free disk space, and that Ollama is running. Then run this again: what was downloaded is kept.",
            name=name,
            reason=shorten(str(error), 300),
        ) from None


def _follow(updates: Iterable[ollama.ProgressResponse]) -> None:
    """Show Ollama's progress: a bar for each step that has a size, and a line for any other."""
    status = None
    for status, step in groupby(updates, lambda update: update.status):
        first = next(step)
        if not first.total:
            print(status)
            continue
        with progress(desc=status, total=first.total, unit="B", unit_scale=True) as bar:
            for update in chain([first], step):  # noqa: B031
                bar.update((update.completed or 0) - bar.n)
    if status != "success":
        raise ConnectionError(tr("Ollama stopped before the end"))
