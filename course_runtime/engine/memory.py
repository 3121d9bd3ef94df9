"""How much memory a new process can have."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from ..errors import Failure

OVERHEAD = 1_000_000_000  # bytes that the engine needs beside the weights, at the least
MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroup v2 and v1: the file with the limit, and the counters of what the kernel cannot take back.
CONTROLLERS = {
    "": ("memory.max", ["anon", "shmem"]),
    "memory": ("memory.limit_in_bytes", ["total_rss", "total_shmem"]),
}


def require(size: int) -> None:
    """Raise unless a model of this many bytes fits."""
    needed, free = size + OVERHEAD, available()
    if free < needed:
        raise Failure(
            "The model needs {needed:.1f} GB of free memory, and this machine has {free:.1f} GB. "
            "Close other programs and notebooks, or raise the container's memory limit. Or use a "
            "model on another machine (docs/models.md).",
            needed=needed / 1e9,
            free=max(free, 0) / 1e9,
        )


def available() -> int:
    memory = psutil.virtual_memory()
    if sys.platform == "darwin":  # macOS compresses all but wired memory, and psutil does not count on that
        return memory.total - memory.wired
    return min([memory.available, *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    """What is left under each limit of a container or a service. psutil sees only the host."""
    lines = MEMBERSHIP.read_text(encoding="utf-8").splitlines() if MEMBERSHIP.exists() else []
    for _, controller, group in (line.split(":", 2) for line in lines):
        for folder in [Path(group), *Path(group).parents] if controller in CONTROLLERS else []:
            limit, counters = CONTROLLERS[controller]
            folder = CGROUPS / controller / folder.relative_to("/")
            with suppress(OSError, ValueError):  # the group is not in view, or its limit is "max"
                used = dict(map(str.split, (folder / "memory.stat").read_text(encoding="utf-8").splitlines()))
                yield int((folder / limit).read_bytes()) - sum(int(used.get(name, 0)) for name in counters)
