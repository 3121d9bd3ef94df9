def writes_after_each_edit(file, edits):
    for old, new in edits:
        text = file.read_text(encoding="utf-8")
        if text.count(old) != 1:
            raise ValueError(old)
        file.write_text(text.replace(old, new), encoding="utf-8")


def checks_all_on_the_first_text(file, edits):
    text = file.read_text(encoding="utf-8")
    for old, _ in edits:
        if text.count(old) != 1:
            raise ValueError(old)
    for old, new in edits:
        text = text.replace(old, new)
    file.write_text(text, encoding="utf-8")


def splits(file, edits):
    text = file.read_text(encoding="utf-8")
    for old, new in edits:
        pieces = text.split(old)
        if len(pieces) != 2:
            raise ValueError(f"{old!r} was found {len(pieces) - 1} times")
        text = new.join(pieces)
    file.write_text(text, encoding="utf-8")
    return "Edited."


WRONG = {
    "27_apply_edits": [
        (writes_after_each_edit, "leave the file unchanged"),
        (checks_all_on_the_first_text, "the edits before it"),
        ("text.count(old) != 1", "old not in text", "exactly once"),
        ("text.count(old) != 1", "text.count(old) > 1", "'PRICE'"),
        (": {old}", "", "error's message"),
    ],
    "27_search": [
        ("file.resolve()", "file", "through a link"),
        (
            "file.resolve().is_relative_to(root)",
            "str(file.resolve()).startswith(str(root))",
            "through a link",
        ),
        ("rglob", "glob", "subfolders"),
        ("enumerate(lines, 1)", "enumerate(lines)", "stated form"),
        ("found[:limit]", "found", "at most limit"),
        ('encoding="utf-8"', 'encoding="utf-8", errors="ignore"', "not UTF-8"),
    ],
}

RIGHT = {
    "27_apply_edits": [splits],
    "27_search": [("not file.resolve().is_relative_to(root)", "root not in file.resolve().parents")],
}
