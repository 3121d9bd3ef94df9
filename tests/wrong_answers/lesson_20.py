WRONG = {
    "20_is_repeat": [
        (' and made["args"] == args', "", "other arguments"),
        ('made["name"] == name and ', "", "Another tool"),
        ("break", "continue", "before the user's last message"),
        ("reversed(messages)", "messages[-2:]", "earlier reply"),
    ],
    "20_guessed_ids": [
        ("not in words", 'not in " ".join(texts)', "part of a longer id"),
        ("str(value)", "value", "This number"),
        ('name.endswith("_id") and ', "", "ends in _id"),
        ("for text in texts", "for text in texts[:1]", "second text"),
    ],
    "20_shop_agent": [
        ("stepwise(max_steps=3), ", "", "Add stepwise()"),
        ("max_steps=3", "", "Count the tool calls"),
        (', HumanInTheLoopMiddleware({"refund_order": True})', "", "must pause"),
        ('{"refund_order": True}', '{"refund_order": True, "find_orders": True}', "only for the refund"),
        (", checkpointer=InMemorySaver()", "", "checkpointer"),
    ],
    "20_make_refund_tool": [
        ("len(delivered) > 1", "False", "Two delivered orders"),
        (' if order["status"] == "delivered"', "", "what was refunded"),
        (" They ordered: {items}.", "", "must name"),
        ('raise ToolException(f"Not refunded, because', 'return (f"Not refunded, because', "the status"),
    ],
}

RIGHT = {
    "20_make_refund_tool": [("refund_item", "give_money_back")],
    "20_is_repeat": [("isinstance(message, HumanMessage)", 'message.type == "human"')],
    "20_guessed_ids": [('name.endswith("_id")', 'name[-3:] == "_id"')],
    "20_shop_agent": [("middleware=middleware", "middleware=middleware[::-1]")],
}
