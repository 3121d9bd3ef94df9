import json
from collections import Counter
from pathlib import Path
from unicodedata import normalize

import pytest
from langchain_core.messages import AIMessage

from course_cli import main
from course_runtime.replies.recordings import Recording
from course_runtime.replies.sources import replayed
from course_utils import CourseError, ScriptedModel, call, data_path, models, session
from course_utils.evaluation import Case, evaluate, interval, load_cases, verdict

TOOL = {"name": "forecast", "parameters": {"type": "object", "properties": {"city": {}, "days": {}}}}
LINE = {"question": "서울 날씨?", "calls": [{"name": "forecast", "args": {"city": "Seoul"}}], "tools": [TOOL]}
CLEAR = "\x1b[2J wiped"


def saved(text, encoding="utf-8"):
    Path("cases.jsonl").write_bytes(text.encode(encoding))
    return "cases.jsonl"


def test_the_courses_own_cases():
    cases = load_cases()
    assert Counter(case.category for case in cases) == dict.fromkeys(
        ["single", "choice", "parallel", "no_tool"], 25
    )
    assert Counter(case.split for case in cases) == {"tune": 40, "test": 60}
    assert len({case.question for case in cases}) == 100


@pytest.mark.parametrize(
    ("wanted", "made", "result"),
    [
        ([{"city": "Oslo"}], [{"city": " oslo", "days": 2}], "right"),
        ([{"days": 3}], [{"days": 3.0}], "right"),
        ([{"city": normalize("NFD", "서울")}], [{"city": "서울"}], "right"),
        ([{"city": {"시": "Évry"}}], [{"city": {normalize("NFD", "시"): normalize("NFD", "évry")}}], "right"),
        ([{"days": 3}], [{"days": "3"}], "wrong arguments"),
        ([{"days": 1}], [{"days": True}], "wrong arguments"),
        ([{"city": "Oslo"}], [{"city": "Oslo", "hours": 2}], "wrong arguments"),
        ([{"city": {"any_of": ["Seoul", "서울"]}}], [{"city": "서울"}], "right"),
        (
            [{"city": "Oslo"}, {"city": "Oslo", "days": 2}],
            [{"city": "Oslo", "days": 2}, {"city": "Oslo"}],
            "right",
        ),
        ([{"city": "Oslo"}, {"city": "Oslo"}], [{"city": "Oslo"}, {"city": "Lima"}], "wrong arguments"),
        ([{"city": "Oslo"}, {"city": "Lima"}], [{"city": "Oslo"}], "wrong tools"),
        ([{"city": "Oslo"}], [], "no call"),
        ([], [{"city": "Oslo"}], "needless call"),
        ([], [], "right"),
    ],
)
def test_verdict(wanted, made, result):
    case = Case(question="?", tools=[TOOL], calls=[{"name": "forecast", "args": args} for args in wanted])
    assert verdict(case, AIMessage("", tool_calls=[call("forecast", **args) for args in made])) == result


def test_interval():
    assert interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    line = json.dumps(LINE, ensure_ascii=False)
    cases = load_cases(saved(f"{line}\r\n\r\n{line} \r\n", encoding))
    assert [(case.id, case.question) for case in cases] == [
        ("line 1", "서울 날씨?"),
        ("line 3", "서울 날씨?"),
    ]


def test_rare_letters_are_kept_and_an_old_code_page_is_refused():
    line = json.dumps(LINE | {"question": "毒懂嫉大" * 9}, ensure_ascii=False)
    assert load_cases(saved(line))[0].question == "毒懂嫉大" * 9
    with pytest.raises(CourseError, match="Save it again as UTF-8"):
        load_cases(saved(json.dumps(LINE, ensure_ascii=False), "cp949"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{'question': 1}", "not JSON"),
        ("[1]", "valid dictionary"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps(LINE | {"question": ""}), "question: String should have at least 1"),
        (json.dumps(LINE | {"expected": []}), "expected: Extra inputs"),
        (json.dumps(LINE | {"calls": [{"name": "other"}]}), "not among its tools"),
        (
            json.dumps(LINE | {"calls": [{"name": "forecast", "args": {"town": 1}}]}),
            "no argument called town",
        ),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(CourseError, match=f"Line 2 of cases.jsonl: .*{cause}"):
        load_cases(saved(f"{json.dumps(LINE)}\n{line}"))


@pytest.mark.parametrize(
    ("tool", "extra"),
    [
        ({"type": "function", "function": TOOL}, {}),
        ({"type": "function", "function": TOOL | {"strict": True}}, {"strict": True}),
        (TOOL | {"type": "function", "strict": False, "description": None}, {"strict": False}),
    ],
)
def test_tools_as_openai_writes_them(tool, extra):
    [case] = load_cases(saved(json.dumps(LINE | {"tools": [tool]})))
    assert case.schemas == [TOOL | {"description": ""} | extra]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(indent):
    cases = load_cases(saved("\n" + json.dumps([LINE, LINE], indent=indent)))
    assert [(case.id, case.question) for case in cases] == [(f"case {n}", "서울 날씨?") for n in (1, 2)]
    with pytest.raises(CourseError, match="Case 2 of cases.jsonl: question"):
        load_cases(saved(json.dumps([LINE, {}], indent=indent)))
    with pytest.raises(CourseError, match="Line 3 of cases.jsonl: not JSON"):
        load_cases(saved(f"[\n{json.dumps(LINE)}\n{json.dumps(LINE)}\n]"))


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("cases.txt", "question,calls\nHi,[]", "utf-8-sig"),
        ("cases.jsonl", '"question";"calls"', "utf-8"),
        ("cases.tsv", "질문\t도구", "utf-16"),
    ],
)
def test_a_csv_is_named_as_one(name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    with pytest.raises(CourseError, match="CSV cannot be read"):
        load_cases(name)


def expecting(value, rule):
    schema = {"type": "object", "properties": {"a": rule, "b": {}}, "required": ["a", "b"]}
    tool = {"name": "f", "parameters": schema | {"$defs": {"count": {"type": "integer"}}}}
    return saved(
        json.dumps({"question": "?", "calls": [{"name": "f", "args": {"a": value}}], "tools": [tool]})
    )


@pytest.mark.parametrize(
    ("value", "rule", "cause"),
    [
        ({"any_of": "Seoul"}, {}, 'not as {"any_of": "Seoul"}'),
        ({"any_of": []}, {}, "several right values"),
        ({"any_of": [1], "or": 2}, {}, "several right values"),
        ([{"anyOf": ["a"]}], {}, 'not as {"anyOf"'),
        ({"one_of": ["a"]}, {}, 'not as {"one_of"'),
        ("3", {"$ref": "#/$defs/count"}, "'3' is not of type 'integer'"),
        ({"any_of": [30, 40]}, {"maximum": 7}, "30 is greater than"),
        ("kelvin", {"enum": ["celsius"]}, "is not one of"),
        ("3 May", {"pattern": "^[0-9-]+$"}, "does not match"),
        ([1, "a"], {"items": [{}, {"type": "number"}]}, "not of type 'number'"),
    ],
)
def test_a_fault_in_a_case_is_named_before_the_model_is_asked(value, rule, cause, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODEL", "ollama:scripted")
    monkeypatch.setattr(models, "get_model", lambda: pytest.fail("The model was asked."))
    assert main(["eval", expecting(value, rule)]) == 1
    said = capsys.readouterr().err
    assert "Line 1 of" in said and cause in said


@pytest.mark.parametrize(
    ("value", "rule", "made"),
    [
        ("Celsius", {"anyOf": [{"enum": ["celsius"]}, {"type": "null"}]}, "celsius"),
        ("usd", {"const": "USD", "pattern": "^[A-Z]+$"}, "USD"),
        ({"any_of": ["3", 3]}, {"type": "integer"}, 3),
        ([{"n": {"any_of": [1, 2]}}], {"items": {"properties": {"n": {"type": "integer"}}}}, [{"n": 2}]),
        ([{"any_of": ["x", 1]}] * 40, {"items": {"type": "integer"}}, [1] * 40),
    ],
)
def test_a_case_that_can_be_met_is_not_refused(value, rule, made):
    [case] = load_cases(expecting(value, rule))
    assert verdict(case, AIMessage("", tool_calls=[call("f", a=made, b=0)])) == "right"


def test_a_case_may_expect_null_and_an_argument_of_a_branch():
    branches = [{"properties": {name: {}}, "required": [name]} for name in ("city", "zip")]
    parameters = {"properties": {"days": {"type": "integer", "nullable": True}}, "oneOf": branches}
    calls = [{"name": "f", "args": {"city": "Seoul", "days": None}}]
    [case] = load_cases(
        saved(json.dumps(LINE | {"calls": calls, "tools": [{"name": "f", "parameters": parameters}]}))
    )
    assert verdict(case, AIMessage("", tool_calls=[call("f", city="Seoul", days=None)])) == "right"


def test_parameters_that_are_not_json_schema_are_pointed_out_and_still_scored(monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODEL", "ollama:scripted")
    monkeypatch.setattr(models, "get_model", lambda: ScriptedModel([call("f", a=1.5)]))
    assert main(["eval", expecting(1.5, {"type": "float"})]) == 0
    said = capsys.readouterr().out
    assert "parameters of f are not valid JSON Schema" in said and "1/1" in said


@pytest.mark.parametrize("reply", [CLEAR, call(CLEAR), call("forecast", **{CLEAR: 1}), OSError(CLEAR)])
def test_a_model_cannot_send_the_terminal_a_command(reply, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODEL", "ollama:scripted")
    monkeypatch.setattr(models, "get_model", lambda: ScriptedModel([reply]))
    main(["eval", saved(json.dumps(LINE))])
    said = "".join(capsys.readouterr())
    assert "wiped" in said and "\x1b" not in said


def test_model_calls_are_counted():
    [result] = evaluate(ScriptedModel([call("forecast", city="Seoul")]).bind_tools, [Case(**LINE)])
    assert (result.verdict, result.model_calls) == ("right", 1)


@pytest.mark.parametrize(
    ("replies", "status", "said"),
    [
        ([call("forecast", city="Seoul")] * 2, 0, "Good enough for this course: 100%"),
        ([call("forecast", city="Seoul"), "Sunny."], 0, "Not good enough for this course: 50%"),
        ([call("forecast", city="Seoul"), ConnectionError("gone")], 1, "Stopped after 1 of 2 cases"),
    ],
)
def test_the_command(replies, status, said, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODEL", "ollama:scripted")
    monkeypatch.setattr(models, "get_model", lambda: ScriptedModel(replies))
    assert main(["eval", saved(f"{json.dumps(LINE)}\n" * 2)]) == status
    assert said in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    "flags", ["--split test --careful", "--hard --careful", "--tasks", "--tasks --stepwise"]
)
def test_with_no_live_model_the_lessons_recording_is_scored(flags, capsys):
    assert main(["eval", *flags.split()]) == 0
    assert "recorded replies of local:SmolLM3" in capsys.readouterr().out


@pytest.mark.parametrize("question", ["서울 날씨?", "Will it rain in Lisbon over the next 3 days?"])
def test_your_own_cases_need_a_live_model(question, capsys):
    assert main(["eval", saved(json.dumps(LINE | {"question": question}))]) == 1
    assert "need a live model. Set COURSE_MODEL=local" in capsys.readouterr().err


def test_under_recorded_plus_no_reply_is_replayed(monkeypatch, capsys):
    class Silent:
        about = Recording(model="ollama:silent")

        def reply(self, request):
            yield from replayed({"content": "Live words.", "input_tokens": 9, "output_tokens": 3})

    monkeypatch.setenv("COURSE_MODEL", "recorded+ollama:silent")
    monkeypatch.setattr(session, "live_source", lambda provider, name: Silent())
    assert main(["eval", saved(load_cases()[0].model_dump_json())]) == 0  # lesson 18 recorded this one
    assert "no call: 'Live words.'" in capsys.readouterr().out


def test_your_own_tasks(monkeypatch, capsys):
    tool = {"name": "drop", "description": "Drop a row.", "arguments": {"n": {"type": "integer"}}}
    task = {"question": "Drop 1.", "calls": [{"name": "drop", "args": {"n": 1}}]}
    domain = {
        "name": "rows",
        "tables": {"rows": [{"n": 1}, {"n": 2}]},
        "tools": [tool | {"action": "delete", "table": "rows", "match": ["n"]}],
        "tasks": [task, task],
    }
    replies = [call("drop", n=1), "Done.", call("drop", n=2), CLEAR]
    monkeypatch.setenv("COURSE_MODEL", "ollama:scripted")
    monkeypatch.setattr(models, "get_model", lambda: ScriptedModel(replies))
    assert main(["eval", "--tasks", saved(json.dumps(domain))]) == 0
    said = capsys.readouterr().out
    assert "rows-2: wrong write: drop(n=2)" in said and "wrong write: 1 of 2" in said and "\x1b" not in said


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--stepwise", "Add --tasks"),
        ("--tasks --careful", "cannot be used with --tasks"),
        ("--hard mine.jsonl", "not both"),
        ("--split tests", "The splits are: test, tune"),
    ],
)
def test_flags_that_cannot_work(flags, said, capsys):
    assert main(["eval", *flags.split()]) == 1
    assert said in capsys.readouterr().err


def test_the_hard_cases_hold_their_tools_out():
    hard = load_cases(data_path("eval/hard.jsonl"))
    assert Counter((case.split, case.category) for case in hard) == {
        (split, category): 8 for split in ("tune", "test") for category in ("no_tool", "parallel")
    }
    seen = {tool.name for case in [*load_cases(), *hard] if case.split == "tune" for tool in case.tools}
    assert not seen & {tool.name for case in hard if case.split == "test" for tool in case.tools}
