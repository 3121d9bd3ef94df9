"""A model of SmolLM3's shape with random weights, as a maker would publish it. It writes letters for ever."""

import json
import string
from pathlib import Path

import numpy as np
from gguf import GGUFWriter
from gguf.vocab import bytes_to_unicode

from course_runtime.engine.convert import convert
from course_utils import embedded

WIDTH = 64
MARKS = ["<|im_start|>", "<|im_end|>", "<think>", "</think>", "<tool_call>", "</tool_call>"]
TOKENS = [*bytes_to_unicode().values(), "ĠĠ", *MARKS]


def tensors():
    random = np.random.default_rng(0)

    def matrix(rows=WIDTH):
        return random.normal(0, 0.1, (rows, WIDTH))

    letters = np.array([[token in set(string.ascii_lowercase)] for token in TOKENS])
    found = {"embed_tokens": matrix(len(TOKENS)) * letters, "norm": np.ones(WIDTH)}
    for layer in ("layers.0", "layers.1"):
        found |= {f"{layer}.{name}_layernorm": np.ones(WIDTH) for name in ("input", "post_attention")}
        found |= {f"{layer}.self_attn.{x}_proj": matrix(WIDTH // 2 if x in "kv" else WIDTH) for x in "qkvo"}
        found |= {f"{layer}.mlp.{name}_proj": matrix() for name in ("gate", "up", "down")}
    return {f"model.{name}.weight": values.astype("<f4") for name, values in found.items()}


def safetensors(named):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in named:
        raw = (values.view("<u4") >> 16).astype("<u2").tobytes()
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": [len(data), len(data + raw)]}
        data += raw
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def published():
    """Each file of the maker's repository, by name."""
    end = TOKENS.index("<|im_end|>")
    config = {
        "model_type": "smollm3",
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "max_position_embeddings": 65536,
        "rms_norm_eps": 1e-6,
        "rope_theta": 5e6,
        "vocab_size": len(TOKENS),
        **{f"{name}_token_id": end for name in ("bos", "eos", "pad")},
    }
    vocabulary = {token: id for id, token in enumerate(TOKENS) if token not in MARKS}
    tokenizer = {
        "model": {"vocab": vocabulary, "merges": [["Ġ", "Ġ"]]},
        "added_tokens": [{"id": TOKENS.index(x), "content": x, "special": "|" in x} for x in MARKS],
    }
    named = list(tensors().items())
    files = {f"model-0000{n + 1}-of-00002.safetensors": safetensors(named[n::2]) for n in (0, 1)}
    return files | {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
    }


def build(folder):
    for name, content in published().items():
        (folder / name).write_bytes(content)
    convert(folder, folder / "tiny.gguf", embedded.store().template)
    return folder / "tiny.gguf"


def adapter(path, seed, architecture="smollm3"):
    """A LoRA adapter with random weights, large enough to change every reply."""
    random, writer = np.random.default_rng(seed), GGUFWriter(path, architecture)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 16)
    for half, shape in [("a", (8, WIDTH)), ("b", (WIDTH, 8))]:
        writer.add_tensor(f"blk.1.ffn_down.weight.lora_{half}", random.normal(0, 1, shape).astype("<f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def replace_shipped_adapter(folder="."):
    """Make the folder a course with an adapter of its own. The shipped one fits only the real model."""
    Path(folder, ".course-export").touch()
    path = Path(folder, "data", embedded.ADAPTER)
    path.parent.mkdir(parents=True)
    adapter(path, seed=0)
