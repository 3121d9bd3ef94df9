from langchain.agents.middleware import wrap_tool_call

saved = {}


def shares_its_results():
    @wrap_tool_call
    def cache(request, handler):
        call = request.tool_call
        if call["name"] != "get_order":
            saved.clear()
            return handler(request)
        key = call["args"]["order_id"]
        if key not in saved or saved[key].status == "error":
            saved[key] = handler(request)
        return saved[key].model_copy(update={"tool_call_id": call["id"], "id": None})

    return cache


WRONG = {
    "25_tokens_by_trace": [
        ('span.attributes.get("gen_ai.operation.name") == "chat"', "True", "only chat spans"),
        ('.get("gen_ai.usage.input_tokens", 0)', '["gen_ai.usage.input_tokens"]', "KeyError"),
        ('+= span.attributes.get("gen_ai.usage.input', '= span.attributes.get("gen_ai.usage.input', "Add up"),
        ("return totals", "return {key: n for key, n in totals.items() if n}", "Every trace"),
    ],
    "25_echo_model": [
        ("str(uuid4())", '"call-1"', "new id"),
        ("def bind_tools", "def bind_tool", "calls bind_tools"),
        ("AIMessage(last.text)", 'AIMessage("Done.")', "text of the tool's result"),
        ('"scripted"', '"fake"', "_llm_type"),
    ],
    "25_make_cache": [
        ("saved.clear()", "handler(request); saved.clear()", "only once"),
        ("if key in saved:", "if saved.get(key, handler(request)) and key in saved:", "Keep the cache"),
        ("saved.clear()", "pass", "out of date"),
        ('result.status != "error"', "True", "After a failure"),
        ("if key in saved:", "if False:", "Keep the cache"),
        (shares_its_results, "starts empty"),
    ],
}

RIGHT = {
    "25_tokens_by_trace": [
        ('span.attributes.get("gen_ai.operation.name") == "chat"', 'span.name[:4] == "chat"')
    ],
    "25_echo_model": [('last.type == "tool"', 'last.type != "human"')],
    "25_make_cache": [("saved.clear()", 'saved.pop(json.dumps(made["args"], sort_keys=True), None)')],
}
