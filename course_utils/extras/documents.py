"""`read_markdown(folder)`: the text of a folder's Markdown files, however they were saved."""

import os
import re
import unicodedata
from pathlib import Path

from ..errors import CourseError
from ..paths import read_text

ENDINGS = (".md", ".markdown")


def read_markdown(folder: str | Path) -> dict[str, str]:
    """Each file's text, by its path within the folder. Subfolders count; hidden and empty files do not."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise CourseError(
            "{folder} is not a folder. Name the folder that holds the Markdown files.", folder=root.absolute()
        )
    found = {}
    for parent, folders, names in os.walk(root, onerror=_unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]  # such as Jupyter's checkpoints
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in ENDINGS and (text := _plain(read_text(path))).strip():
                found[unicodedata.normalize("NFC", path.relative_to(root).as_posix())] = text
    if not found:
        raise CourseError("{folder} holds no .md file with text in it.", folder=root.absolute())
    return dict(sorted(found.items()))


def _plain(text: str) -> str:
    """`MarkdownHeaderTextSplitter` deletes tabs and no-break spaces, which would join two words."""
    return re.sub(r"[^\S\n]", " ", "\n".join(unicodedata.normalize("NFC", text).splitlines()))


def _unreadable(error: OSError) -> None:
    raise CourseError("Cannot read {path}: {reason}.", path=error.filename, reason=error.strerror)
