"""The learner's own copy of the lessons in a checkout. Git ignores it, and updates keep the work in it."""

import json
import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

from course_runtime.files import write_whole
from course_runtime.replies import recordings
from course_utils.language import tr
from course_utils.paths import MANIFEST

from . import layout
from .layout import Digests, belongs_to_a_lesson

NAME = "my-course"
PARTS = ("notebooks", "data", "docs")  # settings stay in one place, beside start.py
# A call of setup() in a notebook's JSON: its lesson, and its set of recordings if it names one.
SETUP = re.compile(r"""setup\(\\"([^\\]+)\\"(?:[^)]*?recordings=\\?["']([\w-]+))?""")


def edits(checkout: Path) -> str:
    """A notice of the uncommitted changes to the lessons' source. Empty if git knows of none."""
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return ""
    status = ["git", "-c", "core.quotePath=false", "status", "--short", "--", "notebooks", "data"]
    done = subprocess.run(status, cwd=checkout, capture_output=True, encoding="utf-8", errors="replace")
    return done.stdout and tr(
        "The source of the lessons has changes that are not committed:\n{changes}"
        "If this is your work as a learner, run `python update.py`. It moves the work to my-course/, where "
        "it cannot stop `git pull` or fail the tests.",
        changes=done.stdout,
    )


def prepare(checkout: Path) -> Path:
    """Make or update the copy, say what happened, and return the folder to work in."""
    copy = checkout / NAME
    if notice := edits(checkout):  # only their author knows if they are answers or a better lesson
        print(
            notice,
            tr("Until the changes are moved or committed, my-course/ is not made or updated."),
            sep="\n",
        )
        return copy if (copy / "notebooks").is_dir() else checkout

    shipped = layout.digests(checkout, layout.shipped_files(checkout, PARTS))
    print(tr("Your copy of the course is in {copy}.", copy=copy))
    if held := _update(copy, checkout, shipped):
        edition = next(
            name for n in count(2) if not _update(copy / (name := f"edition-{n}"), checkout, shipped)
        )
        lessons = sorted({Path(name).stem for name in held if belongs_to_a_lesson(name)})
        print(
            tr(
                "To keep your work as it is, these have their newer versions in {name}/{edition}:",
                name=NAME,
                edition=edition,
            )
        )
        print(*(f"  {name}" for name in lessons or sorted(held)), sep="\n")
    return copy


def _update(folder: Path, source: Path, shipped: Digests) -> set[str]:
    """Bring in every new file that cannot harm the learner's work, and return the names of the rest."""
    laid = layout.read_digests(folder / MANIFEST) or {}
    notebooks = [name for name in layout.shipped_files(folder, ("notebooks",)) if name.endswith(".ipynb")]
    now = layout.digests(folder, {*laid, *shipped, *notebooks})
    changed = {name for name in laid | shipped if laid.get(name) != shipped.get(name) != now.get(name)}
    own = {name for name in now if now[name] not in (laid.get(name), shipped.get(name))}
    work = [(folder / name).read_bytes() for name in own if name.endswith(".ipynb")]

    held = {name for name in changed & now.keys() if name in own or any(_needs(text, name) for text in work)}
    # A lesson runs only on the recording, samples and scripts of its own edition, so they stay together.
    stems = {Path(name).stem for name in held if belongs_to_a_lesson(name)}
    held |= {name for name in changed if belongs_to_a_lesson(name) and Path(name).stem in stems}
    if any(_is_shared(name) for name in held):
        held |= {name for name in changed if _is_shared(name) or belongs_to_a_lesson(name)}

    for name in (changed | shipped.keys() - now.keys()) - held:
        if name in now:  # no edits were seen in it, but nothing is ever deleted
            old = folder / ".course" / "replaced" / now[name][:8] / name
            write_whole(old, (folder / name).read_bytes())
        if name in shipped:
            write_whole(folder / name, (source / name).read_bytes())
        else:
            (folder / name).unlink()
    kept = {name: value for name, value in shipped.items() if name not in held}
    kept |= {name: laid[name] for name in held & laid.keys()}
    write_whole(folder / MANIFEST, json.dumps(kept, indent=1, sort_keys=True) + "\n")
    return held & shipped.keys()


def _is_shared(name: str) -> bool:
    """Whether this is sample data or a script, which several lessons may run on."""
    return name.startswith(("data/samples/", "data/eval/", "notebooks/scripts/")) and not name.endswith(".md")


def _needs(notebook: bytes, name: str) -> bool:
    if layout.is_recording(name):
        named = SETUP.findall(notebook.decode(errors="replace"))
        return name in [f"data/{recordings.file_name(lesson, set_name)}" for lesson, set_name in named]
    return _is_shared(name) and (name.startswith("data/") or b"script(" in notebook)
