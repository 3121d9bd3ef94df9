"""The starter on the real clients of OpenAI, Anthropic and Ollama, against stand-ins with their rules."""

import json
from hashlib import sha256
from uuid import uuid4

import pytest
from agent_desk import needs_approval
from agent_desk.models import chat_model
from agent_desk.settings import Settings
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from langchain.tools import tool
from starter_fixtures import anyio_backend_fixture, kinds, mina_with, no_settings_fixture, texts  # noqa: F401

from benchmarks.desk_world import serving

pytestmark = pytest.mark.anyio
app = FastAPI()
# The user's message chooses the reply: "call" calls the tool, "long" stops at the length limit after a
# call, and "broken" ends the stream in the middle of that call, with no error.
ARGUMENTS = {"call": '{"name": "db-12"}', "long": '{"name": "db-1', "broken": '{"name": "db-1'}


@needs_approval
@tool
def restart(name: str) -> str:
    """Restart a server."""
    return f"Restarted {name}."


def stream(events, word):
    lines = [
        f"event: {each.get('type')}\n" * ("type" in each) + f"data: {json.dumps(each)}\n\n" for each in events
    ]
    return Response("".join(lines[:-1] if word == "broken" else lines), media_type="text/event-stream")


def refuse(message):
    return JSONResponse(
        {"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400
    )


@app.post("/v1/chat/completions")
async def chat_completions(request: Request):
    body = await request.json()
    if body["model"] == "gpt-5.6-luna":
        return refuse("To use function tools, use /v1/responses.")
    word = body["messages"][-1]["content"]
    delta = {"role": "assistant", "content": "I will"}
    if word in ARGUMENTS:
        function = {"name": "restart", "arguments": ARGUMENTS[word]}
        delta["tool_calls"] = [{"index": 0, "id": "1", "function": function}]
    end = {"index": 0, "delta": {}, "finish_reason": "length" if word == "long" else "stop"}
    return stream([{"id": "1", "choices": [each]} for each in ({"index": 0, "delta": delta}, end)], word)


@app.post("/v1/responses")
async def responses(request: Request):
    body = await request.json()
    items = body["input"]
    made, answered = (
        {i["call_id"] for i in items if i.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    if made != answered or "temperature" in body:
        return refuse("No tool output found for a function call, or an unsupported parameter.")
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if item.get("type") == "reasoning" and not following.get("id"):
            return refuse("An item of type 'reasoning' was provided without its required following item.")
    word, id = items[-1].get("content"), uuid4().hex
    response = {
        "id": f"resp_{id}",
        "model": body["model"],
        "created_at": 1,
        "object": "response",
        "output": [],
    }
    added = "response.output_item.added"
    events = [
        {"type": "response.created", "response": response | {"status": "in_progress"}},
        {"type": added, "output_index": 0, "item": {"type": "reasoning", "id": f"rs_{id}", "summary": []}},
        {"type": added, "output_index": 1, "item": {"type": "message", "id": f"msg_{id}", "content": []}},
        {"type": "response.output_text.delta", "output_index": 1, "content_index": 0, "delta": "I will"},
        {"type": "response.output_text.done", "output_index": 1, "content_index": 0, "item_id": f"msg_{id}"},
    ]
    if word in ARGUMENTS:
        call = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": "restart", "arguments": ""}
        events += [
            {"type": added, "output_index": 2, "item": call},
            {"type": "response.function_call_arguments.delta", "output_index": 2, "delta": ARGUMENTS[word]},
        ]
    status = "incomplete" if word == "long" else "completed"
    return stream([*events, {"type": f"response.{status}", "response": response | {"status": status}}], word)


def signature(body, messages):
    return sha256(json.dumps([body["system"], body["tools"], messages], sort_keys=True).encode()).hexdigest()


@app.post("/v1/messages")
async def claude(request: Request):
    """A thinking block is bound to all that came before it. A result needs the thinking of its call."""
    body = await request.json()
    messages = body["messages"]
    for place, message in enumerate(messages):
        for block in message["content"] if isinstance(message["content"], list) else []:
            if block["type"] == "thinking" and block["signature"] != signature(body, messages[:place]):
                return refuse("Invalid `signature` in `thinking` block.")
    word = messages[-1]["content"]
    if isinstance(word, list):
        if word[-1]["type"] == "tool_result" and messages[-2]["content"][0]["type"] != "thinking":
            return refuse("Expected `thinking` before `tool_use`.")
        word = word[-1].get("text")
    blocks = [
        (
            {"type": "thinking", "thinking": ""},
            {"type": "signature_delta", "signature": signature(body, messages)},
        ),
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": "I will"}),
    ]
    if word in ARGUMENTS:
        call = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": "restart", "input": {}}
        blocks.append((call, {"type": "input_json_delta", "partial_json": ARGUMENTS[word]}))
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid4().hex, "role": "assistant", "model": body["model"], "content": [], "usage": usage}
    events = [{"type": "message_start", "message": message}]
    for index, (block, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
    reason = "max_tokens" if word == "long" else "end_turn"
    return stream(
        [*events, {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}], word
    )


@app.post("/api/chat")
async def ollama(request: Request):
    word = (await request.json())["messages"][-1]["content"]
    message = {"role": "assistant", "content": "I will"}
    if word in ARGUMENTS:
        message["tool_calls"] = [{"function": {"name": "restart", "arguments": {"name": "db-12"}}}]
    reason = "length" if word == "long" else "stop"
    end = {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": reason}
    lines = [{"message": message, "done": False}] + [end] * (word != "broken")
    return Response("\n".join(map(json.dumps, lines)))


@pytest.fixture(scope="module", autouse=True)
async def one_event_loop():
    """The providers' clients keep their connections for the whole process."""
    yield


@pytest.fixture(scope="module")
def url():
    with serving(app) as url:
        yield url


@pytest.fixture(params=["openai:mock", "openai:gpt-5.6-luna", "anthropic:claude-opus-5-5", "ollama:mock"])
def model(request, url):
    provider = request.param.partition(":")[0]
    pytest.importorskip(f"langchain_{provider}")
    options = {"base_url": f"{url}/v1" if provider == "openai" else url}
    if provider != "ollama":  # these share an HTTP client in a process, and each test has its own event loop
        options |= {"api_key": "mock", "default_headers": {"Connection": "close"}, "max_retries": 0}
    return chat_model(Settings(model=request.param, model_options=options))


async def test_edits_withdrawals_and_trimming_keep_the_history_valid(model):
    async with mina_with(restart, model=model, turns=2) as mina:
        for _ in range(2):
            assert texts(await mina.decide(await mina.say("call")), "result") == ["Restarted db-12."]
            edited = await mina.decide(await mina.say("call"), "edit", name="db-3")
            assert (texts(edited, "result"), edited["type"]) == (["Restarted db-3."], "done")
            await mina.say("call")
            assert kinds(await mina.say("Hello")) == ["refusal", "user", "answer"]
        assert not any(entry.get("cut") for entry in (await mina.read())["entries"])


@pytest.mark.parametrize("word", ["long", "broken"])
async def test_half_a_reply_is_marked_as_cut_and_its_call_is_never_offered(model, word):
    async with mina_with(restart, model=model) as mina:
        view = await mina.say(word)
        assert kinds(view) == ["user", "answer"] and not view["approval"]
        assert (view["entries"][1]["text"], view["entries"][1]["cut"]) == ("I will", True)
        assert "cut" not in (await mina.say("Hello"))["entries"][1]
