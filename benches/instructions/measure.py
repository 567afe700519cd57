"""How steady cpu.instructions is, what it costs, and whether it catches and names planted faults.

It prints a markdown table for each of the three.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from projects import ALL, Project, Subject

COUNTS = 20
PLANTED_SHARE = 0.03
# Callgrind crashes on the signals with which Go preempts.
GO_ENV = {**os.environ, "GODEBUG": "asyncpreemptoff=1"}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def steadiness(project: Project) -> list[str]:
    """More counts run at once than there are cores, so each is the others' load."""
    at_once = multiprocessing.cpu_count() + 1

    def count(_: int) -> int:
        with tempfile.TemporaryDirectory() as folder:
            return Project(project.subject, Path(folder), project.evidence).count(size)

    size = project.subject.sizes[-1]
    with ThreadPoolExecutor(at_once) as threads:
        counts = list(threads.map(count, range(COUNTS)))
    return [
        f"{min(counts):,}",
        f"{max(counts) - min(counts):,}",
        f"{max(counts) / min(counts) - 1:.4%}",
    ]


def cost(project: Project) -> list[str]:
    subject, size = project.subject, project.subject.long_size
    project.write_lane(has_gate=False)
    subprocess.run(subject.build.split(), cwd=project.folder, check=True)
    lane = project.folder / "lanes/words/lane.toml"
    lane.write_text(lane.read_text().replace(subject.build, "true"))
    words = [*subject.program.split(), str(size)]
    if words[0] == "python3":
        # Callgrind would otherwise measure a launcher script, where there is one.
        words[0] = sys.executable

    def run(*before: str) -> None:
        subprocess.run(
            [*before, *words], cwd=project.folder, check=True, capture_output=True, env=GO_ENV
        )

    native = seconds(run)
    ours = seconds(
        lambda: project.run(
            f"check --set n={size} --gate cpu.instructions<=1e12"
        ).check_returncode()
    )
    theirs = seconds(lambda: run("valgrind", "--tool=callgrind", "--cache-sim=yes"))
    return [f"{native:.2f} s", f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"]


def place_of(function: str, outcome: subprocess.CompletedProcess[str]) -> str:
    if outcome.returncode != 1:
        return f"MISSED (exit {outcome.returncode})"
    named = outcome.stdout.partition("the functions that gr")[2].splitlines()[1:]
    places = [place for place, line in enumerate(named[:5], 1) if f"{function} (" in line]
    return (
        f"fails, named {('1st', '2nd', '3rd', '4th', '5th')[places[0] - 1]}"
        if places
        else "fails, NOT NAMED"
    )


def planted(project: Project) -> list[str]:
    size = project.subject.sizes[-1]
    compare = f"compare HEAD --counts --instructions --set n={size}"
    unchanged = project.run("check").returncode
    project.plant(RESCAN=1)
    quadratic = place_of("drop_repeats", project.run("check"))
    project.write_lane(has_gate=False)
    project.plant(comment="Only this comment is new.")
    comment, base = project.run(compare).returncode, project.count(size)
    padding = 10_000
    for _ in range(2):
        project.plant(PADDING=padding)
        padding = round(padding * PLANTED_SHARE / (project.count(size) / base - 1))
    project.plant(PADDING=padding)
    slower = project.run(compare)
    rise = slower.stdout.partition("(+")[2].partition(")")[0]
    verdicts = [
        "passes" if code == 0 else f"FALSE ALARM (exit {code})" for code in (unchanged, comment)
    ]
    return [verdicts[0], quadratic, verdicts[1], f"+{rise} {place_of('normalise', slower)}"]


TABLES: dict[str, tuple[Callable[[Project], list[str]], list[str]]] = {
    "steadiness": (steadiness, ["Least of 20", "Range", "As a share"]),
    "cost": (cost, ["By itself", "`check`", "Callgrind with caches", "Ratio"]),
    "planted": (planted, ["Linear", "Quadratic", "A comment", "About 3% more"]),
}


def print_table(name: str, subjects: list[Subject], evidence: Path) -> None:
    measure, headers = TABLES[name]
    print(f"| Subject | {' | '.join(headers)} |\n| --- |{' ---: |' * len(headers)}")
    for subject in (it for it in subjects if name != "cost" or it.long_size):
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(Project(subject, Path(folder), evidence))
        print(f"| {subject.name} | {' | '.join(cells)} |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evidence", type=lambda path: Path(path).resolve())
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--only", nargs="+", default=[""], help="words in the subjects' names")
    options = parser.parse_args()
    subjects = [it for it in ALL if any(word in it.name for word in options.only)]
    for name in options.tables:
        print_table(name, subjects, options.evidence)


if __name__ == "__main__":
    main()
