"""SmolLM3's forward pass, on frozen weights and an adapter."""

import torch
from torch import Tensor
from torch.nn import functional

from .adapter import Adapter
from .base import GGUFFile
from .frozen import frozen
from .packing import Tree

MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
EMBEDDINGS = "token_embd.weight"  # the same matrix also scores each next token
NO_ROTATION = 4  # every fourth layer of SmolLM3 has no rotary position embedding
CANDIDATES = 48  # the likeliest next tokens at each position, which the loss is computed over
Cache = list[tuple[Tensor, Tensor]]  # each layer's keys and values


class Model:
    def __init__(self, base: GGUFFile, adapter: Adapter, *, kernel: bool) -> None:
        self.base, self.adapter = base, adapter
        self.layers = base.setting("block_count")
        self.head_size = base.setting("embedding_length") // base.setting("attention.head_count")
        self.epsilon = base.setting("attention.layer_norm_rms_epsilon")
        self.speeds = base.setting("rope.freq_base") ** -(torch.arange(0, self.head_size, 2) / self.head_size)
        self.norms = {name: self._values(name) for name in base.tensors if name.endswith("norm.weight")}
        self.rough_scores = frozen(self._values(EMBEDDINGS), gradients=False, kernel=kernel)
        self.matrices = {}
        for layer in range(self.layers):
            for name in (f"blk.{layer}.{part}.weight" for part in MATRICES):
                gradients = layer >= adapter.first_layer
                self.matrices[name] = frozen(self._values(name), gradients=gradients, kernel=kernel)

    def read(self, prompt: list[int]) -> Cache:
        """The prompt's keys and values. They get no gradient, which saves the prompt's backward pass."""
        sees = torch.ones(len(prompt), len(prompt), dtype=torch.bool).tril()
        with torch.no_grad():
            return self._run(prompt, torch.arange(len(prompt)), sees, [], wanted=[])[1]

    def surprise(self, tree: Tree, prompt: Cache) -> Tensor:
        """The negative log-probability of each of the tree's targets."""
        length = prompt[0][0].shape[2]
        sees = torch.eye(len(tree.tokens), dtype=torch.bool)
        for node, parent in enumerate(tree.parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        positions = length + sees.sum(1) - 1
        sees = functional.pad(sees, (length, 0), value=True)
        hidden, _ = self._run(tree.tokens, positions, sees, prompt, [node for node, _ in tree.targets])
        targets = torch.tensor([token for _, token in tree.targets])
        # Scoring all 128,256 tokens exactly is slow, and nearly all of them have no probability to speak of.
        likely = self.rough_scores(hidden.detach()).topk(CANDIDATES).indices
        candidates = torch.cat([likely.flatten(), targets]).unique()
        scores = hidden @ self._values(EMBEDDINGS, candidates.tolist()).T
        return functional.cross_entropy(scores, torch.searchsorted(candidates, targets), reduction="none")

    def _run(
        self, tokens: list[int], positions: Tensor, sees: Tensor, past: Cache, wanted: list[int]
    ) -> tuple[Tensor, Cache]:
        """The last hidden state of the `wanted` tokens, and the keys and values of all."""
        x, cache = self._values(EMBEDDINGS, tokens), []
        angles = positions[:, None, None] * self.speeds
        turns = torch.polar(torch.ones_like(angles), angles)
        mask = torch.zeros(sees.shape).masked_fill(~sees, -torch.inf)
        for layer in range(self.layers):
            normed = self._norm(f"blk.{layer}.attn_norm", x)
            query, key, value = (self._heads(layer, part, normed, turns) for part in "qkv")
            cache.append((key, value))
            if past:
                key, value = torch.cat([past[layer][0], key], 2), torch.cat([past[layer][1], value], 2)
            mixed = functional.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)
            x = x + self._linear(layer, "attn_output", mixed[0].transpose(0, 1).flatten(1))
            if layer == self.layers - 1:
                x = x[wanted]
            x = x + self._feed_forward(layer, self._norm(f"blk.{layer}.ffn_norm", x))
        return self._norm("output_norm", x), cache

    def _heads(self, layer: int, part: str, x: Tensor, turns: Tensor) -> Tensor:
        heads = self._linear(layer, f"attn_{part}", x).unflatten(1, (-1, self.head_size))
        if part != "v" and (layer + 1) % NO_ROTATION:
            pairs = torch.view_as_complex(heads.unflatten(2, (-1, 2)))  # in a GGUF file a pair is adjacent
            heads = torch.view_as_real(pairs * turns).flatten(2)
        return heads.transpose(0, 1)[None]

    def _feed_forward(self, layer: int, x: Tensor) -> Tensor:
        wide = functional.silu(self._linear(layer, "ffn_gate", x)) * self._linear(layer, "ffn_up", x)
        return self._linear(layer, "ffn_down", wide)

    def _linear(self, layer: int, part: str, x: Tensor) -> Tensor:
        name = f"blk.{layer}.{part}.weight"
        return self.adapter.add(name, x, self.matrices[name](x))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(x, x.shape[1:], self.norms[f"{name}.weight"], self.epsilon)

    def _values(self, name: str, rows: list[int] | slice = slice(None)) -> Tensor:
        return torch.from_numpy(self.base.values(name, rows))
