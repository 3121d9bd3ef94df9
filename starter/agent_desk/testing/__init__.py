"""For your agent's tests: a desk inside the test, a user, and two models that need no key."""

from .client import Client, running_desk
from .obedient import Obedient, calls
from .replayed import Replayed

__all__ = ["Client", "Obedient", "Replayed", "calls", "running_desk"]
