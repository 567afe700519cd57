"""A small git project for each subject, with one lane that gates its growth."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

SUBJECTS = Path(__file__).resolve().parent / "subjects"
HELPERS = SUBJECTS.parents[2] / "crates/cli/helpers"


@dataclass(frozen=True)
class Subject:
    name: str
    source: str
    # A command is given the size as its last argument.
    program: str
    sizes: tuple[int, ...]
    build: str = "true"
    is_worker: bool = False
    # A size at which the command takes at least 0.3 s.
    long_size: int = 0


SMALL, LARGE = (500, 1500, 5000), (1000, 3000, 10000)
ALL = [
    Subject("C", "words.c", "./words", SMALL, "cc -O2 -g -o words words.c", long_size=4_000_000),
    Subject("Rust", "words.rs", "./words", SMALL, "rustc -O -g words.rs", long_size=2_500_000),
    Subject("Go", "words.go", "./words", LARGE, "go build words.go", long_size=1_000_000),
    Subject("Python command", "words.py", "python3 words.py", SMALL, long_size=600_000),
    Subject("Python worker", "words.py", "python3 words.py", (200, 600, 2000), is_worker=True),
    Subject("Node command", "words.mjs", "node words.mjs", LARGE, long_size=1_000_000),
    Subject("Node worker", "words.mjs", "node words.mjs", SMALL, is_worker=True),
]


class Project:
    def __init__(self, subject: Subject, folder: Path, evidence: Path) -> None:
        self.subject, self.folder, self.evidence = subject, folder, evidence
        self.original = (SUBJECTS / subject.source).read_text()
        self.plant()
        for helper in HELPERS.glob("evidence_lane.*"):
            shutil.copy(helper, folder)
        self.write_lane(has_gate=True)
        (folder / ".gitignore").write_text("/words\n__pycache__\n")
        identity = ("-c", "user.name=evidence", "-c", "user.email=evidence@example.org")
        for words in (("init",), ("add", "."), (*identity, "commit", "-m", "Start")):
            subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)

    def write_lane(self, has_gate: bool) -> None:
        subject = self.subject
        kind, size = ("worker", "") if subject.is_worker else ("command", " {n}")
        lines = [
            f"folder = '../..'\nbuild = '{subject.build}'\naxes.n = {list(subject.sizes)}",
            f"variants.words.{kind} = '{subject.program}{size}'",
            "gates.linear = { metric = 'cpu.instructions', slope_over = 'n', max = 1.3 }"
            * has_gate,
        ]
        lane = self.folder / "lanes/words/lane.toml"
        lane.parent.mkdir(parents=True, exist_ok=True)
        lane.write_text("\n".join(lines))

    def plant(self, comment: str = "", **constants: int) -> None:
        """Rewrites the source from its original, with other values for its constants."""
        text = self.original
        for name, value in constants.items():
            for declaration in (f"{name} = ", f"{name}: usize = "):
                text = text.replace(f"{declaration}0", f"{declaration}{value}")
        marker = "#" if self.subject.source.endswith(".py") else "//"
        (self.folder / self.subject.source).write_text(
            f"{marker} {comment}\n" * bool(comment) + text
        )

    def run(self, line: str) -> subprocess.CompletedProcess[str]:
        words = [str(self.evidence), *line.split()]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True)

    def count(self, size: int) -> int:
        outcome = self.run(f"check --instructions --set n={size} --json")
        return int(json.loads(outcome.stdout)["cells"][0]["counters"]["cpu.instructions"])
