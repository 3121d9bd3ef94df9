"""Every request to the model: how many there are, what each one reads, and whether its reply is whole."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, AnyMessage

from .history import is_from_user, last_results, made_by, noted, notes

TOO_MANY_STEPS = "I stopped, because this needs too many steps. Please ask for one thing at a time."
NOT_VALID = "I wrote a tool call that is not valid, so it was not run. Please ask again."
STILL_UNKNOWN = "I do not know whether that was done. Please check before you ask for it again."
# Where providers say why a reply ended, the reasons that mean "not whole", and the clients that always say.
REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "status")
CUT = ("length", "max_tokens", "incomplete", "content_filter", "context_window", "failed", "in_progress")
ALWAYS_SAY = ("langchain_openai", "langchain_anthropic", "langchain_ollama")


def limit_model(model_calls: int, turns: int) -> Any:
    @wrap_model_call
    async def limit(request: Any, handler: Any) -> Any:
        messages = request.messages
        results = last_results(messages) if messages[-1].type == "tool" else []
        if any(notes(result).get("outcome") == "unknown" for result in results):
            return AIMessage(STILL_UNKNOWN)  # the user gave up. A model might say that the write failed
        if (number := rounds_so_far(messages) + 1) > model_calls:
            return AIMessage(TOO_MANY_STEPS)
        response = await handler(request.override(messages=latest_turns(messages, turns)))
        reply = response.result[0]
        if is_cut(reply, request.model):  # its calls are left out, because any of them can be half a call
            return noted(AIMessage(reply.text or "…"), cut=True)
        if reply.invalid_tool_calls:
            return AIMessage(NOT_VALID)
        response.result[0] = noted(with_distinct_ids(reply), round=number)
        return response

    return limit


def rounds_so_far(messages: Sequence[AnyMessage]) -> int:
    """Each reply carries its number, because a summary can replace the earlier ones."""
    for message in reversed(messages):
        if is_from_user(message):
            break
        if isinstance(message, AIMessage):
            return notes(message).get("round", 1)
    return 0


def latest_turns(messages: Sequence[AnyMessage], turns: int) -> list[AnyMessage]:
    """Cut only at a user's message, so that no call is parted from its result. A summary stays."""
    starts = [place for place, message in enumerate(messages) if is_from_user(message)]
    first = starts[-turns] if len(starts) > turns else 0
    return [*(each for each in messages[:first] if made_by(each) == "summarization"), *messages[first:]]


def is_cut(reply: AIMessage, model: Any) -> bool:
    reason = " ".join(str(reply.response_metadata.get(key) or "") for key in REASON_KEYS).strip().lower()
    if not reason:  # a stream that breaks can end with no error
        return type(model).__module__.startswith(ALWAYS_SAY)
    return any(word in reason for word in CUT)


def with_distinct_ids(reply: AIMessage) -> AIMessage:
    """Decisions and results find their call by its id, which some model servers repeat or leave out."""
    if len({call["id"] for call in reply.tool_calls if call["id"]}) == len(reply.tool_calls):
        return reply
    return reply.model_copy(update={"tool_calls": [call | {"id": uuid4().hex} for call in reply.tool_calls]})
