"""Check Python, the packages, the settings, the model's server, the model and one tool call."""

# Libraries are imported inside the checks, so that a broken one is a finding and not a crash.

import os
import platform
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from typing import Any

from course_utils.errors import CourseError, did_you_mean, hide_logins, redact, shorten
from course_utils.language import current, messages, msg, pad, tr
from course_utils.paths import SHIPPED, course_file, is_checkout

DISTRIBUTION = "tool-calling-course"
LESSON = "00_setup"
REINSTALL = msg("Delete the .venv folder and run `python start.py`, or install the course again with pip.")
BETTER_MODEL = msg("Choose a model that is trained to call tools, such as ollama:qwen3:4b-instruct.")


class Caution(str):
    """A finding that is worth knowing, but does not stop the course."""


def arguments(parser: ArgumentParser) -> None:
    """There are none."""


def run(args: Namespace) -> int:
    _choose_language()
    verdicts = _report("Python", _python) | _report(tr("Packages"), _packages)
    chain = {
        tr("Settings"): _settings,
        tr("Server"): _server,
        tr("Model"): _model,
        tr("Tool call"): _tool_call,
    }
    working = True
    for title, check in chain.items():  # each needs the one before it
        if working:
            found = _report(title, check)
            working, verdicts = "FAIL" not in found, verdicts | found
        else:
            _line("-", title, tr("not checked"))
    if "FAIL" in verdicts:
        print("", tr("Fix what failed, then run this again."), sep="\n")
        return 1
    summary = (
        tr("The course can run, but read the notes above.")
        if "note" in verdicts
        else tr("All checks passed.")
    )
    print("", summary, sep="\n")
    return 0


def _choose_language() -> None:
    """COURSE_LANG may be in .env. What goes wrong here is reported by a later check."""
    try:
        from course_utils import settings

        with suppress(CourseError):
            settings.load()
        messages(current())
    except ImportError:
        os.environ["COURSE_LANG"] = "en"


def _reinstall() -> str:
    return tr(REINSTALL) if is_checkout(SHIPPED) else tr("Install the course again with pip.")


def _report(title: str, check: Callable[[], Iterator[str]]) -> set[str]:
    """Print a check's findings, and give their verdicts."""
    verdicts = set()
    try:
        for finding in check():
            verdict = msg("note") if isinstance(finding, Caution) else msg("ok")
            _line(verdict, title, finding)
            verdicts.add(verdict)
    except CourseError as error:
        _line(msg("FAIL"), title, str(error))
    except ImportError as error:
        _line(
            "FAIL",
            title,
            tr("A package is missing or damaged ({error}). {advice}", error=error, advice=_reinstall()),
        )
    else:
        return verdicts
    return {"FAIL"}


def _line(verdict: str, title: str, text: str) -> None:
    text = hide_logins(redact(text))
    print(f"{pad(tr(verdict), 5)} {pad(title, 10)} {text}".replace("\n", "\n" + " " * 17), flush=True)


def _python() -> Iterator[str]:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise CourseError(
            "This is Python {version}. Install Python 3.11 or newer.", version=platform.python_version()
        )
    yield tr(
        "{version} on {system}, at {executable}",
        version=platform.python_version(),
        system=platform.system(),
        executable=sys.executable,
    )


def _packages() -> Iterator[str]:
    from packaging.requirements import Requirement

    if not _version(DISTRIBUTION):
        fix = tr("Run `python start.py doctor`.") if is_checkout(SHIPPED) else _reinstall()
        raise CourseError(f"{tr('The course is not installed in this Python.')} {fix}")
    declared = map(Requirement, metadata.requires(DISTRIBUTION) or [])
    needed = [need for need in declared if not need.marker or need.marker.evaluate({"extra": ""})]
    problems = []
    for need in needed:
        if not (version := _version(need.name)):
            problems.append(tr("{name} is missing.", name=need.name))
        elif not need.specifier.contains(version, prereleases=True):
            problems.append(
                tr(
                    "{name} is {version}, but the course needs {specifier}.",
                    name=need.name,
                    version=version,
                    specifier=need.specifier,
                )
            )
    if problems:
        raise CourseError("\n".join([*problems, _reinstall()]))
    yield tr(
        "all {count} are compatible (langchain {langchain}, langgraph {langgraph})",
        count=len(needed),
        langchain=_version("langchain"),
        langgraph=_version("langgraph"),
    )


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _settings() -> Iterator[str]:
    from course_utils import settings
    from course_utils.config import hidden_packages

    settings.load()
    lessons = [course_file("notebooks"), course_file("notebooks/scripts")]
    yield from map(Caution, dict.fromkeys([*settings.warnings(), *hidden_packages.warnings(*lessons)]))
    if notice := settings.tracing_notice():
        yield Caution(tr("Tracing is {notice}", notice=notice))
    for name in settings.overridden():
        yield Caution(
            tr("{name} is set in the environment, so its other value in .env is not used.", name=name)
        )
    settings.language()
    settings.model()
    live = settings.live_services()
    defaults = {"COURSE_MODEL": "recorded", "COURSE_SERVICES": "sample"}
    for name in settings.NAMES:
        if value := settings.get(name, defaults.get(name, "")):
            shown = tr("{name} is set", name=name) if name.endswith("_KEY") else f"{name}={value}"
            yield tr("{name} (from {origin})", name=shown, origin=settings.origin(name))
    if live:
        for name in settings.NAMES:
            if name.startswith("COURSE_") and name.endswith("_URL"):
                settings.url(name)
        try:
            settings.key("TAVILY_API_KEY")
        except CourseError as error:
            yield Caution(tr("Live web search will not work. {error}", error=error))


def _server() -> Iterator[str]:
    from course_utils import session, settings
    from course_utils.providers import ollama_server

    provider, name = settings.model()
    if settings.replays():
        session.select(LESSON, session.SET)
        yield tr("the course's own server, at {url}", url=session.server().url)
    if provider == "local":
        yield _engine()
    elif provider == "ollama":
        model = ollama_server.show(name)
        yield tr("Ollama answers at {url}", url=ollama_server.address())
        if model and not model.capabilities:
            yield Caution(
                tr("It is too old to say what a model can do. If the tool call fails, upgrade Ollama.")
            )
    elif provider == "openai":
        yield from _openai_server(name)
    elif provider != "recorded":
        yield tr("{provider} is tested by the tool call below", provider=provider)


def _engine() -> str:
    from course_runtime.engine import process

    if shared := process.shared():
        return tr(
            "the class's engine answers at {url} with {model}",
            url=shared.url,
            model=process.served_by(shared),
        )
    process.require_wheel()
    process.idle_seconds()
    return tr("the embedded llama.cpp (xllamacpp {version})", version=_version("xllamacpp"))


def _openai_server(name: str) -> Iterator[str]:
    import openai

    from course_utils import failures
    from course_utils.providers import clients, ollama_server

    model: Any = clients.build("openai", name, timeout=ollama_server.SHOW_TIMEOUT, max_retries=0)
    address = model.root_client.base_url
    try:
        answer = model.root_client.models.with_raw_response.list().http_response
    except openai.APIConnectionError as error:
        reason = failures.root_cause(error)
        if advice := failures.network_advice(error):
            raise CourseError(
                "Cannot connect to {url}: {reason}. {advice}", url=address, reason=reason, advice=advice
            ) from None
        raise CourseError(
            "No server answers at {url} ({reason}). Check OPENAI_BASE_URL and the network, and "
            "that the server is running.",
            url=address,
            reason=reason,
        ) from None
    except openai.APIStatusError as error:
        answer = error.response
    said = f"HTTP {answer.status_code}: {failures.server_reason(answer.text) or tr('no text')}"
    if answer.status_code == 401:
        raise CourseError(
            "{url} refused OPENAI_API_KEY ({text}). Set it to a key for that server.", url=address, text=said
        )
    try:
        names = [str(entry["id"]) for entry in answer.json()["data"]]
    except (KeyError, TypeError, ValueError):  # not every server or key lists models, so the call decides
        hint = (" " + tr("Most such addresses end in /v1.")) * (answer.status_code in (200, 404))
        yield Caution(
            tr("{url} answers, but lists no models ({text}).{hint}", url=address, text=said, hint=hint)
        )
        return
    yield tr("{url} answers", url=address)
    if name not in names:  # some servers answer to any name
        yield Caution(tr("It does not list {name}.{guess}", name=name, guess=did_you_mean(name, names)))


def _model() -> Iterator[str]:
    from course_runtime.engine import process, weights
    from course_utils import session, settings
    from course_utils.providers import clients

    from . import modelfile

    provider, name = settings.model()
    if settings.replays():
        _recorded_call()
        yield tr("recorded replies of {model}", model=session.recording().model)
    if provider == "local" and process.shared():
        yield tr("the class's model, live")
    elif provider == "local":
        path = weights.require(name)
        yield tr("{path}, live, is loaded at {url}", path=path, url=process.connect(path).url)
    elif provider != "recorded":
        clients.build(provider, name)
        yield tr("{provider}:{name}, live", provider=provider, name=name)
        if provider == "ollama":
            modelfile.served_digest(name)  # raises if it was built from another Modelfile


def _recorded_call() -> dict[str, Any]:
    """The first exchange of lesson 00 in which a plain question was answered with a tool call."""
    from course_runtime.replies.recordings import file_name
    from course_utils import session

    session.select(LESSON, session.SET)
    for exchange in session.recording().exchanges:
        roles = {message["role"] for message in exchange["request"]["messages"]}
        if exchange["reply"].get("calls") and "tools" in exchange["request"] and roles <= {"system", "user"}:
            return exchange
    raise CourseError(
        "data/{file} is missing or holds no tool call. Restore that file.",
        file=file_name(LESSON, session.SET),
    )


def _tool_call() -> Iterator[str]:
    from course_runtime.server import Loopback
    from course_utils import models, session, settings
    from course_utils.failures import explain
    from course_utils.providers import clients

    exchange = _recorded_call()
    yield _ask(models.get_model(), exchange) + f" ({tr('replayed')})" * settings.replays()
    chosen = session.current()
    if chosen.live and settings.replays():  # the recording answered, so the live model is still untested
        live = replace(chosen, source=session.live_source(*chosen.live))
        with Loopback(live, {}, explain) as server:
            model = clients.create("ollama", models.on_own_server("ollama"), {"base_url": server.model_url})
            yield _ask(model, exchange) + f" ({tr('live')})"


def _ask(model: Any, exchange: dict[str, Any]) -> str:
    from course_utils import display, failures

    request, wanted = exchange["request"], exchange["reply"]["calls"][0]["name"]
    question = request["messages"][-1]["content"]
    model = model.bind_tools([{"type": "function", "function": tool} for tool in request["tools"]])
    try:
        reply = model.invoke(request["messages"])
    except Exception as error:
        raise CourseError(failures.explain(error)) from None

    if made := [call for call in reply.tool_calls if call["name"] == wanted]:
        return f"{question!r} -> {display.signature(made[0])}"
    elif reply.invalid_tool_calls:
        raise CourseError(
            "The model made a call whose arguments are not JSON. {advice}", advice=tr(BETTER_MODEL)
        )
    elif reply.tool_calls:
        raise CourseError(
            "The model called {name}, not {wanted}. {advice}",
            name=reply.tool_calls[0]["name"],
            wanted=wanted,
            advice=tr(BETTER_MODEL),
        )
    elif _is_printed_call(reply.text, wanted):
        raise CourseError(
            "The model printed its call as text: {text!r}\nThe server did not recognise it. "
            "Upgrade the server, or turn on its tool parser (vLLM: --enable-auto-tool-choice and "
            "--tool-call-parser; llama.cpp: --jinja).\n{advice}",
            text=shorten(reply.text, 150),
            advice=tr(BETTER_MODEL),
        )
    else:
        said = shorten(reply.text, 150)
        raise CourseError(
            "The model made no call for the question {question!r}. It said {text!r}\n{advice}",
            question=question,
            text=said,
            advice=tr(BETTER_MODEL),
        )


def _is_printed_call(text: str, tool: str) -> bool:
    name = re.escape(tool)
    return bool(
        re.search(rf"""[<\[|]tool_calls?\b|["']{name}["']\s*[,:}}]|\b{name}\(|={name}>""", text, re.I)
    )
