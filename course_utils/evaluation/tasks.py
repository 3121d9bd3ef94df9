"""Whole tasks: an agent runs to its end, and is scored by what it did. docs/evaluation.md has the format."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.errors import GraphRecursionError

from course_runtime.errors import Invalid
from course_runtime.worlds import Domain, Task, World, plain, tasks_of

from ..errors import CourseError
from ..language import tr
from ..paths import data_path
from ..tools.calculator import calculator
from . import Meter, files

MAX_REPLIES = 10  # an agent that is still calling tools after this many replies did not stop
NUMBER = re.compile(r"(?<![A-Za-z0-9.])(?<![A-Za-z]-)-?\d+(?:,\d{3})*(?:\.\d+)?")


@dataclass
class TaskResult:
    task: Task
    messages: list[BaseMessage]
    verdict: str
    model_calls: int
    tokens: int


def evaluate_tasks(
    make_agent: Callable[[list[BaseTool]], Runnable[Any, Any]], tasks: Iterable[Task]
) -> list[TaskResult]:
    """Run `make_agent(tools)` on each task, with a fresh copy of the task's tables."""
    results = []
    for task in tasks:
        world, meter = World(task.domain, calculator), Meter()
        messages = _run(make_agent(world.tools), task.question, {"callbacks": [meter]})
        verdict = task_verdict(task, world, messages[-1])
        results.append(TaskResult(task, messages, verdict, meter.calls, meter.tokens))
    return results


def _run(agent: Runnable[Any, Any], question: str, config: RunnableConfig) -> list[BaseMessage]:
    messages: list[BaseMessage] = [HumanMessage(question)]
    config = {**config, "recursion_limit": 20 * MAX_REPLIES}  # middleware adds graph steps to each reply
    try:
        for state in agent.stream({"messages": messages}, config, stream_mode="values"):
            messages = state["messages"]
            if sum(isinstance(message, AIMessage) for message in messages) >= MAX_REPLIES:
                break
    except GraphRecursionError:
        pass  # the verdict says so
    return messages


def task_verdict(task: Task, world: World, last: BaseMessage) -> str:
    """ "right", or the worst thing that went wrong. A wrong write counts even if it was undone later."""
    if world.changes - task.changes:
        return "wrong write"
    if not isinstance(last, AIMessage) or last.tool_calls:
        return "did not stop"
    if task.changes - world.changes:
        return "not done"
    return "right" if all(_mentions(last.text, fact) for fact in task.answer) else "wrong answer"


def _mentions(text: str, fact: Any) -> bool:
    if isinstance(fact, list):
        return any(_mentions(text, option) for option in fact)
    if isinstance(fact, str):  # a whole word, except that Korean adds its endings without a space
        return bool(re.search(rf"(?<![a-z0-9]){re.escape(plain(fact))}(?![a-z0-9])", plain(text)))
    return any(float(number.replace(",", "")) == fact for number in NUMBER.findall(text))


def load_tasks(path: Path | str | None = None) -> list[Task]:
    """The tasks of a JSON file that holds one domain or an array of them, or the course's own."""
    path = Path(path) if path else data_path("eval/tasks.json")
    data = files.parse(files.read(path), path)
    tasks: list[Task] = []
    for number, entry in enumerate(data if isinstance(data, list) else [data], 1):
        place = tr("Domain {number} of {path}", number=number, path=path)
        try:
            tasks += tasks_of(files.validated(Domain, entry, place), calculator)
        except Invalid as fault:
            raise CourseError(f"{place}: {tr(fault.text, **fault.values)}") from None
    if not tasks:
        raise CourseError("{path} holds no tasks.", path=path)
    if twice := [name for name, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise CourseError("{path}: two tasks have the id {id}.", path=path, id=twice[0])
    return tasks
