"""Copy the starter project, an agent with a web page that needs nothing of the course, into a new folder."""

# `course new` is the one command that a lesson runs, as `python -m course_utils.cli new DIR`.

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .errors import CourseError
from .language import tr
from .paths import SHIPPED, course_file

STARTER = SHIPPED / "starter"
# Only these are copied, so the keys, databases and caches of a starter that has been run stay behind.
FILES = ("README.md", "pyproject.toml", ".env.example", ".gitignore")
EXTRAS = ("my_agent.py", "langgraph.json", "Dockerfile", ".dockerignore")
EXAMPLE = "support_desk"  # --blank leaves out each file that has this in its path
FOLDERS = ("agent_desk", EXAMPLE, "tests")
SUFFIXES = (".py", ".md", ".html", ".css", ".js", ".json")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help=tr("a folder that is new or empty"))
    parser.add_argument(
        "--blank", action="store_true", help=tr("leave out the example, a shop's support desk")
    )


def run(args: Namespace) -> int:
    return copy(STARTER, args)


def copy(starter: Path, args: Namespace) -> int:
    folder: Path = args.folder.expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(
            "{folder} already exists and is not an empty folder. Choose another name.", folder=folder
        )
    if not all((starter / name).is_file() for name in FILES):
        raise CourseError(
            "The starter is missing or incomplete in {starter}. Install the course again.", starter=starter
        )
    names = [name for name in starter_files(starter) if not (args.blank and EXAMPLE in name)]
    contents = {name: (starter / name).read_bytes() for name in names}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(content)
    print(tr("Copied the starter to {folder}. Its README.md says how to run it.", folder=folder.resolve()))
    return 0


def starter_files(starter: Path = STARTER) -> list[str]:
    found = (path for folder in FOLDERS for path in (starter / folder).rglob("*"))
    names = [p.relative_to(starter).as_posix() for p in found if p.is_file() and p.suffix in SUFFIXES]
    extras = [name for name in EXTRAS if (starter / name).is_file()]
    return [*FILES, *extras, *sorted(name for name in names if "/." not in name)]


if __name__ == "__main__":
    command = ArgumentParser(description=__doc__)
    command.add_argument("command", choices=["new"])
    arguments(command)
    try:
        raise SystemExit(copy(course_file("starter"), command.parse_args()))  # of the notebook's own edition
    except (CourseError, OSError) as error:
        raise SystemExit(str(error)) from None
