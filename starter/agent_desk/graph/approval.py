"""Which calls wait for the user. A tool says so itself, so no list of names can be out of date."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentState, HumanInTheLoopMiddleware, InterruptOnConfig, after_model
from langchain.agents.middleware.types import OmitFromInput
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool

from .errors import explain
from .history import Json, open_calls
from .values import check_arguments

Describe = Callable[[Json, ToolRuntime[Any]], Any]  # it returns text, and may be async


@dataclass(frozen=True)
class Approval:
    describe: Describe | None
    idempotent: bool


def needs_approval(
    tool: BaseTool | None = None, *, describe: Describe | None = None, idempotent: bool = False
) -> Any:
    """Mark a tool as a write: it runs only after the user has approved the call.

    `describe(args, runtime)` returns the sentence for the approval form. It may raise ToolException, and
    then nobody is asked. `idempotent` promises that a call that runs twice takes effect once.
    """
    if tool is None:
        return partial(needs_approval, describe=describe, idempotent=idempotent)
    if not isinstance(tool, BaseTool):
        raise TypeError("Put @needs_approval above @tool.")
    tool.metadata = (tool.metadata or {}) | {"approval": Approval(describe, idempotent)}
    tool.handle_tool_error = tool.handle_validation_error = False  # the desk must see how a write ended
    return tool


def approval_of(tool: BaseTool | None) -> Approval | None:
    return (tool.metadata or {}).get("approval") if tool else None


async def check_call(tool: BaseTool, call: ToolCall, state: Any, context: Any, store: Any) -> str:
    """The description of a write. It raises ToolException if the call cannot be offered for approval."""
    check_arguments(tool, call["args"])
    approval = approval_of(tool)
    if not (approval and approval.describe):
        return ""
    runtime = ToolRuntime(
        state=state,
        context=context,
        store=store,
        tool_call_id=call["id"],
        config={},
        stream_writer=lambda _: None,
    )
    text = approval.describe(call["args"], runtime)
    return str(await text if inspect.isawaitable(text) else text)


class CheckedState(AgentState):
    # For each call of the last reply, by its id: is it a write, is it idempotent, and its description.
    checked: NotRequired[Annotated[dict[str, Json], OmitFromInput]]


def check_first(tools: Mapping[str, BaseTool], seconds: float) -> Any:
    # Saved conversations name the step at which they stopped, so this function must keep its name.
    @after_model(state_schema=CheckedState)
    async def check_calls(state: Any, runtime: Any) -> Json | None:
        checked: dict[Any, Json] = {}
        refused = []
        for call in open_calls(state["messages"]):
            tool = tools.get(call["name"])
            if not (tool and (approval := approval_of(tool))):
                checked[call["id"]] = {"write": False}
                continue
            try:
                async with asyncio.timeout(seconds):
                    text = await check_call(tool, call, state, runtime.context, runtime.store)
                checked[call["id"]] = {"write": True, "idempotent": approval.idempotent, "description": text}
            except Exception as error:
                refused.append(explain(error, call, None, runtime.context.user))
        return {"checked": checked, "messages": refused} if checked or refused else None

    return check_calls


def ask_user(tools: Mapping[str, BaseTool]) -> Any:
    def is_open(request: Any) -> bool:
        """A call that its check has refused will not run, so it needs no approval."""
        return request.tool_call["id"] in [call["id"] for call in open_calls(request.state["messages"])]

    ask = InterruptOnConfig(allowed_decisions=["approve", "edit", "reject"], when=is_open)
    return HumanInTheLoopMiddleware(
        {name: ask for name, tool in tools.items() if approval_of(tool)},
        interrupt_mode="batched",  # a step of its own, so the decision is saved before the tool starts
        edit_notice="The user edited this call.",
    )
