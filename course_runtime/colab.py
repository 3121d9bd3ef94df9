"""Finishing the install in a running Colab kernel, after a notebook's first cell has got the course alone.

None of the course's requirements is there yet, so this imports only the standard library.
"""

import importlib
import os
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import distributions, requires

# How the names of the packages start that the kernel itself runs on. They stay at Colab's versions.
KERNEL = ("ipy", "jupyter", "notebook", "widgetsnb", "pyzmq", "tornado", "traitlets")


def install_requirements(notice: str) -> None:
    """Print the notice, install what the course requires, and make it usable with no restart."""
    print(notice)
    last_on_path_first = list(distributions())[::-1]
    held = {d.name: d.version for d in last_on_path_first if str(d.name).lower().startswith(KERNEL)}
    before = _loaded()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as pins:
        pins.writelines(f"{name}=={version}\n" for name, version in held.items())
        pins.flush()
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", pins.name]
        command += requires("tool-calling-course") or []  # pip skips those that only an extra asks for
        pip = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    _forget([name for name, _ in before - _loaded()])
    if pip.returncode:
        raise RuntimeError(pip.stderr[-1500:])


def _loaded() -> set[tuple[str, int]]:
    """Each imported module, and when its file last changed."""
    files = {name: getattr(m, "__dict__", {}).get("__file__") for name, m in list(sys.modules.items())}
    return {(name, os.stat(f).st_ctime_ns) for name, f in files.items() if f and os.path.exists(f)}


def _forget(replaced: list[str]) -> None:
    """Make the next import of these modules read their new files."""
    prefixes = tuple(name + "." for name in replaced)
    for name in [name for name in sys.modules if (name + ".").startswith(prefixes)]:
        del sys.modules[name]
    if replaced:  # a compiled module loads afresh only by a new spelling of its path
        sys.path[:] = [p + "/." if p == sysconfig.get_path("platlib") else p for p in sys.path]
    importlib.invalidate_caches()
