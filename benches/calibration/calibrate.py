"""Real trials of evidence's verdicts beside hyperfine's and criterion's, quiet and under load.

It prints a markdown table. A full calibration takes hours, so each trial is appended to a log, and
a second start with the same log goes on where the first one stopped.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rows import Row, all_rows

BUSY_PROCESSES = {"quiet": 0, "loaded": 2}


class Trial(NamedTuple):
    row: str
    machine: str
    is_planted: bool
    seed: int
    verdict: str
    seconds: float


def hog(seed: int) -> None:
    """Busy, then idle, for 50 to 500 ms each."""
    lengths = random.Random(seed)
    while True:
        end = time.monotonic() + lengths.uniform(0.05, 0.5)
        while time.monotonic() < end:
            pass
        time.sleep(lengths.uniform(0.05, 0.5))


@contextmanager
def hogs(count: int, seed: int) -> Iterator[None]:
    seeds = range(seed * count, (seed + 1) * count)
    processes = [multiprocessing.Process(target=hog, args=(n,), daemon=True) for n in seeds]
    for process in processes:
        process.start()
    yield
    for process in processes:
        process.terminate()


def read(log: Path) -> list[Trial]:
    lines = log.read_text().splitlines() if log.exists() else []
    return [Trial(*json.loads(line)) for line in lines]


def take_trials(rows: list[Row], trials: int, peer_trials: int, log: Path) -> None:
    """All rows advance together, so that each meets the same drift of the machine."""
    done = {trial[:4] for trial in read(log)}
    seeds = range(max(trials, peer_trials))
    for seed, machine, row, planted in itertools.product(
        seeds, BUSY_PROCESSES, rows, (False, True)
    ):
        key = (row.name, machine, planted, seed)
        if key in done or seed >= (peer_trials if row.is_peer else trials):
            continue
        with hogs(BUSY_PROCESSES[machine], seed):
            start = time.perf_counter()
            trial = Trial(*key, row.trial(planted, seed), time.perf_counter() - start)
        with log.open("a") as file:
            print(json.dumps(trial), file=file)


def tally(trials: list[Trial], verdicts: tuple[str, ...]) -> str:
    called = sum(trial.verdict in verdicts for trial in trials)
    seconds = statistics.median(trial.seconds for trial in trials)
    return f"{called} of {len(trials)} | {seconds:.1f} s"


def table(rows: list[Row], trials: list[Trial]) -> Iterator[str]:
    yield "| Subject | Machine | False alarms | Time | Planted | Caught | Time |"
    yield "| --- | --- | ---: | ---: | --- | ---: | ---: |"
    for row, machine in itertools.product(rows, BUSY_PROCESSES):
        identical, planted = (
            [trial for trial in trials if trial[:3] == (row.name, machine, is_planted)]
            for is_planted in (False, True)
        )
        if identical and planted:
            alarms, caught = tally(identical, ("slower", "faster")), tally(planted, ("slower",))
            yield f"| {row.name} | {machine} | {alarms} | {row.planted} | {caught} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("evidence", "native", "log"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--peer-trials", type=int, default=30)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the names of the rows")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        rows = all_rows(options.evidence, options.native)
        chosen = [row for row in rows if any(word in row.name for word in options.only)]
        with suppress(KeyboardInterrupt):
            take_trials(chosen, options.trials, options.peer_trials, options.log)
    print(*table(rows, read(options.log)), sep="\n")


if __name__ == "__main__":
    main()
