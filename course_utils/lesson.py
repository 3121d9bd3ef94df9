"""What a lesson calls to choose its model: `setup()` and `go_live()`. Both say what is in use."""

import os
import platform
from datetime import datetime

from . import session, settings, slips
from .errors import CourseError
from .language import pad, tr
from .paths import command


def setup(lesson: str, *, recordings: str = "", lang: str = "", quiet: bool = False) -> None:
    """Read the settings, and print what this lesson will use.

    `recordings` names the set of recordings, and `lang` takes the place of COURSE_LANG.
    """
    if lang:
        os.environ["COURSE_LANG"] = lang
    slips.install()
    settings.load(ask_colab_again=True)
    settings.language()
    session.select(lesson, recordings)
    services = tr("live") if settings.live_services() else tr("samples, served from this machine")
    chosen = session.current()
    if quiet:
        return
    record = command(f"record {lesson}")
    unrecorded = tr(
        "nothing is recorded for {name} yet (`{command}` records it)", name=lesson, command=record
    )
    _describe(chosen, unrecorded)
    _report(tr("Services"), services)
    python, system = platform.python_version(), platform.system()
    _report(tr("Environment"), tr("Python {python} on {system}", python=python, system=system))
    if notice := settings.tracing_notice():
        _report(tr("Tracing"), notice)
    for warning in settings.warnings():
        _report(tr("Warning"), warning)


def go_live() -> None:
    """From now on in this kernel, the embedded model answers whatever the recording cannot.

    The first call downloads the model. Models and agents that already exist are switched too.
    """
    from . import embedded

    settings.load()
    provider, name = settings.model()
    if provider in ("recorded", "local"):
        embedded.prepare(name if provider == "local" else "")
    settings.load(go_live=True)  # not before: a failed download must switch nothing
    _describe(session.current(), tr("nothing is recorded here"))


def _report(label: str, text: object) -> None:
    print(pad(f"{label}:", 12), text)


def _describe(chosen: session.Session, unrecorded: str) -> None:
    recorded = chosen.recording.model if chosen.recording else ""
    if recorded:
        _report(tr("Model"), tr("recorded replies of {model}", model=recorded))
    elif not chosen.live:
        _report(tr("Model"), unrecorded)
    if chosen.live:
        live = session.live_source(*chosen.live).about
        said = tr("{model}, live (set in {origin})", model=live.model, origin=settings.origin("COURSE_MODEL"))
        _report(tr("Otherwise") if recorded else tr("Model"), said)
        if settings.origin("COURSE_MODEL") == settings.GO_LIVE and "COURSE_MODEL" in settings.overridden():
            _report(
                tr("Note"), tr("go_live() overrides COURSE_MODEL=recorded in .env until the kernel restarts.")
            )
        if chosen.recording and recorded and not live.is_same_model(chosen.recording):
            _report(tr("Note"), tr("These are two models, so a reply can differ for that reason alone."))
        _get_ready(*chosen.live)
    if recorded:
        time = f"{chosen.clock():%Y-%m-%d %H:%M}"
        _report(tr("Clock"), tr("stopped at {time} UTC, the time of the recording", time=time))


def _get_ready(provider: str, name: str) -> None:
    from . import embedded
    from .waiting import stop_replies_on_interrupt

    stop_replies_on_interrupt()
    try:
        if provider == "local":
            embedded.check(name)
    except CourseError as error:
        _report(tr("Warning"), error)


def clock() -> datetime:
    """The time now, in UTC. While replies are replayed, the time of the recording."""
    return session.current().clock()
