WRONG = {
    "08_this_turn": [
        ("question, results = message.text, []", "question = message.text", "latest question's results"),
        (' and message.status != "error"', "", "Leave out"),
        ("results.append(message.text)", "results = [message.text]", "every result"),
        ("return question, results", "return question, list(dict.fromkeys(results))", "may repeat"),
    ],
    "08_build_graph": [
        ('in state["messages"] if', 'in state["messages"][-2:] if', "lacks the result"),
        ('("human", "tool")', '("tool",)', "lacks the question"),
        ('END: "respond"', "END: END", "every path must reach"),
        ("model.bind_tools(tools)", "model", "Bind the tools"),
    ],
    "08_safe_respond": [
        ('{"final_response": schema(showings=[])}', "{}", "empty listing"),
        ("in messages[start:] if", "in messages[-3:] if", "from every round"),
        ("in messages[start:] if", "in messages if", "do not ask the model"),
        (" and s.time in text", "", "title and time"),
    ],
}

RIGHT = {
    "08_this_turn": [('message.status != "error"', 'message.status == "success"')],
    "08_build_graph": [('"\\n".join(facts)', 'state["messages"]')],
    "08_safe_respond": [("schema(showings=found)", "schema(showings=[s.model_dump() for s in found])")],
}
