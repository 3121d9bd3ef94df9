import json
import re
from os.path import commonprefix


def the_lessons_parser(text):
    found = map(json.loads, re.findall(r"<tool_call>(.*?)</tool_call>", text, re.DOTALL))
    return [{"name": each["name"], "args": each["arguments"]} for each in found], []


def with_a_pattern(text):
    calls, invalid = [], []
    for inside, end in re.findall(r"<tool_call>\s*(.*?)\s*(</tool_call>|\Z)", text, re.DOTALL):
        try:
            match json.loads(inside):
                case {"name": str(name), "arguments": dict(args)} if end:
                    calls.append({"name": name, "args": args})
                case _:
                    invalid.append(inside)
        except json.JSONDecodeError:
            invalid.append(inside)
    return [calls, invalid]


def checks_only_at_the_end(predict, valid):
    text = ""
    for _ in range(5):
        chances = predict(text)
        text += max(chances, key=chances.get)
        if text in valid:
            return text


def counts_every_equal_place(prompts):
    same = [
        [sum(a == b for a, b in zip(prompt, earlier, strict=False)) for earlier in prompts[:n]]
        for n, prompt in enumerate(prompts)
    ]
    return [len(prompt) - max(each, default=0) for prompt, each in zip(prompts, same, strict=True)]


def with_commonprefix(prompts):
    return [
        len(prompt) - max((len(commonprefix([prompt, earlier])) for earlier in prompts[:n]), default=0)
        for n, prompt in enumerate(prompts)
    ]


WRONG = {
    "29_parse_reply": [
        (the_lessons_parser, "JSONDecodeError"),
        ("closed and fits", "fits", "unclosed"),
        ("[1:]:", "[1:2]:", "every block"),
        ("[1:]:", ":", "two lists"),
        ('isinstance(found.get("arguments"), dict)', '"arguments" in found', "an object as its arguments"),
        ("invalid.append(inside.strip())", "break", "Keep a broken block"),
    ],
    "29_constrained": [
        (checks_only_at_the_end, "likeliest of the tokens that are allowed"),
        ("max(allowed, key=lambda token: chances[token])", "allowed[0]", "likeliest"),
        ("each.startswith(text + token)", "token in each", "together with the token"),
        ("return None", "return text", "Return None"),
    ],
    "29_tokens_to_read": [
        (counts_every_equal_place, "after a difference"),
        ("max(cached, shared)", "shared", "every earlier prompt"),
        ("len(prompt) - cached", "cached", "without its cached start"),
    ],
}

RIGHT = {
    "29_parse_reply": [with_a_pattern],
    "29_constrained": [("lambda token: chances[token]", "chances.get")],
    "29_tokens_to_read": [with_commonprefix],
}
