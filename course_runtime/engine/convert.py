"""From the published weights of SmolLM3 to a GGUF file, with NumPy alone."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from .download import progress

F32, Q4_0, Q8_0 = (gguf.GGMLQuantizationType[name] for name in ("F32", "Q4_0", "Q8_0"))
ROWS = 256  # converted at a time, which keeps the memory in use small


def convert(folder: Path, target: Path, template: str) -> None:
    """`folder` holds config.json, tokenizer.json and the safetensors files."""
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "smollm3")
    writer.add_name("SmolLM3 3B")
    _describe(writer, config)
    _add_tokenizer(writer, json.loads((folder / "tokenizer.json").read_bytes()), config)
    writer.add_chat_template(template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = []
    for name, tensor in _tensors(folder):
        # The embeddings also choose each next token, so they keep eight bits.
        kind = F32 if tensor.ndim == 1 else Q8_0 if "embed" in name else Q4_0
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        renamed = str(names.get_name(name, try_suffixes=[".weight"]))
        writer.add_tensor_info(renamed, shape, np.dtype(np.uint8), int(np.prod(shape)), kind)
        tensors.append((tensor, kind, heads.get(name.split(".")[-2])))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor, kind, count in progress(tensors, desc=target.name, unit="tensor"):
            if count:  # llama.cpp keeps the two halves of each rotary pair side by side
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            parts = (_widened(tensor[start : start + ROWS]) for start in range(0, len(tensor), ROWS))
            writer.write_tensor_data(np.concatenate([gguf.quantize(part, kind) for part in parts]))
    finally:
        writer.close()


def _tensors(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor as raw bfloat16, a type that NumPy, and so the safetensors library, cannot load."""
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        header.pop("__metadata__", None)
        for name, entry in header.items():
            yield name, np.memmap(path, "<u2", "r", start + entry["data_offsets"][0], tuple(entry["shape"]))


def _widened(bfloat16: np.ndarray) -> np.ndarray:
    return (np.asarray(bfloat16, np.uint32) << 16).view(np.float32)


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_license("apache-2.0")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Any, config: dict[str, Any]) -> None:
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[id] for id in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
