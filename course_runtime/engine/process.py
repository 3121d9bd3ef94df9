"""Finding, starting and stopping the engine. It is a process of its own, so that it outlives a kernel."""

import hashlib
import json
import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import httpx
import psutil
from filelock import FileLock

from course_utils import failures, settings
from course_utils.errors import CourseError, hide_logins, shorten
from course_utils.language import tr
from course_utils.paths import command

from . import weights

CONTEXT = 8192  # tokens
OVERHEAD = 1_000_000_000  # bytes that the engine needs beside the weights, at the least
SLOT = 600_000_000  # and for each further request that it answers at the same time
IDLE = "900"  # seconds, unless COURSE_ENGINE_IDLE says otherwise
START_TIMEOUT = 600  # seconds; a slow disk takes minutes to give two gigabytes


@dataclass
class Engine:
    url: str
    key: str = field(repr=False)
    model: str = ""
    pid: int = 0
    started: float = 0

    def process(self) -> psutil.Process | None:
        """None once it has ended, even if another process has its number now."""
        with suppress(psutil.Error):
            found = psutil.Process(self.pid)
            if abs(found.create_time() - self.started) < 2 and found.status() != psutil.STATUS_ZOMBIE:
                return found
        return None

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if found := self.process():
                found.kill()  # it holds nothing that needs saving
        while self.process():
            time.sleep(0.05)


def shared() -> Engine | None:
    """The engine that a teacher runs for a whole class, if the settings name one."""
    url = settings.url("COURSE_ENGINE_URL")
    return Engine(url.rstrip("/"), settings.key("COURSE_ENGINE_API_KEY")) if url else None


def served_by(engine: Engine) -> str:
    """The name of the model file in a class's engine. This proves the address and the key."""
    headers = {"Authorization": f"Bearer {engine.key}"}
    try:
        answer = httpx.get(f"{engine.url}/props", headers=headers, timeout=30, trust_env=False)
        if answer.status_code == 401:
            raise CourseError("The class's engine refused COURSE_ENGINE_API_KEY. Ask your teacher for it.")
        return Path(answer.json()["model_path"]).name
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = failures.root_cause(error)
    except (ValueError, LookupError, TypeError):
        reason = tr("something else answered, with HTTP {status}", status=answer.status_code)
    raise CourseError(
        "The class's model at {url} does not answer ({reason}). Ask your teacher to start it, or "
        "remove the setting COURSE_ENGINE_URL.",
        url=hide_logins(engine.url),
        reason=reason,
    )


def idle_seconds() -> float:
    with suppress(ValueError):
        if (seconds := float(settings.get("COURSE_ENGINE_IDLE", IDLE))) > 0:
            return seconds
    raise CourseError("COURSE_ENGINE_IDLE must be a number of seconds, such as 900.")


def note_path(path: Path) -> Path:
    """Where the engine for a model file writes its address and key. Only this user can enter the folder."""
    home = weights.folder() / "engines"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    name = f"{platform.node()} {path} {weights.template_digest()}"  # a home folder may be on many machines
    return home / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"


def running() -> list[Engine]:
    return [engine for note in weights.folder().glob("engines/*.json") if (engine := _read(note))]


def _read(note: Path) -> Engine | None:
    with suppress(OSError, ValueError, TypeError):
        if (engine := Engine(**json.loads(note.read_bytes()))).process():
            return engine
    return None


def require_wheel() -> None:
    if not find_spec("xllamacpp"):
        raise CourseError(
            "The embedded model needs the package xllamacpp, which is not installed on this "
            "{system} {machine} machine. It has wheels for Linux (x86-64 and ARM), Windows (x64) "
            "and macOS. On one of those, install the course again. On any other, use Ollama: run "
            "`{command}`.",
            system=platform.system(),
            machine=platform.machine(),
            command=command("pull small"),
        )


def require_memory(size: int) -> None:
    needed, free = size + OVERHEAD, psutil.virtual_memory().available
    if free < needed:
        raise CourseError(
            "The model needs {needed:.1f} GB of free memory, and this machine has {free:.1f} GB. "
            "Close other programs and notebooks, and try again. Or use a model on another machine "
            "(docs/models.md).",
            needed=needed / 1e9,
            free=free / 1e9,
        )


def require_usable(path: Path, slots: int = 1) -> None:
    """Raise if an engine on this file is sure to fail."""
    require_wheel()
    require_memory(path.stat().st_size + SLOT * (slots - 1))
    if problem := weights.fault(path):
        raise CourseError(
            "{problem} `{command}` replaces a damaged download.",
            problem=problem,
            command=command("pull local"),
        )


def connect(path: Path) -> Engine:
    """This user's engine for a model file, started if it is not running."""
    with weights.writing():
        note = note_path(path)
        with FileLock(note.with_suffix(".lock")):  # of ten kernels, one starts it and nine wait
            return _read(note) or _start(path, note)


def _start(path: Path, note: Path) -> Engine:
    idle = idle_seconds()
    require_usable(path)
    log = note.with_suffix(".log")
    with log.open("wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.serve", str(path), str(note), str(idle)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=note.parent,  # on Windows, a folder that a process is in cannot be deleted
            start_new_session=True,  # so that interrupting or closing one kernel leaves it running
            creationflags=0x08000200 if os.name == "nt" else 0,  # the same there: a new group, no window
        )
    deadline = time.monotonic() + START_TIMEOUT
    try:
        assert child.stdin
        with suppress(OSError), child.stdin:  # if it has ended already, the loop below says why
            child.stdin.write(weights.template_for(path).encode())
        while not (engine := _read(note)):
            if child.poll() is not None or time.monotonic() > deadline:
                raise CourseError(_why_not_started(path, child.returncode, log))
            time.sleep(0.1)
    except BaseException:
        child.kill()
        child.wait()
        raise
    return engine


def _why_not_started(path: Path, status: int | None, log: Path) -> str:
    causes: dict[int | None, str] = {
        None: tr("It was not ready after {seconds} seconds.", seconds=START_TIMEOUT),
        -9: tr("The system killed it, which usually means too little memory. Close other programs."),
        **dict.fromkeys([-4, 0xC000001D], tr("This processor lacks AVX2. Use Ollama: see docs/models.md.")),
    }
    cause = causes.get(status, tr("The file may be damaged or incomplete, or too new for this llama.cpp."))
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-8:]
    return "\n  ".join(
        [
            tr("The engine could not load {path}. {cause}", path=path, cause=cause),
            *(shorten(x, 200) for x in lines),
        ]
    )
