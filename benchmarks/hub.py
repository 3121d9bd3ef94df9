"""A class on a real hub: all log in at once, then all run one lesson at once, recorded (root on Linux)."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from classroom.learner import Learner
from classroom.trial_hub import lacking, trial_hub
from course_cli import notebooks

from .figures import KERNEL_MB, PRINT_PEAK_MB, finish, positive, print_machine, target


def all_at_once(label: str, learners: list[Learner], step: Callable[[Learner], object]) -> list[Learner]:
    """Have everyone take a step together, print how long it took, and give those who managed it."""

    def timed(learner: Learner) -> float:
        began = time.perf_counter()
        step(learner)
        return time.perf_counter() - began

    with ThreadPoolExecutor(len(learners)) as pool:
        attempts = {learner: pool.submit(timed, learner) for learner in learners}
    seconds = {}
    for learner, attempt in attempts.items():
        if error := attempt.exception():
            print(f"{learner.name} failed: {error!r}")
        else:
            seconds[learner] = attempt.result()
    if not seconds:
        raise RuntimeError(f"Nobody could {label}.")
    print(
        f"{label}: median {median(seconds.values()):.1f} s, slowest {max(seconds.values()):.1f} s", flush=True
    )
    return list(seconds)


def leaks(learners: list[Learner]) -> int:
    """How many see another's variable, anybody else's file, or their neighbour's server."""
    notes = {learner: learner.keep_note() for learner in learners}
    for learner in learners:
        learner.run(f"owner = {learner.name!r}")
    return sum(
        learner.value("owner") != learner.name
        or [owner for owner, path in notes.items() if learner.can_read(path)] != [learner]
        or (neighbour is not learner and learner.can_open_note_of(neighbour.name))
        for learner, neighbour in zip(learners, learners[1:] + learners[:1], strict=True)
    )


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hub", description=__doc__)
    parser.add_argument("lesson", nargs="?", default="06", help="a number or a name (default: 06)")
    parser.add_argument("--learners", type=positive, default=30, help="(default: 30)")
    options = parser.parse_args()
    if reason := lacking():
        parser.error(reason)
    lesson = notebooks.find([options.lesson])[0].stem
    print_machine()
    with trial_hub(options.learners, {}) as hub:

        def arrive(learner: Learner) -> None:
            if not learner.log_in(hub.passwords[learner.name]):
                raise RuntimeError("The password was refused.")
            learner.open_lab()

        learners = [Learner(hub.url, name) for name in hub.passwords]
        learners = all_at_once("log in and reach JupyterLab", learners, arrive)
        learners = all_at_once(f"run {lesson}", learners, lambda learner: learner.run_lesson(lesson))
        peak = max(float(learner.run(PRINT_PEAK_MB)) for learner in learners)
        everything = [hub.process, *hub.process.children(recursive=True)]
        total = sum(process.memory_full_info().pss for process in everything)
        print(f"hub, servers and kernels together: {total / 1e9:.1f} GB (shared pages counted once)")
        met = [
            target(f"learners of {options.learners} who failed", options.learners - len(learners), 0),
            target("learners who saw another's state", leaks(learners), 0),
            target("largest kernel", round(peak), KERNEL_MB, " MB"),
        ]
    return all(met)


if __name__ == "__main__":
    finish(main)
