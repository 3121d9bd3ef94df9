"""Which GGUF file a name means, and getting it. An empty name means the reference model."""

import re
import shutil
from functools import lru_cache
from pathlib import Path

from ..errors import DamagedModel, Failure, NotDownloaded
from ..files import write_whole
from .download import Source, digest_file, download, sha256
from .store import BUNDLED, Store

# The reference model has two files: one is ready on the hub, and one is built from the maker's weights.
READY, BUILT = "SmolLM3-Q4_K_M.gguf", "SmolLM3-3B-Q4_0.gguf"
SIZE = 1_900_000_000  # bytes, of either
PREBUILT = Source(
    "ggml-org/SmolLM3-3B-GGUF",
    "4965cb60b150737b68a0408c36aeefb65078f894",
    {READY: "8334b850b7bd46238c16b0c550df2138f0889bf433809008cc17a8b05761863e"},
)
ORIGINAL = Source(
    "HuggingFaceTB/SmolLM3-3B",
    "a07cc9a04f16550a088caea529712d1d335b0ac1",
    {
        "config.json": "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
        "tokenizer.json": "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
        "model-00001-of-00002.safetensors": "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",  # noqa: E501
        "model-00002-of-00002.safetensors": "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",  # noqa: E501
    },
)
ON_THE_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf)", re.ASCII | re.I)
IN_PARTS = re.compile(r"(.+)-[0-9]{5}-of-(?!00000)([0-9]{5})\.gguf")  # as llama.cpp names them


def is_smollm3(path: Path) -> bool:
    with path.open("rb") as file:
        return b"smollm3" in file.read(100)  # a GGUF file starts with its architecture


def adapter_digest(path: Path) -> str:
    """The SHA-256 of a LoRA adapter, and "" for a whole model."""
    return _adapter_digest(path, path.stat().st_mtime_ns)


@lru_cache
def _adapter_digest(path: Path, version: int) -> str:
    with path.open("rb") as file:
        is_adapter = re.search(rb"(?s)general\.type.{12}adapter", file.read(200))  # the second key of a GGUF
    return sha256(path) if is_adapter else ""


def base_of(store: Store, path: Path) -> Path:
    """The whole model to load for a file: the file itself, or for an adapter the reference model."""
    if not adapter_digest(path):
        return path
    if not is_smollm3(path):
        raise Failure("{path} is an adapter for another model than SmolLM3-3B.", path=path)
    return require(store, "")


def parts(path: Path) -> list[Path]:
    """All the files of a model, given any one of them."""
    if not (split := IN_PARTS.fullmatch(path.name)):
        return [path]
    return [path.with_name(f"{split[1]}-{n + 1:05}-of-{split[2]}.gguf") for n in range(int(split[2]))]


def find(store: Store, name: str) -> Path | None:
    """The model's first file, if all of its files are on this machine."""
    if name:
        bases = [Path.cwd(), *store.courses, *([store.cache] if ON_THE_HUB.fullmatch(name) else [])]
        places = [base / Path(name).expanduser() for base in bases]
    else:
        homes = [store.cache, *(course / BUNDLED for course in store.courses)]
        places = [home / file for file in (BUILT, READY) for home in homes]
    for files in map(parts, places):
        if all(file.is_file() for file in files):
            return files[0].parent.resolve() / files[0].name  # a link keeps the name that leads to the rest
    return None


def require(store: Store, name: str) -> Path:
    if path := find(store, name):
        return path
    if not name or ON_THE_HUB.fullmatch(name):
        raise NotDownloaded("The model {name} is not downloaded yet.", name=name or "SmolLM3-3B")
    if (count := len(parts(Path(name)))) > 1:
        raise Failure("{name} is one of {count} parts. Put them all in its folder.", name=name, count=count)
    raise Failure(
        "There is no file {name}. After `local:`, write tuned, the path of a GGUF file, or "
        "OWNER/REPO/FILE.gguf for one on Hugging Face.",
        name=name,
    )


def verify(path: Path) -> None:
    """Raise if one file cannot be used. It is read whole where we noted its digest."""
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise DamagedModel("{path} is damaged, or is not a GGUF file.", path=path)
    noted = digest_file(path)
    if noted.exists() and noted.read_bytes().strip() != sha256(path).encode():
        raise DamagedModel("{path} is damaged: it has changed since it was downloaded.", path=path)


def fetch(store: Store, name: str) -> Path:
    """The model, verified, and downloaded first if necessary."""
    with store.locked():
        if path := _find_sound(store, name):
            return path
        if not name:
            download(store, PREBUILT, store.cache)
        elif hub := ON_THE_HUB.fullmatch(name):
            files = {part.as_posix(): "" for part in parts(Path(hub[2]))}
            download(store, Source(hub[1], "main", files), store.cache / hub[1])
        return require(store, name)


def build(store: Store) -> Path:
    """The reference model, built from the maker's weights unless that has been done."""
    from .convert import convert

    with store.locked():
        if (path := _find_sound(store, "")) and path.name == BUILT:
            return path
        target = store.cache / BUILT
        folder = target.with_suffix(".building")
        draft = folder / BUILT
        draft.unlink(missing_ok=True)  # an interrupted conversion's, whose space is needed again
        download(store, ORIGINAL, folder, spare=SIZE)
        convert(folder, draft, store.template)
        write_whole(digest_file(target), sha256(draft))
        draft.replace(target)
        shutil.rmtree(folder)
        return target


def _find_sound(store: Store, name: str) -> Path | None:
    """Like `find`, but a damaged download is deleted first. The user's own file never is."""
    ours = [name] if ON_THE_HUB.fullmatch(name) else [] if name else [BUILT, READY]
    while path := find(store, name):
        for part in parts(path):
            try:
                verify(part)
            except DamagedModel as damage:
                if not any(part in parts(store.cache.resolve() / each) for each in ours):
                    raise
                store.say(damage)
                part.unlink()
        if path == find(store, name):
            return path
    return None
