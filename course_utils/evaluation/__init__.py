"""Scoring a model's replies against cases with expected calls."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import sqrt
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable

from course_runtime.schemas import declares
from course_runtime.worlds import ExpectedCall

from .cases import Case as Case
from .cases import load_cases as load_cases
from .cases import same_value


def verdict(case: Case, reply: AIMessage) -> str:
    """ "right", or the first thing that is wrong with the reply's calls. Their order does not matter."""
    made = reply.tool_calls
    if reply.invalid_tool_calls:
        return "invalid call"
    if bool(made) != bool(case.calls):
        return "needless call" if made else "no call"
    if sorted(call["name"] for call in made) != sorted(call.name for call in case.calls):
        return "wrong tools"
    schemas = {tool.name: tool.parameters for tool in case.tools}
    paired: dict[int, ExpectedCall] = {}

    def fits(wanted: ExpectedCall, call: Any) -> bool:
        args = call["args"]
        known = call["name"] == wanted.name and all(declares(schemas[wanted.name], name) for name in args)
        return known and all(
            name in args and same_value(value, args[name]) for name, value in wanted.args.items()
        )

    def pair(wanted: ExpectedCall, tried: set[int]) -> bool:
        """Find this expected call a partner, moving an earlier one to another partner if need be."""
        for index, call in enumerate(made):
            if index not in tried and fits(wanted, call):
                tried.add(index)
                if index not in paired or pair(paired[index], tried):
                    paired[index] = wanted
                    return True
        return False

    return "right" if all(pair(wanted, set()) for wanted in case.calls) else "wrong arguments"


class Meter(BaseCallbackHandler):
    """Counts the model calls and the tokens behind one reply."""

    calls = tokens = 0

    def on_llm_end(self, response: LLMResult, **about: Any) -> None:
        reply: Any = response.generations[0][0]
        self.calls += 1
        self.tokens += (reply.message.usage_metadata or {}).get("total_tokens", 0)


@dataclass
class Result:
    case: Case
    reply: AIMessage
    verdict: str
    model_calls: int
    tokens: int


def evaluate(bind: Callable[[list[Any]], Runnable[Any, Any]], cases: Iterable[Case]) -> list[Result]:
    """Score `bind(tools)` on each case. `bind` is `model.bind_tools`, or anything that stands in for it."""
    results = []
    for case in cases:
        meter = Meter()
        reply = bind(case.schemas).invoke([HumanMessage(case.question)], {"callbacks": [meter]})
        results.append(Result(case, reply, verdict(case, reply), meter.calls, meter.tokens))
    return results


def interval(right: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for the true rate behind `right` out of `total`."""
    z = 1.96
    middle = (right + z**2 / 2) / (total + z**2)
    spread = z * sqrt(right * (total - right) / total + z**2 / 4) / (total + z**2)
    return max(0.0, middle - spread), min(1.0, middle + spread)
