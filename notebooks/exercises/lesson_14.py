"""Exercises of lesson 14: MCP."""

import logging
import re
import warnings
from random import Random
from types import SimpleNamespace
from typing import Any

from course_utils.exercises.limits import LimitReader
from fastmcp import Client, FastMCP
from fastmcp.exceptions import ToolError
from langchain.agents import create_agent

from course_utils.exercises.checker import exercise, expect, require, run_async, trying
from course_utils.language import tr
from course_utils.scripted import call


def route(question: str) -> tuple[str, dict[str, Any]] | None:
    if match := re.search(r"weather in (.+)", question, re.IGNORECASE):
        return "weather_get_weather", {"city": match[1].rstrip("? ")}
    number = r"(\d+(?:\.\d+)?)"
    if match := re.search(rf"{number}\s*([-+*])\s*{number}", question):
        names = {"+": "math_add", "-": "math_subtract", "*": "math_multiply"}
        return names[match[2]], {"a": float(match[1]), "b": float(match[3])}
    return None


@exercise(
    "14_route",
    route,
    idea="Look at why choose failed on each hard question. Which rule should be tried first, and when is a"
    " hyphen a minus?",
    hint="Test for weather first. For arithmetic, match number, operator and number in one pattern, "
    r"so that a hyphen alone is not enough. \d+(?:\.\d+)? matches a number.",
)
def _route(answer: Any, rng: Random) -> None:
    a, b, room = rng.sample(range(11, 100), 3)

    def weather(city: str) -> tuple[str, dict[str, str]]:
        return "weather_get_weather", {"city": city}

    for question, expected, why in [
        (f"What is {a} + {b}?", ("math_add", {"a": a, "b": b}), tr("Return the name and the two numbers.")),
        (f"{a}-{b}", ("math_subtract", {"a": a, "b": b}), tr("The spaces are optional.")),
        (
            f"What is {a}.5 * {b}?",
            ("math_multiply", {"a": a + 0.5, "b": b}),
            tr("Numbers may have decimals."),
        ),
        (f"{a} - {b}.25", ("math_subtract", {"a": a, "b": b + 0.25}), tr("Both numbers may have decimals.")),
        (
            f"Follow-up {room}: what is {a}*{b}?",
            ("math_multiply", {"a": a, "b": b}),
            tr("Take the two numbers that have the operator between them."),
        ),
        ("What is the weather in Aix-en-Provence?", weather("Aix-en-Provence"), tr("Take the whole city.")),
        ("Weather in Rio de Janeiro", weather("Rio de Janeiro"), tr("Ignore case, and keep every word.")),
        (
            "WEATHER IN Washington, D.C.?",
            weather("Washington, D.C."),
            tr("Ignore case. Remove only the final ?."),
        ),
        (f"Weather in Sector {a}-{b}?", weather(f"Sector {a}-{b}"), tr("The weather rule comes first.")),
        (f"Is room {a} well-lit at {b}?", None, tr("A hyphen is a minus only between two numbers.")),
        (f"What is {a} / {b}?", None, tr("Only +, - and * have a rule.")),
        ("Is the weather nice?", None, tr('The rule needs the words "weather in".')),
    ]:
        with trying(repr(question)):
            expect(repr(question), expected, answer(question), why)


def make_server() -> FastMCP:
    mcp = FastMCP("words")

    @mcp.tool
    def count_words(text: str) -> int:
        """Count the words in a text."""
        return len(text.split())

    return mcp


@exercise(
    "14_make_server",
    make_server,
    idea="math_server.py has every part that you need. Which of its lines make the server, and which one "
    "starts it?",
    hint="Follow math_server.py inside the function: make a FastMCP, decorate count_words with its "
    ".tool, and return the server.",
)
def _make_server(answer: Any, rng: Random) -> None:
    with trying("make_server()"):
        server = answer()
    require(isinstance(server, FastMCP), tr("Return the FastMCP server itself."))

    async def list_tools() -> list[Any]:
        async with Client(server) as client:
            return await client.list_tools()

    async def count_words(text: str) -> str:
        async with Client(server) as client:
            result = await client.call_tool("count_words", {"text": text})
        return "".join(getattr(block, "text", "") for block in result.content)

    tools = run_async(list_tools())
    names = [found.name for found in tools]
    expect(tr("listing the tools"), ["count_words"], names, tr("Register the function with @mcp.tool."))
    require(tools[0].description, tr("Give the tool a docstring: it is the description a model reads."))
    arguments = list(tools[0].input_schema.get("properties", {}))
    expect(tr("the tool's arguments"), ["text"], arguments, tr("The tool takes one argument, text."))
    words = ["word"] * rng.randint(3, 9)
    for text in [" ".join(words), "  ".join(words), " one\ttwo\nthree ", "it's well-lit, 서울 !", " ", ""]:
        with trying(repr(text)):
            got = run_async(count_words(text))
        expect(repr(text), str(len(text.split())), got, tr("Any amount of whitespace separates two words."))


async def ask_server(model: Any, server: Any, allowed: list[str], question: str) -> str:
    from langchain.mcp import MCPAdapter

    offered = await MCPAdapter(server).list_tools()
    agent: Any = create_agent(model, [found for found in offered if found.name in allowed])
    result = await agent.ainvoke({"messages": question}, {"recursion_limit": 10})
    return result["messages"][-1].text


@exercise(
    "14_ask_server",
    ask_server,
    idea="Discovery gives an ordinary list, and the model sees only the tools that you give to the agent.",
    hint="Await list_tools(), filter the list by each tool's .name, and pass what is left to create_agent. "
    "MCP tools are async, so await the agent's ainvoke.",
)
def _ask_server(answer: Any, rng: Random) -> None:
    server, code = FastMCP("notes"), rng.randint(1000, 9999)
    reader, question, said = f"read_{code}", f"What is in note {code}?", f"It says {code + 1}."
    for name in (f"{reader}_and_delete", reader, "delete_note", "list_notes"):
        server.tool(lambda: f"Note {code + 1}", name=name, description="Work with a note.")

    for allowed in ([reader, "list_notes"], []):
        given = tr("allowed={allowed}, question={question!r}", allowed=allowed, question=question)
        model = LimitReader(replies=[call(reader), said] if allowed else [said])
        with trying(given), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`langchain.mcp` is in beta")
            got = run_async(answer(model, server, list(allowed), question))
        require(model.requests, tr("The model was never asked. Use the model that is passed in."))
        expect(given, sorted(allowed), sorted(model.requests[0]["tools"]), tr("Bind only the allowed tools."))
        seen = [str(message.text) for message in model.requests[-1]["messages"]]
        require(question in seen, tr("The model was not sent the question."))
        require(not allowed or f"Note {code + 1}" in seen, tr("The model was not sent the tool's result."))
        expect(given, said, got, tr("Return the text of the last message."))
        expect(given, 10, model.step_limit, tr("Set recursion_limit to 10."))


def orders_server(shop: Any) -> FastMCP:
    mcp = FastMCP("orders", mask_error_details=True)

    @mcp.tool
    def find_orders(customer: str) -> list[dict[str, str]]:
        """List a customer's orders, with the id, item and status of each."""
        public = ("order_id", "item", "status")
        return [{key: order[key] for key in public} for order in shop.orders_of(customer)]

    @mcp.tool
    def cancel_order(order_id: str) -> str:
        """Cancel an order. Get its id from find_orders."""
        try:
            shop.cancel(order_id)
        except LookupError:
            raise ToolError(f"There is no order {order_id}. Call find_orders to get the id.") from None
        return f"Order {order_id} is cancelled."

    return mcp


@exercise(
    "14_orders_server",
    orders_server,
    idea="Data leaves a server in two ways: in results and in errors. For each, list what is allowed, "
    "not what is forbidden. weather_server.py shows how to do that for errors.",
    hint="Make the FastMCP with mask_error_details=True. Copy only the three public keys of each order. "
    "Catch LookupError, and raise fastmcp.exceptions.ToolError with a sentence of your own.",
)
def _orders_server(answer: Any, rng: Random) -> None:
    a, b, unknown, secret = (f"X-{n}" for n in rng.sample(range(1000, 10000), 4))
    public = [
        {"order_id": a, "item": "kettle", "status": "paid"},
        {"order_id": b, "item": "lamp", "status": "packed"},
    ]
    cancelled: list[str] = []
    masked: list[BaseException] = []

    def note_masked(record: logging.LogRecord) -> bool:
        """The server logs each exception that it masks. Keep it, in case it is a bug, and print nothing."""
        if record.exc_info and record.exc_info[1]:
            masked.append(record.exc_info[1])
        return False

    def orders_of(customer: str) -> list[dict[str, str]]:
        if customer == "Omar":
            raise RuntimeError(f"Lost the database, password {secret}")
        private = {"card": secret, f"note_{rng.randint(10, 99)}": secret}
        return [order | private for order in public if customer == "Mina"]

    def cancel(order_id: str) -> None:
        if order_id != a:
            raise (RuntimeError if order_id == b else LookupError)(f"Query failed, password {secret}")
        cancelled.append(order_id)

    async def use(client: Any, name: str, fails: bool, **args: str) -> str:
        if fails:
            given = tr("{name} with {args}, for which the shop raises an exception", name=name, args=args)
        else:
            given = tr("{name} with {args}", name=name, args=args)
        with trying(given):
            result = await client.call_tool(name, args, raise_on_error=False)
            text = "".join(getattr(block, "text", "") for block in result.content)
            leaked = secret in f"{text} {result.structured_content}"
            require(
                not leaked, tr("A private field or an exception's text left the server: {text}", text=text)
            )
            if fails:
                require(result.is_error, tr("This must be an error result: {text}", text=text))
            else:
                if result.is_error and masked:
                    raise masked[-1]
                require(not result.is_error, tr("This must not be an error result: {text}", text=text))
        return text

    async def use_all(server: FastMCP) -> None:
        async with Client(server) as client:
            tools = await client.list_tools()
            got = {each.name: list(each.input_schema.get("properties", {})) for each in tools}
            expect(tr("listing the tools"), {"find_orders": ["customer"], "cancel_order": ["order_id"]}, got)
            require(all(each.description for each in tools), tr("Give each tool a description."))
            text = await use(client, "find_orders", False, customer="Mina")
            missing = [value for order in public for value in order.values() if value not in text]
            require(
                not missing,
                tr("find_orders must give each id, item and status. It left out {missing}.", missing=missing),
            )
            await use(client, "cancel_order", False, order_id=a)
            expect(f"cancel_order({a!r})", [a], cancelled, tr("Call shop.cancel, once."))
            text = await use(client, "cancel_order", True, order_id=unknown)
            require(
                unknown in text and "find_orders" in text,
                tr("Name the id and find_orders in the error. It said: {text}", text=text),
            )
            await use(client, "cancel_order", True, order_id=b)
            await use(client, "find_orders", True, customer="Omar")

    with trying("orders_server(shop)"):
        server = answer(SimpleNamespace(orders_of=orders_of, cancel=cancel))
    require(isinstance(server, FastMCP), tr("Return the FastMCP server itself."))
    log = logging.getLogger("fastmcp.server.server")
    log.addFilter(note_masked)
    try:
        run_async(use_all(server))
    finally:
        log.removeFilter(note_masked)
