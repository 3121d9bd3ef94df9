"""The quizzes cannot be answered without reading them, in either language."""

import re
import tomllib
from collections import Counter
from itertools import pairwise

import pytest
from lesson_checks import LESSONS

from course_cli import notebooks
from course_utils import CourseError, quiz
from course_utils.exercises import questions
from course_utils.language import LANGUAGES, messages, speaking
from course_utils.paths import SHIPPED

QUIZZES = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["question"]
    for path in sorted(SHIPPED.glob("notebooks/exercises/quizzes/*.toml"))
}
QUESTIONS = [question for each in QUIZZES.values() for question in each]
LIMIT = 1 / 3 + 0.10


def right(question):
    (place,) = [n for n, choice in enumerate(question["choice"]) if choice.get("right")]
    return place


def words(text):
    return set(re.findall(r"\w+|[^\w\s]", text.lower()))


def score(values, pick):
    """The share that a rule gets right. It picks one of each question's values, and guesses in a tie."""
    points = 0
    for question, each in zip(QUESTIONS, values, strict=True):
        points += (each[right(question)] == pick(each)) / each.count(pick(each))
    return points / len(QUESTIONS)


def rules_that_win(asked, choices):
    """Each rule takes the lowest, the middle or the highest value of one measure of the choices."""
    bags = [[words(text) for text in each] for each in choices]
    measures = {
        "position": [[0, 1, 2] for _ in choices],
        "characters": [[len(text.replace("`", "")) for text in each] for each in choices],
        "words": [[len(text.split()) for text in each] for each in choices],
        "words of the question": [
            [len(bag & words(ask)) for bag in each] for ask, each in zip(asked, bags, strict=True)
        ],
        "words of the other choices": [
            [sum(len(bag & other) for other in each if other is not bag) for bag in each] for each in bags
        ],
    }
    for word in {word for each in bags for bag in each for word in bag}:
        measures[f"has {word!r}"] = [[word in bag for bag in each] for each in bags]
    scores = {
        (name, rank): score(values, lambda each, rank=rank: sorted(each)[rank])
        for name, values in measures.items()
        for rank in range(3)
    }
    return {rule: round(share, 3) for rule, share in scores.items() if share > LIMIT}


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_rule_of_length_position_or_a_word_beats_chance_by_ten_points(language):
    said = messages(language)
    asked = [said.get(question["ask"], question["ask"]) for question in QUESTIONS]
    choices = [[said.get(each["say"], each["say"]) for each in question["choice"]] for question in QUESTIONS]
    assert bool(re.search("[가-힣]", str(choices))) == (language == "ko")
    assert rules_that_win(asked, choices) == {}


def test_a_word_that_marks_the_wrong_choices_would_be_found():
    choices = [["yes" if c.get("right") else "no, because" for c in each["choice"]] for each in QUESTIONS]
    assert {("has 'because'", 0), ("characters", 0)} <= rules_that_win([""] * len(choices), choices).keys()


def test_one_answer_does_not_predict_another():
    keys = [tuple(map(right, each)) for each in QUIZZES.values()]
    assert max(Counter(keys).values()) <= 2 and all(len(set(key)) > 1 for key in keys)
    by_number = [Counter(key[n] for key in keys if n < len(key)) for n in range(max(map(len, keys)))]
    assert sum(max(places.values()) for places in by_number) / len(QUESTIONS) <= LIMIT
    moves = Counter((second - first) % 3 for key in keys for first, second in pairwise(key))
    assert max(moves.values()) / moves.total() <= LIMIT


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_each_question_shows_code_or_a_trace_and_explains_each_choice(path):
    assert 3 <= len(asked := QUIZZES[path.stem[:2]]) <= 5
    for question in asked:
        assert question.keys() - {"ask", "choice"} in ({"python"}, {"text"})
        assert len({choice["say"] for choice in question["choice"]}) == len(question["choice"]) == 3
        assert len({choice["why"] for choice in question["choice"] if len(choice["why"]) >= 20}) == 3


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_saved_quiz_is_current_and_no_source_holds_its_answers(path, language, monkeypatch):
    cells = notebooks.read(path if language == "en" else path.parent / language / path.name).cells
    (cell,) = [cell for cell in cells if notebooks.notes(cell).get("quiz") == path.stem[:2]]
    monkeypatch.setattr(questions, "publish", (drawn := {}).update)
    with speaking(language):
        quiz(path.stem[:2])
    assert [output.data for output in cell.outputs] == [drawn]
    assert drawn["text/markdown"].count("<details>") == 3 * len(QUIZZES[path.stem[:2]])
    assert not re.search("<summary>.*`", drawn["text/markdown"]), "Markdown does not work in a summary"
    assert not any("<details>" in cell.source for cell in cells)


def test_an_unknown_quiz_is_named():
    with pytest.raises(CourseError, match="no quiz 3.*03"):
        quiz(3)
