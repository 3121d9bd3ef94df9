"""How pytest runs here: notebooks under strict nbval, recorded and cut off from the network."""

import os
import re
import signal
import tempfile
from functools import cache
from pathlib import Path

import pytest

from course_cli import lab
from course_utils.config import tracing

pytest_plugins = ["tests.no_network.private_kernels"]

ROOT = Path(__file__).resolve().parent
GUARD = ROOT / "tests" / "no_network"
STARTS_PROGRAMS = re.compile(r"^(from|import) .*\b(subprocess|running|delivery|servers|psutil)\b", re.M)
ALSO_SLOW = re.compile(r"test_(checker|doctor|exercises|pull|recorde.*|sandbox|starter.*|.*lessons.*)")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the notebooks and the other slow tests")
    parser.addoption("--live", action="store_true", help="run only the lessons, on the configured live model")
    parser.addoption(
        "--delivery", action="store_true", help="also run the slow tests that install the course"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --quick")
    # A script's background job starts with SIGINT ignored, and so would each program that a test interrupts.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    # With --live no notebook is compared with its saved outputs, since a live model words things its own way.
    if config.getoption("--live"):
        config.option.nbval = False
    else:  # the user's own cache holds a model, and the keys of running engines
        cache_folder = tempfile.TemporaryDirectory(prefix="course-cache-", ignore_cleanup_errors=True)
        config.add_cleanup(cache_folder.cleanup)
        os.environ["COURSE_CACHE_DIR"] = cache_folder.name


@cache
def is_slow_file(path):
    """A notebook, a test file that imports a way to start kernels and other programs, or a known slow one."""
    if path.suffix == ".ipynb" or ALSO_SLOW.fullmatch(path.stem):
        return True
    return bool(STARTS_PROGRAMS.search(path.read_text(encoding="utf-8")))


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if config.getoption("--quick") and (item.get_closest_marker("slow") or is_slow_file(item.path)):
            return False
        if item.get_closest_marker("delivery") and not config.getoption("--delivery"):
            return False
        return bool(item.get_closest_marker("live")) == config.getoption("--live")

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def pytest_collectstart(collector):
    """A picture's layout depends on the machine's fonts. Its plain text is still compared."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("image/svg+xml",)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """nbval starts a notebook's kernel in its first cell's setup, with this process's environment."""
    with pytest.MonkeyPatch.context() as patch:
        if item.path.suffix == ".ipynb":
            patch.setenv("COURSE_MODEL", "recorded")
            patch.setenv("COURSE_SERVICES", "sample")
            patch.setenv("COURSE_LANG", "en")  # a Korean notebook's setup cell names its own language
            progress = Path(os.environ["COURSE_CACHE_DIR"], "progress", item.path.stem)
            patch.setenv("COURSE_PROGRESS_DIR", str(progress))  # for the marks, and the project's file
            for switch in tracing.SWITCHES:
                patch.setenv(switch, "false")
            patch.setenv("PYTHONPATH", str(GUARD), prepend=os.pathsep)
        return (yield)


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.get("failed") and (notice := lab.source_edits(ROOT)):
        terminalreporter.section("the tests ran on your changes")
        terminalreporter.line(notice)
    reports = [r for kind in ("passed", "failed") for r in terminalreporter.getreports(kind)]
    lines = [line for report in reports for name, line in report.user_properties if name == "expected call"]
    if lines:
        terminalreporter.section("expected calls")
        for line in sorted(lines):
            terminalreporter.line(line)
        terminalreporter.line(f"{sum(': met' in line for line in lines)} of {len(lines)} met")
