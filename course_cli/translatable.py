"""What is translated in each kind of file: lines of prose, comments, and marked messages.

`markdown` and `comments` pass each unit to `say`, and put back what it returns. So the same code both
collects a catalogue's English and writes the translated file.
"""

import ast
import json
import re
import tokenize
from collections.abc import Callable, Iterator
from io import StringIO

from course_runtime.errors import Failure

Say = Callable[[str], str]
LINE = re.compile(r"(\s*(?:#+ |> |[-*] (?:\[ \] )?|\d+\. |<details><summary>)*)(.*?)((?:</summary>)?\s*)")
FENCE = re.compile(r"\s*```")
FENCED_COMMENT = re.compile(r"(^\s*# |  # )(.+)")
NO_WORDS = re.compile(r"<!--.*-->|(`[^`]*`|</?\w+>|[^A-Za-z`])*")
FOR_TOOLS = re.compile(r"(noqa|fmt:|type:)")
LINK = re.compile(r"\[([^\]]*)\]\(([^)\s]+)\)")
MARKS = {"tr", "msg", "CourseError", "Failure", *(kind.__name__ for kind in Failure.__subclasses__())}


def lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line of Markdown, and whether it belongs to a fenced block of code."""
    inside = False
    for line in text.split("\n"):
        edge = bool(FENCE.match(line))
        yield line, inside or edge
        inside ^= edge


def markdown(text: str, say: Say) -> str:
    """A unit is one line without its Markdown prefix, or a comment in a block of code."""

    def one(line: str, is_code: bool) -> str:
        if is_code:
            return FENCED_COMMENT.sub(lambda found: found[1] + say(found[2]), line)
        found = LINE.fullmatch(line)
        return found[1] + say(found[2]) + found[3] if found and not NO_WORDS.fullmatch(found[2]) else line

    return "\n".join(one(*each) for each in lines(text))


def comments(code: str, say: Say) -> str:
    """Code is shared by the editions, docstrings included, because models read those."""
    rows = code.split("\n")
    for token in tokenize.generate_tokens(StringIO(code).readline):
        if token.type == tokenize.COMMENT:
            mark, words = re.split(r"(?<=^# @title )|(?<=^# )(?!@title )|(?<=^#)(?! )", token.string)
            if not (NO_WORDS.fullmatch(words) or FOR_TOOLS.match(words)):
                row, column = token.start
                rows[row - 1] = rows[row - 1][:column] + mark + say(words)
    return "\n".join(rows)


def strings(code: str, chosen: list[str], say: Say) -> str:
    """Each chosen text, wherever it is a whole string in double quotes."""
    for text in chosen:
        if (literal := json.dumps(text, ensure_ascii=False)) in code:
            code = code.replace(literal, json.dumps(say(text), ensure_ascii=False))
    return code


def messages(code: str) -> list[str]:
    """The text in each call of one of MARKS, and each exercise's `idea=` and `hint=`."""
    found = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            found += node.args[:1] if node.func.id in MARKS else []
            found += [k.value for k in node.keywords if node.func.id == "exercise"]
    return [node.value for node in found if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def links(text: str, change: Callable[[str, str], str]) -> str:
    """Replace the target of each link to a file by `change(label, target)`. With "", only the label stays."""

    def one(found: re.Match[str]) -> str:
        file, mark, anchor = found[2].partition("#")
        if not file or re.match(r"\w+:", file):
            return found[0]
        target = change(found[1], file)
        return f"[{found[1]}]({target}{mark}{anchor})" if target else found[1]

    return "\n".join(line if is_code else LINK.sub(one, line) for line, is_code in lines(text))
