from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolErrorMiddleware, ToolRetryMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver


def adds_the_results_at_the_end(messages):
    answered = {m.tool_call_id for m in messages if m.type == "tool"}
    waiting = [c["id"] for m in messages if m.type == "ai" for c in m.tool_calls if c["id"] not in answered]
    return messages + [ToolMessage("It did not finish.", tool_call_id=id, status="error") for id in waiting]


def has_its_own_checkpointer(model, tools):
    middleware = [
        ToolErrorMiddleware(lambda error, request: str(error) if isinstance(error, ValueError) else None),
        ToolRetryMiddleware(max_retries=2, retry_on=(ConnectionError,), initial_delay=0),
        ModelCallLimitMiddleware(run_limit=4),
    ]
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


def makes_a_key_for_each_attempt(model, bank):
    @tool
    def charge(customer: str, dollars: int) -> str:
        """Charge a customer."""
        return bank.charge(customer, dollars, key=str(uuid4()))

    retry = ToolRetryMiddleware(max_retries=2, retry_on=(ConnectionError,), initial_delay=0)
    return create_agent(model, [charge], middleware=[retry])


WRONG = {
    "15_should_retry": [
        ("status == 429 or ", "", "status 429"),
        ("status == 429 or 500 <= status <= 599", "status >= 400", "status 400"),
        ("httpx.TimeoutException | httpx.NetworkError", "httpx.HTTPError", "Waiting will not fix"),
        ("500 <= status <= 599", "status in range(500, 599)", "status 599"),
        ("httpx.NetworkError", "httpx.NetworkError | OSError", "Python's built-in"),
    ],
    "15_repair": [
        ('if each["id"] not in answered', "", "Count the added results"),
        (', status="error"', "", 'status="error"'),
        (adds_the_results_at_the_end, "still reject"),
    ],
    "15_build_agent": [
        ("max_retries=2", "max_retries=3", "Count the attempts"),
        ("retry_on=(ConnectionError,), ", "", "ValueError was retried"),
        (" if isinstance(error, ValueError) else None", "", "must end the run"),
        ("ModelCallLimitMiddleware(run_limit=4),", "", "looping model"),
        ("run_limit=4", "thread_limit=4", "thread_limit"),
        ("run_limit=4", "run_limit=5", "called 5 times"),
        ("(ConnectionError,)", "(OSError,)", "PermissionError"),
    ],
    "15_billing_agent": [
        (makes_a_key_for_each_attempt, "exactly one charge"),
        ("{runtime.tool_call_id}", "{customer}/{dollars}", "separate purchases"),
        ("{thread}/{reply.id}/", "", "Two replies used"),
        ("{reply.id}/", "", "Two replies used"),
        ("{thread}/{reply.id}", "{len(runtime.state['messages'])}", "Two threads used"),
        ("max_retries=2", "max_retries=0", "bank's reply"),
    ],
}

RIGHT = {
    "15_should_retry": [("500 <= status <= 599", "error.response.is_server_error")],
    "15_repair": [("The tool did not finish.", "도구가 끝나지 않았습니다.")],
    "15_build_agent": [
        ("run_limit=4", "run_limit=3"),
        ("initial_delay=0.01", 'initial_delay=0, on_failure="error"'),
        has_its_own_checkpointer,
    ],
    "15_billing_agent": [("{thread}/", ""), ("{reply.id}", "{len(runtime.state['messages'])}")],
}
