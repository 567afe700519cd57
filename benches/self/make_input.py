"""Usage: make_input.py EVIDENCE KIND SIZE FOLDER. Writes a project of one kind and size."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

evidence, kind, size, folder = sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])


def write_lane(name: str, sizes: int, command: str = "true") -> None:
    path = folder / "lanes" / name / "lane.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"axes.n = {list(range(1, sizes + 1))}\n"
        f"variants.a.command = '{command}'\nvariants.b.command = '{command}'\n"
        "gates.quick = { metric = 'time.p50', max = '1s' }\n"
    )


def write_result(cells: int, samples: int) -> None:
    """A real result, blown up to this many cells and samples in all."""
    write_lane("demo", 1)
    command = [evidence, "run", "--runs", "1", "--json"]
    result = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    noise, each = random.Random(1), samples // cells // 5

    def run(number: int) -> dict[str, Any]:
        times = [noise.randrange(900_000, 1_100_000) for _ in range(each)]
        return {"round": number, "samples_ns": times, "inputs": [0] * each}

    result["cells"] = [
        {**cell, "params": {"n": n}, "runs": [run(number) for number in range(5)]}
        for n in range(1, cells // 2 + 1)
        for cell in result["cells"]
    ]
    write_lane("demo", cells // 2)
    (folder / "raw.json").write_text(json.dumps(result))
    with open(folder / "result.json", "w") as judged:
        command = [evidence, "check", "--from", "raw.json", "--json"]
        subprocess.run(command, cwd=folder, stdout=judged, stderr=subprocess.DEVNULL, check=True)


if kind == "lanes":
    for number in range(size):
        write_lane(f"lane{number}", 3)
elif kind == "live":
    write_lane("demo", size // 2, "./same")
    (folder / "lanes/demo/same").symlink_to(shutil.which("true") or "/bin/true")
    (folder / "sizes").write_text(",".join(map(str, range(1, size // 2 + 1))))
    name = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in ["init"], ["add", "--all"], [*name, "commit", "--no-gpg-sign", "--message=lane"]:
        subprocess.run(["git", *words], cwd=folder, capture_output=True, check=True)
elif kind == "workers":
    here = Path(__file__).resolve().parent
    (folder / "lanes/demo").mkdir(parents=True)
    (folder / "lanes/demo/lane.toml").write_text(
        f"folder = {json.dumps(str(here), ensure_ascii=False)}\naxes.inputs = [{size}]\n"
        "variants.python.worker = 'python3 empty.py'\nvariants.node.worker = 'node empty.mjs'\n"
        "variants.rust.worker = '../../target/other/release/empty'\n"
    )
elif kind == "cells":
    write_result(size, size * 20)
elif kind == "samples":
    write_result(10, size)
else:
    write_result(10, 1000)
    marker = "<!-- evidence: result.json table=results -->\n<!-- /evidence -->\n\n"
    prose = "A paragraph with *some* markup and a [link](target).\n\n" * (size // 100 // 54)
    (folder / "document.md").write_text((marker + prose) * 100)
    subprocess.run([evidence, "docs", "document.md"], cwd=folder, capture_output=True, check=True)
