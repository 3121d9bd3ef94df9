"""The learner's language. Messages are written in English, and looked up in gettext catalogues.

Never translate text that a model reads: a recording matches only the request that was recorded.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from unicodedata import east_asian_width

from .shipped import SHIPPED

LANGUAGES = {"en": "English", "ko": "한국어"}
CATALOGUES = SHIPPED / "data" / "translations"
_for_model = ContextVar("for_model", default=False)


def code(value: str) -> str:
    """The language in a setting such as `ko`, `KO` or `ko_KR.UTF-8`. Nothing means English."""
    return re.split(r"[-_.]", value.strip().lower())[0] or "en"


def current() -> str:
    chosen = code(os.environ.get("COURSE_LANG", ""))
    return chosen if chosen in LANGUAGES else "en"


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Use this language inside the block, whatever the settings say."""
    before = os.environ.get("COURSE_LANG")
    os.environ["COURSE_LANG"] = language
    try:
        yield
    finally:
        del os.environ["COURSE_LANG"]
        os.environ.update({} if before is None else {"COURSE_LANG": before})


@contextmanager
def for_model() -> Iterator[None]:
    """Inside this block, and only in this thread or task, `tr` gives English. Tools run in it."""
    token = _for_model.set(True)
    try:
        yield
    finally:
        _for_model.reset(token)


def tr(text: str, /, **values: object) -> str:
    """The text in the learner's language, with each {name} filled in."""
    text = text if _for_model.get() else messages(current()).get(text, text)
    return text.format(**values) if values else text


def msg(text: str) -> str:
    """Mark a constant for the catalogue. Pass it to `tr` where it is shown."""
    return text


def width(text: str) -> int:
    """The columns that a text fills. A Korean letter fills two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


@cache
def messages(language: str) -> dict[str, str]:
    """The package's messages, and those of each lesson's exercises and diagrams."""
    files = sorted(
        [*CATALOGUES.glob(f"{language}/lessons/*.po"), *CATALOGUES.glob(f"{language}/messages/*.po")]
    )
    return {english: text for file in files for english, text in read(file).items()}


def read(path: Path) -> dict[str, str]:
    """A catalogue's finished translations."""
    from babel.messages.pofile import read_po

    with path.open(encoding="utf-8-sig") as file:
        return {str(m.id): str(m.string) for m in read_po(file) if m.id and m.string and not m.fuzzy}
