"""Replaying, recording and downloading embeddings, with a tiny random model on a stand-in for the hub."""

import json
import os
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore
from mock_hub import hub_fixture  # noqa: F401
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from safetensors.numpy import save

from course_cli import bundle, layout, main, notebooks, running
from course_runtime.engine import embedder
from course_runtime.errors import Failure
from course_runtime.files import write_whole
from course_runtime.replies import recordings, vectors
from course_utils import CourseError, embedded, get_embeddings, go_live, session, setup, unrecorded
from course_utils.paths import MANIFEST

WORDS = ["<s>", "</s>", "<unk>", "tea", "cup", "환불"]
LESSON = "recordings/smollm3/21_retrieval.json"
RECORDED = "I want a refund."


def tiny_files():
    rng, size = np.random.default_rng(0), vectors.SIZE
    shapes = {"word": len(WORDS), "position": 128, "token_type": 2}
    tensors = {
        f"embeddings.{kind}_embeddings.weight": rng.normal(size=(n, size)) for kind, n in shapes.items()
    }
    tensors |= {"embeddings.LayerNorm.weight": np.ones(size), "embeddings.LayerNorm.bias": np.zeros(size)}
    tokenizer = {
        "version": "1.0",
        "truncation": {"max_length": 128, "strategy": "LongestFirst", "stride": 0},  # as in the real file
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 1]},
        "model": {"type": "WordLevel", "vocab": {w: n for n, w in enumerate(WORDS)}, "unk_token": "<unk>"},
    }
    return {
        "config.json": json.dumps({"num_hidden_layers": 0, "layer_norm_eps": 1e-12}).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": save({name: tensor.astype(np.float32) for name, tensor in tensors.items()}),
    }


@pytest.fixture
def hub_with_model(hub):
    hub.pin(embedder.SOURCE, tiny_files())
    return hub


@pytest.fixture
def live(hub_with_model, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL", "ollama:any")
    return get_embeddings()


def test_the_lesson_replays_with_no_download_and_imports_nothing_of_the_engine():
    code = "from course_utils import get_embeddings, setup; import sys\n"
    code += "setup('21_retrieval', recordings='smollm3', quiet=True)\n"
    code += f"v = get_embeddings().embed_query({RECORDED!r})\n"
    code += "print(len(v), round(sum(x * x for x in v), 2), *sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], env=os.environ | running.RECORDED).split()
    assert said[:2] == [b"384", b"1.0"]
    assert not {b"course_runtime.engine", b"tokenizers", b"safetensors", b"huggingface_hub"} & set(said)


def test_an_unrecorded_text_offers_go_live_which_switches_a_store_that_exists(hub_with_model, monkeypatch):
    setup("21_retrieval", recordings=session.SET)
    store = InMemoryVectorStore.from_texts([RECORDED], get_embeddings())
    before = store.embeddings.embed_query(RECORDED)
    with pytest.raises(CourseError, match=r"(?s)no recorded embedding for 'tea' and 1 more.*go_live\(\)"):
        store.add_texts(["tea", RECORDED, "cup"])

    monkeypatch.setattr(embedded, "prepare", lambda name: None)  # the chat model
    go_live()
    assert store.embeddings.embed_query(RECORDED) == before and not hub_with_model.seen
    store.add_texts(["tea", "cup"])
    assert store.similarity_search("cup", k=1)[0].page_content == "cup"


def test_with_no_lesson_and_no_live_model_the_message_names_the_setup_cell():
    with pytest.raises(CourseError, match="setup cell has not run"):
        get_embeddings().embed_query("tea")


def test_the_model_is_downloaded_once_and_a_damaged_file_again(live, hub):
    tea, cup, again = live.embed_documents(["tea", "cup", "tea"])
    assert tea == again != cup and np.linalg.norm(tea) == pytest.approx(1, abs=1e-3)
    assert len(hub.downloads()) == 3
    hub.seen.clear()
    assert main(["pull", "embeddings"]) == 0 and not hub.seen

    (embedder.fetch(embedded.store()) / "config.json").write_bytes(b"{")
    assert (embedder.fetch(embedded.store()) / "config.json").read_bytes() == tiny_files()["config.json"]
    assert len(hub.downloads()) == 1


def test_a_cut_download_is_explained_and_the_next_call_finishes_it(live, hub):
    hub.faults = ["", "", "cut", "down"]
    with pytest.raises(CourseError, match="continues where it stopped"):
        live.embed_query("tea")
    assert len(live.embed_query("tea")) == vectors.SIZE


@pytest.mark.parametrize("length", [126, 127, 1000])
def test_the_last_word_of_a_long_text_counts(live, length):
    assert live.embed_query("tea " * length) != live.embed_query("tea " * (length - 1) + "cup")


def test_a_text_gets_one_vector_however_it_was_saved(live):
    saved = "\ufeff" + unicodedata.normalize("NFD", "환불\r\ntea")
    assert live.embed_query(saved) == live.embed_query("환불\ntea") != live.embed_query("other\ntea")
    assert len(live.embed_query("")) == vectors.SIZE and live.embed_documents([]) == []


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("tea", "list of texts"),
        ([Document("tea")], "page_content"),
        ([None], "NoneType"),
        (["\udc80"], "Unicode"),
    ],
)
def test_what_is_not_a_list_of_texts_is_named(texts, message):
    with pytest.raises(CourseError, match=message):
        get_embeddings().embed_documents(texts)


def test_damaged_vectors_and_another_models_are_not_used():
    with pytest.raises(Failure, match="damaged"):
        vectors.unpack("AAAA")
    other = recordings.Recording(embedding_model="other", vectors={"tea": vectors.pack([0] * vectors.SIZE)})
    with pytest.raises(CourseError, match="no recorded embedding"):
        vectors.replay(other, unrecorded.refuse_texts, ["tea"])


def write_lesson(*code):
    write_whole(Path(MANIFEST), "{}")
    cells = [new_code_cell("\n".join(["from course_utils import get_embeddings", *code]))]
    notebooks.write(
        Path("notebooks/50_mine.ipynb"), new_notebook(cells=[new_markdown_cell("# Mine"), *cells])
    )


def test_record_saves_the_vectors_in_use_and_replay_gives_the_same_numbers(hub_with_model, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL", "ollama:tiny")
    monkeypatch.setattr("course_cli.record.blank_recording", lambda: recordings.Recording(model="mock:a"))
    file = Path("data/recordings/50_mine.json")
    write_lesson("print(get_embeddings().embed_documents(['tea', '환불'])[1])")
    assert main(["record", "50"]) == 0
    assert (recordings.read(file).format, list(recordings.read(file).vectors)) == (3, ["tea", "환불"])
    printed = running.text_of(notebooks.read(Path("notebooks/50_mine.ipynb")).cells[-1])

    write_lesson("get_embeddings().embed_query('환불');")
    assert main(["record", "50"]) == 0
    assert list(recordings.read(file).vectors) == ["환불"]
    monkeypatch.setenv("COURSE_MODEL", "recorded")
    setup("50_mine")
    assert str(get_embeddings().embed_query("환불")) == printed


def test_a_refused_download_stops_the_recording_even_if_the_cell_catches_it(hub, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODEL", "ollama:tiny")
    monkeypatch.setattr("course_cli.record.blank_recording", lambda: recordings.Recording(model="mock:a"))
    write_lesson("try: get_embeddings().embed_query('tea')", "except Exception: pass")
    assert main(["record", "50"]) == 1
    assert "was refused" in capsys.readouterr().err and not Path("data").exists()


def test_a_bundle_carries_the_model_and_a_bad_copy_is_noticed(hub_with_model, tmp_path, monkeypatch):
    for name in (
        "start.py",
        "requirements.txt",
        "pyproject.toml",
        "course_utils/x.py",
        "notebooks/00_a.ipynb",
    ):
        write_whole(Path(name), "")
    monkeypatch.setattr(bundle, "_fetch_wheels", lambda *_: None)
    assert main(["bundle", "usb", "--embeddings", "--platform", "linux"]) == 0
    shutil.rmtree(embedded.store().cache)
    hub_with_model.files.clear()
    monkeypatch.chdir("usb/notebooks")
    assert embedder.fetch(embedded.store()) == tmp_path / "usb/model" / embedder.NAME
    (embedder.fetch(embedded.store()) / "model.safetensors").write_bytes(b"half")
    with pytest.raises(CourseError, match="model.safetensors is missing or damaged"):
        embedded.embed(["tea"])


def test_lab_lays_out_the_lessons_data():
    assert main(["lab", "mine", "--no-open"]) == 0
    laid = layout.shipped_files(Path("mine"))
    assert {f"data/{LESSON}", "data/samples/shop_docs/pickup.md", "data/eval/retrieval.jsonl"} <= set(laid)
