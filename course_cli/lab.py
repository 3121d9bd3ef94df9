"""Copy the notebooks into a folder of your own, and open JupyterLab there. Your work is never replaced."""

import json
import os
import signal
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from course_runtime.files import write_whole
from course_utils import settings
from course_utils.errors import CourseError
from course_utils.language import LANGUAGES, msg, tr
from course_utils.paths import MANIFEST, SHIPPED, course_folders, is_checkout

from . import own_copy
from .layout import PARTS, Digests, belongs_to_a_lesson, digests, place, read_digests, shipped_files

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
    if language := getattr(args, "lang", None):
        os.environ["COURSE_LANG"] = language
        settings.load()
    folder = (args.folder or [*course_folders(), Path(DEFAULT_FOLDER)][0]).expanduser().resolve()
    options = ["--no-browser"] * args.no_browser + [f"--port={args.port}"] * (args.port is not None)
    return start(folder, None if args.no_open else options)


def start(folder: Path, options: list[str] | None) -> int:
    """Lay out the course, then open JupyterLab with these options, unless they are None."""
    if folder.name == own_copy.NAME and is_checkout(folder.parent):
        folder = folder.parent
    language, work = settings.language(), folder
    if not is_checkout(folder):
        print(lay_out(folder))
    elif (work := own_copy.prepare(folder)) != folder and options is not None:
        # Tabs that JupyterLab remembers from elsewhere would lead back to the lessons' source.
        os.environ.setdefault("JUPYTERLAB_WORKSPACES_DIR", str(work / ".course" / "workspaces"))
    if options is not None and not any("default_url" in option for option in options):
        options = [f"--LabApp.default_url=/lab/tree/{quote(first_lesson(folder, work, language))}", *options]
    sys.stdout.flush()
    return 0 if options is None else _jupyterlab(folder, options)


def first_lesson(top: Path, work: Path, language: str) -> str:
    """Lesson 00 in this language. In a folder from before the translation, a newer edition has it."""
    name = place("notebooks/00_setup.ipynb", language)
    newest_first = sorted(work.glob(f"edition-*/{name}"), key=os.path.getmtime, reverse=True)
    found = next(filter(Path.exists, [work / name, *newest_first]), work / name)
    return found.relative_to(top).as_posix()


def config_folders(language: str) -> list[str]:
    """JupyterLab's settings for the course, and those that choose its own language pack."""
    folders = (Path(__file__).with_name(name) for name in (f"jupyter_{language}", "jupyter"))
    return [str(folder) for folder in folders if folder.is_dir()]


def lay_out(folder: Path) -> str:
    """Copy what is missing, put a different edition in a subfolder, and say what happened."""
    installed = [Path(__file__).resolve().parents[1], *(SHIPPED / part for part in PARTS)]
    if any(map(folder.is_relative_to, installed)):
        raise CourseError(
            "{folder} is inside the installed course. Choose a folder of your own.", folder=folder
        )
    if folder.exists() and not folder.is_dir():
        raise CourseError("{folder} is a file. Name a folder, which need not exist yet.", folder=folder)
    shipped = digests(SHIPPED, shipped_files(SHIPPED))
    laid = _manifest(folder, shipped)
    copied = _copy_missing(folder, [name for name in shipped if laid.get(name) == shipped[name]])
    said = (
        msg("The course is in {folder} (files added: {n}).") if copied else msg("The course is in {folder}.")
    )
    lines = [tr(said, folder=folder, n=copied)]

    changed = [name for name in shipped if laid.get(name) != shipped[name]]
    if changed:
        # A notebook runs only on the recordings and samples of its own edition, so the whole set goes along.
        digest = sha256(json.dumps(shipped).encode()).hexdigest()[:6]
        edition = folder / f"edition-{version('tool-calling-course')}-{digest}"
        _manifest(edition, shipped)
        _copy_missing(edition, list(shipped))
        lessons = sorted({Path(name).stem for name in changed if belongs_to_a_lesson(name)})
        lines.append(
            tr("Your files are untouched. The edition that is now installed is in {name}.", name=edition.name)
        )
        lines.append(
            tr("Lessons with newer versions:") if lessons else tr("Only shared files differ, not lessons.")
        )
        lines += [
            f"  {lesson}" + f" {tr('(new)')}" * (f"notebooks/{lesson}.ipynb" not in laid)
            for lesson in lessons
        ]
    return "\n".join(lines)


def _manifest(folder: Path, shipped: Digests) -> Digests:
    """The edition that this folder holds. With no record of that, its files count as they are now."""
    laid = read_digests(folder / MANIFEST)
    if laid is None:
        laid = shipped | digests(folder, shipped)
        write_whole(folder / MANIFEST, json.dumps(laid, indent=1) + "\n")
    return laid


def _copy_missing(folder: Path, names: list[str]) -> int:
    missing = [name for name in names if not os.path.lexists(folder / name)]
    for name in missing:
        write_whole(folder / name, (SHIPPED / name).read_bytes())
    return len(missing)


def _jupyterlab(folder: Path, options: list[str]) -> int:
    if not find_spec("jupyterlab"):
        raise CourseError(
            "JupyterLab is not installed. Install the course with its [lab] extra, or open the "
            "notebooks in another editor."
        )
    # What came from .env stays out of the kernels' environment, where it would outrank later edits to .env.
    env = {name: value for name, value in os.environ.items() if not settings.origin(name).endswith(".env")}
    env["JUPYTER_PREFER_ENV_PATH"] = "1"
    config = [*config_folders(settings.language()), env.get("JUPYTER_CONFIG_PATH")]
    env["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config))
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options
    command = [sys.executable, "-m", "jupyterlab", *["--allow-root"] * as_root, *options]
    os.chdir(folder)
    if os.name != "nt":
        os.execve(sys.executable, command, env)
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows has no exec, and Ctrl+C is for JupyterLab
    return subprocess.call(command, env=env)


if __name__ == "__main__":  # for start.py, which passes on any option of JupyterLab's
    try:
        settings.load()
        sys.exit(start(Path.cwd(), sys.argv[1:]))
    except (CourseError, OSError) as error:
        sys.exit(str(error))
