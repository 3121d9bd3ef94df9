"""Keeping SmolLM3, when it has no adapter, from writing a tool call as text without the tags of a call."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

from langchain_core.messages import AIMessageChunk

from .meaning import Json

Send = Callable[[Json], AsyncGenerator[AIMessageChunk]]

# How such a reply begins, for a tool's name. The first two also count at the start of any later line.
FORMS = ['{"name": "NAME"', "{'name': 'NAME'", "NAME:", "NAME(", "NAME ", "<tools>"]
# Inside a real call the model is sure of this token, so the bias changes nothing there.
LESS_JSON = {"logit_bias": [['{"', -3]]}


def forced(body: Json) -> Json:
    """`required` alone lets the model write any text before its call, so begin the reply for it too."""
    thinks = body["chat_template_kwargs"]["enable_thinking"]
    begun = any(message["role"] == "assistant" for message in body["messages"][-1:])
    opening = [] if thinks or begun else [{"role": "assistant", "content": "<tool_call>"}]
    return body | {"tool_choice": "required", "messages": [*body["messages"], *opening]}


async def prevent(send: Send, body: Json) -> AsyncIterator[AIMessageChunk]:
    """After a question, the model meant to call, so it is asked again. After a result, it should answer."""
    starts: list[str] = []
    if body.get("tool_choice") == "required":
        body = forced(body)
    elif body.get("tool_choice") == "auto" and "response_format" not in body:
        if body["messages"] and body["messages"][-1]["role"] == "tool":
            body = LESS_JSON | body
        else:
            names = [tool["function"]["name"] for tool in body["tools"]]
            starts = [form.replace("NAME", name) for name in names for form in FORMS]

    held: list[AIMessageChunk] = []  # only for as long as the text can still become one of `starts`
    bare, line = False, ""
    async with aclosing(send(body)) as stream:
        async for chunk in stream:
            held.append(chunk)
            text = "".join(each.text for each in held)
            line = (line + chunk.text).rpartition("\n")[2].lstrip()
            if bare := line.startswith(tuple(starts)):
                break
            if chunk.tool_call_chunks or chunk.additional_kwargs.get("reasoning_content"):
                starts = []
            if text.strip() != line.strip() or not any(start.startswith(line) for start in starts):
                for each in held:
                    yield each
                held, starts = [], [start for start in starts if start.startswith("{")]
    if bare:
        async with aclosing(send(forced(body))) as stream:
            async for chunk in stream:
                yield chunk
    else:
        for each in held:
            yield each
