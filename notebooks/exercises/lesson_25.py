"""Exercises of lesson 25: tracing and testing."""

import json
from random import Random
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, wrap_tool_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException, tool
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def tokens_by_trace(spans: list[Any]) -> dict[int, int]:
    totals = {span.context.trace_id: 0 for span in spans}
    for span in spans:
        if span.attributes.get("gen_ai.operation.name") == "chat":
            totals[span.context.trace_id] += span.attributes.get("gen_ai.usage.input_tokens", 0)
            totals[span.context.trace_id] += span.attributes.get("gen_ai.usage.output_tokens", 0)
    return totals


@exercise(
    "25_tokens_by_trace",
    tokens_by_trace,
    idea="Look again at the attributes of last_chat. All the spans of one run share a trace id. "
    "Which attributes can be missing?",
    hint="Start with 0 for the trace id of every span. For each chat span, add "
    'span.attributes.get("gen_ai.usage.input_tokens", 0), and the same for output_tokens.',
)
def _tokens_by_trace(answer: Any, rng: Random) -> None:
    one, two = rng.sample(range(1, 99), 2)
    a, b, c, d = rng.sample(range(10, 900), 4)

    def span(trace: int, operation: str, *tokens: int) -> ReadableSpan:
        about: dict[str, Any] = {"gen_ai.operation.name": operation} if operation else {}
        about |= dict(zip(["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"], tokens, strict=False))
        context = SpanContext(trace, rng.randrange(1, 2**60), is_remote=False)
        return ReadableSpan(f"{operation} desk" if operation else "GET /", context, attributes=about)

    cases: list[tuple[list[Any], dict[int, int], str]] = [
        ([(one, "chat", a, b)], {one: a + b}, tr("Add the input and the output tokens.")),
        (
            [(one, "chat", a, b), (two, "chat", a, d), (one, "chat", c, d)],
            {one: a + b + c + d, two: a + d},
            tr("Add up every model call of each trace."),
        ),
        ([(one, "chat", a, b), (one, "invoke_agent", a, b)], {one: a + b}, tr("Count only chat spans.")),
        ([(one, "chat"), (one, "chat", c, d)], {one: c + d}, tr("A failed call has no tokens.")),
        ([(one, "execute_tool"), (two, "")], {one: 0, two: 0}, tr("Every trace gets an entry.")),
    ]
    for rows, totals, why in cases:
        given = tr("spans with (trace id, operation, tokens in, tokens out): {rows}", rows=rows)
        with trying(given):
            expect(given, totals, answer([span(*row) for row in rows]), why)


def echo_model(tool_name: str) -> BaseChatModel:
    class Echo(BaseChatModel):
        @property
        def _llm_type(self) -> str:
            return "scripted"

        def bind_tools(self, tools: Any, **options: Any) -> Any:
            return self

        def _generate(
            self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
        ) -> ChatResult:
            last = messages[-1]
            if last.type == "tool":
                reply = AIMessage(last.text)
            else:
                made = {"name": tool_name, "args": {"order_id": last.text}, "id": str(uuid4())}
                reply = AIMessage("", tool_calls=[made])
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Echo()


@exercise(
    "25_echo_model",
    echo_model,
    idea="Start from FakeModel. This fake needs no list and no memory: _generate is given the conversation.",
    hint="Define a BaseChatModel subclass inside the function, and return an instance. In _generate, test "
    'messages[-1].type == "tool". Otherwise reply with calling(tool_name, order_id=messages[-1].text).',
)
def _echo_model(answer: Any, rng: Random) -> None:
    name, stamp = f"lookup_{rng.randint(10, 99)}", rng.randint(100, 999)

    def look_up(order_id: str) -> str:
        return f"{order_id} is on shelf {stamp}."

    with trying(repr(name)):
        model = answer(name)
        require(isinstance(model, BaseChatModel), tr("Return an instance of your BaseChatModel subclass."))
        require(model.asdict().get("_type") == "scripted", tr('_llm_type must return "scripted".'))
    agent: Any = create_agent(
        model, [StructuredTool.from_function(look_up, name=name, description="Look up.")]
    )
    history: list[Any] = []
    for number in rng.sample(range(1000, 9999), 2):
        order_id = f"A-{number}"
        given = tr(
            "{order_id!r}, after {count} earlier messages, in an agent with the tool {name}",
            order_id=order_id,
            count=len(history),
            name=name,
        )
        with trying(given):
            first = model.invoke([*history, order_id])
            made = [(each["name"], each["args"]) for each in first.tool_calls]
            expect(
                given,
                [(name, {"order_id": order_id})],
                made,
                tr("Call the tool with the last message's text."),
            )
            try:
                history = agent.invoke({"messages": [*history, order_id]}, {"recursion_limit": 6})["messages"]
            except NotImplementedError:
                require(False, tr("An agent with tools calls bind_tools. Define it, and return self."))
            expect(
                given, look_up(order_id), history[-1].text, tr("Answer with the text of the tool's result.")
            )
            ids = [each["id"] for message in [first, *history] for each in getattr(message, "tool_calls", [])]
            require(len(set(ids)) == len(ids), tr("Each call needs a new id. Got: {ids}", ids=ids))


def make_cache() -> Any:
    saved: dict[str, Any] = {}

    @wrap_tool_call
    def cache(request: Any, handler: Any) -> Any:
        made = request.tool_call
        if made["name"] != "get_order":
            saved.clear()
            return handler(request)
        key = json.dumps(made["args"], sort_keys=True)
        if key in saved:
            return saved[key].model_copy(update={"tool_call_id": made["id"], "id": None})
        result = handler(request)
        if result.status != "error":
            saved[key] = result
        return result

    return cache


@exercise(
    "25_make_cache",
    make_cache,
    idea="Count the tool spans for each call. What happens each time that Python evaluates "
    "`handler(request)`?",
    hint="Call `handler` once for a refund, and return that result. For a lookup, test `key in saved` "
    "first, because the default of `saved.get` is evaluated even when the key is there.",
)
def _make_cache(answer: Any, rng: Random) -> None:
    a, b = (f"A-{number}" for number in rng.sample(range(1000, 9999), 2))

    def run(steps: list[tuple[str, str]], middleware: list[Any], failures: int) -> tuple[list[str], int]:
        """What the model was told, and how many lookups ran."""
        orders, lookups = {a: "delivered", b: "shipped"}, []

        @tool
        def get_order(order_id: str) -> str:
            """Get the status of an order."""
            lookups.append(order_id)
            if len(lookups) <= failures:
                raise ToolException("The service did not answer.")
            return orders[order_id]

        @tool
        def refund_order(order_id: str) -> str:
            """Refund an order."""
            if orders[order_id] != "delivered":
                raise ToolException("Not refunded.")
            orders[order_id] = "refunded"
            return "Done."

        get_order.handle_tool_error = refund_order.handle_tool_error = True
        model = ScriptedModel([*(call(name, order_id=order_id) for name, order_id in steps), "Finished."])
        agent: Any = create_agent(model, [get_order, refund_order], middleware=middleware)
        messages = agent.invoke({"messages": "Help me."}, {"recursion_limit": 20})["messages"]
        return [message.text for message in messages if message.type == "tool"], len(lookups)

    get, refund, failed = ("get_order", a), ("refund_order", a), "The service did not answer."
    for steps, told, most, why in [
        (
            [get, ("get_order", b), get],
            ["delivered", "shipped", "delivered"],
            2,
            tr("Cache each order separately."),
        ),
        ([get], [failed], 1, tr("Each make_cache() starts empty, so this call must reach the tool.")),
        ([refund], ["Done."], 0, tr("One call must run its tool only once.")),
        (
            [get, refund, get, get],
            ["delivered", "Done.", "refunded", "refunded"],
            2,
            tr("A saved result is out of date."),
        ),
        ([get, get], [failed, "delivered"], 2, tr("After a failure, the tool must run again.")),
        ([refund, refund], ["Done.", "Not refunded."], 0, tr("Every refund must reach its tool.")),
    ]:
        with trying(given := tr("a new cache, and the calls {steps}", steps=steps)):
            middleware = answer()
            require(isinstance(middleware, AgentMiddleware), tr("Return the middleware."))
            results, lookups = run(steps, [middleware], told.count(failed))
            expect(given, told, results, why)
            require(
                lookups <= most,
                tr(
                    "get_order ran {lookups} times, and {most} are enough. Keep the cache.",
                    lookups=lookups,
                    most=most,
                ),
            )
