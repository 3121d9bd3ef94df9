"""What one long conversation costs the starter: the bytes that it stores, and that it sends to the page.

Each turn is a message of 200 characters, which a mock model repeats. It runs on SQLite, and also on
PostgreSQL if TEST_DATABASE_URL names a server on which it may create a database.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import httpx

from .desk_world import PATIENCE, DeskProcess, World, new_database, serving, stored_bytes, wait_for
from .figures import target

SHORT, LONG = 30, 300


def measure(world: World, database: str | None) -> bool:
    name, rng = "PostgreSQL" if database else "SQLite", Random(0)
    stored, sent = {}, {0: 0}
    with (
        tempfile.TemporaryDirectory() as folder,
        DeskProcess(Path(folder), world.settings() | {"DATABASE_URL": database or ""}) as desk,
        httpx.Client(headers={"Authorization": "Bearer ana-key"}, timeout=PATIENCE, trust_env=False) as http,
    ):
        wait_for(desk.is_ready)
        for turn in range(1, LONG + 1):
            answer = http.post(
                f"{desk.url}/api/conversations/one/messages", json={"text": rng.randbytes(100).hex()}
            )
            if '"type": "done"' not in answer.text:
                raise RuntimeError(f"Turn {turn} failed:\n{desk.output()}")
            sent[turn] = sent[turn - 1] + len(answer.content)
            if turn in (SHORT, LONG):
                time.sleep(6)  # the desk deletes old checkpoints every two seconds
                stored[turn] = stored_bytes(Path(folder, ".desk-data"), database)
                print(f"{name}, {turn} turns: {stored[turn]:,} bytes stored, {sent[turn]:,} sent", flush=True)
    growth = {"stored": stored[LONG] / stored[SHORT], "sent": sent[LONG] / sent[SHORT]}
    return all(
        [target(f"{name}, {what}, {LONG} turns against {SHORT}", n, 11, "x") for what, n in growth.items()]
    )


def main() -> int:
    argparse.ArgumentParser(prog="python -m benchmarks.starter_growth", description=__doc__).parse_args()
    world = World()
    with serving(world.app) as world.url:
        linear = measure(world, None)
        if server := os.environ.get("TEST_DATABASE_URL"):
            with new_database(server) as database:
                linear &= measure(world, database)
    return 0 if linear else 1


if __name__ == "__main__":
    sys.exit(main())
