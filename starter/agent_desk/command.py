"""Start the desk."""

import argparse
import asyncio
import os
import sys

import uvicorn

from .logs import without_secrets
from .service.app import create_app
from .settings import Settings, load
from .storage import open_storage


def main(agent: str | None = None) -> None:
    args = parse_arguments(agent)
    # Each worker reads its settings from the environment.
    given = {"DESK_AGENT": args.agent, "DESK_DEMO": args.demo, "DESK_WORKERS": args.workers}
    os.environ.update({name: str(value) for name, value in given.items() if value})
    try:
        settings = load()
        if settings.demo and args.host not in ("127.0.0.1", "localhost", "::1"):
            raise ValueError("Anyone can use the sample tokens, so the demo listens only on 127.0.0.1.")
        app = create_app(settings=settings)
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(try_storage(settings))
    except (NameError, SyntaxError, AttributeError):
        raise  # a mistake in the agent's code, which needs its traceback
    except Exception as error:  # each model provider has its own errors, such as for a missing key
        sys.exit(f"The desk cannot start. {without_secrets(str(error))}")
    if settings.demo:
        print("DEMO: sign in with the sample token mina-token or tom-token.", flush=True)
    uvicorn.run(
        app if settings.workers == 1 else "agent_desk.service.app:create_app",
        factory=settings.workers > 1,
        workers=settings.workers,
        host=args.host,
        port=args.port,
        loop="asyncio:SelectorEventLoop",  # psycopg cannot use the default loop of Windows
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=60,  # on a busy machine, the imports take longer than the default
    )


def parse_arguments(agent: str | None) -> argparse.Namespace:
    package = agent.partition(".")[0] if agent else "agent_desk"
    parser = argparse.ArgumentParser(prog=f"python -m {package}", description=__doc__)
    parser.add_argument("agent", nargs="?", default=agent, help="the module that has build_agent()")
    parser.add_argument("--demo", action="store_true", help="accept the sample tokens")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--workers", type=int, help="more than 1 needs DATABASE_URL")
    args = parser.parse_args()
    if (args.workers is not None and args.workers < 1) or not 0 <= args.port <= 65535:
        parser.error("--workers must be 1 or more, and --port from 0 to 65535")
    return args


async def try_storage(settings: Settings) -> None:
    """A problem with the database then gives one clear message, and not a traceback from each worker."""
    async with open_storage(settings):
        pass
