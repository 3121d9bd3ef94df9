"""The embedded model through the course, beside its engine asked directly (Linux).

A question is warm when the model has already read the tools.
"""

import argparse
import time
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from course_runtime.engine import adapter
from course_utils import CourseError, embedded, get_model, settings

from .figures import finish, positive, print_machine, target


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


def seconds_for_a_token(engine: httpx.Client, body: dict[str, Any]) -> float:
    timings = engine.post("/v1/chat/completions", json=body).raise_for_status().json()["timings"]
    return timings["predicted_per_token_ms"] / 1000


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engine", description=__doc__)
    parser.add_argument("--questions", type=positive, default=5, help="default: 5")
    questions = [f"What is {n} times {n + 17}?" for n in range(21, 22 + parser.parse_args().questions)]
    settings.load()
    if settings.get("COURSE_MODEL") != "local" or embedded.shared():
        raise CourseError("This needs COURSE_MODEL=local, and an engine of your own.")
    print_machine()
    model, engine = get_model().bind_tools([multiply]), embedded.connect("")
    headers = {"Authorization": f"Bearer {engine.key}"}
    own = httpx.Client(base_url=engine.url, headers=headers, timeout=900, trust_env=False)

    story = {"messages": [{"role": "user", "content": "Tell me a long story."}], "max_tokens": 40}
    rounds = [
        [seconds_for_a_token(own, adapter.switched(story, on=on)) for on in (True, False)] for _ in range(3)
    ]
    tuned, base = map(median, zip(*rounds, strict=True))
    label = f"time for a token, {1 / tuned:.1f} a second with the adapter and {1 / base:.1f} without"
    met = [target(label, tuned / base, round(1 / 0.9, 2), "x")]

    ours, direct = [], []
    for question in questions:
        asked = {"role": "user", "content": question.replace("is ", "is 1")}  # the same text would be cached
        body = {"messages": [asked], "tools": [convert_to_openai_tool(multiply)]}
        began = time.perf_counter()
        own.post("/v1/chat/completions", json=body).raise_for_status()
        direct.append(time.perf_counter() - began)
        began = time.perf_counter()
        reply = model.invoke(question)
        ours.append(time.perf_counter() - began)
    mine, alone = median(ours[1:]), median(direct[1:])
    met.append(target(f"a warm question, {mine:.2f} s over {alone:.2f} s directly", mine / alone, 1.15, "x"))

    read, sent = 0, 0
    for chunk in model.stream([questions[-1], reply, *map(multiply.invoke, reply.tool_calls)]):
        read = read or own.get("/slots").json()[0]["n_prompt_tokens_processed"]  # it is 0 after the reply
        sent += chunk.usage_metadata["input_tokens"] if chunk.usage_metadata else 0
    if not (read and reply.usage_metadata):
        raise CourseError("The engine did not report how many tokens it read.")
    new = sent - reply.usage_metadata["input_tokens"]
    met.append(target(f"the second round sent {sent} tokens, {new} of them new; tokens read", read, new))

    status = Path(f"/proc/{engine.pid}/status").read_text(encoding="utf-8")
    met.append(
        target("the engine's peak memory", int(status.split("VmHWM:")[1].split()[0]) * 1024e-9, 3.2, " GB")
    )
    return all(met)


if __name__ == "__main__":
    finish(main)
