"""Finding the course's files, and reading and writing them."""

import json
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from .errors import CourseError
from .shipped import SHIPPED as SHIPPED

MANIFEST = ".course/edition.json"  # `course lab` notes here the digest of each file as it laid it out
EXPORT_MARK = ".course-export"  # and `course export` here
# start.py names its folder here when it is run from outside it. Programs that we start do not inherit that.
_STARTED_FOR = os.environ.pop("COURSE_START_FOLDER", "")


def upward() -> list[Path]:
    """The working folder, then each folder above it."""
    here = Path(_STARTED_FOR or Path.cwd())
    return [here, *here.parents]


def is_checkout(folder: Path) -> bool:
    return (folder / "start.py").is_file() and (folder / "course_utils").is_dir()


def command(words: str) -> str:
    """The command to advise, such as `course doctor`. Only a checkout has start.py."""
    return f"python start.py {words}" if is_checkout(SHIPPED) else f"course {words}"


def is_course(folder: Path) -> bool:
    """A checkout, a folder from `course lab` or `course export`, or notebooks with our recordings beside."""
    if is_checkout(folder) or (folder / MANIFEST).is_file() or (folder / EXPORT_MARK).is_file():
        return True
    return (folder / "notebooks").is_dir() and any(
        map(_is_recording, folder.glob("data/recordings/**/*.json"))
    )


def _is_recording(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return b'"modelfile_sha256"' in file.read(1000)
    return False


def course_folders() -> list[Path]:
    """The courses that the working folder is in, nearest first."""
    return list(filter(is_course, upward()))


def course_file(relative: str) -> Path:
    """The copy that lies with the learner's notebooks if there is one, otherwise the shipped one."""
    own = (folder / relative for folder in course_folders())
    return next((path for path in own if path.exists()), SHIPPED / relative)


def data_path(name: str) -> Path:
    """A file under `data/`."""
    return course_file(f"data/{name}")


def script(name: str) -> Path:
    """A program under `notebooks/scripts/`."""
    return course_file(f"notebooks/scripts/{name}")


@cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="course-", ignore_cleanup_errors=True)


def scratch(name: str) -> Path:
    """A path in a private folder that lasts as long as this kernel."""
    return Path(_scratch_folder().name) / name


def read_text(path: Path, errors: str = "strict") -> str:
    """The text of a file that a person saved as UTF-8, or as PowerShell's UTF-16."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise CourseError("Cannot read {path}: {reason}.", path=path, reason=error.strerror) from None
    if text is None or "\0" in text:
        raise CourseError("{path} is not UTF-8 or UTF-16 text. Save it again as UTF-8.", path=path)
    return text
