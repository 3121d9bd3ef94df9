"""What a saved conversation means: what it waits for, and which of its writes have no known outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langgraph.types import Interrupt, StateSnapshot

from ..graph.history import Json, failed, noted, open_calls
from .questions import form
from .view import NOT_APPROVED, entries, with_html

APPROVAL_STEP = "HumanInTheLoopMiddleware.after_model"
UNKNOWN = "Unknown: no answer came, so this may or may not have been done."


@dataclass
class Conversation:
    state: StateSnapshot
    record: Json  # its item in the store: the title, the times, and `attempt`

    @property
    def messages(self) -> list[AnyMessage]:
        return self.state.values.get("messages", [])

    @cached_property
    def entries(self) -> list[Json]:
        edits = {call["id"]: edit["args"] for call, _ in self.started if (edit := self.edit_of(call))}
        return entries(self.messages, edits)

    @property
    def attempt(self) -> Json:
        """What the user has sent to the step that is not finished: `answers`, and the `repeated` calls.

        LangGraph saves neither before a tool runs. Without them, a stopped write could look unstarted.
        """
        checkpoint = self.state.config["configurable"].get("checkpoint_id")
        saved = self.record.get("attempt", {})
        if saved and saved["checkpoint"] == checkpoint:
            return saved
        return {"checkpoint": checkpoint, "answers": {}, "repeated": []}

    @property
    def approval(self) -> Interrupt | None:
        waiting = [task for task in self.state.tasks if task.name == APPROVAL_STEP and task.interrupts]
        return waiting[0].interrupts[0] if waiting else None

    @property
    def calls_to_approve(self) -> list[ToolCall]:
        names = [each["name"] for each in self.approval.value["action_requests"]] if self.approval else []
        return [call for call in open_calls(self.messages) if call["name"] in names]

    @property
    def question(self) -> Interrupt | None:
        """An answer starts all open calls again, so no question is asked while one of them is unknown."""
        if self.approval or self.unknown:
            return None
        return next(filter(self.is_unanswered, self.state.interrupts), None)

    def is_unanswered(self, pause: Interrupt) -> bool:
        return pause.id not in self.attempt["answers"]

    @cached_property
    def started(self) -> list[tuple[ToolCall, Any]]:
        """Each approved write that has no result, with its task. A call is a write unless we know better."""
        tasks = [t for t in self.state.tasks if t.name == "tools" and not (t.result or {}).get("messages")]
        calls = open_calls(self.messages) if tasks else []
        tasks_in_order = tasks if len(tasks) == len(calls) else [None] * len(calls)
        pairs = zip(calls, tasks_in_order, strict=True)
        return [(call, task) for call, task in pairs if self.checked(call).get("write", True)]

    @property
    def unknown(self) -> list[ToolCall]:
        """The started writes, except those that are waiting for the user's answer."""
        return [
            call
            for call, task in self.started
            if not (task and any(map(self.is_unanswered, task.interrupts)))
        ]

    @property
    def is_unfinished(self) -> bool:
        """A step is left, and it waits for nobody. The run is still going, or something stopped it."""
        return bool(self.state.tasks) and not (self.approval or self.question)

    def checked(self, call: ToolCall) -> Json:
        return self.state.values.get("checked", {}).get(call["id"], {})

    def edit_of(self, call: ToolCall) -> Json | None:
        return self.state.values.get("hitl_edited_tool_calls", {}).get(call["id"])

    def last_words(self) -> list[ToolMessage]:
        """A true result for each open call, so that the conversation can go on without running it."""
        started = [call for call, _ in self.started]
        results = []
        for call in open_calls(self.messages):
            if call in started:
                args = (self.edit_of(call) or call)["args"]
                advice = f"It was sent with {args}. Do not say that it failed or that it succeeded."
                edit = {"args": args} if self.edit_of(call) else {}
                results.append(noted(failed(call, UNKNOWN, advice), outcome="unknown", **edit))
            elif call in self.calls_to_approve:
                results.append(failed(call, NOT_APPROVED))
            else:
                results.append(failed(call, "Stopped before it had a result."))
        return results

    def view(self, start: int = 0) -> Json:
        """The entries from `start` on, and all that the user can decide."""
        approval = question = None
        if self.approval:
            approval = {"id": self.approval.id, "calls": list(map(self.shown, self.calls_to_approve))}
        if self.question:
            question = form(self.question) | {"in_write": bool(self.started)}
        start = min(start, len(self.entries))
        return {
            "start": start,
            "entries": list(map(with_html, self.entries[start:])),
            "approval": approval,
            "question": question,
            "unknown": [self.shown(call, self.edit_of(call)) for call in self.unknown],
            "unfinished": self.is_unfinished,
        }

    def shown(self, call: ToolCall, edit: Json | None = None) -> Json:
        checked = self.checked(call)
        return {
            "name": call["name"],
            "args": (edit or call)["args"],
            "description": "" if edit else checked.get("description", ""),  # it was written before the edit
            "idempotent": checked.get("idempotent", False),
        }
