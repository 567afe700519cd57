"""Real trials of evidence's verdicts beside hyperfine's and criterion's, quiet and under load.

It prints a markdown table. A full calibration takes hours, so each trial is appended to a log, and
a second start with the same log goes on where the first one stopped.
"""

import argparse
import itertools
import json
import multiprocessing
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rows import Row, all_rows

# Under load, two trials run at once. Each is then a busy neighbour to the other, and the hours that
# they take are halved.
TRIALS_AT_ONCE = {"quiet": 1, "loaded": 2}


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


def take_together(row: Row, machine: str, is_planted: bool, seeds: list[int]) -> list[Trial]:
    """One trial for each seed. One that ends early keeps its core busy until the others end."""
    running, hog_count = set(seeds), TRIALS_AT_ONCE[machine] - 1

    def take(seed: int) -> Trial:
        try:
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                verdict = row.trial(Path(folder), is_planted, seed)
                seconds = time.perf_counter() - start
        finally:
            running.remove(seed)
        while running:
            pass
        return Trial(row.name, machine, is_planted, seed, verdict, seconds)

    with hogs(hog_count, seeds[0]), ThreadPoolExecutor(len(seeds)) as threads:
        return list(threads.map(take, seeds))


def read(log: Path) -> list[Trial]:
    lines = log.read_text().splitlines() if log.exists() else []
    return [Trial(*json.loads(line)) for line in lines]


def take_trials(rows: list[Row], trials: int, peer_trials: int, log: Path) -> None:
    """All rows advance together, so that each meets the same drift of the machine."""
    done = {trial[:4] for trial in read(log)}
    seeds = range(max(trials, peer_trials))
    for seed, machine, row, planted in itertools.product(
        seeds, TRIALS_AT_ONCE, rows, (False, True)
    ):
        is_wanted = seed < (peer_trials if row.is_peer else trials)
        is_wanted &= planted or row.tries_identical_code
        if not is_wanted or (row.name, machine, planted, seed) in done:
            continue
        together = list(range(seed, seed + TRIALS_AT_ONCE[machine]))
        for trial in take_together(row, machine, planted, together):
            done.add(trial[:4])
            with log.open("a") as file:
                print(json.dumps(trial), file=file)


def tally(trials: list[Trial], verdicts: tuple[str, ...]) -> str:
    if not trials:
        return " | "
    called = sum(trial.verdict in verdicts for trial in trials)
    seconds = statistics.median(trial.seconds for trial in trials)
    return f"{called} of {len(trials)} | {seconds:.1f} s"


def table(rows: list[Row], trials: list[Trial]) -> Iterator[str]:
    yield "| Subject | Machine | False alarms | Time | Planted | Caught | Time |"
    yield "| --- | --- | ---: | ---: | --- | ---: | ---: |"
    for row, machine in itertools.product(rows, TRIALS_AT_ONCE):
        identical, planted = (
            [trial for trial in trials if trial[:3] == (row.name, machine, is_planted)]
            for is_planted in (False, True)
        )
        if planted:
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
        rows = all_rows(options.evidence, options.native, Path(folder))
        chosen = [row for row in rows if any(word in row.name for word in options.only)]
        with suppress(KeyboardInterrupt):
            take_trials(chosen, options.trials, options.peer_trials, options.log)
    print(*table(rows, read(options.log)), sep="\n")


if __name__ == "__main__":
    main()
