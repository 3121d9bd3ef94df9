"""Silencing a library that writes to the process's error stream, past Python's own `sys.stderr`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stderr_dropped() -> Iterator[None]:
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
