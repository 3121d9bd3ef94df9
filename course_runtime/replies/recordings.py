"""Recordings: one JSON file for each lesson, holding requests and what a real model answered."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from ..errors import Failure
from ..files import write_whole
from . import meaning
from .meaning import Json

FORMAT = 3  # format 2 adds the vectors, and format 3 the client and the adapter
REPLY_FORMS = ({"content", "input_tokens", "output_tokens"}, {"error", "status"})


@dataclass
class Recording:
    format: int = FORMAT
    model: str = ""
    client: str = "ollama"  # or "openai": the protocol in which the lesson asked, and must ask again
    modelfile_sha256: str | None = None  # the digest of the chat template, where the course supplies one
    adapter_sha256: str = ""  # of the adapter that answered the requests for the model "tuned"
    capabilities: list[str] = field(default_factory=list)
    clock: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    exchanges: list[Json] = field(default_factory=list)
    embedding_model: str = ""
    vectors: dict[str, str] = field(default_factory=dict)  # each text's embedding, packed

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2] or "recorded"

    @cached_property
    def replies(self) -> dict[str, Json]:
        return {meaning.key(exchange["request"]): exchange["reply"] for exchange in self.exchanges}

    @cached_property
    def padded_queries(self) -> set[str]:
        """Before format 3, a search's results go on with texts that only share a word with the query.

        The requests that follow hold those results, so replaying them needs the same ones.
        """
        calls = [call for exchange in self.exchanges for call in exchange["reply"].get("calls", [])]
        arguments = [call["args"] for call in calls if self.format < 3 and isinstance(call["args"], dict)]
        return {value for each in arguments for value in each.values() if isinstance(value, str)}

    def is_same_model(self, other: "Recording") -> bool:
        """Files of one model, rounded in different ways, have different names and the same template."""
        return (self.modelfile_sha256 or self.model) == (other.modelfile_sha256 or other.model)

    def time(self) -> datetime:
        return datetime.fromisoformat(self.clock)

    def save(self, path: Path) -> None:
        stored = asdict(self) | {"format": FORMAT}
        if not any(map(asks_for_tuned, self.exchanges)):
            del stored["adapter_sha256"]
        if not self.vectors:
            del stored["embedding_model"], stored["vectors"]
        write_whole(path, json.dumps(stored, ensure_ascii=False, indent=1) + "\n")


def asks_for_tuned(exchange: Json) -> bool:
    return exchange["request"].get("model") == meaning.TUNED


def file_name(lesson: str, set_name: str = "") -> str:
    """A recording's place under `data/`. A set has a folder, and a user's own lesson may name no set."""
    return "/".join(filter(None, ["recordings", set_name, f"{lesson}.json"]))


def read(path: Path) -> Recording:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise Failure(
                "{path} was recorded by a newer version of the course. Upgrade to use it.", path=path
            )
        recording = Recording(**stored)
        recording.time()
        if not all({"request", "reply"} <= set(exchange) for exchange in recording.exchanges):
            raise ValueError("an exchange lacks its request or its reply")
        if not all(any(form <= set(e["reply"]) for form in REPLY_FORMS) for e in recording.exchanges):
            raise ValueError("a reply lacks its content or its token counts")
        if not isinstance(recording.vectors, dict):
            raise ValueError("its vectors are not listed by text")
        return recording
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(
            "{path} is damaged ({error}). Restore it, or delete it and record again.", path=path, error=error
        ) from None
