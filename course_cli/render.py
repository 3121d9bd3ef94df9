"""Markdown, code and a notebook's outputs as HTML, for the site, the export and the slides alike."""

import re
from base64 import b64encode
from functools import cache
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pygments
from jinja2 import Environment, FileSystemLoader
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.tasklists import tasklists_plugin
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from course_utils.language import current, tr

TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("web")), autoescape=True)
FORMATTERS = {"light": HtmlFormatter(style="xcode", nowrap=True), "dark": HtmlFormatter(style="github-dark")}
COLOURS = {theme: "\n".join(each.get_token_style_defs("pre")) for theme, each in FORMATTERS.items()}
PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")


def template(name: str, /, **values: object) -> bytes:
    """A file in web/, filled in."""
    values |= {"lang": current(), "course": tr("Tool calling with LLMs"), "colours": COLOURS}
    return TEMPLATES.get_template(name).render(values).encode()


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": _coloured}).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True, renderer=_math)
    return parser.use(anchors_plugin, max_level=4).use(tasklists_plugin)


def markdown(text: str) -> str:
    return _parser().render(text)


def code(source: str) -> str:
    return f"<pre><code>{_coloured(source, 'python')}</code></pre>"


def _coloured(source: str, language: str, *_: str) -> str:
    try:
        return pygments.highlight(source, get_lexer_by_name(language), FORMATTERS["light"])
    except ClassNotFound:
        return escape(source)


def _math(latex: str, options: dict[str, Any]) -> str:
    """MathML, which a browser draws with no script."""
    try:
        return convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter's errors have no other common class
        return f"<code>{escape(latex)}</code>"


def prose(text: str, attachments: dict[str, dict[str, str]]) -> str:
    """A Markdown cell, with the pictures that were pasted into it."""
    drawn = markdown(text)
    for name, forms in attachments.items():
        drawn = drawn.replace(f'"attachment:{quote(name)}"', f'"{_data_url(forms)}"')
    return drawn


def output(result: NotebookNode) -> str:
    forms = result.get("data", {})
    if text := forms.get("text/markdown") or forms.get("text/latex"):
        return markdown(text)
    text = result.get("text") or forms.get("text/plain") or result.get("evalue", "")
    text = re.sub(r"\x1b\[[\d;]*m", "", text.rstrip())  # a terminal's colours
    return picture(result) or forms.get("text/html") or f"<pre>{escape(text)}</pre>"


def picture(result: NotebookNode) -> str:
    """An output's picture, with its own bytes and a description, or "" if it has none."""
    if not (url := _data_url(result.get("data", {}))):
        return ""
    words = result.data.get("text/plain", "")
    if re.search(r" (-->|\.\.>) ", words):  # a graph's plain form is its edges
        edges = words.replace(" --> ", " → ").replace(" ..> ", f" → ({tr('conditional')}) ")
        words = tr("A graph with these edges: {edges}", edges="; ".join(edges.splitlines()))
    return f'<img src="{url}" alt="{escape(words)}">'


def _data_url(forms: dict[str, str]) -> str:
    for kind in filter(forms.get, PICTURES):
        coded = b64encode(forms[kind].encode()).decode() if "<svg" in forms[kind] else forms[kind].strip()
        return f"data:{kind};base64,{escape(coded)}"
    return ""
