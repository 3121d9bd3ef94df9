"""Messages as the page shows them: a list of entries, in plain JSON."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from markdown_it import MarkdownIt

from ..graph.history import Json, is_from_user, made_by, notes

NOT_APPROVED = "Not done: the user did not approve this."
# It escapes HTML and refuses script links. A picture would send a request to an address that the model chose.
MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")


def entries(messages: Sequence[AnyMessage], edits: dict[str | None, Json] | None = None) -> list[Json]:
    """A result's `call` is the place of its call in the list. `edits` are the arguments of open calls."""
    found: list[Json] = []
    places: dict[str | None, int] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            if message.text.strip() or not message.tool_calls:
                found.append(answer(message))
            for call in message.tool_calls:
                places[call["id"]] = len(found)
                found.append({"kind": "call", "name": call["name"], "args": call["args"]})
        elif isinstance(message, ToolMessage):
            place = places.get(message.tool_call_id)
            if place is not None and "args" in notes(message):
                found[place] |= {"args": notes(message)["args"], "edited": True}
            found.append(result(message) | {"call": place})
        elif is_from_user(message):
            found.append({"kind": "user", "text": message.text})
        elif made_by(message) == "summarization":
            found.append({"kind": "summary", "text": message.text.partition("\n\n")[2] or message.text})
    for call_id, args in (edits or {}).items():
        found[places[call_id]] |= {"args": args, "edited": True}
    return found


def answer(message: AIMessage) -> Json:
    text = message.text.strip() or "The model gave no usable reply. Please ask again."
    return {"kind": "answer", "text": text} | ({"cut": True} if notes(message).get("cut") else {})


def result(message: ToolMessage) -> Json:
    kind = "refusal" if message.status == "error" else "result"
    if notes(message).get("outcome") == "unknown":
        kind = "unknown"
    text = NOT_APPROVED if made_by(message) == "hitl_interrupt_decision" else message.text
    artifact = {} if message.artifact is None else {"artifact": message.artifact}
    return {"kind": kind, "text": notes(message).get("shown", text)} | artifact


def with_html(entry: Json) -> Json:
    return entry | {"html": MARKDOWN.render(entry["text"])} if entry["kind"] == "answer" else entry


def first_change(old: Sequence[Json], new: Sequence[Json]) -> int:
    """How many entries the page can keep. Only the rest is sent."""
    changed = (place for place, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(changed, min(len(old), len(new)))
