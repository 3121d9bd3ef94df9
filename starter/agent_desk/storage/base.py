"""What the desk needs from a database, and the locks of one process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from .pruning import Pruner


class Lock:
    """The right to change one conversation. All changes go through its checkpointer."""

    def __init__(self, thread: str, checkpointer: BaseCheckpointSaver) -> None:
        self.thread, self.checkpointer = thread, checkpointer
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def end(self, why: Literal["stopped", "lost"]) -> None:
        """Tell the holder to stop its work."""
        if not self.ended.done():
            self.ended.set_result(why)


class Locks:
    """They never wait: a second request is told that the first is running."""

    def __init__(self, checkpointer: BaseCheckpointSaver) -> None:
        self.checkpointer = checkpointer
        self.held: dict[str, Lock] = {}

    async def acquire(self, thread: str) -> Lock | None:
        if thread in self.held:
            return None
        self.held[thread] = Lock(thread, self.checkpointer)
        return self.held[thread]

    async def release(self, lock: Lock) -> None:
        del self.held[lock.thread]

    async def is_held(self, thread: str) -> bool:
        return thread in self.held

    async def stop(self, thread: str) -> None:
        if lock := self.held.get(thread):
            lock.end("stopped")


@dataclass(frozen=True)
class Storage:
    checkpointer: BaseCheckpointSaver  # the messages of each conversation, and where its run stopped
    store: BaseStore  # what belongs to a user, across conversations
    locks: Locks
    pruner: Pruner


@asynccontextmanager
async def opened(store: Any) -> AsyncIterator[Any]:
    """LangGraph's async stores start a background task, and have no public way to end it."""
    try:
        yield store
    finally:
        if task := getattr(store, "_task", None):
            task.cancel()
            await asyncio.wait([task])
