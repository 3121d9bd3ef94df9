"""The starter's agent on `langgraph dev`, the server that LangGraph Studio talks to."""

import os
import socket
from pathlib import Path

import httpx
import psutil
import pytest
from starter_fixtures import no_settings_fixture, world_fixture  # noqa: F401

from benchmarks.desk_world import PATIENCE, wait_for
from course_cli import main

LANGGRAPH = os.environ.get("TEST_LANGGRAPH")
pytestmark = pytest.mark.skipif(not LANGGRAPH, reason="TEST_LANGGRAPH does not name a `langgraph` program")
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "PYTHONPATH": str(Path(__file__).resolve().with_name("no_network")),
}


@pytest.fixture
def server(world):
    assert main(["new", "desk"]) == 0
    settings = world.settings() | {
        "DESK_AGENT": "support_desk.agent",
        "DESK_MODEL_OPTIONS": '{"streaming": true}',
    }
    Path("desk/.env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()), "utf-8")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [LANGGRAPH, "dev", "--no-browser", "--no-reload", "--host=127.0.0.1", f"--port={port}"]
    process = psutil.Popen(command, cwd="desk", env=os.environ | OFFLINE)

    def is_ready():
        assert process.poll() is None
        try:
            return http.get("/ok").is_success
        except httpx.TransportError:
            return False

    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as http:
            wait_for(is_ready)
            yield http
    finally:
        process.kill()
        process.wait()


def test_the_same_agent_runs_for_the_same_users_and_waits_for_approval(server, world):
    def post(path, token="ana-key", **body):
        return server.post(path, json=body, headers={"Authorization": f"Bearer {token}"})

    assert post("/threads", "wrong").status_code == 401
    run = f"/threads/{post('/threads').json()['thread_id']}/runs/wait"
    message = {"messages": [{"role": "user", "content": "refund ana-1"}]}
    [pause] = post(run, assistant_id="agent", input=message).json()["__interrupt__"]
    assert pause["value"]["action_requests"][0]["name"] == "refund_order" and not world.paid

    approve = {"assistant_id": "agent", "command": {"resume": {"decisions": [{"type": "approve"}]}}}
    assert post(run, "bo-key", **approve).status_code == 404
    assert post("/store/items/search", "bo-key", namespace_prefix=[]).status_code == 403
    assert "Refunded $39.00" in post(run, **approve).json()["messages"][-1]["content"]
    assert world.refunds("ana-1") == 1

    as_studio = {"x-auth-scheme": "langsmith"}
    [assistant] = server.post("/assistants/search", json={}, headers=as_studio).json()
    drawing = server.get(f"/assistants/{assistant['assistant_id']}/graph", headers=as_studio).json()
    assert {"model", "tools"} <= {node["id"] for node in drawing["nodes"]}
