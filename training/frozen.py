"""The base model's matrices, kept in four bits. They pass gradients through, and never change."""

import ctypes
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

BLOCK, PANEL, ROWS = 32, 32, 4  # as in matmul.c
Product = Callable[[Tensor], Tensor]


def has_kernel() -> bool:
    """Whether matmul.c can be compiled and run here."""
    vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return sys.platform == "linux" and vectors and bool(shutil.which("gcc"))


@cache
def _kernel() -> Any:
    source = Path(__file__).with_name("matmul.c")
    options = ["-O3", "-mavx2", "-mfma", "-ffinite-math-only", "-fno-signed-zeros", "-fopenmp", "-fPIC"]
    with TemporaryDirectory() as folder:
        library = Path(folder, "matmul.so")
        subprocess.run(["gcc", *options, "-shared", source, "-o", library], check=True)
        multiply = ctypes.CDLL(str(library)).multiply
    multiply.argtypes, multiply.restype = [ctypes.c_void_p] * 4 + [ctypes.c_long] * 4, None
    return multiply


def round_to_q4(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Codes from 0 to 15, and a scale for each block. Weights from a Q4_0 file come back exactly."""
    blocks = weight.reshape(len(weight), -1, BLOCK)
    lowest, highest = blocks.amin(-1, keepdim=True), blocks.amax(-1, keepdim=True)
    scales = torch.where(highest > -lowest, highest, lowest) / -8
    codes = (blocks / scales.masked_fill(scales == 0, 1)).add_(8.5).clamp_(max=15)
    return codes.to(torch.uint8), scales


def in_integers(weight: Tensor) -> Product:
    """x @ weight.T, by matmul.c."""
    outputs, inputs = weight.shape
    codes, scales = round_to_q4(weight)
    # Two codes are one 16-bit lane. The axes: panel, half of a byte, even or odd lane, lane, pair of inputs.
    pairs = codes.view(torch.int16).view(-1, 2, 2, 8, inputs // 2)
    packed = (pairs[:, 0] | pairs[:, 1] << 4).permute(0, 3, 2, 1).contiguous()
    scales = scales.view(-1, PANEL, inputs // BLOCK).transpose(1, 2).contiguous()

    def product(x: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(x, (0, 0, 0, -len(x) % ROWS)) if len(x) % ROWS else x
        out = torch.empty(len(padded), outputs)
        tensors = padded.contiguous(), packed, scales, out
        sizes = len(padded), inputs, outputs, torch.get_num_threads()
        _kernel()(*(tensor.data_ptr() for tensor in tensors), *sizes)
        return out[: len(x)]

    return product


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, forward: Product, backward: Product) -> Tensor:
        context.product = backward
        return forward(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.product(gradient), None, None


def frozen(weight: Tensor, *, gradients: bool, kernel: bool) -> Product:
    """x @ weight.T, with the weight rounded as Q4_0 rounds it."""
    if kernel:
        forward = in_integers(weight)
        if not gradients:
            return forward
        # The kernel needs blocks along the summed axis, so the backward pass has its own rounded copy.
        backward = in_integers(weight.T.contiguous())
    else:
        codes, scales = round_to_q4(weight)

        def widened() -> Tensor:
            return codes.float().sub_(8).mul_(scales).flatten(1)

        def forward(x: Tensor) -> Tensor:
            return x @ widened().T

        def backward(gradient: Tensor) -> Tensor:
            return gradient @ widened()

    return lambda x: _Frozen.apply(x, forward, backward)
