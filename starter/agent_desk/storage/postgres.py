"""Storage on PostgreSQL, which several workers can share."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg import AsyncConnection, Error, OperationalError
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from .base import Storage, opened
from .postgres_locks import SESSIONS, PostgresLocks
from .pruning import pruning

OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "prepare_threshold": 0,
    "row_factory": dict_row,
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "tcp_user_timeout": 15_000,
}


def connection_pool(url: str) -> Any:
    """The connections for all that needs no lock."""
    checked: WeakKeyDictionary[AsyncConnection, float] = WeakKeyDictionary()

    async def check(connection: AsyncConnection) -> None:
        """Test a connection before it is used, but at most once a second: a test costs a round trip."""
        if time.monotonic() > checked.get(connection, 0) + 1:
            checked[connection] = time.monotonic()
            try:
                await pool.check_connection(connection)
            except OperationalError:  # after a database's restart the others are dead too
                await pool.drain()
                raise

    pool: Any = AsyncConnectionPool(url, kwargs=OPTIONS, min_size=4, check=check, open=False)
    return pool


@asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator[Storage]:
    locks = PostgresLocks(partial(AsyncConnection.connect, url, **OPTIONS))
    try:
        try:
            for number in range(SESSIONS):
                await locks.session(number)
        except Error:  # its message can repeat a part of the password
            raise ValueError(
                "PostgreSQL did not accept DATABASE_URL. Check that the server runs, and that the host, "
                "database, user and password are right. In a password, write @ as %40 and % as %25."
            ) from None
        async with connection_pool(url) as pool, opened(AsyncPostgresStore(pool)) as store:
            checkpointer = AsyncPostgresSaver(pool)
            while not (lock := await locks.acquire("setup")):  # workers start together; one makes the tables
                await asyncio.sleep(0.1)
            await checkpointer.setup()
            await store.setup()
            await locks.release(lock)
            async with pruning(checkpointer) as pruner:
                yield Storage(checkpointer, store, locks, pruner)
    finally:
        await locks.close()
