"""The rows of the calibration: each is a tool, a subject and the slowdown that is planted in it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import judges

SUBJECTS = Path(__file__).resolve().parent / "subjects"
HELPERS = SUBJECTS.parents[2] / "crates/cli/helpers"

# Takes an empty folder, whether the slowdown is planted, and a seed. Returns the verdict.
Judge = Callable[[Path, bool, int], str]


@dataclass
class Row:
    name: str
    planted: str
    trial: Judge
    is_peer: bool = False
    # False where identical code would only repeat another row's trials.
    tries_identical_code: bool = True


def seconds(command: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        judges.run(SUBJECTS, *command.split())
        return time.perf_counter() - start

    return min(once() for _ in range(7))


def commands(program: str, work: float, share: float) -> tuple[str, str]:
    """A command that spins for `work` seconds, and one that takes `share` longer with start-up."""
    start_up = seconds(f"{program} 0")
    rate = 1e8 / (seconds(f"{program} 100000000") - start_up)
    slower_work = work + share * (start_up + work)
    return f"{program} {round(rate * work)}", f"{program} {round(rate * slower_work)}"


def all_rows(evidence: Path, native: Path, classes: Path) -> list[Row]:
    def timed(pair: tuple[str, str]) -> Judge:
        return lambda folder, planted, seed: judges.evidence_time(
            folder, evidence, pair[0], pair[planted], seed
        )

    def lane(worker: list[str], old: judges.Environment, **change: object) -> Judge:
        sides = (old, {**old, **change})
        return lambda folder, planted, seed: judges.evidence_run(
            folder, evidence, worker, old, sides[planted], seed
        )

    judges.run(SUBJECTS, "javac", "-d", classes, "Spin.java")
    spin, jvm = (
        commands(str(native), 10e-3, 0.05),
        commands(f"java -cp {classes} Spin", 20e-3, 0.10),
    )
    # A fiftieth of the command's 10 ms.
    region = int(spin[0].split()[-1]) // 50
    turns = (region, round(region * 1.05))
    python = [sys.executable, str(SUBJECTS / "parse_html.py")]
    page: judges.Environment = {"PYTHONPATH": HELPERS, "WORK": 40}
    node = ["node", str(SUBJECTS / "allocate.mjs")]
    return [
        Row("Native command", "5%", timed(spin)),
        Row("Native region", "5%", lane([str(native)], {"WORK": region}, WORK=turns[1])),
        Row("Python", "5%", lane(python, page, WORK=42)),
        Row("Node", "10%", lane(node, {"WORK": 8000}, WORK=8800)),
        Row("JVM command", "10%", timed(jvm)),
        Row(
            "Python, one call in 20",
            "total doubled",
            lane(python, page, SLOW="tail"),
            tries_identical_code=False,
        ),
        Row(
            "Python, one input in 10",
            "total doubled",
            lane(python, {**page, "INPUTS": 10}, SLOW="input"),
            tries_identical_code=False,
        ),
        Row(
            "hyperfine, native command",
            "5%",
            lambda folder, planted, seed: judges.hyperfine(folder, spin[0], spin[planted]),
            is_peer=True,
        ),
        Row(
            "criterion, native region",
            "5%",
            lambda folder, planted, seed: judges.criterion(
                folder, native, turns[0], turns[planted]
            ),
            is_peer=True,
        ),
    ]
