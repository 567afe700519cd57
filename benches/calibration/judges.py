"""One trial of one tool, in an empty folder. Each returns "slower", "faster" or another verdict."""

import json
import os
import statistics
import subprocess
from pathlib import Path

Environment = dict[str, object]
# The margin that evidence has by default.
MARGIN = 0.02


def run(folder: Path, *words: object, **env: object) -> str:
    variables = {**os.environ, **{name: str(value) for name, value in env.items()}}
    command = [str(word) for word in words]
    return subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, text=True, check=True
    ).stdout


def first_verdict(report: str) -> str:
    return str(json.loads(report)["comparisons"][0]["verdict"])


def evidence_time(folder: Path, evidence: Path, old: str, new: str, seed: int) -> str:
    return first_verdict(run(folder, evidence, "time", old, new, "--seed", seed, "--json"))


def evidence_run(
    folder: Path, evidence: Path, worker: list[str], old: Environment, new: Environment, seed: int
) -> str:
    lines = []
    for name, env in (("old", old), ("new", new)):
        lines += [f"[variants.{name}]", f"worker = {json.dumps(worker)}"]
        lines += [f"env.{key} = {json.dumps(str(value))}" for key, value in env.items()]
    lane = folder / "lanes/trial/lane.toml"
    lane.parent.mkdir(parents=True)
    lane.write_text("\n".join(lines))
    return first_verdict(run(folder, evidence, "run", "--seed", seed, "--json"))


def hyperfine(folder: Path, old: str, new: str) -> str:
    """It gives no verdict, so Welch's 95% interval of its means is held to our margin."""
    run(folder, "hyperfine", "-N", old, new, "--export-json", "out.json")
    a, b = (side["times"] for side in json.loads((folder / "out.json").read_text())["results"])
    reach = 1.96 * (statistics.variance(a) / len(a) + statistics.variance(b) / len(b)) ** 0.5
    before, after = statistics.mean(a), statistics.mean(b)
    if after - reach > before * (1 + MARGIN):
        return "slower"
    return "faster" if after + reach < before / (1 + MARGIN) else "same"


def criterion(folder: Path, benchmark: Path, old: int, new: int) -> str:
    """It compares each run with the one before."""
    words = (benchmark, "--bench", "--noise-threshold", MARGIN)
    *_, report = (
        run(folder, *words, WORK=turns, CRITERION_HOME="criterion") for turns in (old, new)
    )
    return "slower" if "regressed" in report else "faster" if "improved" in report else "same"
