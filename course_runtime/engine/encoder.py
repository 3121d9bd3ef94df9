"""The embedding model's forward pass in NumPy: a BERT encoder, then the mean of its token vectors."""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

WINDOW = 128  # tokens, with the two that mark the start and the end: the model's own max_seq_length
WORDS = "embeddings.word_embeddings.weight"  # four fifths of the file, so only the rows in use are read


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = tokenizer.truncation = None  # the file's own setting cuts a text at the window
        self.tokenizer = tokenizer.compile()
        self.file = safe_open(folder / "model.safetensors", framework="numpy")
        self.weights = {name: self.file.get_tensor(name) for name in self.file.keys() if name != WORDS}  # noqa: SIM118

    def embed(self, text: str) -> list[float]:
        """A vector of length 1. A long text is read in several windows, and every token counts."""
        start, *ids, end = self.tokenizer.encode(text).ids
        windows = np.array_split(ids, max(1, -(-len(ids) // (WINDOW - 2))))
        total = np.sum([self._tokens([start, *each.tolist(), end]).sum(axis=0) for each in windows], axis=0)
        return (total / np.linalg.norm(total)).tolist()

    def _tokens(self, ids: list[int]) -> np.ndarray:
        """One vector for each token of a window."""
        words = self.file.get_slice(WORDS)
        x = np.concatenate([words[id : id + 1] for id in ids])
        x = x + self.weights["embeddings.position_embeddings.weight"][: len(ids)]
        x = self._norm("embeddings", x + self.weights["embeddings.token_type_embeddings.weight"][0])
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            mixed = self._linear(f"{layer}.attention.output.dense", self._attention(layer, x))
            x = self._norm(f"{layer}.attention.output", x + mixed)
            wide = _gelu(self._linear(f"{layer}.intermediate.dense", x))
            x = self._norm(f"{layer}.output", x + self._linear(f"{layer}.output.dense", wide))
        return x

    def _attention(self, layer: str, x: np.ndarray) -> np.ndarray:
        by_head = (len(x), self.config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{layer}.attention.self.{part}", x).reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return (shares / shares.sum(axis=-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)

    def _linear(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, name: str, x: np.ndarray) -> np.ndarray:
        spread = np.sqrt(x.var(axis=-1, keepdims=True) + self.config["layer_norm_eps"])
        x = (x - x.mean(axis=-1, keepdims=True)) / spread
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


def _gelu(x: np.ndarray) -> np.ndarray:
    """NumPy has no erf. This is Abramowitz and Stegun's formula 7.1.26, which is exact to 1.5e-7."""
    z = np.abs(x) / 2**0.5
    t = 1 / (1 + 0.3275911 * z)
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return (x + np.abs(x) * (1 - series * np.exp(-z * z))) / 2
