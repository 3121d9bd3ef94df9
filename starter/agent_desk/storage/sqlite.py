"""Storage in two SQLite files, for one process."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite
from filelock import FileLock, Timeout
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from .base import Locks, Storage, opened
from .pruning import pruning

BUSY_SECONDS = 10.0  # how long to wait while another program writes to a file
# A namespace with ":" is one call of a subgraph, which ends with its step. Any other keeps its own latest.
PRUNE = """
    DELETE FROM {table} AS old WHERE thread_id = :thread AND checkpoint_id < (
        SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = :thread
        AND checkpoint_ns = CASE WHEN instr(old.checkpoint_ns, ':') THEN '' ELSE old.checkpoint_ns END
    )
"""


class RollbackOnError(asyncio.Lock):
    """LangGraph leaves a failed transaction open. The connection could then never write again."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        super().__init__()
        self.connection = connection

    async def __aexit__(self, kind: Any, *error: Any) -> None:
        try:
            if kind:
                await self.connection.rollback()
        finally:
            self.release()


class Checkpointer(AsyncSqliteSaver):
    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Delete all that is older than the latest checkpoint. The PostgreSQL checkpointer has its own."""
        async with self.lock:
            for table in ("writes", "checkpoints"):
                await self.conn.executemany(PRUNE.format(table=table), [{"thread": id} for id in thread_ids])
            await self.conn.commit()


@asynccontextmanager
async def open_sqlite(folder: Path) -> AsyncIterator[Storage]:
    folder.mkdir(parents=True, exist_ok=True)
    only_process = FileLock(folder / "lock", blocking=False, thread_local=False)
    try:
        only_process.acquire()
    except Timeout:
        raise ValueError(f"Another desk is using {folder}. For several workers, set DATABASE_URL.") from None
    try:
        async with (
            aiosqlite.connect(folder / "checkpoints.sqlite", timeout=BUSY_SECONDS) as first,
            aiosqlite.connect(folder / "store.sqlite", timeout=BUSY_SECONDS, isolation_level=None) as second,
            opened(AsyncSqliteStore(second)) as store,
        ):
            checkpointer = Checkpointer(first)
            checkpointer.lock, store.lock = RollbackOnError(first), RollbackOnError(second)
            await checkpointer.setup()
            await store.setup()
            async with pruning(checkpointer) as pruner:
                yield Storage(checkpointer, store, Locks(checkpointer), pruner)
    finally:
        only_process.release()
