"""The training loop. It saves after every pack, and a second run continues where the first one stopped."""

import hashlib
import time
from pathlib import Path

import torch

from course_utils.errors import CourseError

from .adapter import Adapter
from .base import GGUFFile
from .frozen import has_kernel
from .model import Model
from .packing import Pack

RATE = 5e-4
WARM_UP = 4  # steps
COOL_DOWN = 0.6  # the last part of the run, in which the rate falls to zero
TYPICAL_WEIGHT = (
    120  # of a tree's targets. With a fixed divisor, a small tree counts for less than a large one
)
ADAPTER, CHECKPOINT = "adapter.gguf", "checkpoint.pt"


def rate_at(step: int, steps: int) -> float:
    return RATE * min((step + 1) / WARM_UP, 1, (1 - step / steps) / COOL_DOWN)


def train(base: GGUFFile, packs: list[Pack], folder: Path, start_from: Path | None = None) -> Path:
    """Returns the adapter's file."""
    adapter = Adapter(base)
    if start_from:
        adapter.read(start_from)
    optimizer = torch.optim.AdamW(adapter.tensors.values(), betas=(0.8, 0.98), weight_decay=0)
    origin = _origin(base, adapter)
    done = _resume(folder / CHECKPOINT, adapter, optimizer, origin, packs)
    if done < len(packs):
        kernel = has_kernel()
        print(f"Loading the model. It multiplies in {'8-bit integers' if kernel else 'floats'}.", flush=True)
        model = Model(base, adapter, kernel=kernel)

    steps = sum(len(pack.trees) for pack in packs)
    step = sum(len(pack.trees) for pack in packs[:done])
    for number, pack in enumerate(packs[done:], done + 1):
        began, began_cpu = time.monotonic(), time.process_time()
        loss = _learn(model, optimizer, pack, [rate_at(step + n, steps) for n in range(len(pack.trees))])
        step += len(pack.trees)
        state = {"done": number, "digest": _digest(origin, packs[:number])}
        draft = (folder / CHECKPOINT).with_suffix(".draft")
        torch.save(state | {"adapter": adapter.tensors, "optimizer": optimizer.state_dict()}, draft)
        draft.replace(folder / CHECKPOINT)
        adapter.write(folder / ADAPTER)
        print(
            f"pack {number}/{len(packs)}  step {step}  tokens {sum(p.size for p in packs[:number])}  "
            f"loss {loss:.3f}  {time.monotonic() - began:.0f} s  CPU {time.process_time() - began_cpu:.0f} s",
            flush=True,
        )
    adapter.write(folder / ADAPTER)
    return folder / ADAPTER


def _learn(model: Model, optimizer: torch.optim.Optimizer, pack: Pack, rates: list[float]) -> float:
    """One step for each tree. Returns the mean loss, each part measured before its step."""
    prompt, total = model.read(pack.prompt), 0.0
    for tree, rate in zip(pack.trees, rates, strict=True):
        loss = model.surprise(tree, prompt) @ torch.tensor(list(tree.targets.values()))
        (loss / TYPICAL_WEIGHT).backward()
        torch.nn.utils.clip_grad_norm_(model.adapter.tensors.values(), 1.0, error_if_nonfinite=True)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()
        total += loss.item()
    return total / sum(sum(tree.targets.values()) for tree in pack.trees)


def _origin(base: GGUFFile, adapter: Adapter) -> bytes:
    """Stands for the model, and for the adapter before its first step."""
    digest = hashlib.sha256()
    for tensor in base.tensors.values():
        digest.update(tensor.data[:1].tobytes())
    for name, values in adapter.tensors.items():
        if name.endswith("lora_b"):
            digest.update(values.detach().numpy().tobytes())
    return digest.digest()


def _digest(origin: bytes, packs: list[Pack]) -> str:
    return hashlib.sha256(origin + repr(packs).encode()).hexdigest()


def _resume(
    path: Path, adapter: Adapter, optimizer: torch.optim.Optimizer, origin: bytes, packs: list[Pack]
) -> int:
    """The number of packs that are already learned."""
    if not path.exists():
        if path.with_name(ADAPTER).exists():
            raise CourseError(
                "{folder} already holds an adapter. Choose another folder with --out.", folder=path.parent
            )
        return 0
    state = torch.load(path, weights_only=True)
    if state["digest"] != _digest(origin, packs[: state["done"]]):
        raise CourseError(
            "{folder} holds a run with other conversations, another model, another --start-from or more "
            "--tokens. Repeat that run's command, or choose another folder with --out.",
            folder=path.parent,
        )
    adapter.assign(state["adapter"])
    optimizer.load_state_dict(state["optimizer"])
    print(f"{state['done']} of {len(packs)} packs are already learned.", flush=True)
    return state["done"]
