def drops_the_bound_model(model, tools, question):
    model.bind_tools(tools)
    return [call["name"] for call in model.invoke(question).tool_calls]


def runs_the_tools(model, tools, question):
    by_name = {tool.name: tool for tool in tools}
    calls = model.bind_tools(tools).invoke(question).tool_calls
    return [by_name[call["name"]].invoke(call).name for call in calls]


WRONG = {
    "02_tools_wanted": [
        (drops_the_bound_model, "bind_tools returns"),
        ("reply.tool_calls]", "reply.tool_calls[:1]]", "every call"),
        ("in reply.tool_calls]", "in reply.tool_calls if not reply.content]", "One moment"),
        (runs_the_tools, "Do not run"),
    ],
    "02_read_calls": [
        ('json.loads(item["function"]["arguments"])', 'item["function"]["arguments"]', "as a dictionary"),
        ('message.get("tool_calls", [])', 'message["tool_calls"]', "KeyError"),
        ('message.get("tool_calls", [])', 'message.get("tool_calls", [])[:1]', "every call"),
    ],
}

RIGHT = {
    "02_tools_wanted": [
        ("invoke(question)", 'invoke([("system", "Be brief."), ("user", question)])'),
        ("bind_tools(tools)", "bind_tools(tools[::-1])"),
    ],
    "02_read_calls": [('message.get("tool_calls", [])', 'message.get("tool_calls") or ()')],
}
