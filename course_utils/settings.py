"""Settings: from the environment, then `.env`, then Colab's secrets."""

import os
import re
import threading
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
)
PLACEHOLDER = re.compile(r"(^|[-_ ])(your|paste)[-_ ]|[-_ ]here$|\.\.\.|^<.*>$|x{5}|^changeme$|^sk-$", re.I)
REPLAY_FIRST = re.compile(r"^\s*recorded\s*\+", re.I)
NOT_SET = msg("{name} is not set.")
ENVIRONMENT = msg("the environment")

_lock = threading.RLock()
_exported: dict[str, tuple[str, str]] = {}  # name -> (value, origin), for what load() put in the environment
_held_off: dict[str, str] = {}  # the tracing switches that load() set to "false", and their own values
_file = env_file.EnvFile()
_secrets = colab.Secrets()
_announced = ""


def load(*, ask_colab_again: bool = False) -> None:
    """Read the settings again, and put them in the environment, where the libraries look for them."""
    global _file, _secrets
    with _lock:
        mine = {name for name, (value, _) in _exported.items() if os.environ.get(name) == value}
        given = {name: value for name, value in os.environ.items() if value.strip() and name not in mine}
        given |= {n: _held_off[n] for n in mine & _held_off.keys() if _exported[n][1] == ENVIRONMENT}
        path = env_file.nearest()
        _file = env_file.read(path, NAMES, stale=mine) if path else env_file.EnvFile()
        found = {name: (value, str(path)) for name, value in _file.values.items() if name not in given}
        values = _file.values | given

        if ask_colab_again:
            _secrets = colab.Secrets()
        secrets = _secrets.read(name for name in NAMES if name not in values)
        provider, _ = _split((secrets | values).get("COURSE_MODEL", ""))
        secrets |= _secrets.read(name for name in PROVIDERS.get(provider, ()) if name not in values)
        found |= {name: (value, msg("Colab's secrets")) for name, value in secrets.items()}

        _held_off.clear()
        if _key_fault(values.get(tracing.key_name(values), "").strip()):
            _held_off.update({name: values[name] for name in tracing.asked_by(values)})
        found |= {name: ("false", ENVIRONMENT if name in given else str(path)) for name in _held_off}

        for name in mine - found.keys() - given.keys():
            del os.environ[name]
        os.environ.update({name: given[name] for name in mine & given.keys() - found.keys()})
        os.environ.update({name: value for name, (value, _) in found.items()})
        _exported.clear()
        _exported.update(found)
        tracing.refresh()
        _keep_loopback_off_proxies()


def get(name: str, default: str = "") -> str:
    with _lock:
        return os.environ.get(name, "").strip() or default


def origin(name: str) -> str:
    """Where a setting comes from, for a message: the path of a file, or a few words."""
    if name in _exported:
        return tr(_exported[name][1])
    return tr(ENVIRONMENT) if get(name) else tr("the default")


def key(name: str) -> str:
    """A key that is really needed now."""
    value = get(name)
    if not value:
        fix = _secrets.problem(name) or tr(
            "Add the line {name}=<the key> to .env, or to Colab's secrets.", name=name
        )
        raise CourseError(" ".join([tr(NOT_SET, name=name), fix, *_near_misses(name)]))
    if fault := _key_fault(value):
        raise CourseError(fault, name=_with_origin(name))
    return value


def _with_origin(name: str) -> str:
    return tr("{name} (from {origin})", name=name, origin=origin(name))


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
    plain = provider == "recorded" and "+" not in value and re.fullmatch(r"(http://127\.0\.0\.1:\d+)?", name)
    if not (plain or provider == "local" or (provider in PROVIDERS and name)):
        guess = did_you_mean(provider, {"recorded", "local", "recorded+local", *PROVIDERS} - {provider})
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
        *_file.skipped,
        *_near_misses(),
        *_secrets.warnings(),
        *hidden_packages.warnings(Path.cwd()),
    ]


def _near_misses(of: str = "") -> list[str]:
    return [
        tr(
            "{name} is not a setting of the course. Did you mean {meant}?",
            name=_with_origin(name),
            meant=meant,
        )
        for name, meant in env_file.near_misses(_file, NAMES)
        if of in ("", meant)
    ]


def overridden() -> list[str]:
    """The settings whose value in `.env` loses to a different one in the environment."""
    return [name for name, value in _file.values.items() if name in NAMES and get(name) != value]


def tracing_notice(*, only_if_new: bool = False) -> str:
    """Whether runs are uploaded to LangSmith. Empty if nothing asks for that."""
    global _announced
    notice, asking = "", [*_held_off] or tracing.asked_by(os.environ)
    switches = f" {tr('and')} ".join(map(_with_origin, asking))
    if _held_off:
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
    is_new, _announced = notice != _announced, notice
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
