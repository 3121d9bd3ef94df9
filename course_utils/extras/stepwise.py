"""`stepwise()`: a middleware that takes a small model through a task. Lesson 20 explains and measures it."""

import json
import re
from collections.abc import Awaitable, Callable, Generator, Sequence
from functools import reduce
from typing import Any
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall
from langchain_core.messages.ai import add_usage
from langchain_core.messages.utils import merge_message_runs
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.utils.json import parse_json_markdown

from ..errors import CourseError
from .step_prompt import RULES, Json, as_json, as_steps, describe, step_format, tool_line

# A generator yields each request and is sent the response, so one piece of logic serves sync and async.
Asking = Generator[ModelRequest, ModelResponse, ModelResponse]

TRIES = 4  # requests for one step. The last one allows only an answer.
HIDDEN: RunnableConfig = {"tags": ["nostream"]}  # a graph must not stream the JSON to the user
ID_NAME = re.compile(r"(^|_)(?i:ids?)$|[a-z]I[Dd]s?$")  # order_id, orderId
ID_VALUE = re.compile(r"[A-Za-z]+[-_]?\d[\w-]*")  # A-4417, vm12

BROKEN = "Reply with one line of JSON, as in the example, and use only the tools that are listed."
REPEAT = "You already called {name} with {args}, and its result is above. Do not call it again."
GUESS = "You do not know the {name} yet. Do not guess it. If a tool can give it, call that tool first."
LAST = "No more tools can be called. Answer now, and say what is not done."
GAVE_UP = "stepwise() stopped: the model gave no usable step. The request may not be complete."


def stepwise(max_steps: int = 8) -> AgentMiddleware:
    """Middleware for `create_agent`: one tool call at a time, and at most `max_steps` for each request.

    The model must support JSON-schema output. It reads only the text of a tool's result.
    """
    if not isinstance(max_steps, int) or max_steps < 1:
        raise CourseError(
            "max_steps must be a whole number, 1 or more, not {max_steps!r}.", max_steps=max_steps
        )
    return Stepwise(max_steps)


def next_step(request: ModelRequest, max_steps: int) -> Asking:
    """Ask until the model gives a step that is worth taking, and return it as an ordinary reply."""
    tools = [describe(tool) for tool in request.tools]
    made = calls_so_far(request.messages)
    offered, notes, replies, doubted = tools, [], [], False
    for attempt in range(1, TRIES + 1):
        if len(made) >= max_steps or attempt == TRIES:
            offered, notes = [], [LAST]
        replies += (yield step_request(request, tools, offered, notes)).result
        reply = read_step(replies[-1])
        call = reply.tool_calls[0] if reply and reply.tool_calls else None
        if not reply or (call and call["name"] not in [tool["name"] for tool in offered]):
            notes.append(BROKEN)
        elif call and (call["name"], call["args"]) in made:
            offered = [tool for tool in offered if tool["name"] != call["name"]]
            notes.append(REPEAT.format(name=call["name"], args=as_json(call["args"])))
        elif call and not doubted and (name := guessed(call, request, tools)):
            doubted = True  # only once: a model may know an id, or be asked to invent one
            notes.append(GUESS.format(name=name))
        else:
            break
    else:
        reply, call = AIMessage(GAVE_UP), None
    response = ModelResponse([reply])
    if request.response_format and not call:
        response = yield structured_request(request)
        replies.append(response.result[0])
    if usage := [used for each in replies if (used := getattr(each, "usage_metadata", None))]:
        response.result[0] = response.result[0].model_copy(
            update={"usage_metadata": reduce(add_usage, usage)}
        )
    return response


def calls_so_far(messages: Sequence[BaseMessage]) -> list[tuple[str, Json]]:
    """The calls since the user last spoke. One that failed or was rejected counts too."""
    made: list[tuple[str, Json]] = []
    for message in messages:
        if isinstance(message, HumanMessage):
            made = []
        elif isinstance(message, AIMessage):
            made += [(call["name"], call["args"]) for call in message.tool_calls]
    return made


def guessed(call: ToolCall, request: ModelRequest, tools: list[Json]) -> str | None:
    """The name of an argument that looks like an id, but whose value nobody has given to the model."""
    given = [m.text for m in request.messages if m.type != "ai" and getattr(m, "status", "") != "error"]
    known = "\n".join([*given, request.system_prompt or "", *map(tool_line, tools)])
    for name, value in call["args"].items():
        for item in value if isinstance(value, list) else [value]:
            is_id = type(item) in (str, int) and (ID_NAME.search(name) or ID_VALUE.fullmatch(str(item)))
            if is_id and not re.search(rf"(?ai)(?<![a-z\d]){re.escape(str(item))}(?![a-z\d])", known):
                return name
    return None


def step_request(request: ModelRequest, tools: list[Json], offered: list[Json], notes: list[str]) -> Any:
    """The prompt always lists every tool, so that it only grows at its end. The schema does the limiting."""
    system = "\n".join([RULES, *map(tool_line, tools), "", request.system_prompt or ""]).strip()
    messages: list[Any] = merge_message_runs([*as_steps(request.messages), *map(HumanMessage, notes)])
    return request.override(
        system_message=SystemMessage(system),
        messages=messages,
        tools=[],
        response_format=None,
        model_settings=request.model_settings | {"response_format": step_format(offered)},
    )


def read_step(raw: Any) -> AIMessage | None:
    """The model's JSON as a tool call or an answer, or None if it is neither."""
    if raw.tool_calls:  # such as a ScriptedModel's call(...)
        return raw.model_copy(update={"tool_calls": raw.tool_calls[:1]})
    if not re.search(r'^\s*(```\w*\s*)?\{|"step"\s*:', raw.text):  # plain words are an answer
        return raw if raw.text.strip() else None
    try:
        written = parse_json_markdown(raw.text, parser=json.loads)  # the default would complete a cut reply
    except ValueError:
        return None
    match written:
        case {"step": {"tool": str(name), "args": dict(args)}}:
            text, calls = "", [ToolCall(name=name, args=args, id=str(uuid4()), type="tool_call")]
        case {"step": {"answer": str(text)}}:
            calls = []
        case _:
            return None
    thought = {"reasoning_content": str(written["thought"])} if written.get("thought") else {}
    return raw.model_copy(update={"content": text, "tool_calls": calls, "additional_kwargs": thought})


def structured_request(request: ModelRequest) -> ModelRequest:
    """The work is done, so ask for the caller's response_format. A schema is surer than one more tool."""
    wanted = request.response_format
    if isinstance(wanted, AutoStrategy) and isinstance(wanted.schema, type | dict):
        wanted = ProviderStrategy(wanted.schema)
    messages = list(request.messages)
    if isinstance(wanted, ProviderStrategy):
        messages.append(HumanMessage(f"Answer in JSON that fits: {as_json(wanted.schema_spec.json_schema)}"))
    return request.override(messages=messages, tools=[], response_format=wanted)


class Stepwise(AgentMiddleware):
    """Runs `next_step` in place of each model call."""

    def __init__(self, max_steps: int) -> None:
        self.max_steps = max_steps

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        if not request.tools:
            return handler(request)
        steps = next_step(request, self.max_steps)
        asked = next(steps)
        ask: RunnableLambda[None, ModelResponse] = RunnableLambda(lambda _: handler(asked), name="step")
        while True:
            response = ask.invoke(None, HIDDEN)
            try:
                asked = steps.send(response)
            except StopIteration as end:
                return end.value

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        async def ask(_: None) -> ModelResponse:
            return await handler(asked)

        if not request.tools:
            return await handler(request)
        steps = next_step(request, self.max_steps)
        asked = next(steps)
        while True:
            response = await RunnableLambda(ask, name="step").ainvoke(None, HIDDEN)
            try:
                asked = steps.send(response)
            except StopIteration as end:
                return end.value
