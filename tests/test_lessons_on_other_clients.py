"""What lessons 07, 08 and 12 say about other clients and servers, tried on a mock that has their rules.

The tests with the real ChatAnthropic run only where langchain-anthropic is installed.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import openai
import pytest
from langchain_core.exceptions import OutputParserException
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from lesson_checks import NUMBERED, module_of
from pydantic import BaseModel, Field, ValidationError

import course_utils

CLAUDE = "claude-sonnet-5-5"
MOVIE = {"title": "Jaws", "director": "Steven Spielberg", "year": 1975}
VALUES = MOVIE | {"answer": MOVIE, "showings": [], "city": "Busan", "kind": "chat"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


class Film(BaseModel):
    year: int = Field(ge=1888)


class Handler(BaseHTTPRequestHandler):
    """Three protocols. It answers in prose unless it gets a schema, and Claude refuses a forced tool."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(body)
        choice = body.get("tool_choice", "auto")
        kind = choice["type"] if isinstance(choice, dict) else choice
        if body["model"] == CLAUDE and kind not in ("auto", "none"):
            error = {"type": "invalid_request_error", "message": "This model cannot be forced to use a tool."}
            return self.send(400, {"type": "error", "error": error})
        schema = (
            body.get("format")
            or body.get("response_format", {}).get("json_schema", {}).get("schema")
            or body.get("output_config", {}).get("format", {}).get("schema")
        )
        text = json.dumps({name: VALUES[name] for name in schema["properties"]}) if schema else "Some prose."
        if self.server.texts:
            text = self.server.texts.pop(0)
        message, head = {"role": "assistant", "content": text}, {"id": "1", "model": body["model"]}
        if self.path == "/api/chat":
            self.send(200, {"message": message, "done": True, "done_reason": "stop"})
        elif self.path == "/v1/messages":
            message |= {"type": "message", "content": [{"type": "text", "text": text}]}
            usage = {"input_tokens": 1, "output_tokens": 1}
            self.send(200, head | message | {"stop_reason": "end_turn", "usage": usage})
        elif body.get("stream"):
            self.stream(head, message, body.get("stream_options", {}).get("include_usage"))
        else:
            self.send(
                200,
                head
                | {"usage": USAGE, "choices": [{"message": message, "finish_reason": self.server.finish}]},
            )

    def stream(self, head, message, with_usage):
        chunks = [{"choices": [{"index": 0, "delta": message, "finish_reason": self.server.finish}]}]
        chunks += [{"choices": [], "usage": USAGE}] if with_usage else []
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]:
            self.wfile.write(f"data: {event}\n\n".encode())

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.seen, made.texts, made.finish = [], [], "stop"
        made.url = f"http://127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


class LikeAnthropic(ChatOpenAI):
    """ChatAnthropic's rule for current Claude models: by default the schema is a tool that is not forced."""

    def with_structured_output(self, schema, *, method="function_calling", **options):
        if method == "json_schema":
            return super().with_structured_output(schema, method=method, **options)

        def no_call(reply):
            raise OutputParserException("The model answered in prose.")

        return self.bind_tools([schema]) | no_call


def client(kind, server):
    if kind == "ollama":
        return ChatOllama(model="mock", base_url=server.url)
    if kind == "anthropic":
        anthropic = pytest.importorskip("langchain_anthropic")
        return anthropic.ChatAnthropic(model=CLAUDE, base_url=server.url, api_key="none")
    address = {"base_url": server.url + "/v1", "api_key": "none"}
    if kind == "like anthropic":
        return LikeAnthropic(model=CLAUDE, profile={"structured_output": True}, **address)
    return ChatOpenAI(model="mock", **address)


def run_cells(number):
    """Run a lesson's code cells in this process, and yield each after it has run."""
    names = {"__name__": "lesson"}
    for cell in nbformat.read(NUMBERED[number], as_version=4).cells:
        if cell.cell_type == "code" and "exercise" not in cell.metadata.get("course", {}):
            exec(compile(cell.source, "cell", "exec", dont_inherit=True), names)  # noqa: S102
            yield cell.source


on_claude = pytest.mark.parametrize("kind", ["like anthropic", "anthropic"])
expected_warning = pytest.mark.filterwarnings("ignore:You are attempting to use structured output")


@pytest.mark.parametrize(
    ("kind", "raised"),
    [("ollama", OutputParserException), ("anthropic", OutputParserException), ("openai", ValidationError)],
)
def test_lesson_07s_table_of_failed_validation(server, kind, raised):
    model, server.texts = client(kind, server), ['{"year": 75}'] * 2
    with pytest.raises(raised):
        model.with_structured_output(Film, method="json_schema").invoke("When?")
    with_raw = model.with_structured_output(Film, method="json_schema", include_raw=True)
    if kind == "openai":
        with pytest.raises(ValidationError):
            with_raw.invoke("When?")
    else:
        result = with_raw.invoke("When?")
        assert result["parsed"] is None
        assert "1888" in str(result["parsing_error"])


def test_chat_openai_raises_its_own_error_for_a_reply_that_is_cut_off(server):
    server.texts, server.finish = ['{"year": 19'], "length"
    with pytest.raises(openai.LengthFinishReasonError):
        client("openai", server).with_structured_output(Film, include_raw=True).invoke("When?")


@pytest.mark.parametrize("kind", ["ollama", "openai", "like anthropic", "anthropic"])
@pytest.mark.parametrize(("second", "result"), [(1975, Film(year=1975)), (76, None)])
def test_the_extract_solution_asks_again_on_every_client(server, kind, second, result):
    server.texts = ['{"year": 75}', f'{{"year": {second}}}']
    assert module_of("07_review").extract(client(kind, server), Film, "When?") == result
    assert ["1888" in str(body["messages"]) for body in server.seen] == [False, True]


@on_claude
@expected_warning
def test_claude_needs_the_method_that_the_solutions_use(server, kind):
    model = client(kind, server)
    with pytest.raises(OutputParserException):
        model.with_structured_output(Film).invoke("When?")
    assert module_of("07_review").ask_either(model, "When?", Film, module_of("07_review").Review) == Film(
        year=1975
    )
    graph = module_of("08_this_turn").build_graph(model, [], Film)
    assert graph.invoke({"messages": "When?"})["final_response"] == Film(year=1975)


@on_claude
@expected_warning
@pytest.mark.parametrize(
    ("number", "line"),
    [("07", "Jaws (1975), directed by"), ("08", 'Listing: {"showings": []}'), ("12", "Route: chat")],
)
def test_the_lessons_run_on_claude(server, kind, number, line, monkeypatch, capsys):
    model = client(kind, server)
    monkeypatch.setattr(course_utils, "get_model", lambda *name: model, raising=False)
    list(run_cells(number))
    assert line in capsys.readouterr().out


@pytest.mark.parametrize("setting", ["any", "Film"])
def test_chat_anthropic_passes_on_claudes_refusal_of_a_forced_tool(server, setting):
    model = client("anthropic", server)
    with pytest.raises(Exception, match="cannot be forced"):
        model.bind_tools([Film], tool_choice=setting).invoke("When?")


def test_lesson_12_runs_live_on_a_compatible_server_that_refuses_a_forced_tool(server, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODEL", f"openai:{CLAUDE}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
    shown = {source: capsys.readouterr().out for source in run_cells("12")}

    def shown_by(code):
        return next(text for source, text in shown.items() if code in source)

    assert "(recorded)" not in "".join(shown.values())
    assert "the course's server converts" in shown_by("on_ollama = ")
    assert shown_by("def try_setting").count("cannot be forced") == 1
    assert "Route: chat" in shown_by("def tools_if_needed")


def test_lesson_12s_advice_on_token_counts_in_a_stream(server):
    def usage(**options):
        model = ChatOpenAI(model="mock", base_url=server.url + "/v1", api_key="none", **options)
        return [chunk.usage_metadata["input_tokens"] for chunk in model.stream("Hi") if chunk.usage_metadata]

    assert (usage(), usage(stream_usage=True)) == ([], [1])


@pytest.mark.parametrize("text", ["Hmm.</think>391", "\nHmm.\n</think>\n\n391"])
def test_the_think_tag_solution_handles_a_closing_tag_alone(text):
    assert module_of("12_split_thinking").split_thinking(text) == ("Hmm.", "391")
