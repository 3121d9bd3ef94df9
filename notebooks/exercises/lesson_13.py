"""Exercises of lesson 13: memory and chat."""

import re
from random import Random
from typing import Annotated, Any

from course_utils.exercises.limits import THREAD, LimitReader
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.exercises.checker import exercise, expect, require, trying
from course_utils.extras.thinking import without_thinking
from course_utils.language import tr
from course_utils.scripted import ScriptedModel, call


def ask(agent: Any, user: str, chat_id: str, text: str) -> str:
    config = {"configurable": {"thread_id": f"{user}/{chat_id}"}, "recursion_limit": 10}
    return agent.invoke({"messages": text}, config)["messages"][-1].text


@exercise(
    "13_ask",
    ask,
    idea="Only the thread id separates conversations. Can two different pairs give the same id?",
    hint="Make the thread id from both values, with a character between them that neither can contain.",
)
def _ask(answer: Any, rng: Random) -> None:
    user = f"user{rng.randint(10, 99)}"
    turns = [(user, "12"), ("other", "12"), (user, "3"), (user + "1", "2"), (user.upper(), "3"), (user, "12")]
    replies = [f"Reply {n}." for n in rng.sample(range(999), len(turns))]
    model = LimitReader(replies=replies)
    agent = create_agent(model, checkpointer=InMemorySaver())
    said: dict[tuple[str, str], list[str]] = {}
    for number, (pair, reply) in enumerate(zip(turns, replies, strict=True), 1):
        text = f"Message {number}"
        given = tr(
            "user {user!r}, chat {chat!r}, after {earlier}",
            user=pair[0],
            chat=pair[1],
            earlier=turns[: number - 1],
        )
        said.setdefault(pair, []).append(text)
        with trying(given):
            got = answer(agent, *pair, text)
        expect(given, reply, got, tr("Return the text of the last message."))
        seen = [str(m.text) for m in model.requests[-1]["messages"] if m.type == "human"]
        expect(given, said[pair], seen, tr("The model must see all of this user's chat, and no other chat."))
        expect(given, 10, model.step_limit, tr("Set recursion_limit to 10, at the top level of the config."))


@tool
def spend(amount: int, runtime: ToolRuntime) -> Command | str:
    """Spend an amount from the user's budget."""
    # Parallel calls all see the same balance, and only one of them may update it.
    reply = [message for message in runtime.state["messages"] if message.type == "ai"][-1]
    first = next(each for each in reply.tool_calls if each["name"] == "spend")
    if first["id"] != runtime.tool_call_id:
        return "Nothing was spent: make one call at a time. Call again for this amount."
    balance = runtime.state["balance"]
    if not 0 < amount <= balance:
        return f"Nothing was spent: the amount must be between 1 and {balance}."
    done = ToolMessage(f"{balance - amount} left.", tool_call_id=runtime.tool_call_id)
    return Command(update={"balance": balance - amount, "messages": [done]})


class Budget(AgentState):
    balance: int


@exercise(
    "13_spend",
    spend,
    idea="Look at how read_list reads the state, and how add_item changes it. A refusal changes nothing.",
    hint='Read runtime.state["balance"]. To refuse, return a plain string. To spend, return a Command '
    "whose update has the new balance and a ToolMessage, as add_item does.",
)
def _spend(answer: Any, rng: Random) -> None:
    require(hasattr(answer, "invoke"), tr("Keep the @tool line above the function."))
    balance, part = rng.randint(500, 998), rng.randint(10, 99)
    number, successes = re.compile(r"\d+(?:\.\d+)?"), set()
    for amount, left, why in [
        (part, balance - part, tr("Lower the balance through the Command's update.")),
        (1, balance - 1, tr("Spending 1 is allowed.")),
        (balance, 0, tr("Spending exactly the balance is allowed.")),
        (balance + 1, balance, tr("Refuse an amount above the balance.")),
        (-part, balance, tr("Refuse a negative amount, which would add money.")),
        (0, balance, tr("Refuse an amount of 0.")),
    ]:
        given = tr("spend {amount} of {balance}", amount=amount, balance=balance)
        model = ScriptedModel([call(answer.name, amount=amount), "Done."])
        agent: Any = create_agent(model, [answer], state_schema=Budget)
        with trying(given):
            state = agent.invoke({"messages": "Spend it.", "balance": balance}, {"recursion_limit": 10})
            expect(given, left, state["balance"], why)
            result = str(state["messages"][2].text)
            wording = number.sub("#", result)  # spending 0 changes nothing, so only the words can show it
            if left != balance:
                successes.add(wording)
                told = left in map(float, number.findall(result))
                require(
                    told,
                    tr(
                        "The result must give the new balance, {left}. It was {result!r}.",
                        left=left,
                        result=result,
                    ),
                )
            else:
                require(
                    wording not in successes,
                    tr(
                        "{why} The result was {result!r}, which looks like a success.", why=why, result=result
                    ),
                )
                require(result.strip() not in ("", "null"), tr("To refuse, return a sentence that says why."))


def last_turns(messages: list[BaseMessage], n: int) -> list[BaseMessage]:
    starts = [i for i, message in enumerate(messages) if message.type == "human"]
    if len(starts) <= n:
        return list(messages)
    system = messages[:1] if messages[0].type == "system" else []
    # Claude refuses thinking from before a cut. The last turn may still be running, and then needs its own.
    earlier = without_thinking(messages[starts[-n] : starts[-1]])
    return [*system, *earlier, *messages[starts[-1] :]]


@exercise(
    "13_last_turns",
    last_turns,
    idea="Turns differ in length, so counting messages does not work. What does every turn start with?",
    hint="List the positions of the human messages. The n-th from the end is where to cut.",
)
def _last_turns(answer: Any, rng: Random) -> None:
    turns: list[list[BaseMessage]] = []
    for number, size in enumerate([1, 0, 2, 3], rng.randint(1, 90)):
        calls = [call("look") for _ in range(size)]
        results = [ToolMessage(f"result {number}", tool_call_id=c["id"]) for c in calls]
        work = [AIMessage(f"calls {number}", tool_calls=calls), *results] if calls else []
        turns.append([HumanMessage(f"question {number}"), *work, AIMessage(f"answer {number}")])
    for system in ([], [SystemMessage("system")]):
        for n in (1, 2, 3, 4, 5, 9):
            messages = [*system, *(message for turn in turns for message in turn)]
            kept = [*system, *(message for turn in turns[-n:] for message in turn)]
            given = tr(
                "n={n}, and 4 turns: {types}", n=n, types=" ".join(message.type for message in messages)
            )
            with trying(given):
                got = answer(messages, n)
                listed = isinstance(got, list) and all(isinstance(m, BaseMessage) for m in got)
                require(listed, tr("Return a list of messages."))
            why = (
                tr("Keep the system message, once.")
                if system
                else tr("Keep whole turns, each from its question.")
            )
            expect(given, [str(m.text) for m in kept], [str(m.text) for m in got], why)


def list_agent(model: Any) -> Any:
    # Parallel calls all see the same old list. So a tool sends only its change, for the reducer to apply.
    def apply(items: list[str], change: Any) -> list[str]:
        if "add" in change:
            return [*items, change["add"]]
        return [each for each in items if each != change["remove"]]

    class State(AgentState):
        items: Annotated[list[str], apply]

    @tool
    def add_item(item: str, runtime: ToolRuntime) -> Command:
        """Add one item to the shopping list."""
        done = ToolMessage(f"Added {item}.", tool_call_id=runtime.tool_call_id)
        return Command(update={"items": {"add": item}, "messages": [done]})

    @tool
    def remove_item(item: str, runtime: ToolRuntime) -> Command:
        """Remove one item from the shopping list."""
        done = ToolMessage(f"{item} is not on the list now.", tool_call_id=runtime.tool_call_id)
        return Command(update={"items": {"remove": item}, "messages": [done]})

    return create_agent(model, [add_item, remove_item], state_schema=State, checkpointer=InMemorySaver())


@exercise(
    "13_list_agent",
    list_agent,
    idea="What does the reducer do with the list that remove_item returns? And if two calls each return a "
    "whole list, does either list include the other call's change?",
    hint='Let each tool send only its change, such as {"remove": item}. Replace operator.add with your own '
    "function (items, change) that returns the new list.",
)
def _list_agent(answer: Any, rng: Random) -> None:
    a, b, c, d, e = (f"item {n}" for n in rng.sample(range(10, 100), 5))
    together = tr("Every call in one reply must take effect.")
    turns = [
        ("mina", [a, b, c, d], [], [a, b, c, d], together),
        ("mina", [], [a], [b, c, d], tr("Removing an item must leave exactly the others.")),
        ("mina", [], [e], [b, c, d], tr("Removing an item that is not on the list must change nothing.")),
        ("mina", [e], [b, c], [d, e], together),
        ("omar", [a], [], [a], tr("Each thread must have its own list.")),
        ("omar", [], [a], [], tr("Removing the last item must leave an empty list.")),
    ]
    replies: list[Any] = []
    for _, added, removed, _, _ in turns:
        adding = [call("add_item", item=item) for item in added]
        replies += [adding + [call("remove_item", item=item) for item in removed], "Done."]
    with trying("list_agent(model)"):
        agent = answer(ScriptedModel(replies))
    require(getattr(agent, "checkpointer", None), tr("Return an agent that has a checkpointer."))
    lists: dict[str, list[str]] = {}
    for user, added, removed, left, why in turns:
        given = tr(
            "thread {user!r} has {items}; one reply adds {added} and removes {removed}",
            user=user,
            items=lists.get(user, []),
            added=added,
            removed=removed,
        )
        with trying(given):
            state = agent.invoke({"messages": "Change it."}, THREAD | {"configurable": {"thread_id": user}})
            require(isinstance(state.get("items"), list), tr("The state must have a list named items."))
            expect(given, sorted(left), sorted(state["items"]), why)
        lists[user] = left
