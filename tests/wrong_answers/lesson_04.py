import re

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition


class State(MessagesState):
    calls_made: int


def loop_of(call_model, run_tools):
    builder = StateGraph(State)
    builder.add_node("model", call_model)
    builder.add_node("tools", run_tools)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return builder.compile()


def counts_in_the_model_node(model, tools):
    def call_model(state):
        reply = model.bind_tools(tools).invoke(state["messages"])
        return {"messages": [reply], "calls_made": state["calls_made"] + len(reply.tool_calls)}

    def run_tools(state):
        return {"messages": [tools[0].invoke(call) for call in state["messages"][-1].tool_calls]}

    return loop_of(call_model, run_tools)


def adds_to_the_count_itself(model, tools):
    def call_model(state):
        return {"messages": [model.bind_tools(tools).invoke(state["messages"])]}

    def run_tools(state):
        results = [tools[0].invoke(call) for call in state["messages"][-1].tool_calls]
        return {"messages": results, "calls_made": state["calls_made"] + len(results)}

    return loop_of(call_model, run_tools)


def edits_in_place(state):
    results = [message for message in state["messages"] if message.type == "tool"]
    for result in results:
        result.content = re.sub(r"\d{12}(\d{4})", r"****\1", result.text)
    return {"messages": results}


WRONG = {
    "04_route_with_review": [
        ('"send_email" in names', '"send_email" in names[:1]', "every call in the last message"),
        ('["messages"][-1]', '["messages"][1]', "sent earlier"),
        ("else END", 'else "END"', "__end__"),
        ('"send_email" in names', '"send_email" in str(names)', "send_email_later"),
    ],
    "04_build_graph": [
        ("Annotated[int, operator.add]", "int", "in all rounds"),
        ('add_edge("tools", "model")', 'add_edge("tools", END)', "Check the edges"),
        ("builder.compile()", "builder", "compiled graph"),
        ('invoke(state["messages"])', 'invoke(state["messages"][:1])', "whole conversation"),
        (counts_in_the_model_node, "and not before"),
        ('["tools", END]', '["tools"]', "its path map has only ['tools']"),
    ],
    "04_hide_cards": [
        ('{"content": text}', '{"content": text, "id": None}', "exactly one result"),
        ('in state["messages"]:', 'in state["messages"][-1:]:', "every tool result"),
        ('message.type == "tool"', "True", "no other text"),
        ('{"content": text}', '{"content": text, "status": "success"}', "keeps its name, status"),
    ],
}

RIGHT = {
    "04_route_with_review": [("else END", 'else "__end__"')],
    "04_build_graph": [
        ('"model"', '"agent"'),
        adds_to_the_count_itself,
    ],
    "04_hide_cards": [edits_in_place],
}
