"""One turn at a time for every kernel that uses this installation, whichever account runs it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 180.0  # seconds: enough for a class of 30 that asks at the same moment


@contextmanager
def turn() -> Iterator[None]:
    """Wait until no other kernel has the turn. After PATIENCE seconds, raise `TimeoutError`.

    The lock is on this very file. Every learner on a hub can read it, and `flock` needs no more than
    that. The system releases the lock when a kernel dies.
    """
    end = time.monotonic() + PATIENCE
    with open(__file__, "rb") as shared:
        while _in_use(shared.fileno()):
            if time.monotonic() > end:
                raise TimeoutError
            time.sleep(0.05)
        yield


def _in_use(descriptor: int) -> bool:
    """Take the lock if it is free. Windows and some network disks have none, so there it is always free."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
