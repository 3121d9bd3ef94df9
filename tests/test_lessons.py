"""What holds for every lesson. nbval, which compares the saved outputs, runs beside these tests."""

import json
import os
import re
import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest
from lesson_checks import LESSONS, WITH_QUESTIONS
from nbformat.v4 import new_code_cell

from benchmarks import edits
from course_cli import export, notebooks, record, running, setup_cell
from course_cli.notebooks import notes
from course_runtime.engine import weights
from course_runtime.replies import recordings
from course_utils import CourseError, embedded, session, settings
from course_utils.errors import UNRECORDED

ROOT = Path(__file__).resolve().parent.parent
OFFLINE = running.RECORDED | {"PYTHONPATH": str(ROOT / "tests" / "no_network")}
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def exercises(notebook):
    return [cell for cell in notebook.cells if "exercise" in notes(cell)]


def recording_of(path):
    """Its place under data/, in the set that the notebook names."""
    return recordings.file_name(path.stem, setup_cell.set_of(notebooks.read(path)))


def test_each_lesson_has_a_number_of_its_own():
    numbers = [path.stem[:2] for path in LESSONS]
    assert all(map(str.isdigit, numbers))
    assert len(set(numbers)) == len(numbers)


@each_lesson
def test_form(path):
    notebook = notebooks.read(path)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert re.search(r"About \d+ minutes", prose)
    assert "## Recap" in prose
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (path.parent / link).exists(), link
    assert [notes(cell)["variations"] for cell in notebook.cells if "variations" in notes(cell)] == [3]
    assert "widgets" not in notebook.metadata

    stamped = deepcopy(notebook)
    setup_cell.stamp(stamped, path.stem)
    assert stamped == notebook, "run `course stamp`"

    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert not re.search(r"NBVAL|\binput\(|asyncio\.run\(|draw_mermaid_png", cell.source)
        assert not any("nbval" in tag or tag == "raises-exception" for tag in cell.metadata.get("tags", []))
        assert all(output.get("name") != "stderr" for output in cell.outputs), cell.source
        assert not re.search(r"site-packages|/tmp/|/home/|/root/|[A-Z]:\\Users", running.text_of(cell))


@each_lesson
def test_each_exercise_starts_untouched_and_has_tested_wrong_answers(path):
    cells = exercises(notebooks.read(path))
    assert len(cells) >= (1 if path.stem == "00_setup" else 2)
    for cell in cells:
        assert running.text_of(cell).startswith("Not attempted"), f"{path.name} was saved with an answer"
    if (wrong := ROOT / "tests" / "wrong_answers" / f"lesson_{path.stem[:2]}.py").exists():
        names = [notes(cell)["exercise"] for cell in cells]
        assert [name for name in names if f'"{name}"' not in wrong.read_text(encoding="utf-8")] == []


@each_lesson
def test_the_recording_is_of_the_current_reference_model(path):
    assert recording_of(path) == recordings.file_name(path.stem, session.SET), (
        "record with COURSE_MODEL=local"
    )
    recording = recordings.read(ROOT / "data" / recording_of(path))
    assert recording.exchanges
    reference = [f"local:{Path(file).stem}" for file in (weights.BUILT, weights.READY)]
    assert recording.model in reference, "the prose describes the reference model's replies"
    assert recording.modelfile_sha256 == embedded.store().template_digest, (
        "the template changed: record again"
    )
    if any(map(recordings.asks_for_tuned, recording.exchanges)):
        assert recording.adapter_sha256 == weights.adapter_digest(embedded.store().adapter)


@each_lesson
def test_solved_with_every_variation_and_twice_in_one_kernel(path):
    notebook = export.solved(notebooks.read(path))
    again = [new_code_cell(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    first = [cell for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = first + again
    result = running.run(notebook, path.parent, OFFLINE)

    assert result.expected
    assert [tool for _, tool, met in result.expected if not met] == []
    assert len(result.variations) == 2
    for cell in exercises(result.notebook):
        assert running.text_of(cell).startswith("Right"), running.text_of(cell)
    for cell in result.variations:
        assert UNRECORDED not in running.text_of(cell), cell.source
    for once, twice in zip(result.notebook.cells, result.notebook.cells[len(first) :], strict=False):
        assert steady(twice) == steady(once), once.source


@pytest.mark.parametrize("path", WITH_QUESTIONS, ids=lambda path: path.stem)
def test_the_korean_questions_are_recorded_and_get_the_expected_calls(path):
    folder = path.parent / "ko"
    result = running.run(notebooks.read(folder / path.name), folder, OFFLINE)

    assert result.expected
    assert [tool for _, tool, met in result.expected if not met] == []
    assert len(result.variations) == 2
    english = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
    korean = [cell for cell in result.notebook.cells if cell.cell_type == "code"]
    # A cell that shows the message on purpose shows it in English too.
    cells = [
        cell for cell, same in zip(korean, english, strict=True) if UNRECORDED not in running.text_of(same)
    ]
    for cell in cells + result.variations:
        assert UNRECORDED not in running.text_of(cell), cell.source


def steady(cell):
    """A cell's text with what nbval also leaves out."""
    rules = re.findall(r"^regex: (.*)", (ROOT / "tests" / "sanitize.cfg").read_text(encoding="utf-8"), re.M)
    return re.sub("|".join(rules), "", running.text_of(cell))


def test_the_benchmarks_edits_still_fit_the_lessons():
    paths = {path.stem[:2]: path for path in LESSONS}
    assert len(edits.EDITS) >= 40 and {lesson for lesson, *_ in edits.EDITS} == paths.keys()
    for lesson, old, new, _ in edits.EDITS:
        assert new in edits.edited(paths[lesson], old, new).cells[-1].source


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        (
            "You: 52 times 19?\nModel (live):\n  Call 1: f()\n    Result: 988\nModel (live): It is 988.",
            "right",
        ),
        (
            "You: 52 times 19?\nModel (live):\n  Call 1: f()\n    Result: 988\nModel (live): It is 998.",
            "wrong",
        ),
        ("   user: Is it 988?\n answer: I do not know.", "wrong"),
        ("Total: 988", "right"),
        ("[3 s] The live model is writing: 988\nTotal: 0", "wrong"),
        (f"{UNRECORDED} 988", "DEAD END"),
    ],
)
def test_the_benchmark_judges_only_the_last_answer(seen, verdict):
    assert edits.verdict(seen, "988") == verdict


def test_a_changed_answer_fails_nbval(tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "notebooks").mkdir()
    lesson = shutil.copy(ROOT / "notebooks" / "00_setup.ipynb", tmp_path / "notebooks")
    file = tmp_path / "data" / recording_of(Path(lesson))
    stored = json.loads(file.read_bytes())
    for exchange in stored["exchanges"]:
        if exchange["reply"]["content"]:
            exchange["reply"]["content"] += " Changed."
    file.write_text(json.dumps(stored), encoding="utf-8")
    strict = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with", ROOT / "tests" / "sanitize.cfg"]
    done = subprocess.run([sys.executable, "-m", "pytest", *strict, lesson], capture_output=True)
    assert done.returncode == 1
    assert b"Cell outputs differ" in done.stdout
    assert b"Changed." in done.stdout


@pytest.mark.parametrize(("host", "status"), [("127.0.0.1", 0), ("beyond.invalid", 1)])
def test_the_network_guard(host, status):
    announce = f"import sys; sys.audit('socket.connect', None, ({host!r}, 80))"  # no connection is made
    done = subprocess.run([sys.executable, "-c", announce], env=os.environ | OFFLINE, capture_output=True)
    assert done.returncode == status
    assert (b"Blocked a connection" in done.stderr) == bool(status)


@pytest.fixture(scope="session")
def live_model():
    try:
        settings.load()
        record.blank_recording()
    except CourseError as error:
        pytest.exit(f"--live cannot start. {error}", returncode=1)


@pytest.mark.live
@each_lesson
def test_live(path, live_model, record_property):
    result = running.run(notebooks.read(path), path.parent, {}, variations=False)
    for line in result.report():
        record_property("expected call", f"{path.stem}: {line}")
    assert any(met for _, _, met in result.expected), "the model made none of the expected calls"
