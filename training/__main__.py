"""Train a LoRA adapter for SmolLM3-3B on a CPU. Run the same command again to continue a stopped run."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from course_runtime.engine.adapter import template_for
from course_utils.errors import CourseError
from course_utils.paths import data_path

from .base import GGUFFile
from .conversations import read
from .generator import generate
from .packing import Encoder, plan
from .trainer import train

MAX_TOKENS = 5_000_000  # several days on one core


def positive(text: str) -> int:
    if not 1 <= int(text) <= MAX_TOKENS:
        raise ArgumentTypeError(f"it must be from 1 to {MAX_TOKENS}")
    return int(text)


def arguments() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group().add_argument
    source("file", nargs="?", type=Path, help="your conversations, as JSON Lines (default: the course's)")
    source("--corrections", action="store_true", help="the course's second stage. Use it with --start-from")
    add("--model", type=Path, required=True, help="SmolLM3-3B as a GGUF file")
    add("--out", type=Path, default=Path("build/adapter"), help="the run's folder (default: %(default)s)")
    add("--tokens", type=positive, help="train on about this many (default: every conversation once)")
    add("--start-from", type=Path, metavar="ADAPTER", help="go on from an adapter that this command made")
    add("--threads", type=positive, help="default: one for each core")
    add("--dry-run", action="store_true", help="check and count the conversations, and do not train")
    return parser


def run(args: Namespace) -> None:
    own = read(args.file) if args.file else None
    base, folder = GGUFFile(args.model), "corrections" if args.corrections else "scenarios"
    template = template_for(data_path("smollm3.jinja").read_text(encoding="utf-8-sig"))
    packs = plan(
        lambda epoch: own or generate(epoch, folder), Encoder(template, base.tokenizer()), args.tokens
    )
    steps, tokens = sum(len(pack.trees) for pack in packs), sum(pack.size for pack in packs)
    print(f"The plan: {tokens} tokens in {len(packs)} packs and {steps} steps.", flush=True)
    if args.dry_run:
        return
    if args.threads:
        torch.set_num_threads(args.threads)
    args.out.mkdir(parents=True, exist_ok=True)
    with FileLock(args.out / "run.lock", blocking=False):
        print(f"The adapter is {train(base, packs, args.out, args.start_from)}.")


def main(words: list[str] | None = None) -> None:
    args = arguments().parse_args(words)
    try:
        run(args)
    except Timeout:
        sys.exit(f"Another run is using {args.out}.")
    except (CourseError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command continues after the last pack that was printed.")


if __name__ == "__main__":
    main()
