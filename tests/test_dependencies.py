"""Whatever the package imports is declared, and not just installed with something else."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parent.parent


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = project["dependencies"] + project["optional-dependencies"]["lab"]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    files = [*ROOT.glob("course_*/**/*.py"), *ROOT.glob("notebooks/scripts/*.py")]
    code = "\n".join(path.read_text(encoding="utf-8") for path in files)
    imported = set(re.findall(r"^ *(?:from|import) (\w+)", code, re.M))
    homes = packages_distributions()
    outside = (imported & homes.keys()) - sys.stdlib_module_names - {"google"}  # Colab's own
    assert "httpx" in outside
    for name in sorted(outside):  # a name may be that of a package which only installs the real one
        assert declared & set(map(canonicalize_name, [name, *homes[name]])), f"Declare {name}."
