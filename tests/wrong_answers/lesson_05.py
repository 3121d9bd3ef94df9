from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode


def has_its_own_router(model, tools):
    builder = StateGraph(MessagesState)
    builder.add_node("think", lambda state: {"messages": [model.bind_tools(tools).invoke(state["messages"])]})
    builder.add_node("act", ToolNode(tools))
    builder.add_edge(START, "think")
    builder.add_conditional_edges("think", lambda state: "act" if state["messages"][-1].tool_calls else END)
    builder.add_edge("act", "think")
    return builder.compile()


def loops_over_the_words(query, notes):
    found = []
    for word in query.lower().split():
        found += [text for title, text in notes.items() if word.startswith(title.lower())]
    return "\n".join(found) or "No note matches."


WRONG = {
    "05_build_graph": [
        ("model.bind_tools(tools)", "model", "use bind_tools"),
        ('builder.add_edge("act", "think")', 'builder.add_edge("act", END)', "different path"),
        (', {"tools": "act", END: END}', "", "unknown target 'tools'"),
        ("return builder.compile()", "return builder", "compiled graph"),
        (has_its_own_router, "does not use tools_condition"),
        ('invoke(state["messages"])', 'invoke(state["messages"][:1])', "every result"),
    ],
    "05_progress": [
        ('update["tools"]["messages"]', 'update["tools"]["messages"][-1:]', "one line for each tool result"),
        (' {"recursion_limit": 10},', "", "step limit"),
        ("return lines", "return list(dict.fromkeys(lines))", "two calls that fail"),
        ("graph.stream(", "graph.invoke(", "from graph.stream"),
    ],
    "05_find_notes": [
        ("word.startswith(title.lower())", "word == title.lower()", "only has to start"),
        ("word.startswith(title.lower())", "title.lower() in word", "middle of a word"),
        ("title.lower()", "title", "Ignore case"),
        (' or "No note matches."', "", "If nothing matches, say so"),
        (loops_over_the_words, "each note once"),
    ],
    "05_booking_tool": [
        ("with lock:", "with threading.Lock():", "only one may succeed"),
        ('raise ToolException("The hour', 'return ("The hour', "Refuse an hour"),
        ("', '.join(free)", "', '.join(rooms)", "free then"),
        ("hour <= 17", "hour < 17", "9 and 17 are both allowed"),
        ("booked.add(", "booked.append(", "AttributeError"),
    ],
}

RIGHT = {
    "05_build_graph": [("ToolNode(tools)", 'ToolNode(tools, name="act")')],
    "05_progress": [('[("user", question)]', "question")],
    "05_find_notes": [("query.lower()", "query.casefold()")],
    "05_booking_tool": [
        ("That room is taken.", "{room} is taken at {hour}:00."),
        ("not 9 <= hour <= 17", "hour not in range(9, 18)"),
    ],
}
