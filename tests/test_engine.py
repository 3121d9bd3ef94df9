"""The real llama.cpp, on a tiny model with random weights."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import gguf
import httpx
import psutil
import pytest
import tiny_model
from mock_ollama import ADD, exchange, fake_recording, silent_port

from course_cli import main
from course_runtime.engine import adapter, memory, process, weights
from course_runtime.engine.download import digest_file
from course_runtime.replies import recordings
from course_utils import CourseError, embedded, get_model, go_live, session, setup
from course_utils.failures import explain

pytest.importorskip("xllamacpp")
KEY = "a1b2c3d4-of-the-class"
QUESTIONS = ("Hello", "Bye", "Why?")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache with the tiny model in the reference model's place. Tests share its engine."""
    folder = tmp_path_factory.mktemp("모델 cache")
    tiny_model.build(folder).rename(folder / weights.BUILT)
    yield folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_CACHE_DIR", str(folder))
        main(["engine", "stop"])


@pytest.fixture(autouse=True)
def local(cache, clean_slate):
    os.environ.update(COURSE_MODEL="local", COURSE_CACHE_DIR=str(cache), OMP_THREAD_LIMIT="1")
    tiny_model.replace_shipped_adapter()


def ask(question="Hello", **options):
    return get_model(num_predict=3, **options).invoke(question)


def failure(*question, **options):
    with pytest.raises(Exception) as caught:
        ask(*question, **options)
    return explain(caught.value)


def model_file():
    return weights.find(embedded.store(), "")


def engine():
    return embedded.connect("")


def slot(engine):
    headers = {"Authorization": f"Bearer {engine.key}"}
    return httpx.get(f"{engine.url}/slots", headers=headers, trust_env=False, timeout=300).json()[0]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_ten_callers_and_another_process_share_one_engine():
    main(["engine", "stop"])
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(ask, ["Hello"] * 10))
    assert all(reply.text.isalpha() and reply.usage_metadata["output_tokens"] == 3 for reply in replies)
    code = "from course_utils import embedded; print(embedded.connect('').pid)"
    assert int(subprocess.check_output([sys.executable, "-c", code])) == engine().pid
    note = str(process.note_path(embedded.store(), model_file()))
    serving = [each.pid for each in psutil.process_iter(["cmdline"]) if note in (each.info["cmdline"] or [])]
    assert serving == [engine().pid]


def test_it_is_no_descendant_of_the_kernel_which_on_windows_would_end_it():
    assert engine().process() not in psutil.Process().children(recursive=True)


def test_an_interrupted_start_leaves_no_process(monkeypatch):
    main(["engine", "stop"])
    started = []

    def interrupt(seconds):
        started.extend(each for child in psutil.Process().children() for each in child.children())
        if started:
            raise KeyboardInterrupt

    monkeypatch.setattr(process, "time", SimpleNamespace(sleep=interrupt, monotonic=time.monotonic))
    with pytest.raises(KeyboardInterrupt):
        engine()
    [serving] = started
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: serving.status() == psutil.STATUS_ZOMBIE)
    assert not process.running(embedded.store())


def test_go_live_says_that_the_model_loads_only_when_it_does(capsys):
    main(["engine", "stop"])
    go_live()
    go_live()
    assert capsys.readouterr().out.count(f"Loading {weights.BUILT}") == 1


def test_a_model_in_parts_loads_through_links(tmp_path):
    """As in Hugging Face's own cache, where each name is a link to a file that is named for its digest."""
    whole = gguf.GGUFReader(model_file())
    writer = gguf.GGUFWriter(tmp_path / "tiny.gguf", "smollm3", split_max_tensors=10)
    for name, field in whole.fields.items():
        if not name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(name, field.contents(), *field.types)
    for tensor in whole.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    for number, part in enumerate(sorted(tmp_path.glob("tiny-*"))):
        part.symlink_to(part.rename(tmp_path / f"blob{number}"))
    os.environ["COURSE_MODEL"] = "local:tiny-00002-of-00002.gguf"
    assert ask().text.isalpha()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise ImportError('DLL load failed')", r"(?s)Visual C\+\+ Redistributable.*DLL load failed"),
        ("import os; os.kill(os.getpid(), 9)", "too little memory"),
        ("import os; os.kill(os.getpid(), 4)", "lacks AVX2"),
    ],
)
def test_an_engine_that_cannot_start_names_the_cause(tmp_path, code, cause):
    main(["engine", "stop"])
    Path("xllamacpp.py").write_text(code, encoding="utf-8")
    os.environ["PYTHONPATH"] = str(tmp_path)
    with pytest.raises(CourseError, match=cause):
        engine()


def test_it_listens_on_loopback_behind_a_key_that_is_shown_nowhere(capsys):
    ours = engine()
    sockets = ours.process().net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with httpx.Client(base_url=ours.url, headers=headers, trust_env=False, timeout=300) as client:
            assert client.post("/v1/chat/completions", json={}).status_code == 401
            assert client.get("/slots").status_code == 401
    assert main(["engine"]) == 0
    status, note = capsys.readouterr().out, process.note_path(embedded.store(), model_file())
    assert ours.url in status
    log = note.with_suffix(".log").read_text(encoding="utf-8")
    assert ours.key not in str([status, log, ours, ours.process().cmdline(), ours.process().environ()])
    assert os.name == "nt" or note.parent.stat().st_mode & 0o077 == 0


def test_go_live_switches_a_model_that_exists_and_keeps_the_recording():
    del os.environ["COURSE_MODEL"]
    fake_recording(
        "lesson", exchange("Hi", "Recorded.", request={"options": {"temperature": 0, "num_predict": 3}})
    )
    setup("lesson")
    model = get_model(num_predict=3)
    assert "go_live" in failure("Something new")
    go_live()
    assert model.invoke("Hi").text == "Recorded." and len(model.invoke("Something new").text) == 3


def test_an_adapter_changes_the_reference_model_and_counts_as_another_model():
    def model_and_replies():
        return session.current().source.about.modelfile_sha256, ask("Hello").text + ask("Bye").text

    seen = [model_and_replies()]
    os.environ["COURSE_MODEL"] = "local:mine.gguf"
    for seed in (1, 2):  # the second is the same file, trained again
        tiny_model.adapter("mine.gguf", seed)
        seen.append(model_and_replies())
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [3, 3]
    tiny_model.adapter("mine.gguf", 1, "llama")
    assert "an adapter for another model" in failure()
    main(["engine", "stop"])


def replies_of(setting):
    os.environ["COURSE_MODEL"] = setting
    return [ask(question).text for question in QUESTIONS]


def test_one_engine_answers_as_the_tuned_model_and_as_the_base_model():
    main(["engine", "stop"])
    tuned, base = replies_of("local:tuned"), replies_of("local:base")
    assert tuned != base and replies_of("local:Tuned") == tuned and replies_of("local") == base
    assert len(process.running(embedded.store())) == 1
    shutil.copy(model_file(), "alone.gguf")  # another engine, which has never loaded an adapter
    assert replies_of("local:alone.gguf") == base


@pytest.mark.parametrize("setting", ["local", "local:tuned"])
def test_a_cell_can_name_either_form_whatever_the_setting(setting):
    wanted = {form: replies_of(f"local:{form}") for form in ("base", "tuned")}
    os.environ["COURSE_MODEL"] = setting
    for form, options in product(wanted, [{"max_tokens": 3}, {"num_predict": 3}]):  # through both clients
        assert [get_model(form, **options).invoke(each).text for each in QUESTIONS] == wanted[form]
    with pytest.raises(CourseError, match="set COURSE_MODEL"):
        get_model("openai:gpt-5")


def direct(question, adapted=None):
    """As the starter asks: with no help from the course's server."""
    body = {"messages": [{"role": "user", "content": question}], "max_tokens": 3}
    body = body if adapted is None else adapter.switched(body, on=adapted)
    headers = {"Authorization": f"Bearer {engine().key}"}
    url = f"{engine().url}/v1/chat/completions"
    return httpx.post(url, json=body, headers=headers, trust_env=False, timeout=300).json()


@pytest.mark.parametrize(("first", "second"), [(True, False), (False, True), (True, None)])
def test_neither_model_is_given_what_the_other_has_read(first, second):
    main(["engine", "stop"])
    direct("a" * 400, first)
    direct("b" * 400, first)  # which moves the first question to the prompt cache
    assert direct("c" * 400, second)["timings"]["cache_n"] == 0
    assert direct("a" * 400, second)["timings"]["cache_n"] < 100  # only the start, which it read itself
    assert direct("c" * 400, second)["timings"]["cache_n"] > 400


@pytest.mark.parametrize(("adapted", "breaks"), [(True, "\n"), (False, "\n\n")])
def test_the_adapter_reads_its_line_before_a_call_as_it_wrote_it(adapted, breaks):
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": "{}"}}
    reply = {"role": "assistant", "content": "I will add.\n", "tool_calls": [call]}
    messages = [
        {"role": "user", "content": "Add."},
        reply,
        {"role": "tool", "tool_call_id": "1", "content": "5"},
    ]
    body, headers = (
        adapter.switched({"messages": messages}, on=adapted),
        {"Authorization": f"Bearer {engine().key}"},
    )
    answer = httpx.post(
        f"{engine().url}/apply-template", json=body, headers=headers, trust_env=False, timeout=300
    )
    assert f"I will add.{breaks}<tool_call>" in answer.json()["prompt"]


@pytest.mark.parametrize("served", ["local", "local:tuned"])
def test_any_client_gets_the_teachers_model_and_a_lesson_gets_the_one_that_it_names(served):
    wanted = {setting: replies_of(setting) for setting in ("local", "local:tuned")}
    os.environ.update(COURSE_MODEL=served, COURSE_ENGINE_API_KEY=KEY)
    command = [sys.executable, "-m", "course_cli", "engine", "serve", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as teacher:
        try:
            url = [teacher.stdout.readline().strip() for _ in range(3)][-1]
            os.environ["COURSE_ENGINE_URL"] = url.removeprefix("COURSE_ENGINE_URL=")
            assert [direct(each)["choices"][0]["message"]["content"] for each in QUESTIONS] == wanted[served]
            assert {setting: replies_of(setting) for setting in wanted} == wanted
        finally:
            teacher.kill()


@pytest.mark.parametrize("made_by", ["local:base", "local:tuned"])
def test_an_edit_is_answered_by_the_model_that_was_recorded(made_by, capsys):
    wanted, made = replies_of(made_by), session.current().source.about
    made.save(Path("data", recordings.file_name("lesson")))
    del os.environ["COURSE_MODEL"]
    setup("lesson")
    go_live()
    assert f"{made.model}, live" in (said := capsys.readouterr().out) and "two models" not in said
    assert replies_of("recorded+local") == wanted


def test_a_damaged_adapter_is_refused():
    main(["engine", "stop"])
    digest_file(embedded.store().adapter).write_text("0" * 64, encoding="utf-8")
    assert "smollm3-tools.gguf is damaged" in failure()


def test_a_prompt_longer_than_the_window_is_refused_and_not_cut():
    assert "the context window holds 8192" in failure("x" * 9000)
    assert "the context window holds 200" in failure("x" * 300, num_ctx=200)
    assert ask("x" * 300, num_ctx=500).usage_metadata["input_tokens"] > 300


def test_a_client_that_leaves_stops_the_generation():
    with closing(get_model(num_predict=8000).stream("Hello")) as chunks:
        next(chunk for chunk in chunks if chunk.text)
        assert slot(engine())["is_processing"]
    wait_for(lambda: not slot(engine())["is_processing"])
    assert slot(engine())["n_prompt_tokens"] < 8000  # what it read and wrote


def test_it_comes_back_after_it_is_killed_even_in_a_reply():
    first = engine()
    chunks = get_model(num_predict=8000).stream("Hello")
    next(chunk for chunk in chunks if chunk.text)
    first.process().kill()
    with pytest.raises(Exception, match="stopped before its reply was complete"):
        list(chunks)
    assert ask().text and engine().key != first.key


def test_it_ends_when_idle():
    main(["engine", "stop"])
    os.environ["COURSE_ENGINE_IDLE"] = "15 min"
    assert "number of seconds" in failure()
    os.environ["COURSE_ENGINE_IDLE"] = "1"
    assert ask().text
    wait_for(lambda: not process.running(embedded.store()))


def test_a_file_that_is_cut_short_or_too_large(monkeypatch):
    Path("half.gguf").write_bytes(model_file().read_bytes()[:30000])
    os.environ["COURSE_MODEL"] = "local:half.gguf"
    assert "may be damaged or incomplete" in failure()
    monkeypatch.setattr(memory, "available", lambda: 5e8)
    assert "needs 1.0 GB of free memory" in failure()


def test_a_class_shares_the_teachers_engine(tmp_path, capsys):
    assert main(["engine", "serve"]) == 1 and "COURSE_ENGINE_API_KEY is not set" in capsys.readouterr().err
    os.environ["COURSE_ENGINE_API_KEY"] = KEY
    with silent_port(listening=True) as taken:
        assert main(["engine", "serve", "--port", taken.rpartition(":")[2]]) == 1
    assert "Choose another --port" in capsys.readouterr().err

    command = [sys.executable, "-m", "course_cli", "engine", "serve", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as teacher:
        try:
            *_, url, key = said = [teacher.stdout.readline().strip() for _ in range(4)]
            assert KEY not in str(said) and key.startswith("COURSE_ENGINE_API_KEY=")
            os.environ.update(
                COURSE_ENGINE_URL=url.removeprefix("COURSE_ENGINE_URL="), COURSE_CACHE_DIR=str(tmp_path)
            )
            assert ask().text and not process.running(embedded.store())
            assert session.current().source.about.modelfile_sha256 == embedded.store().template_digest
            assert main(["engine"]) == 0 and f"{weights.BUILT} answers" in capsys.readouterr().out
            os.environ["COURSE_ENGINE_API_KEY"] = "last-years-key"
            assert "refused the key" in (said := failure()) and "last-years" not in said
            assert main(["engine"]) == 1 and "refused COURSE_ENGINE_API_KEY" in capsys.readouterr().err
            if os.name != "nt":
                teacher.send_signal(signal.SIGINT)
                assert teacher.wait(300) == 130
        finally:
            teacher.kill()


def test_the_doctor_puts_its_question_to_the_engine(capsys):
    os.environ["COURSE_MODEL"] = "recorded+local"
    asking = exchange("Add.", request={"tools": [ADD]}, calls=[{"name": "add", "args": {}}])
    fake_recording(f"{session.SET}/00_setup", asking)
    assert main(["doctor"]) == 1
    said = capsys.readouterr().out
    assert f"is loaded at {engine().url}" in said and "(replayed)" in said and "made no valid call" in said


def test_a_recorded_lesson_imports_nothing_of_the_engine():
    fake_recording("lesson", exchange("Hi", "Recorded."))
    code = "from course_utils import get_model, go_live, setup, show; import sys; setup('lesson')\n"
    code += "show(get_model().invoke('Hi')); print(*sys.modules)"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"COURSE_MODEL": ""}
    ).decode()
    assert "Recorded." in said
    assert not {"course_runtime.engine", "xllamacpp", "gguf", "huggingface_hub"} & set(said.split())
