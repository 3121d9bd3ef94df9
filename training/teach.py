"""Teach the tuned model your own tools: train an adapter, and score it on your tasks before and after."""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from langchain.agents import create_agent

from course_runtime.engine import memory, process, weights
from course_runtime.worlds import Task, plain
from course_utils import embedded, failures, get_model, settings
from course_utils.errors import CourseError
from course_utils.evaluation.tasks import evaluate_tasks, load_tasks

from .conversations import Conversation, read

# Measured on two cores: see docs/figures.md.
TOKENS_A_SECOND, SECONDS_A_TASK, GIGABYTES = 26, 35, 9
CHARACTERS_A_TOKEN = 3.5  # the tokenizer is in the model's file, which may not be here yet


def arguments() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m training.teach", description=__doc__)
    add = parser.add_argument
    add("conversations", type=Path, help="what to learn, as JSON Lines (see training/README.md)")
    add("tasks", type=Path, help="held-out tasks, as JSON (see docs/evaluation.md)")
    add("--out", type=Path, help="the run's folder (default: adapter/, beside the conversations)")
    add("--yes", action="store_true", help="start without asking")
    return parser


def require_held_out(tasks: list[Task], conversations: list[Conversation]) -> None:
    taught = {plain(m.content) for each in conversations for m in each.messages if m.role == "user"}
    if leaked := [task.id for task in tasks if plain(task.question) in taught]:
        raise CourseError(
            "The question of the task {id} is also in the conversations, so its score would mean nothing. "
            "Remove it from one of the two files.",
            id=leaked[0],
        )


def costs(conversations: list[Conversation], tasks: list[Task]) -> str:
    """A list of tools counts once, because conversations that share it are read together."""
    tools = {each.model_dump_json(include={"tools"}) for each in conversations}
    messages = [m.model_dump_json(exclude_defaults=True) for each in conversations for m in each.messages]
    tokens = sum(map(len, [*tools, *messages])) / CHARACTERS_A_TOKEN
    minutes = (tokens / TOKENS_A_SECOND + 2 * len(tasks) * SECONDS_A_TASK) / 60
    is_here = weights.find(embedded.store(), "")
    return (
        f"Work:     train on {len(conversations)} conversations, and run {len(tasks)} tasks twice\n"
        f"Time:     about {minutes:.0f} min on two cores with Linux, AVX2 and gcc; longer without them\n"
        f"Memory:   about {GIGABYTES} GB; this machine has {memory.available() / 1e9:.1f} GB free\n"
        f"Download: {'nothing' if is_here else f'the model, {weights.SIZE / 1e9:.1f} GB'}"
    )


def require_usable() -> None:
    if embedded.shared():
        raise CourseError("A class's engine cannot load your adapter. Remove COURSE_ENGINE_URL for this run.")
    if not find_spec("torch"):
        raise CourseError(
            "Training needs PyTorch, which is not installed. On Linux its default build is a download of "
            "several GB. The first command in training/README.md installs it."
        )


def agrees() -> bool:
    with suppress(EOFError):
        return input("Start? [y/N] ").strip().lower() in ("y", "yes")
    return False


def train(conversations: Path, folder: Path) -> Path:
    """In a process of its own, so that its memory is free again before an engine starts."""
    options = ["--model", embedded.fetch(""), "--start-from", embedded.store().adapter, "--out", folder]
    command = [sys.executable, "-m", "training", conversations.absolute(), *options]
    if status := subprocess.call(list(map(str, command))):
        raise CourseError(
            "Training stopped with the status {status}. If no reason is given above, it may have run out "
            "of memory. The same command continues it.",
            status=status,
        )
    return folder / "adapter.gguf"


def score(name: str, tasks: list[Task]) -> list[str]:
    """Each task's verdict with COURSE_MODEL=local:NAME. An engine that was running before is left running."""
    os.environ["COURSE_MODEL"] = f"local:{name}"
    store = embedded.store()
    note = process.note_path(store, weights.require(store, embedded.file_of(name)))
    was_running, verdicts = process.noted(note), []
    try:
        for task in tasks:
            [result] = evaluate_tasks(partial(create_agent, get_model()), [task])
            verdicts.append(result.verdict)
            print(f"  {task.id}: {result.verdict}", flush=True)
    except Exception as error:  # the model's client has its own classes of error
        raise CourseError(failures.explain(error)) from None
    finally:
        if not was_running and (engine := process.noted(note)):
            engine.stop()
    return verdicts


def run(args: Namespace) -> None:
    settings.load()
    conversations, tasks = read(args.conversations), load_tasks(args.tasks)
    require_held_out(tasks, conversations)
    print(costs(conversations, tasks), flush=True)
    require_usable()
    if not (args.yes or agrees()):
        raise CourseError("Nothing was started. To start without this question, add --yes.")

    began = time.monotonic()
    adapter = train(args.conversations, (args.out or args.conversations.parent / "adapter").absolute())
    for label, name in [("Before", "tuned"), ("After", str(adapter))]:
        print(f"{label}, with local:{name}", flush=True)
        verdicts = score(name, tasks)
        print(f"  Right: {verdicts.count('right')} of {len(tasks)}.", flush=True)
    print(f"That took {time.monotonic() - began:.0f} seconds. To use the adapter, put this line in .env:")
    print(f"COURSE_MODEL='local:{adapter.as_posix()}'")


def main(words: list[str] | None = None) -> None:
    args = arguments().parse_args(words)
    try:
        run(args)
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command continues the training, and scores again.")
    except (CourseError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
