"""What observing costs: beside `strace -f` on a file-heavy program, and for 100,000 statements.

It prints a markdown table. Each figure is the least of several tries.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRIES = 3
# `check` runs a command once to warm up, and once in each of two repeats.
EXECUTIONS = 3
NODE_MODULES = Path(__file__).resolve().parents[2] / "node_modules"
FILES = """import os
for n in range(20_000):
    os.stat("files.py")
    os.close(os.open("files.py", os.O_RDONLY))
"""
STATEMENTS = {
    "statements.py": """import sqlite3
db = sqlite3.connect(":memory:")
for n in range(100_000):
    db.execute("SELECT ?", [n]).fetchall()
""",
    "statements.mjs": """import Database from "better-sqlite3";
const query = new Database().prepare("SELECT ?");
for (let n = 0; n < 100_000; n++) query.get(n);
""",
}


def seconds(folder: Path, *words: object) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([str(it) for it in words], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(TRIES))


def alone_and_observed(evidence: Path, folder: Path, file: str, rule: str) -> tuple[float, float]:
    """The time of one execution by itself, and of one under `check`."""
    program = sys.executable if file.endswith(".py") else "node"
    (folder / "lane.toml").write_text(f"variants.a.command = ['{program}', '{file}']")
    observed = seconds(folder, evidence, "check", "--gate", rule) / EXECUTIONS
    return seconds(folder, program, file), observed


def main() -> None:
    evidence = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root) / "lanes/cost"
        folder.mkdir(parents=True)
        (folder / "node_modules").symlink_to(NODE_MODULES)
        for name, text in {"files.py": FILES, **STATEMENTS}.items():
            (folder / name).write_text(text)
        print(
            "| Program | By itself | Observed | Under `strace -f` |\n| --- | ---: | ---: | ---: |"
        )
        alone, observed = alone_and_observed(evidence, folder, "files.py", "fs.open >= 20000")
        traced = seconds(folder, "strace", "-f", "-o", "/dev/null", sys.executable, "files.py")
        print(
            f"| 40,000 file calls in Python | {alone:.2f} s | {observed:.2f} s | {traced:.2f} s |"
        )
        for file, language in zip(STATEMENTS, ("Python", "Node")):
            alone, observed = alone_and_observed(evidence, folder, file, "sql.statements == 100000")
            print(f"| 100,000 statements in {language} | {alone:.2f} s | {observed:.2f} s | |")


if __name__ == "__main__":
    main()
