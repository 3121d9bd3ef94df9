"""Exercises of lesson 22: many tools."""

import json
from random import Random
from typing import Any

import httpx
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException, tool

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import msg, tr
from course_utils.scripted import call


def read_only(spec: dict[str, Any], tags: list[str]) -> list[str]:
    reads = [path["get"] for path in spec["paths"].values() if "get" in path]
    current = [each for each in reads if not each.get("deprecated")]
    return [each["operationId"] for each in current if set(each.get("tags", [])) & set(tags)]


@exercise(
    "22_read_only",
    read_only,
    idea='Run show(spec["paths"]["/tickets"]) and see where the method, the tags and the id are. '
    "Which of those keys can be missing?",
    hint='Take path["get"] from each value of spec["paths"] that has it. Read the optional keys with '
    '.get("deprecated") and .get("tags", []), and intersect the tags as sets.',
)
def _read_only(answer: Any, rng: Random) -> None:
    name, other = (f"operation_{number}" for number in rng.sample(range(100), 2))
    tags = rng.sample(["orders", "cart", "support", "stores"], 2)
    read = {"operationId": name, "tags": tags[:1]}
    cases: list[tuple[list[Any], list[str], str]] = [
        (
            [{"get": read}, {"get": {"operationId": other, "tags": tags}}],
            [name, other],
            tr("Give each id once."),
        ),
        ([{"get": read | {"tags": ["admin", tags[1]]}}], [name], tr("One shared tag is enough.")),
        ([{"get": read | {"tags": ["admin"]}}], [], tr("This operation has none of the tags.")),
        ([{"get": {"operationId": name}}], [], tr("This operation has no tags.")),
        ([{"post": read}], [], tr("Only a get operation is allowed.")),
        ([{"get": read | {"deprecated": True}}], [], tr("This operation is deprecated.")),
        (
            [{"parameters": [], "get": read | {"deprecated": False}}],
            [name],
            tr("This operation is not deprecated."),
        ),
    ]
    for paths, names, why in cases:
        spec = {"paths": {f"/path{number}": path for number, path in enumerate(paths)}}
        with trying(given := f"{spec}, {tags}"):
            got = answer(spec, list(tags))
            require(isinstance(got, list), tr("Return a list of operation ids."))
            expect(given, sorted(names), sorted(got), why)


def tools_for(messages: list[BaseMessage], tools: list[BaseTool], select: Any) -> list[BaseTool]:
    question = [message.text for message in messages if message.type == "human"][-1]
    names = {each.name for each in select(question, tools)}
    for message in messages:
        names |= {made["name"] for made in getattr(message, "tool_calls", [])}
    return [each for each in tools if each.name in names]


@exercise(
    "22_tools_for",
    tools_for,
    idea="Work with names first, and turn them into tools at the end. In the second round of a run, "
    "the last message is not the user's.",
    hint='Make a set of names: those from select, and made["name"] for each of the tool_calls of each '
    "AIMessage. Then return the tools whose name is in the set.",
)
def _tools_for(answer: Any, rng: Random) -> None:
    a, b, c, d = names = [f"tool_{number}" for number in rng.sample(range(10, 99), 4)]
    tools = [StructuredTool.from_function(lambda: "", name=name, description="A tool.") for name in names]

    def select(question: str, among: list[BaseTool]) -> list[BaseTool]:
        return [each for each in reversed(among) if each.name in question]

    def turn(question: str, *called: str) -> list[BaseMessage]:
        calls = [call(name) for name in called]
        results = [ToolMessage("Done.", tool_call_id=each["id"], name=each["name"]) for each in calls]
        return [HumanMessage(question), *([AIMessage("", tool_calls=calls)] if calls else []), *results]

    for messages, wanted, why in [
        (turn(f"Use {a} or {c}."), [a, c], tr("Give the selected tools, in the order of `tools`.")),
        (turn(f"Use {a}.") + turn(f"No, {b}."), [b], tr("Select with the user's last message only.")),
        (turn(f"Use {a}.", d), [a, d], tr("The question is the user's last message, not a tool's result.")),
        (
            turn("Hi.", b, d) + turn("Hi.", c) + turn("Again."),
            [b, c, d],
            tr("Keep every tool that was called."),
        ),
        (
            turn("Hi.", a, "unknown") + turn(f"Use {a}."),
            [a],
            tr("Give each tool once, and only from `tools`."),
        ),
    ]:
        said = [
            [made["name"] for made in m.tool_calls] if isinstance(m, AIMessage) else m.text for m in messages
        ]
        given = tr(
            "the messages {said}, the tools {names}, and a select that matches tool names",
            said=said,
            names=names,
        )
        with trying(given):
            got = answer(messages, list(tools), select)
            require(
                isinstance(got, list) and all(each in tools for each in got), tr("Return a list of tools.")
            )
            expect(given, wanted, [each.name for each in got], why)


def cart_tool(client: httpx.Client) -> BaseTool:
    def api(method: str, path: str, **options: Any) -> Any:
        try:
            response = client.request(method, path, **options)
        except httpx.TransportError:
            raise ToolException("The shop did not answer.") from None
        if response.status_code == 409:
            raise ToolException(response.json()["detail"])
        if not response.is_success:
            raise ToolException(f"The shop failed with status {response.status_code}.")
        return response.json()

    @tool
    def add_to_cart(product: str, quantity: int = 1) -> str:
        """Put a product in the customer's cart, by its name."""
        found, cursor = [], ""
        while cursor is not None:
            page = api("GET", "/products", params={"name": product, "cursor": cursor})
            found += page["items"]
            cursor = page["next_cursor"]
        found = [each for each in found if each["name"].lower() == product.lower()] or found
        if not found:
            raise ToolException(f"No product matches {product!r}. Try a shorter name.")
        if len(found) > 1:
            names = ", ".join(each["name"] for each in found)
            raise ToolException(f"Nothing was added. Ask the customer which one: {names}.")
        cart = api("POST", "/cart/items", json={"product_id": found[0]["product_id"], "quantity": quantity})
        return f"Added {quantity} x {found[0]['name']}. The total is ${cart['total_cents'] / 100:.2f}."

    add_to_cart.handle_tool_error = True
    return add_to_cart


class Shop:
    """The two operations of the exercise, with pages of two products. `added` is what reached the cart."""

    def __init__(self, rng: Random) -> None:
        self.colours = [
            f"{colour} mug" for colour in rng.sample(["red", "blue", "green", "white", "pink"], 3)
        ]
        names = [*self.colours, "Mug", "desk lamp", "salt & pepper", "salt box", "shelf"]
        self.ids = {name: f"P-{n}" for name, n in zip(names, rng.sample(range(100, 999), 8), strict=True)}
        self.total, self.secret = rng.randrange(1010, 9990, 10), f"password-{rng.randrange(10**6)}"
        self.added: list[tuple[str, int]] = []
        self.fault = ""

    def answer(self, request: httpx.Request) -> httpx.Response:
        if self.fault == "no connection":
            raise httpx.ConnectError("Connection refused")
        if self.fault == f"a 500 for {request.method}":
            return httpx.Response(500, json={"detail": f"Database login failed: {self.secret}"})
        if (request.method, request.url.path) == ("GET", "/products"):
            text, start = request.url.params.get("name", ""), int(request.url.params.get("cursor") or 0)
            rows = [{"product_id": i, "name": n} for n, i in self.ids.items() if text.lower() in n.lower()]
            cursor = str(start + 2) if start + 2 < len(rows) else None
            return httpx.Response(200, json={"items": rows[start : start + 2], "next_cursor": cursor})
        require(
            (request.method, request.url.path) == ("POST", "/cart/items"), tr("Use only the two operations.")
        )
        body = json.loads(request.content)
        if body["product_id"] == self.ids["shelf"]:
            return httpx.Response(409, json={"detail": "The shelf is sold out."})
        self.added.append((body["product_id"], body.get("quantity", 1)))
        return httpx.Response(201, json={"total_cents": self.total})


SITUATIONS = {  # for each value of Shop.fault
    "": msg("{args}, with the products {products}"),
    "a 500 for GET": msg("{args}, and the GET request gets status 500"),
    "a 500 for POST": msg("{args}, and the POST request gets status 500"),
    "no connection": msg("{args}, and the connection fails"),
}


@exercise(
    "22_cart_tool",
    cart_tool,
    idea="refund_item has the same three parts: collect every match, decide, and only then write. "
    "Can you decide before you have read the last page?",
    hint="Define an @tool inside cart_tool, with a copy of api that uses client. Follow next_cursor with "
    "params=, keep the exact matches if there are any, and raise ToolException unless one product is left. "
    "Set handle_tool_error = True on the tool.",
)
def _cart_tool(answer: Any, rng: Random) -> None:
    shop, count = Shop(rng), rng.randint(2, 9)
    with trying(tr("a client of the shop")):
        made = answer(httpx.Client(base_url="http://shop.test", transport=httpx.MockTransport(shop.answer)))
        require(isinstance(made, BaseTool), tr("Return one tool, made with @tool."))
        require(made.description.strip(), tr("Give the tool a description."))
        expect(
            tr("the tool's schema"), ["product", "quantity"], sorted(made.args), tr("Check the arguments.")
        )

    def attempt(args: dict[str, Any], added: str, why: str) -> str:
        shop.added.clear()
        with trying(given := tr(SITUATIONS[shop.fault], args=args, products=list(shop.ids))):
            try:
                result = made.invoke(call(made.name, **args))
            except ToolException:
                require(False, tr("The ToolException would end the run. Set handle_tool_error on the tool."))
            expect(given, [(shop.ids[added], args.get("quantity", 1))] if added else [], shop.added, why)
            expect(given, "success" if added else "error", result.status, tr("Check the result's status."))
            require(shop.secret not in result.text, tr("The body of a 500 must not reach the model."))
        return str(result.text)

    said = attempt(
        {"product": "lamp", "quantity": count}, "desk lamp", tr("Add the only match, in that quantity.")
    )
    require(
        f"${shop.total / 100:.2f}" in said,
        tr("Report {total} cents in dollars. Got: {said}", total=shop.total, said=said),
    )
    attempt({"product": "mUG"}, "Mug", tr("Prefer an exact name (case-insensitive), on any page."))
    attempt({"product": "salt & pepper"}, "salt & pepper", tr("A name can contain &. Send it with params=."))
    said = attempt({"product": "mu"}, "", tr("Several products match, so add nothing."))
    require(
        all(name in said for name in shop.colours),
        tr("List the names of all the matches. Got: {said}", said=said),
    )
    attempt({"product": "piano"}, "", tr("No product matches."))
    said = attempt({"product": "shelf"}, "", tr("This product is sold out."))
    require(
        "The shelf is sold out" in said, tr("Put the detail of a 409 in the result. Got: {said}", said=said)
    )
    for shop.fault in ("a 500 for GET", "a 500 for POST", "no connection"):
        attempt({"product": "lamp"}, "", tr("The request failed, so give an error result."))
