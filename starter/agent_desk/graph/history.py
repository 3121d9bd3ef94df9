"""Reading a list of messages, and making the results that the desk itself gives."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolCall, ToolMessage

Json = dict[str, Any]


def notes(message: BaseMessage) -> Json:
    """What the desk has noted on a message. No model reads it."""
    return message.response_metadata.get("desk", {})


def noted(message: Any, **more: Any) -> Any:
    metadata = message.response_metadata | {"desk": notes(message) | more}
    return message.model_copy(update={"response_metadata": metadata})


def made_by(message: BaseMessage) -> str | None:
    """The LangChain middleware that wrote this message, such as "summarization"."""
    return message.additional_kwargs.get("lc_source")


def is_from_user(message: BaseMessage) -> bool:
    return message.type == "human" and not made_by(message)


def last_reply(messages: Sequence[AnyMessage]) -> AIMessage:
    return next((each for each in reversed(messages) if isinstance(each, AIMessage)), AIMessage(""))


def last_results(messages: Sequence[AnyMessage]) -> list[ToolMessage]:
    """The results since the model's last reply."""
    results = []
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            break
        if isinstance(message, ToolMessage):
            results.append(message)
    return results


def open_calls(messages: Sequence[AnyMessage]) -> list[ToolCall]:
    """The calls of the model's last reply that have no result yet."""
    answered = {result.tool_call_id for result in last_results(messages)}
    return [call for call in last_reply(messages).tool_calls if call["id"] not in answered]


def failed(call: ToolCall, why: str, *advice: str) -> ToolMessage:
    """An error result. The user sees why; only the model reads the advice."""
    text = "\n".join([why, *advice])
    result = ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")
    return noted(result, shown=why) if advice else result
