"""The embedded models, as the settings choose them. `name` is what follows `local:`, if anything does."""

from pathlib import Path

from course_runtime.engine import embedder, process, weights
from course_runtime.engine.process import Engine
from course_runtime.replies.recordings import Recording


def about(name: str) -> Recording:
    path = weights.find(name)
    ours = weights.is_smollm3(path) if path else not name  # the reference model need not be here yet
    return Recording(
        model=f"local:{Path(path or name or 'SmolLM3-3B').name.removesuffix('.gguf')}",
        modelfile_sha256=weights.template_digest() if ours else None,
        capabilities=["completion", "tools", "thinking"] if ours else ["completion", "tools"],
    )


def check(name: str) -> None:
    """Raise if a request is sure to fail. This starts nothing."""
    if not process.shared():
        process.require_wheel()
        weights.require(name)


def prepare(name: str) -> None:
    """Download the model if necessary, and start its engine."""
    if not process.shared():
        process.require_wheel()
        if not weights.find(name):
            process.require_memory(0 if name else weights.BUILT_SIZE)  # before a long download, not after
        process.connect(weights.fetch(name))


def connect(name: str) -> Engine:
    """The class's engine, whose `pid` is 0, or else this user's, started if it is not running."""
    return process.shared() or process.connect(weights.require(name))


def embed(texts: list[str]) -> list[str]:
    """Packed vectors. The first call downloads the embedding model."""
    return embedder.embed(texts)
