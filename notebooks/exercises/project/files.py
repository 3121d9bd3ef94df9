"""The project's files: the reference agent, the learner's own, and the marks beside it."""

import ast
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from course_runtime.files import write_whole
from course_utils.paths import MANIFEST, course_folders, is_checkout

NAME = "my_agent.py"
MARKS = ".course/project.json"
LOCK = ".course/project.lock"
RANGE = re.compile(r"#: (\d\d)(?:-(\d\d))?\n")


def reference(lesson: int) -> str:
    """The reference agent as it stands after this lesson."""
    kept, wanted = [], False
    with Path(__file__).with_name("reference.txt").open(encoding="utf-8") as file:
        for line in file:
            if found := RANGE.fullmatch(line):
                wanted = int(found[1]) <= lesson <= int(found[2] or 99)
            elif wanted:
                kept.append(line)
    return "".join(kept)


def changes(lesson: int) -> str:
    """The imports and the definitions that this lesson adds to the reference, or changes in it."""
    before = _statements(reference(lesson - 1))
    new = [each for each in _statements(reference(lesson)) if each not in before]
    imports = [each for each in new if each.startswith(("import ", "from "))]
    return "\n\n\n".join(filter(None, ["\n".join(imports), *(each for each in new if each not in imports)]))


def _statements(code: str) -> list[str]:
    lines, found = code.splitlines(), []
    for node in ast.parse(code).body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        found.append("\n".join(lines[first - 1 : node.end_lineno]))
    return found


def own_file() -> Path | None:
    """Where the learner's file is, or will be. A checkout gets no new file from its own notebooks."""
    if automatic_run := os.environ.get("COURSE_PROGRESS_DIR"):
        return Path(automatic_run, NAME)
    for folder in course_folders():
        if is_checkout(folder):
            return path if (path := folder / "my-course" / NAME).exists() else None
        if (folder / MANIFEST).is_file() and not re.fullmatch(r"edition-\d+", folder.name):
            return folder / NAME  # all editions share one agent
    return Path.cwd() / NAME  # as on Colab


@dataclass
class Marks:
    """What the learner's own runs found. The class view reads only this, and never their code."""

    results: dict[str, bool] = field(default_factory=dict)  # of each ability's latest check
    given: list[str] = field(default_factory=list)  # the abilities that came with the course's file
    digest: str = ""  # of that file, as the course wrote it

    @classmethod
    def parse(cls, content: bytes) -> "Marks":
        saved = json.loads(content)
        results = {name: ok is True for name, ok in saved["results"].items()}
        return cls(results, [*map(str, saved["given"])], str(saved.get("digest", "")))

    @classmethod
    def beside(cls, path: Path) -> "Marks":
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            return cls.parse((path.parent / MARKS).read_bytes())
        return cls()

    def save_beside(self, path: Path) -> None:
        with suppress(OSError):  # in a read-only folder the verdict still stands
            write_whole(path.parent / MARKS, json.dumps(asdict(self), indent=1) + "\n")

    def state(self, name: str) -> str:
        if self.results.get(name) is False:
            return "failed"
        return "given" if name in self.given else "passed" if name in self.results else ""
