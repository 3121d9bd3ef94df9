"""Lesson 00: reading token counts."""

from math import isclose
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr


def cost(messages: list[Any], input_price: float, output_price: float) -> float:
    total = 0.0
    for message in messages:
        if message.type == "ai":
            total += message.usage_metadata["input_tokens"] * input_price
            total += message.usage_metadata["output_tokens"] * output_price
    return total / 1_000_000


@exercise(
    "00_cost",
    cost,
    idea='Look at the output under "What a question costs". Which messages have counts, and which two '
    "counts have different prices?",
    hint='Loop over the messages and keep those whose type is "ai". Each has usage_metadata["input_tokens"] '
    'and usage_metadata["output_tokens"]. Divide by a million at the end.',
)
def _cost(answer: Any, rng: Random) -> None:
    for replies in (1, 2, 4, 0):
        read = [2 * rng.randint(50, 450) + (number == 0) for number in range(replies)]
        wrote = [rng.randint(10, 90) for _ in range(replies)]
        prices = rng.randint(1, 5) + 0.125, rng.randint(6, 20)  # with an odd total, rounding always shows
        messages: list[Any] = [HumanMessage("A question.")]
        for tokens_in, tokens_out in zip(read, wrote, strict=True):
            usage = {"input_tokens": tokens_in, "output_tokens": tokens_out}
            reply = AIMessage("A reply.", usage_metadata=usage | {"total_tokens": tokens_in + tokens_out})
            messages += [reply, ToolMessage("A result.", tool_call_id="1")]
        expected = (sum(read) * prices[0] + sum(wrote) * prices[1]) / 1_000_000
        given = tr(
            "a question, and replies with input tokens {read} and output tokens {wrote}, at prices {prices}",
            read=read,
            wrote=wrote,
            prices=prices,
        )
        with trying(given):
            got = answer(messages[:-1] or messages, *prices)
            require(
                isinstance(got, int | float),
                tr("Return the cost as a number. Yours returned {got!r}.", got=got),
            )
        if not isclose(got, expected):
            why = tr("Count every reply, and do not round. Each price is for a million tokens.")
            expect(given, expected, got, why)
