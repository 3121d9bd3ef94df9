"""Locks that several workers share: PostgreSQL's advisory locks, which end when their connection ends.

A conversation is saved through the connection that holds its lock. So a worker that has lost the lock
cannot save anything, even before it knows. Many locks share one connection, so a slow model holds up nobody.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg import AsyncConnection, Error, OperationalError

from .base import Lock, Locks

SESSIONS = 4
PING_SECONDS = 1.0
SILENT_SECONDS = 15.0  # after this long with no answer, a worker gives up its locks
KEY = "hashtextextended(%s, 0)"
IS_HELD = f"""
    SELECT count(*) > 0 FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = {KEY}
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


async def to_the_end(work: Awaitable[Any]) -> Any:
    """A stopped turn must not leave half a request on a connection that other turns use."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


class Session(AsyncPostgresSaver):
    """One connection, and the checkpointer of the conversations whose locks it holds."""

    conn: Any

    async def aget_tuple(self, *args: Any, **options: Any) -> Any:
        return await to_the_end(super().aget_tuple(*args, **options))

    async def aput(self, *args: Any, **options: Any) -> Any:
        return await to_the_end(super().aput(*args, **options))

    async def aput_writes(self, *args: Any, **options: Any) -> Any:
        return await to_the_end(super().aput_writes(*args, **options))

    async def ask(self, query: str, *values: str) -> Any:
        async with self.lock:
            cursor = await self.conn.execute(query, values)
            return next(iter((await cursor.fetchone()).values()))

    def cut(self) -> None:
        """End the connection at once. Each request that waits on it then fails."""
        with (
            suppress(Error, OSError),
            socket.fromfd(self.conn.fileno(), socket.AF_INET, socket.SOCK_STREAM) as wire,
        ):
            wire.shutdown(socket.SHUT_RDWR)


class PostgresLocks(Locks):
    def __init__(self, connect: Callable[[], Awaitable[AsyncConnection[Any]]]) -> None:
        self.held = {}
        self.connect, self.connecting = connect, asyncio.Lock()
        self.sessions: dict[int, Session] = {}
        self.watchers: set[asyncio.Task[None]] = set()

    async def acquire(self, thread: str) -> Lock | None:
        # PostgreSQL would give one connection the same lock twice, so this process must refuse it first.
        if thread in self.held:
            return None
        lock = self.held[thread] = Lock(thread, None)  # type: ignore[arg-type]
        taken = False
        try:
            lock.checkpointer, taken = await self.ask(f"SELECT pg_try_advisory_lock({KEY})", thread)
        finally:
            if not taken:
                del self.held[thread]
        return lock if taken else None

    async def release(self, lock: Lock) -> None:
        session: Any = lock.checkpointer
        try:
            await session.ask(f"SELECT pg_advisory_unlock({KEY})", lock.thread)
        except Error:
            session.cut()  # a lock ends with its connection
        finally:
            await super().release(lock)

    async def is_held(self, thread: str) -> bool:
        return thread in self.held or (await self.ask(IS_HELD, thread))[1]

    async def stop(self, thread: str) -> None:
        if thread in self.held:
            await super().stop(thread)
        else:
            await self.ask("SELECT pg_notify('desk_stop', %s)", thread)

    async def ask(self, query: str, thread: str) -> tuple[Session, Any]:
        session = await self.session(hash(thread) % SESSIONS)
        try:
            return session, await session.ask(query, thread)
        except OperationalError:  # the database may have restarted
            session = await self.session(hash(thread) % SESSIONS)
            return session, await session.ask(query, thread)

    async def session(self, number: int) -> Session:
        async with self.connecting:
            if number not in self.sessions or self.sessions[number].conn.closed:
                session = self.sessions[number] = Session(await self.connect())
                self.watchers.add(watcher := asyncio.create_task(self.watch(session)))
                watcher.add_done_callback(self.watchers.discard)
            return self.sessions[number]

    async def watch(self, session: Session) -> None:
        """Hear other workers' requests to stop, and end the session's turns when its connection is lost."""

        def end(why: Any, thread: str | None = None) -> None:
            for lock in self.held.values():
                if lock.checkpointer is session and thread in (None, lock.thread):
                    lock.end(why)

        session.conn.add_notify_handler(lambda notice: end("stopped", notice.payload))
        # The server frees the locks of a silent worker too, but only after that worker has given them up.
        query = f"SET idle_session_timeout = {int(SILENT_SECONDS * 2000)}; LISTEN desk_stop"
        try:
            while True:
                alarm = asyncio.get_running_loop().call_later(SILENT_SECONDS, session.cut)
                try:
                    async with session.lock:
                        await session.conn.execute(query, prepare=False)
                finally:
                    alarm.cancel()
                query = "SELECT 1"
                await asyncio.sleep(PING_SECONDS)
        except Error:
            end("lost")
        finally:
            await session.conn.close()

    async def close(self) -> None:
        for session in self.sessions.values():
            session.cut()
        for watcher in self.watchers:
            watcher.cancel()
        await asyncio.gather(*self.watchers, return_exceptions=True)
