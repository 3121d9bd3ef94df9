"""From conversations to tokens, arranged so that text which several of them share is computed once."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count, zip_longest
from random import Random

import jinja2
import tiktoken

from course_utils.errors import CourseError

from .conversations import Conversation, Message

# Each tree is one training step. A new question must fit in the first size, and a branch in the second.
TREE_TOKENS, WITH_BRANCHES = 340, 600
TREES = 10  # that use one reading of the prompt. The adapter changes at each step, so that reading gets old
MAX_PROMPT, MAX_TURNS = 4096, 1024  # tokens. The backward pass keeps about 6 MB for each token of the turns
# An answer's first tokens decide the language, and its last ones decide "no call". The rest is more wording.
EDGE, WORDING_WEIGHT = 3, 0.5

Turns = list[tuple[int, float]]  # each token after the prompt, with its weight in the loss


@dataclass
class Tree:
    """Conversations as a prefix tree. A token attends to the prompt and to its own ancestors."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # -1 for a token that follows the prompt
    targets: dict[tuple[int, int], float] = field(default_factory=dict)  # (node, next token): weight
    nodes: dict[tuple[int, int], int] = field(default_factory=dict, repr=False)

    def add(self, turns: Turns) -> None:
        node = -1
        for place, (token, weight) in enumerate(turns, 1):
            if weight:
                self.targets[node, token] = weight
            if place < len(turns) and (node, token) not in self.nodes:  # nothing is predicted from the last
                self.nodes[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
            node = self.nodes.get((node, token), -1)


@dataclass
class Pack:
    """A system prompt with its tools, and trees of conversations that follow it."""

    prompt: list[int]
    trees: list[Tree]

    @property
    def size(self) -> int:
        return len(self.prompt) + sum(len(tree.tokens) for tree in self.trees)


class Encoder:
    """Writes a conversation as the engine does, with the engine's own chat template."""

    def __init__(self, template: str, tokenizer: tiktoken.Encoding) -> None:
        environment = jinja2.Environment()
        environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
        self.template, self.tokenizer = environment.from_string(template), tokenizer

    def render(self, conversation: Conversation, messages: list[Message], *, asking: bool = False) -> str:
        return self.template.render(
            tools=[tool.model_dump() for tool in conversation.tools],
            messages=[message.model_dump() for message in messages],
            add_generation_prompt=asking,
        )

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, allowed_special="all")

    def encode(self, conversation: Conversation) -> tuple[list[int], Turns]:
        messages, turns = conversation.messages, Turns()
        prompt = done = self.render(conversation, conversation.system)
        for place, message in enumerate(messages):
            if not message.is_taught:
                continue
            before = self.render(conversation, messages[:place], asking=True)
            after = self.render(conversation, messages[: place + 1]).removesuffix("\n")
            turns += [(token, 0.0) for token in self.tokens(before[len(done) :])]
            reply = self.tokens(after[len(before) :])
            for n, token in enumerate(reply[:-1] if message.prefix else reply):
                is_wording = not message.tool_calls and EDGE <= n < len(reply) - EDGE
                turns.append((token, WORDING_WEIGHT if is_wording else 1.0))
            done = after
        return self.tokens(prompt), turns


def plan(
    epoch: Callable[[int], list[Conversation]], encoder: Encoder, tokens: int | None = None
) -> list[Pack]:
    """The packs of `epoch(0)`. Or about `tokens` tokens, from as many epochs as that takes."""
    packs, total = [], 0
    for number in count() if tokens else [0]:
        for pack in _epoch(epoch(number), encoder, Random(number)):
            packs.append(pack)
            total += pack.size
            if tokens and total >= tokens:
                return packs
    return packs


def _epoch(conversations: list[Conversation], encoder: Encoder, random: Random) -> list[Pack]:
    """Different prompts take turns, in the order in which they first appear."""
    groups: dict[tuple[int, ...], dict[str | None, list[Turns]]] = {}  # by prompt, then by first question
    for number, conversation in enumerate(conversations, 1):
        prompt, turns = encoder.encode(conversation)
        if len(prompt) > MAX_PROMPT or len(turns) > MAX_TURNS:
            raise CourseError(
                f"Conversation {number} has {len(prompt)} tokens of system prompt and tools, and "
                f"{len(turns)} of messages. The limits are {MAX_PROMPT} and {MAX_TURNS}."
            )
        question = conversation.messages[len(conversation.system)].content
        groups.setdefault(tuple(prompt), {}).setdefault(question, []).append(turns)
    by_prompt = [list(_packs(list(prompt), list(group.values()), random)) for prompt, group in groups.items()]
    return [pack for row in zip_longest(*by_prompt) for pack in row if pack]


def _packs(prompt: list[int], families: list[list[Turns]], random: Random) -> Iterator[Pack]:
    """A family is the conversations that start with one question. They stay together if they can."""
    trees: list[Tree] = []
    for family in random.sample(families, len(families)):
        for place, turns in enumerate(family):
            size = len(trees[-1].tokens) if trees else 0
            if not trees or size + len(turns) > (WITH_BRANCHES if place else TREE_TOKENS):
                trees.append(Tree())
            trees[-1].add(turns)
    for start in range(0, len(trees), TREES):
        yield Pack(prompt, trees[start : start + TREES])
