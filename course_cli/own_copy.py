"""Making and updating a learner's own copy of the course. An update keeps the work in it, and runnable."""

import json
import re
import tarfile
from itertools import count
from pathlib import Path, PurePosixPath

from course_runtime.files import write_whole
from course_utils.cli import starter_files
from course_utils.language import msg, tr
from course_utils.paths import MANIFEST, is_course

from . import layout

NAME = "my-course"  # the copy inside a checkout
EXERCISES = "notebooks/exercises/"
# These are read from the installed course.
NOT_COPIED = (EXERCISES, "data/translations/", "data/adapter/smollm3")
UNEDITED = ".course/unedited.txt"  # the digest of the cells of each lesson that was ever laid out here
RELEASED = Path(__file__).with_name("unedited.txt")  # the same, for the editions that wrote no such list
# `git archive 410c839 starter`. That release's lesson 26 runs on it, and it did not copy it for the learner.
RELEASED_STARTER = Path(__file__).with_name("released-starter.tar.xz")
GENERATED_CELLS = ("setup-kernel", "setup-badge")
# A notebook runs on all that is in such a folder if its code matches. Tools read the samples by themselves.
SHARED = {
    "data/samples/": r"\S",
    "data/eval/": r"\S",
    "notebooks/scripts/": r"\bscript\(|\bscripts\b",
    "starter/": r"course_utils\.cli|course new",
}
NEWER = msg("To keep your work as it is, these have their newer versions in {name}/{edition}:")


def update(folder: Path, source: Path, parts: tuple[str, ...]) -> None:
    """Bring the copy up to date. If work is in the way, put the whole new edition in a subfolder."""
    names = layout.shipped_files(source, parts)
    names += [f"starter/{name}" for name in starter_files(source / "starter")]
    shipped = layout.digests(source, (name for name in names if not name.startswith(NOT_COPIED)))
    print(tr("Your copy of the course is in {copy}.", copy=folder))
    if held := _bring_in(folder, source, shipped):
        editions = (folder / f"edition-{number}" for number in count(2))
        edition = next(each for each in editions if not _bring_in(each, source, shipped))
        print(tr(NEWER, name=folder.name, edition=edition.name))
        of_a_lesson = [
            name for name in held if name.endswith(".ipynb") or name.startswith("data/recordings/")
        ]
        lessons = {Path(name).stem for name in of_a_lesson}
        print(*(f"  {name}" for name in sorted(lessons or held)), sep="\n")


def _bring_in(folder: Path, source: Path, shipped: layout.Digests) -> set[str]:
    """Copy every new file that cannot harm the learner's work, and return the names of the rest."""
    laid = layout.read_digests(folder / MANIFEST) or {}
    for name in [name for name in laid if name.startswith(EXERCISES)]:
        if layout.digests(source, [name]).get(name) != laid[name]:  # a teacher's, and perhaps the only copy
            del laid[name]
    now = layout.digests(folder, laid | shipped)
    lessons = {name for name in laid | shipped if name.endswith(".ipynb")}
    unedited = {_cells_digest(source / name) for name in lessons & shipped.keys()}
    for record in filter(Path.is_file, [RELEASED, folder / UNEDITED]):
        unedited.update(record.read_text(encoding="utf-8", errors="replace").split())

    changed = {name for name in laid | shipped if laid.get(name) != shipped.get(name) != now.get(name)}
    edited = {name for name in now if now[name] not in (laid.get(name), shipped.get(name))}
    edited -= {name for name in edited & lessons if _cells_digest(folder / name) in unedited}
    held = changed & edited
    for name in _notebooks(folder) - (lessons - edited):
        held |= _needs(folder, name, changed if laid else changed & now.keys())
    # A lesson runs only on the files of one edition. If one of them is held, so are it and the others.
    sets = [_needs(folder, name, changed) | _needs(source, name, changed) for name in lessons if held]
    while joined := [files for files in sets if files & held and files - held]:
        held = held.union(*joined)

    has_starter = (folder / "starter").exists() or any(name.startswith("starter/") for name in laid)
    if not has_starter and any(name.startswith("starter/") for name in held):
        laid |= _restore_starter(folder)
        held |= {name for name in laid if name.startswith("starter/")}

    write_whole(folder / UNEDITED, "\n".join(sorted(unedited)) + "\n")
    for name in (changed | shipped.keys() - now.keys()) - held:
        if name in now:  # it has no edits, but it may have outputs, and nothing is ever deleted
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


def _restore_starter(folder: Path) -> layout.Digests:
    with tarfile.open(RELEASED_STARTER) as archive:
        members = [member for member in archive if member.isfile()]
        for member in members:
            write_whole(folder / member.name, archive.extractfile(member).read())  # type: ignore[union-attr]
    return layout.digests(folder, [member.name for member in members])


def _notebooks(folder: Path) -> set[str]:
    """At any depth, but not those that are hidden, or in an edition or an export with data of its own."""
    found = set()
    for path in folder.rglob("*.ipynb"):
        name = path.relative_to(folder)
        between = name.parents[:-1]
        if not any(step.name.startswith(".") or is_course(folder / step) for step in between):
            found.add(name.as_posix())
    return found


def _cells(path: Path) -> list[tuple[str, str]]:
    """The type and text of each cell that a person wrote. A damaged notebook counts as one cell of code."""
    content = path.read_bytes() if path.is_file() else b""
    try:
        written = [cell for cell in json.loads(content)["cells"] if cell.get("id") not in GENERATED_CELLS]
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in written]
    except (ValueError, LookupError, TypeError, AttributeError):
        return [("code", content.decode(errors="replace"))]
    return [(kind, text) for kind, text in cells if text.strip()]  # running the last cell adds an empty one


def _cells_digest(path: Path) -> str:
    return layout.digest(json.dumps(_cells(path)).encode())


def _needs(root: Path, notebook: str, names: set[str]) -> set[str]:
    """Those of the names that the notebook cannot run without, its own included."""
    code = "\n".join(text for kind, text in _cells(root / notebook) if kind == "code")
    shared = tuple(folder for folder, sign in SHARED.items() if re.search(sign, code))
    needed = {name for name in names if name.startswith(shared) and name != "data/samples/README.md"}
    scripts = root.glob("notebooks/scripts/*.py") if "notebooks/scripts/" in shared else []
    for program in [code, *(path.read_text(encoding="utf-8", errors="replace") for path in scripts)]:
        needed |= _named_in(program, names)
    return needed | ({notebook} & names)


def _named_in(code: str, names: set[str]) -> set[str]:
    """The recordings and diagrams that code names in quotes, as in `setup("00_setup", recordings="a")`."""
    quoted = set(re.findall(r"""["']([^"'\\\n]+)(?=\\?["'])""", code))
    folders = {"data/diagrams", *(f"data/recordings/{word}" for word in quoted)}
    if "recordings=" not in code:
        folders.add("data/recordings")
    paths = map(PurePosixPath, names)
    return {str(path) for path in paths if str(path.parent) in folders and path.stem in quoted}
