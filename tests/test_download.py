"""`course pull local`, against a stand-in for the hub."""

import io
import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gguf
import huggingface_hub
import numpy as np
import pytest
import tiny_model
from mock_hub import (
    hub_fixture,  # noqa: F401
    listening,
)
from mock_ollama import silent_port
from mock_tls import self_signed

from course_cli import main
from course_runtime.engine import memory, process, weights
from course_utils import CourseError, embedded, go_live

READY = b"GGUF" + random.Random(0).randbytes(9996)


@pytest.fixture(autouse=True)
def published(hub):
    hub.pin(weights.PREBUILT, {weights.READY: READY})
    hub.pin(weights.ORIGINAL, tiny_model.published())


@pytest.fixture
def refused(hub, published):
    hub.files = {path: data for path, data in hub.files.items() if not path.endswith(".gguf")}


def found(name=""):
    return weights.find(embedded.store(), name)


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
    assert found().read_bytes() == READY and len(hub.downloads()) == 1


def test_notebooks_that_ask_at_once_share_one_download(hub):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(embedded.fetch, [""] * 4))) == len(hub.downloads()) == 1


@pytest.mark.parametrize("words", [[], ["local"]])
def test_another_file_on_the_hub(hub, pull, words):
    hub.publish("some/one", {"q4/other.gguf": b"GGUF other"})
    os.environ["COURSE_MODEL"] = "recorded+local:some/one/q4/other.gguf"
    pull(*words)
    assert found("some/one/q4/other.gguf").read_bytes() == b"GGUF other" and not found()
    assert "only the reference model" in pull(*words, "--build", status=1)


def test_a_model_in_parts_is_ready_only_with_all_of_them(hub, pull):
    files = {f"q4/big-0000{n}-of-00003.gguf": b"GGUF part %d" % n for n in (1, 2, 3)}
    hub.publish("some/one", files)
    name = "some/one/q4/big-00002-of-00003.gguf"
    os.environ["COURSE_MODEL"] = f"local:{name}"
    hub.faults = ["", "down"]
    pull(status=1)
    assert not found(name)
    assert "big-00001-of-00003.gguf is ready" in pull()
    first, _, last = weights.parts(found(name))
    last.write_bytes(b"GGUF changed")
    hub.seen.clear()
    pull()
    assert last.read_bytes() == b"GGUF part 3" and len(hub.downloads()) == 1

    shutil.copy(first, ".")
    os.environ["COURSE_MODEL"] = f"local:{first.name}"
    assert "is one of 3 parts" in pull(status=1)


def test_where_nobody_can_be_asked_the_large_download_does_not_start(hub, pull, refused):
    said = pull("local", status=1)
    assert "6.2 GB" in said and "pull local --build" in said
    with pytest.raises(CourseError, match="6.2 GB.*pull local --build"):
        go_live()
    assert hub.downloads() == []


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), (" Yes\r\n", 0), ("\n", 1), ("no\n", 1), ("", 1)])
def test_a_terminal_is_asked(hub, pull, refused, monkeypatch, typed, status):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    assert "6.2 GB.\nDownload 6.2 GB now?" in pull("local", status=status)
    assert bool(hub.downloads()) == bool(found()) == (status == 0)


def test_a_refused_file_is_built_from_the_makers_weights(pull, refused):
    pull("local", "--yes")
    left = {path.name for path in embedded.store().cache.iterdir()} - {"download.lock"}
    assert left == {weights.BUILT, f"{weights.BUILT}.sha256"}


def test_build_makes_the_makers_numbers_and_is_preferred_from_then_on(hub, pull):
    pull("local")
    pull("local", "--build")
    hub.seen.clear()
    assert weights.BUILT in pull("local", "--build") and hub.seen == []
    made = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(found()).tensors}
    given = tiny_model.tensors()
    assert len(made) == len(given)
    assert np.allclose(made["token_embd.weight"], given["model.embed_tokens.weight"], atol=0.005)
    assert np.allclose(made["blk.1.ffn_up.weight"], given["model.layers.1.mlp.up_proj.weight"], atol=0.05)
    pairs = [row + half for row in range(16) for half in (0, 16)]  # one head's rotary pairs
    keys = given["model.layers.0.self_attn.k_proj.weight"]
    assert np.allclose(made["blk.0.attn_k.weight"], keys[pairs], atol=0.05)


@pytest.mark.parametrize("then", ["", "no ranges"])
def test_a_cut_download_resumes_in_a_later_run(hub, pull, then):
    hub.faults = ["cut", "down", then]
    assert "continues where it stopped" in pull("local", status=1) and not found()
    pull("local")
    assert hub.downloads()[-1].headers["Range"] == "bytes=5000-" and found().read_bytes() == READY


def test_a_lost_connection_is_made_again(hub, pull):
    hub.faults = ["cut", "cut"]
    pull("local")
    assert [each.headers["Range"] for each in hub.downloads()] == [None, "bytes=5000-", "bytes=7000-"]


def test_a_login_page_never_becomes_part_of_the_model(hub, pull):
    hub.faults = ["login page"]
    pull("local", status=1)
    assert "arrived damaged" in pull("local", status=1) and not found()
    pull("local")
    assert found().read_bytes() == READY


def test_a_mirror_with_only_the_main_branch_must_have_the_pinned_bytes(hub, pull):
    hub.files.clear()
    hub.publish(weights.PREBUILT.repository, {weights.READY: b"GGUF another upload"})
    assert "checksum is wrong" in pull("local", status=1) and not found()
    hub.publish(weights.PREBUILT.repository, {weights.READY: READY})
    pull("local")
    assert found().read_bytes() == READY


def test_a_mirrors_password_is_not_shown(hub, pull, caplog):
    os.environ["HF_ENDPOINT"] = hub.url.replace("//", "//me:hunter2@")
    hub.faults = ["cut", "down"]
    assert "hunter2" not in pull("local", status=1) + caplog.text


def test_one_ca_file_serves_the_look_up_and_the_download(hub, pull):
    tls, certificate = self_signed()
    with listening(hub, False, tls) as port, listening(hub, True, tls) as storage:
        os.environ["HF_ENDPOINT"], hub.storage = f"https://127.0.0.1:{port}", f"https://127.0.0.1:{storage}"
        said = pull("local", status=1)
        assert "CERTIFICATE_VERIFY_FAILED" in said and "SSL_CERT_FILE" in said
        os.environ["SSL_CERT_FILE"] = certificate
        pull("local")
    huggingface_hub.close_session()
    assert found().read_bytes() == READY


def test_wrong_bytes_are_not_kept(hub, pull):
    hub.faults = ["wrong bytes"]
    assert "arrived damaged" in pull("local", status=1) and not found()
    pull("local")
    assert found().read_bytes() == READY


def test_a_hub_that_refuses_or_is_not_there(hub, pull, monkeypatch):
    hub.files.clear()
    said = pull("local", "--yes", status=1)
    assert "was refused (HTTP 403)" in said and os.environ["HF_TOKEN"] not in said
    monkeypatch.setattr(hub, "answer", lambda request: (200, {}, b"<html>Sign in</html>"))
    assert "login page" in pull("local", status=1)
    with silent_port() as os.environ["HF_ENDPOINT"]:
        said = pull("local", status=1)
    assert "Check the network" in said and "6.2 GB" not in said


def test_disk_space_is_checked_first_and_counts_what_has_arrived(hub, pull, monkeypatch):
    hub.faults = ["cut", "down"]
    pull("local", status=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=4999))
    assert "COURSE_CACHE_DIR" in pull("local", status=1)
    assert "needs 1.9 GB more" in pull("local", "--build", status=1) and len(hub.downloads()) == 2
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5000))
    pull("local")


def test_a_cache_that_cannot_be_written():
    embedded.store().cache.touch()
    with pytest.raises(CourseError, match="set COURSE_CACHE_DIR"):
        embedded.fetch("")


@pytest.mark.parametrize("damaged", [READY[:-1], READY[:-1] + b"?", b""])
def test_a_damaged_download_is_named_and_replaced(pull, damaged):
    embedded.fetch("").write_bytes(damaged)
    with pytest.raises(CourseError, match="is damaged.*pull local"):
        embedded.connect("")
    assert "is damaged" in pull("local") and found().read_bytes() == READY


def test_the_users_own_file_is_never_deleted_even_in_the_cache(pull):
    os.environ.update(COURSE_CACHE_DIR=".", COURSE_MODEL="local:my model.gguf")
    assert "There is no file my model.gguf" in pull(status=1)
    Path("my model.gguf").write_bytes(b"<html>")
    assert "not a GGUF file" in pull(status=1) and Path("my model.gguf").exists()


def test_with_no_wheel_or_too_little_memory_nothing_is_downloaded(hub, pull, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2e9)
    with pytest.raises(CourseError, match="needs 2.9 GB of free memory, and this machine has 2.0"):
        go_live()
    monkeypatch.setattr(process, "find_spec", lambda name: None)
    with pytest.raises(CourseError, match="xllamacpp.*use Ollama"):
        go_live()
    assert "xllamacpp" in pull("local", status=1) and hub.seen == [] and "COURSE_MODEL" not in os.environ


def test_a_learner_on_a_class_engine_downloads_nothing(hub, pull):
    os.environ.update(COURSE_MODEL="local", COURSE_ENGINE_URL=hub.url, COURSE_ENGINE_API_KEY="class-key")
    assert "Nothing to pull" in pull() and hub.seen == []
