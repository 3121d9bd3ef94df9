"""Lesson 25's own cells beyond its path, its export to a stand-in collector, and its two helpers."""

import asyncio
import io
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt
from lesson_checks import taught
from matplotlib.image import imread
from nbformat.v4 import new_code_cell, new_notebook
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from course_cli import notebooks, running
from course_utils import CourseError, ScriptedModel, call, stepwise
from course_utils.extras import timeline
from course_utils.extras.pytest_cells import run_pytest

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOK = notebooks.read(ROOT / "notebooks" / "25_tracing_and_testing.ipynb")
CODE = [cell.source for cell in NOTEBOOK.cells if cell.cell_type == "code"]
OFFLINE = running.RECORDED | {"PYTHONPATH": str(ROOT / "tests" / "no_network")}


def cell_with(text):
    return next(number for number, source in enumerate(CODE) if text in source)


@pytest.fixture
def lesson():
    """The names of the cells that build the desk and its tracing."""
    sources = CODE[cell_with("def make_desk") : cell_with("class Tracing") + 1]
    Path("cells.py").write_text("\n".join(sources), encoding="utf-8")
    names = SimpleNamespace(**runpy.run_path("cells.py"))
    names.memory.clear()
    return names


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(
            (self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


def test_one_setting_in_dot_env_sends_the_trace_with_no_content_and_no_secret():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        collector.posts = []
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{collector.server_port}"
        settings = f"OTEL_EXPORTER_OTLP_ENDPOINT={address}\nOTEL_EXPORTER_OTLP_HEADERS=x-key=backend-key\n"
        Path(".env").write_text(settings, encoding="utf-8")
        sources = [*CODE[: cell_with("@pytest.fixture")], "provider.force_flush()"]
        try:
            run = running.run(new_notebook(cells=list(map(new_code_cell, sources))), Path.cwd(), OFFLINE)
        finally:
            collector.shutdown()

    spans = []
    for path, headers, body in collector.posts:
        assert (path, headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
        assert headers["x-key"] == "backend-key"
        assert not any(text in body for text in (b"sample-key", b"backend-key", b"A-5902"))
        (sent,) = ExportTraceServiceRequest.FromString(body).resource_spans
        assert attributes(sent.resource)["service.name"] == "support-desk"
        spans += [span for scope in sent.scope_spans for span in scope.spans]
    first, refund, second, root, leaky = spans
    assert (root.name, refund.name) == ("invoke_agent desk", "execute_tool refund_order")
    assert {(s.trace_id, s.parent_span_id) for s in (first, refund, second)} == {
        (root.trace_id, root.span_id)
    }
    assert [span.status.code == Status.STATUS_CODE_ERROR for span in spans] == [
        False,
        True,
        False,
        False,
        True,
    ]
    assert attributes(leaky)["error.type"] == "ConnectionError"
    shown = running.text_of(run.notebook.cells[cell_with("OTLPSpanExporter()")])
    for chat in (first, second):
        about = attributes(chat)
        assert (chat.name, chat.kind) == (f"chat {about['gen_ai.request.model']}", Span.SPAN_KIND_CLIENT)
        read, written = about["gen_ai.usage.input_tokens"], about["gen_ai.usage.output_tokens"]
        assert read > 0 and f"{read} tokens in, {written} out" in shown
    assert "backend-key" not in shown


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


@pytest.mark.parametrize("asynchronous", [False, True])
def test_each_retry_has_a_span_under_the_run_also_with_stepwise(lesson, asynchronous, capsys):
    failures = [ConnectionError("key=secret")]

    @tool
    def ping() -> str:
        """Ping."""
        if failures:
            raise failures.pop()
        return "Pong."

    middleware = [stepwise(), ToolRetryMiddleware(initial_delay=0), lesson.Tracing()]
    agent = create_agent(ScriptedModel([call("ping"), "Done."]), [ping], middleware=middleware)
    with lesson.operation("invoke_agent", "desk", {}):
        asked = {"messages": "Ping."}
        asyncio.run(agent.ainvoke(asked)) if asynchronous else agent.invoke(asked)
    capsys.readouterr()
    timeline.show_timeline(lesson.memory.get_finished_spans())
    assert capsys.readouterr().out.splitlines() == [
        "invoke_agent desk",
        "  chat unknown",
        "  execute_tool ping  ERROR ConnectionError",
        "  execute_tool ping",
        "  chat unknown",
    ]
    assert not any("secret" in span.to_json() for span in lesson.memory.get_finished_spans())


def test_a_pause_inside_a_tool_is_not_an_error(lesson):
    @tool
    def ask() -> str:
        """Ask a person."""
        return interrupt("Sure?")

    model = ScriptedModel([call("ask")])
    agent = create_agent(model, [ask], middleware=[lesson.Tracing()], checkpointer=InMemorySaver())
    assert agent.invoke({"messages": "Go."}, {"configurable": {"thread_id": "1"}})["__interrupt__"]
    assert [span.status.is_ok for span in lesson.memory.get_finished_spans()] == [True, True]


def test_the_timeline_is_opaque_keeps_text_as_text_and_orders_parallel_tools(lesson, monkeypatch):
    for name in ("z", r"a $\broken$"):
        with lesson.operation("execute_tool", name, {}):
            pass
    monkeypatch.setattr(timeline, "publish", (drawn := {}).update)
    timeline.show_timeline(lesson.memory.get_finished_spans())
    assert drawn["text/plain"] == "execute_tool a $\\broken$\nexecute_tool z"
    pixels = imread(io.BytesIO(drawn["image/png"]))
    assert pixels[..., 3].min() == 1
    assert pixels.shape[1] <= 390, "a phone would shrink the labels"
    timeline.show_timeline([])
    assert "no spans" in drawn["text/plain"]
    for wrong in (lesson.memory, [lesson.tracer.start_span("open")]):
        with pytest.raises(CourseError, match="finished spans"):
            timeline.show_timeline(wrong)


def test_replayed_gives_the_saved_replies_and_runs_the_tools_but_refuses_a_changed_request():
    cells = taught("25", "sample_orders make_tools make_desk meaning Replayed")

    def refund(orders, question="환불해 주세요.", prompt=None, live=None):
        desk = cells.make_desk(cells.Replayed(folder="a/b", live=live), orders, prompt=prompt)
        return desk.invoke({"messages": question})["messages"][-1].text

    refund(cells.sample_orders(), live=ScriptedModel([call("refund_order", order_id="A-4417"), "Done."]))
    orders = cells.sample_orders()
    assert (refund(orders), orders["A-4417"]) == ("Done.", "refunded")
    for changed in [{"question": "Hello."}, {"prompt": "Be brief."}, {}]:  # the last gets another result
        with pytest.raises(LookupError, match="not recorded"):
            refund(orders, **changed)


def test_run_pytest_runs_the_latest_code_and_reports_a_failure_the_same_everywhere(capsys, monkeypatch):
    def report(number):
        file = Path(f"cell_{number}.py")
        file.write_text(f"WANTED = [1]\ndef test_it():\n    assert [{number}] == WANTED\n", encoding="utf-8")
        run_pytest(runpy.run_path(str(file))["test_it"])
        return capsys.readouterr().out

    monkeypatch.delenv("CI", raising=False)
    assert report(1) == "test_lesson.py::test_it PASSED\n\n=== 1 passed ===\n"
    failed = report(2)
    assert "\ntest_lesson.py:5: in test_it\n" in failed and "assert [2] == [1]" in failed
    assert failed.endswith("=== 1 failed ===\n")
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("COLUMNS", "200")
    assert report(2) == failed


@pytest.mark.parametrize("given", [(), ("test_it",), (None,), (cell_with,)])
def test_run_pytest_names_a_wrong_argument(given):
    with pytest.raises(CourseError, match="start with test"):
        run_pytest(*given)
