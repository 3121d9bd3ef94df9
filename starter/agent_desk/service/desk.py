"""Runs the agent for many users at once. This file decides what each request may do to a conversation."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import HTTPException
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool
from langgraph.channels import DeltaChannel
from langgraph.types import Command

from ..agent import Agent
from ..graph.history import Json
from ..logs import log_error
from ..storage.base import Storage
from ..users import User
from .decisions import checked_decision
from .questions import resume_value
from .turn import PROBLEMS, Events, Turn, read, records_of, thread_of

UNSETTLED = "An approved action has no result yet. Finish it or give it up first."


class Conflict(HTTPException):
    """The conversation is not in the state that the request needs. Nothing was changed."""

    def __init__(self, detail: str) -> None:
        super().__init__(409, detail)


class Desk:
    def __init__(self, agent: Agent, model: BaseChatModel, storage: Storage, turn_seconds: float) -> None:
        self.agent, self.model, self.storage, self.turn_seconds = agent, model, storage, turn_seconds
        # Without `load_tools`, so a conversation can be read or given up while an MCP server is down.
        self.graph = agent.graph(model, agent.tools).copy({"checkpointer": storage.checkpointer})
        # A middleware's DeltaChannel rebuilds its value from the older checkpoints.
        self.can_prune = not any(isinstance(each, DeltaChannel) for each in self.graph.channels.values())
        self.running: set[asyncio.Task[None]] = set()
        # In a rush, messages are saved in order of arrival. Otherwise all would be as late as the last one.
        self.arriving = asyncio.Semaphore(4)

    async def conversations(self, user: User) -> list[Json]:
        """The user's latest conversations, in order of last use."""
        items = await self.storage.store.asearch(records_of(user), limit=50)
        items.sort(key=lambda item: item.value.get("used", item.value["started"]), reverse=True)
        return [{"id": item.key, "title": item.value["title"]} for item in items]

    async def read(self, user: User, name: str, start: int) -> Json:
        running = await self.storage.locks.is_held(thread_of(user, name))
        saved = await read(self.graph, self.storage.store, user, name)
        return saved.view(start) | {"running": running}

    async def say(self, user: User, name: str, text: str) -> Events:
        """Answer a message. It withdraws a pending approval: typed words never approve or repeat anything."""
        graph, _ = await self.with_tools(user)
        async with self.arriving, self.locked(user, name, graph) as turn:
            if turn.saved.started:
                raise Conflict(UNSETTLED)
            await turn.note(title=text)
            await turn.add(HumanMessage(text))
            return self.start(turn, turn.run(may_write=False))

    async def decide(self, user: User, name: str, approval_id: str, decisions: list[Json]) -> Events:
        """Give one decision for each waiting call. The id ties them to the calls that the user saw."""
        graph, tools = await self.with_tools(user)
        async with self.locked(user, name, graph) as turn:
            calls = turn.saved.calls_to_approve
            if not turn.saved.approval or turn.saved.approval.id != approval_id:
                raise Conflict("This approval is no longer waiting.")
            if len(decisions) != len(calls):
                raise Conflict(f"Give one decision for each of the {len(calls)} waiting calls.")
            async with asyncio.timeout(self.agent.tool_seconds):
                checked = [
                    await checked_decision(decision, call, tools.get(call["name"]), turn)
                    for decision, call in zip(decisions, calls, strict=True)
                ]
            await turn.note()
            resume: Any = Command(resume={approval_id: {"decisions": checked}})
            return self.start(turn, turn.run(resume, may_write=True))

    async def answer(self, user: User, name: str, question_id: str, answers: list[Any] | None) -> Events:
        """Answer the question of an `interrupt()`, or of an MCP server."""
        graph, _ = await self.with_tools(user)
        async with self.locked(user, name, graph) as turn:
            if not turn.saved.question or turn.saved.question.id != question_id:
                raise Conflict("This question is no longer waiting.")
            resume = {question_id: resume_value(turn.saved.question, answers)}
            await turn.note(attempt=turn.saved.attempt | {"answers": resume})
            return self.start(turn, turn.run(Command(resume=resume), may_write=True))

    async def retry(self, user: User, name: str) -> Events:
        """Continue from the last checkpoint. An unknown write is sent again, with the same key."""
        graph, _ = await self.with_tools(user)
        async with self.locked(user, name, graph) as turn:
            if not turn.saved.is_unfinished:
                raise Conflict("There is nothing to retry.")
            attempt = turn.saved.attempt
            repeated = {*attempt["repeated"], *(call["id"] for call in turn.saved.unknown)}
            await turn.note(attempt=attempt | {"repeated": list(repeated)})
            resume: Any = Command(resume=attempt["answers"]) if attempt["answers"] else None
            return self.start(turn, turn.run(resume, may_write=True))

    async def give_up(self, user: User, name: str) -> Events:
        """Stop trying. The write stays in the history as unknown, for the user and for the model."""
        async with self.locked(user, name, self.graph) as turn:
            if not turn.saved.started:
                raise Conflict("There is nothing to give up.")
            await turn.note()
            await turn.add()
            return self.start(turn, turn.run(may_write=False))

    async def stop(self, user: User, name: str) -> None:
        await self.storage.locks.stop(thread_of(user, name))

    async def delete(self, user: User, name: str) -> None:
        async with self.locked(user, name, self.graph) as turn:
            if turn.saved.started:
                raise Conflict(UNSETTLED)
            await turn.lock.checkpointer.adelete_thread(turn.lock.thread)
            await self.storage.store.adelete(records_of(user), name)
        await self.storage.locks.release(turn.lock)

    @asynccontextmanager
    async def locked(self, user: User, name: str, graph: Any) -> AsyncIterator[Turn]:
        """Take the conversation's lock, then read it. Unless the block fails, the lock stays taken."""
        if not (lock := await self.storage.locks.acquire(thread_of(user, name))):
            raise Conflict("The desk is still working on this conversation.")
        try:
            turn = Turn(graph, self.storage.store, lock, self.agent.context(user), name)
            await turn.open()
            yield turn
        except BaseException:
            await self.storage.locks.release(lock)
            raise

    async def with_tools(self, user: User) -> tuple[Any, dict[str, BaseTool]]:
        """The graph for one of this user's turns, and its tools."""
        try:
            tools = await self.agent.tools_of(user)
            graph = self.agent.graph(self.model, tools) if self.agent.load_tools else self.graph
        except Exception as error:
            log_error("The tools could not be loaded", error, user)
            raise HTTPException(503, "The tools are not available now. Please try again.") from None
        return graph, self.agent.by_name(tools)

    def start(self, turn: Turn, work: Awaitable[None]) -> Events:
        """Work in a task of its own, so that a closed tab does not stop a write in the middle."""

        async def task() -> None:
            last = {"type": "error", "text": PROBLEMS["error"]}
            try:
                last = await turn.finish(work, self.turn_seconds)
            except Exception as error:
                log_error("A turn did not end cleanly", error, turn.context.user)
            finally:
                await self.storage.locks.release(turn.lock)
                if self.can_prune:
                    self.storage.pruner.changed.add(turn.lock.thread)
                turn.queue.put_nowait(last)

        self.running.add(started := asyncio.create_task(task()))
        started.add_done_callback(self.running.discard)
        return turn.events()

    async def close(self, seconds: float = 10) -> None:
        """Give the running turns time to end. One that is stopped can be retried after the restart."""
        if self.running:
            _, late = await asyncio.wait(self.running, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
