"""`careful_caller`: `bind_tools`, with a second look at each call. Lesson 18 builds its judge."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool

from course_runtime.schemas import declares, validator_of

from ..errors import shorten

Schemas = dict[str, dict[str, Any]]

JUDGE_RULES = (
    "A tool was picked for a request, perhaps by mistake. Say what the user wants, in the user's own words. "
    "Then say what the tool does, and whether it fits. It fits if it does what the user wants, or one part "
    "of it. The same topic is not enough."
)
# The judge is not shown the call. A small model that sees it describes the call in place of the request.
JUDGE_QUESTION = "Tool: {tool}\nRequest: {request}"
JUDGE_EXAMPLES = [
    (
        "square_area: Compute the area of a square.",
        "How long is the diagonal of a 4 cm square?",
        "User wants: how long the diagonal is\nTool: computes an area\nFits: no",
    ),
    (
        "get_score: Get the result of a match.",
        "Did Leeds and Derby win on Saturday?",
        "User wants: whether two teams won\nTool: gets a match result\nFits: yes",
    ),
    (
        "send_email: Send an email.",
        "Nice work, see you tomorrow.",
        "User wants: nothing, it is small talk\nTool: sends an email\nFits: no",
    ),
    (
        "call_taxi: Order a taxi.",
        "6시까지 공항에 가야 해.",
        "User wants: to get to the airport\nTool: orders a taxi\nFits: yes",
    ),
    (
        "find_plan: Look up a customer's phone plan.",
        "Change the phone plan of customer 7.",
        "User wants: to change a plan\nTool: looks up a plan\nFits: no",
    ),
    (
        "city_facts: Get facts about a city.",
        "When was Quito founded?",
        "User wants: when a city was founded\nTool: gets facts about a city\nFits: yes",
    ),
]
NO_TOOL = "Reply in one short sentence. If you do not know, say so."


def careful_caller(model: BaseChatModel, tools: Sequence[Any]) -> Runnable[Any, AIMessage]:
    """Use it wherever you would use `model.bind_tools(tools)`. It asks the model three times at most."""
    bound = model.bind_tools(tools)
    described = (convert_to_openai_tool(tool).get("function") for tool in tools)
    schemas = {schema["name"]: schema for schema in described if schema}

    def call_carefully(given: Any, config: RunnableConfig) -> AIMessage:
        # The first try and the judge's opinion are not for the user, so a graph must not stream them.
        aside: RunnableConfig = {**config, "tags": [*config.get("tags", []), "nostream"]}
        messages = convert_to_messages([given] if isinstance(given, str | BaseMessage) else given)
        reply = bound.invoke(messages, aside)
        # A needless call usually comes alone, and straight after the request. A later round is a plan.
        alone = len(reply.tool_calls) == 1 and isinstance(messages[-1], HumanMessage)
        tool = schemas.get(reply.tool_calls[0]["name"]) if alone else None
        if tool and says_no(model.invoke(judge_prompt(request_in(messages), tool), aside).text):
            rules = [] if isinstance(messages[0], SystemMessage) else [SystemMessage(NO_TOOL)]
            return model.invoke([*rules, *messages], config)
        if complaints := complaints_about(reply, schemas):
            return bound.invoke([*messages, reply, *complaints], config)
        return reply

    return RunnableLambda(call_carefully, name="careful_caller")


def judge_prompt(request: str, tool: dict[str, Any]) -> list[BaseMessage]:
    """Few-shot examples, then the real question. Only the end changes, so a server reads the rest once."""
    messages: list[BaseMessage] = [SystemMessage(JUDGE_RULES)]
    for about, asked, answer in JUDGE_EXAMPLES:
        messages += [HumanMessage(JUDGE_QUESTION.format(tool=about, request=asked)), AIMessage(answer)]
    about = f"{tool['name']}: {shorten(tool.get('description', ''), 400)}"
    return [*messages, HumanMessage(JUDGE_QUESTION.format(tool=about, request=request))]


def says_no(text: str) -> bool:
    """The answer comes after any thinking and after "Fits:". Some models write only the closing tag."""
    answer = re.split(r"(?i)</think(?:ing)?>|\bfits\W*:", text)[-1]
    return bool(re.match(r"\W*no\b", answer, re.IGNORECASE))


def request_in(messages: list[BaseMessage]) -> str:
    """The last request. A follow-up such as "And in Paris?" means little without the one before."""
    *earlier, last = [message.text for message in messages if isinstance(message, HumanMessage)]
    return f'(after "{shorten(earlier[-1], 200)}") {last}' if earlier else last


def fault_in(call: ToolCall, schemas: Schemas) -> str | None:
    """What is wrong with a call, judged by its tool's JSON schema."""
    if call["name"] not in schemas:
        return f"There is no tool called {call['name']}. Choose from {', '.join(schemas)}."
    schema = schemas[call["name"]].get("parameters") or {}
    if "properties" in schema and "additionalProperties" not in schema:  # refuse an invented argument
        own = schema["properties"] or {}
        others = [name for name in call["args"] if name not in own and declares(schema, name)]
        schema = {"additionalProperties": False} | schema | {"properties": own | dict.fromkeys(others, {})}
    validator = validator_of(schema)
    faults = validator.iter_errors(call["args"]) if validator else []
    return " ".join(f"{'.'.join(map(str, f.path)) or 'arguments'}: {f.message}." for f in faults) or None


def complaints_about(reply: AIMessage, schemas: Schemas) -> list[BaseMessage]:
    """If any call is faulty: a result for every call, as providers demand, and a request to try again."""
    faults = [(call["id"], fault_in(call, schemas)) for call in reply.tool_calls]  # ids may repeat
    faults += [(call["id"], "The arguments are not valid JSON.") for call in reply.invalid_tool_calls]
    if not any(fault for _, fault in faults):
        return []
    results = [
        ToolMessage(fault or "Not run yet.", tool_call_id=id or "", status="error") for id, fault in faults
    ]
    return [*results, HumanMessage("Make all the calls again, with that corrected.")]
