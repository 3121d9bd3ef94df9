"""Lesson 30: the masked loss, merging an adapter, and a split that does not leak."""

import math
from numbers import Real
from random import Random
from typing import Any

import numpy as np

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr


def masked_loss(messages: list[dict[str, Any]]) -> float:
    taught = [m for m in messages if m["role"] == "assistant" and m.get("weight", 1) == 1]
    losses = [-math.log(p) for message in taught for p in message["probabilities"]]
    return sum(losses) / len(losses) if losses else 0.0


@exercise(
    "30_masked_loss",
    masked_loss,
    idea="First decide which messages the model should learn to write. Is the mean taken over messages, "
    "or over tokens?",
    hint='Keep the messages whose role is "assistant" and whose m.get("weight", 1) is 1. Put -math.log(p) '
    "for all their tokens in one list, and return its mean. Return 0.0 if the list is empty.",
)
def _masked_loss(answer: Any, rng: Random) -> None:
    a, b, c = (rng.randint(low, low + 9) / 100 for low in (10, 50, 80))

    def says(role: str, *probabilities: float, **more: int) -> dict[str, Any]:
        return {"role": role, "probabilities": list(probabilities), **more}

    user, reply = says("user", 0.01), says("assistant", b, c)
    cases = [
        ([reply], [b, c], tr("The loss is the mean of -log(p), with the natural logarithm.")),
        ([says("system", 0.02), user, reply, says("tool", 0.03)], [b, c], tr("Count only the assistant.")),
        ([says("assistant", a, weight=1), user, reply], [a, b, c], tr("Every token counts equally.")),
        ([says("assistant", a, weight=0), user, reply], [b, c], tr("Leave out a reply whose weight is 0.")),
        ([user], [], tr("Return 0.0 if there is nothing to learn.")),
    ]
    for messages, counted, why in cases:
        expected = -math.log(math.prod(counted)) / len(counted) if counted else 0.0
        with trying(given := repr(messages)):
            got = answer(messages)
        is_close = isinstance(got, Real) and math.isclose(got, expected, abs_tol=1e-3)
        expect(given, expected, expected if is_close else got, why)


def merge(W: np.ndarray, A: np.ndarray, B: np.ndarray, alpha: float) -> np.ndarray:
    rank = A.shape[0]
    return W + alpha / rank * (B @ A)


@exercise(
    "30_merge",
    merge,
    idea="Both terms of the layer multiply the same x. Which product of A and B has the shape of W?",
    hint="B @ A has the shape of W. Multiply it by alpha / rank, where the rank is the number of rows of A. "
    "Add it to W with +, because += would change the base model.",
)
def _merge(answer: Any, rng: Random) -> None:
    random = np.random.default_rng(rng.randrange(1000))
    for outputs, inputs, rank, alpha in [(3, 3, 1, 1), (2, 4, 1, 3), (5, 4, 3, 6)]:
        shapes = [(outputs, inputs), (rank, inputs), (outputs, rank)]
        W, A, B = (random.integers(1, 9, shape).astype(float) for shape in shapes)
        given, frozen = f"W={W.tolist()}, A={A.tolist()}, B={B.tolist()}, alpha={alpha}", W.copy()
        expected = W + alpha / rank * (B @ A)
        with trying(given):
            got = answer(W, A, B, alpha)
        require(np.array_equal(W, frozen), tr("Do not change W: the base model must stay as it is."))
        require(isinstance(got, np.ndarray) and got.shape == W.shape, tr("Return an array with W's shape."))
        why = tr("Add the product of B and A, multiplied by alpha / rank.")
        expect(given, expected.round(4).tolist(), got.round(4).tolist(), why)


def split(examples: list[dict[str, str]], count: int) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    held_out = sorted({example["wording"] for example in examples})[:count]
    train = [example for example in examples if example["wording"] not in held_out]
    test = [example for example in examples if example["wording"] in held_out]
    return train, test


@exercise(
    "30_split",
    split,
    idea="Do not choose examples. What must you choose first, so that similar examples stay together?",
    hint="Collect the different wordings, and take count of them. An example goes to the test set if its "
    "wording is one of those, and otherwise to the training set.",
)
def _split(answer: Any, rng: Random) -> None:
    wordings = [f"wording {number}" for number in rng.sample(range(10, 99), 4)]
    order = [0, 0, 1, 2, 0, 3, 1, 2, 3, 3]
    examples = [{"wording": wordings[which], "question": f"q{n}"} for n, which in enumerate(order)]
    for count in (1, 2, 3):
        given = tr("10 examples in 4 wordings, with count={count}", count=count)
        with trying(given):
            got = answer([dict(example) for example in examples], count)
            is_pair = isinstance(got, tuple | list) and len(got) == 2
            require(is_pair, tr("Return two lists: the training set, and then the test set."))
            train, test = ({example["wording"] for example in part} for part in got)
            kept = sorted(example["question"] for part in got for example in part)
        expect(given, [each["question"] for each in examples], kept, tr("Use every example exactly once."))
        expect(given, [], sorted(train & test), tr("These wordings are in both sets."))
        expect(given, count, len(test), tr("The second list must hold exactly count wordings."))
