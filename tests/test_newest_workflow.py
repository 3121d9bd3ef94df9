"""The weekly workflow must really free every pin, or it cannot warn of a breaking release."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent


def requirements(text):
    return [Requirement(line) for line in tomllib.loads(text)["project"]["dependencies"]]


@pytest.mark.skipif(not shutil.which("sed"), reason="needs sed")
def test_every_pin_becomes_a_lower_bound_and_no_marker_changes():
    workflow = (ROOT / ".github/workflows/newest.yml").read_text(encoding="utf-8")
    [script] = re.findall(r"sed -i -E '(.*)' pyproject.toml", workflow)
    text = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    freed = requirements(subprocess.check_output(["sed", "-E", script], input=text, encoding="utf-8"))
    assert [need.name for need in freed if "==" in str(need.specifier)] == []
    assert [need.marker for need in freed] == [need.marker for need in requirements(text)]
