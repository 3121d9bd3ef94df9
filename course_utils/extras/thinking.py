"""Claude refuses a thinking block if the prompt, the tools or the messages before it have changed."""

from collections.abc import Iterable, Iterator

from langchain_core.messages import BaseMessage


def without_thinking(messages: Iterable[BaseMessage]) -> Iterator[BaseMessage]:
    """The same messages, without their thinking blocks. The originals do not change."""
    kinds = ("thinking", "redacted_thinking")
    for message in messages:
        if isinstance(message.content, list):
            kept = [
                block for block in message.content if isinstance(block, str) or block.get("type") not in kinds
            ]
            message = message.model_copy(update={"content": kept})
        yield message
