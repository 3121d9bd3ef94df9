"""Reading the base model from the engine's own GGUF file, so that training sees the same numbers."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
import tiktoken
from gguf.vocab import bytes_to_unicode

from course_utils.errors import CourseError

ARCHITECTURE = "smollm3"
# Where Llama 3's tokenizer, which SmolLM3 uses, cuts a text before it merges bytes.
PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class GGUFFile:
    """A model or an adapter for SmolLM3."""

    def __init__(self, path: Path, kind: str = "model") -> None:
        try:
            self.reader = gguf.GGUFReader(path)
        except OSError as error:
            raise CourseError("Cannot read {path}: {reason}.", path=path, reason=error.strerror) from None
        except (ValueError, IndexError):
            raise CourseError("{path} is damaged, or is not a GGUF file.", path=path) from None
        if (self.field("general.architecture"), self.field("general.type") or "model") != (
            ARCHITECTURE,
            kind,
        ):
            raise CourseError("{path} is not a SmolLM3 {kind}.", path=path, kind=kind)
        self.tensors = {tensor.name: tensor for tensor in self.reader.tensors}

    def field(self, name: str) -> Any:
        found = self.reader.get_field(name)
        return found.contents() if found else None

    def setting(self, name: str) -> Any:
        return self.field(f"{ARCHITECTURE}.{name}")

    def values(self, name: str, rows: Any = slice(None)) -> np.ndarray:
        """A tensor, or some of its rows, as 32-bit floats."""
        tensor = self.tensors[name]
        return np.require(gguf.dequantize(tensor.data[rows], tensor.tensor_type), requirements="W")

    def tokenizer(self) -> tiktoken.Encoding:
        byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
        ranks, marks = {}, {}
        kinds = self.field("tokenizer.ggml.token_type")
        for id, text in enumerate(self.field("tokenizer.ggml.tokens")):
            if kinds[id] == gguf.TokenType.NORMAL:
                ranks[bytes(byte_of[letter] for letter in text)] = id
            else:
                marks[text] = id
        return tiktoken.Encoding(ARCHITECTURE, pat_str=PIECES, mergeable_ranks=ranks, special_tokens=marks)
