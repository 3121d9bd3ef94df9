"""A lesson's quiz. It is drawn as an output, because a double click opens the source of a Markdown cell."""

import tomllib
from string import ascii_uppercase

from markdown_it import MarkdownIt

from ..display import publish
from ..errors import CourseError
from ..language import tr
from ..paths import read_text
from .loader import COURSES


def quiz(lesson: str) -> None:
    """Show the questions in `notebooks/exercises/quizzes/NN.toml`. A click on a choice explains it."""
    if not (path := COURSES / "quizzes" / f"{lesson}.toml").is_file():
        raise CourseError('There is no quiz {name!r}. Give a lesson\'s number, such as "03".', name=lesson)
    parts, parser = [], MarkdownIt()
    for number, question in enumerate(tomllib.loads(read_text(path))["question"], 1):
        parts.append(f"**{tr('Question {number}.', number=number)}** {tr(question['ask'])}")
        parts += [f"```{kind}\n{question[kind]}```" for kind in ("python", "text") if kind in question]
        for letter, choice in zip(ascii_uppercase, question["choice"], strict=False):
            verdict = tr("Right") if choice.get("right") else tr("Wrong")
            parts.append(f"<details><summary>{letter}. {parser.renderInline(tr(choice['say']))}</summary>")
            parts += [f"> **{verdict}.** {tr(choice['why'])}", "</details>"]
        parts.append("<br>")
    plain = tr("A quiz. Run this cell in a notebook to see it.")
    publish({"text/plain": plain, "text/markdown": "\n\n".join(parts[:-1])})
