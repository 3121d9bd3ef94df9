"""Windows cannot delete or replace an open file. no_network/sitecustomize.py reports that on any system."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows enforces the rule itself")


def reports(code):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().with_name("no_network"))}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return [line.removeprefix("Windows would refuse ") for line in done.stderr.splitlines()]


def test_each_way_to_lose_an_open_file_is_reported_and_a_closed_file_is_not():
    code = """
import os, shutil, subprocess, sys
open("closed", "w").close(); os.rename("closed", "moved"); os.remove("moved")
with open("deleted", "w"): os.remove("deleted")
with open("replaced", "w"): open("new", "w").close(); os.replace("new", "replaced")
os.mkdir("folder")
with open("folder/inner", "w"): os.rename("folder", "other"); shutil.rmtree("other")
with open("log", "w") as log:
    child = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=-1, stdout=log)
os.remove("log"); child.communicate()
"""
    names = [
        "remove of deleted",
        "rename of replaced",
        "rename of folder",
        "remove of inner",
        "remove of log",
    ]
    assert reports(code) == [f"os.{name}: it is still open" for name in names]


def test_the_package_closes_its_files_before_it_replaces_them_or_clears_its_scratch_folder():
    Path("server.py").write_text("async def app(scope, receive, send): pass", encoding="utf-8")
    code = """
from course_utils import scratch
from course_utils import start_server
from course_runtime.files import write_whole
from course_utils.tools import get_team_members
write_whole(scratch("file"), "old"); write_whole(scratch("file"), "new")
get_team_members.invoke({"team": "sales"})
start_server("server.py")  # left running, with its log open, until Python exits
"""
    assert reports(code) == []
