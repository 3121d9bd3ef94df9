"""What the benchmarks share: printing figures against targets, and a kernel's peak memory."""

import argparse
import os
import platform
import sys
from collections.abc import Callable

import psutil

from course_utils import CourseError

KERNEL_MB = 300
# Run in a kernel, this prints the most memory that it has ever held, in MB. Linux keeps that count.
PRINT_PEAK_MB = (
    "print(int(__import__('pathlib').Path('/proc/self/status').read_text(encoding='utf-8')"
    ".split('VmHWM:')[1].split()[0]) * 1024 / 1e6)"
)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def print_machine() -> None:
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Python {platform.python_version()}, "
        f"load {psutil.getloadavg()[0]:.1f} at the start",
        flush=True,
    )


def target(label: str, figure: float, limit: float, unit: str = "") -> bool:
    met = figure <= limit
    print(f"{'met   ' if met else 'MISSED'} {label}: {round(figure, 2):g}{unit} (at most {limit:g}{unit})")
    return met


def finish(main: Callable[[], bool]) -> None:
    """Exit with 0 if every target is met, and otherwise with 1 or the error's message."""
    try:
        sys.exit(0 if main() else 1)
    except CourseError as error:
        sys.exit(str(error))
