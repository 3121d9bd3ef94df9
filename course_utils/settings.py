"""Settings: from the environment, then `.env`, then Colab's secrets."""

import os
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import getproxies, getproxies_environment

from .config import colab, env_file, hidden_packages, tracing
from .errors import CourseError, did_you_mean, hide_logins
from .language import LANGUAGES, code, msg, tr
from .providers.names import PROVIDERS

NAMES = (
    "COURSE_MODEL",
    "COURSE_SERVICES",
    "COURSE_LANG",
    "OLLAMA_HOST",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "TAVILY_API_KEY",
    "COURSE_TAVILY_URL",
    "COURSE_ARXIV_URL",
    "COURSE_WEATHER_URL",
    "COURSE_GEOCODING_URL",
    "COURSE_CACHE_DIR",
    "COURSE_ENGINE_IDLE",
    "COURSE_ENGINE_URL",
    "COURSE_ENGINE_API_KEY",
    "COURSE_CLASS_URL",
    "COURSE_CLASS_API_KEY",
)
# Settings that send a library to another server, and the key that the library would take along.
KEY_OF = {
    "OPENAI_BASE_URL": "OPENAI_API_KEY",
    "OPENAI_API_BASE": "OPENAI_API_KEY",
    "ANTHROPIC_BASE_URL": "ANTHROPIC_API_KEY",
    "OLLAMA_HOST": "OLLAMA_API_KEY",
    "COURSE_TAVILY_URL": "TAVILY_API_KEY",
    "HF_ENDPOINT": "HF_TOKEN",
}
PLACEHOLDER = re.compile(r"(^|[-_ ])(your|paste)[-_ ]|[-_ ]here$|\.\.\.|^<.*>$|x{5}|^changeme$|^sk-$", re.I)
REPLAY_FIRST = re.compile(r"^\s*recorded\s*\+", re.I)
NOT_SET = msg("{name} is not set.")
ENVIRONMENT = msg("the environment")
COLAB = msg("Colab's secrets")
GO_LIVE = "go_live()"


@dataclass
class State:
    file: env_file.EnvFile = field(default_factory=env_file.EnvFile)
    secrets: colab.Secrets = field(default_factory=colab.Secrets)
    origins: dict[str, str] = field(default_factory=dict)
    changed: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)  # before and after load()
    withheld: dict[str, str] = field(default_factory=dict)  # a key, and the address that it was not set for
    held_off: list[str] = field(default_factory=list)  # tracing switches that have no key
    went_live: bool = False
    announced: str = ""


_lock = threading.RLock()
_state = State()


def load(*, ask_colab_again: bool = False, go_live: bool = False) -> None:
    """Read the settings again, and put them in the environment, where the libraries look for them."""
    with _lock:
        _state.went_live |= go_live
        if ask_colab_again:
            _state.secrets = colab.Secrets()
        before = given()
        places = _places(before)
        _state.origins = {name: place for place in reversed(places) for name in places[place]}
        values = {name: places[place][name] for name, place in _state.origins.items()}

        _state.withheld = {}
        for address, key in KEY_OF.items():  # a key goes only to an address that is set beside it
            place = _state.origins.get(address, "")
            if place and key in places[place]:
                values[key], _state.origins[key] = places[place][key], place
            elif place and key in values:
                _state.withheld[key] = address
        has_key = not _key_fault(values.get(tracing.key_name(values), "").strip())
        _state.held_off = [] if has_key else tracing.asked_by(values)
        values |= dict.fromkeys(_state.held_off, "false")
        if _state.went_live and _split(values.get("COURSE_MODEL", "recorded")) == ("recorded", ""):
            values["COURSE_MODEL"], _state.origins["COURSE_MODEL"] = "recorded+local", GO_LIVE

        _export(
            before, {name: value for name, value in (before | values).items() if name not in _state.withheld}
        )
        tracing.refresh()
        _keep_loopback_off_proxies()
    if problems := _state.file.problems(NAMES):  # other programs' lines may be wrong, but ours may not
        raise CourseError(problems[0])


def given() -> dict[str, str]:
    """The environment without the changes that `load` made."""
    undone = {name: old for name, (old, new) in _state.changed.items() if os.environ.get(name) == new}
    return {name: value for name, value in {**os.environ, **undone}.items() if value is not None}


def _places(environment: dict[str, str]) -> dict[str, dict[str, str]]:
    """The values in each place that has settings. The first place wins."""
    path = env_file.nearest()
    _state.file = env_file.read(path, NAMES, environment) if path else env_file.EnvFile()
    own = {name: value for name, value in environment.items() if value.strip()}
    found = _state.file.values | own
    secrets = _state.secrets.read(name for name in NAMES if name not in found)
    provider, _ = _split((secrets | found).get("COURSE_MODEL", ""))
    secrets |= _state.secrets.read(name for name in PROVIDERS.get(provider, ()) if name not in found)
    return {ENVIRONMENT: own, str(path): _state.file.values, COLAB: secrets}


def _export(before: dict[str, str], after: dict[str, str]) -> None:
    for name in os.environ.keys() - after.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in after.items() if os.environ.get(name) != value})
    pairs = {name: (before.get(name), after.get(name)) for name in before | after}
    _state.changed = {name: (old, new) for name, (old, new) in pairs.items() if old != new}


def get(name: str, default: str = "") -> str:
    with _lock:
        return os.environ.get(name, "").strip() or default


def origin(name: str) -> str:
    """Where a setting comes from, for a message: the path of a file, or a few words."""
    return tr(_state.origins.get(name) or (ENVIRONMENT if get(name) else msg("the default")))


def key(name: str) -> str:
    """A key that is really needed now."""
    value = get(name)
    if not value:
        fix = (
            _why_withheld(name)
            or _state.secrets.problem(name)
            or tr("Add the line {name}=<the key> to .env, or to Colab's secrets.", name=name)
        )
        raise CourseError(" ".join([tr(NOT_SET, name=name), fix, *_near_misses(name)]))
    if fault := _key_fault(value):
        raise CourseError(fault, name=_with_origin(name))
    return value


def _with_origin(name: str) -> str:
    return tr("{name} (from {origin})", name=name, origin=origin(name))


def _why_withheld(name: str) -> str:
    if name not in _state.withheld:
        return ""
    return tr(
        "{key} is not sent to {address}, because the two are set in different places. If the key is for that "
        "server, set both in one place.",
        key=_with_origin(name),
        address=_with_origin(_state.withheld[name]),
    )


def _key_fault(value: str) -> str:
    """What is wrong with a key, as a message that takes its {name}. Empty if nothing is."""
    if not value:
        return NOT_SET
    if PLACEHOLDER.search(value):
        return msg("{name} is still a placeholder. Replace it with a real key.")
    if not re.fullmatch(r"[!-~]+", value):
        return msg("{name} holds a space or a curly quote. Paste it again.")
    return ""


def url(name: str, default: str = "") -> str:
    """A setting that holds a web address."""
    value = get(name, default)
    if value and not re.fullmatch(r"https?://[^\s/]\S*", value, re.I):
        raise CourseError(
            "{name} must be an address that starts with http:// or https://.", name=_with_origin(name)
        )
    return value


def model() -> tuple[str, str]:
    """COURSE_MODEL as (provider, model name), without any `recorded+`. The default is ("recorded", "")."""
    value = get("COURSE_MODEL", "recorded")
    provider, name = _split(value)
    plain = (
        provider == "recorded" and "+" not in value and re.fullmatch(r"(http://127\.0\.0\.1:\d+/\w+)?", name)
    )
    if not (plain or provider == "local" or (provider in PROVIDERS and name)):
        start = "recorded+" if REPLAY_FIRST.match(value) else ""
        choices = {"recorded", "recorded+local", *(start + each for each in ("local", *PROVIDERS))}
        guess = did_you_mean(start + provider, choices) if provider not in PROVIDERS else ""
        raise CourseError(
            "COURSE_MODEL is {value!r} (from {origin}). It must be 'recorded', 'local', "
            "'recorded+local' or provider:model, such as ollama:qwen3:4b-instruct.{guess}",
            value=value,
            origin=origin("COURSE_MODEL"),
            guess=guess,
        )
    return provider, name


def _split(model: str) -> tuple[str, str]:
    provider, _, name = REPLAY_FIRST.sub("", model).partition(":")
    return provider.strip().lower().replace("-", "_"), name.strip()


def recorded() -> bool:
    """Whether there is no live model."""
    return model()[0] == "recorded"


def replays() -> bool:
    """Whether a recorded request gets its recorded reply."""
    return recorded() or bool(REPLAY_FIRST.match(get("COURSE_MODEL")))


def live_services() -> bool:
    value = get("COURSE_SERVICES", "sample").lower()
    if value not in ("sample", "live"):
        raise CourseError(
            "COURSE_SERVICES is {value!r} (from {origin}). It must be sample or live.",
            value=value,
            origin=origin("COURSE_SERVICES"),
        )
    if value == "live" and replays():
        raise CourseError(
            "COURSE_SERVICES=live needs a live model, because the recorded one has only seen the "
            "sample results. Set COURSE_MODEL to a live model, with no `recorded+`, or go back to "
            "COURSE_SERVICES=sample."
        )
    return value == "live"


def language() -> str:
    if (chosen := code(value := get("COURSE_LANG"))) not in LANGUAGES:
        said = tr("COURSE_LANG is {value!r} (from {origin}).", value=value, origin=origin("COURSE_LANG"))
        raise CourseError(f"{said} {tr('It must be en (English) or ko (Korean).')}")
    return chosen


def warnings() -> list[str]:
    """What looks like a setting but is not read, and the files here that hide a package."""
    keys = [name for names in PROVIDERS.values() for name in names if name.endswith("_API_KEY")]
    return [
        *env_file.strays({*NAMES, *keys}),
        *_state.file.problems(),
        *_near_misses(),
        *map(_why_withheld, _state.withheld),
        *_state.secrets.warnings(),
        *hidden_packages.warnings(Path.cwd()),
    ]


def _near_misses(of: str = "") -> list[str]:
    return [
        tr(
            "{name} is not a setting of the course. Did you mean {meant}?",
            name=_with_origin(name),
            meant=meant,
        )
        for name, meant in env_file.near_misses(_state.file, NAMES)
        if of in ("", meant)
    ]


def overridden() -> list[str]:
    """The settings whose value in `.env` loses to a different one."""
    in_file = {name: value for name, value in _state.file.values.items() if name in NAMES}
    return [name for name, value in in_file.items() if get(name, value) != value]


def tracing_notice(*, only_if_new: bool = False) -> str:
    """Whether runs are uploaded to LangSmith. Empty if nothing asks for that."""
    notice, asking = "", _state.held_off or tracing.asked_by(os.environ)
    switches = f" {tr('and')} ".join(map(_with_origin, asking))
    if _state.held_off:
        name = tracing.key_name(os.environ)
        problem = tr(_key_fault(get(name)), name=name)
        notice = tr("off. It is asked for by {switches}, but {problem}", switches=switches, problem=problem)
    elif asking and (destination := tracing.destination()):
        notice = tr(
            "ON. Every prompt, reply and tool result is uploaded to {destination}, even with the "
            "recorded model. To stop that, remove {switches}.",
            destination=hide_logins(destination),
            switches=switches,
        )
    is_new, _state.announced = notice != _state.announced, notice
    return notice if is_new or not only_if_new else ""


def _keep_loopback_off_proxies() -> None:
    """A school's or an office's proxy cannot reach a server on this machine."""
    proxies = getproxies()
    exempt = [host.strip() for host in proxies.pop("no", "").split(",") if host.strip()]
    if not proxies or exempt == ["*"]:
        return
    if not getproxies_environment():  # NO_PROXY alone would hide a proxy set in the system's settings
        os.environ.update({f"{scheme}_proxy": address for scheme, address in proxies.items()})
    hosts = dict.fromkeys([*exempt, "127.0.0.1", "localhost", "0.0.0.0", "::1"])
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = ",".join(hosts)
