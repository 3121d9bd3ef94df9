"""Exercises of lesson 15: errors and limits."""

from random import Random
from types import SimpleNamespace
from typing import Any

import httpx
from course_utils.exercises.limits import EACH_RUN, THREAD, with_memory
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolErrorMiddleware, ToolRetryMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.errors import GraphRecursionError

from course_utils.errors import CourseError
from course_utils.exercises.checker import Wrong, exercise, expect, require, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call, require_pairs


def should_retry(error: Exception) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        return status == 429 or 500 <= status <= 599
    return isinstance(error, httpx.TimeoutException | httpx.NetworkError)


@exercise(
    "15_should_retry",
    should_retry,
    idea="Use the table in the lesson. You recognise some errors by their type, and others by their "
    "status code.",
    hint="Only an HTTPStatusError has a response, so test for it first. isinstance covers subclasses.",
)
def _should_retry(answer: Any, rng: Random) -> None:
    def judge(given: str, error: Exception, transient: bool) -> None:
        why = tr("This error may be transient: retry it.") if transient else tr("Waiting will not fix this.")
        with trying(given):
            expect(given, transient, answer(error), why)

    request = httpx.Request("GET", "https://example.org")
    for status in [*range(400, 601), 302]:
        refusal = httpx.HTTPStatusError("failed", request=request, response=httpx.Response(status))
        given = tr("an HTTPStatusError with status {status}", status=status)
        judge(given, refusal, status == 429 or 500 <= status <= 599)
    for family in (httpx.TimeoutException, httpx.NetworkError):
        for kind in (*family.__subclasses__(), family):
            judge(f"httpx.{kind.__name__}", kind("failed"), transient=True)
    for other in (httpx.UnsupportedProtocol, httpx.ProxyError, httpx.DecodingError):
        judge(f"httpx.{other.__name__}", other("failed"), transient=False)
    for builtin in (KeyError, ValueError, TimeoutError, ConnectionError):
        given = tr("Python's built-in {name}", name=builtin.__name__)
        judge(given, builtin("failed"), transient=False)


def repair(messages: list[BaseMessage]) -> list[BaseMessage]:
    answered = {m.tool_call_id for m in messages if isinstance(m, ToolMessage)}
    repaired = []
    for message in messages:
        repaired.append(message)
        if isinstance(message, AIMessage):
            repaired += [
                ToolMessage("The tool did not finish.", tool_call_id=each["id"], status="error")
                for each in message.tool_calls
                if each["id"] not in answered
            ]
    return repaired


@exercise(
    "15_repair",
    repair,
    idea="A call and its result share an id. Which ids have no result, and where must each new result go?",
    hint="First collect the tool_call_id of every ToolMessage. Then copy the messages one by one, and "
    "after each AIMessage add a result for each of its calls that is not in that set.",
)
def _repair(answer: Any, rng: Random) -> None:
    # Each inner list is one reply, and says for each of its calls whether it has a result.
    yes, no = True, False
    for replies in ([[no]], [[yes, yes]], [[yes, no], [], [no, no, no], [no, yes], [yes]], []):
        history: list[BaseMessage] = []
        for answered in replies:
            calls = [call("divide", a=rng.randint(1, 99), b=n) for n in range(len(answered))]
            finished = [each for each, done in zip(calls, answered, strict=True) if done]
            history += [HumanMessage(f"Question {len(history)}"), AIMessage("Let me see.", tool_calls=calls)]
            history += [ToolMessage("1", tool_call_id=each["id"]) for each in finished]
        missing = sum(answered.count(no) for answered in replies)
        kinds = [
            tr("ai({count} calls)", count=len(m.tool_calls)) if isinstance(m, AIMessage) else m.type
            for m in history
        ]
        given, passed = f"[{', '.join(kinds)}]", [message.model_copy(deep=True) for message in history]
        with trying(given):
            got = answer(passed)
            require(passed == history, tr("The original list was changed. Build a new one."))
            require(isinstance(got, list), tr("Return a list of messages."))
            require([m for m in got if m in history] == history, tr("Keep every original message, in order."))
            added = [m for m in got if m not in history]
            expect(given, missing, len(added), tr("Count the added results."))
            require(
                all(isinstance(m, ToolMessage) and m.status == "error" for m in added),
                tr('Each added message must be a ToolMessage with status="error".'),
            )
            try:
                require_pairs(got)
            except CourseError as error:
                raise Wrong(tr("A provider would still reject this history. {error}", error=error)) from None


def build_agent(model: Any, tools: list[Any]) -> Any:
    def explain(error: Exception, request: Any) -> str | None:
        return str(error) if isinstance(error, ValueError) else None

    middleware: list[Any] = [
        ToolErrorMiddleware(explain),
        ToolRetryMiddleware(max_retries=2, retry_on=(ConnectionError,), initial_delay=0.01),
        ModelCallLimitMiddleware(run_limit=4),
    ]
    return create_agent(model, tools, middleware=middleware)


@exercise(
    "15_build_agent",
    build_agent,
    idea="Each row of the table, except the third, is one middleware from this lesson.",
    hint="Use ToolErrorMiddleware, ToolRetryMiddleware and ModelCallLimitMiddleware. "
    "max_retries does not count the first attempt.",
)
def _build_agent(answer: Any, rng: Random) -> None:
    value = str(rng.randint(1000, 9999))

    def run(errors: list[Exception]) -> tuple[int, Any]:
        """How often the tool ran, and the result that the model got or the error that ended the run."""
        attempts = 0

        @tool
        def read_meter() -> str:
            """Read the meter."""
            nonlocal attempts
            attempts += 1
            if attempts <= len(errors):
                raise errors[attempts - 1]
            return value

        model = ScriptedModel([call("read_meter"), "Done."])
        with trying(tr("a tool that raises {error!r}", error=errors[0])):
            agent = with_memory(answer(model, [read_meter]))
            try:
                agent.invoke({"messages": "Read the meter."}, THREAD)
            except type(errors[0]) as error:
                return attempts, error
            require(
                attempts, tr("The tool never ran. Give the agent the model and tools that are passed in.")
            )
        return attempts, next((m for m in model.requests[-1]["messages"] if m.type == "tool"), None)

    attempts, _ = run([ConnectionError("down")] * 9)
    expect(tr("a tool that always raises ConnectionError"), 3, attempts, tr("Count the attempts."))
    _, result = run([ConnectionError("down")] * 2)
    got = getattr(result, "content", result)
    expect(
        tr("a tool that works at the third attempt"), value, got, tr("The model must get the tool's result.")
    )

    attempts, result = run([ValueError(f"No meter {value}.")])
    require(attempts == 1, tr("A ValueError was retried. Set retry_on."))
    require(
        isinstance(result, ToolMessage) and result.status == "error" and f"No meter {value}." in result.text,
        tr("A ValueError must reach the model as an error result that contains the exception's text."),
    )
    for bug in (KeyError("bug"), RuntimeError("bug"), PermissionError("denied")):
        _, result = run([bug] * 9)
        require(result is bug, tr("A {name} from a tool must end the run.", name=type(bug).__name__))

    @tool
    def again() -> str:
        """Go round again."""
        return "Again."

    stubborn, counts = ScriptedModel([call("again")], repeat=True), list[int]()
    given = tr("a model that never stops calling, asked two questions in one saved conversation")
    with trying(given):
        agent = with_memory(answer(stubborn, [again]))
        for question in ("Go on.", "Go on again."):
            try:
                agent.invoke({"messages": question}, THREAD)
            except GraphRecursionError:
                raise Wrong(tr("A looping model ran until the step limit. Limit the model calls.")) from None
            counts.append(len(stubborn.requests) - sum(counts))
            require(
                counts[-1] <= 4,
                tr("A looping model was called {count} times. Allow at most four.", count=counts[-1]),
            )
    expect(tr("{given} (model calls for each question)", given=given), [counts[0]] * 2, counts, tr(EACH_RUN))


def billing_agent(model: Any, bank: Any) -> Any:
    @tool
    def charge(customer: str, dollars: int, runtime: ToolRuntime) -> str:
        """Charge a customer."""
        # Each retry of a call has the same three ids. The call's id alone is not enough, because some
        # servers use it again in other replies. If the model calls again, that is a new charge: to prevent
        # that too, use a key from your own data, such as an invoice number.
        thread, reply = runtime.config["configurable"].get("thread_id"), runtime.state["messages"][-1]
        return bank.charge(customer, dollars, key=f"{thread}/{reply.id}/{runtime.tool_call_id}")

    retry: Any = ToolRetryMiddleware(max_retries=2, retry_on=(ConnectionError,), initial_delay=0.01)
    return create_agent(model, [charge], middleware=[retry])


@exercise(
    "15_billing_agent",
    billing_agent,
    idea="A retry runs the whole tool again. What stays the same in every attempt of one call, and differs "
    "between two calls that have the same arguments?",
    hint="Give the tool a `runtime: ToolRuntime` argument (lesson 13). Join the thread's id, the id of the "
    'reply (`runtime.state["messages"][-1].id`) and `runtime.tool_call_id` into one key.',
)
def _billing_agent(answer: Any, rng: Random) -> None:
    customer, dollars = f"customer {rng.randint(10, 99)}", rng.randint(5, 500)

    def run(rounds: list[int], lost: int, why: str, threads: int = 1) -> None:
        charges: dict[Any, tuple[str, int]] = {}
        attempts = 0

        def charge(customer: str, dollars: int, key: str) -> str:
            nonlocal attempts
            attempts += 1
            charges.setdefault(key, (customer, dollars))
            if attempts <= lost:
                raise ConnectionError("The reply was lost.")
            return f"Receipt {dollars}-R."

        wanted = call("charge", customer=customer, dollars=dollars)
        script = [[wanted | {"id": f"call_{place}"} for place in range(n)] for n in rounds]
        model = ScriptedModel([*script, "Done."] * threads)
        given = tr(
            "{count} call(s) to charge {customer} ${dollars}, and the bank loses {lost} replies",
            count=sum(rounds) * threads,
            customer=customer,
            dollars=dollars,
            lost=lost,
        )
        with trying(given):
            agent = with_memory(answer(model, SimpleNamespace(charge=charge)))
            for thread in range(threads):
                agent.invoke({"messages": "Go."}, THREAD | {"configurable": {"thread_id": str(thread)}})
            expect(given, [(customer, dollars)] * sum(rounds) * threads, list(charges.values()), why)
            results = [m.text for m in model.requests[-1]["messages"] if m.type == "tool"]
            told = all(f"Receipt {dollars}-R." in text for text in results)
            require(
                told,
                tr(
                    "The model must get the bank's reply, after up to three attempts. It got {results}.",
                    results=results,
                ),
            )

    run([1], 2, tr("One call must make exactly one charge."))
    run([2], 0, tr("Separate calls are separate purchases, even with the same arguments."))
    run([1, 1], 0, tr("A charge was lost. Two replies used the same call id, so that id is not enough."))
    run([1], 0, tr("A charge was lost. Two threads used the same call id, so that id is not enough."), 2)
