"""Where the models are kept, and all else that the engine is handed."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import Failure, Notice

BUNDLED = "model"  # the folder of a course in which a bundle carries its models


@dataclass(frozen=True)
class Store:
    cache: Path
    courses: tuple[Path, ...]  # the folders that may hold a bundle's model, or the user's own file
    template: str  # SmolLM3's own leaves earlier calls out of the conversation, so this one replaces it
    adapter: Path  # the LoRA adapter that teaches the reference model the tool loop
    mirror: str  # of Hugging Face, or empty
    say: Callable[[Failure], None]

    @property
    def template_digest(self) -> str:
        return hashlib.sha256(self.template.encode()).hexdigest()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One process at a time changes the cache."""
        self.cache.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.cache / "download.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            self.say(Notice("Another notebook or command is getting a model. Waiting for it."))
            held = lock.acquire()
        with held:
            yield
