"""The `course` command. Each module here that is named in COMMANDS is one subcommand."""

import io
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import suppress
from importlib import import_module

try:
    import_module("babel")  # `tr` loads it on first use
    from course_utils import settings
    from course_utils.errors import CourseError, explained
    from course_utils.language import current, msg, tr
except ImportError as missing:  # no command can start, not even doctor, and nothing can be translated
    sys.exit(
        f"A package is missing or damaged ({missing}). "
        "Delete the .venv folder and run `python start.py`, or install the course again with pip."
    )

COMMANDS = {
    "doctor": msg("check Python, the settings, the model and one tool call"),
    "pull": msg("download the embedded model, or one for Ollama"),
    "engine": msg("show or stop the embedded model, or serve it to a class"),
    "lab": msg("copy the notebooks into a folder and open JupyterLab"),
    "progress": msg("show which exercises are solved"),
    "new": msg("copy the starter project, an agent with a web page, into a new folder"),
    "eval": msg("score the model's tool calls"),
    "record": msg("run lessons on the live model, and save its replies"),
    "export": msg("write solved notebooks and static HTML"),
    "site": msg("build the course as a website, in English and Korean"),
    "slides": msg("write slides from the lessons' diagrams and recaps"),
    "bundle": msg("make a folder that installs with no network"),
    "translate": msg("write the Korean edition from the English one and its catalogues"),
    "stamp": msg("write the setup cell and Colab badge into each notebook"),
}


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # an old Windows console cannot show every letter
            stream.reconfigure(errors="backslashreplace")
    argv = sys.argv[1:] if argv is None else argv
    with suppress(CourseError, OSError):  # for the language; a bad setting is reported below
        settings.load()
    overview = ArgumentParser(
        prog="course",
        description="\n".join(f"  {name:9} {tr(purpose)}" for name, purpose in COMMANDS.items()),
        epilog=tr("`course COMMAND --help` describes one command."),
        formatter_class=RawDescriptionHelpFormatter,
    )
    overview.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    name = overview.parse_args(argv[:1] or ["--help"]).command
    try:
        command = import_module("course_utils.cli" if name == "new" else f".{name}", __name__)
        about = command.__doc__ if current() == "en" else tr(COMMANDS[name])
        parser = ArgumentParser(prog=f"course {name}", description=about)
        command.arguments(parser)
        args = parser.parse_args(argv[1:])
        if name != "doctor":  # which reports bad settings itself
            settings.load()
        with explained():
            return command.run(args)
    except ModuleNotFoundError as error:
        said = msg("`course {name}` needs {package}. Install the course with its [lab] extra.")
        print(tr(said, name=name, package=error.name), file=sys.stderr)
    except (CourseError, OSError) as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        print("\n" + tr("Interrupted."), file=sys.stderr)
        return 130
    return 1
