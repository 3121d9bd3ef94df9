"""The trainer, on a tiny random model. llama.cpp is the reference for what the model computes."""

import json
from pathlib import Path

import gguf
import httpx
import numpy as np
import pytest
import tiny_base
from filelock import FileLock

torch = pytest.importorskip("torch", reason="needs the dependency group `training`")

from training import frozen, model, trainer  # noqa: E402
from training.__main__ import main  # noqa: E402
from training.adapter import Adapter  # noqa: E402
from training.base import GGUFFile  # noqa: E402
from training.generator import generate  # noqa: E402
from training.packing import Encoder, Tree  # noqa: E402

TEMPLATE = (Path(__file__).resolve().parent.parent / "data" / "smollm3.jinja").read_text(encoding="utf-8")
KERNELS = [
    False,
    pytest.param(True, marks=pytest.mark.skipif(not frozen.has_kernel(), reason="no AVX2 or gcc")),
]
PROMPT, TURNS = list(range(30, 50)), list(range(60, 75))


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Threads that wait for each other are very slow on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tiny_base.build(tmp_path_factory.mktemp("model") / "tiny.gguf")


@pytest.fixture(scope="module")
def adapter(path):
    adapter, random = Adapter(GGUFFile(path)), torch.Generator().manual_seed(1)
    adapter.assign({name: torch.randn(t.shape, generator=random) / 16 for name, t in adapter.tensors.items()})
    return adapter


@pytest.fixture(scope="module")
def engine(path, adapter):
    xllamacpp = pytest.importorskip("xllamacpp")
    adapter.write(path.with_name("adapter.gguf"))
    params = xllamacpp.CommonParams()
    params.model.path, params.chat_template = str(path), TEMPLATE
    params.hostnames, params.port, params.ui, params.verbosity = ["127.0.0.1"], 0, False, 1
    params.n_ctx, params.n_parallel = 512, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
    params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(str(path.with_name("adapter.gguf")), 1.0)]
    server = xllamacpp.Server(params)
    with httpx.Client(base_url=server.listening_address, trust_env=False, timeout=120) as client:
        yield lambda route, **body: client.post(route, json=body).raise_for_status().json()


@pytest.fixture
def whole_vocabulary(monkeypatch):
    """A random model spreads its probability over every token, so a list of likely ones would be wrong."""
    monkeypatch.setattr(model, "CANDIDATES", len(tiny_base.TOKENS))


def tree_of(*paths):
    tree = Tree()
    for tokens in paths:
        tree.add([(token, float(place > 0)) for place, token in enumerate(tokens)])
    return tree


def distance(got, wanted):
    return ((got - wanted).norm() / wanted.norm()).item()


def test_rounding_is_that_of_q4_0_and_keeps_what_it_has_rounded():
    weight, kind = (
        torch.randn(32, 64, generator=torch.Generator().manual_seed(0)),
        gguf.GGMLQuantizationType.Q4_0,
    )
    weight[0] = 0
    theirs = torch.from_numpy(gguf.dequantize(gguf.quantize(weight.numpy(), kind), kind))
    for source, tolerance in (weight, 1e-3), (theirs, 0):  # the file keeps a scale in 16 bits
        codes, scales = frozen.round_to_q4(source)
        assert distance(((codes - 8.0) * scales).flatten(1), theirs) <= tolerance


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("tokens", [1, 4, 7])
def test_a_frozen_matrix_multiplies_both_ways(kernel, tokens):
    random = torch.Generator().manual_seed(0)
    codes, scales = frozen.round_to_q4(torch.randn(96, 64, generator=random))
    weight = ((codes - 8.0) * scales).flatten(1)
    x, above = (
        torch.randn(tokens, 64, generator=random).requires_grad_(),
        torch.randn(tokens, 96, generator=random),
    )
    product = frozen.frozen(weight, gradients=True, kernel=kernel)(x)
    product.backward(above)
    assert distance(product, x @ weight.T) < 0.01
    assert distance(x.grad, above @ weight) < (0.12 if kernel else 1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_largest_sums_do_not_overflow(kernel):
    x = torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 64)
    product = frozen.frozen(torch.ones(32, 64), gradients=False, kernel=kernel)(x)
    assert torch.allclose(product, x[:, :32] * 64)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.usefixtures("whole_vocabulary")
def test_the_model_and_its_adapter_compute_what_the_engine_does(path, adapter, engine, kernel):
    def theirs(scale):
        asked = {"n_predict": 1, "n_probs": len(tiny_base.TOKENS), "lora": [{"id": 0, "scale": scale}]}
        for place in range(1, len(TURNS)):
            reply = engine(
                "/completion", prompt=PROMPT + TURNS[:place], temperature=0, logit_bias=[[65, 99]], **asked
            )
            likely = reply["completion_probabilities"][0]["top_logprobs"]
            yield -next(each["logprob"] for each in likely if each["id"] == TURNS[place])

    ours = model.Model(GGUFFile(path), adapter, kernel=kernel)
    surprise = ours.surprise(tree_of(TURNS), ours.read(PROMPT)).detach().numpy()
    assert np.abs(surprise - list(theirs(1))).max() < 0.1
    assert np.abs(surprise - list(theirs(0))).max() > 0.5


def test_conversations_are_written_and_cut_into_tokens_as_the_engine_does(path, engine):
    encoder = Encoder(TEMPLATE, GGUFFile(path).tokenizer())
    for conversation in generate()[::5]:
        asked = conversation.messages[:-1]
        messages = [
            message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)
            for message in asked
        ]
        for call in (call for message in messages for call in message.get("tool_calls", [])):
            call["type"], call["function"]["arguments"] = (
                "function",
                json.dumps(call["function"]["arguments"]),
            )
        tools = [{"type": "function"} | tool.model_dump() for tool in conversation.tools]
        text = engine(
            "/apply-template", messages=messages, tools=tools, chat_template_kwargs={"enable_thinking": False}
        )["prompt"]
        assert encoder.render(conversation, asked, asking=True) == text
        prompt, turns = encoder.encode(conversation)
        theirs = engine("/tokenize", content=text)["tokens"]
        assert (prompt + [token for token, _ in turns])[: len(theirs)] == theirs


@pytest.mark.usefixtures("whole_vocabulary")
def test_branches_of_a_tree_do_not_see_each_other(path, adapter):
    ours = model.Model(GGUFFile(path), adapter, kernel=False)
    prompt, other = ours.read(PROMPT), TURNS[:5] + [99, 98, 97, 96]
    first, second = (ours.surprise(tree_of(tokens), prompt) for tokens in (TURNS, other))
    together = ours.surprise(tree_of(TURNS, other), prompt)
    assert torch.allclose(together, torch.cat([first, second[4:]]), atol=1e-4)


@pytest.fixture
def run(path, tmp_path):
    """The command, on two conversations that make one pack in each epoch."""
    pairs = [("Hi", "Hello"), ("Bye", "See you")]
    lines = [
        {"messages": [{"role": "user", "content": q}, {"role": "assistant", "content": a}]} for q, a in pairs
    ]
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")

    def run(name, *options, tokens=1000, model=path):
        words = [tmp_path / "mine.jsonl", "--model", model, "--out", tmp_path / name, "--tokens", tokens]
        main([str(word) for word in (*words, *options)])
        return tmp_path / name / "adapter.gguf"

    return run


def losses(capsys):
    return [
        float(line.split("loss ")[1].split()[0])
        for line in capsys.readouterr().out.splitlines()
        if "loss " in line
    ]


def test_training_lowers_the_loss_and_another_run_can_start_from_it(run, capsys):
    trained = run("first", tokens=3000)
    first = losses(capsys)
    assert first[-1] < first[0] / 2
    run("second", "--start-from", trained, tokens=1)
    assert losses(capsys)[0] == pytest.approx(first[-1], abs=0.1)


def test_a_stopped_run_continues_to_the_same_file(run, monkeypatch, capsys):
    whole, learn, calls = run("whole").read_bytes(), trainer._learn, []

    def stop_at_the_fourth(*arguments):
        calls.append(learn(*arguments))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr(trainer, "_learn", stop_at_the_fourth)
    with pytest.raises(SystemExit, match="Stopped"):
        run("parts")
    assert run("parts").read_bytes() == whole
    assert "3 of " in capsys.readouterr().out
    assert run("parts").read_bytes() == whole
    assert losses(capsys) == []


def test_a_folder_of_another_run_is_left_alone(run, tmp_path):
    trained = run("out", tokens=300)
    before = trained.read_bytes()
    with pytest.raises(SystemExit, match="holds a run with other"):
        run("out", model=tiny_base.build(tmp_path / "other.gguf", seed=1))
    with pytest.raises(SystemExit, match="holds a run with other"):
        run("out", "--start-from", trained)
    with FileLock(tmp_path / "out" / "run.lock"), pytest.raises(SystemExit, match="Another run"):
        run("out")
    mine = tmp_path / "mine.jsonl"
    mine.write_text(mine.read_text(encoding="utf-8").replace("Hello", "Hey"), encoding="utf-8")
    with pytest.raises(SystemExit, match="holds a run with other"):
        run("out")
    (tmp_path / "out" / "checkpoint.pt").unlink()
    with pytest.raises(SystemExit, match="already holds an adapter"):
        run("out")
    assert trained.read_bytes() == before


def test_a_model_and_an_adapter_are_not_taken_for_each_other(run, path):
    with pytest.raises(SystemExit, match="is not a SmolLM3 adapter"):
        run("out", "--start-from", path)
    with pytest.raises(SystemExit, match="is not a SmolLM3 model"):
        run("next", model=run("out", tokens=1))


def test_a_dry_run_writes_nothing(run, capsys):
    assert not run("out", "--dry-run").parent.exists()
    assert "The plan: " in capsys.readouterr().out
