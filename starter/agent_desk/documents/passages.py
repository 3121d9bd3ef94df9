"""Cutting a file into passages. The parser only finds the borders: the text stays as it was written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml
from langchain_text_splitters import RecursiveCharacterTextSplitter
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

SIZE = 800
PARSER = MarkdownIt("commonmark").enable("table")
BY_SIZE = RecursiveCharacterTextSplitter(
    chunk_size=SIZE, chunk_overlap=0, keep_separator="end", strip_whitespace=False
)
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
CODE_OR_COMMENT = re.compile(r"(?P<code>(?P<ticks>`+)[^\n]+?(?P=ticks))|<!--.*?-->", re.S)
PASTED_FILE = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]{100,}")


class Passage(NamedTuple):
    source: str  # the file, and the headings above the text
    text: str


def text_passages(name: str, text: str) -> Iterator[Passage]:
    for piece in BY_SIZE.split_text(text):
        if piece.strip():
            yield Passage(name, piece.strip("\n"))


def markdown_passages(name: str, text: str) -> Iterator[Passage]:
    title, body = split_title(text)
    for headings, blocks in sections(without_hidden_parts(body)):
        path = " > ".join(dict.fromkeys(filter(None, [title, *headings])))
        for passage in joined(blocks, "\n\n"):
            yield Passage(f"{name}#{path}" if path else name, passage)


def split_title(text: str) -> tuple[str, str]:
    """The title in the front matter, and the text after it."""
    if found := FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError):  # then the dashes were only lines
            if isinstance(fields := yaml.load(found[1], yaml.BaseLoader), dict):
                return str(fields.get("title", "")), text[found.end() :]
    return "", text


def parse(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(PARSER.parse(text.replace("\N{NO-BREAK SPACE}", " ")))


def without_hidden_parts(text: str) -> str:
    """Leave out what a reader never sees: comments, except in code, and the data of pasted pictures."""

    def prose(lines: list[str]) -> str:
        return CODE_OR_COMMENT.sub(lambda found: found["code"] or "", "".join(lines))

    text = PASTED_FILE.sub("pasted-picture", text)
    lines, parts, done = [f"{line}\n" for line in text.split("\n")], [], 0
    for node in parse(text).walk(include_self=False):
        if node.type in ("fence", "code_block") and node.map:
            parts += [prose(lines[done : node.map[0]]), *lines[slice(*node.map)]]
            done = node.map[1]
    return "".join([*parts, prose(lines[done:])])


def sections(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """The headings above each section, and its blocks."""
    lines, nodes = text.split("\n"), parse(text).children
    starts = [node.map[0] for node in nodes if node.map]
    headings: dict[str, str] = {}  # such as "h2" -> its text
    blocks: list[str] = []
    for node, start, end in zip(nodes, starts, [*starts[1:], len(lines)], strict=False):
        block = "\n".join(lines[start:end]).rstrip()
        if node.type != "heading":
            blocks += pieces(block, node.type)
            continue
        if blocks or node.tag <= max(headings, default=""):  # a heading with nothing under it is text too
            yield list(headings.values()), blocks or list(headings.values())[-1:]
        headings = {tag: words for tag, words in headings.items() if tag < node.tag}
        headings[node.tag], blocks = node.children[0].content, []
    yield list(headings.values()), blocks or list(headings.values())[-1:]


def pieces(block: str, kind: str) -> list[str]:
    """A long block in parts. Each part of a table has its header."""
    if len(block) <= SIZE:
        return [block]
    if kind == "table":
        names, rule, *rows = block.split("\n")
        return [f"{names}\n{rule}\n{part}" for part in joined(rows, "\n")] or [block]
    return [piece.strip("\n") for piece in BY_SIZE.split_text(block) if piece.strip()]


def joined(parts: list[str], separator: str) -> list[str]:
    """Neighbours are joined while they fit in one passage."""
    found: list[str] = []
    for part in parts:
        if found and len(found[-1]) + len(part) <= SIZE:
            found[-1] += separator + part
        else:
            found.append(part)
    return found
