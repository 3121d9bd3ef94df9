"""Which GGUF file `local` and `local:NAME` mean, and getting it."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from course_utils import settings
from course_utils.errors import CourseError
from course_utils.language import tr
from course_utils.paths import SHIPPED, command, course_folders, data_path

from ..files import write_whole
from .download import Refused, download, look_up, require_space, sha256


@dataclass(frozen=True)
class Recipe:
    """How a GGUF file is built from a maker's own weights."""

    repository: str
    revision: str
    tensors: tuple[str, ...]
    bits: int
    name: str  # of the result
    size: int


# The reference model, ready to run. Where the hub refuses that file, it is built from the maker's weights.
READY = ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf", "4965cb60b150737b68a0408c36aeefb65078f894")
BUILT, BUILT_SIZE = "SmolLM3-3B-Q4_0.gguf", 1_900_000_000
SMOLLM3 = Recipe(
    "HuggingFaceTB/SmolLM3-3B",
    "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    bits=4,
    name=BUILT,
    size=BUILT_SIZE,
)
BUNDLED = "model"  # the folder of a course in which `course bundle --model` puts the reference model
ON_THE_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf)", re.ASCII | re.I)


def folder() -> Path:
    """One folder for each user, so that every copy of the course shares one download."""
    default = platformdirs.user_cache_dir("tool-calling-course", appauthor=False)
    return Path(settings.get("COURSE_CACHE_DIR", default)).expanduser().absolute()


def template() -> str:
    """SmolLM3's own template leaves earlier calls out of the conversation, so the course has its own."""
    return data_path("smollm3.jinja").read_text(encoding="utf-8-sig")


def template_digest() -> str:
    return hashlib.sha256(template().encode()).hexdigest()


def is_smollm3(path: Path) -> bool:
    with path.open("rb") as file:
        return b"smollm3" in file.read(100)  # a GGUF file starts with its architecture


def template_for(path: Path) -> str:
    """Empty for any other model, which then uses the template in its own file."""
    return template() if is_smollm3(path) else ""


def find(name: str = "") -> Path | None:
    """The file, if it is on this machine. No name means the reference model."""
    if name:
        places = [base / Path(name).expanduser() for base in (Path.cwd(), *course_folders())]
        places += [folder() / name] if ON_THE_HUB.fullmatch(name) else []
    else:
        homes = [folder(), *(course / BUNDLED for course in (*course_folders(), SHIPPED))]
        places = [home / file for file in (BUILT, READY[1]) for home in homes]
    return next((path.resolve() for path in places if path.is_file()), None)


def require(name: str = "") -> Path:
    if path := find(name):
        return path
    if name and not ON_THE_HUB.fullmatch(name):
        raise CourseError(
            "There is no file {name}. After `local:`, write the path of a GGUF file, or "
            "OWNER/REPO/FILE.gguf for one on Hugging Face.",
            name=name,
        )
    raise CourseError(
        "The model {name} is not downloaded yet. Run `from course_utils import go_live; "
        "go_live()` in a cell, or `{command}` in a terminal.",
        name=name or "SmolLM3-3B",
        command=command("pull local"),
    )


def digest_file(path: Path) -> Path:
    return path.with_name(path.name + ".sha256")


def fault(path: Path) -> str:
    """Why the file cannot be used, if it cannot. It is read whole where we noted its digest."""
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            return tr("{path} is damaged, or is not a GGUF file.", path=path)
    noted = digest_file(path)
    if noted.exists() and noted.read_bytes().strip() != sha256(path).encode():
        return tr("{path} is damaged: it has changed since it was downloaded.", path=path)
    return ""


def fetch(name: str = "", *, build: bool = False) -> Path:
    """The file, verified, and downloaded first if necessary. `build` skips the ready reference model."""
    hub = ON_THE_HUB.fullmatch(name)
    ours = [name] if hub else [] if name else [BUILT, READY[1]]
    with alone():
        if (path := find(name)) and (path.name == BUILT or not build) and _is_sound(path, ours):
            return path
        if hub:
            return _download(folder() / hub[1], hub[1], hub[2])
        if name:
            return require(name)
        try:
            if not build:
                return _download(folder(), *READY)
        except Refused:
            print(
                tr(
                    "Hugging Face refused the prebuilt model ({repository}), so it will be built on "
                    "this machine.",
                    repository=READY[0],
                )
            )
        return _build(SMOLLM3)


def built(recipe: Recipe) -> Path:
    """A recipe's file, verified, and built first if necessary."""
    with alone():
        path = folder() / recipe.name
        return path if path.is_file() and _is_sound(path, [recipe.name]) else _build(recipe)


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CourseError(
            "A file of the model cannot be read or written: {error}. If the folder {folder} is "
            "full or read-only, set COURSE_CACHE_DIR to another one.",
            error=error,
            folder=folder(),
        ) from None


@contextmanager
def alone() -> Iterator[None]:
    with writing():
        folder().mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder() / "download.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(tr("Another notebook or command is getting a model. Waiting for it."))
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _is_sound(path: Path, ours: list[str]) -> bool:
    """A damaged file is deleted if it is one of ours, which can be fetched again. The user's own never is."""
    if not (problem := fault(path)):
        return True
    if path.resolve() not in [folder().resolve() / name for name in ours]:
        raise CourseError("{problem} Replace it with a good copy, or delete it.", problem=problem)
    print(tr("{problem} Downloading it again.", problem=problem))
    path.unlink()
    return False


def _download(into: Path, repository: str, name: str, revision: str | None = None) -> Path:
    file = look_up(repository, name, revision)
    require_space(into, [file])
    print(
        tr(
            "Downloading {repository} ({size:.1f} GB) to {folder}.",
            repository=repository,
            size=file.size / 1e9,
            folder=into,
        )
    )
    download(file, into / name)
    write_whole(digest_file(into / name), file.digest if len(file.digest) == 64 else sha256(into / name))
    return into / name


def _build(recipe: Recipe) -> Path:
    from .convert import convert

    target = folder() / recipe.name
    source = target.with_suffix(".building")
    names = ("config.json", "tokenizer.json", *recipe.tensors)
    files = [look_up(recipe.repository, name, recipe.revision) for name in names]
    draft = source / recipe.name
    draft.unlink(missing_ok=True)  # an interrupted conversion's, whose space is needed again
    require_space(source, files, more=recipe.size)
    print(
        tr(
            "Downloading {repository} ({download:.1f} GB), to build a {size:.1f} GB model in {folder}.",
            repository=recipe.repository,
            download=sum(file.size for file in files) / 1e9,
            size=recipe.size / 1e9,
            folder=folder(),
        )
    )
    for file in files:
        download(file, source / file.name)
    convert(source, draft, template() if recipe is SMOLLM3 else "", recipe.bits)
    write_whole(digest_file(target), sha256(draft))
    draft.replace(target)
    shutil.rmtree(source)
    return target
