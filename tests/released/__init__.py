"""A learner's my-course/ from commit 410c839, frozen, so that its tests need no git history.

The archive never changes. That commit's `course lab` made the folder, and its `course new my-course/starter`
added the starter, as CHANGELOG.md advises. These were then run with that commit's package, and saved:

    notebooks/01_defining_tools.ipynb      not edited
    notebooks/03_manual_tool_loop.ipynb    with one right answer and one wrong answer
    answers.ipynb                          lesson 00, with the right answer
    notebooks/30_shopping.ipynb            an own lesson, with its exercises and a copy of 00's recording

To keep it small, outputs hold only their plain text. It has no docs, no SmolLM2 recordings, and only one of
the Korean lessons.
"""

import tarfile
from functools import cache
from pathlib import Path


@cache
def files():
    with tarfile.open(Path(__file__).with_name("my-course.tar.xz")) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
