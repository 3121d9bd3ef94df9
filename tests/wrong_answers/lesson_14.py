WRONG = {
    "14_route": [
        ("(.+)", "(\\w+)", "whole city"),
        (", re.IGNORECASE", "", "Ignore case"),
        ("(\\d+(?:\\.\\d+)?)", "(\\d+)", "decimals"),
        ('rstrip("? ")', 'rstrip("?. ")', "Remove only the final ?"),
        ("weather in (.+)", "weather in (\\D+)", "comes first"),
    ],
    "14_make_server": [
        ("    @mcp.tool\n", "", "Register the function"),
        ('"""Count the words in a text."""', "", "docstring"),
        ("text.split()", 'text.split(" ")', "whitespace"),
    ],
    "14_ask_server": [
        (" if found.name in allowed", "", "only the allowed"),
        ("await agent.ainvoke", "agent.invoke", "sync invocation"),
        (', {"recursion_limit": 10}', "", "recursion_limit"),
        ("found.name in allowed", "any(name in found.name for name in allowed)", "only the allowed"),
    ],
    "14_orders_server": [
        (", mask_error_details=True", "", "left the server"),
        ("for key in public}", 'for key in order if key != "card"}', "left the server"),
        ("raise ToolError(", "raise ValueError(", "Name the id"),
        ("shop.orders_of(", "shop.order_of(", "has no attribute 'order_of'"),
    ],
}

RIGHT = {
    "14_route": [('rstrip("? ")', 'removesuffix("?")')],
    "14_make_server": [("@mcp.tool", '@mcp.tool(description="단어 수를 셉니다.")')],
    "14_ask_server": [("in offered", "in reversed(offered)")],
    "14_orders_server": [
        ("{key: order[key] for key in public}", '{"order": " ".join(order[key] for key in public)}')
    ],
}
