"""What a learner is told when the recording cannot answer."""

from typing import NoReturn

from course_runtime.replies.difference import first_difference
from course_runtime.replies.sources import Unrecorded
from course_runtime.text import shorten

from .errors import UNRECORDED, CourseError
from .language import msg, tr

PARTS = {
    "message": msg("message {name}"),
    "tools": msg("the list of tools"),
    "tool": msg("the tool {name}"),
    "model": msg("the argument of get_model"),
    "format": msg("the format"),
    "options": msg("the options"),
}


def message(error: Unrecorded) -> str:
    # A translation keeps the English too, because programs look for that.
    start = UNRECORDED if tr(UNRECORDED) == UNRECORDED else f"{tr(UNRECORDED)} ({UNRECORDED})"
    why = tr("The recorded model can answer only the requests that were recorded from a real model.")
    fix = tr(
        "To ask anything you like, run this in a cell, then run your cell again:\n    from "
        "course_utils import go_live; go_live()\nIt downloads the model once (about 2 GB), and needs "
        "no key. Lesson 00 shows other live models."
    )
    return f"{start} {why}\n{_nearest(error)}\n{fix}"


def _nearest(error: Unrecorded) -> str:
    if not error.recorded:
        return tr("Nothing is recorded for this lesson.")
    (kind, name), recorded, yours = first_difference(error.request, error.recorded)
    return tr(
        "The nearest recording differs in {part}:\n  recorded: {recorded}\n  yours:    {yours}",
        part=tr(PARTS[kind], name=name),
        recorded=recorded or tr("(none)"),
        yours=yours or tr("(none)"),
    )


def refuse_texts(texts: list[str]) -> NoReturn:
    first, more = shorten(texts[0], 60), len(texts) - 1
    raise CourseError(
        "There is no recorded embedding for {which}. Only the lesson's own texts are recorded.\nTo "
        "embed any text, run this in a cell, then run your cell again:\n    from course_utils "
        "import go_live; go_live()\nIt needs no key. The chat model (about 2 GB) and the embedding "
        "model (0.5 GB) are downloaded once.",
        which=tr("{first!r} and {more} more", first=first, more=more) if more else repr(first),
    )
