from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


tools_by_name = {"add": add, "multiply": multiply}
cache = {}


def run_calls(reply):
    return [tools_by_name[call["name"]].invoke(call) for call in reply.tool_calls]


def builds_the_result_itself(tool_call, tools_by_name):
    try:
        result = tools_by_name[tool_call["name"]].invoke(tool_call["args"])
    except Exception as error:
        return ToolMessage(repr(error), tool_call_id=tool_call["id"], status="error")
    return ToolMessage(str(result), tool_call_id=tool_call["id"])


def uses_create_agent(model, tools, question, max_steps):
    return create_agent(model, tools).invoke({"messages": question})["messages"][-1].text


def uses_the_lessons_tools(model, tools, question, max_steps):
    messages = [HumanMessage(question)]
    for _ in range(max_steps):
        reply = model.bind_tools(tools).invoke(messages)
        if not reply.tool_calls:
            return reply.text
        messages += [reply, *run_calls(reply)]


def appends_a_list_of_results(model, tools, question, max_steps):
    by_name = {each.name: each for each in tools}
    messages = [HumanMessage(question)]
    for _ in range(max_steps):
        reply = model.bind_tools(tools).invoke(messages)
        if not reply.tool_calls:
            return reply.text
        messages.append(reply)
        messages.append([by_name[call["name"]].invoke(call) for call in reply.tool_calls])


def shares_its_cache(model, tools, question):
    by_name = {each.name: each for each in tools}
    messages = [HumanMessage(question)]
    for _ in range(5):
        reply = model.bind_tools(tools).invoke(messages)
        messages.append(reply)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            key = (call["name"], str(sorted(call["args"].items())))
            if key not in cache:
                cache[key] = by_name[call["name"]].invoke(call["args"])
            messages.append(ToolMessage(cache[key], tool_call_id=call["id"]))
    return messages


WRONG = {
    "03_run_call": [
        (".invoke(tool_call)", '.invoke(tool_call["args"])', "return a ToolMessage"),
        ('tool_call_id=tool_call["id"]', "tool_call_id=name", "the id of the call"),
        (', status="error"', "", "whether the call worked"),
        ("The tool failed: {error}", "The tool failed.", "is lost"),
        ("except Exception", "except ValueError", "Input:    a call to find_order"),
        ("called {name}", "of that name", "should include"),
        ("tools_by_name[name].invoke", "tool_by_name[name].invoke", "name 'tool_by_name' is not defined"),
    ],
    "03_unanswered": [
        ("[c for c in calls if", '[c["id"] for c in calls if', "the whole calls"),
        ("for m in messages if isinstance(m, AIMessage)", "for m in messages[1:2]", "from every reply"),
        ('[c for c in calls if c["id"] not in answered]', "calls[len(answered) :]", "matched by id"),
    ],
    "03_ask": [
        ("        messages.append(reply)\n", "", "answers no call"),
        ("in reply.tool_calls:", "in reply.tool_calls[:1]:", "has no result"),
        ("range(max_steps)", "range(max_steps + 1)", "at most max_steps"),
        ("model.bind_tools(tools)", "model", "Bind the tools"),
        ("return None", "return reply.text", "Return None"),
        ("not reply.tool_calls", "reply.content", "not the content"),
        ("return reply.text", "return reply.content", "always a string"),
        ("range(max_steps)", "range(min(max_steps, 5))", "until max_steps"),
        (uses_create_agent, "loop yourself"),
        (uses_the_lessons_tools, "Use the tools that are passed in. Your code reads `tools_by_name`"),
        (appends_a_list_of_results, "messages.extend(results)"),
    ],
    "03_cached_agent": [
        ('(c["name"], json.dumps(c["args"], sort_keys=True))', 'c["name"]', "Different arguments"),
        (shares_its_cache, "earlier question"),
        (", sort_keys=True", "", "any order"),
        ("if key not in cache", "if True", "repeated call once"),
    ],
}

RIGHT = {
    "03_run_call": [
        ("name not in tools_by_name", "not tools_by_name.get(name)"),
        builds_the_result_itself,
    ],
    "03_unanswered": [("isinstance(m, AIMessage)", 'm.type == "ai"')],
    "03_ask": [
        ("[HumanMessage(question)]", '[("system", "Be brief."), question]'),
        ("    return None", ""),
    ],
    "03_cached_agent": [('json.dumps(c["args"], sort_keys=True)', 'str(sorted(c["args"].items()))')],
}
