"""The embedded models, as the settings choose them. `name` is what follows `local:`, if anything does."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from course_runtime.engine import embedder, memory, process, weights
from course_runtime.engine.process import Engine
from course_runtime.engine.store import Store
from course_runtime.errors import DamagedModel, DownloadRefused, Failure, NoSpace, NotDownloaded
from course_runtime.replies.meaning import BASE, TUNED
from course_runtime.replies.recordings import Recording

from . import settings
from .errors import CourseError
from .language import msg, tr
from .paths import SHIPPED, command, course_folders, data_path

ADAPTER = "adapter/smollm3-tools.gguf"  # under data/
ADVICE: dict[type, str] = {
    NoSpace: msg("Free some space, or set COURSE_CACHE_DIR to a folder on another disk."),
    NotDownloaded: msg(
        "Run `from course_utils import go_live; go_live()` in a cell, or `{command}` in a terminal."
    ),
    DamagedModel: msg(
        "`{command}` replaces a damaged download. Replace any other file with a good copy, or delete it."
    ),
}


def store() -> Store:
    """The cache is one folder for each user, so that every copy of the course shares one download."""
    default = platformdirs.user_cache_dir("tool-calling-course", appauthor=False)
    return Store(
        cache=Path(settings.get("COURSE_CACHE_DIR", default)).expanduser().absolute(),
        courses=(*course_folders(), SHIPPED),
        template=data_path("smollm3.jinja").read_text(encoding="utf-8-sig"),
        adapter=data_path(ADAPTER),
        mirror=settings.get("HF_ENDPOINT").rstrip("/"),
        say=_say,
    )


def _say(notice: Failure) -> None:
    print(tr(notice.text, **notice.values), flush=True)


@contextmanager
def advised() -> Iterator[None]:
    """Say a failure of the engine in the learner's language, with the command or setting that mends it."""
    try:
        yield
    except Failure as failure:
        advice = tr(ADVICE.get(type(failure), ""), command=command("pull local"))
        raise CourseError(f"{tr(failure.text, **failure.values)} {advice}".rstrip()) from None
    except OSError as error:
        raise CourseError(
            "A file of the model cannot be read or written: {error}. If its folder is full or "
            "read-only, set COURSE_CACHE_DIR to another one.",
            error=error,
        ) from None


def file_of(name: str) -> str:
    """The model's file. It is "" for the reference model, whose two forms share one file and one engine."""
    return "" if name.lower() in (BASE, TUNED) else name


def adapter_of(name: str) -> Path | None:
    """The course's adapter, the user's own, or none."""
    path = store().adapter if name.lower() == TUNED else weights.find(store(), file_of(name))
    return path if path and weights.adapter_digest(path) else None


def as_recorded(recording: Recording) -> str:
    """The form of the reference model that answers an edit to a recorded lesson."""
    return TUNED if recording.is_same_model(about(TUNED)) else ""


@advised()
def about(name: str) -> Recording:
    file, adapter = file_of(name), adapter_of(name)
    path = weights.find(store(), file)
    ours = weights.is_smollm3(path) if path else not file  # the reference model need not be here yet
    digest = store().template_digest if ours else None
    stem = Path(path or file or "SmolLM3-3B").name.removesuffix(".gguf")
    return Recording(
        model=f"local:{stem}-{TUNED}" if name.lower() == TUNED else f"local:{stem}",
        modelfile_sha256=weights.adapter_digest(adapter) if adapter else digest,
        adapter_sha256=weights.adapter_digest(adapter or store().adapter) if ours else "",
        capabilities=["completion", "tools", "thinking"] if ours else ["completion", "tools"],
    )


@advised()
def check(name: str) -> None:
    """Raise if a request is sure to fail. This starts nothing."""
    if not shared():
        process.require_wheel()
        weights.base_of(store(), weights.require(store(), file_of(name)))


@advised()
def fetch(name: str, *, may_build: bool = False) -> Path:
    """The model's file, verified, and downloaded first if necessary."""
    name = file_of(name)
    try:
        path = weights.fetch(store(), name)
        if weights.adapter_digest(path):
            fetch("", may_build=may_build)
        return path
    except DownloadRefused:
        if name:
            raise
    print(
        tr("Hugging Face refused the prebuilt model. Building it here takes a download of 6.2 GB."),
        flush=True,
    )
    if not (may_build or _agrees()):
        raise CourseError(
            "Nothing was downloaded. To download 6.2 GB and build the model, run `{command}`.",
            command=command("pull local --build"),
        )
    return weights.build(store())


def _agrees() -> bool:
    if sys.stdin.isatty() or "ipykernel" in sys.modules:
        with suppress(EOFError, OSError, NotImplementedError):  # the last: a kernel with no front end
            return input(tr("Download 6.2 GB now? [y/N] ")).strip().lower() in ("y", "yes")
    return False


@advised()
def prepare(name: str) -> None:
    """Download the model if necessary, and start its engine."""
    if shared():
        return
    process.require_wheel()
    name = file_of(name)
    path = weights.find(store(), name)
    if not path or weights.adapter_digest(path):
        memory.require(0 if name else weights.SIZE)  # before a long download, not after
        path = fetch(name)
    if not process.noted(process.note_path(store(), path)):
        print(tr("Loading {name} into memory. This can take a minute.", name=path.name), flush=True)
        connect(name)


def shared() -> Engine | None:
    """The engine that a teacher runs for a whole class, if the settings name one."""
    url = settings.url("COURSE_ENGINE_URL")
    return Engine(url.rstrip("/"), settings.key("COURSE_ENGINE_API_KEY")) if url else None


@advised()
def connect(name: str) -> Engine:
    """The class's engine, whose `pid` is 0, or else this user's, started if it is not running."""
    return shared() or process.connect(store(), weights.require(store(), file_of(name)), _idle_seconds())


def _idle_seconds() -> float:
    with suppress(ValueError):
        if (seconds := float(settings.get("COURSE_ENGINE_IDLE", "900"))) > 0:
            return seconds
    raise CourseError("COURSE_ENGINE_IDLE must be a number of seconds, such as 900.")


@advised()
def embed(texts: list[str]) -> list[str]:
    """Packed vectors. The first call downloads the embedding model."""
    return embedder.embed(store(), texts)
