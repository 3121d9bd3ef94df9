"""A GGUF file of SmolLM3's design with random weights. It has four layers, so one is without rotation."""

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

WIDTH, WIDE, LAYERS, HEADS, KV_HEADS = 128, 96, 4, 4, 2
MARKS = ["<|im_start|>", "<|im_end|>", "<think>", "</think>", "<tool_call>", "</tool_call>"]
MERGES = [f"{letter} e" for letter in "abcdefghijklmnopqrstuvwxyz"]
TOKENS = [*bytes_to_unicode().values(), *(pair.replace(" ", "") for pair in MERGES), *MARKS]
SHAPES = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (WIDTH // HEADS * KV_HEADS, WIDTH),
    "attn_v": (WIDTH // HEADS * KV_HEADS, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (WIDE, WIDTH),
    "ffn_up": (WIDE, WIDTH),
    "ffn_down": (WIDTH, WIDE),
}


def build(path, seed=0):
    random, writer = np.random.default_rng(seed), gguf.GGUFWriter(path, "smollm3")
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDE)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_freq_base(5e6)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(TOKENS)
    writer.add_token_types([gguf.TokenType["CONTROL" if x in MARKS else "NORMAL"] for x in TOKENS])
    writer.add_token_merges(MERGES)
    writer.add_bos_token_id(TOKENS.index("<|im_start|>"))
    writer.add_eos_token_id(TOKENS.index("<|im_end|>"))
    writer.add_add_bos_token(False)

    def matrix(name, shape, kind):
        values = random.normal(0, 0.1, shape).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)

    def norm(name):
        writer.add_tensor(f"{name}_norm.weight", random.uniform(0.7, 1.3, WIDTH).astype(np.float32))

    matrix("token_embd", (len(TOKENS), WIDTH), gguf.GGMLQuantizationType.Q8_0)
    norm("output")
    for layer in range(LAYERS):
        norm(f"blk.{layer}.attn")
        norm(f"blk.{layer}.ffn")
        for name, shape in SHAPES.items():
            matrix(f"blk.{layer}.{name}", shape, gguf.GGMLQuantizationType.Q4_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
