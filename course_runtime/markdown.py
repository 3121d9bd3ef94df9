"""A Markdown file as its reader sees it: with its title, and without comments or the bytes of pictures."""

import re
import unicodedata
from itertools import groupby, pairwise

import yaml
from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

PARSER = MarkdownIt().enable("table").disable("inline").use(front_matter_plugin)
PICTURE = re.compile(r"data:[\w/+.;=-]+;base64,(?:[\w+/=\n]{100,}(?=[)\"'>])|[\w+/=%]{100,})", re.ASCII)
COMMENT = re.compile(
    r"""(?P<example> \\. | (?<!`)(?P<ticks>`++) (?:(?!\n\n).)+? (?<!`)(?P=ticks)(?!`) )
    | <!-- .*? -->
    | (?P<unclosed> <!-- .* )""",
    re.DOTALL | re.VERBOSE,
)


def readable(text: str) -> str:
    """The same Markdown, with plain spaces and line ends, and with every heading in the form `## Heading`."""
    text = "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).splitlines())
    text = PICTURE.sub("embedded-file", re.sub(r"[^\S\n\t]", " ", text))
    title, text = _front_matter(text.lstrip("\n"))
    return _with_title(title, _without_comments(text)).strip("\n")


def _front_matter(text: str) -> tuple[str, str]:
    """The title in the front matter, and the text with the other fields as its first lines."""
    tokens = PARSER.parse(text) if text.startswith("---") else []
    if not tokens or tokens[0].type != "front_matter" or not tokens[0].map:
        return "", text
    body = "\n".join(text.split("\n")[tokens[0].map[1] :]).lstrip("\n")
    try:
        fields = yaml.load(
            tokens[0].content, yaml.BaseLoader
        )  # it makes only strings, lists and dictionaries
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("title"), str):
        return "", f"{tokens[0].content}\n\n{body}"
    title = " ".join(fields.pop("title").split())
    if fields:
        body = f"{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)}\n{body}"
    return title, body


def _without_comments(text: str) -> str:
    """Code stays as it is. Tabs become spaces, because some text splitters delete them."""
    blocks = [
        token.map for token in PARSER.parse(text) if token.type in ("fence", "code_block") and token.map
    ]
    code = {number for start, end in blocks for number in range(start, end)}
    parts = []
    for is_code, lines in groupby(enumerate(text.split("\n")), lambda line: line[0] in code):
        part = "\n".join(line for _, line in lines)
        if not is_code:
            part = re.sub(r"(?<=\S)\t", " ", part)
            part = COMMENT.sub(lambda match: match["example"] or match["unclosed"] or "", part)
        parts.append(part.expandtabs(4))
    return "\n".join(parts)


def _with_title(title: str, text: str) -> str:
    """The title becomes the top heading. If the text has other top headings, all move down one level."""
    headings = [
        (int(token.tag[1]), " ".join(inline.content.split()), token.map)
        for token, inline in pairwise(PARSER.parse(text))
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    tops = {words for level, words, _ in headings if level == 1}
    shift = 1 if title and tops - {title} else 0
    lines = text.split("\n")
    for level, words, (start, end) in reversed(headings):
        lines[start:end] = [f"{'#' * min(level + shift, 6)} {words}"]
    if title and tops != {title}:
        lines[:0] = [f"# {title}", ""]
    return "\n".join(lines)
