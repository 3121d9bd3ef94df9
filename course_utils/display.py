"""`show()`: messages, conversations, tool schemas and graphs, drawn for a notebook."""

import html
import inspect
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from . import pictures
from .errors import shorten
from .language import msg, tr

# Text keeps the page's colour and backgrounds are see-through, so light and dark themes both work.
BLUE, GREEN, AMBER, RED, GREY = "66,133,244", "52,168,83", "230,150,20", "229,57,53", "128,128,128"
SPEAKERS = {"human": (msg("You"), BLUE), "system": (msg("System"), GREY)}
ORIGINS = {"recorded": msg("recorded"), "live": msg("live"), "scripted": msg("scripted")}
PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/=\s]+")


@dataclass
class Box:
    label: str
    text: str
    colour: str = GREY
    code: bool = False
    inside: list["Box"] = field(default_factory=list)
    picture: str = ""  # a data: URL, so that drawing it fetches nothing

    def plain(self, depth: int = 0) -> str:
        pad = "  " * depth
        head = f"{self.label}: {self.text}" if self.label else self.text
        lines = [pad + head.rstrip().replace("\n", "\n" + pad + ("  " if self.label else ""))]
        return "\n".join(lines + [box.plain(depth + 1) for box in self.inside])

    def html(self, tag: str = "div") -> str:
        """Tags carry the lines, the nesting and the labels, because GitHub's viewer strips every style."""
        line = f'<b style="margin-right:4px">{html.escape(self.label)}:</b> ' if self.label else ""
        if self.text:  # MathJax skips <code>, so dollar signs stay dollar signs
            font = "" if self.code else "font-family:sans-serif;font-size:14px;"
            line += (
                f'<code style="{font}white-space:pre-wrap;background:transparent;color:inherit;padding:0">'
                f"{_as_html(self.text)}</code>"
            )
        if self.picture:
            line += f'<br/><img src="{html.escape(self.picture)}" alt="image" style="max-width:100%"/>'
        return (
            f'<{tag} style="border-left:3px solid rgb({self.colour});background:rgba({self.colour},0.1);'
            f'padding:5px 10px;margin:4px 0;max-width:900px;overflow-wrap:anywhere">'
            f'<p style="margin:0;line-height:inherit">{line}</p>'
            f"{''.join(box.html('blockquote') for box in self.inside)}</{tag}>"
        )


def _as_html(text: str) -> str:
    """Text that keeps its line breaks and indentation with no help from a style."""
    lines = (html.escape(line.expandtabs(4)) for line in text.splitlines())
    return "<br/>".join(re.sub(r"^ | (?= )", "&#160;", line) for line in lines)


def show(thing: Any) -> None:
    """Draw a message, a list of messages, an agent's result, a tool's schema, a graph, or plain data."""
    if hasattr(thing, "get_graph") and hasattr(thing, "nodes"):
        publish(pictures.of_graph(thing.get_graph()))
    elif hasattr(thing, "add_node") and hasattr(thing, "compile"):
        show(thing.compile())
    else:
        draw(boxes(thing))


def diagram(name: str) -> None:
    """Draw one of the course's diagrams. Its source is in `data/diagrams/`."""
    publish(pictures.of_diagram(name))


def show_source(*things: Any) -> None:
    """Show the code of functions, classes, tools, modules or script files."""
    show_code("\n\n\n".join(source(thing) for thing in things))


def show_code(code: str) -> None:
    box = '<div style="overflow-x:auto"><div style="width:max-content">'  # long lines scroll, and do not wrap
    publish({"text/plain": code, "text/markdown": f"{box}\n\n````python\n{code}\n````\n\n</div></div>"})


def source(thing: Any) -> str:
    if hasattr(thing, "read_text"):
        return thing.read_text(encoding="utf-8").strip()
    function = getattr(thing, "func", None) or getattr(thing, "coroutine", None) or thing
    return inspect.getsource(function).strip()


def draw(parts: list[Box]) -> None:
    plain = "\n".join(box.plain() for box in parts)
    publish({"text/plain": plain, "text/html": "".join(box.html() for box in parts)})


def publish(forms: dict[str, Any]) -> None:
    """Give Jupyter every form to choose from; anywhere else, print the plain one."""
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython():
        ipython.display.display(forms, raw=True)
    else:
        print(forms["text/plain"])


def boxes(thing: Any) -> list[Box]:
    if isinstance(thing, BaseTool):
        thing = convert_to_openai_tool(thing)["function"]
    if messages := _messages(thing.get("messages") if isinstance(thing, dict) else thing):
        return conversation(messages)
    if isinstance(thing, BaseModel):
        return [Box(type(thing).__name__, as_json(thing.model_dump(mode="json")), code=True)]
    return [Box("", thing if isinstance(thing, str) else as_json(thing), code=True)]


def _messages(thing: Any) -> list[BaseMessage]:
    """The conversation that the thing is, if it is one."""
    items = thing if isinstance(thing, list | tuple) else [thing]
    try:
        return convert_to_messages(items) if any(isinstance(item, BaseMessage) for item in items) else []
    except (ValueError, NotImplementedError):  # such as a streamed chunk beside its metadata
        return []


def as_json(value: Any, pad: str = "") -> str:
    """JSON with short values kept on one line, which is far easier to read than a line for each."""
    line = json.dumps(value, ensure_ascii=False, default=str)
    if len(pad + line) <= 80 or not isinstance(value, dict | list):
        return line
    inner = pad + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + as_json(item, inner) for item in value) + f"\n{pad}]"
    rows = (f"{inner}{as_json(str(name))}: {as_json(item, inner)}" for name, item in value.items())
    return "{\n" + ",\n".join(rows) + f"\n{pad}}}"


def signature(call: Any) -> str:
    """A tool call written as Python: `add(a=1, b=2)`."""
    return f"{call['name']}({', '.join(f'{name}={value!r}' for name, value in call['args'].items())})"


def conversation(messages: Iterable[BaseMessage]) -> list[Box]:
    """One box for each message, except that a result goes inside the call that it answers."""
    drawn: list[Box] = []
    calls: list[tuple[Any, Box]] = []  # the newest reply's first, because some servers repeat or omit ids
    for message in messages:
        if isinstance(message, ToolMessage):
            label, colour = (tr("Error"), RED) if message.status == "error" else (tr("Result"), GREY)
            box = Box(label, message.text, colour, code=True, inside=beside_text(message))
            if same_id := [each for each in calls if (each[0]["id"] or "") == message.tool_call_id]:
                # The first call that still waits for a result, and if possible one with the result's name.
                _, call = min(
                    same_id, key=lambda each: (len(each[1].inside), each[0]["name"] != message.name)
                )
                call.inside.append(box)
                continue
            box.label = tr("{label} of {tool}", label=label, tool=message.name) if message.name else label
        elif isinstance(message, AIMessage):
            made = list(_calls(message, len(calls) + 1))
            calls, box = made + calls, _reply(message, [call for _, call in made])
        else:
            label, colour = SPEAKERS.get(message.type, (msg("Message"), GREY))
            box = Box(tr(label), message.text, colour, inside=beside_text(message))
        drawn.append(box)
    return drawn


def _calls(reply: AIMessage, first: int) -> Iterator[tuple[Any, Box]]:
    for n, good in enumerate(reply.tool_calls, first):
        yield good, Box(tr("Call {n}", n=n), signature(good), AMBER, code=True)
    for n, bad in enumerate(reply.invalid_tool_calls, first + len(reply.tool_calls)):
        yield bad, Box(tr("Invalid call {n}", n=n), f"{bad['name']} {bad['args']}", RED, code=True)


def _reply(reply: AIMessage, calls: list[Box]) -> Box:
    label = f"{tr('Model')} ({tr(ORIGINS[kind])})" if (kind := origin(reply)) else tr("Model")
    inside = beside_text(reply) + calls
    text = reply.text if reply.text or inside else tr("(an empty reply)")
    if (why := ending(reply)) in ("length", "max_tokens", "incomplete", "content_filter"):
        said = tr("The model was stopped before the end of its reply ({why}).", why=why)
        inside.append(Box(tr("Cut off"), said, AMBER))
    return Box(label, text, GREEN, inside=inside)


def origin(message: BaseMessage) -> str:
    """Whether a reply is recorded, live or scripted. Empty for a message that no model's client made."""
    about = message.response_metadata
    if about.get("source") == "scripted":
        return "scripted"
    if about.get("total_duration") == 0 or about.get("system_fingerprint") == "recorded":
        return "recorded"
    return "live" if any(map(about.get, ("model_provider", "model_name", "model"))) else ""


def ending(message: BaseMessage) -> str:
    """Why a reply ended. Each provider has its own name for that."""
    reasons = map(message.response_metadata.get, ("done_reason", "finish_reason", "stop_reason"))
    return str(next(filter(None, reasons), "")).lower()


def beside_text(message: BaseMessage) -> list[Box]:
    """What a message holds apart from its text and its calls: thinking, images and any other block."""
    drawn = []
    blocks: list[Any] = message.content_blocks
    for block in blocks:
        block = block["value"] if block["type"] == "non_standard" else block
        kind = str(block.get("type", "data"))
        if kind in ("reasoning", "thinking", "redacted_thinking"):
            drawn.append(Box(tr("Thinking"), str(block.get(kind) or tr("(hidden by the provider)"))))
        elif kind == "image":
            drawn.append(_image(block))
        elif kind not in ("text", "tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use"):
            rest = {name: value for name, value in block.items() if name not in ("type", "id")}
            drawn.append(Box(kind.capitalize(), shorten(as_json(rest), 300), code=True))
    thinking = message.additional_kwargs.get("reasoning_content")
    if thinking and not any(box.label == tr("Thinking") for box in drawn):
        drawn.insert(0, Box(tr("Thinking"), thinking))
    return drawn


def _image(block: dict[str, Any]) -> Box:
    """An image is drawn only from its own bytes. An address could carry data away, so it stays text."""
    url = str(block.get("url") or block.get("file_id") or "")
    if data := block.get("base64") or block.get("data"):  # the second is MCP's spelling
        url = f"data:{block.get('mime_type') or block.get('mimeType')};base64,{data}"
    if picture := PICTURE.fullmatch(url):
        return Box(tr("Image"), f"({picture[1].upper()})", picture=url)
    return Box(tr("Image"), tr("{url} (not loaded)", url=shorten(url, 200)), code=True)
