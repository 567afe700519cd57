"""Real trials of evidence's verdicts beside hyperfine's and criterion's, quiet and under load.

Usage: calibrate.py EVIDENCE SUBJECT [TRIALS [PEER_TRIALS]]. It prints a markdown table.
"""

import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

EVIDENCE, SUBJECT = (str(Path(path).resolve()) for path in sys.argv[1:3])
TRIALS, PEER_TRIALS = (int(n) for n in (sys.argv[3:] + ["100", "10"][len(sys.argv) - 3 :]))
Judge = Callable[[int, int, int], str]


def run(*words: object, **env: object) -> str:
    variables = {**os.environ, **{name: str(value) for name, value in env.items()}}
    command = [str(word) for word in words]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


def verdict(*words: object) -> str:
    return str(json.loads(run(EVIDENCE, *words, "--json"))["comparisons"][0]["verdict"])


def evidence_command(old: int, new: int, seed: int) -> str:
    return verdict("time", f"{SUBJECT} {old}", f"{SUBJECT} {new}", "--seed", seed)


def evidence_region(old: int, new: int, seed: int) -> str:
    lane = Path("lanes/spin/lane.toml")
    lane.parent.mkdir(parents=True, exist_ok=True)
    variant = "[variants.{}]\nworker = [{}]\nenv.TURNS = '{}'\n"
    sides = {"old": old, "new": new}.items()
    lane.write_text("".join(variant.format(name, json.dumps(SUBJECT), n) for name, n in sides))
    return verdict("run", "--seed", seed)


def hyperfine(old: int, new: int, seed: int) -> str:
    """It gives no verdict, so its samples go through Welch's test at 5%."""
    run("hyperfine", "-N", f"{SUBJECT} {old}", f"{SUBJECT} {new}", "--export-json", "out.json")
    a, b = (side["times"] for side in json.loads(Path("out.json").read_text())["results"])
    error = (statistics.variance(a) / len(a) + statistics.variance(b) / len(b)) ** 0.5
    score = (statistics.mean(b) - statistics.mean(a)) / error
    return "slower" if score > 1.96 else "faster" if score < -1.96 else "same"


def criterion(old: int, new: int, seed: int) -> str:
    *_, report = (run(SUBJECT, "--bench", TURNS=n, CRITERION_HOME="criterion") for n in (old, new))
    return "slower" if "regressed" in report else "faster" if "improved" in report else "same"


def hog(seed: int) -> None:
    """Busy, then idle, for 50 to 500 ms each."""
    lengths = random.Random(seed)
    while True:
        end = time.monotonic() + lengths.uniform(0.05, 0.5)
        while time.monotonic() < end:
            pass
        time.sleep(lengths.uniform(0.05, 0.5))


@contextmanager
def hogs(count: int) -> Iterator[None]:
    processes = [multiprocessing.Process(target=hog, args=(n,), daemon=True) for n in range(count)]
    for process in processes:
        process.start()
    yield
    for process in processes:
        process.terminate()


def turns_per_second() -> float:
    def seconds(turns: int) -> float:
        start = time.perf_counter()
        run(SUBJECT, turns)
        return time.perf_counter() - start

    return 1e8 / min(seconds(100_000_000) for _ in range(3))


def row(name: str, judge: Judge, turns: int, trials: int) -> str:
    cells, seconds = [], []
    for factor, calls in ((1.0, ("slower", "faster")), (1.05, ("slower",))):
        called = 0
        for seed in range(trials):
            start = time.perf_counter()
            called += judge(turns, round(turns * factor), seed) in calls
            seconds.append(time.perf_counter() - start)
        cells.append(f"{called} of {trials}")
    return f"| {name} | {' | '.join(cells)} | {statistics.median(seconds):.1f} s |"


def main() -> None:
    rate = turns_per_second()
    command, region = round(rate * 10e-3), round(rate * 200e-6)
    print(
        "| Tool, subject, machine | Identical, called different | 5% more, called slower | Time |"
    )
    print("| --- | ---: | ---: | ---: |")
    for name, judge, turns, trials in (
        ("evidence, command", evidence_command, command, TRIALS),
        ("evidence, region", evidence_region, region, TRIALS),
        ("hyperfine, command", hyperfine, command, PEER_TRIALS),
        ("criterion, region", criterion, region, PEER_TRIALS // 3),
    ):
        for machine, count in (("quiet", 0), ("loaded", 2)) if trials else ():
            with hogs(count):
                print(row(f"{name}, {machine}", judge, turns, trials), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
