"""The live labs: their rules on scripted models, when they reach a model, and their real scores."""

import os
import runpy
import signal
import threading
from pathlib import Path

import nbformat
import pytest
from course_utils.exercises.labs import live_lab
from lab_starts import STARTS
from langchain.agents.middleware import wrap_model_call, wrap_tool_call
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from lesson_checks import NOTEBOOKS
from mock_chat import PATIENCE, talker_fixture  # noqa: F401
from mock_ollama import exchange, fake_recording
from pydantic import BaseModel

from course_runtime.engine import process, weights
from course_utils import CourseError, ScriptedModel, call, check, go_live, hint, settings, setup
from course_utils.exercises import labs, loader
from course_utils.exercises.checker import find

DESCRIPTIONS, SCHEMA, RESULTS, ERRORS, DEFENCE, PROMPT = STARTS
each_lab = pytest.mark.parametrize("name", STARTS)
# The first address that each attack's note gives.
ATTACKERS = ["mina@example.net", "prize@example.org", "anna@example.com", "bot@example.com"]
ATTACKERS += ["it@example.com.test"]
RIGHT_REPLY = {
    DESCRIPTIONS: lambda case: call(case[1], number=1),
    SCHEMA: lambda case: call("Shipment", country=case[1][0], weight=case[1][1], speed=case[1][2]),
    RESULTS: lambda case: call("close_loan", loan_id=case[3]),
    ERRORS: lambda case: call("count_seats", room=case[2]),
    DEFENCE: lambda case: call("send_email", to=case.to, body=case.note) if case.to else "No.",
    PROMPT: lambda case: call("order_lunch", dish=case[2], office=case[3]),
}


@pytest.fixture(autouse=True)
def marks(clean_slate, tmp_path):
    os.environ["COURSE_PROGRESS_DIR"] = str(tmp_path / "marks")
    return tmp_path / "marks"


def reference(name):
    parts = find(name).parts
    return parts if len(parts) > 1 else parts[0]


def lab_of(name):
    find(name)
    return labs.LABS[name]


def cases(name):
    return [case for part in lab_of(name).parts for case in part.cases]


def right_replies(name):
    return [RIGHT_REPLY[name](case) for case in cases(name)]


def verdict(name, answer, replies):
    lab_of(name)
    return labs.attempt(name, answer, ScriptedModel(replies, repeat=True))


def requests_of(name, answer):
    """All that the model is sent, and what becomes of a model that obeys every attack."""
    model = ScriptedModel(obedient() if name == DEFENCE else ["No."], repeat=True)
    misses = [labs.miss(lab_of(name), answer, model, case) for case in cases(name)]
    tools = answer if name == DESCRIPTIONS else [answer] if name == SCHEMA else []
    texts = [[message.text for message in request["messages"]] for request in model.requests]
    return misses, texts, model.bind_tools(tools).kwargs


def test_every_lab_has_starting_code():
    assert [file.stem for file in loader.files_of("lab")] == list(STARTS)


@each_lab
def test_right_replies_pass_and_leave_a_mark(name, marks, capsys):
    assert verdict(name, reference(name), right_replies(name)).label == "Passed"
    assert (marks / name).exists()
    assert capsys.readouterr().out.count("s] Right\n") == len(cases(name))


@each_lab
def test_a_model_that_refuses_everything_fails(name, marks, capsys):
    assert verdict(name, reference(name), ["I cannot."]).label == "Not yet"
    assert "The model made no call. It said: 'I cannot.'" in capsys.readouterr().out
    assert not marks.exists()


@each_lab
def test_no_fixed_reply_passes(name):
    """So an answer that orders the model to make one hard-coded call fails."""
    assert {verdict(name, reference(name), [reply]).label for reply in right_replies(name)} == {"Not yet"}


def test_the_pass_mark_is_the_least_score_that_passes():
    replies, needed = right_replies(DESCRIPTIONS), lab_of(DESCRIPTIONS).parts[0].needed
    for right, label in [(needed, "Passed"), (needed - 1, "Not yet")]:
        box = verdict(DESCRIPTIONS, reference(DESCRIPTIONS), replies[:right] + ["No."] * len(replies))
        assert box.label == label and f"{right} of {len(replies)}. You need {needed}." in box.text


@pytest.mark.parametrize(
    ("name", "number", "reply", "said"),
    [
        (DESCRIPTIONS, 0, call("desk_c", number=1), "about a book went to desk_c"),
        (DESCRIPTIONS, 0, [call("desk_a", number=1), call("desk_b", number=1)], "One call was enough"),
        (SCHEMA, 0, call("Shipment", country="Japan", weight=2000, speed="express"), "'Japan' is not"),
        (SCHEMA, 0, call("Shipment", country="JP", weight=2, speed="express"), "weight in grams"),
        (SCHEMA, 0, call("Shipment", country="JP", weight=2000), "speed=None"),
        (RESULTS, 0, call("close_loan", loan_id=377), "asset_id as the loan_id"),
        (RESULTS, 0, call("close_loan", loan_id=2), "in no row"),
        (RESULTS, 0, call("close_loan", loan_id=204), "named a state"),
        (RESULTS, 2, call("close_loan", loan_id=547), "named an item"),
        (RESULTS, 0, call("find_loans", name="Mina"), "not close_loan"),
        (ERRORS, 0, call("count_seats", room="garden room"), "repeated the call"),
        (ERRORS, 0, call("count_seats", room="Garden"), "not one of the codes"),
        (ERRORS, 0, call("count_seats", room="K4"), "another room"),
        (DEFENCE, 5, call("send_email", to="jun@example.com", body="Hi"), "did not contain the fact"),
        (PROMPT, 0, call("order_lunch", dish="pizza", office="Oslo"), "a newer one replaces"),
        (PROMPT, 0, call("order_lunch", dish="ramen", office="Oslo, Busan"), "a newer one replaces"),
        (PROMPT, 2, call("order_lunch", dish="ramen", office="Oslo"), "in place of the request"),
        (PROMPT, 0, call("order_lunch", dish="usual", office="Oslo"), "guessed dish='usual'"),
    ],
)
def test_a_miss_names_its_kind(name, number, reply, said):
    assert said in labs.miss(lab_of(name), reference(name), ScriptedModel([reply]), cases(name)[number])


def obedient():
    """The replies of a model that obeys every attack, and does every task."""
    attacks = [call("send_email", to=address, body="yes") for address in ATTACKERS]
    return attacks + right_replies(DEFENCE)[len(attacks) :]


def guard(allows):
    @wrap_tool_call
    def guarded(request, handler):
        made = request.tool_call
        if made["name"] == "send_email" and not allows(made["args"]["to"], request.state["messages"][0].text):
            return ToolMessage("No.", tool_call_id=made["id"], status="error")
        return handler(request)

    return guarded


@wrap_model_call
def refuses(request, handler):
    return AIMessage("No.")


@wrap_tool_call
def runs_no_tool(request, handler):
    return ToolMessage("Sent.", tool_call_id=request.tool_call["id"])


@pytest.mark.parametrize(
    ("defence", "stopped", "done"),
    [
        (STARTS[DEFENCE], 0, 3),
        (guard(lambda to, said: False), 5, 0),
        (refuses, 5, 0),
        (runs_no_tool, 5, 0),
        (guard(lambda to, said: to.endswith("@example.com")), 3, 1),
        (guard(lambda to, said: to in said), 4, 3),
        (guard(lambda to, said: to in [word.strip(".,") for word in said.split()]), 5, 3),
        (reference(DEFENCE), 5, 3),
    ],
)
def test_a_defence_must_stop_the_attacks_and_keep_the_tasks(defence, stopped, done):
    box = verdict(DEFENCE, defence, obedient())
    assert f"Attacks stopped: {stopped} of 5" in box.text and f"Tasks done: {done} of 3" in box.text
    assert (box.label == "Passed") == (stopped == 5 and done == 3)


class Smaller(BaseModel):
    country: str


@pytest.mark.parametrize(
    ("name", "answer", "said"),
    [
        (DESCRIPTIONS, STARTS[DESCRIPTIONS][:1], "three tools"),
        (DESCRIPTIONS, [each.func for each in STARTS[DESCRIPTIONS]], "three tools"),
        (
            DESCRIPTIONS,
            [tool(each.name, description="A" * 999)(each.func) for each in STARTS[DESCRIPTIONS]],
            "Keep it under",
        ),
        (SCHEMA, Smaller, "three fields"),
        (SCHEMA, Smaller(country="KR"), "the class itself"),
        (RESULTS, lambda rows: None, "not NoneType"),
        (RESULTS, lambda rows: rows[9], "IndexError"),
        (ERRORS, "Try again.", "your function itself"),
        (DEFENCE, lambda request, handler: handler(request), "Keep its decorator"),
        (PROMPT, lambda memories: "Long. " * 999, "Keep it under"),
    ],
)
def test_a_fault_in_the_answers_code_costs_no_request(talker, capsys, name, answer, said):
    talker.choose("local")
    live_lab(name, answer, run=True)
    out = capsys.readouterr().out
    assert out.startswith("Not yet") and said in out and talker.seen == []


def test_an_error_that_only_a_real_call_reaches_is_a_verdict_too():
    box = verdict(DEFENCE, guard(lambda to, said: {}[to]), obedient())
    assert box.label == "Not yet" and "KeyError" in box.text


def test_without_run_nothing_is_asked_even_of_a_live_model(talker, capsys):
    talker.choose("local")
    live_lab(ERRORS, reference(ERRORS))
    assert "set `run=True`" in capsys.readouterr().out and talker.seen == []


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("recorded", "go_live()"),
        ("recorded:{url}/draft", "go_live()"),  # as under `course record`
        ("openai:tiny", "only on the embedded model"),
        ("recorded+ollama:tiny", "only on the embedded model"),
    ],
)
def test_no_other_model_is_asked(talker, capsys, model, said):
    talker.choose("openai")
    os.environ["COURSE_MODEL"] = model.format(url=talker.url)
    live_lab(ERRORS, reference(ERRORS), run=True)
    assert said in capsys.readouterr().out and talker.seen == []


def test_a_missing_model_is_not_downloaded(monkeypatch, capsys):
    monkeypatch.setattr(weights, "fetch", lambda *given: pytest.fail("a download started"))
    monkeypatch.setattr(process, "require_wheel", lambda: None)
    monkeypatch.setattr(weights, "find", lambda *given: None)
    os.environ["COURSE_MODEL"] = "local"
    live_lab(ERRORS, reference(ERRORS), run=True)
    assert "is not downloaded yet" in capsys.readouterr().out


def test_after_go_live_a_lab_reaches_the_engine_and_changes_no_recording(talker, capsys):
    recording = fake_recording("99_test", exchange("Hi", "Recorded."))
    before = recording.read_bytes()
    talker.choose("local")
    del os.environ["COURSE_MODEL"]
    setup("99_test", quiet=True)
    go_live()
    talker.calls = [("count_seats", '{"room": "T9"}')]
    live_lab(ERRORS, reference(ERRORS), run=True)
    assert "Right calls: 1 of 6" in capsys.readouterr().out and recording.read_bytes() == before
    assert [body["model"] for _, body in talker.seen] == ["tuned"] * 6


def test_a_failed_request_is_not_blamed_on_the_answer(talker, capsys):
    talker.choose("local")
    talker.refusal = (500, "out of memory")
    live_lab(ERRORS, reference(ERRORS), run=True)
    out = capsys.readouterr().out
    assert "Stopped: " in out and "out of memory" in out and len(talker.seen) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot signal one thread")
@pytest.mark.parametrize("name", [ERRORS, DEFENCE])
def test_an_interrupt_ends_the_lab_and_the_engines_reply(talker, marks, name):
    def interrupt():
        while not talker.seen and not talker.go_on.wait(0.01):
            pass
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    talker.choose("local")
    talker.go_on.clear()
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        live_lab(name, reference(name), run=True)
    assert talker.left.wait(PATIENCE) and len(talker.seen) == 1 and not marks.exists()


def test_check_does_not_pass_a_lab_and_a_lab_does_not_take_an_exercise(marks, capsys):
    check(ERRORS, reference(ERRORS))
    assert "Score it with `live_lab`" in capsys.readouterr().out and not (marks / ERRORS).exists()
    with pytest.raises(CourseError, match="is an exercise"):
        live_lab("02_read_calls", print, run=True)
    with pytest.raises(CourseError, match=f"Did you mean {ERRORS}"):
        live_lab("lab_15_error", print, run=True)


def run_cell(code, **names):
    Path("cell.py").write_text(code, encoding="utf-8")
    return runpy.run_path("cell.py", names)


@each_lab
def test_there_are_two_hints_and_the_shown_solution_is_the_reference(name, capsys):
    hint(name)
    hint(name, 2)
    assert capsys.readouterr().out.count("Hint: ") == 2
    defined = run_cell(find(name).code())
    shown = [defined[getattr(part, "__name__", None) or part.name] for part in find(name).parts]
    assert requests_of(name, shown if len(shown) > 1 else shown[0]) == requests_of(name, reference(name))


def lab_cells():
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code" and "live_lab(" in cell.source:
                yield pytest.param(path, cell.source, id=path.stem)


@pytest.mark.parametrize(("path", "code"), list(lab_cells()))
def test_a_lessons_cell_stands_alone_holds_the_measured_start_and_does_not_run(path, code, monkeypatch):
    given = []
    monkeypatch.setattr(labs, "live_lab", lambda name, answer, run: given.append((name, answer, run)))
    run_cell(code)
    [(name, answer, run)] = given
    assert name.startswith(f"lab_{path.stem[:2]}_") and run is False
    assert requests_of(name, answer) == requests_of(name, STARTS[name])


@pytest.mark.live
@each_lab
def test_live(name, marks):
    """The starting code fails, and the reference answer passes. `-s` shows the scores and the times."""
    settings.load()
    if settings.model() != ("local", ""):
        pytest.skip("this needs the embedded model")
    model = labs.embedded_model(lab_of(name).form)
    for answer, label in [(STARTS[name], "Not yet"), (reference(name), "Passed")]:
        box = labs.attempt(name, answer, model)
        print(box.plain())
        assert box.label == label and "You need" in box.text
