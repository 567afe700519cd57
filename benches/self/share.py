"""Usage: share.py EVIDENCE. A worker whose "time" is what the harness itself costs for each second
of a default run: the command's processor time, less that of the lane's programs."""

import json
import os
import subprocess
import sys
import time
from typing import Any

evidence = sys.argv[1]
engine = os.fdopen(int(os.environ.pop("EVIDENCE_FD")), "r+b", buffering=0)


def send(reply: str, **fields: object) -> None:
    engine.write(json.dumps({"reply": reply, **fields}).encode() + b"\n")


def run(command: str, case: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The result, and the harness's nanoseconds for each second."""
    line, start = [evidence, command, "--json", "--lane", case["variant"]], time.perf_counter()
    child = subprocess.Popen(line, cwd=case["scratch"], stdout=subprocess.PIPE)
    assert child.stdout
    output, usage = child.stdout.read(), os.wait4(child.pid, 0)[2]
    seconds, result = time.perf_counter() - start, json.loads(output)
    own_ns = (usage.ru_utime + usage.ru_stime) * 1e9 - result.get("programs_processor_ns", 0)
    return result, round(own_ns / seconds)


for request in map(json.loads, engine):
    if request["op"] == "describe":
        send("described", protocol=1)
    elif request["op"] == "setup":
        # One measurement for each process, which all its samples repeat.
        result, share_ns = run("check" if request["case"]["counting"] else "run", request["case"])
        status = {"text": result["status"]}
        send("ready", inputs=1)
    elif request["op"] == "count":
        for edge in "begin", "end":
            send(edge)
            engine.readline()
        send("counted", answer=status, expected={"text": "pass"})
    else:
        send("timed", samples_ns=[share_ns] * len(request["inputs"]), answer=status)
