from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, wrap_model_call


def caches_by_user(model, store, recall):
    replies = {}

    @wrap_model_call
    def cache(request, handler):
        key = (request.runtime.context.id, request.messages[-1].text)
        if key not in replies:
            replies[key] = handler(request)
        return replies[key]

    return create_agent(model, middleware=[cache, recall], store=store)


def keeps_the_key_on_self(model, store, recall):
    class Cache(AgentMiddleware):
        replies = {}

        def wrap_model_call(self, request, handler):
            self.key = (request.system_prompt, request.messages[-1].text)
            if self.key not in self.replies:
                self.replies[self.key] = handler(request)
            return self.replies[self.key]

    return create_agent(model, middleware=[recall, Cache()], store=store)


WRONG = {
    "23_cancel_order": [
        (' or order.value["owner"] != runtime.context.id', "", "Another user's order"),
        ("order.value | {", "{", "keep other fields"),
        ('f"You have no order {order_id}."', '"Not yours." if order else "Unknown."', "must be the same"),
        ("runtime: ToolRuntime[User]", 'runtime: ToolRuntime[User], user_id: str = ""', "only the order id"),
    ],
    "23_erase_user": [
        ("limit=100", "limit=100, offset=deleted", "are left"),
        ('("users", user_id)', '("users", user_id, "memories")', "are left"),
        ('("users", user_id)', '("users",)', "must stay"),
    ],
    "23_cached_agent": [
        ("[recall, Cache()]", "[Cache(), recall]", "another user's facts"),
        (keeps_the_key_on_self, "got mixed up"),
        (
            "self.replies[key] = await handler(request)",
            "self.last = key; reply = await handler(request); key = self.last; self.replies[key] = reply",
            "got mixed up",
        ),
        (caches_by_user, "facts changed"),
        ("[recall, Cache()]", "[recall]", "from the cache"),
        ("def awrap_model_call", "def unused", "with ainvoke"),
    ],
}

RIGHT = {
    "23_cancel_order": [
        ('f"You have no order {order_id}."', '"Not found."'),
        ("ToolRuntime[User]", "ToolRuntime"),
    ],
    "23_erase_user": [(", limit=100", "")],
    "23_cached_agent": [
        ("return (request.system_prompt,", "return (request.runtime.context.id, request.system_prompt,")
    ],
}
