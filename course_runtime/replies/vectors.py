"""Where embedding vectors come from. They stay packed, so a first run and its replay get the same numbers."""

import struct
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..errors import Failure
from .recordings import Recording

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SIZE = 384
HALF_FLOATS = struct.Struct(f"<{SIZE}e")
Embed = Callable[[list[str]], list[str]]  # from texts to their packed vectors


def pack(vector: Sequence[float]) -> str:
    return b64encode(HALF_FLOATS.pack(*vector)).decode()


def unpack(packed: str) -> list[float]:
    try:
        return list(HALF_FLOATS.unpack(b64decode(packed)))
    except (ValueError, TypeError, struct.error):
        raise Failure("A vector in this lesson's recording is damaged. Restore the recording.") from None


def known(recording: Recording) -> dict[str, str]:
    """Another model's vectors cannot be compared with this one's, so they do not count."""
    return dict(recording.vectors) if recording.embedding_model == MODEL else {}


def replay(recording: Recording, otherwise: Embed, texts: list[str]) -> list[str]:
    """The recorded vectors. Each text that has none goes to `otherwise`, once."""
    found = known(recording)
    if new := [text for text in dict.fromkeys(texts) if text not in found]:
        found |= zip(new, otherwise(new), strict=True)
    return [found[text] for text in texts]


@dataclass
class RecordVectors:
    """Keeps the vectors that a run asks for. Those of an earlier recording are used again."""

    earlier: Recording
    live: Embed
    used: dict[str, str] = field(default_factory=dict)
    failures: list[Exception] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, texts: list[str]) -> list[str]:
        with self._lock:
            try:
                have = Recording(embedding_model=MODEL, vectors=known(self.earlier) | self.used)
                packed = replay(have, self.live, texts)
            except Exception as error:
                self.failures.append(error)
                raise
            self.used |= zip(texts, packed, strict=True)
            return packed

    def added_to(self, recording: Recording) -> Recording:
        """Sorted, because parallel tool calls ask in any order."""
        model = MODEL if self.used else ""
        return replace(recording, embedding_model=model, vectors=dict(sorted(self.used.items())))
