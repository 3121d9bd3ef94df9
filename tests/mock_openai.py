"""A gateway to OpenAI's reasoning models. It refuses what they refuse."""

import json
import re

from mock_ollama import MockOllama

ARGUMENTS = '{"a": 1, "b": 2}'


def refusal(message, param):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": param}}


class MockGateway(MockOllama):
    """`real` is the model that answers, under whatever name the gateway gives it."""

    real = "gpt-5.6-luna"

    def answer(self, path, raw):
        self.seen.append((path, raw))
        body = json.loads(raw or "{}")
        if re.match(r"o\d|gpt-[56]", self.real) and body.get("temperature", 1) != 1:
            return refusal(
                "Unsupported value: 'temperature' does not support 0 with this model.", "temperature"
            )
        if path == "/v1/responses":
            if "messages" in body or any("function" in tool for tool in body.get("tools", [])):
                return refusal("That is the form of Chat Completions.", None)
            call = {"type": "function_call", "call_id": "1", "name": "add", "arguments": ARGUMENTS}
            return 200, {"id": "resp_1", "model": self.real, "status": "completed", "output": [call]}
        if body.get("tools") and re.match(r"gpt-(5\.6|6)", self.real):
            return refusal(
                f"Function tools with reasoning_effort are not supported for {self.real} in "
                "/v1/chat/completions. To use function tools, use /v1/responses.",
                "reasoning_effort",
            )
        call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": ARGUMENTS}}
        return 200, {"choices": [{"message": {"role": "assistant", "content": "", "tool_calls": [call]}}]}
