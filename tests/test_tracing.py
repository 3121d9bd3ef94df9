"""Tracing is off or announced, under each name that LangSmith reads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from langchain_core.runnables import RunnableLambda
from langsmith.utils import tracing_is_enabled
from mock_ollama import serving

from course_utils import settings, setup

SCRIPT = """
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers
from course_utils import get_model, setup

setup("00_setup", quiet=True)
get_model(), get_model()
RunnableLambda(str).invoke(1)
wait_for_all_tracers()
"""
KEY = "lsv2_pt_a1b2c3d4e5f6"
SWITCHES = [f"{start}_TRACING{end}" for start in ("LANGSMITH", "LANGCHAIN") for end in ("", "_V2")]


@pytest.fixture(autouse=True)
def langsmith(clean_slate):
    with serving() as mock:
        os.environ["LANGSMITH_ENDPOINT"] = mock.url
        mock.canned |= {"/info": (200, {}), "/runs/multipart": (202, {}), "/runs/batch": (202, {})}
        yield mock


def write(*lines):
    Path(".env").write_text("\n".join(lines), encoding="utf-8")


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("in_file", [True, False])
def test_it_follows_each_edit_of_the_key(switch, in_file, langsmith, capsys):
    lines = [f"{switch}=true"] if in_file else []
    if not in_file:
        os.environ[switch] = "true"
    for key, said in [
        ("<your-api-key>", "placeholder"),
        ("", "not set"),
        (KEY, langsmith.url),
        ("키", "off"),
    ]:
        write(*lines, f"{switch[:9]}_API_KEY={key}")
        for _ in range(2):
            setup("00_setup")
            output = capsys.readouterr().out
            assert tracing_is_enabled() == (key == KEY) == ("Tracing:     ON" in output)
            assert said in output and f"{switch} (from" in output and KEY not in output
    assert RunnableLambda(str).invoke(1) == "1"  # LANGCHAIN_TRACING alone would raise here


def test_removing_the_line_stops_it(capsys):
    write("LANGSMITH_TRACING=true", f"LANGSMITH_API_KEY={KEY}")
    settings.load()
    assert tracing_is_enabled()
    write(f"LANGSMITH_API_KEY={KEY}")
    setup("00_setup")
    assert not tracing_is_enabled() and "Tracing" not in capsys.readouterr().out


@pytest.mark.parametrize("key", ["your-api-key", KEY])
def test_a_script_uploads_only_after_saying_so(key, langsmith):
    write("LANGSMITH_TRACING=true", f"LANGSMITH_API_KEY={key}")
    said = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stderr
    assert said.count("Tracing: ON" if key == KEY else "Tracing: off") == 1
    assert any(path.startswith("/runs") for path, _ in langsmith.seen) == (key == KEY)
