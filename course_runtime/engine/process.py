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

import psutil
from filelock import FileLock

from ..errors import Failure
from ..text import shorten
from . import memory, weights
from .store import Store

SLOT = 600_000_000  # bytes, for each further request that the engine answers at the same time
START_TIMEOUT = 600  # seconds; a slow disk takes minutes to give two gigabytes
NO_IMPORT = 3  # the engine's exit status when xllamacpp cannot be imported
# On Windows, a kernel that restarts ends all of its descendants. So the engine's parent is this program,
# which is killed once the engine is ready. If the engine ends before that, it prints the exit status.
PARENT = "import subprocess, sys; print(subprocess.call(sys.argv[1:], stdout=sys.stderr))"


@dataclass
class Engine:
    url: str
    key: str = field(repr=False)
    model: str = ""
    pid: int = 0  # 0 for an engine that someone else runs
    started: float = 0

    def process(self) -> psutil.Process | None:
        """None once it has ended, even if another process has its number now."""
        with suppress(psutil.Error):
            found = psutil.Process(self.pid)
            if abs(found.create_time() - self.started) < 2 and found.status() != psutil.STATUS_ZOMBIE:
                return found
        return None

    def stop(self) -> None:
        while self.pid and (found := self.process()):
            with suppress(psutil.NoSuchProcess):
                found.kill()  # it holds nothing that needs saving
            time.sleep(0.05)


def options(store: Store, path: Path) -> dict[str, str]:
    """The model's arguments of `serve.start`. With no template, llama.cpp uses the one in the file."""
    base = weights.base_of(store, path)
    template = store.template if weights.is_smollm3(base) else ""
    adapter = store.adapter if path == weights.find(store, "") else "" if base == path else path
    return {"path": str(base), "template": template, "adapter": str(adapter)}


def note_path(store: Store, path: Path) -> Path:
    """Where an engine writes its address and key. Other options, or a retrained adapter, make another."""
    machine = platform.node()  # a home folder may be on many
    given = options(store, path)
    if given["adapter"]:  # each copy of the course has the same one in another place
        given["adapter"] = weights.adapter_digest(Path(given["adapter"]))
    name = json.dumps([machine, given])
    return store.cache / "engines" / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"


def noted(note: Path) -> Engine | None:
    with suppress(OSError, ValueError, TypeError):
        if (engine := Engine(**json.loads(note.read_bytes()))).process():
            return engine
    return None


def running(store: Store) -> list[Engine]:
    return [engine for note in store.cache.glob("engines/*.json") if (engine := noted(note))]


def require_wheel() -> None:
    if not find_spec("xllamacpp"):
        raise Failure(
            "The embedded model needs the package xllamacpp, which is not installed on this "
            "{system} {machine} machine. It has wheels for Linux (x86-64 and ARM), Windows (x64) "
            "and macOS. On one of those, install the course again. On any other, use Ollama: see "
            "docs/models.md.",
            system=platform.system(),
            machine=platform.machine(),
        )


def require_usable(store: Store, path: Path, slots: int = 1) -> None:
    """Raise if an engine on this model is sure to fail."""
    require_wheel()
    given = options(store, path)
    files = weights.parts(Path(given["path"])) + ([Path(given["adapter"])] if given["adapter"] else [])
    memory.require(sum(file.stat().st_size for file in files) + SLOT * (slots - 1))
    for file in files:
        weights.verify(file)


def connect(store: Store, path: Path, idle: float) -> Engine:
    """This user's engine for a model, started if it is not running. It ends after `idle` idle seconds."""
    note = note_path(store, path)
    note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # only this user can read the keys
    with FileLock(note.with_suffix(".lock")):  # of ten kernels, one starts it and nine wait
        return noted(note) or _start(store, path, note, idle)


def _start(store: Store, path: Path, note: Path, idle: float) -> Engine:
    require_usable(store, path)
    log, given = note.with_suffix(".log"), note.with_suffix(".options")
    given.write_text(json.dumps(options(store, path)), encoding="utf-8")
    command = [sys.executable, "-P", "-m", f"{__package__}.serve", str(given), str(note), str(idle)]
    with log.open("wb") as output:
        parent = subprocess.Popen(
            [sys.executable, "-I", "-c", PARENT, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            cwd=note.parent,  # on Windows, a folder that a process is in cannot be deleted
            start_new_session=True,  # so that interrupting or closing one kernel leaves it running
            creationflags=0x08000200 if os.name == "nt" else 0,  # the same there: a new group, no window
        )
    deadline, engine = time.monotonic() + START_TIMEOUT, None
    try:
        while not (engine := noted(note)) and parent.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
    finally:
        if not engine and parent.poll() is None:  # an interrupt, or the deadline
            with suppress(psutil.Error):
                for unready in psutil.Process(parent.pid).children(recursive=True):
                    unready.kill()
        parent.kill()
        status, _ = parent.communicate()
    if engine:
        return engine
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-8:]
    raise why_not_started(path, int(status) if time.monotonic() < deadline and status else None, lines)


def why_not_started(path: Path, status: int | None, lines: list[str]) -> Failure:
    values = {"path": path, "log": "".join(f"\n  {shorten(line, 200)}" for line in lines)}
    if status is None:
        return Failure("The engine could not load {path}. It was stopped, or took too long.{log}", **values)
    if status == NO_IMPORT:
        return Failure(
            "The package xllamacpp cannot be imported. On Windows, install the Microsoft Visual C++ "
            "Redistributable (x64), which it needs. Elsewhere, install the course again.{log}",
            **values,
        )
    if status == -9:
        return Failure(
            "The engine could not load {path}. The system killed it, which usually means too little "
            "memory. Close other programs.{log}",
            **values,
        )
    if status in (-4, 0xC000001D):  # an illegal instruction
        return Failure("This processor lacks AVX2. Use Ollama: see docs/models.md.")
    return Failure(
        "The engine could not load {path}. The file may be damaged or incomplete, or too new for this "
        "llama.cpp.{log}",
        **values,
    )
