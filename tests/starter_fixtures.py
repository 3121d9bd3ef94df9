"""What the starter's tests share: the mock world, a desk on real HTTP, and a desk inside the test."""

import os
from contextlib import asynccontextmanager

import httpx
import pytest
from agent_desk import Agent
from agent_desk.service.app import create_app
from agent_desk.testing import Client, Obedient, calls, running_desk
from support_desk.agent import build_agent
from support_desk.settings import Settings
from support_desk.shop import Shop

from benchmarks.desk_world import World, new_database, serving
from course_utils.scripted import require_pairs


@pytest.fixture(name="anyio_backend", scope="module")
def anyio_backend_fixture():
    return "asyncio"


@pytest.fixture(name="no_settings", autouse=True)
def no_settings_fixture(clean_slate):
    for name in [name for name in os.environ if name.startswith(("DESK_", "DATABASE_URL"))]:
        del os.environ[name]


@pytest.fixture(name="postgres")
def postgres_fixture():
    if not (server := os.environ.get("TEST_DATABASE_URL")):
        pytest.skip("no PostgreSQL server: set TEST_DATABASE_URL to one where the test may create a database")
    with new_database(server) as url:
        yield url


@pytest.fixture(name="database", params=["sqlite", "postgres"])
def database_fixture(request):
    """The value of DATABASE_URL, for each kind of database."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@pytest.fixture(name="world")
def world_fixture():
    world = World()
    with serving(world.app) as world.url:
        yield world
        world.holds.clear()


@pytest.fixture(name="desk")
def desk_fixture(no_settings, world, tmp_path):
    """The app, with its address in `url`. It is set up through the environment, as a deployment is."""
    os.environ.update(world.settings(), DESK_DATA=str(tmp_path / "data"), DESK_AGENT="support_desk.agent")
    # The model's default HTTP client is shared within a process, and each test has an event loop of its own.
    os.environ["DESK_MODEL_OPTIONS"] = '{"default_headers": {"Connection": "close"}}'
    app = create_app()
    with serving(app) as app.url:
        yield app
        world.holds.clear()


class Strict(Obedient):
    """Like a provider, it refuses a history in which a call and its result are parted."""

    def reply(self, messages):
        require_pairs(messages)
        return super().reply(messages)


@asynccontextmanager
async def mina_with(*tools, model=None, database=None, **options):
    """Mina, at a desk whose agent has these tools. Its data is in the test's own folder."""
    async with mina_at(Agent("Test", "A prompt.", tools, **options), model, database) as mina:
        yield mina


@asynccontextmanager
async def mina_at(agent, model=None, database=None):
    async with running_desk(agent, model or Strict(), "data", database) as http:
        mina = Client(http)
        mina.desk = http._transport.app.state.desk
        yield mina


def support_agent(network):
    shop = Shop(httpx.AsyncClient(transport=network, base_url="http://shop"), waits=(0, 0, 0))
    return build_agent(Settings(), shop)


def refund(*order_ids):
    return "".join(calls("refund_order", order_id=each, reason="broken") for each in order_ids)


def kinds(view):
    return [entry["kind"] for entry in view["entries"]]


def texts(view, kind):
    return [entry["text"] for entry in view["entries"] if entry["kind"] == kind]
