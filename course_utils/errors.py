"""Errors that read as one message, with no traceback and no key in them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from course_runtime.errors import Failure
from course_runtime.text import hide_logins as hide_logins
from course_runtime.text import redact as redact
from course_runtime.text import shorten as shorten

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


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word, list(choices), n=1)
    return " " + tr("Did you mean {word}?", word=close[0]) if close else ""
