"""The finished assistant of lesson 19, and its terminal and HTTP fronts."""

import asyncio
import io
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from random import Random

import httpx
import pytest
from fastapi.testclient import TestClient
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from mock_ollama import serving, silent_port

from course_utils import ScriptedModel, call, script, session, start_server
from course_utils.exercises.checker import judge

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(script("assistant.py").parent)
    core, shared, service, terminal = (
        import_module(f"assistant{part}") for part in ("", "_setup", "_service", "_terminal")
    )

CHAT, RESEARCH = {"kind": "chat"}, {"kind": "research"}
TOWER, LORA = "https://example.org/eiffel-tower", "arXiv:2106.09685"
JSON = {"Content-Type": "application/json"}


def reply(text):
    return {"answer": {"kind": "reply", "text": text}}


def report(*sources):
    findings = [{"claim": f"Claim {n}.", "source": source} for n, source in enumerate(sources, 1)]
    return {"answer": {"kind": "report", "findings": findings}}


def tower_turn(*sources):
    return [RESEARCH, call("web_search", query="Eiffel Tower"), "An unchecked draft.", report(*sources)]


def texts(assistant, name):
    return [str(message.text) for message in assistant.conversation(name).history]


def client_of(assistant):
    return TestClient(service.make_app(assistant), base_url="http://127.0.0.1")


@pytest.mark.parametrize("part", ["build_researcher", "retrieved", "verify", "remember"])
def test_the_finished_parts_pass_the_milestones(part):
    assert judge(f"19_{part}", getattr(core, part), Random(0)) == ("right", "Your answer passed every check.")


def test_only_claims_with_a_retrieved_source_are_shown_and_remembered():
    calls = [call("web_search", query="Eiffel Tower"), call("arxiv_search", query="LoRA")]
    draft = report(TOWER, "https://example.org/moon", "2106.09685v2")
    assistant = core.Assistant(ScriptedModel([RESEARCH, calls, "An unchecked draft.", draft]))
    announced = []
    outcome = assistant.ask("a", "Tell me.", announced.append)
    assert str(outcome.answer) == texts(assistant, "a")[-1] == f"Claim 1. [{TOWER}]\nClaim 3. [{LORA}]"
    assert outcome.rejected == ["https://example.org/moon"]
    assert announced == calls
    assert "An unchecked draft." not in texts(assistant, "a")


@pytest.mark.parametrize("sources", [[LORA], []])
def test_a_report_with_nothing_left_becomes_a_reply(sources):
    outcome = core.Assistant(ScriptedModel(tower_turn(*sources))).ask("a", f"Cite {LORA}.")
    assert (outcome.answer.kind, str(outcome.answer), outcome.rejected) == ("reply", core.NO_SOURCE, sources)


def test_an_earlier_source_counts_only_in_its_own_conversation():
    from_memory = [RESEARCH, "I know this.", report(TOWER)]
    assistant = core.Assistant(ScriptedModel(tower_turn(TOWER) + from_memory * 2))
    assistant.ask("a", "How tall is it?")
    again = assistant.ask("a", "Say that again?")
    assert (again.rejected, again.calls) == ([], [])
    assert assistant.ask("b", "Say that again?").rejected == [TOWER]


def test_a_researcher_that_never_stops_is_stopped_and_the_conversation_goes_on():
    rounds = [[call("calculator", expression=f"{n} + {k}") for k in range(3)] for n in range(4)]
    model = ScriptedModel([RESEARCH, *rounds, reply("Enough."), RESEARCH, "No need.", reply("Yes.")])
    assistant = core.Assistant(model)
    assert str(assistant.ask("a", "Count.").answer) == "Enough."
    assert sum(m.type == "tool" and m.status == "success" for m in assistant.conversation("a").history) == 6
    assert str(assistant.ask("a", "Done?").answer) == "Yes."


def test_a_tool_that_raises_is_reported_to_the_writer():
    @tool
    def broken() -> str:
        """Fail."""
        raise OSError("secret")

    model = ScriptedModel([RESEARCH, call("broken"), "Oh.", reply("It failed.")])
    core.Assistant(model, [broken]).ask("a", "Try.")
    assert "The tool failed with OSError." in model.requests[-1]["messages"][-1].text


def test_the_quietest_conversation_is_forgotten_first(monkeypatch):
    monkeypatch.setattr(core, "MAX_CONVERSATIONS", 2)
    assistant = core.Assistant(ScriptedModel([CHAT, reply("Hi.")], repeat=True))
    for name in "abac":
        assistant.ask(name, "Hello!")
    assert [len(texts(assistant, name)) for name in "acb"] == [4, 2, 0]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("", 422),
        ("{}", 422),
        ("[]", 422),
        ('{"message": ', 422),
        ('{"message": ""}', 422),
        ('{"message": " \\n "}', 422),
        ('{"message": "\\u001f"}', 422),
        ('{"message": 7}', 422),
        ('{"message": NaN}', 422),
        ('{"message": "\\ud800"}', 422),
        ('{"message": "Hi", "conversation": ""}', 422),
        ('{"message": "Hi", "conversation": "a b"}', 422),
        ('{"message": "Hi", "converstion": "a"}', 422),
        ('{"message": "Hi", "\\ud800": "a"}', 422),
        pytest.param(b'{"message": "\xff"}', 400, id="not UTF-8"),
        pytest.param(json.dumps({"message": "x" * 2001}), 422, id="long"),
        pytest.param(json.dumps({"message": "x" * 1_000_000}), 413, id="huge"),
        pytest.param([b" " * 1000] * 100, 413, id="huge, with no length given"),
    ],
)
def test_a_bad_request_gets_a_short_4xx_and_never_reaches_the_model(body, status):
    model = ScriptedModel([CHAT, reply("Hi.")])
    content = iter(body) if isinstance(body, list) else body
    response = client_of(core.Assistant(model)).post("/chat", content=content, headers=JSON)
    assert (response.status_code, model.requests) == (status, [])
    assert 0 < len(response.text) < 200


def test_the_longest_question_fits_however_it_is_escaped():
    client = client_of(core.Assistant(ScriptedModel([CHAT, reply("안녕")])))
    response = client.post("/chat", content=json.dumps({"message": "😀" * core.MAX_QUESTION}), headers=JSON)
    assert response.json()["answer"] == {"kind": "reply", "text": "안녕"}


def test_a_request_under_another_name_is_refused():
    client = client_of(core.Assistant(ScriptedModel([CHAT, reply("Hi.")])))
    assert client.post("/chat", json={"message": "Hi"}, headers={"Host": "other.invalid"}).status_code == 400


def test_a_request_with_no_conversation_starts_its_own():
    assistant = core.Assistant(ScriptedModel([CHAT, reply("Hi.")], repeat=True))
    client = client_of(assistant)
    names = [client.post("/chat", json={"message": text}).json()["conversation"] for text in ("A", "B")]
    assert [texts(assistant, name) for name in names] == [["A", "Hi."], ["B", "Hi."]]


@pytest.mark.parametrize("step", range(4))
def test_an_outage_at_any_step_is_a_503_and_loses_nothing(step, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-this-test")
    outage = [*tower_turn(TOWER)[:step], ConnectionError("Refused sk-made-up-for-this-test")]
    assistant = core.Assistant(ScriptedModel([CHAT, reply("Hi."), *outage, *tower_turn(TOWER)]))
    client = client_of(assistant)
    client.post("/chat", json={"conversation": "a", "message": "Hello!"})
    failed = client.post("/chat", json={"conversation": "a", "message": "How tall?"})
    assert (failed.status_code, texts(assistant, "a")) == (503, ["Hello!", "Hi."])
    assert "sk-made-up" not in failed.text
    assert client.post("/chat", json={"conversation": "a", "message": "How tall?"}).status_code == 200
    assert texts(assistant, "a")[:4] == ["Hello!", "Hi.", "How tall?", ""]


@pytest.mark.parametrize("draft", ["Plain words.", {"answer": {"kind": "poem"}}])
def test_a_reply_of_the_wrong_form_is_a_503(draft):
    response = client_of(core.Assistant(ScriptedModel([CHAT, draft]))).post("/chat", json={"message": "Hi"})
    assert response.status_code == 503
    assert "required form" in response.json()["detail"]


class Parrot(ScriptedModel):
    """As the writer, repeats its briefing, once `pause` lets it."""

    pause: object

    def _generate(self, messages, stop=None, run_manager=None, **options):
        name = options["tools"][0]["name"]
        if name == "Draft":
            self.pause()
        made = call(name, **(reply(messages[-1].text) if name == "Draft" else CHAT))
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=[made]))])


def test_twenty_conversations_at_once_are_kept_apart():
    together = threading.Barrier(20, timeout=60)  # no request ends until all twenty are with the model

    def converse(number):
        for turn in range(3):
            body = {"conversation": f"c{number}", "message": f"<{number}.{turn}>"}
            seen = client.post("/chat", json=body).json()["answer"]["text"]
        return set(re.findall(r"<(.+?)>", seen))

    with client_of(core.Assistant(Parrot([], pause=together.wait))) as client, ThreadPoolExecutor(20) as pool:
        seen = list(pool.map(converse, range(20)))
    assert seen == [{f"{number}.{turn}" for turn in range(3)} for number in range(20)]


def test_requests_in_one_conversation_take_turns():
    assistant = core.Assistant(Parrot([], pause=lambda: threading.Event().wait(0.1)))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(assistant.ask, "aaa", "XYZ"))
    assert sorted(texts(assistant, "a")[::2]) == ["X", "Y", "Z"]


async def post_to(api, name, message, gone=False):
    """One request, as the web server hands it over. With `gone`, its caller has stopped waiting."""

    async def app(scope, receive, send):
        events = [{"type": "http.disconnect"}, await receive() | {"more_body": False}]

        async def next_event():
            return events.pop() if gone or len(events) == 2 else await asyncio.Future()

        await api(scope, next_event, send)

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
        return (await client.post("/chat", json={"conversation": name, "message": message})).status_code


@pytest.mark.parametrize(("gone", "turns"), [(False, 46), (True, 1)])
def test_retries_on_a_stalled_conversation_hold_up_nobody_else(gone, turns):
    stalled, release, asked = threading.Event(), threading.Event(), []

    def stall_once():
        asked.append(1)
        if not stalled.is_set():
            stalled.set()
            release.wait()

    api = service.make_app(core.Assistant(Parrot([], pause=stall_once)))

    async def scene():
        first = asyncio.create_task(post_to(api, "a", "Hi"))
        try:
            assert await asyncio.to_thread(stalled.wait, 60)
            retries = [asyncio.create_task(post_to(api, "a", "Hi", gone)) for _ in range(45)]  # > 40 threads
            await asyncio.sleep(0.2)
            assert await asyncio.wait_for(post_to(api, "b", "Hi"), 30) == 200
        finally:
            release.set()
        return await asyncio.gather(first, *retries)

    assert asyncio.run(scene()).count(200) == turns == len(asked) - 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl+C to one process")
def test_ctrl_c_stops_the_service_while_the_model_is_silent(monkeypatch):
    command = [sys.executable, script("assistant_service.py"), "--port", "0"]
    with socket.create_server(("127.0.0.1", 0)) as model, ThreadPoolExecutor(1) as pool:
        model.settimeout(90)
        monkeypatch.setenv("COURSE_MODEL", "openai:silent")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{model.getsockname()[1]}/v1")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                url = next(line for line in process.stdout if line.startswith("Serving")).split()[2]
                waiting = pool.submit(httpx.post, url, json={"message": "Hi"}, timeout=90, trust_env=False)
                with model.accept()[0]:
                    process.send_signal(signal.SIGINT)
                    assert process.wait(60) == 0
                assert "Traceback" not in process.stderr.read()
            finally:
                process.kill()
    assert waiting.result().json() == {"detail": "The service is stopping."}


def test_a_model_that_cannot_be_forced_to_call_a_tool_still_gives_the_required_form():
    class LikeClaude(ScriptedModel):
        """Holds to a schema only with method="json_schema". Otherwise it is free to answer in words."""

        def with_structured_output(self, schema, *, method="function_calling"):
            model = super() if method == "json_schema" else ScriptedModel(["Plain words."])
            return model.with_structured_output(schema)

    assert str(core.Assistant(LikeClaude([CHAT, reply("Hi.")])).ask("a", "Hello!").answer) == "Hi."


def test_the_served_script_answers_every_question_that_it_offers():
    with start_server(script("assistant_service.py")) as server, httpx.Client(trust_env=False) as client:

        def post(name, message):
            return client.post(
                f"{server.url}/chat", json={"conversation": name, "message": message}, timeout=60
            )

        def converse(number):
            return [post(f"c{number}", q).json() for q in shared.RECORDED[number % len(shared.RECORDED)]]

        with ThreadPoolExecutor(20) as pool:
            conversations = list(pool.map(converse, range(20)))
        unrecorded = post("c0", "Why is the sky blue?")
    for answers in conversations:
        assert all(a["note"].startswith("Replies are recorded") and not a["rejected"] for a in answers)
    paper, tower, product, hello = (answers[-1] for answers in conversations[:4])
    assert [answer["answer"]["findings"][0]["source"] for answer in (paper, tower)] == [LORA, TOWER]
    assert "391" in product["answer"]["text"]
    assert (hello["answer"]["kind"], hello["calls"]) == ("reply", [])
    assert unrecorded.status_code == 422
    assert all(question in unrecorded.json()["detail"] for line in shared.RECORDED for question in line)


def test_the_service_starts_from_the_command_line_on_loopback():
    command = [sys.executable, script("assistant_service.py"), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Replies are recorded")
            url = next(line for line in process.stdout if line.startswith("Serving")).split()[2]
            assert url.startswith("http://127.0.0.1:")
            assert httpx.post(url, json={"message": "Hello!"}, timeout=60, trust_env=False).status_code == 200
        finally:
            process.terminate()


def test_the_page_is_told_which_questions_are_recorded_only_when_no_model_is_live(monkeypatch):
    client = client_of(core.Assistant(ScriptedModel([])))
    assert client.get("/").headers["content-type"] == "text/html; charset=utf-8"
    assert client.get("/about").json() == {"note": shared.in_use(), "recorded": shared.RECORDED}
    monkeypatch.setenv("COURSE_MODEL", "recorded+local")
    assert client.get("/about").json()["recorded"] == []


@pytest.mark.delivery
def test_the_page_in_a_browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    expect, markup = playwright.expect, "<b>bold</b> &amp; " + "long" * 60
    first, second = shared.RECORDED[0]
    with start_server(script("assistant_service.py")) as server, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 640}, color_scheme="dark")
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        turns, question = page.locator("article"), page.get_by_label("Your question")

        def type_in(text):
            expect(question).to_be_focused()
            page.keyboard.insert_text(text)
            page.keyboard.press("Enter")

        expect(page.locator("#note")).to_contain_text("Replies are recorded", timeout=60_000)
        type_in(first)
        expect(page.get_by_role("link", name=LORA).first).to_have_attribute(
            "href", "https://arxiv.org/abs/2106.09685", timeout=60_000
        )
        page.reload()
        expect(turns).to_have_count(1)
        expect(turns.first).to_contain_text(first)
        page.get_by_role("button", name=second).press("Enter")  # recorded only after the first question
        expect(turns.nth(1)).to_contain_text("Hu", timeout=60_000)

        type_in("Why is the sky blue?")
        expect(page.get_by_role("alert")).to_contain_text("no recorded reply", timeout=60_000)
        expect(question).to_have_value("Why is the sky blue?")
        page.get_by_role("button", name="What is 17 * 23?").press("Enter")
        expect(turns.first).to_contain_text("391", timeout=60_000)
        expect(turns).to_have_count(1)

        answer = {"kind": "report", "findings": [{"claim": markup, "source": "notes:" + markup}]}
        calls = [{"name": markup, "args": {"query": markup}}]
        scripted = {"answer": answer, "calls": calls, "rejected": [markup], "conversation": "a"}
        page.route("**/chat", lambda route: route.fulfill(json=scripted), times=1)
        type_in(markup)
        expect(turns).to_have_count(2)
        assert turns.last.text_content().count(markup) == 6
        expect(turns.last.locator("b, a")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")

        server.stop()
        type_in("Hello!")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        page.get_by_role("button", name="New conversation").press("Enter")
        expect(turns).to_have_count(0)
        assert [url for url in requested if not url.startswith(server.url)] == errors == []


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="--port"):
        service.main(["--port", str(taken.getsockname()[1])])


def test_one_question_from_the_terminal():
    command = [sys.executable, script("assistant_terminal.py"), "What is 17 * 23?"]
    done = subprocess.run(command, capture_output=True, text=True)
    notice, made, answer = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert notice == "Replies are recorded. Search results are samples."
    assert made.startswith("  -> calculator(")
    assert "391" in answer


def test_a_conversation_survives_an_unrecorded_question_and_ends_at_quit(monkeypatch, capsys):
    first, second = shared.RECORDED[0]
    typed = [first, "", "Why is the sky blue?", second, "new", "What is 17 * 23?", "Quit", "Never read."]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
    assert terminal.main([]) == 0
    out, err = capsys.readouterr()
    assert shared.on_offer() in out
    assert (out.count(f"[{LORA}]"), "391" in out, "Never read." in out) == (2, True, False)
    assert err == f"There is no recorded reply to that.\n{shared.on_offer()}\n"


def test_the_end_of_input_ends_a_conversation(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert terminal.main([]) == 0


@pytest.mark.parametrize(
    ("question", "said"), [(" ", "between 1 and"), ("x" * 2001, "between 1 and"), ("Why?", "no recorded")]
)
def test_a_question_that_cannot_be_answered_fails_with_a_reason(question, said, capsys):
    assert terminal.main([question]) == 1
    assert said in capsys.readouterr().err


def test_the_terminal_names_rejected_citations_and_prints_no_control_characters(capsys):
    terminal.answer(core.Assistant(ScriptedModel(tower_turn(TOWER, LORA))), "a", "How tall?")
    terminal.answer(core.Assistant(ScriptedModel([CHAT, reply("\x1b[2JHi")])), "a", "Hello!")
    assert capsys.readouterr().out.splitlines()[-2:] == [
        f"(Left out a claim that cited '{LORA}', which no tool returned.)",
        "[2JHi",
    ]


def test_course_model_takes_it_live_and_it_outlasts_an_outage(monkeypatch):
    with serving() as ollama:
        ollama.has("mock")
        ollama.message = {"content": json.dumps(CHAT | reply("Live."))}  # fits the router and the writer
        monkeypatch.setenv("COURSE_MODEL", "ollama:mock")
        monkeypatch.setenv("OLLAMA_HOST", ollama.url)
        client = TestClient(service.app(), base_url="http://localhost")

        def post(message):
            return client.post("/chat", json={"conversation": "a", "message": message})

        assert post("First").json()["note"].startswith("Replies are live, from ollama:mock.")
        for failure in [(500, {"error": "out of memory"}), (None, "")]:
            ollama.canned["/api/chat"] = failure
            assert post("Lost").status_code == 503
        ollama.canned.clear()
        assert post("Second").status_code == 200
        briefing = ollama.bodies("/api/chat")[-1]["messages"][-1]["content"]
    assert briefing == "Earlier messages:\nFirst\n\nMessage:\nSecond"


def test_recorded_and_live_together_are_described_as_both_and_offered_first(monkeypatch):
    assert "COURSE_MODEL=recorded+local" in shared.on_offer()
    monkeypatch.setenv("COURSE_MODEL", "recorded+local")
    assert shared.on_offer() == ""
    assert shared.in_use() == (
        "Replies are recorded where the recording has one, and otherwise live, from local. "
        "Search results are samples."
    )


@pytest.mark.parametrize(
    ("lesson", "its_set"), [(None, "smollm3"), ("19_capstone", ""), ("19_capstone", "mine")]
)
def test_a_program_uses_the_recordings_of_the_lesson_that_started_it(lesson, its_set):
    session.select(lesson, its_set)
    assert session.inherited_set("smollm3") == its_set


def test_with_ollama_down_both_fronts_say_so_and_stop(monkeypatch, capsys):
    with silent_port() as address:
        monkeypatch.setenv("COURSE_MODEL", "ollama:mock")
        monkeypatch.setenv("OLLAMA_HOST", address)
        assert terminal.main(["Hello!"]) == 1
        with pytest.raises(SystemExit, match="No Ollama answers"):
            service.main(["--port", "0"])
    assert capsys.readouterr().err.startswith("No Ollama answers")
