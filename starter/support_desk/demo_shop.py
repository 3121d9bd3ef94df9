"""A fictional shop, so that the desk runs alone. It keeps its data in memory, and resets it at each start."""

from typing import Annotated, Any

import httpx
from fastapi import Body, Depends, FastAPI, Header, HTTPException, Query

from agent_desk.users import SAMPLE_TOKENS

Json = dict[str, Any]
ORDERS = [
    ("mina", {"order_id": "A-4417", "item": "kettle", "status": "delivered", "total_cents": 3900}),
    ("mina", {"order_id": "A-4050", "item": "shelf", "status": "delivered", "total_cents": 5600}),
    ("mina", {"order_id": "A-5902", "item": "lamp", "status": "shipped", "total_cents": 2400}),
    ("tom", {"order_id": "A-3361", "item": "chair", "status": "delivered", "total_cents": 12900}),
]


async def customer(authorization: Annotated[str, Header()] = "") -> str:
    if name := SAMPLE_TOKENS.get(authorization.removeprefix("Bearer ")):
        return name
    raise HTTPException(401, "The token is not valid.")


Customer = Annotated[str, Depends(customer)]


def create_shop(orders: list[tuple[str, Json]] = ORDERS) -> FastAPI:
    app = FastAPI(title="Demo shop")
    orders = [(owner, dict(order)) for owner, order in orders]
    refunds: dict[tuple[str, str, str], Json] = {}
    app.state.refunds = refunds

    @app.get("/orders")
    async def list_orders(name: Customer, cursor: str = "", limit: Annotated[int, Query(ge=1)] = 20) -> Json:
        own = sorted((order for owner, order in orders if owner == name), key=lambda order: order["order_id"])
        rest = [order for order in own if order["order_id"] > cursor]
        return {"items": rest[:limit], "next_cursor": rest[limit - 1]["order_id"] if rest[limit:] else None}

    @app.get("/orders/{order_id}")
    async def get_order(name: Customer, order_id: str) -> Json:
        for owner, order in orders:
            if (owner, order["order_id"]) == (name, order_id):
                return order
        raise HTTPException(404, "There is no such order.")

    @app.post("/orders/{order_id}/refunds", status_code=201)
    async def refund(
        name: Customer,
        order_id: str,
        reason: Annotated[str, Body(embed=True)],
        idempotency_key: Annotated[str, Header()],
    ) -> Json:
        order, request = await get_order(name, order_id), (name, order_id, idempotency_key)
        if request not in refunds:  # a key that was seen before gets its first answer again
            if order["status"] != "delivered":
                raise HTTPException(409, f"Order {order_id} is {order['status']}, so it cannot be refunded.")
            order["status"] = "refunded"
            made = {"refund_id": f"R-{len(refunds) + 1}", "order_id": order_id}
            refunds[request] = made | {"amount_cents": order["total_cents"]}
        return refunds[request]

    return app


def client_of(app: FastAPI) -> httpx.AsyncClient:
    """An HTTP client that calls the app inside this process, with no network."""
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://demo")
