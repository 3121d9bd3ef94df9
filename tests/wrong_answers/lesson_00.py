WRONG = {
    "00_cost": [
        ("total / 1_000_000", "total", "a million tokens"),
        ('if message.type == "ai"', "if message is messages[-1]", "Count every reply"),
        ("return total / 1_000_000", "print(total / 1_000_000)", "Return the cost as a number"),
        ("total / 1_000_000", "round(total / 1_000_000, 6)", "do not round"),
    ],
}

RIGHT = {
    "00_cost": [('message.type == "ai"', 'getattr(message, "usage_metadata", None)')],
}
