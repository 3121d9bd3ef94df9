"""Check Python, the packages, the settings, the model and one tool call."""

# Libraries are imported inside the checks, so that a broken one is a finding and not a crash.

import platform
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

from course_runtime.text import hide_logins, redact, shorten
from course_utils import settings
from course_utils.config import hidden_packages
from course_utils.errors import CourseError
from course_utils.language import msg, pad, tr
from course_utils.paths import course_file

DISTRIBUTION = "tool-calling-course"
LESSON, RECORDINGS = "00_setup", "smollm3"
REINSTALL = msg("Delete the .venv folder and run `python start.py`, or install the course again with pip.")
NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
ADD = {"name": "add", "description": "Add two whole numbers.", "parameters": NUMBERS}
OK, NOTE, FAIL = msg("ok"), msg("note"), msg("FAIL")
Findings = Iterator[tuple[str, str]]  # each is a verdict and a text


def arguments(parser: ArgumentParser) -> None:
    """There are none."""


def run(args: Namespace) -> int:
    checks = {
        "Python": _python,
        tr("Packages"): _packages,
        tr("Settings"): _settings,
        tr("Model"): _model,
        tr("Tool call"): _tool_call,
    }
    verdicts, working = set(), True
    for title, check in checks.items():
        for verdict, text in _findings(check) if working else [("-", tr("not checked"))]:
            line = f"{pad(tr(verdict), 5)} {pad(title, 10)} {hide_logins(redact(text))}"
            print(line.replace("\n", "\n" + " " * 17), flush=True)
            verdicts.add(verdict)
            if verdict == FAIL and check is not _packages:  # another version of a package may still work
                working = False
    print()
    if FAIL in verdicts:
        print(tr("Fix what failed, then run this again."))
        return 1
    print(
        tr("The course can run, but read the notes above.") if NOTE in verdicts else tr("All checks passed.")
    )
    return 0


def _findings(check: Callable[[], Findings]) -> Findings:
    try:
        yield from check()
    except CourseError as error:
        yield FAIL, str(error)
    except ImportError as error:
        yield (
            FAIL,
            tr("A package is missing or damaged ({error}). {advice}", error=error, advice=tr(REINSTALL)),
        )


def _python() -> Findings:
    values = {"version": platform.python_version(), "system": platform.system(), "executable": sys.executable}
    yield OK, tr("{version} on {system}, at {executable}", **values)


def _packages() -> Findings:
    from packaging.requirements import Requirement

    declared = map(Requirement, metadata.requires(DISTRIBUTION) or [])
    needed = [need for need in declared if not need.marker or need.marker.evaluate({"extra": ""})]
    problems = []
    for need in needed:
        try:
            version = metadata.version(need.name)
        except metadata.PackageNotFoundError:
            problems.append(tr("{name} is missing.", name=need.name))
            continue
        if not need.specifier.contains(version, prereleases=True):
            values = {"name": need.name, "version": version, "specifier": need.specifier}
            problems.append(tr("{name} is {version}, but the course needs {specifier}.", **values))
    if problems:
        raise CourseError("\n".join([*problems, tr(REINSTALL)]))
    versions = {name: metadata.version(name) for name in ("langchain", "langgraph")}
    said = msg("all {count} are compatible (langchain {langchain}, langgraph {langgraph})")
    yield OK, tr(said, count=len(needed), **versions)


def _settings() -> Findings:
    settings.load()
    lessons = [course_file("notebooks"), course_file("notebooks/scripts")]
    for warning in dict.fromkeys([*settings.warnings(), *hidden_packages.warnings(*lessons)]):
        yield NOTE, warning
    if notice := settings.tracing_notice():
        yield NOTE, tr("Tracing is {notice}", notice=notice)
    for name in settings.overridden():
        yield NOTE, tr("{name} is set in the environment, so its other value in .env is not used.", name=name)
    settings.language()  # this and the next raise if the value is wrong
    settings.model()
    defaults = {"COURSE_MODEL": "recorded", "COURSE_SERVICES": "sample"}
    for name in settings.NAMES:
        read = settings.url if name.startswith("COURSE_") and name.endswith("_URL") else settings.get
        if value := read(name, defaults.get(name, "")):
            shown = tr("{name} is set", name=name) if name.endswith("_KEY") else f"{name}={value}"
            yield OK, tr("{name} (from {origin})", name=shown, origin=settings.origin(name))
    if settings.live_services():
        try:
            settings.key("TAVILY_API_KEY")
        except CourseError as error:
            yield NOTE, tr("Live web search will not work. {error}", error=error)


def _model() -> Findings:
    from course_utils import embedded, session, setup
    from course_utils.providers import ollama_server

    from . import engine, modelfile

    setup(LESSON, recordings=RECORDINGS, quiet=True)
    if recording := session.current().recording:
        yield OK, tr("recorded replies of {model}", model=recording.model)
    provider, name = settings.model()
    if provider == "local" and (shared := embedded.shared()):
        yield OK, engine.describe_shared(shared)
    elif provider == "local":
        own = embedded.connect(name)
        yield OK, tr("{path}, live, is loaded at {url}", path=own.model, url=own.url)
    elif provider == "ollama":
        capabilities = ollama_server.capabilities(name)
        modelfile.served_digest(name)  # raises if it was built from another Modelfile
        yield OK, tr("{model} answers at {url}", model=name, url=ollama_server.address())
        if not capabilities:
            yield (
                NOTE,
                tr("It is too old to say what a model can do. If the tool call fails, upgrade Ollama."),
            )
    elif provider != "recorded":
        yield OK, tr("{provider} is tested by the tool call below", provider=f"{provider}:{name}")


def _tool_call() -> Findings:
    from course_utils import session

    if recording := session.current().recording:
        request = _first_request_for_a_call(recording.exchanges)
        yield OK, f"{_ask(request['messages'], request['tools'])} ({tr('replayed')})"
    if not settings.recorded():  # no recording holds this question
        question = {"role": "user", "content": "Use the tool to add 4817 and 2956."}
        yield OK, f"{_ask([question], [ADD])} ({tr('live')})"


def _first_request_for_a_call(exchanges: list[Any]) -> Any:
    for exchange in exchanges:
        roles = {message["role"] for message in exchange["request"]["messages"]}
        if exchange["reply"].get("calls") and "tools" in exchange["request"] and roles <= {"system", "user"}:
            return exchange["request"]
    file = f"recordings/{RECORDINGS}/{LESSON}.json"
    raise CourseError("data/{file} is missing or holds no tool call. Restore that file.", file=file)


def _ask(messages: list[Any], tools: list[Any]) -> str:
    from course_utils import display, failures, get_model

    model = get_model().bind_tools([{"type": "function", "function": tool} for tool in tools])
    question = messages[-1]["content"]
    try:
        reply = model.invoke(messages)
    except Exception as error:
        raise CourseError(failures.explain(error)) from None
    for call in reply.tool_calls:
        if call["name"] in [tool["name"] for tool in tools]:
            return f"{question!r} -> {display.signature(call)}"
    raise CourseError(
        "The model made no valid call for the question {question!r}. It answered: {text}\nIf that is a "
        "call written as text, upgrade the server, or turn on its tool parser (vLLM: "
        "--enable-auto-tool-choice and --tool-call-parser; llama.cpp: --jinja). Otherwise choose a model "
        "that is trained to call tools, such as ollama:qwen3:4b-instruct.",
        question=question,
        text=shorten(repr(reply.tool_calls or reply.invalid_tool_calls or reply.text), 200),
    )
