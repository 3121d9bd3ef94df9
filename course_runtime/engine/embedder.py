"""The embedding model on this machine: getting its files, and turning texts into packed vectors."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import Failure
from ..replies.vectors import MODEL, pack
from .download import Source, download, has_digest, progress
from .store import BUNDLED, Store

if TYPE_CHECKING:
    from .encoder import Encoder

SOURCE = Source(
    MODEL,
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    {
        "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
)
NAME = MODEL.partition("/")[2]  # of its folder, in the cache or in a bundle
MANY = 50  # texts; from this number on, a progress bar is shown
_lock = threading.Lock()  # parallel tool calls must not each load the model


def fetch(store: Store) -> Path:
    """The model's folder, verified, and downloaded first if necessary."""
    for course in store.courses:
        if (bundled := course / BUNDLED / NAME).is_dir():
            if damaged := _missing_or_damaged(bundled):
                raise Failure(
                    "{path} is missing or damaged. Replace its folder with a good copy, or delete "
                    "that folder.",
                    path=bundled / damaged[0],
                )
            return bundled
    with store.locked():
        if _missing_or_damaged(store.cache / NAME):
            download(store, SOURCE, store.cache / NAME)
    return store.cache / NAME


def _missing_or_damaged(folder: Path) -> list[str]:
    return [name for name, digest in SOURCE.files.items() if not has_digest(folder / name, digest)]


@lru_cache(maxsize=1)
def _encoder(store: Store) -> "Encoder":
    from .encoder import Encoder

    return Encoder(fetch(store))


def embed(store: Store, texts: list[str]) -> list[str]:
    with _lock:
        encoder = _encoder(store)
    each = progress(texts, desc=NAME, unit="text") if len(texts) >= MANY else texts
    return [pack(encoder.embed(text)) for text in each]
