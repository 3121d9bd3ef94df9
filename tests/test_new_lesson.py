"""A lesson is added with four files, and `course translate` writes all that lists the lessons."""

import shutil
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_cli import catalogues, main, notebooks, setup_cell
from course_utils.paths import SHIPPED

pytestmark = pytest.mark.slow
NOTES = {
    "builds": "A till",
    "goal": "Add up an order",
    "misconception": "The model can add",
    "question": "Who pays?",
    "answer": "The customer.",
}
EXERCISE = """
from course_utils.exercises.checker import exercise, expect


def total(prices):
    return sum(prices)


@exercise("90_total", total, hint="Use the sum of the prices.")
def check_total(answer, rng):
    expect("total([1, 2])", 3, answer([1, 2]))
"""


def text(name):
    return Path(name).read_text(encoding="utf-8")


def test_the_lists_and_links_follow_the_lessons(capsys):
    for part in ("data", "docs", "notebooks", "course_utils", "course_runtime", "course_cli"):
        shutil.copytree(SHIPPED / part, part, ignore=shutil.ignore_patterns("__pycache__", "*.gguf"))
    for name in ("start.py", "README.md"):
        shutil.copy(SHIPPED / name, name)
    last = notebooks.find()[-1]

    cells = [new_markdown_cell("# 90 · Shopping"), new_code_cell("1 + 1")]
    notebook = new_notebook(cells=cells, metadata={"course": {"recordings": "mine", **NOTES}})
    setup_cell.stamp(notebook, "90_shopping")
    notebooks.write(Path("notebooks/90_shopping.ipynb"), notebook)
    Path("notebooks/exercises/lesson_90.py").write_text(EXERCISE, encoding="utf-8")
    Path("data/recordings/mine").mkdir()
    shutil.copy(max(Path("data/recordings").glob("*/00_setup.json")), "data/recordings/mine/90_shopping.json")
    before = set(Path("data/translations").rglob("*"))
    assert main(["translate", "90"]) == 1 and "missing: A till" in capsys.readouterr().out

    (file,) = set(Path("data/translations").rglob("*")) - before
    catalogue = catalogues.load(file)
    assert "Use the sum of the prices." in catalogue
    for entry in catalogue:
        if entry.id:
            entry.string = f"{entry.id} 번역"
    catalogues.save(file, catalogue)
    assert main(["translate"]) == 0

    for name, wanted in {
        "README.md": "| [90 · Shopping](notebooks/90_shopping.ipynb) | A till |",
        "README.ko.md": "| [90 · Shopping 번역](notebooks/ko/90_shopping.ipynb) | A till 번역 |",
        "docs/workshop.md": "**90 · Who pays?** The customer.",
        "docs/ko/workshop.md": "(../../notebooks/ko/90_shopping.ipynb) | Add up an order 번역 |",
        "docs/ko/instructors.md": "\n| 90 | ",
        f"notebooks/{last.name}": "Next: [90 · Shopping](90_shopping.ipynb)",
        f"notebooks/ko/{last.name}": "다음: [90 · Shopping 번역](90_shopping.ipynb)",
        "notebooks/ko/90_shopping.ipynb": f"]({last.name})",
    }.items():
        assert wanted in text(name), name

    Path("notebooks/90_shopping.ipynb").unlink()
    assert main(["translate"]) == 0
    assert "90_shopping" not in text("README.ko.md") + text(last)
