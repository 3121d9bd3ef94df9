"""Common mistakes that end in a library's long traceback, shown as their line, their cause and their fix.

Each is recognised by the function that raised the error, and by that function's variables.
"""

import asyncio
import linecache
import sys
import traceback
from types import FrameType, GeneratorType
from typing import Any

from course_runtime.threads import is_learners

from .errors import redact, shorten
from .language import msg, tr

AT = msg("At line {line}, in {function}: {code}")
KINDS = (KeyError, NotImplementedError, TypeError, ValueError, KeyboardInterrupt, asyncio.CancelledError)


def install() -> None:
    """Let this notebook show those errors in short. Every other error is shown as usual."""
    ipython = sys.modules.get("IPython")
    if ipython and (shell := ipython.get_ipython()):
        shell.set_custom_exc(KINDS, _show)


def advice(error: BaseException) -> str:
    """The cause and the fix, or "" if this is not one of the mistakes."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        where = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        match where, error, frame.f_locals:
            case "langchain_core.messages.utils._convert_to_message", Exception(), {"message": item}:
                # ["user", "Hello"] is one message. A generator is not read, because that would run its calls.
                is_results = isinstance(item, list) and not any(isinstance(part, str) for part in item)
                if is_results or isinstance(item, GeneratorType):
                    return tr(
                        "One item of your messages is itself a list or a generator. To add results, write "
                        "messages.extend(results) or [*messages, *results], not messages.append(results)."
                    )
            case "langchain_core.utils.function_calling._parse_google_docstring", ValueError(), _:
                return tr(
                    "With parse_docstring=True, the docstring needs a description, then a blank line, then "
                    "`Args:` with one line for each argument. Indent `Args:` as far as the opening quotes."
                )
            case "langgraph.graph._branch._finish", KeyError(args=[returned]), {"self": branch}:
                return tr(
                    "The router returned {returned!r}, but its path map has only {keys}. Return one of "
                    "those, or add this value to the path map in add_conditional_edges.",
                    returned=returned,
                    keys=list(branch.ends),
                )
            case "langgraph.graph.state.validate", ValueError(), {"self": graph, "end": end}:
                if end not in (*graph.nodes, "__end__"):
                    return tr(
                        "A router leads to {end!r}, but the nodes are {nodes}. Give add_conditional_edges a "
                        "path map from each value that the router returns to a node's name, or to END.",
                        end=end,
                        nodes=list(graph.nodes),
                    )
    return ""


def headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {shorten(str(error), 400)}".rstrip(": ")


def learners_line(error: BaseException) -> str:
    """The last line of the learner's own code that the error passed through, if any."""
    places = [place for place in traceback.walk_tb(error.__traceback__) if is_learners(place[0])]
    return quote(AT, *places[-1]) if places else ""


def quote(label: str, frame: FrameType, number: int | None) -> str:
    source = linecache.getline(frame.f_code.co_filename, number or 0).strip()
    return source and tr(label, line=number, function=frame.f_code.co_name, code=shorten(source, 200))


def _show(shell: Any, kind: type, error: BaseException, trace: Any, tb_offset: int | None = None) -> None:
    said = advice(error) if isinstance(error, Exception) else tr("The cell was stopped before it finished.")
    if said:
        lines = [headline(error), said, learners_line(error), tr("For the whole traceback, run %tb.")]
        vars(error)["_render_traceback_"] = lambda: [redact(line) for line in lines if line]
    shell.showtraceback((kind, error, trace), running_compiled_code=True)
    if said:
        del vars(error)["_render_traceback_"]
