"""Lesson 27: an edit that is whole or not made, and a search that stays in its folder."""

from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.language import tr


def apply_edits(file: Path, edits: list[tuple[str, str]]) -> None:
    text = file.read_text(encoding="utf-8")
    for old, new in edits:
        if text.count(old) != 1:
            raise ValueError(f"This text must be in the file exactly once: {old}")
        text = text.replace(old, new)
    file.write_text(text, encoding="utf-8")


@exercise(
    "27_apply_edits",
    apply_edits,
    idea="You know that every edit fits only after you have tried the last one. Where can you try them "
    "without changing the file?",
    hint="Read the file into a string. For each edit, raise ValueError unless text.count(old) is 1, and "
    "then replace it in the string. Write the file once, after the loop.",
)
def _apply_edits(answer: Any, rng: Random) -> None:
    a, b, c = rng.sample(range(10, 99), 3)
    before = f"FEE = {a}\nTAX = {b}\nLIMIT = {b}\n"
    fee = (f"FEE = {a}", f"FEE = {c}")
    whole = tr("If one edit does not fit, leave the file unchanged.")
    in_order = tr("Apply every edit, each to the text that the edits before it made.")
    for edits, after, refused in [
        ([fee, ("TAX", "VAT")], f"FEE = {c}\nVAT = {b}\nLIMIT = {b}\n", None),
        ([("TAX", "VAT"), (f"VAT = {b}", "VAT = 0")], f"FEE = {a}\nVAT = 0\nLIMIT = {b}\n", None),
        ([fee, ("PRICE", "COST")], before, "PRICE"),
        ([fee, (f"= {b}", "= 0")], before, f"= {b}"),
        ([("TAX", "FEE"), ("FEE", "COST")], before, "FEE"),
    ]:
        given = tr("a file with {text!r}, and the edits {edits}", text=before, edits=edits)
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder, trying(given):
            file, said = Path(folder, "settings.py"), None
            file.write_text(before, encoding="utf-8")
            try:
                answer(file, edits)
            except ValueError as error:
                said = str(error)
            if refused:
                why = tr("Raise ValueError, because {old!r} is not in the text exactly once.", old=refused)
                require(said is not None, why)
                require(refused in str(said), tr("Include {old!r} in the error's message.", old=refused))
            expect(given, after, file.read_text(encoding="utf-8"), whole if refused else in_order)


def search(root: Path, text: str, limit: int) -> list[str]:
    found = []
    for file in sorted(root.rglob("*")):
        if not file.is_file() or not file.resolve().is_relative_to(root):
            continue
        try:
            lines = file.read_text(encoding="utf-8").splitlines()
        except UnicodeDecodeError:
            continue
        for number, line in enumerate(lines, 1):
            if text in line:
                found.append(f"{file.relative_to(root).as_posix()}:{number}: {line}")
    return found[:limit]


@exercise(
    "27_search",
    search,
    idea="A link has a name inside the folder, and its text is somewhere else. How did the lesson find "
    "the place that a path really opens?",
    hint='Go through sorted(root.rglob("*")). Skip what is not a file, or where '
    "file.resolve().is_relative_to(root) is false. Catch UnicodeDecodeError, and number the lines with "
    "enumerate(lines, 1).",
)
def _search(answer: Any, rng: Random) -> None:
    word = f"fee[{rng.randint(10, 99)}]"
    files = {
        "shop/cart.py": f"x = 1\n{word} = 4\nprint({word})\n".encode(),
        "shop/logo.png": b"\x89PNG\xff\n" + word.encode(),
        "shop/src/pay.py": f"y = {word}\n".encode(),
        "shop-private/keys.txt": f"{word} is private\n".encode(),
    }
    lines = [f"cart.py:2: {word} = 4", f"cart.py:3: print({word})", f"src/pay.py:1: y = {word}"]
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root = Path(folder, "shop").resolve()
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        with suppress(OSError):  # Windows allows links only in Developer Mode
            (root / "link.txt").symlink_to(Path(folder, "shop-private/keys.txt"))
        for text, limit, wanted, why in [
            (
                word,
                9,
                lines,
                tr("Give every line with the text, from the subfolders too, in the stated form."),
            ),
            (word, 1, lines[:1], tr("Return at most limit lines in all.")),
            ("discount", 9, [], tr("Return an empty list if no line has the text.")),
        ]:
            given = tr(
                "a folder with cart.py, logo.png, src/pay.py and a link; text={text!r}, limit={limit}",
                text=text,
                limit=limit,
            )
            with trying(given):
                got = answer(root, text, limit)
                require(
                    "is private" not in str(got), tr("Your search read a file outside root, through a link.")
                )
                require("logo.png" not in str(got), tr("Skip a file that is not UTF-8 text."))
                expect(given, wanted, got, why)
