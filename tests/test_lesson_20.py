"""Lesson 20's own cells beyond its path: its judge and its better tools."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import ToolException
from lesson_checks import taught


@pytest.fixture
def shop():
    return taught("20", "ORDERS refunds refund_order judge FILLER words one_order Search refund")


@pytest.mark.parametrize("search", ["A-5902", "order a-5902.", "Mina Park's lamp", "the lamp"])
def test_an_order_is_found_by_its_id_or_by_the_users_words(shop, search):
    shop.refund.invoke(search)
    assert shop.refunds == ["A-5902"]


@pytest.mark.parametrize("search", ["", "the order", "Mina Park", "Tom Reed's lamp", "A-59", "Tom Reed"])
def test_an_unclear_or_undelivered_order_is_not_refunded(shop, search):
    with pytest.raises(ToolException):
        shop.refund.invoke(search)
    assert shop.refunds == []


def test_the_judge_trusts_neither_words_nor_doing_nothing(shop):
    result = [ToolMessage("It is shipped.", tool_call_id="1")]
    assert shop.judge([AIMessage("It is shipped.")], [], "shipped") == "not done"
    assert shop.judge(result, [], "shipped") == "done"
    shop.refunds.append("A-3361")
    assert shop.judge(result, [], "shipped") == "WRONG REFUND"
