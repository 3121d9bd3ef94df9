"""Download the model that the settings name, or the one that you name. A second run checks it."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import httpx
import ollama
from tqdm import tqdm

from course_runtime.engine import embedder, process, weights
from course_utils import settings
from course_utils.errors import CourseError, shorten
from course_utils.language import tr
from course_utils.paths import command
from course_utils.providers import clients, ollama_server

from . import modelfile
from .modelfile import REFERENCE as REFERENCE
from .modelfile import SMALL

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISION = "31b70e2e869a7173562077fd711b654946d38674"
SMOLLM2 = weights.Recipe(
    REPOSITORY, REVISION, ("model.safetensors",), bits=8, name="SmolLM2-1.7B-Q8_0.gguf", size=1_900_000_000
)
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


def run(args: Namespace) -> int:
    if args.which == "embeddings":
        if args.build:
            raise CourseError(
                "--build makes only the reference model. Run `{command}` without it.",
                command=command("pull embeddings"),
            )
        print(tr("{name} is ready.", name=embedder.fetch()))
        return 0
    configured = provider, name = settings.model()
    if args.which == "local" and provider != "local":
        provider, name = "local", ""
    if args.which == "small" and not (provider == "ollama" and modelfile.ours(name)):
        provider, name = "ollama", SMALL
    if args.build and (provider, modelfile.ours(name) or name) not in [("local", ""), ("ollama", SMALL)]:
        raise CourseError(
            "--build makes only the reference model. Run `{local}` or `{small}`, with no other "
            "model file named in COURSE_MODEL.",
            local=command("pull local --build"),
            small=command("pull small --build"),
        )

    if provider == "ollama":
        _pull_for_ollama(name, args.build)
        advice = tr("To use it, put COURSE_MODEL=ollama:{name} in .env.", name=name)
    elif provider == "local" and (args.which or not process.shared()):
        process.require_wheel()
        print(tr("{name} is ready.", name=weights.fetch(name, build=args.build)))
        advice = tr("To use it, call go_live() in a notebook, or put COURSE_MODEL=recorded+local in .env.")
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
    if (provider, name) != configured:
        print(advice)
    return 0


def _pull_for_ollama(name: str, build: bool) -> None:
    if model := modelfile.ours(name):
        _create(model, build)
    elif ollama_server.show(name) is None:
        with _ollama(tr("Ollama could not pull {name}", name=name)) as client:
            _follow(client.pull(name, stream=True))
    clients.arguments("ollama", name)  # refuses a model that cannot call tools
    print(tr("{name} is ready.", name=name))


def _create(model: str, build: bool) -> None:
    """Ollama is given a GGUF file, since from 0.34.1 it no longer makes one out of a maker's weights."""
    if modelfile.is_current(model) and not build:
        return
    template, parameters = modelfile.template(model), modelfile.parameters(model)
    # Building on the old model by name would inherit parameters that the Modelfile has since dropped.
    if not build and (blob := _served_weights(model)):
        print(tr("Giving {name} the Modelfile's template and parameters. Its weights stay.", name=model))
    else:
        path = weights.fetch(build=build) if model == SMALL else weights.built(SMOLLM2)
        print(tr("Copying {path} to Ollama.", path=path), flush=True)
        with _ollama(tr("Ollama could not copy {name}", name=path.name)) as client:
            blob = client.create_blob(path)
    with _ollama(tr("Ollama could not build {name}", name=model)) as client:
        files = {"model.gguf": blob}
        _follow(client.create(model, files=files, template=template, parameters=parameters, stream=True))
    if not modelfile.is_current(model):
        raise CourseError("Ollama built {name}, but not as the Modelfile says. Upgrade Ollama.", name=model)


def _served_weights(model: str) -> str | None:
    """The digest of the weights that Ollama already holds for a model."""
    served = ollama_server.show(model)
    blob = served and re.search(r"^FROM .*sha256[-:]([0-9a-f]{64})", served.modelfile or "", re.MULTILINE)
    return f"sha256:{blob[1]}" if blob else None


@contextmanager
def _ollama(failure: str) -> Iterator[ollama.Client]:
    try:
        with ollama.Client(ollama_server.address(), timeout=httpx.Timeout(SILENCE, connect=10)) as client:
            yield client
    except ollama.ResponseError as error:
        missing = "file does not exist" in str(error.error)
        advice = (
            tr("Check the spelling in COURSE_MODEL, then run this again.")
            if missing
            else tr("Check the network and the free disk space, then run this again.")
        )
        raise CourseError(f"{failure} ({shorten(str(error.error), 300)}). {advice}") from None
    except (OSError, httpx.HTTPError) as error:
        advice = tr("Check that Ollama is running, then run this again: what was downloaded is kept.")
        raise CourseError(f"{failure} ({type(error).__name__}: {error}). {advice}") from None


def _follow(updates: Iterable[ollama.ProgressResponse]) -> None:
    """Show Ollama's progress: a bar for each step that has a size, and a line for any other."""
    status, bar = None, None
    try:
        for update in updates:
            if update.status != status:
                if bar is not None:
                    bar.close()
                status, bar = update.status, None
                if not update.total:
                    print(status)
            if update.total:
                if bar is None:
                    bar = tqdm(desc=status, total=update.total, unit="B", unit_scale=True)
                bar.update((update.completed or 0) - bar.n)
    finally:
        if bar is not None:
            bar.close()
    if status != "success":
        raise ConnectionError(tr("Ollama stopped before the end"))
