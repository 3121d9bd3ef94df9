"""Each checkpoint holds the whole history. Together they would grow with the square of its length."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from langgraph.checkpoint.base import BaseCheckpointSaver

from ..logs import log

SECONDS = 2.0


class Pruner:
    """Deletes all but the latest checkpoint of each changed conversation. No user waits for this."""

    def __init__(self, checkpointer: BaseCheckpointSaver) -> None:
        self.checkpointer = checkpointer
        self.changed: set[str] = set()

    async def prune(self) -> None:
        threads, self.changed = self.changed, set()
        for thread in threads:
            try:
                await self.checkpointer.aprune([thread])
            except Exception as error:
                log.warning("Old checkpoints stay until the next turn: %s", type(error).__name__)


@asynccontextmanager
async def pruning(checkpointer: BaseCheckpointSaver) -> AsyncIterator[Pruner]:
    pruner, closing = Pruner(checkpointer), asyncio.Event()

    async def repeat() -> None:
        while not closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(closing.wait(), SECONDS)
            await pruner.prune()

    task = asyncio.create_task(repeat())
    try:
        yield pruner
    finally:
        closing.set()
        await task
