"""Which files make up the course, and telling whether someone has changed one."""

import json
import posixpath
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

PARTS = ("notebooks", "data", "docs", ".env.example")
GENERATED = (".", "__pycache__", "chats.sqlite")  # how the names of such files and folders start
DOCS = "install troubleshooting cheat-sheet models not-run instructors workshop class-progress own-lessons"
PAGES = ("README.md", *(f"docs/{name}.md" for name in DOCS.split()))  # the translated ones
Digests = dict[str, str]


def shipped_files(root: Path, parts: tuple[str, ...] = PARTS) -> list[str]:
    """The files of these parts of the course, without caches, keys or anything else that is hidden."""
    names = [part for part in parts if (root / part).is_file()]
    for part in parts:
        for path in (root / part).rglob("*"):
            steps = path.relative_to(root).parts
            if path.is_file() and not any(step.startswith(GENERATED) for step in steps):
                names.append("/".join(steps))
    return sorted(names)


def place(name: str, language: str) -> str:
    """Where the translation of a file lies. A file that has none keeps its name."""
    folder, file = posixpath.split(name)
    if language == "en":
        return name
    if name == "README.md":
        return f"README.{language}.md"
    translated = name in (*PAGES, "docs/lesson.png") or (folder == "notebooks" and file.endswith(".ipynb"))
    return f"{folder}/{language}/{file}" if translated else name


def digest(content: bytes) -> str:
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def digests(root: Path, names: Iterable[str]) -> Digests:
    """The digest of each of these files that exists."""
    return {name: digest((root / name).read_bytes()) for name in names if (root / name).is_file()}


def read_digests(path: Path) -> Digests | None:
    """A saved list of digests, unless it is absent or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
