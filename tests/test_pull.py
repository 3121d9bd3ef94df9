import hashlib
import os
from pathlib import Path

import pytest
import tiny_model
from mock_hub import hub_fixture  # noqa: F401
from mock_ollama import serving, silent_port

from course_cli import main, modelfile
from course_cli.modelfile import SMALL
from course_runtime.engine import serve, weights
from course_runtime.files import write_whole
from course_utils import embedded, get_model

pytestmark = pytest.mark.usefixtures("hub")

TEMPLATE = '{{ .Prompt }} "é"\nPARAMETER inside 1\n'
PARAMETERS = {"stop": ["<|im_end|>", "a b"], "num_ctx": 4096, "top_p": 0.5}
MODELFILE = (
    f'# A comment\nFROM ./weights\nTEMPLATE """{TEMPLATE}"""\n'
    'PARAMETER stop <|im_end|>\nPARAMETER stop "a b"\nPARAMETER num_ctx 4096\nPARAMETER top_p 0.5\n'
)


@pytest.fixture
def ollama():
    with serving() as mock:
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=mock.url)
        yield mock


def test_a_crlf_modelfile_reads_as_lf(ollama):
    Path("data").mkdir()
    Path("data", modelfile.FILE).write_text(MODELFILE, encoding="utf-8", newline="\r\n")
    Path(".course-export").touch()
    ollama.has(SMALL, template=TEMPLATE, parameters=PARAMETERS)
    assert modelfile.read() == (TEMPLATE, PARAMETERS)
    assert modelfile.served_digest(SMALL) == hashlib.sha256(MODELFILE.encode()).hexdigest()


def test_the_modelfile_has_the_words_of_the_embedded_models_template():
    jinja = embedded.store().template.replace("\\n", "\n")
    sentences = [line for line in modelfile.read()[0].splitlines() if "{{" not in line and " " in line]
    assert len(sentences) >= 5
    for line in sentences:
        assert all(part in jinja for part in line.split(" within ")), line
    assert modelfile.read()[1]["num_ctx"] == serve.CONTEXT


def test_a_missing_model_is_pulled_once_with_a_bar(ollama, capsys):
    assert main(["pull"]) == main(["pull"]) == 0
    assert [body["model"] for body in ollama.bodies("/api/pull")] == ["tiny"]
    output = capsys.readouterr()
    assert "pulling layer: 100%" in output.out and "tiny is ready" in output.out


def test_the_recorded_model_needs_nothing(capsys):
    assert main(["pull"]) == 0
    assert "Nothing to pull" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, [{"error": "pull model manifest: file does not exist"}]), "spelling in COURSE_MODEL"),
        ((500, {"error": "no space left on device"}), "no space left on device"),
        ((200, [{"status": "pulling layer", "total": 9, "completed": 1}]), "stopped before the end"),
        ((None, ""), "that Ollama is running"),
    ],
)
def test_a_failed_pull(ollama, capsys, answer, message):
    ollama.canned["/api/pull"] = answer
    assert main(["pull"]) == 1
    assert message in capsys.readouterr().err


def test_a_model_without_tools_is_not_ready(ollama, capsys):
    ollama.has("tiny", capabilities=["completion"])
    assert main(["pull"]) == 1
    assert "does not support tools" in capsys.readouterr().err


def test_nothing_is_downloaded_while_ollama_is_down(hub, capsys):
    with silent_port() as address:
        os.environ["OLLAMA_HOST"] = address
        assert main(["pull", "small"]) == 1
    assert "ollama serve" in capsys.readouterr().err and hub.seen == []


@pytest.mark.parametrize(
    ("words", "setting"),
    [(["small"], "recorded"), ([], f"ollama:{SMALL}:latest"), ([], f"recorded+ollama:{SMALL}")],
)
def test_ollama_is_handed_the_reference_models_gguf_once(ollama, hub, words, setting):
    os.environ["COURSE_MODEL"] = setting
    hub.pin(weights.PREBUILT, {weights.READY: b"GGUF ready"})
    assert main(["pull", *words]) == main(["pull", *words]) == 0
    [built] = ollama.bodies("/api/create")
    assert (built["model"], built["template"]) == (SMALL, modelfile.read()[0])
    assert [ollama.blobs[digest] for digest in built["files"].values()] == [b"GGUF ready"]


def test_the_reference_model_on_ollama_thinks_only_when_asked(ollama):
    ollama.has(SMALL)
    for setting in (f"ollama:{SMALL}", f"recorded+ollama:{SMALL}"):
        os.environ["COURSE_MODEL"] = setting
        get_model().invoke("Is this recorded?")
        get_model(reasoning=True).invoke("Is this recorded?")
    assert [body.get("think") for body in ollama.bodies("/api/chat")] == [False, True] * 2


@pytest.mark.parametrize("stale", [{"template": "old"}, {"parameters": {"num_ctx": 2048}}])
def test_a_stale_model_is_rebuilt_from_the_file_in_the_cache(ollama, hub, stale):
    write_whole(embedded.store().cache / weights.BUILT, b"GGUF built")
    template, parameters = modelfile.read()
    ollama.has(SMALL, **{"template": template, "parameters": parameters} | stale)
    assert not modelfile.is_current()
    assert main(["pull", "small"]) == 0
    assert list(ollama.blobs.values()) == [b"GGUF built"] and modelfile.is_current() and hub.seen == []


def test_any_model_that_ollama_already_has_is_kept(ollama):
    os.environ["COURSE_MODEL"] = "ollama:course-smollm2"
    ollama.has("course-smollm2")
    assert main(["pull"]) == 0 and ollama.bodies("/api/pull") == ollama.bodies("/api/create") == []


def test_build_replaces_the_weights_that_ollama_has(ollama, hub):
    ollama.has(SMALL, template=modelfile.read()[0], parameters=modelfile.read()[1])
    hub.pin(weights.ORIGINAL, tiny_model.published())
    assert main(["pull", "small", "--build"]) == 0
    assert list(ollama.blobs.values()) == [(embedded.store().cache / weights.BUILT).read_bytes()]


def test_the_large_download_needs_a_yes(ollama, hub, capsys):
    hub.pin(weights.ORIGINAL, tiny_model.published())
    assert main(["pull", "small"]) == 1
    assert "6.2 GB" in capsys.readouterr().err and ollama.bodies("/api/create") == hub.downloads() == []
    assert main(["pull", "small", "--yes"]) == 0 and modelfile.is_current()
