"""What a whole task costs on the embedded model: beside `stepwise()`, and beside `llama-server` (Linux).

Build that server for this machine's processor, which is llama.cpp's default, and put it on PATH.
"""

import argparse
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from statistics import mean
from typing import Any

import httpx
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from course_runtime.engine import adapter, process, serve, weights
from course_runtime.worlds import Task
from course_utils import CourseError, embedded, get_model, settings, stepwise
from course_utils.evaluation.tasks import evaluate_tasks, load_tasks

from .figures import finish, positive, print_machine, target


@dataclass
class Cost:
    tokens: int
    seconds: float
    finished: bool


@contextmanager
def llama_server(program: str) -> Iterator[BaseChatModel]:
    """With its own defaults, apart from the adapter, the template and the size of the context."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    given = process.options(embedded.store(), weights.require(embedded.store(), ""))
    command = [program, "--model", given["path"], "--lora", given["adapter"], "--port", str(port)]
    command += ["--ctx-size", str(serve.CONTEXT), "--chat-template", adapter.template_for(given["template"])]
    child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        while child.poll() is None:
            with suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                    break
            time.sleep(0.5)
        else:
            raise CourseError("llama-server stopped before it was ready.")
        yield ChatOpenAI(
            base_url=f"http://127.0.0.1:{port}/v1",
            api_key=SecretStr("none"),
            temperature=0,
            extra_body={"chat_template_kwargs": {"enable_thinking": False}},
        )
    finally:
        child.kill()
        child.wait()


def cost(task: Task, model: BaseChatModel, *middleware: Any) -> Cost:
    began = time.perf_counter()
    [result] = evaluate_tasks(partial(create_agent, model, middleware=middleware), [task])
    return Cost(result.tokens, time.perf_counter() - began, result.verdict == "right")


def compare(name: str, ours: list[Cost], theirs: list[Cost], measure: str, limit: float) -> bool:
    """Over the tasks that both finished."""
    pairs = [pair for pair in zip(ours, theirs, strict=True) if all(each.finished for each in pair)]
    if not pairs:
        raise CourseError(f"No task was finished by both the tuned model and {name}.")
    mine, other = (mean(getattr(each, measure) for each in side) for side in zip(*pairs, strict=True))
    label = f"{measure} for each of {len(pairs)} tasks, {mine:.1f} over {other:.1f} with {name}"
    return target(label, mine / other, limit, "x")


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tasks", description=__doc__)
    parser.add_argument("--tasks", type=positive, default=8, help="the first of the 16 in the test split")
    tasks = [task for task in load_tasks() if task.split == "test"][: parser.parse_args().tasks]
    settings.load()
    if embedded.shared() or not (program := shutil.which("llama-server")):
        raise CourseError("This needs an engine of your own, and llama-server on PATH.")
    print_machine()
    embedded.connect("").stop()  # so that it has no prompt in its cache
    embedded.connect("")

    os.environ["COURSE_MODEL"] = "local:tuned"
    tuned, bare = [], []
    with llama_server(program) as server:
        for task in tasks:
            tuned.append(cost(task, get_model()))
            bare.append(cost(task, server))
    met = [compare("llama-server", tuned, bare, "seconds", 0.8)]

    os.environ["COURSE_MODEL"] = "local:base"
    stepped = [cost(task, get_model(), stepwise()) for task in tasks]
    met += [compare("stepwise()", tuned, stepped, measure, 0.5) for measure in ("tokens", "seconds")]
    return all(met)


if __name__ == "__main__":
    finish(main)
