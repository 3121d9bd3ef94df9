from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def edits_the_reply(reply):
    del reply.tool_calls[1:]
    return reply


def never_runs_the_tools(sort, model, tools):
    builder = StateGraph(MessagesState)
    builder.add_node("chat", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", lambda state: {"messages": [model.bind_tools(tools).invoke(state["messages"])]})
    builder.add_conditional_edges(START, lambda state: sort(state["messages"][-1].text))
    return builder.compile()


def tool_first_as_a_graph(model, tool):
    def chatbot(state):
        choice = tool.name if state["messages"][-1].type == "human" else "auto"
        return {"messages": [model.bind_tools([tool], tool_choice=choice).invoke(state["messages"])]}

    builder = StateGraph(MessagesState)
    builder.add_node("chatbot", chatbot)
    builder.add_node("tools", ToolNode([tool]))
    builder.add_edge(START, "chatbot")
    builder.add_conditional_edges("chatbot", tools_condition)
    builder.add_edge("tools", "chatbot")
    return builder.compile()


WRONG = {
    "12_split_thinking": [
        ("thinking.strip(), answer.strip()", "thinking, answer", "Strip both parts"),
        (".partition(", ".rpartition(", "never closed"),
        (' and "<think>" not in thinking', "", "only at the start"),
        ('removeprefix("<think>")', 'lstrip("<think>")', "no other characters"),
    ],
    "12_first_call_only": [
        ("[:1]", "[-1:]", "Keep the first call"),
        ("reply.text", '""', "Keep the reply's text"),
        ("reply.tool_calls[:1]", "[reply.tool_calls[0]]", "IndexError"),
        (edits_the_reply, "original reply was changed"),
    ],
    "12_build_routed": [
        ("create_agent(model))", "create_agent(model, tools))", "no tools bound"),
        ("[-1]", "[0]", "last message"),
        ("builder.compile()", "builder", "compiled graph"),
        (never_runs_the_tools, "every tool result"),
    ],
    "12_build_tool_first": [
        (' if request.messages[-1].type == "human" else "auto"', "", "never allowed to answer"),
        ("tool_choice=choice", 'tool_choice="auto"', "must be a call"),
        ('request.messages[-1].type == "human"', "len(request.messages) == 1", "A later question"),
        ('else "auto"', 'else "none"', "may call again"),
    ],
}

RIGHT = {
    "12_split_thinking": [(" or closed_alone", "")],
    "12_first_call_only": [
        (
            "AIMessage(reply.text, tool_calls=reply.tool_calls[:1])",
            'reply.model_copy(update={"tool_calls": reply.tool_calls[:1]})',
        )
    ],
    "12_build_routed": [
        ("create_agent(model, tools)", 'create_agent(model, tools, system_prompt="Be brief.")')
    ],
    "12_build_tool_first": [
        tool_first_as_a_graph,
        ("choice = tool.name", 'choice = "any"'),
        ('else "auto"', "else None"),
    ],
}
