import re
import runpy
from pathlib import Path

import pytest
from lesson_checks import LESSONS

from course_cli import COMMANDS, notebooks
from course_cli.running import text_of
from course_utils import ScriptedModel, call, settings
from course_utils.evaluation import load_cases

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r'^(?:#+ |<a name=")(.*?)(?:"></a>)?$', text(target).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_cheat_sheet_runs(monkeypatch):
    turns = [reply for _ in range(3) for reply in (call("divide", a=120, b=7), "About 17.")]
    model = ScriptedModel([*turns, {"title": "Alien", "year": 1979}])
    monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda name: model)
    Path("sheet.py").write_text("\n".join(blocks("docs/cheat-sheet.md", "python")), encoding="utf-8")
    names = runpy.run_path("sheet.py")
    assert names["result"]["messages"][-2].text == str(120 / 7)
    assert names["movie"].year == 1979


def test_the_readme_shows_a_run_that_lesson_03_has_saved():
    cells = [cell for cell in notebooks.read(LESSONS[3]).cells if cell.cell_type == "code"]
    assert blocks("README.md", "text")[0].strip() in map(text_of, cells)


def test_the_documented_case_loads():
    Path("cases.jsonl").write_text(blocks("docs/evaluation.md", "json")[0], encoding="utf-8")
    assert [len(case.calls) for case in load_cases("cases.jsonl")] == [1, 0]


def test_every_setting_command_and_lesson_is_documented():
    assert [name for name in settings.NAMES if name not in text("docs/models.md")] == []
    assert [name for name in COMMANDS if f"`{name}`" not in text("README.md")] == []
    for page in ("README.md", "docs/workshop.md"):
        assert [path.name for path in LESSONS if path.name not in text(page)] == []
