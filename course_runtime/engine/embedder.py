"""The embedding model on this machine: getting its files, and turning texts into packed vectors."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from course_utils.errors import CourseError
from course_utils.language import tr
from course_utils.paths import SHIPPED, course_folders

from ..files import write_whole
from ..replies.vectors import MODEL, pack
from . import weights
from .download import download, look_up, progress, require_space, sha256

if TYPE_CHECKING:
    from .encoder import Encoder

REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
NAME = MODEL.partition("/")[2]  # of its folder, in the cache or in a bundle
MANY = 50  # texts; from this number on, a progress bar is shown
_lock = threading.Lock()  # parallel tool calls must not each load the model


def fetch() -> Path:
    """The model's folder, verified, and downloaded first if necessary."""
    for course in (*course_folders(), SHIPPED):
        if (bundled := course / weights.BUNDLED / NAME).is_dir():
            if damaged := _missing_or_damaged(bundled):
                raise CourseError(
                    "{path} is missing or damaged. Replace its folder with a good copy, or delete "
                    "that folder.",
                    path=bundled / damaged[0],
                )
            return bundled
    folder = weights.folder() / NAME
    with weights.alone():
        if files := [look_up(MODEL, name, REVISION) for name in _missing_or_damaged(folder)]:
            require_space(folder, files)
            print(
                tr(
                    "Downloading {model} ({size:.0f} MB) to {folder}.",
                    model=MODEL,
                    size=sum(file.size for file in files) / 1e6,
                    folder=folder,
                )
            )
        for file in files:
            download(file, folder / file.name)
            write_whole(weights.digest_file(folder / file.name), sha256(folder / file.name))
    return folder


def _missing_or_damaged(folder: Path) -> list[str]:
    def is_sound(path: Path) -> bool:
        noted = weights.digest_file(path)
        return path.is_file() and noted.is_file() and noted.read_bytes().strip() == sha256(path).encode()

    return [name for name in FILES if not is_sound(folder / name)]


@lru_cache(maxsize=1)
def _encoder(cache: Path) -> "Encoder":
    """Loaded once, and again only if the cache has moved."""
    from .encoder import Encoder

    return Encoder(fetch())


def embed(texts: list[str]) -> list[str]:
    with _lock:
        encoder = _encoder(weights.folder())
    each = progress(iterable=texts, desc=tr("embedding"), unit="text") if len(texts) >= MANY else texts
    return [pack(encoder.embed(text)) for text in each]
