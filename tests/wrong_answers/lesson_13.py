import operator
from typing import Annotated

from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command


def returns_the_whole_list(model):
    class State(AgentState):
        items: Annotated[list[str], operator.add]

    @tool
    def add_item(item: str, runtime: ToolRuntime) -> Command:
        """Add one item."""
        done = ToolMessage("Added.", tool_call_id=runtime.tool_call_id)
        return Command(update={"items": [item], "messages": [done]})

    @tool
    def remove_item(item: str, runtime: ToolRuntime) -> Command:
        """Remove one item."""
        done = ToolMessage("Removed.", tool_call_id=runtime.tool_call_id)
        left = [each for each in runtime.state["items"] if each != item]
        return Command(update={"items": left, "messages": [done]})

    return create_agent(model, [add_item, remove_item], state_schema=State, checkpointer=InMemorySaver())


WRONG = {
    "13_ask": [
        ("{user}/{chat_id}", "{user}{chat_id}", "no other"),
        ("[-1].text", "[-1]", "Return the text"),
        (', "recursion_limit": 10', "", "recursion_limit"),
    ],
    "13_spend": [
        ("not 0 < amount <= balance", "amount > balance", "negative amount"),
        ("<= balance", "< balance", "exactly the balance"),
        ('"balance": balance - amount, ', "", "Lower the balance"),
        ("0 < amount", "0 <= amount", "amount of 0"),
        ("{balance - amount} left.", "Spent {amount}.", "new balance"),
        ('f"Nothing was spent: the amount must be between 1 and {balance}."', "None", "says why"),
    ],
    "13_last_turns": [
        ("starts[-n]", "-2 * n", "whole turns"),
        ("*system, *earlier", "*earlier", "system message"),
        ("len(starts) <= n", "len(starts) == n", "n=5"),
    ],
    "13_list_agent": [
        (returns_the_whole_list, "exactly the others"),
        ("Annotated[list[str], apply]", "list[str]", "InvalidUpdateError"),
        (", checkpointer=InMemorySaver()", "", "checkpointer"),
    ],
}

RIGHT = {
    "13_ask": [('f"{user}/{chat_id}"', "repr((user, chat_id))")],
    "13_spend": [
        ('first["id"] != runtime.tool_call_id', "False"),
        ("{balance - amount} left.", "잔액: ${balance - amount:.2f}"),
    ],
    "13_last_turns": [("return list(messages)", "return messages"), ("without_thinking(", "list(")],
    "13_list_agent": [('[*items, change["add"]]', 'sorted({*items, change["add"]})')],
}
