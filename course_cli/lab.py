"""Copy the notebooks into a folder of your own, and open JupyterLab there. Your work is never replaced."""

import os
import shutil
import signal
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from course_utils import settings
from course_utils.errors import CourseError
from course_utils.language import LANGUAGES, tr
from course_utils.paths import SHIPPED, course_folders, is_checkout

from . import own_copy
from .layout import PARTS, place

DEFAULT_FOLDER = "tool-calling-course"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help=tr("default: the course folder that you are in, or else ./{name}", name=DEFAULT_FOLDER),
    )
    parser.add_argument("--no-open", action="store_true", help=tr("only copy the files"))
    parser.add_argument("--no-browser", action="store_true", help=tr("start JupyterLab, but open no browser"))
    parser.add_argument(
        "--port", type=int, help=tr("JupyterLab's port (default: the first free one from 8888)")
    )
    parser.add_argument("--lang", choices=LANGUAGES, help=tr("en or ko (default: COURSE_LANG, or else en)"))


def run(args: Namespace) -> int:
    if args.lang:
        os.environ["COURSE_LANG"] = args.lang
        settings.load()
    settings.language()  # an unknown one is refused before anything is copied
    folder = (args.folder or [*course_folders(), Path(DEFAULT_FOLDER)][0]).expanduser().resolve()
    options = ["--no-browser"] if args.no_browser else []
    if args.port is not None:
        options.append(f"--port={args.port}")
    return start(folder, None if args.no_open else options)


def start(folder: Path, options: list[str] | None) -> int:
    """Lay out the course, then open JupyterLab with these options, unless they are None."""
    if folder.name == own_copy.NAME and is_checkout(folder.parent):
        folder = folder.parent
    work = _copy_in_checkout(folder) if is_checkout(folder) else _copy_outside(folder)
    sys.stdout.flush()
    if options is None:
        return 0
    if work != folder:  # tabs that JupyterLab remembers from elsewhere would lead to the lessons' source
        os.environ.setdefault("JUPYTERLAB_WORKSPACES_DIR", str(work / ".course" / "workspaces"))
    if not any("default_url" in option for option in options):
        lesson = first_lesson(folder, work, settings.language())
        options = [f"--LabApp.default_url=/lab/tree/{quote(lesson)}", *options]
    if not any("root_dir" in option or "notebook-dir" in option for option in options):
        options = [f"--ServerApp.root_dir={folder}", *options]
    return _jupyterlab(options)


def _copy_in_checkout(checkout: Path) -> Path:
    copy = checkout / own_copy.NAME
    if notice := source_edits(checkout):  # only their author knows if they are answers or a better lesson
        print(notice)
        print(tr("Until the changes are moved or committed, my-course/ is not made or updated."))
        return copy if (copy / "notebooks").is_dir() else checkout
    own_copy.update(copy, checkout, ("notebooks", "data", "docs"))  # settings stay beside start.py
    return copy


def _copy_outside(folder: Path) -> Path:
    installed = [Path(__file__).resolve().parents[1], *(SHIPPED / part for part in PARTS)]
    if any(map(folder.is_relative_to, installed)):
        raise CourseError(
            "{folder} is inside the installed course. Choose a folder of your own.", folder=folder
        )
    if folder.exists() and not folder.is_dir():
        raise CourseError("{folder} is a file. Name a folder, which need not exist yet.", folder=folder)
    own_copy.update(folder, SHIPPED, PARTS)
    return folder


def source_edits(checkout: Path) -> str:
    """A notice of the uncommitted changes to the lessons' source. Empty if git knows of none."""
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return ""
    status = ["git", "-c", "core.quotePath=false", "status", "--short", "--", "notebooks", "data"]
    done = subprocess.run(status, cwd=checkout, capture_output=True, encoding="utf-8", errors="replace")
    return done.stdout and tr(
        "The source of the lessons has changes that are not committed:\n{changes}"
        "If this is your work as a learner, move it to my-course/, where it cannot stop `git pull` or fail "
        "the tests. docs/install.md has the steps.",
        changes=done.stdout,
    )


def first_lesson(top: Path, work: Path, language: str) -> str:
    """Lesson 00 in this language. If the copy lacks it, the newest edition has it."""
    name = place("notebooks/00_setup.ipynb", language)
    newest_first = sorted(work.glob(f"edition-*/{name}"), key=os.path.getmtime, reverse=True)
    found = next(filter(Path.exists, [work / name, *newest_first]), work / name)
    return found.relative_to(top).as_posix()


def config_folders(language: str) -> list[str]:
    """JupyterLab's settings for the course, and those that choose its own language pack."""
    folders = (Path(__file__).with_name(name) for name in (f"jupyter_{language}", "jupyter"))
    return [str(folder) for folder in folders if folder.is_dir()]


def _jupyterlab(options: list[str]) -> int:
    if not find_spec("jupyterlab"):
        raise CourseError(
            "JupyterLab is not installed. Install the course with its [lab] extra, or open the "
            "notebooks in another editor."
        )
    # What came from .env stays out of the kernels' environment, where it would outrank later edits to .env.
    env = settings.given()
    env["JUPYTER_PREFER_ENV_PATH"] = "1"
    config = [*config_folders(settings.language()), env.get("JUPYTER_CONFIG_PATH")]
    env["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config))
    command = [sys.executable, "-P", "-m", "jupyterlab", *options]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options:
        command.append("--allow-root")
    if os.name != "nt":
        os.execve(sys.executable, command, env)
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows has no exec, and Ctrl+C is for JupyterLab
    return subprocess.call(command, env=env)


if __name__ == "__main__":  # for start.py, which passes on any option of JupyterLab's
    try:
        settings.load()
        sys.exit(start(SHIPPED, sys.argv[1:]))
    except (CourseError, OSError) as error:
        sys.exit(str(error))
