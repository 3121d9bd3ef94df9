"""The sample shop of lesson 22, called as a client would call it."""

import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from course_utils.extras.servers import start_server

SCRIPT = Path(__file__).resolve().parent.parent / "notebooks" / "scripts" / "shop_api.py"
MINA, TOM = ({"Authorization": f"Bearer {name}-token"} for name in ("mina", "tom"))


@pytest.fixture
def shop(monkeypatch):
    """Mina's client of a new shop."""
    monkeypatch.syspath_prepend(SCRIPT.parent)
    with TestClient(runpy.run_path(str(SCRIPT))["app"], headers=MINA) as client:
        yield client


def refund(client, order_id, key, headers=MINA):
    headers = headers | {"Idempotency-Key": key}
    return client.post(f"/orders/{order_id}/refunds", json={"reason": "It leaks."}, headers=headers)


def test_there_are_40_named_operations_and_each_needs_a_token(shop):
    paths = shop.get("/openapi.json").json()["paths"]
    operations = {each["operationId"]: (verb, path) for path in paths for verb, each in paths[path].items()}
    assert len(operations) == 40
    del shop.headers["Authorization"]
    for verb, path in operations.values():
        for headers in ({}, {"Authorization": "Bearer mina"}):
            assert shop.request(verb, re.sub(r"\{\w+\}", "1", path), headers=headers).status_code == 401, path


def test_a_customer_sees_only_their_own_orders(shop):
    kettle = {"order_id": "A-4417", "item": "kettle", "status": "delivered", "total_cents": 3900}
    assert kettle.items() <= shop.get("/orders/A-4417").json().items()
    assert [order["order_id"] for order in shop.get("/orders", headers=TOM).json()["items"]] == ["A-3361"]
    for path in ("", "/tracking", "/invoice"):
        assert shop.get(f"/orders/A-4417{path}").status_code == 200
        assert shop.get(f"/orders/A-4417{path}", headers=TOM).status_code == 404
    assert refund(shop, "A-4417", "one").status_code == 201
    assert refund(shop, "A-4417", "one", TOM).status_code == 404
    assert refund(shop, "A-3361", "one", TOM).json()["amount_cents"] == 8900


@pytest.mark.parametrize("limit", ["", 1, 3, 7, 100])
def test_the_pages_hold_each_order_once_even_if_a_new_one_arrives(shop, limit):
    items, cursor = [], ""
    while cursor is not None:
        page = shop.get("/orders", params={"cursor": cursor, "limit": limit}).json()
        assert 1 <= len(page["items"]) <= (limit or 5)
        items, cursor = items + [order["item"] for order in page["items"]], page["next_cursor"]
        shop.post("/cart/items", json={"product_id": "P-3"})
        assert shop.post("/cart/checkout", json={"address_id": "D-1"}).status_code == 201
    assert items == ["mug", "lamp", "kettle", "shelf", "bulb", "toaster", "desk"]


def test_a_refund_is_idempotent(shop):
    first, again = refund(shop, "A-4417", "one"), refund(shop, "A-4417", "one")
    assert (first.status_code, again.status_code) == (201, 201)
    made = {"refund_id": "R-10001", "order_id": "A-4417", "amount_cents": 3900}
    assert first.json() == again.json() == shop.get("/refunds/R-10001").json() == made
    assert shop.get("/orders/A-4417").json()["status"] == "refunded"
    for order_id, key, status, detail in [
        ("A-4417", "two", 409, "already refunded"),
        ("A-5902", "two", 409, "Only a delivered order"),
        ("A-4050", "one", 422, "another order"),
    ]:
        refused = refund(shop, order_id, key)
        assert refused.status_code == status and detail in refused.json()["detail"]
    assert shop.get("/refunds").json()["items"] == [made]


def test_refunds_that_race_on_the_real_server_pay_once():
    with start_server(SCRIPT) as server, httpx.Client(base_url=server.url, timeout=60) as client:
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda number: refund(client, "A-4417", str(number)).status_code, range(8))
        assert sorted(answers) == [201] + [409] * 7


@pytest.mark.parametrize(
    ("verb", "path", "body", "status"),
    [
        ("GET", "/orders?limit=0", None, 422),
        ("GET", "/orders?limit=101", None, 422),
        ("GET", "/orders?cursor=2", None, 400),
        ("POST", "/orders/A-4417/refunds", {"reason": "No key."}, 422),
        ("POST", "/orders/A-5902/cancellation", None, 409),
        ("PUT", "/orders/A-5902/address", {"address_id": "D-1"}, 409),
        ("PUT", "/orders/A-6120/address", {"address_id": "D-9"}, 404),
        ("GET", "/shipping-rates/slow", None, 422),
        ("POST", "/cart/items", {"product_id": "P-8"}, 409),
        ("POST", "/cart/items", {"product_id": "P-1", "quantity": 0}, 422),
        ("PUT", "/cart/items/P-1", {"quantity": 2}, 404),
        ("PUT", "/cart/coupon", {"code": "FREE"}, 404),
        ("POST", "/cart/checkout", {"address_id": "D-1"}, 409),
        ("PUT", "/me/email", {"email": "mina"}, 422),
        ("DELETE", "/addresses/D-1", None, 409),
        ("POST", "/tickets", {"message": ""}, 422),
    ],
)
def test_a_bad_request_is_refused_with_a_reason(shop, verb, path, body, status):
    response = shop.request(verb, path, json=body)
    assert response.status_code == status and response.json()["detail"]


def test_from_the_catalogue_to_a_cancelled_order(shop):
    (lamp,) = shop.get("/products", params={"name": "Lamp"}).json()["items"]
    assert shop.get("/products/P-2").json() == lamp
    assert lamp["category"] in shop.get("/categories").json()
    assert [shop.get(f"/products/{key}/stock").json()["in_stock"] for key in ("P-2", "P-8")] == [True, False]
    assert shop.get("/stores/BUSAN").json() in shop.get("/stores").json()
    assert shop.put("/wishlist/P-2").json() == shop.get("/wishlist").json() == [lamp]
    assert shop.delete("/wishlist/P-2").json() == []
    for verb, path, body, total in [
        ("POST", "/cart/items", {"product_id": "P-3"}, 8900),
        ("DELETE", "/cart", None, 0),
        ("POST", "/cart/items", {"product_id": "P-1"}, 3900),
        ("POST", "/cart/items", {"product_id": "P-2", "quantity": 2}, 8700),
        ("PUT", "/cart/coupon", {"code": "WELCOME10"}, 7830),
        ("DELETE", "/cart/coupon", None, 8700),
        ("DELETE", "/cart/items/P-1", None, 4800),
        ("PUT", "/cart/items/P-2", {"quantity": 1}, 2400),
    ]:
        assert shop.request(verb, path, json=body).json()["total_cents"] == total
    (order,) = shop.post("/cart/checkout", json={"address_id": "D-1"}).json()
    assert shop.get("/cart").json()["quantities"] == {}
    assert shop.post(f"/orders/{order['order_id']}/cancellation").json()["amount_cents"] == 2400


def test_an_account_from_its_first_ticket_to_its_end(shop):
    ticket = "/tickets/" + shop.post("/tickets", json={"message": "Help."}).json()["ticket_id"]
    assert shop.post(f"{ticket}/messages", json={"message": "Hi?"}).json()["messages"] == ["Help.", "Hi?"]
    assert shop.post(f"{ticket}/closure").json() == shop.get("/tickets").json()["items"][0]
    assert shop.post(f"{ticket}/messages", json={"message": "Hi?"}).status_code == 409
    assert shop.get(ticket, headers=TOM).status_code == 404
    new = shop.post("/addresses", json={"street": "3 Sample Lane", "city": "Jeju"}).json()["address_id"]
    for address_id in (new, "D-1"):
        assert shop.put("/orders/A-6120/address", json={"address_id": address_id}).status_code == 200
        assert shop.get("/orders/A-6120").json()["address_id"] == address_id
    shop.delete(f"/addresses/{new}")
    assert len(shop.get("/addresses").json()) == 1
    shop.put("/me/email", json={"email": "park@example.com"})
    shop.put("/me/newsletter", json={"subscribed": True})
    assert {"email": "park@example.com", "newsletter": True}.items() <= shop.get("/me").json().items()
    assert shop.delete("/me").status_code == 204
    assert [shop.get("/me/points", headers=who).status_code for who in (MINA, TOM)] == [401, 200]
