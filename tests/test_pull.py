import hashlib
import os
from pathlib import Path

import pytest
import tiny_model
from gguf import GGUFReader
from mock_hub import hub_fixture  # noqa: F401
from mock_ollama import WEIGHTS, serving, silent_port

from course_cli import main, modelfile, pull
from course_cli.modelfile import REFERENCE, SMALL
from course_runtime.engine import process, weights
from course_utils import get_model

pytestmark = pytest.mark.usefixtures("hub")

TEMPLATE = '{{ .Prompt }} "é"\nPARAMETER inside 1\n'
PARAMETERS = {"stop": ["<|im_end|>", "a b"], "num_ctx": 4096, "top_p": 0.5}
MODELFILE = (
    f'# A comment\nFROM ./weights\nTEMPLATE """{TEMPLATE}"""\n'
    'PARAMETER stop <|im_end|>\nPARAMETER stop "a b"\nPARAMETER num_ctx 4096\nPARAMETER top_p 0.5\n'
)


@pytest.fixture
def ollama():
    for folder in ("notebooks", "data"):
        Path(folder).mkdir()
    Path("data/Modelfile").write_text(MODELFILE, encoding="utf-8", newline="\r\n")
    Path(".course-export").touch()
    with serving() as mock:
        os.environ.update(COURSE_MODEL="ollama:tiny", OLLAMA_HOST=mock.url)
        yield mock


def test_a_crlf_modelfile_reads_as_lf(ollama):
    assert (modelfile.template(), modelfile.parameters()) == (TEMPLATE, PARAMETERS)
    assert modelfile.digest() == hashlib.sha256(MODELFILE.encode()).hexdigest()


def test_the_modelfile_has_the_words_of_the_embedded_models_template():
    jinja = weights.template().replace("\\n", "\n")
    sentences = [line for line in modelfile.template(SMALL).splitlines() if "{{" not in line and " " in line]
    assert len(sentences) >= 5
    for line in sentences:
        assert all(part in jinja for part in line.split(" within ")), line
    assert modelfile.parameters(SMALL)["num_ctx"] == process.CONTEXT


def test_a_missing_model_is_pulled_once_with_a_bar(ollama, capsys):
    assert main(["pull"]) == main(["pull"]) == 0
    assert [body["model"] for body in ollama.bodies("/api/pull")] == ["tiny"]
    output = capsys.readouterr()
    assert "pulling layer: 100%" in output.err and "tiny is ready" in output.out


def test_the_recorded_model_needs_nothing(capsys):
    assert main(["pull"]) == 0
    assert "Nothing to pull" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, [{"error": "pull model manifest: file does not exist"}]), "spelling in COURSE_MODEL"),
        ((500, {"error": "no space left on device"}), "no space left on device"),
        ((200, [{"status": "pulling layer", "total": 9, "completed": 1}]), "stopped before the end"),
        ((None, ""), "Check that Ollama is running"),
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
    hub.publish(weights.READY[0], {weights.READY[1]: b"GGUF ready"}, weights.READY[2])
    assert main(["pull", *words]) == main(["pull", *words]) == 0
    [built] = ollama.bodies("/api/create")
    assert (built["model"], built["template"]) == (SMALL, modelfile.template(SMALL))
    assert [ollama.blobs[digest] for digest in built["files"].values()] == [b"GGUF ready"]


def test_the_reference_model_on_ollama_thinks_only_when_asked(ollama):
    ollama.has(SMALL)
    for setting in (f"ollama:{SMALL}", f"recorded+ollama:{SMALL}"):
        os.environ["COURSE_MODEL"] = setting
        get_model().invoke("Is this recorded?")
        get_model(reasoning=True).invoke("Is this recorded?")
    assert [body.get("think") for body in ollama.bodies("/api/chat")] == [False, True] * 2


@pytest.mark.parametrize("words", [[], ["small"]])
def test_the_released_setting_still_gives_smollm2_from_its_own_modelfile(ollama, hub, words):
    os.environ["COURSE_MODEL"] = f"ollama:{REFERENCE}"
    hub.publish(pull.REPOSITORY, tiny_model.published(pull.SMOLLM2), pull.REVISION)
    assert main(["pull", *words]) == 0
    [built] = ollama.bodies("/api/create")
    assert (built["model"], built["template"], built["parameters"]) == (REFERENCE, TEMPLATE, PARAMETERS)
    path = weights.folder() / pull.SMOLLM2.name
    assert ollama.blobs[built["files"]["model.gguf"]] == path.read_bytes()
    file = GGUFReader(path)
    keys = ("general.architecture", "tokenizer.ggml.pre", "tokenizer.ggml.merges")
    assert [file.fields[key].contents() for key in keys] == ["llama", "smollm", ["Ġ Ġ"]]
    assert {tensor.tensor_type.name for tensor in file.tensors} == {"F32", "Q8_0"}


@pytest.mark.parametrize(
    "stale",
    [
        {"template": "old"},
        {"parameters": PARAMETERS | {"num_ctx": 2048}},
        {"parameters": PARAMETERS | {"seed": 1}},
    ],
)
def test_a_stale_model_is_rebuilt_from_its_own_weights(ollama, hub, stale):
    os.environ["COURSE_MODEL"] = f"ollama:{REFERENCE}"
    ollama.has(REFERENCE, **{"template": TEMPLATE, "parameters": PARAMETERS} | stale)
    assert not modelfile.is_current()
    assert main(["pull"]) == 0
    [built] = ollama.bodies("/api/create")
    assert built["files"] == {"model.gguf": f"sha256:{WEIGHTS}"}
    assert modelfile.is_current() and hub.seen == []


def test_build_replaces_the_weights_that_ollama_has(ollama, hub):
    ollama.has(SMALL, template=modelfile.template(SMALL), parameters=modelfile.parameters(SMALL))
    hub.publish(weights.SMOLLM3.repository, tiny_model.published(), weights.SMOLLM3.revision)
    assert main(["pull", "small", "--build"]) == 0
    assert list(ollama.blobs.values()) == [(weights.folder() / weights.BUILT).read_bytes()]


def test_a_refused_download_builds_nothing(ollama, capsys):
    assert main(["pull", "small"]) == 1
    assert "was refused (HTTP 403)" in capsys.readouterr().err and ollama.bodies("/api/create") == []
