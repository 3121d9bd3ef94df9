"""The support desk's tools, against the demo shop."""

import httpx
import pytest

from agent_desk.testing import Client, Obedient, calls, running_desk
from support_desk import demo_shop
from support_desk.agent import build_agent
from support_desk.settings import Settings
from support_desk.shop import Shop

pytestmark = pytest.mark.anyio


class Network(httpx.ASGITransport):
    """The way to a demo shop. With `lose_replies`, the shop does the work but its reply never arrives."""

    def __init__(self, orders=demo_shop.ORDERS):
        super().__init__(demo_shop.create_shop(orders))
        self.refunds, self.lose_replies = self.app.state.refunds, False

    async def handle_async_request(self, request):
        response = await super().handle_async_request(request)
        if self.lose_replies:
            raise httpx.ReadTimeout("The reply was lost.")
        return response


def desk(network, model, folder):
    shop = Shop(httpx.AsyncClient(transport=network, base_url="http://shop"), waits=(0, 0))
    return running_desk(build_agent(Settings(embeddings=""), shop), model, folder)


def refund(order_id):
    return calls("refund_order", order_id=order_id, reason="broken")


@pytest.fixture
def network():
    return Network()


@pytest.fixture
async def mina(network, tmp_path):
    async with desk(network, Obedient(), tmp_path) as http:
        yield Client(http, "mina-token")


async def result_of(user, message):
    return (await user.say(message))["entries"][-2]["text"]


async def test_a_real_model_answers_from_the_documents(network, replayed, tmp_path):
    """The recording is of SmolLM3-3B at 4 bits. If you change the prompt or a tool, record it again."""
    async with desk(network, replayed, tmp_path) as http:
        *_, call, _, answer = (await Client(http).say("How long is the warranty on a kettle?"))["entries"]
    assert call["name"] == "search_documents" and "2 years" in answer["text"]


async def test_a_search_that_finds_nothing_does_not_speak_for_the_documents(mina):
    assert "No passage matched" in await result_of(mina, calls("search_documents", query="guarantee"))


async def test_a_user_sees_only_their_own_orders(mina):
    tom = Client(mina.http, "tom-token")
    assert await result_of(tom, calls("list_orders")) == "A-3361: chair, delivered, $129.00"


async def test_the_model_can_get_all_of_120_orders(tmp_path):
    orders = [("mina", demo_shop.ORDERS[0][1] | {"order_id": f"B-{n:03}"}) for n in range(120)]
    async with desk(Network(orders), Obedient(), tmp_path) as http:
        pages = [await result_of(Client(http), calls("list_orders", page=page)) for page in (1, 2, 3)]
    assert "page=2" in pages[0] and "page=3" in pages[1] and "more" not in pages[2]
    assert [line[:5] for line in "\n".join(pages).splitlines() if line[0] == "B"] == [
        order["order_id"] for _, order in orders
    ]


@pytest.mark.parametrize("order_id", ["A-4417", "a-4417"])
async def test_the_approval_shows_the_item_and_the_amount(mina, network, order_id):
    waiting = await mina.say(refund(order_id))
    assert waiting["approval"]["calls"][0]["description"] == "Refund $39.00 for the kettle (order A-4417)."
    assert not network.refunds
    assert "Refunded $39.00 for order A-4417" in (await mina.decide(waiting))["entries"][0]["text"]
    assert len(network.refunds) == 1


async def test_an_edit_can_name_another_order_but_not_the_order_of_another(mina, network):
    waiting = await mina.say(refund("A-4417"))
    refused = await mina.decide(waiting, "edit", order_id="A-3361", reason="Mine now")
    assert refused == {"type": 422, "text": '{"detail":"There is no such order."}'}
    await mina.decide(waiting, "edit", order_id="A-4050", reason="Too small")
    assert [each["order_id"] for each in network.refunds.values()] == ["A-4050"]


async def test_a_retry_after_a_lost_reply_gets_the_first_refund(mina, network):
    waiting = await mina.say(refund("A-4417"))
    network.lose_replies = True
    assert (await mina.decide(waiting))["unknown"]
    network.lose_replies = False
    assert "Refund id: R-1" in (await mina.post("retry"))["entries"][0]["text"]
    assert len(network.refunds) == 1


async def test_nobody_is_asked_to_approve_an_impossible_refund(mina):
    assert "the order is shipped" in await result_of(mina, refund("A-5902"))


async def test_a_model_gets_the_real_ids_unless_the_customer_typed_the_id(mina):
    assert "A-4417: kettle" in (await mina.say(refund("kettle")))["entries"][-1]["text"]
    assert (await mina.say(refund("A-3361")))["entries"][-1]["text"] == "Result: There is no such order."


async def test_a_korean_query_finds_the_korean_policy(mina):
    found = await result_of(mina, calls("search_documents", query="주전자의 보증은 얼마나 되나요?"))
    assert found.startswith("[ko-bojeung.md#") and "2년" in found
