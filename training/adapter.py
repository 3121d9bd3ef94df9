"""The LoRA adapter: the only numbers that training changes, and their GGUF file for llama.cpp."""

from pathlib import Path

import gguf
import torch
from torch import Tensor

from course_utils.errors import CourseError

from .base import ARCHITECTURE, GGUFFile

RANK, ALPHA = 8, 16
LAYERS = 20  # the highest ones, of 36. Those below them need no backward pass
MATRICES = ("attn_q", "attn_v", "attn_output", "ffn_up", "ffn_down")


class Adapter:
    """Two thin matrices, A and B, for each adapted matrix W. The model uses W + BA * ALPHA / RANK."""

    def __init__(self, base: GGUFFile) -> None:
        layers = base.setting("block_count")
        self.first_layer = max(layers - LAYERS, 0)
        self.tensors: dict[str, Tensor] = {}
        random = torch.Generator().manual_seed(0)
        for name in (f"blk.{n}.{part}.weight" for n in range(self.first_layer, layers) for part in MATRICES):
            inputs, outputs = map(int, base.tensors[name].shape)
            self.tensors[f"{name}.lora_a"] = torch.randn(RANK, inputs, generator=random) / (3 * inputs) ** 0.5
            self.tensors[f"{name}.lora_b"] = torch.zeros(outputs, RANK)  # so at first it changes nothing
        for tensor in self.tensors.values():
            tensor.requires_grad_()

    def add(self, name: str, x: Tensor, product: Tensor) -> Tensor:
        """`product` is x @ W.T for the base model's matrix of this name."""
        if f"{name}.lora_a" not in self.tensors:
            return product
        a, b = self.tensors[f"{name}.lora_a"], self.tensors[f"{name}.lora_b"]
        return torch.addmm(product, x @ a.T, b.T, alpha=ALPHA / RANK)

    def assign(self, tensors: dict[str, Tensor]) -> None:
        with torch.no_grad():
            for name, tensor in self.tensors.items():
                tensor.copy_(tensors[name])

    def read(self, path: Path) -> None:
        file = GGUFFile(path, "adapter")
        tensors = {name: torch.from_numpy(file.values(name)) for name in file.tensors}
        if _shapes(tensors) != _shapes(self.tensors) or file.field("adapter.lora.alpha") != ALPHA:
            raise CourseError("{path} was not made by this trainer for this model.", path=path)
        self.assign(tensors)

    def write(self, path: Path) -> None:
        draft = path.with_suffix(".part")
        writer = gguf.GGUFWriter(draft, ARCHITECTURE)
        writer.add_type("adapter")
        writer.add_string("adapter.type", "lora")
        writer.add_float32("adapter.lora.alpha", ALPHA)
        for name, tensor in self.tensors.items():
            writer.add_tensor(name, tensor.detach().half().numpy())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        draft.replace(path)


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
