"""One engine answers as the model with its LoRA adapter, and as the base model without it."""

from typing import Any

# llama.cpp's prompt cache does not know which weights read a prompt, and would give one model the other's
# reading. So the adapter's prompts start with one more token, and the two models have no prompt in common.
MARK = '{{ "\\n" if not base }}'
# llama.cpp keeps the line break before a call in the reply's text, and the template writes one more.
# The history would then differ from what the adapter learned, and from what the cache holds.
TEXT = 'message.content or ""'
TRIMMED = f"({TEXT}) | trim if message.tool_calls and not base else ({TEXT})"


def template_for(template: str) -> str:
    """A template for both models. With `base` set, it writes just what the given one does."""
    return MARK + template.replace(TEXT, TRIMMED)


def switched(body: dict[str, Any], *, on: bool) -> dict[str, Any]:
    """The same request, for the model with its adapter or without it."""
    variables = body.get("chat_template_kwargs", {}) | {"base": not on}
    return body | {"lora": [{"id": 0, "scale": int(on)}], "chat_template_kwargs": variables}
