"""What the agent can do. No tool takes a user or a token as an argument: those come from the context."""

import re
from dataclasses import dataclass
from typing import Annotated

from langchain.tools import ToolException, ToolRuntime, tool
from pydantic import Field

import agent_desk
from agent_desk import idempotency_key, needs_approval
from agent_desk.documents import Documents

from .shop import Json, NoSuchOrder, Shop

PAGE_SIZE = 50


@dataclass(frozen=True)
class Context(agent_desk.Context):
    shop: Shop
    documents: Documents


@tool
async def search_documents(query: str, runtime: ToolRuntime[Context]) -> str:
    """Search the shop's policies on returns, delivery and warranty."""
    found = await runtime.context.documents.search(query)
    passages = "\n".join(f"[{passage.source}] {passage.text}" for passage in found)
    return passages or "No passage matched those words. The documents may use other words for this."


@tool
async def list_orders(runtime: ToolRuntime[Context], page: Annotated[int, Field(ge=1)] = 1) -> str:
    """List the customer's orders, with the id, item, status and price of each."""
    return await order_list(runtime.context, page)


async def describe_refund(args: Json, runtime: ToolRuntime[Context]) -> str:
    """Do not ask the user to approve a refund that cannot happen. The shop checks each refund again."""
    context = runtime.context
    try:
        order = await context.shop.order(context.user, args["order_id"])
    except NoSuchOrder as error:
        # A model that guessed an id gets the real ones. If the customer typed it, no other order will do.
        if not was_typed(args["order_id"], runtime):
            error.add_note(f"Wrong order_id. The customer's orders are:\n{await order_list(context)}")
            error.add_note("Call refund_order again with the right order_id.")
        raise
    if order["status"] != "delivered":
        raise ToolException(
            f"Not refunded: the order is {order['status']}. Only delivered orders are refunded."
        )
    return f"Refund {money(order['total_cents'])} for the {order['item']} (order {order['order_id']})."


@needs_approval(describe=describe_refund, idempotent=True)
@tool
async def refund_order(
    order_id: str, reason: Annotated[str, Field(max_length=300)], runtime: ToolRuntime[Context]
) -> str:
    """Refund one of the customer's orders."""
    context = runtime.context
    refund = await context.shop.refund(context.user, order_id, reason, idempotency_key(runtime))
    amount = money(refund["amount_cents"])
    return f"Refunded {amount} for order {refund['order_id']}. Refund id: {refund['refund_id']}."


TOOLS = [search_documents, list_orders, refund_order]


def was_typed(order_id: str, runtime: ToolRuntime[Context]) -> bool:
    """An id has a digit, so "kettle" is not an id that the customer typed."""
    typed = " ".join(message.text for message in runtime.state["messages"] if message.type == "human")
    return order_id.upper() in re.findall(r"[\w-]*\d[\w-]*", typed.upper(), re.ASCII)


async def order_list(context: Context, page: int = 1) -> str:
    end = page * PAGE_SIZE
    orders = await context.shop.orders(context.user, most=end + 1)
    lines = [
        f"{order['order_id']}: {order['item']}, {order['status']}, {money(order['total_cents'])}"
        for order in orders[end - PAGE_SIZE : end]
    ]
    if len(orders) > end:
        lines.append(f"There are more orders. Call list_orders with page={page + 1} to get them.")
    return "\n".join(lines) or f"There is no order on page {page}. The customer has {len(orders)} orders."


def money(cents: int) -> str:
    return f"${cents / 100:.2f}"
