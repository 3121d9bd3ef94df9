"""Errors that read as one message, with no traceback and no key in them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from course_runtime.errors import Failure

from .language import msg, tr

UNRECORDED = msg("There is no recorded reply to this request.")


class CourseError(Exception):
    """A problem that the learner can fix. The message names the cause and the fix."""

    def __init__(self, text: str, /, **values: object) -> None:
        super().__init__(redact(tr(text, **values)))

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of the traceback."""
        return [f"CourseError: {self}"]


@contextmanager
def explained() -> Iterator[None]:
    """Say a failure of the runtime in the learner's language."""
    try:
        yield
    except Failure as failure:
        raise CourseError(failure.text, **failure.values) from None


def unrecorded() -> str:
    """UNRECORDED for the learner. A translation keeps the English too, because programs look for that."""
    return UNRECORDED if tr(UNRECORDED) == UNRECORDED else f"{tr(UNRECORDED)} ({UNRECORDED})"


def redact(text: str) -> str:
    """Replace the value of every API key in the environment."""
    for name, value in list(os.environ.items()):
        if name.endswith(("_API_KEY", "_APIKEY", "_TOKEN", "_ACCESS_KEY")) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), f"<{name}>")
    return text


def hide_logins(text: str) -> str:
    """Cut the password and the query, which can hold a key, from each web address."""
    return re.sub(r"(://\S*\?)\S+", r"\1...", re.sub(r"(?<=://)[^/\s]*@", "...@", text))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word, list(choices), n=1)
    return " " + tr("Did you mean {word}?", word=close[0]) if close else ""
