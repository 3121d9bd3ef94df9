import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from course_runtime.files import write_whole
from course_utils import CourseError, service, settings, setup
from course_utils.errors import redact

KEY = "sk-proj-A1b2C3d4E5f6G7h8"
LINES = f"COURSE_MODEL=ollama:qwen3:4b-instruct\nOPENAI_API_KEY={KEY}\n"
EXAMPLE = (Path(__file__).parents[1] / ".env.example").read_bytes()


def load(content):
    Path(".env").write_bytes(content.encode() if isinstance(content, str) else content)
    settings.load()


def test_with_no_settings_everything_is_offline_even_with_keys():
    load(f"OPENAI_API_KEY={KEY}\nTAVILY_API_KEY=tvly-12345678")
    assert settings.recorded() and not settings.live_services()
    assert service("tavily")["tavily_api_key"] == "sample-key"
    assert settings.origin("COURSE_MODEL") == "the default"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "start", ["", "# 모델 설정\n", EXAMPLE.decode() + "# 내 키\n"], ids=["bare", "ko", "long"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949"])
def test_a_file_from_notepad_or_powershell_loads(encoding, start, end):
    load((start + LINES).replace("\r", "").replace("\n", end).encode(encoding))
    assert settings.model() == ("ollama", "qwen3:4b-instruct")
    assert settings.key("OPENAI_API_KEY") == KEY


@hypothesis_settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["모델", "설정", "키", "여기에", "붙여넣기", "API", "(선택)", "로컬"]), max_size=6
    ),
    st.text("abcdefXYZ0123456789_-", min_size=8, max_size=160),
    st.sampled_from(["utf-8", "utf-16", "cp949"]),
)
def test_no_comment_changes_a_value(words, key, encoding):
    load(f"# {' '.join(words)}\r\nOPENAI_API_KEY={key}\r\n".encode(encoding))
    assert settings.get("OPENAI_API_KEY") == key


@pytest.mark.parametrize(
    "line",
    [
        "export COURSE_MODEL=ollama:a:b",
        '  COURSE_MODEL = "ollama:a:b"  # local',
        "COURSE_MODEL='Ollama: a:b '",
        "COURSE_MODEL=recorded\nCOURSE_MODEL=ollama:a:b",
        "DEBUG\nCOURSE_MODEL=ollama:a:b",
        "NAME=a\nCOURSE_MODEL=ollama:${NAME}:${TAG:-b}",
        'PEM="one\ntwo three"\nCOURSE_MODEL=ollama:a:b',
        "COURSERA_USER=me\nCOURSE_MODEL=ollama:a:b",
    ],
)
def test_ways_to_write_a_setting(line):
    load(line)
    assert settings.model() == ("ollama", "a:b")
    assert settings.warnings() == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n# note\nCOURSE_MODEL: recorded", "Line 4 of"),
        (f"A=1\nOPENAI_API_KEY:{KEY}", "Line 2 of"),
        ("COURSE_MODEL＝recorded", "NAME=value"),
        ('$env:COURSE_MODEL="recorded"', "NAME=value"),
        ("set COURSE_MODEL=recorded", "NAME=value"),
        ('"COURSE_MODEL=recorded"', "NAME=value"),
        (f'OPENAI_API_KEY="{KEY}', "NAME=value"),
        ('A=1\nCOURSE_CACHE_DIR="C:\\temp\\new"', "COURSE_CACHE_DIR is not read, because in double quotes"),
        ('COURSE_CACHE_DIR="C:\\Users\\bob"', "a backslash starts an escape sequence"),
        (f'COURSE_CACHE_DIR="D:\\models\\"\nOPENAI_API_KEY="{KEY}"', "COURSE_CACHE_DIR is not read, because"),
        (b"A=1\n" + LINES.encode("utf-16-le"), "Save it again as UTF-8"),  # PowerShell's >> on a UTF-8 file
        ("#" * 100_001, "too large"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_named_without_its_secrets(content, message):
    with pytest.raises(CourseError, match=re.escape(message)) as caught:
        load(content)
    assert KEY not in str(caught.value)


def test_the_example_is_ascii_changes_nothing_and_names_every_setting():
    load(EXAMPLE)
    assert settings.recorded() and not settings.get("OPENAI_API_KEY")
    assert set(re.findall(r"^#(\w+)=", EXAMPLE.decode("ascii"), re.MULTILINE)) == set(settings.NAMES)


def test_the_file_is_found_upward_past_a_folder_called_env(tmp_path, monkeypatch):
    load(LINES)
    (tmp_path / "notebooks/.env").mkdir(parents=True)
    monkeypatch.chdir("notebooks")
    settings.load()
    assert Path(settings.origin("COURSE_MODEL")).samefile(tmp_path / ".env")


def test_env_txt_is_pointed_out_and_not_read():
    Path(".env.txt").write_text(LINES, encoding="utf-8")
    settings.load()
    assert settings.recorded()
    assert "Rename it to .env" in settings.warnings()[0]


def test_an_edit_takes_effect_on_the_next_load():
    load(LINES)
    load("COURSE_MODEL=ollama:other")
    assert settings.model() == ("ollama", "other")
    assert "OPENAI_API_KEY" not in os.environ


def test_the_environment_wins_unless_it_is_blank():
    os.environ.update(COURSE_MODEL="recorded", OPENAI_API_KEY=" ")
    load(LINES)
    assert (settings.recorded(), settings.origin("COURSE_MODEL")) == (True, "the environment")
    assert settings.key("OPENAI_API_KEY") == KEY
    assert settings.overridden() == ["COURSE_MODEL"]


@pytest.mark.parametrize(
    "line", [KEY, f"$env:OTHER={KEY}", f"my key is {KEY}", r'SSL_CERT_FILE="C:\temp\ca.pem"']
)
def test_a_line_that_is_not_ours_is_pointed_out_and_the_rest_is_read(line, caplog):
    load(f"A=1\n\n\n{line}\n{LINES}")
    [warning] = settings.warnings()
    assert warning.startswith("Line 4 of") and KEY not in warning
    assert not settings.recorded() and caplog.records == []


@pytest.mark.parametrize(("address", "key"), settings.KEY_OF.items())
@pytest.mark.parametrize("key_in_file", [True, False])
def test_no_library_finds_a_key_beside_an_address_from_another_place(address, key, key_in_file):
    in_file, outside = (key, address) if key_in_file else (address, key)
    values = {address: "http://models.example", key: KEY}
    for name in (*settings.KEY_OF, key):
        os.environ.pop(name, None)
    os.environ[outside] = values[outside]
    load(f"{in_file}={values[in_file]}")
    assert key not in os.environ and os.environ[address] == values[address]
    assert f"is not sent to {address}" in (said := str(settings.warnings())) and KEY not in said
    load("")
    assert os.environ[outside] == settings.given()[outside] == values[outside]


def test_a_reference_never_sees_the_last_reading():
    load("COURSE_MODEL=${COURSE_MODEL:-ollama:old}")
    load("COURSE_MODEL=${COURSE_MODEL:-ollama:new}")
    assert settings.model() == ("ollama", "new")


@pytest.mark.parametrize("name", [".env.example", "env", "env.txt", ".env.local"])
def test_settings_in_a_file_that_is_not_read(name):
    Path(name).write_bytes(EXAMPLE)
    settings.load()
    assert settings.warnings() == []
    Path(name).write_bytes(EXAMPLE + LINES.encode())
    [warning] = settings.warnings()
    assert f"{name} sets COURSE_MODEL, OPENAI_API_KEY, but" in warning and KEY not in warning
    load(LINES)
    assert settings.warnings() == []


def test_a_file_hidden_by_a_nearer_one(monkeypatch):
    Path(".env").write_text(LINES, encoding="utf-8")
    Path("env").write_bytes(b"\x7fELF\0\0")
    Path("inner/env").mkdir(parents=True)
    monkeypatch.chdir("inner")
    load("COURSE_MODEL=recorded")
    [warning] = settings.warnings()
    assert ".env sets OPENAI_API_KEY, but" in warning


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("OPENAI_BASEURL", "OPENAI_BASE_URL"),
        ("OPENAI_API_BASE", "OPENAI_BASE_URL"),
        ("OPEN_AI_API_KEY", "OPENAI_API_KEY"),
        ("TAVILY_KEY", "TAVILY_API_KEY"),
        ("COURSE_MODE", "COURSE_MODEL"),
        ("CORSE_MODEL", "COURSE_MODEL"),
        ("openai_api_key", "OPENAI_API_KEY"),
        ("OLAMA_HOST", "OLLAMA_HOST"),
        ("OLLAMA_MODEL", "COURSE_MODEL"),
    ],
)
def test_a_near_miss(name, meant):
    load(f"{name}={KEY}")
    [warning] = settings.warnings()
    assert warning.startswith(name) and warning.endswith(f"mean {meant}?") and KEY not in warning
    load(f"{name}={KEY}\n{meant}=x")
    assert settings.warnings() == []


def test_a_near_miss_in_the_environment_is_named_when_the_key_is_needed():
    os.environ["OPENAI_APIKEY"] = KEY
    load("AZURE_OPENAI_API_KEY=a\nOPENROUTER_API_KEY=a\nXAI_API_KEY=a\nOLLAMA_MODELS=a\nOPENAI_API_TYPE=a")
    assert len(settings.warnings()) == 1
    with pytest.raises(CourseError, match=r"OPENAI_APIKEY \(from the environment"):
        settings.key("OPENAI_API_KEY")


@pytest.mark.parametrize("name", ["arxiv.py", "langgraph.py", "random.py", "ollama/__init__.py"])
def test_a_file_that_hides_a_package(name, capsys):
    for path in map(Path, [name, "my_agent.py", "test.py", "arxiv/paper.txt"]):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    setup("00_setup")
    [warning] = re.findall("Warning:.*", capsys.readouterr().out)
    assert f"`import {re.split('[./]', name)[0]}`" in warning


@pytest.mark.parametrize(
    ("value", "model", "replays"),
    [
        ("local", ("local", ""), False),
        (r"local:C:\models\a+b.gguf", ("local", r"C:\models\a+b.gguf"), False),
        ("Recorded + Local", ("local", ""), True),
        ("recorded+ollama:a:b", ("ollama", "a:b"), True),
    ],
)
def test_a_live_model_alone_or_behind_the_recording(value, model, replays):
    load(f"COURSE_MODEL={value}")
    assert (settings.model(), settings.replays(), settings.recorded()) == (model, replays, False)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("olama:qwen3", "Did you mean ollama?"),
        ("recoded", "Did you mean recorded?"),
        ("ollama", "provider:model"),
        ("qwen3:4b-instruct", "provider:model"),
        ("openai/gpt", "provider:model"),
        ("recorded+", "provider:model"),
        ("recorded+recorded", "provider:model"),
        ("recorded+locl", "Did you mean recorded+local?"),
        ("recorded:smollm3", "provider:model"),
    ],
)
def test_a_mistyped_model_says_where_it_is_set(value, message):
    load(f"COURSE_MODEL={value}")
    with pytest.raises(CourseError, match=rf"\.env\).*{re.escape(message)}"):
        settings.model()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("", "is not set"),
        *(
            (text, "placeholder")
            for text in ["sk-...", "your-api-key", "<key>", "YOUR_KEY_HERE", "sk-xxxxxx"]
        ),
        ("paste-your-key-here", "placeholder"),
        (f"“{KEY}”", "curly quote"),
        (f"Bearer {KEY}", "a space"),
    ],
)
def test_a_key_that_cannot_work(value, message):
    load(f"OPENAI_API_KEY={value}")
    with pytest.raises(CourseError, match=message):
        settings.key("OPENAI_API_KEY")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("COURSE_SERVICES=real", "sample or live"),
        ("COURSE_SERVICES=live", "needs a live model"),
        (LINES + "COURSE_SERVICES=live", "TAVILY_API_KEY is not set"),
        (LINES + "COURSE_SERVICES=live\nCOURSE_TAVILY_URL=mirror/tavily", "starts with http://"),
    ],
)
def test_live_services_never_fall_back_to_samples(content, message):
    load(content)
    with pytest.raises(CourseError, match=message):
        service("tavily")


def test_a_live_service_can_be_moved():
    load(LINES + "COURSE_SERVICES=Live\nCOURSE_ARXIV_URL=https://mirror.example/query/")
    assert service("arxiv") == {"url": "https://mirror.example/query"}
    assert service("weather") == {"url": "https://api.open-meteo.com/v1/forecast"}
    assert service("arxiv", sample=True)["url"].startswith("http://127.0.0.1:")


def test_an_edited_proxy_takes_effect_and_keeps_its_exceptions():
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["NO_PROXY"] = "intranet.example"
    load("HTTPS_PROXY=http://old.example")
    load("HTTPS_PROXY=http://new.example")
    proxies = settings.getproxies()
    assert proxies["https"] == "http://new.example"
    assert proxies["no"].split(",")[:3] == ["intranet.example", "127.0.0.1", "localhost"]


def test_errors_hide_keys_and_tracebacks():
    load(LINES)
    assert redact(f"sent {KEY}.") == "sent <OPENAI_API_KEY>."
    assert CourseError(f"bad {KEY}")._render_traceback_() == ["CourseError: bad <OPENAI_API_KEY>"]


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(OSError):
        write_whole(tmp_path / "taken", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
