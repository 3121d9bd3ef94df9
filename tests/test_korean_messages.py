"""With COURSE_LANG=ko, a learner reads Korean, and a model still reads English."""

import os
import re
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI
from mock_ollama import exchange, fake_recording, serving, silent_port

from course_cli import main
from course_utils import CourseError, call, get_model, paths, service, settings, setup
from course_utils.errors import UNRECORDED
from course_utils.failures import explain
from course_utils.language import CATALOGUES, read, width
from course_utils.tools import get_team_members, web_search

ROOT = Path(__file__).resolve().parent.parent
KOREAN = re.compile("[가-힣]")


@pytest.fixture(autouse=True)
def korean(clean_slate):
    os.environ["COURSE_LANG"] = "ko"


def failure(model):
    with pytest.raises(Exception) as caught:
        model.invoke("Bye")
    return explain(caught.value)


@pytest.mark.parametrize("client", ["ollama", "openai"])
def test_an_unrecorded_request(client):
    fake_recording("demo", exchange("Hi", "Hello."))
    setup("demo", quiet=True)
    said = failure(get_model() if client == "ollama" else ChatOpenAI(**service("openai")))
    assert said.startswith("이 요청에는 저장된 응답이 없습니다.") and "go_live()" in said
    assert UNRECORDED in said  # programs look for the English


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"COURSE_MODEL": "qwen3"}, "COURSE_MODEL의 값이 'qwen3'입니다(설정 위치: 환경 변수)"),
        ({"COURSE_MODEL": "openai:x"}, "OPENAI_API_KEY 설정이 없습니다"),
        ({"COURSE_MODEL": "openai:x", "OPENAI_API_KEY": "your-key-here"}, "아직 예시 값입니다"),
    ],
)
def test_a_bad_setting_or_a_missing_key(values, expected):
    os.environ.update(values)
    with pytest.raises(CourseError, match=re.escape(expected)):
        get_model()


def test_a_mistake_in_the_file_that_chooses_the_language():
    del os.environ["COURSE_LANG"]
    Path(".env").write_text("COURSE_LANG=ko\nCOURSE_MODEL: local\n", encoding="utf-8")
    with pytest.raises(CourseError, match="2번째 줄은 NAME=value 형식이"):
        settings.load()


def test_ollama_is_not_running():
    with silent_port() as url, pytest.raises(CourseError, match="Ollama가 응답하지 않습니다"):
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=url)
        get_model()


@pytest.mark.parametrize(("checkout", "command"), [(True, "python start.py pull"), (False, "course pull")])
def test_a_model_that_is_not_pulled(monkeypatch, checkout, command):
    monkeypatch.setattr(paths, "is_checkout", lambda folder: checkout and folder == paths.SHIPPED)
    with serving() as mock, pytest.raises(CourseError, match=f"tiny 모델이 없습니다.*`{command}`"):
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=mock.url)
        get_model()


def test_a_failure_behind_the_course_server_is_explained_once():
    os.environ["COURSE_MODEL"] = "local"
    assert failure(get_model()).startswith("SmolLM3-3B 모델을 아직 다운로드하지 않았습니다.")


@pytest.mark.parametrize(
    ("model", "status", "last"), [("recorded", 0, "모든 검사를"), ("x", 1, "실패한 항목을")]
)
def test_doctor_is_korean_and_aligned(capsys, model, status, last):
    os.environ["COURSE_MODEL"] = model
    assert main(["doctor"]) == status
    *rows, _, summary = capsys.readouterr().out.splitlines()
    assert summary.startswith(last)
    starts = [re.match(r"(정상|참고|실패|-) +(도구 호출|\S+) +", row) for row in rows]
    assert {start and width(start[0]) for start in starts} == {17}


def test_the_table_of_eval_is_korean_and_aligned(capsys):
    assert main(["eval", "--split", "test"]) == 0
    output = capsys.readouterr().out
    heading, *rows = re.findall(r"(?m)^\S+ +(?:정답 +비율|\d+/\d+ +\d+%)", output)
    assert heading.startswith("범주") and {width(row) for row in rows} == {width(heading)}


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        (web_search, {"query": "tools"}, "TAVILY_API_KEY is not set."),
        (get_team_members, {"team": "Enginering"}, "There is no team called"),
    ],
)
def test_the_error_result_of_a_tool_stays_english(tool, arguments, expected):
    os.environ.update(COURSE_MODEL="ollama:tiny", COURSE_SERVICES="live")
    result = tool.invoke(call(tool.name, **arguments) | {"id": "1", "type": "tool_call"})
    assert result.status == "error" and expected in result.text and not KOREAN.search(result.text)


def test_the_troubleshooting_page_quotes_real_korean_messages():
    messages = "\n".join(text for file in CATALOGUES.glob("ko/messages/*.po") for text in read(file).values())
    page = (ROOT / "docs/ko/troubleshooting.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"(?m)^\| (.*?) \|", page)
    quoted = [text for cell in first_cells for text in re.findall("`(.*?)`", cell) if KOREAN.search(text)]
    assert quoted and [text for text in quoted if text not in messages] == []


@pytest.mark.parametrize("name", ["doctor", "engine", "eval", "lab", "new", "progress", "pull"])
def test_a_learners_command_explains_each_argument_in_korean(name):
    parser = ArgumentParser(add_help=False)
    import_module("course_utils.cli" if name == "new" else f"course_cli.{name}").arguments(parser)
    assert [action.dest for action in parser._actions if not KOREAN.search(action.help)] == []
