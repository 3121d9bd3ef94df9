"""Every exercise's check, tried with its solution and with the answers in wrong_answers/.

An answer is a function or class, as a learner would write it, or a short edit of the solution: (old, new).
RIGHT lists answers in other styles. WRONG lists tuples: the answer, then a part of the expected message.
"""

import ast
import runpy
from pathlib import Path
from random import Random

import nbformat
import pytest
from lesson_checks import NUMBERED

from course_utils import hint
from course_utils.exercises.checker import find, judge

FILES = [
    runpy.run_path(str(path))
    for path in sorted(Path(__file__).with_name("wrong_answers").glob("lesson_*.py"))
]
WRONG = {name: edits for file in FILES for name, edits in file["WRONG"].items()}
RIGHT = {name: edits for file in FILES for name, edits in file.get("RIGHT", {}).items()}
PASSED = ("right", "Your answer passed every check.")
SEEDS = range(3)
CLASSES = {"01_split_bill", "07_review"}  # every other answer is a function


def each_of(answers):
    entries = [
        pytest.param(name, entry, id=f"{name}-{n}")
        for name in answers
        for n, entry in enumerate(answers[name])
    ]
    return pytest.mark.parametrize(("name", "entry"), entries)


def answer_from(name, old="", new=""):
    """Run the edited solution in a namespace of its own, as a learner's cell would be."""
    code, last = find(name).code(), find(name).parts[-1]
    assert old in code
    path = Path("answer.py").resolve()
    path.write_text(code.replace(old, new), encoding="utf-8")
    return runpy.run_path(str(path), run_name="__main__")[getattr(last, "__name__", None) or last.name]


@pytest.mark.parametrize("name", WRONG)
def test_the_shown_solution_passes(name):
    answer = answer_from(name)
    for seed in range(5):
        assert judge(name, answer, Random(seed)) == PASSED
    assert len(WRONG[name]) >= 2


@pytest.mark.parametrize("name", WRONG)
def test_it_has_a_cell_in_its_lesson(name):
    path = NUMBERED[name[:2]]
    cells = nbformat.read(path, as_version=4).cells
    assert name in [cell.metadata.get("course", {}).get("exercise") for cell in cells]


@pytest.mark.parametrize("name", WRONG)
def test_hints_come_in_two_steps(name, capsys):
    hint(name)
    first = capsys.readouterr().out
    hint(name, 2)
    second = capsys.readouterr().out
    assert f'hint("{name}", 2)' in first
    shown = find(name).hint.replace("`", "'")
    assert shown in second and shown not in first


@each_of(RIGHT)
def test_a_right_answer_in_another_style_passes_on_every_draw(name, entry):
    answer = answer_from(name, *entry) if isinstance(entry, tuple) else entry
    for seed in SEEDS:
        assert judge(name, answer, Random(seed)) == PASSED


@each_of(WRONG)
def test_a_plausible_wrong_answer_fails_on_every_draw_and_is_told_why(name, entry):
    *given, fragment = entry
    answer = answer_from(name, *given) if len(given) == 2 else given[0]
    verdicts, messages = zip(*(judge(name, answer, Random(seed)) for seed in SEEDS), strict=True)
    assert set(verdicts) == {"wrong"}
    assert fragment in messages[0]


@pytest.mark.parametrize("name", [name for name in WRONG if name not in CLASSES])
def test_an_answer_that_raises_is_shown_its_input_line_and_prints(name):
    function = ast.parse(find(name).code()).body[-1]
    old = ast.get_source_segment(find(name).code(), function)
    function.body[bool(ast.get_docstring(function)) :] = ast.parse("print('so far')\n1 / 0").body
    function.decorator_list = []  # they are outside the text that is replaced
    verdict, message = judge(name, answer_from(name, old, ast.unparse(function)), Random(0))
    assert verdict == "wrong"
    assert "\nInput:    " in message
    assert message.endswith(f"in {function.name}: 1 / 0\nYou printed:\nso far")
