"""The embedded model through the course, beside the same file on llama.cpp's own `llama-server` (Linux).

A question is warm when the model has already read the tools. The two servers take turns on the same ones.
Builds of llama.cpp differ in speed, so a second baseline is the course's own engine, asked directly.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from course_runtime.engine import serve, weights
from course_utils import CourseError, data_path, embedded, get_model, settings

from .figures import positive, print_machine, target


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


@contextmanager
def llama_server(program: str, path: Path) -> Iterator[httpx.Client]:
    """With its own defaults, apart from the template and the size of the context."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [
        "--port",
        port,
        "--ctx-size",
        serve.CONTEXT,
        "--chat-template-file",
        data_path("smollm3.jinja"),
    ]
    child = subprocess.Popen([program, "--model", path, *map(str, options)], stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900, trust_env=False) as client:
            while child.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get("/health").is_success:
                        yield client
                        return
                time.sleep(0.5)
            raise CourseError("llama-server stopped before it was ready.")
    finally:
        child.kill()
        child.wait()


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engine", description=__doc__)
    parser.add_argument("--questions", type=positive, default=5, help="default: 5")
    questions = [f"What is {n} times {n + 17}?" for n in range(21, 22 + parser.parse_args().questions)]
    settings.load()
    if settings.get("COURSE_MODEL") != "local" or not (program := shutil.which("llama-server")):
        raise CourseError("This needs COURSE_MODEL=local, and llama-server on PATH (conda-forge: llama.cpp).")
    print_machine()
    path, model = weights.require(embedded.store(), ""), get_model().bind_tools([multiply])
    body: dict[str, Any] = {"tools": [convert_to_openai_tool(multiply)], "temperature": 0}
    body["chat_template_kwargs"] = {"enable_thinking": False}

    def seconds(server: httpx.Client, question: str) -> float:
        began = time.perf_counter()
        asked = body | {"messages": [{"role": "user", "content": question}]}
        server.post("/v1/chat/completions", json=asked).raise_for_status()
        return time.perf_counter() - began

    engine = embedded.connect("")
    headers = {"Authorization": f"Bearer {engine.key}"}
    own = httpx.Client(base_url=engine.url, headers=headers, timeout=900, trust_env=False)
    ours, theirs, direct = [], [], []
    with llama_server(program, path) as bare:
        for question in questions:
            theirs.append(seconds(bare, question))
            direct.append(seconds(own, question.replace("is ", "is 1")))  # the same text would be cached
            began = time.perf_counter()
            reply = model.invoke(question)
            ours.append(time.perf_counter() - began)
    mine, met = median(ours[1:]), []
    for name, base in [("llama-server", median(theirs[1:])), ("the engine alone", median(direct[1:]))]:
        met.append(
            target(f"a warm question, {mine:.2f} s over {base:.2f} s on {name}", mine / base, 1.15, "x")
        )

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
        target("the engine's peak memory", int(status.split("VmHWM:")[1].split()[0]) * 1024e-9, 4.5, " GB")
    )
    return all(met)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except CourseError as error:
        sys.exit(str(error))
