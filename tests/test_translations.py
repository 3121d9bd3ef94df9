"""The Korean edition is complete and current, and is made from the English one alone."""

import ast
import os
import re
from functools import cache
from pathlib import Path

import pytest
from lesson_checks import LESSONS, WITH_QUESTIONS
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import start
from course_cli import catalogues, edition, lab, main, notebooks, running, translatable, translate
from course_runtime.files import write_whole
from course_utils import language

ROOT = Path(__file__).resolve().parent.parent
SOURCES = catalogues.sources(ROOT)
RUN = "run `course translate`"


def test_every_catalogue_has_a_source():
    folder = language.CATALOGUES / "ko"
    assert {path.relative_to(folder).as_posix()[:-3] for path in folder.glob("*/*.po")} == SOURCES.keys()
    assert [path.name for path in sorted(ROOT.glob("notebooks/ko/*.ipynb"))] == [p.name for p in LESSONS]


@pytest.mark.parametrize("name", SOURCES)
def test_no_translation_is_missing_or_stale(name):
    assert list(catalogues.problems(translate.catalogue(ROOT, name, "ko"), SOURCES[name]())) == [], RUN


@cache
def made(code):
    return translate.lessons(ROOT, code)


@pytest.mark.parametrize("code", language.LANGUAGES)
def test_the_generated_pages_are_current(code):
    for name, text in translate.pages(ROOT, code, made(code)).items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, f"{name}: {RUN}"


def questions_of(path):
    """Each string that the lesson lists under `asks`, with its Korean."""
    korean = language.read(translate.catalogue(ROOT, f"lessons/{path.stem}", "ko"))
    return {text: korean.get(text, text) for text in edition.asks(notebooks.read(path))}


def constants(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]


def syntax(code, replaced):
    tree = ast.parse(code)
    for node in constants(tree):
        node.value = replaced.get(node.value, node.value) if isinstance(node.value, str) else node.value
    return ast.dump(tree)


def values_in(notebook):
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    trees = [ast.parse(cell.source) for cell in code if not notebooks.notes(cell).get("setup")]
    return {node.value for tree in trees for node in constants(tree)}


@pytest.mark.parametrize("path", WITH_QUESTIONS, ids=lambda path: path.stem)
def test_each_listed_question_is_in_the_code_and_is_korean_in_korean(path):
    english, korean = (values_in(notebooks.read(each)) for each in (path, path.parent / "ko" / path.name))
    for question, translated in questions_of(path).items():
        assert question in english, "`asks` lists a text that is not a whole string in a code cell"
        assert re.search("[가-힣]", translated), question
        assert translated in korean and question not in korean, RUN


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_first_question_that_a_korean_lesson_shows_is_korean(path):
    cells = [
        cell for cell in notebooks.read(path.parent / "ko" / path.name).cells if cell.cell_type == "code"
    ]
    shown = "\n".join(map(running.text_of, cells))
    asked = re.findall(r"^사용자: (.*)\n모델 \(재생\)", shown, re.M)
    assert re.search("[가-힣]", asked[0] if asked else "".join(questions_of(path).values()))


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_current_and_has_the_same_code_in_korean(path):
    saved, wanted = notebooks.read(path.parent / "ko" / path.name), made("ko")[path]
    assert notebooks.read(path) == made("en")[path], RUN
    assert saved.metadata["course"] == wanted.metadata["course"], RUN
    assert [(c.source, c.metadata) for c in saved.cells] == [(c.source, c.metadata) for c in wanted.cells], (
        RUN
    )
    questions = questions_of(path)
    for english, korean in zip(notebooks.read(path).cells, saved.cells, strict=True):
        if korean.cell_type == "markdown":
            for link in re.findall(r"\]\((?!https?:)([^)#]+)", korean.source):
                assert (path.parent / "ko" / link).exists(), link
        elif not notebooks.notes(korean).get("setup"):
            assert syntax(korean.source, {}) == syntax(english.source, questions)
            assert all(output.get("name") != "stderr" for output in korean.outputs)
        if "exercise" in notebooks.notes(korean):
            assert running.text_of(korean).startswith(language.messages("ko")["Not attempted"])


@pytest.mark.parametrize("name", [name for name in SOURCES if not name.startswith("docs/")])
def test_one_message_has_one_translation(name):
    """The catalogues are merged when a lesson runs, so a second translation would take this one's place."""
    own, merged = language.read(translate.catalogue(ROOT, name, "ko")), language.messages("ko")
    messages = [text for text, is_prose in SOURCES[name]().items() if not is_prose]
    assert {text: merged[text] for text in messages if merged.get(text) != own.get(text)} == {}


@pytest.mark.parametrize(
    ("rejected", "term"),
    [("녹화", "저장된 응답 or 재생 모델"), ("일시 ?중지|일시정지", "일시 정지"), ("라벨", "레이블")],
    ids=["recording", "pause", "label"],
)
def test_the_korean_uses_the_glossarys_terms(rejected, term):
    """The notebooks are read too, because their saved outputs hold translated messages."""
    patterns = ["data/translations/ko/*/*.po", "docs/glossary.md", "notebooks/ko/*.ipynb"]
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    found = [path.name for path in paths if re.search(rejected, path.read_text(encoding="utf-8"))]
    assert paths and found == [], f"write {term}"


@pytest.fixture
def catalogue():
    write_whole(
        file := Path("lessons/one.po"), 'msgid "The model calls a tool."\nmsgstr "모델이 호출합니다."\n'
    )
    return file


def test_changed_english_makes_its_translation_stale_and_unused(catalogue):
    units = {"The model calls two tools.": True, "Recap": True}
    assert list(catalogues.problems(catalogue, {"The model calls a tool.": True})) == []
    assert len(list(catalogues.problems(catalogue, units))) == 3
    catalogues.update(catalogue, units)
    assert list(catalogues.problems(catalogue, units)) == [
        "stale (fuzzy): The model calls two tools.",
        "missing: Recap",
    ]
    assert language.read(catalogue) == {} and "모델이 호출합니다." in catalogue.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("english", "korean", "prose", "why"),
    [
        ("Run {name}.", "{이름} 실행", False, "placeholders"),
        ("Run %s.", "실행", False, "placeholders"),
        ("[a](b.md)", "[가](c.md)", True, "link targets"),
        ("| a | b |", "| 가 |", True, "columns"),
        ("A **tool** is", "**도구(tool)**는", True, "emphasis"),
        ("1 to 2, or 3 to 4", "1~2 또는 3~4", True, "strike"),
    ],
)
def test_a_broken_translation_is_named(english, korean, prose, why):
    assert why in catalogues.fault(english, korean, prose=prose)
    assert catalogues.fault(english, english, prose=prose) == ""


def test_only_prose_and_comments_are_translated():
    code = 'def f():\n    """Read by a model."""\n    return "# kept"  # why\n\n\nf()  # noqa: B018'
    prose = (
        "## Title\n\n- See [next](02_b.ipynb), [docs](../docs/install.md#a).\n\n```python\nx = 1  # one\n```"
    )
    notebooks.write(Path("01_a.ipynb"), new_notebook(cells=[new_markdown_cell(prose), new_code_cell(code)]))
    cells = edition.lesson(Path("01_a.ipynb"), lambda text: f"«{text}»", "ko").cells
    assert cells[-1].source == code.replace("# why", "# «why»")
    assert cells[0].source.startswith(
        "## «Title»\n\n- «See [next](02_b.ipynb), [docs](../../docs/ko/install.md#a).»\n\n"
        "```python\nx = 1  # «one»\n```"
    )
    assert "[English](../01_a.ipynb)" in cells[0].source and 'lang="ko"' in cells[2].source


def test_marked_messages_are_collected():
    code = 'tr("a {x}", x=1); msg("b"); print("c"); exercise("name", f, idea="d", hint="e")'
    assert translatable.messages(code) == ["a {x}", "b", "d", "e"]


@pytest.mark.parametrize("how", ["option", "ko", "KO", "ko_KR.UTF-8", ".env"])
def test_each_way_to_ask_for_korean_opens_the_korean_lesson_and_menus(how, monkeypatch):
    if how == ".env":
        write_whole(Path(".env"), "COURSE_LANG=ko\r\n")
    elif how != "option":
        os.environ["COURSE_LANG"] = how
    opened = []
    monkeypatch.setattr(os, "execve", lambda *_: None)  # so that it goes on as it does on Windows
    monkeypatch.setattr(lab.subprocess, "call", lambda command, env: opened.append((command, env)) or 0)
    monkeypatch.setattr(lab.signal, "signal", lambda *_: None)
    assert main(["lab", "mine", *(["--lang", "ko"] if how == "option" else [])]) == 0
    [(command, env)] = opened
    assert "--LabApp.default_url=/lab/tree/notebooks/ko/00_setup.ipynb" in command
    assert Path("mine/notebooks/ko/00_setup.ipynb").is_file() and "jupyter_ko" in env["JUPYTER_CONFIG_PATH"]


def test_an_unknown_language_is_named(capsys):
    os.environ["COURSE_LANG"] = "korean"
    assert main(["lab", "mine", "--no-open"]) == 1
    assert "en (English) or ko (Korean)" in capsys.readouterr().err and not Path("mine").exists()
    with pytest.raises(SystemExit, match="en .* or ko"):
        start.take_language(["--lang"])


@pytest.mark.parametrize("option", [["--lang", "ko"], ["--lang=KO"]])
def test_start_takes_the_language_and_speaks_it(option):
    assert start.take_language(["doctor", *option, "-x"]) == ["doctor", "-x"]
    assert re.search("[가-힣]", start.tr("Making .venv."))


def test_a_corrected_entry_keeps_its_translators_comment_and_not_its_old_english(tmp_path):
    file = tmp_path / "page.po"
    file.write_text('# Checked.\n#| msgid "Old words"\nmsgid "Recap"\nmsgstr "정리"\n', encoding="utf-8")
    catalogues.update(file, ["Recap"])
    saved = file.read_text(encoding="utf-8")
    assert "# Checked." in saved and "정리" in saved and "Old words" not in saved
