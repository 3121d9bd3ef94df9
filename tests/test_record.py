"""`course record`, against a stand-in for a live model. Its recordings never leave the test's folder."""

import json
import os
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from mock_chat import talker_fixture  # noqa: F401
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_cli import main, notebooks, running
from course_runtime.files import write_whole
from course_runtime.replies import recordings
from course_utils import embedded
from course_utils.config import tracing
from course_utils.paths import MANIFEST

LESSON, RECORDING = Path("notebooks/50_mine.ipynb"), Path("data/recordings/50_mine.json")


@pytest.fixture
def asked(monkeypatch):
    """An OpenAI-style server that shouts each question back, and is down for the question "outage"."""
    questions = []

    class Shouter(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            questions.append(body["messages"][-1]["content"])
            message = {"role": "assistant", "content": questions[-1].upper()}
            choice = {"index": 0, "delta": message, "message": message, "finish_reason": "stop"}
            reply = json.dumps({"id": "1", "model": "shouter", "choices": [choice]})
            self.send_response(404 if questions[-1] == "outage" else 200)
            self.send_header(
                "Content-Type", "text/event-stream" if body.get("stream") else "application/json"
            )
            self.end_headers()
            self.wfile.write((f"data: {reply}\n\ndata: [DONE]\n\n" if body.get("stream") else reply).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Shouter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("COURSE_MODEL", "openai:shouter")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield questions
        server.shutdown()


def write_lesson(*questions, **metadata):
    write_whole(Path(MANIFEST), "{}")
    code = [f"print(get_model().invoke({question!r}).text)" for question in questions]
    cells = [new_code_cell(source, metadata={"course": metadata}) for source in code]
    first = [new_markdown_cell("# Mine"), new_code_cell("from course_utils import get_model")]
    notebooks.write(LESSON, new_notebook(cells=first + cells))


def recorded():
    return [exchange["reply"]["content"] for exchange in json.loads(RECORDING.read_bytes())["exchanges"]]


def test_only_new_requests_are_asked_and_a_failed_run_loses_nothing(asked, capsys):
    write_lesson("one", "two")
    assert main(["record", "50"]) == 0
    assert recorded() == ["ONE", "TWO"]
    assert running.text_of(notebooks.read(LESSON).cells[-1]) == "TWO"

    write_lesson("one", "three", "outage")
    before = LESSON.read_bytes(), RECORDING.read_bytes()
    assert main(["record", "50"]) == 1
    assert capsys.readouterr().err.startswith("50_mine was not recorded. ")
    assert (LESSON.read_bytes(), RECORDING.read_bytes()) == before

    write_lesson("one", "three")
    assert main(["record", "50_mine.ipynb"]) == 0
    assert recorded() == ["ONE", "THREE"]
    assert asked == ["one", "two", "three", "outage"]

    assert main(["record", "--fresh"]) == 0
    assert asked[4:] == ["one", "three"]


def test_during_a_run_a_save_is_kept_and_a_second_record_is_refused(asked, monkeypatch, capsys):
    write_lesson("one")
    run = running.run

    def meanwhile(*arguments, **options):
        monkeypatch.setattr(running, "run", run)
        result = run(*arguments, **options)
        assert main(["record", "--fresh", "50"]) == 1
        assert "Another `course record` is recording 50_mine" in capsys.readouterr().err
        write_lesson("one", "saved meanwhile")
        return result

    monkeypatch.setattr(running, "run", meanwhile)
    assert main(["record", "50"]) == 1
    assert "50_mine was not recorded. The notebook was changed" in capsys.readouterr().err
    assert not RECORDING.exists()
    assert main(["record", "50"]) == 0
    assert recorded() == ["ONE", "SAVED MEANWHILE"]
    assert asked == ["one", "saved meanwhile"]


def test_each_model_has_its_own_set_and_a_recording_in_no_set_is_left_alone(talker):
    write_lesson("one")
    recordings.Recording(model="ollama:old").save(RECORDING)
    before = RECORDING.read_bytes()
    talker.choose("local")
    for setting, name, digest in [
        ("local", "smollm3", embedded.store().template_digest),
        ("local:tuned", "smollm3-tuned", sha256(embedded.store().adapter.read_bytes()).hexdigest()),
        ("openai:tiny", "openai-tiny", None),
    ]:
        os.environ["COURSE_MODEL"] = setting
        assert main(["record", "50"]) == 0
        made = recordings.read(RECORDING.parent / name / RECORDING.name)
        assert (made.modelfile_sha256, made.exchanges[0]["reply"]["content"]) == (digest, "Live.")
        assert f'setup("50_mine", recordings="{name}")' in notebooks.read(LESSON).cells[2].source
    assert RECORDING.read_bytes() == before
    replayed = running.run(notebooks.read(LESSON), LESSON.parent, running.RECORDED).notebook
    assert (running.text_of(replayed.cells[-1]), len(talker.seen)) == ("Live.", 3)


def test_a_live_model_that_makes_no_call_misses_it(asked):
    write_lesson("one", expect=["divide"])
    assert running.run(notebooks.read(LESSON), LESSON.parent, {}).report() == ["MISSED divide (cell 2)"]


@pytest.mark.parametrize(
    ("name", "cause"), [("50", "needs a live model"), ("50_mien", "Did you mean 50_mine")]
)
def test_a_bad_request_to_record_names_its_cause(name, cause, capsys):
    write_lesson("one")
    assert main(["record", name]) == 1
    assert cause in capsys.readouterr().err


def test_prints_and_displays_are_saved_in_their_order():
    cell = new_code_cell("print('a', flush=True); print('b'); display(1); print('c'); display(2)")
    ran = running.run(new_notebook(cells=[cell]), Path.cwd(), running.RECORDED).notebook.cells[0]
    assert running.text_of(ran).split() == ["a", "b", "1", "c", "2"]
    assert len(ran.outputs) == 4


def test_a_run_is_never_traced_and_keeps_no_emptied_display(monkeypatch):
    for switch in tracing.SWITCHES:
        monkeypatch.setenv(switch, "true")
    cells = [
        "print('a', flush=True); line = display('Working', display_id=True); print('b')",
        "line.update({'text/plain': ''}, raw=True)",
        f"import os; print({{os.environ[name] for name in {tracing.SWITCHES}}})",
    ]
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    first, _, last = running.run(notebook, Path.cwd(), running.RECORDED).notebook.cells
    assert [output.text for output in first.outputs] == ["a\nb\n"]
    assert running.text_of(last) == "{'false'}"
