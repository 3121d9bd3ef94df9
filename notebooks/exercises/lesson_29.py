"""Lesson 29: parsing a reply, constrained decoding, and the prompt cache."""

import json
from collections.abc import Callable
from random import Random
from typing import Any

from course_utils.exercises.checker import exercise, expect, trying
from course_utils.language import tr


def parse_reply(text: str) -> tuple[list[dict[str, object]], list[str]]:
    calls, invalid = [], []
    for part in text.split("<tool_call>")[1:]:
        inside, closed, _ = part.partition("</tool_call>")
        try:
            found = json.loads(inside)
        except ValueError:
            found = None
        fits = isinstance(found, dict) and isinstance(found.get("name"), str)
        if closed and fits and isinstance(found.get("arguments"), dict):
            calls.append({"name": found["name"], "args": found["arguments"]})
        else:
            invalid.append(inside.strip())
    return calls, invalid


@exercise(
    "29_parse_reply",
    parse_reply,
    idea="Each opening tag starts one block, whether it is closed or not. In which ways can a block fail?",
    hint='Split the text at "<tool_call>", and skip the first part. Use partition("</tool_call>") on each '
    "other part. Put json.loads in try/except, and then test the types of what it returns.",
)
def _parse_reply(answer: Any, rng: Random) -> None:
    def block(inside: str) -> str:
        return f"<tool_call>\n{inside}\n</tool_call>"

    args = {"order_id": f"A-{rng.randint(100, 999)}", "filter": {"paid": True}}
    one, other = ({"name": name, "args": args} for name in ("check_order", f"tool_{rng.randint(1, 99)}"))
    first, second = (json.dumps({"name": each["name"], "arguments": args}) for each in (one, other))
    broken, long = first[:-1], json.dumps(json.loads(first), indent=1)
    cases: list[tuple[str, list[Any], list[str], str]] = [
        (block(first), [one], [], tr("Return two lists: the calls, and the invalid blocks.")),
        (f"Call it with {first}", [], [], tr("Text outside the tags is not a call.")),
        (f"Both.\n{block(long)}\n{block(second)}", [one, other], [], tr("Read every block, in order.")),
        (block(broken) + block(second), [other], [broken], tr("Keep a broken block, and continue after it.")),
        (f"{block(second)}\n<tool_call>\n{first}", [other], [first], tr("An unclosed block is invalid.")),
    ]
    why = tr("A call is an object with a string as its name and an object as its arguments.")
    shapes = ["[1]", '{"name": "a"}', '{"name": "a", "arguments": "{}"}', '{"name": 1, "arguments": {}}']
    cases += [(block(inside), [], [inside], why) for inside in shapes]
    for text, calls, invalid, why in cases:
        with trying(given := repr(text)):
            got = answer(text)
        expect(given, (calls, invalid), tuple(got) if isinstance(got, list) else got, why)


def constrained(predict: Callable[[str], dict[str, float]], valid: list[str]) -> str | None:
    text = ""
    while text not in valid:
        chances = predict(text)
        allowed = [token for token in chances if any(each.startswith(text + token) for each in valid)]
        if not allowed:
            return None
        text += max(allowed, key=lambda token: chances[token])
    return text


@exercise(
    "29_constrained",
    constrained,
    idea="A token is allowed if the text can still become valid after it. The grammar only removes "
    "tokens: who chooses between those that are left?",
    hint="Loop until the text is in valid. Keep each token for which some valid string starts with "
    "text + token. If none is left, return None. Otherwise add the one with the highest probability.",
)
def _constrained(answer: Any, rng: Random) -> None:
    end = f"_{rng.randint(10, 99)}"
    valid = [f"check{end}", f"view{end}", "view_cart"]
    cases: list[tuple[dict[str, dict[str, float]], str | None, str]] = [
        (
            {"": {"check": 0.1, "Sorry": 0.6, "view": 0.3}, "view": {"_cart": 0.2, "!": 0.5, end: 0.3}},
            valid[1],
            tr("Take the likeliest of the tokens that are allowed."),
        ),
        (
            {
                "": {"view": 0.1, "che": 0.9},
                "che": {"view": 0.8, "ck": 0.2},
                "check": {"_cart": 0.9, end: 0.1},
            },
            valid[0],
            tr("Test the text so far together with the token, against the start of each valid string."),
        ),
        ({"": {"view": 0.9}, "view": {"ing": 1.0}}, None, tr("Return None when no token is allowed.")),
    ]
    for table, expected, why in cases:
        given = tr("valid={valid}, and these predictions for each text: {table}", valid=valid, table=table)
        with trying(given):
            got = answer(lambda text, table=table: dict(table.get(text, {"?": 1.0})), list(valid))
        expect(given, expected, got, why)


def tokens_to_read(prompts: list[list[str]]) -> list[int]:
    counts = []
    for number, prompt in enumerate(prompts):
        cached = 0
        for earlier in prompts[:number]:
            shared = 0
            while shared < min(len(prompt), len(earlier)) and prompt[shared] == earlier[shared]:
                shared += 1
            cached = max(cached, shared)
        counts.append(len(prompt) - cached)
    return counts


@exercise(
    "29_tokens_to_read",
    tokens_to_read,
    idea="Only an unbroken start can be used again. Which of the earlier prompts saves the most?",
    hint="For each prompt, count the tokens that it shares with each earlier prompt, up to the first "
    "difference. Subtract the largest count from its length. For the first prompt, subtract 0.",
)
def _tokens_to_read(answer: Any, rng: Random) -> None:
    size = rng.randint(3, 6)
    start = [f"t{number}" for number in rng.sample(range(100), size)]
    cases = [
        (
            [start, [*start, "a", "b"]],
            [size, 2],
            tr("Return a count for each prompt, without its cached start."),
        ),
        ([["9:00", *start], ["9:01", *start]], [size + 1] * 2, tr("Nothing after a difference is cached.")),
        ([start, ["x"], [*start, "a"]], [size, 1, 1], tr("The cache keeps every earlier prompt.")),
        ([[*start, "a"], start], [size + 1, 0], tr("A prompt can be shorter than an earlier one.")),
    ]
    for prompts, expected, why in cases:
        with trying(given := repr(prompts)):
            got = answer([list(prompt) for prompt in prompts])
        expect(given, expected, got, why)
