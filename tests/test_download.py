"""`course pull local`, against a stand-in for the hub."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
import tiny_model
from mock_hub import hub_fixture  # noqa: F401
from mock_ollama import silent_port

from course_cli import main
from course_runtime.engine import process, weights
from course_utils import CourseError, go_live

READY = b"GGUF" + random.Random(0).randbytes(9996)


@pytest.fixture(autouse=True)
def published(hub):
    hub.publish(weights.READY[0], {weights.READY[1]: READY}, weights.READY[2])
    hub.publish(weights.SMOLLM3.repository, tiny_model.published(), weights.SMOLLM3.revision)


@pytest.fixture
def pull(capsys):
    def pull(*words, status=0):
        got, said = main(["pull", *words]), capsys.readouterr()
        assert got == status, said
        return said.out + said.err

    return pull


@pytest.mark.parametrize(("words", "setting"), [(["local"], ""), ([], "local"), ([], "Recorded + local")])
def test_the_ready_file_is_downloaded_once(hub, pull, words, setting):
    os.environ["COURSE_MODEL"] = setting
    assert "100%" in pull(*words) and "is ready" in pull(*words)
    assert weights.find().read_bytes() == READY and len(hub.downloads()) == 1


def test_notebooks_that_ask_at_once_share_one_download(hub):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(weights.fetch, [""] * 4))) == len(hub.downloads()) == 1


@pytest.mark.parametrize("words", [[], ["local"]])
def test_another_file_on_the_hub(hub, pull, words):
    hub.publish("some/one", {"q4/other.gguf": b"GGUF other"})
    os.environ["COURSE_MODEL"] = "recorded+local:some/one/q4/other.gguf"
    pull(*words)
    assert weights.find("some/one/q4/other.gguf").read_bytes() == b"GGUF other" and not weights.find()
    assert "only the reference model" in pull(*words, "--build", status=1)


def test_a_refused_file_is_built_from_the_makers_weights(hub, pull):
    hub.files = {path: data for path, data in hub.files.items() if not path.endswith(".gguf")}
    assert "will be built on this machine" in pull("local")
    left = {path.name for path in weights.folder().iterdir()} - {"download.lock"}
    assert left == {weights.BUILT, f"{weights.BUILT}.sha256"}


def test_build_makes_the_makers_numbers_and_is_preferred_from_then_on(hub, pull):
    pull("local")
    pull("local", "--build")
    hub.seen.clear()
    assert weights.BUILT in pull("local", "--build") and hub.seen == []
    made = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(weights.find()).tensors}
    given = tiny_model.tensors()
    assert len(made) == len(given)
    assert np.allclose(made["token_embd.weight"], given["model.embed_tokens.weight"], atol=0.005)
    assert np.allclose(made["blk.1.ffn_up.weight"], given["model.layers.1.mlp.up_proj.weight"], atol=0.05)
    pairs = [row + half for row in range(16) for half in (0, 16)]  # one head's rotary pairs
    keys = given["model.layers.0.self_attn.k_proj.weight"]
    assert np.allclose(made["blk.0.attn_k.weight"], keys[pairs], atol=0.05)


@pytest.mark.parametrize("then", ["", "no ranges", "login page"])
def test_a_cut_download_resumes(hub, pull, then):
    hub.faults = ["cut", then]
    assert "continues where it stopped" in pull("local", status=1) and not weights.find()
    if then == "login page":
        assert "login page" in pull("local", status=1)
    pull("local")
    assert hub.downloads()[-1].headers["Range"] == "bytes=5000-" and weights.find().read_bytes() == READY


def test_wrong_bytes_are_not_kept(hub, pull):
    hub.faults = ["wrong bytes"]
    assert "arrived damaged" in pull("local", status=1) and not weights.find()
    pull("local")
    assert weights.find().read_bytes() == READY


def test_a_hub_that_refuses_or_is_not_there(hub, pull, monkeypatch):
    hub.files.clear()
    said = pull("local", status=1)
    assert "was refused (HTTP 403)" in said and os.environ["HF_TOKEN"] not in said
    monkeypatch.setattr(hub, "answer", lambda request: (200, {}, b"<html>Sign in</html>"))
    assert "login page" in pull("local", status=1)
    with silent_port() as os.environ["HF_ENDPOINT"]:
        said = pull("local", status=1)
    assert "Check the network" in said and "will be built" not in said


def test_disk_space_is_checked_first_and_counts_what_has_arrived(hub, pull, monkeypatch):
    hub.faults = ["cut"]
    pull("local", status=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=4999))
    assert "COURSE_CACHE_DIR" in pull("local", status=1)
    assert "needs 1.9 GB more" in pull("local", "--build", status=1) and len(hub.downloads()) == 1
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5000))
    pull("local")


def test_a_cache_that_cannot_be_written():
    weights.folder().touch()
    with pytest.raises(CourseError, match="set COURSE_CACHE_DIR"):
        weights.fetch()


@pytest.mark.parametrize("damaged", [READY[:-1], READY[:-1] + b"?", b""])
def test_a_damaged_download_is_named_and_replaced(pull, damaged):
    weights.fetch().write_bytes(damaged)
    with pytest.raises(CourseError, match="is damaged.*pull local"):
        process.connect(weights.find())
    assert "Downloading it again" in pull("local") and weights.find().read_bytes() == READY


def test_the_users_own_file_is_never_deleted_even_in_the_cache(pull):
    os.environ.update(COURSE_CACHE_DIR=".", COURSE_MODEL="local:my model.gguf")
    assert "There is no file my model.gguf" in pull(status=1)
    Path("my model.gguf").write_bytes(b"<html>")
    assert "not a GGUF file" in pull(status=1) and Path("my model.gguf").exists()


def test_with_no_wheel_or_too_little_memory_nothing_is_downloaded(hub, pull, monkeypatch):
    monkeypatch.setattr(process.psutil, "virtual_memory", lambda: SimpleNamespace(available=2e9))
    with pytest.raises(CourseError, match="needs 2.9 GB of free memory, and this machine has 2.0"):
        go_live()
    monkeypatch.setattr(process, "find_spec", lambda name: None)
    with pytest.raises(CourseError, match="xllamacpp.*pull small"):
        go_live()
    assert "xllamacpp" in pull("local", status=1) and hub.seen == [] and "COURSE_MODEL" not in os.environ


def test_a_learner_on_a_class_engine_downloads_nothing(hub, pull):
    os.environ.update(COURSE_MODEL="local", COURSE_ENGINE_URL=hub.url, COURSE_ENGINE_API_KEY="class-key")
    assert "Nothing to pull" in pull() and hub.seen == []
