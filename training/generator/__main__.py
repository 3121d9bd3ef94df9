"""Write the course's training conversations to a new file, to read them or to add your own."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from . import generate


def main(words: list[str] | None = None) -> None:
    parser = ArgumentParser(prog="python -m training.generator", description=__doc__)
    parser.add_argument("file", type=Path, help="such as conversations.jsonl")
    path = parser.parse_args(words).file
    lines = [conversation.model_dump_json(exclude_defaults=True) + "\n" for conversation in generate()]
    try:
        with path.open("x", encoding="utf-8") as file:
            file.writelines(lines)
    except OSError as error:
        sys.exit(f"Cannot write {path}: {error.strerror}.")
    print(f"{path} has {len(lines)} model-written conversations.")


if __name__ == "__main__":
    main()
