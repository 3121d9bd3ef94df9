"""How a request differs from the recorded one that is most like it."""

from difflib import SequenceMatcher
from os.path import commonprefix

from .meaning import Json, key

Part = tuple[str, str]  # such as ("message", "2"), ("tool", "add"), ("tools", "") or ("options", "")
AROUND, LENGTH = 50, 140  # characters of an excerpt: before the difference, and in all


def first_difference(asked: Json, recorded: list[Json]) -> tuple[Part, str, str]:
    """The part that differs, an excerpt of it as recorded, and one as asked."""
    mine = _parts(asked)

    def distance(other: dict[Part, str]) -> float:
        pairs = [(mine.get(part, ""), other.get(part, "")) for part in mine | other]
        return sum(1.1 - SequenceMatcher(None, a[:300], b[:300]).ratio() for a, b in pairs if a != b)

    nearest = min(map(_parts, recorded), key=distance)
    part = next((part for part in mine | nearest if mine.get(part) != nearest.get(part)), ("message", "1"))
    theirs, yours = nearest.get(part, ""), mine.get(part, "")
    start = max(0, len(commonprefix([theirs, yours])) - AROUND)
    return part, _excerpt(theirs, start), _excerpt(yours, start)


def _excerpt(text: str, start: int) -> str:
    before = "..." if start else ""
    after = "..." if len(text) > start + LENGTH else ""
    return before + text[start : start + LENGTH] + after


def _parts(request: Json) -> dict[Part, str]:
    parts = {}
    for number, message in enumerate(request.get("messages", []), 1):
        calls = key(message["calls"]) if "calls" in message else ""
        parts["message", str(number)] = f"{message['role']}: {message['content']}{calls}"
    if tools := request.get("tools"):
        parts["tools", ""] = ", ".join(tool["name"] for tool in tools)
        parts |= {("tool", tool["name"]): key(tool) for tool in tools}
    return parts | {
        (name, ""): key(request[name]) for name in ("model", "format", "options") if name in request
    }
