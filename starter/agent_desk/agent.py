"""What you say about your agent, and the graph that the desk makes of it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from .graph.approval import ask_user, check_first
from .graph.replies import limit_model
from .graph.results import report_results
from .graph.thinking import keep_valid_thinking
from .graph.writes import settle_writes
from .users import User


@dataclass(frozen=True)
class Context:
    """A tool's `runtime.context`. Unlike the messages and the config, it is never saved in a checkpoint."""

    user: User


@dataclass(frozen=True)
class Agent:
    title: str
    prompt: str
    tools: Sequence[BaseTool] = ()
    load_tools: Callable[[User], Awaitable[Sequence[BaseTool]]] | None = None  # more tools, for each turn
    middleware: Sequence[Any] = ()
    context: Callable[[User], Context] = Context
    model_calls: int = 6  # for each message of the user
    turns: int = 6  # how many of the user's latest messages the model reads, each with all that followed it
    tool_seconds: float = 60
    result_characters: int = 20_000

    async def tools_of(self, user: User) -> list[BaseTool]:
        async with asyncio.timeout(self.tool_seconds):
            return [*self.tools, *(await self.load_tools(user) if self.load_tools else [])]

    def graph(self, model: BaseChatModel, tools: Sequence[BaseTool]) -> Any:
        named = self.by_name(tools)
        middleware = [
            limit_model(self.model_calls, self.turns),
            ask_user(named),
            check_first(named, self.tool_seconds),  # after_model hooks run from last to first
            report_results(self.tool_seconds, self.result_characters),
            *self.middleware,  # these are inside the approval, so they see a call as the user edited it
            settle_writes,
            keep_valid_thinking,
        ]
        return create_agent(model, tools, system_prompt=self.prompt, middleware=middleware)

    def by_name(self, tools: Sequence[BaseTool]) -> dict[str, BaseTool]:
        """These tools and the middleware's. With one name for two, the wrong one could run unapproved."""
        every = [*tools, *(tool for each in self.middleware for tool in getattr(each, "tools", []))]
        if not all(isinstance(tool, BaseTool) for tool in every):
            raise TypeError("Each of an agent's tools needs the @tool decorator.")
        if twice := [name for name, count in Counter(tool.name for tool in every).items() if count > 1]:
            raise ValueError(f"Two tools have the name {twice[0]}.")
        return {tool.name: tool for tool in every}


def find_agent(module: str) -> Agent:
    """Call the function `build_agent` of this module."""
    found = import_module(module.removesuffix(".py"))
    if not hasattr(found, "build_agent"):
        raise ValueError(f"{module} needs a function build_agent(), which returns an Agent.")
    return found.build_agent()
