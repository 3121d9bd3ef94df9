"""The course's training conversations. A model wrote the scenarios, and this code varies them.

No tool ran, and no person took part: every question, result and answer is invented.
"""

import re
from collections.abc import Iterator
from random import Random
from typing import Any

from ..conversations import Call, Conversation, Message, Request, Signature, Tool
from . import blanks, scenarios
from .scenarios import Line, Scenario, fields
from .styles import SYSTEM_PROMPTS, Style

MAX_TOOLS = 12
BORROWED = [0] * 8 + [1, 2, MAX_TOOLS]  # tools from other domains. They are rare, because they cost tokens


def generate(epoch: int = 0, folder: str = "scenarios") -> list[Conversation]:
    """Every story once. Each epoch has its own names, numbers, styles and order."""
    sources = scenarios.sources(folder)
    domains = Random(epoch).sample(list(sources), len(sources))
    return [each for domain in domains for each in _tell(domain, sources, Random(f"{domain} {epoch}"))]


def _tell(domain: str, sources: dict[str, str], random: Random) -> Iterator[Conversation]:
    style = Style.draw(random)
    scenario = scenarios.parse(style.rename(sources[domain], domain))
    others = [scenarios.parse(style.rename(text, name)) for name, text in sources.items() if name != domain]
    offered = _offer(scenario, others, random)
    styled = [tool | {"parameters": style.schema(tool["parameters"])} for tool in offered]
    tools = [Tool(function=Signature.model_validate(tool)) for tool in styled]
    schemas = {tool["name"]: tool["parameters"]["properties"] for tool in offered}

    system = scenario.system or random.choice(SYSTEM_PROMPTS)
    shared = random.random()  # the seed of the blanks that the stories share with the system prompt
    for story in scenario.stories:
        korean = blanks.is_korean(story.paths[0][0][1])
        values = blanks.draw(random, korean=korean)
        fixed = blanks.draw(Random(shared), korean=korean)
        values |= {b: fixed[b] for b in fixed if b.lower() in map(str.lower, blanks.BLANK.findall(system))}
        opening = [Message(role="system", content=blanks.fill(system, values))] if system else []
        order = random.random()  # so that a story's paths list their rows alike, until they part
        for path in story.paths:
            lines = [(word, blanks.fill(text, values)) for word, text in path]
            yield Conversation(
                tools=tools, messages=opening + _messages(lines, schemas, style, Random(order))
            )


def _offer(scenario: Scenario, others: list[Scenario], random: Random) -> list[dict[str, Any]]:
    """The scenario's own tools, and sometimes foreign ones. Those need an id, so they fit no story here."""
    offered = {tool["name"]: tool for tool in scenario.tools}
    foreign = [
        tool
        for other in others
        for tool in other.tools
        if any(re.search("(_id|Id)$", name) for name in tool["parameters"].get("required", []))
    ]
    for tool in random.sample(foreign, min(random.choice(BORROWED), MAX_TOOLS - len(offered))):
        offered.setdefault(tool["name"], tool)
    return random.sample(list(offered.values()), len(offered))


def _messages(lines: list[Line], schemas: dict[str, Any], style: Style, random: Random) -> list[Message]:
    messages: list[Message] = []
    waiting: list[Request] = []  # calls that have no result yet
    note = ""  # the line that the next calls follow
    for word, text in lines:
        if word == "notes":
            note = text
        elif word == "user":
            messages.append(Message(role="user", content=text))
        elif word in ("says", "opens"):
            messages.append(Message(role="assistant", content=text, prefix=word == "opens"))
        elif word in ("call", "slip"):
            name, _, arguments = text.partition(" ")
            if waiting:
                note = messages.pop().content or ""  # calls on adjacent lines are one reply
            waiting.append(Request(name=name, arguments=fields(arguments, schemas[name])))
            calls = [Call(function=request) for request in waiting]
            reply = Message(
                role="assistant", content=note, tool_calls=calls, weight=1 if word == "call" else 0
            )
            messages.append(reply)
            note = ""
        else:
            messages.append(Message(role="tool", content=_result(word, text, waiting.pop(0), style, random)))
    return messages


def _result(word: str, text: str, request: Request, style: Style, random: Random) -> str:
    match word:
        case "gets":
            rows = [fields(row) for row in text.split(" ; ")]
            turn = random.randrange(len(rows))
            return style.rows(rows[turn:] + rows[:turn])
        case "text":
            return text
        case "none":
            return style.nothing(request.arguments)
        case "fails":
            return style.failure(text)
        case "done":
            return style.confirmation(request.arguments)
    raise ValueError(f"A line of a story cannot start with {word!r}.")
