from langchain.agents import create_agent
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp


def shares_one_conversation(model, specialist):
    conversation = []

    @tool
    def ask_refunds(question: str) -> str:
        """Ask the refunds specialist."""
        conversation.append(("user", question))
        return specialist.invoke({"messages": conversation})["messages"][-1].text

    return create_agent(model, [ask_refunds], checkpointer=InMemorySaver())


def passes_on_the_exception(model, specialist):
    @tool
    def ask_refunds(question: str) -> str:
        """Ask the refunds specialist."""
        try:
            return specialist.invoke({"messages": question})["messages"][-1].text
        except ConnectionError as error:
            return f"The specialist is not available: {error}"

    return create_agent(model, [ask_refunds], checkpointer=InMemorySaver())


def lets_only_the_pause_through(model, specialist):
    @tool
    def ask_refunds(question: str) -> str:
        """Ask the refunds specialist."""
        try:
            return specialist.invoke({"messages": question})["messages"][-1].text
        except GraphBubbleUp:
            raise
        except Exception:
            return "The specialist is not available."

    return create_agent(model, [ask_refunds], checkpointer=InMemorySaver())


WRONG = {
    "24_as_tool": [
        ("ask, ask_async,", "ask, None,", "ainvoke"),
        ('"recursion_limit": 8', '"recursion_limit": 12', "recursion_limit of 8"),
        ("raise ToolException(stopped) from None", "return stopped", "status"),
        ('["messages"][-1].text', '["messages"][-2].text', "final answer"),
    ],
    "24_hand_over": [
        (', "messages": messages', "", "result of the lookup"),
        (", done]", "]", "has no result"),
        ('"active": team, ', "", "Set active"),
        ("goto=team", 'goto="orders"', "that team's node"),
    ],
    "24_refund_team": [
        ("except ConnectionError", "except Exception", "did not pause"),
        (shares_one_conversation, "only the current question"),
        ("except ConnectionError", "except ValueError", "raised ConnectionError"),
        (passes_on_the_exception, "exception's text"),
    ],
}

RIGHT = {
    "24_as_tool": [('{"messages": question}', '{"messages": [("user", question)]}')],
    "24_hand_over": [('[*runtime.state["messages"], done]', 'runtime.state["messages"][:-1]')],
    "24_refund_team": [lets_only_the_pause_through],
}
