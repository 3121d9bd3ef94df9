"""The free memory, as a container and a Mac really report it."""

import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from course_runtime.engine import memory
from course_runtime.errors import Failure
from course_runtime.files import write_whole

GB = 10**9
V2 = f"anon {GB // 4}\nfile {GB}\nshmem {GB // 4}\n"  # the kernel can take back the rest of `file`
V1 = f"cache {GB}\nrss 0\ntotal_rss {GB // 2}\ntotal_shmem 0\n"
NO_V1_LIMIT = 9223372036854771712


@pytest.fixture(autouse=True)
def host(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=60 * GB))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(memory, "MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(memory, "CGROUPS", Path("groups"))


@pytest.mark.parametrize(
    ("membership", "limits", "free"),
    [
        ("0::/", {"memory.max": 2 * GB}, 1.5),
        ("0::/", {"memory.max": "max"}, 60),
        ("0::/hub/ann", {"hub/ann/memory.max": "max", "hub/memory.max": 3 * GB}, 2.5),
        ("0::/hub/ann", {"hub/ann/memory.max": GB, "hub/memory.max": 3 * GB}, 0.5),
        ("5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/", {"memory/memory.limit_in_bytes": GB}, 0.5),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 2 * GB}, 1.5),
        ("4:memory:/", {"memory/memory.limit_in_bytes": NO_V1_LIMIT}, 60),
        ("0::/", {}, 60),
    ],
)
def test_the_tightest_limit_counts(membership, limits, free):
    write_whole(memory.MEMBERSHIP, membership + "\n")
    for name, limit in limits.items():
        write_whole(memory.CGROUPS / name, f"{limit}\n")
        write_whole((memory.CGROUPS / name).with_name("memory.stat"), V2 if name.endswith("max") else V1)
    assert memory.available() == free * GB


def test_a_system_with_no_cgroups():
    assert memory.available() == 60 * GB


def test_a_mac_counts_what_it_can_compress(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    mac = SimpleNamespace(total=8 * GB, available=2 * GB, wired=3 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: mac)
    memory.require(2 * GB)
    with pytest.raises(Failure, match="needs 6.0 GB of free memory, and this machine has 5.0"):
        memory.require(5 * GB)
