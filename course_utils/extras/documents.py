"""`read_markdown(folder)`: the text of a folder's Markdown and text files, however they were saved."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from course_runtime.markdown import readable

from ..errors import CourseError
from ..language import tr
from ..paths import read_text

ENDINGS = (".md", ".markdown", ".txt")


def read_markdown(folder: str | Path) -> dict[str, str]:
    """Each file's text, by its path within the folder. It prints the names of the files that it skips."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise CourseError(
            "{folder} is not a folder. Name the folder that holds the Markdown files.", folder=root.absolute()
        )
    found, skipped = {}, []
    for path in _files(root):
        name = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
        if path.suffix.lower() in ENDINGS and (text := readable(read_text(path))).strip():
            found[name] = text
        else:
            skipped.append(name)
    if skipped:
        names = ", ".join(sorted(skipped))
        print(tr("Skipped: {names}. Only .md, .markdown and .txt files with text are read.", names=names))
    if not found:
        raise CourseError("{folder} holds no .md, .markdown or .txt file with text.", folder=root.absolute())
    return dict(sorted(found.items()))


def _files(root: Path) -> Iterator[Path]:
    """The files that are not hidden, and the links to folders, which are not followed."""
    for parent, folders, names in os.walk(root, onerror=_unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]  # such as Jupyter's checkpoints
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in names + links if not name.startswith("."))


def _unreadable(error: OSError) -> None:
    raise CourseError("Cannot read {path}: {reason}.", path=error.filename, reason=error.strerror)
