"""The starter under load: 100 conversations at once on two workers and PostgreSQL, with a mock model.

It compares the median time to the first token with that of the bare agent: the same agent and model client,
in two processes, with no HTTP service, login, locks or database. TEST_DATABASE_URL names a PostgreSQL
server on which it may create a database.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

import aiohttp

from .desk_world import KEY, PATIENCE, STARTER, DeskProcess, Json, World, new_database, serving, wait_for
from .figures import positive, print_machine, target

WORKERS = 2


def bare_worker(model_url: str, pipe: Connection) -> None:
    """For each list of names that arrives, start that many conversations at once, and send their times."""
    sys.path.insert(0, str(STARTER))
    from langchain.chat_models import init_chat_model
    from support_desk.agent import build_agent
    from support_desk.settings import Settings

    desk = build_agent(Settings(demo=True))
    agent = desk.graph(init_chat_model("openai:mock", base_url=model_url, api_key=KEY), desk.tools)

    async def first_token(name: str, began: float) -> float:
        stream = agent.astream({"messages": f"Hello from {name}"}, stream_mode="messages")
        return [time.perf_counter() - began async for chunk, _ in stream if chunk.text][0]

    async def serve() -> None:
        while names := await asyncio.to_thread(pipe.recv):
            began = time.perf_counter()
            pipe.send(await asyncio.gather(*(first_token(name, began) for name in names)))

    asyncio.run(serve())


def bare_round(pipes: Sequence[Connection], names: list[str]) -> list[float]:
    for number, pipe in enumerate(pipes):
        pipe.send(names[number::WORKERS])
    return [seconds for pipe in pipes for seconds in pipe.recv()]


def signed(name: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {name}-key"}


async def service_round(url: str, world: World, names: list[str]) -> tuple[list[float], int]:
    """Each user's time to the first token, and how many conversations were lost or mixed.

    Each user opens the page, greets the desk, asks for a refund and approves it twice at once. Every request
    has a new connection, so it can reach either worker. All users give their conversation the same id.
    """
    path = f"{url}/api/conversations/one"
    # This client shares the cores with the service, and aiohttp needs much less of them than httpx.
    connector, timeout = aiohttp.TCPConnector(limit=0, force_close=True), aiohttp.ClientTimeout(PATIENCE)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as http:

        async def post(name: str, action: str, body: object) -> list[tuple[float, Json]]:
            async with http.post(f"{path}/{action}", json=body, headers=signed(name)) as response:
                lines = (line async for line in response.content if line.startswith(b"data: "))
                return [(time.perf_counter(), json.loads(line[6:])) async for line in lines]

        async def is_right(name: str, greeting: list[tuple[float, Json]]) -> bool:
            asked = await post(name, "messages", {"text": f"refund {name}-1"})
            if not asked or not (approval := asked[-1][1].get("approval")):
                return False
            clicks = [post(name, f"approvals/{approval['id']}", [{"type": "approve"}]) for _ in range(2)]
            accepted = list(filter(None, await asyncio.gather(*clicks)))
            async with http.get(path, headers=signed(name)) as response:
                saved = await response.json()
            hello, result = (
                f"Hello from {name}",
                f"Refunded $39.00 for order {name}-1. Refund id: R-{name}-1.",
            )
            return (
                "".join(event["text"] for _, event in greeting if event["type"] == "token")
                == f"Echo: {hello}"
                and [entry.get("text") for entry in saved["entries"]]
                == [hello, f"Echo: {hello}", f"refund {name}-1", None, result, f"Echo: {result}"]
                and len(accepted) == world.refunds(f"{name}-1") == 1
            )

        async def sign_in(name: str) -> None:
            async with http.get(f"{url}/api/conversations", headers=signed(name)) as response:
                response.raise_for_status()
            async with http.get(path, headers=signed(name)) as response:
                response.raise_for_status()

        await asyncio.gather(*map(sign_in, names))
        began = time.perf_counter()
        greetings = await asyncio.gather(*(post(n, "messages", {"text": f"Hello from {n}"}) for n in names))
        right = await asyncio.gather(*map(is_right, names, greetings))
    tokens = [[at for at, event in events if event["type"] == "token"] for events in greetings]
    return [times[0] - began for times in tokens if times], right.count(False)


def measure(url: str, world: World, conversations: int, rounds: int) -> bool:
    context, pipes = multiprocessing.get_context("spawn"), []
    for _ in range(WORKERS):
        here, there = context.Pipe()
        context.Process(target=bare_worker, args=[f"{world.url}/v1", there], daemon=True).start()
        there.close()
        pipes.append(here)
    bare, service, wrong = [], [], 0
    for number in range(rounds + 1):  # the two take turns, so other work on the machine slows both
        names = [f"user{number}x{each}" for each in range(conversations)]
        alone = bare_round(pipes, names)
        served, bad = asyncio.run(service_round(url, world, names))
        wrong += bad
        print(
            f"{f'Round {number}' if number else 'Warm-up'}: bare agent {median(alone):.2f} s "
            f"(slowest {max(alone):.2f}), service {median(served):.2f} s (slowest {max(served):.2f})",
            flush=True,
        )
        if number:
            bare, service = bare + alone, service + served
    for pipe in pipes:
        pipe.send([])
    print(f"Median time to the first token: bare agent {median(bare):.2f} s, service {median(service):.2f} s")
    whole = target(f"conversations lost or mixed, of {conversations * (rounds + 1)}", wrong, 0)
    return target("service against bare agent", median(service) / median(bare), 1.5, "x") and whole


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.starter", description=__doc__)
    parser.add_argument("--conversations", type=positive, default=100, help="at once (default: 100)")
    parser.add_argument("--rounds", type=positive, default=3, help="after one to warm up (default: 3)")
    parser.add_argument("--delay", type=float, default=0.5, help="the model's own seconds (default: 0.5)")
    args = parser.parse_args()
    if args.conversations < WORKERS:
        parser.error(f"--conversations must be {WORKERS} or more")
    if not (server := os.environ.get("TEST_DATABASE_URL")):
        parser.error("set TEST_DATABASE_URL, such as postgresql://USER@127.0.0.1/postgres")
    print_machine()
    print(f"{args.conversations} conversations at once; the mock model waits {args.delay:g} s")
    world = World(args.delay)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(world.app) as world.url,
        new_database(server) as database,
        DeskProcess(Path(folder), world.settings() | {"DATABASE_URL": database}, WORKERS) as desk,
    ):
        wait_for(desk.is_ready)
        return 0 if measure(desk.url, world, args.conversations, args.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
