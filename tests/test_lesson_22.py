"""Lesson 22's own cells beyond its path, on the real shop."""

import asyncio
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from fastapi.testclient import TestClient
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, tool
from lesson_checks import module_of

from course_cli import notebooks, running
from course_utils import ScriptedModel, call

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOK = notebooks.read(ROOT / "notebooks" / "22_many_tools.ipynb")
CODE = [cell.source for cell in NOTEBOOK.cells if cell.cell_type == "code"]


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "notebooks" / "scripts")
    app = runpy.run_path(str(ROOT / "notebooks" / "scripts" / "shop_api.py"))["app"]
    with TestClient(app, headers={"Authorization": "Bearer mina-token"}) as client:
        yield client


def lesson(shop=None):
    """The names of the cells that select and reshape tools."""
    marks = ["def words", "class SelectTools", "def api", "def all_orders", "def orders_of"]
    sources = [next(source for source in CODE if mark in source) for mark in marks]
    # The last line of some cells only shows a value.
    Path("cells.py").write_text(re.sub(r"(?m)^\[.*", "", "\n".join(sources)), encoding="utf-8")
    return SimpleNamespace(**runpy.run_path("cells.py", {"httpx": httpx, "shop": shop, "tool": tool}))


def refund(cells, item):
    return cells.refund_item.invoke(call("refund_item", item=item, reason="Broken."))


@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_selection_is_the_same_in_every_round(asynchronous):
    names = ["get_points", "get_cart", "find_orders"]
    tools = [StructuredTool.from_function(lambda: "cart", name=name, description="A tool.") for name in names]
    model = ScriptedModel([call("get_points"), "Done."])
    agent = create_agent(model, tools, middleware=[lesson().SelectTools(always=["find_orders"])])
    asked = {"messages": "My points?"}
    asyncio.run(agent.ainvoke(asked)) if asynchronous else agent.invoke(asked)
    assert [request["tools"] for request in model.requests] == [["find_orders", "get_points"]] * 2


def test_refund_item_pays_once_and_never_guesses(shop):
    cells = lesson(shop)
    assert refund(cells, "my Desk").text == refund(cells, "desk").text == "Refunded $159.00 for the desk."
    shop.post("/cart/items", json={"product_id": "P-1"})
    shop.post("/cart/checkout", json={"address_id": "D-1"})
    for item, said in [
        ("kettle", "several orders"),
        ("lamp", "Only a delivered order"),
        ("chair", "No order matches"),
        ("toaster cover", "No order matches"),
        ("", "No order matches"),
    ]:
        result = refund(cells, item)
        assert result.status == "error" and said in result.text
    assert [each["order_id"] for each in shop.get("/refunds").json()["items"]] == ["A-1785"]
    shop.headers["Authorization"] = "Bearer expired"
    assert refund(cells, "desk").text == "The shop failed with status 401."


def test_the_solutions_work_on_the_real_shop(shop):
    assert module_of("22_read_only").read_only(shop.get("/openapi.json").json(), ["support"]) == [
        "list_tickets",
        "get_ticket",
    ]
    add = module_of("22_read_only").cart_tool(shop)
    assert "$16.00" in add.invoke({"product": "mug", "quantity": 2})
    assert add.invoke({"product": "desk"}) == "The desk is sold out."
    assert shop.get("/cart").json()["quantities"] == {"P-4": 2}


def test_the_token_reaches_no_request_and_no_output():
    recording = (ROOT / "data" / "recordings" / "smollm3" / "22_many_tools.json").read_text(encoding="utf-8")
    outputs = "\n".join(running.text_of(cell) for cell in NOTEBOOK.cells if cell.cell_type == "code")
    for text in (recording, outputs):
        assert "close_account" in text and "mina-token" not in text
