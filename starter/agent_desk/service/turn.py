"""One request's work on one conversation. It holds the lock, runs the graph, and reports events."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langgraph.errors import is_invalid_resume
from langgraph.graph import START
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.store.base import BaseStore

from ..agent import Context
from ..graph.history import Json
from ..logs import log_error
from ..storage.base import Lock
from ..users import User
from .conversation import Conversation
from .view import entries, first_change, with_html

HEARTBEAT_SECONDS = 5.0
Events = AsyncIterator[Json | None]  # None says that the turn is still alive
PROBLEMS = {
    "unknown": "No answer came, so it is not known whether this was done.",
    "stopped": "Stopped.",
    "lost": "The connection to the database was lost. Please try again.",
    "slow model": "The model did not answer. Please try again.",
    "slow tool": "A tool did not answer. Please try again.",
    "bad answer": "This answer was not accepted. Please check it.",
    "error": "Something went wrong. Please try again.",
}


def thread_of(user: User, name: str) -> str:
    return f"{user.id}/{name}"  # so no request can name another user's thread


def records_of(user: User) -> tuple[str, str]:
    return ("conversations", user.key)


async def read(graph: Any, store: BaseStore, user: User, name: str) -> Conversation:
    config = {"configurable": {"thread_id": thread_of(user, name)}}
    state, item = await asyncio.gather(graph.aget_state(config), store.aget(records_of(user), name))
    return Conversation(state, item.value if item else {})


class Turn:
    def __init__(self, graph: Any, store: BaseStore, lock: Lock, context: Context, name: str) -> None:
        self.store, self.lock, self.context, self.name = store, lock, context, name
        self.config = {"configurable": {"thread_id": lock.thread}}
        self.queue: asyncio.Queue[Json] = asyncio.Queue()
        self.graph = graph.copy({"checkpointer": lock.checkpointer, "store": store})

    async def open(self) -> None:
        self.saved = await read(self.graph, self.store, self.context.user, self.name)
        self.on_page = self.saved.entries
        self.start = len(self.on_page)  # the first entry that this turn changes

    async def note(self, title: str = "", **changes: Any) -> None:
        """Update the conversation's record, which also moves it to the top of the user's list."""
        now = datetime.now(UTC).isoformat()
        record = {"title": title[:60], "started": now} | self.saved.record | {"used": now} | changes
        await self.store.aput(records_of(self.context.user), self.name, record)
        self.saved.record = record

    async def add(self, *messages: AnyMessage) -> None:
        """Close the open calls and add these messages, in one checkpoint. Nothing that was pending runs."""
        new: list[Any] = [*self.saved.last_words(), *messages]
        if self.saved.state.tasks:  # results of a step that did not end are not yet in the checkpoint
            new = [RemoveMessage(REMOVE_ALL_MESSAGES), *self.saved.messages, *new]
        await self.graph.aupdate_state(self.config, {"messages": new}, as_node=START)

    async def run(self, given: Any = None, *, may_write: bool) -> None:
        """If a write may run, each step is saved before the next. If not, only the last step is saved."""
        repeated = self.saved.attempt["repeated"] if may_write else []
        stream = self.graph.astream(
            given,
            {"configurable": {"thread_id": self.lock.thread, "repeated_calls": repeated}},
            context=self.context,
            durability="sync" if may_write else "exit",
            stream_mode=["messages", "values", "custom"],
        )
        is_news = not may_write  # a run that resumes first repeats its checkpoint, without the edits
        async for mode, data in stream:
            if mode == "values":
                if is_news:
                    self.show(entries(data["messages"]))
                is_news = True
            elif mode == "custom":
                self.queue.put_nowait({"type": "progress", "text": str(data)[:300]})
            elif data[1]["langgraph_node"] == "model" and isinstance(data[0], AIMessage) and data[0].text:
                self.queue.put_nowait({"type": "token", "text": data[0].text})

    def show(self, now: list[Json]) -> None:
        start = first_change(self.on_page, now)
        for place in range(start, len(now)):
            self.queue.put_nowait({"type": "entry", "place": place, **with_html(now[place])})
        self.on_page, self.start = now, min(self.start, start)

    async def finish(self, work: Awaitable[None], seconds: float) -> Json:
        """Do the work until it ends, the time is up, or the lock says stop. Return the last event."""
        problem = await self.watch(asyncio.ensure_future(work), seconds)
        try:
            if problem == "bad answer":
                await self.note(attempt=self.saved.attempt | {"answers": {}})
            state = await self.graph.aget_state(self.config)
        except Exception as error:
            log_error("The conversation could not be read", error, self.context.user)
            return {"type": "error", "text": PROBLEMS["lost" if problem == "lost" else "error"]}
        now = Conversation(state, self.saved.record)
        self.show(now.entries)
        if now.unknown:
            problem = "unknown"
        elif problem == "slow":
            problem = "slow model" if "model" in state.next else "slow tool"
        last = {"type": "error", "text": PROBLEMS[problem]} if problem else {"type": "done"}
        return last | now.view(self.start)

    async def watch(self, work: asyncio.Future[Any], seconds: float) -> str | None:
        try:
            await asyncio.wait([work, self.lock.ended], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            await asyncio.wait([work])
        if self.lock.ended.done() and (work.cancelled() or work.exception()):
            return self.lock.ended.result()
        if work.cancelled():
            return "slow"
        if error := work.exception():  # its words can hold secrets, so they go only to the log
            log_error("A run stopped", error, self.context.user)
            return "bad answer" if is_invalid_resume(error) else "error"
        return None

    async def events(self) -> Events:
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    event = await self.queue.get()
            except TimeoutError:
                yield None
                continue
            yield event
            if event["type"] in ("done", "error"):
                return
