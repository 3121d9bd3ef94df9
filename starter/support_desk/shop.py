"""The shop's REST API. Each request carries the user's own token, so the shop decides what they may see."""

import re
from typing import Any

from agent_desk import User
from agent_desk.rest import Api, Refusal

Json = dict[str, Any]


class NoSuchOrder(Refusal):
    """The order does not exist, or is another user's."""

    def __init__(self) -> None:
        super().__init__("There is no such order.", 404)


class Shop(Api):
    async def orders(self, user: User, most: int) -> list[Json]:
        found: list[Json] = []
        query: Json = {"limit": 20}
        while len(found) < most:
            page = await self.request(user, "GET", "/orders", params=query)
            found += page["items"]
            if not (page["next_cursor"] and page["items"]):
                break
            query["cursor"] = page["next_cursor"]
        return found[:most]

    async def order(self, user: User, order_id: str) -> Json:
        """People type a-4417 for A-4417, so an id that is not found is tried again in capitals."""
        for spelling in dict.fromkeys([order_id, order_id.upper()]):
            try:
                return await self.request(user, "GET", order_path(spelling))
            except Refusal as refusal:
                if refusal.status != 404:
                    raise
        raise NoSuchOrder

    async def refund(self, user: User, order_id: str, reason: str, key: str) -> Json:
        if order_id != order_id.upper():
            order_id = (await self.order(user, order_id))["order_id"]
        path = f"{order_path(order_id)}/refunds"
        return {"order_id": order_id} | await self.request(user, "POST", path, key, json={"reason": reason})


def order_path(order_id: str) -> str:
    """The model writes the id, so it must not be able to name another path."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", order_id):
        raise NoSuchOrder
    return f"/orders/{order_id}"
