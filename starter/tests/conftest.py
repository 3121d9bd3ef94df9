"""The `replayed` fixture: `pytest --record` asks your live model, and plain `pytest` replays its replies."""

import re

import pytest

from agent_desk.logs import without_secrets
from agent_desk.models import chat_model
from agent_desk.settings import Settings, load_env_file, read
from agent_desk.testing import Replayed


def remove_secrets(text):
    """Each text passes through here before it is recorded. Add your own rules, such as for addresses."""
    return without_secrets(text)


def pytest_addoption(parser):
    parser.addoption(
        "--record", action="store_true", help="ask the model in DESK_MODEL, and save its replies"
    )


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def replayed(request):
    live = None
    if request.config.getoption("--record"):
        load_env_file()
        if not (settings := read(Settings)).model:
            pytest.fail("--record needs a live model. Set DESK_MODEL in .env.", pytrace=False)
        live = chat_model(settings)
    name = re.sub(r"[^\w.-]+", "_", request.node.name)
    path = request.path.parent / "recordings" / request.path.stem / f"{name}.json"
    return Replayed(path=path, live=live, remove_secrets=remove_secrets)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """The desk hides a model's error from its user, so show here which request was not recorded."""
    try:
        return (yield)
    finally:
        if (model := item.funcargs.get("replayed")) and model.misses:
            pytest.fail(model.misses[0], pytrace=False)
