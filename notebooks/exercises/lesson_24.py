"""Exercises of lesson 24: agents as tools."""

from random import Random
from typing import Any, Literal

from course_utils.exercises.limits import LimitReader
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from course_utils.exercises.checker import exercise, expect, require, run_async, trying
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call

LIMIT: Any = {"recursion_limit": 20}


def as_tool(agent: Any, name: str, description: str) -> BaseTool:
    limit, stopped = {"recursion_limit": 8}, "The specialist reached its step limit, and has no answer."

    def ask(question: str) -> str:
        try:
            return agent.invoke({"messages": question}, limit)["messages"][-1].text
        except GraphRecursionError:
            raise ToolException(stopped) from None

    async def ask_async(question: str) -> str:
        try:
            return (await agent.ainvoke({"messages": question}, limit))["messages"][-1].text
        except GraphRecursionError:
            raise ToolException(stopped) from None

    return StructuredTool.from_function(ask, ask_async, name, description, handle_tool_error=True)


@exercise(
    "24_as_tool",
    as_tool,
    idea="Write consult twice, once sync and once async. Which exception does a step limit raise, and "
    "which exception can a tool turn into an error result?",
    hint="In both functions, catch GraphRecursionError and raise ToolException. Then return "
    "StructuredTool.from_function(func, coroutine, name, description, handle_tool_error=True).",
)
def _as_tool(answer: Any, rng: Random) -> None:
    number = rng.randint(1000, 9999)
    name, about, question = f"ask_{number}", f"Ask team {number}.", f"Where is P-{number}?"

    def find() -> str:
        return "Found."

    async def find_async() -> str:
        return "Found."

    for method, finder in [
        ("invoke", StructuredTool.from_function(find, description="Find it.")),
        ("ainvoke", StructuredTool.from_function(None, find_async, "find", "Find it.")),
    ]:
        for ends in (True, False):
            replies = [call("find"), f"It is in depot {number}."] if ends else [call("find")]
            inner = LimitReader(replies=replies, repeat=True)
            if ends:
                given = tr("{method}, and a specialist that answers", method=method)
            else:
                given = tr("{method}, and a specialist that never stops", method=method)
            with trying(given):
                made = answer(create_agent(inner, [finder]), name, about)
                require(isinstance(made, BaseTool), tr("Return a tool."))
                found = (made.name, made.description, list(made.args))
                expect(
                    given, (name, about, ["question"]), found, tr("Check the name, description and argument.")
                )
                result = getattr(made, method)(call(name, question=question))
                result = run_async(result) if method == "ainvoke" else result
                expect(given, 8, inner.step_limit, tr("Run the specialist with a recursion_limit of 8."))
                expect(
                    given,
                    question,
                    inner.requests[0]["messages"][-1].text,
                    tr("Pass the question to the specialist."),
                )
                expect(given, "success" if ends else "error", result.status, tr("Check the result's status."))
                if ends:
                    expect(
                        given, f"It is in depot {number}.", result.text, tr("Return the final answer's text.")
                    )


@tool
def hand_over(team: Literal["orders", "products"], runtime: ToolRuntime) -> Command:
    """Transfer the customer to a team."""
    done = ToolMessage(f"Transferred to {team}.", tool_call_id=runtime.tool_call_id)
    messages = [*runtime.state["messages"], done]
    return Command(goto=team, graph=Command.PARENT, update={"active": team, "messages": messages})


class Desk(MessagesState):
    active: str


@exercise(
    "24_hand_over",
    hand_over,
    idea="Only the Command's update reaches the outer graph. What must be in it, and what does every call "
    "in a history need?",
    hint='Start from transfer, and add "messages" to the update: those of runtime.state, and then a '
    "ToolMessage with tool_call_id=runtime.tool_call_id.",
)
def _hand_over(answer: Any, rng: Random) -> None:
    require(isinstance(answer, BaseTool), tr("Keep @tool above the function."))
    fact = f"Customer number {rng.randint(1000, 9999)}."

    @tool
    def find_customer() -> str:
        """Look up the customer."""
        return fact

    for team in ("orders", "products"):
        script = [call("find_customer"), call(answer.name, team=team), "The reception answers."]
        models = {name: ScriptedModel([f"The {name} team answers."]) for name in ("orders", "products")}
        builder = StateGraph(Desk)
        builder.add_node("reception", create_agent(ScriptedModel(script), [find_customer, answer]))
        for name, model in models.items():
            builder.add_node(name, create_agent(model))
        desk: Any = builder.add_edge(START, "reception").compile()
        given = tr("a reception agent that looks up the customer, and then hands over to {team}", team=team)
        with trying(given):
            state = desk.invoke({"messages": "Hello."}, LIMIT)
            last = state["messages"][-1].text
            expect(given, f"The {team} team answers.", last, tr("Go to that team's node in the outer graph."))
            expect(given, team, state.get("active"), tr("Set active to the team."))
            read = [message.text for message in models[team].requests[0]["messages"]]
            require(
                fact in read,
                tr("The specialist did not get the result of the lookup. It read: {read}", read=read),
            )


def refund_team(model: Any, specialist: Any) -> Any:
    @tool
    def ask_refunds(question: str) -> str:
        """Ask the refunds specialist."""
        try:
            return specialist.invoke({"messages": question}, {"recursion_limit": 12})["messages"][-1].text
        except ConnectionError:  # a pause is an exception too, and it must reach the supervisor's graph
            return "The refunds specialist is not available."

    return create_agent(model, [ask_refunds], checkpointer=InMemorySaver())


@exercise(
    "24_refund_team",
    refund_team,
    idea="The specialist was available, so print what the except clause catches. Then look at the list "
    "`conversation`: when is it created, and which customers share it?",
    hint="An interrupt is raised as an exception, GraphInterrupt, so catch only ConnectionError. Send the "
    "specialist only the question. The supervisor's checkpointer saves the paused specialist too.",
)
def _refund_team(answer: Any, rng: Random) -> None:
    *orders, secret = (f"A-{number}" for number in rng.sample(range(1000, 9999), 3))
    refunded: list[str] = []

    @tool
    def refund(order_id: str) -> str:
        """Refund an order."""
        refunded.append(order_id)
        return "Refunded."

    steps = [step for each in orders for step in (call("refund", order_id=each), f"{each} is refunded.")]
    inner = ScriptedModel([*steps, ConnectionError(f"No connection with the key {secret}.")])
    questions = [*(f"Refund {each}." for each in orders), "Are you there?"]
    outer = ScriptedModel([step for q in questions for step in (call("ask_refunds", question=q), "Done.")])
    approval: Any = HumanInTheLoopMiddleware({"refund": True})
    with trying(tr("a scripted model, and a specialist that needs approval for each refund")):
        team = answer(outer, create_agent(inner, [refund], middleware=[approval]))
    require(
        getattr(team, "checkpointer", None), tr("Return an agent with a checkpointer, so that it can pause.")
    )

    for number, order_id in enumerate(orders, 1):
        config = {"configurable": {"thread_id": f"customer {number}"}, **LIMIT}
        given = tr("customer {number} wants a refund for {order_id}", number=number, order_id=order_id)
        with trying(given):
            paused = team.invoke({"messages": f"I want my money for {order_id}."}, config)
            require(paused.get("__interrupt__"), tr("The supervisor's run did not pause for approval."))
            read = [m.text for m in inner.requests[-1]["messages"] if m.type != "system"]
            expect(
                given, [f"Refund {order_id}."], read, tr("The specialist must see only the current question.")
            )
            result = team.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
            expect(given, orders[:number], refunded, tr("After approval, the refund must run once."))
            told = result["messages"][-2].text
            require(
                f"{order_id} is refunded." in told,
                tr("Return the specialist's answer, not {told!r}.", told=told),
            )
    with trying(tr("a specialist that raises ConnectionError")):
        result = team.invoke({"messages": "Hello?"}, {"configurable": {"thread_id": "last"}, **LIMIT})
        require(secret not in result["messages"][-2].text, tr("The exception's text reached the supervisor."))
