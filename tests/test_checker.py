"""The judge itself, on an exercise made for these tests."""

import runpy
import signal
import sys
import threading
from pathlib import Path

import pytest
from langchain_core.language_models import GenericFakeChatModel

from course_cli import book
from course_runtime import threads
from course_runtime.files import write_whole
from course_utils import CourseError, check, exercises, hint, solution
from course_utils.exercises import checker, trial
from course_utils.exercises.checker import judge

NAME = "99_double"
IMPORTS = (
    "import asyncio, time, threading; from concurrent.futures import ThreadPoolExecutor; "
    "from langchain.agents import create_agent; from langchain_core.tools import tool; "
    "from course_utils import ScriptedModel, call\n"
)
EXERCISE = """
import asyncio

from course_utils.exercises.checker import exercise, expect, require, run_async, trying


def double(number):
    return 2 * number


@exercise("99_double", double, hint="Multiply <b>.")
def check_double(answer, rng):
    for number in (0, 21):
        with trying(f"double({number})"):
            got = answer(number)
            got = run_async(got) if asyncio.iscoroutine(got) else got
            require(got is not None, "Return a number.")
        expect(f"double({number})", 2 * number, got)
"""


def double(number):
    return 2 * number


@pytest.fixture(autouse=True)
def doubling():
    write_whole(Path("exercises/lesson_99.py"), EXERCISE)
    checker.find(NAME)


def cell(code, **names):
    """The `double` that a learner's cell defines."""
    path = Path("cell.py").resolve()
    path.write_text(IMPORTS + code, encoding="utf-8")
    return runpy.run_path(str(path), names, run_name="__main__")["double"]


def test_only_a_right_answer_is_marked_as_solved(capsys):
    check(NAME, lambda number: number)
    assert "Input:    double(21)\n  Expected: 42\n  Got:      21" in capsys.readouterr().out
    assert Path(".course/tried/99_double").exists() and not Path(".course/solved").exists()
    check(NAME, double)
    assert Path(".course/solved/99_double").exists()


def test_a_hint_and_a_solution_are_shown(capsys):
    hint(NAME)
    solution(NAME)
    assert capsys.readouterr().out == "Hint: Multiply <b>.\ndef double(number):\n    return 2 * number\n"


def test_code_in_a_hint_is_formatted_in_a_notebook_in_a_terminal_and_on_the_site(monkeypatch):
    monkeypatch.setattr(checker.find(NAME), "hint", "Return `a < b`.")
    monkeypatch.setattr(exercises, "publish", (drawn := {}).update)
    hint(NAME)
    assert drawn["text/plain"] == "Hint: Return 'a < b'."
    for html in (drawn["text/html"], book._help(NAME)):
        assert ">a &lt; b</code>." in html and "`" not in html


def test_code_in_a_verdict_is_formatted_but_a_learners_backticks_stay(monkeypatch):
    def wants_a_name(answer, rng):
        checker.expect("`x`", "x", answer("`x`"), "Use `a < b`.")

    monkeypatch.setattr(checker.find(NAME), "check", wants_a_name)
    monkeypatch.setattr(checker.find(NAME), "parts", [lambda text: "x"])
    monkeypatch.setattr(exercises, "publish", (drawn := {}).update)
    check(NAME, lambda text: text)
    assert drawn["text/plain"].startswith("Not yet: Use `a < b`.\n")
    assert ">a &lt; b</code>." in drawn["text/html"] and drawn["text/html"].count("`x`") == 2


def test_an_answer_that_raises_is_shown_its_input_line_and_prints():
    answer = cell("def double(n):\n    print('n is', n)\n    return {0: 0}[n]")
    assert judge(NAME, answer) == (
        "wrong",
        "Trying your answer raised KeyError: 21\nInput:    double(21)\n"
        "At line 4, in double: return {0: 0}[n]\nYou printed:\nn is 21",
    )


def test_a_wrong_result_is_shown_with_the_line_that_returned_it():
    answer = cell("def double(n):\n    print(n)\n    if n:\n        return 1\n    return 0")
    assert judge(NAME, answer)[1].endswith(
        "Got:      1\nEnded at line 5, in double: return 1\nYou printed:\n21"
    )


def test_the_line_that_ended_an_earlier_call_is_not_blamed():
    make = cell("def double():\n    return lambda n: n")

    def check_what_it_makes():
        with checker.trying("double()"):
            made = make()
        with checker.trying("21"):
            checker.require(made(21) == 42, "Double it.")

    assert trial.run(check_what_it_makes, make.__code__, 20).failure == "Double it.\nInput:    21"


def test_a_broken_rule_is_shown_with_its_input():
    message = "Return a number.\nInput:    double(0)\nEnded at line 3, in double: 2 * n"
    assert judge(NAME, cell("def double(n):\n    2 * n")) == ("wrong", message)


def test_prints_are_capped_and_hold_no_key(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret-secret")
    _, message = judge(NAME, cell("def double(n):\n    print('secret-secret', 'x' * 10**6)\n    return n"))
    assert "You printed:\n<SOME_API_KEY> xxx" in message
    assert len(message) < 1200


@pytest.mark.parametrize("body", ["raise SystemExit", "raise KeyboardInterrupt", "return double(n)"])
def test_no_exception_stops_the_notebook(body):
    assert judge(NAME, cell(f"def double(n):\n    {body}"))[1].startswith("Trying your answer raised")


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("def double(n):\n    raise NotImplementedError", "not attempted"),
        ("async def double(n):\n    raise NotImplementedError()", "not attempted"),
        ('@tool\ndef double(n: int):\n    "Double it."\n    raise NotImplementedError', "not attempted"),
        ("class double:\n    pass", "not attempted"),
        ("def double(n):\n    if n >= 0:\n        return 2 * n\n    raise NotImplementedError", "right"),
        ("def double(n):\n    return 2 * n\n    raise NotImplementedError", "right"),
        ("def double(n):\n    if n == 0:\n        return 0\n    raise NotImplementedError", "wrong"),
        ("def double(n):\n    print(n)\n    raise NotImplementedError", "wrong"),
    ],
)
def test_only_the_stub_is_not_attempted(code, verdict):
    assert judge(NAME, cell(code))[0] == verdict


@pytest.mark.parametrize(
    "body",
    [
        "model.invoke('Hi')",
        "list(model.stream('Hi'))",
        "model.batch(['Hi', 'Hello'])",
        "asyncio.run(model.ainvoke('Hi'))",
        "asyncio.run(anext(model.astream('Hi')))",
        "ThreadPoolExecutor().submit(model.invoke, 'Hi').exception()",
        "create_agent(model).invoke({'messages': 'Hi'})",
        "while True:\n        try: model.invoke('Hi')\n        except: pass",
    ],
)
def test_only_a_scripted_model_is_reached(body, caplog):
    model = GenericFakeChatModel(messages=iter(["first", "second"]))
    verdict, message = judge(NAME, cell(f"def double(n):\n    {body}\n    return 2 * n", model=model))
    assert verdict == "wrong"
    assert message.startswith("Use the model that is passed in")
    assert "Input:    double(0)" in message
    assert not caplog.records
    assert model.invoke("Hi").text == "first"


STUBBORN = """
    while True:
        try:
            while True:
                try:
                    {wait}
                except:
                    pass
        except:
            continue
"""
ENDLESS = {
    "plain": "def double(n):\n    while True: pass",
    "printing": "def double(n):\n    while True:\n        print(n)",
    "bare except": "def double(n):" + STUBBORN.format(wait="time.sleep(0.01)"),
    "errors kept": """def double(n):
    errors = []
    while True:
        try:
            time.sleep(0.01)
        except BaseException as error:
            errors.append(error)
""",
    "async, busy": "async def double(n):" + STUBBORN.format(wait="sum(range(100))"),
    "async, waiting": "async def double(n):" + STUBBORN.format(wait="await asyncio.sleep(0.01)"),
    "in tools": '@tool\ndef spin():\n    "Spin."'
    + STUBBORN.format(wait="sum(range(100))")
    + "agent = create_agent(ScriptedModel([[call('spin'), call('spin')]]), [spin])\n"
    + "def double(n):\n    agent.invoke({'messages': 'Go'})",
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_loop_gets_a_verdict_and_ends(kind, monkeypatch, caplog):
    answer, older = cell(ENDLESS[kind]), set(threading.enumerate())
    with monkeypatch.context() as patch:
        patch.setattr(checker, "SECONDS", 0.3)
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a script's background job
        try:
            verdict, message = judge(NAME, answer)
        finally:
            signal.signal(signal.SIGINT, handler)
    assert verdict == "wrong"
    assert "Does every loop end?\nInput:    double(0)" in message
    for thread in set(threading.enumerate()) - older:
        thread.join(30)
        assert not thread.is_alive()
    assert not caplog.records
    assert judge(NAME, double)[0] == "right"


def test_the_time_that_a_library_takes_to_import_is_not_counted(monkeypatch):
    write_whole(Path("site-packages/slow_library.py"), "import time; time.sleep(2)")
    monkeypatch.syspath_prepend("site-packages")
    monkeypatch.setattr(checker, "SECONDS", 1)
    assert judge(NAME, cell("def double(n):\n    import slow_library\n    return 2 * n"))[0] == "right"


def test_an_endless_loop_in_the_learners_own_module_is_counted(monkeypatch):
    write_whole(Path("mine/spinning.py"), "while True: pass")
    monkeypatch.syspath_prepend("mine")
    monkeypatch.setattr(checker, "SECONDS", 0.3)
    assert "Does every loop end?" in judge(NAME, cell("def double(n):\n    import spinning"))[1]


def test_a_tools_error_result_is_shown_even_if_the_answer_drops_it():
    code = (
        "from course_utils.tools import calculator\n"
        "def double(n):\n    return len(calculator.invoke(call('calculator', expression='1 / 0')).text)"
    )
    assert "\nThe last error result was: " in judge(NAME, cell(code))[1]


def test_a_thread_that_the_learner_started_earlier_goes_on(monkeypatch):
    monkeypatch.setattr(checker, "SECONDS", 0.1)
    done, ended = threading.Event(), []

    def serve():
        while not done.wait(0.01):
            pass
        ended.append("in its own time")

    thread = threading.Thread(target=serve)
    thread.start()
    judge(NAME, cell(ENDLESS["plain"]))
    done.set()
    thread.join()
    assert ended == ["in its own time"]


def test_interrupt_stops_the_check_and_the_answer():
    answer = cell(
        "import _thread\ndef double(n):\n    _thread.interrupt_main()" + STUBBORN.format(wait="n += 1")
    )
    older, output = set(threading.enumerate()), sys.stdout
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            judge(NAME, answer)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not threads.running(older)
    assert sys.stdout is output


@pytest.mark.parametrize("function", [hint, solution, lambda name: check(name, NAME)])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        (double, 'in quotes, such as "99_double"'),
        (3, "in quotes"),
        ([NAME], "in quotes"),
        ("99_duble", "Did you mean 99_double"),
        ("", r"in the check\(...\) line"),
    ],
)
def test_a_wrong_name_gets_advice(function, name, advice):
    with pytest.raises(CourseError, match=advice):
        function(name)


@pytest.mark.parametrize("answer", ["double", 42])
def test_a_name_or_a_result_in_place_of_the_answer_gets_advice(answer):
    assert "function or class itself" in judge(NAME, answer)[1]


@pytest.mark.parametrize("step", [0, 3, "2"])
def test_a_hint_has_two_steps(step):
    with pytest.raises(CourseError, match="The steps are 1 and 2"):
        hint(NAME, step)
