"""Each variant is one way for a region to end. The names of the faulty ones start with `bad`."""

from __future__ import annotations

import asyncio
import itertools
import queue
import sqlite3
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from evidence_lane import Case, Recorder, serve

db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE items (a)")
pool = ThreadPoolExecutor(4)
jobs: queue.Queue[Callable[[], object]] = queue.Queue()
kept: dict[str, Any] = {}
recorder: Recorder


def rows() -> Iterator[int]:
    for n in range(3):
        yield db.execute("SELECT ?", [n]).fetchone()[0]


def work() -> None:
    time.sleep(0.05)
    recorder.add("steps")


async def async_work() -> None:
    await asyncio.sleep(0.005)
    recorder.add("steps")


def consume() -> None:
    while True:
        jobs.get()()
        jobs.task_done()


class Report:
    def __iter__(self) -> Iterator[int]:
        yield from rows()


class Page:
    def __init__(self) -> None:
        self.rows = enumerate(n for n in range(3))


class Row:
    @property
    def owner(self) -> object:
        return db.execute("SELECT 1").fetchone()


class Proxy:
    def __getattr__(self, name: str) -> object:
        if name != "owner":
            raise AttributeError(name)
        return db.execute("SELECT 1").fetchone()


class LoadedRow:
    @property
    def owner(self) -> object:
        return 1


async def start(coroutine: Any) -> None:
    kept["task"] = asyncio.ensure_future(coroutine)


async def gather() -> None:
    await asyncio.wait_for(asyncio.gather(async_work(), asyncio.to_thread(work)), 60)


async def defer() -> None:
    asyncio.get_running_loop().call_later(0.3, recorder.add, "steps")


async def keep_alive() -> None:
    if "task" not in kept:
        await start(asyncio.sleep(600))
    else:
        kept["timer"].cancel()
    kept["timer"] = asyncio.get_running_loop().call_later(0.05, int)


def write() -> object:
    db.execute("DELETE FROM items")
    return db.execute("INSERT INTO items VALUES (1)")


def enqueue(waits: bool) -> None:
    jobs.put(work)
    if waits:
        jobs.join()


def joined() -> None:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


REGIONS: dict[str, Callable[[], object]] = {
    "bad_enumerate": lambda: enumerate(rows()),
    "bad_nested": lambda: {"page": (1, itertools.islice(rows(), 2))},
    "bad_cursor": lambda: db.execute("SELECT 1 UNION SELECT 2"),
    "bad_iterable": Report,
    "bad_attribute": Page,
    "bad_property": lambda: [Row() for _ in rows()],
    "bad_getattr": lambda: [Proxy()],
    "bad_task": lambda: start(async_work()),
    "bad_slow_task": lambda: start(asyncio.sleep(600)),
    "bad_timer": defer,
    "bad_thread": lambda: threading.Thread(target=time.sleep, args=[0.5]).start(),
    "bad_executor": lambda: bool(pool.submit(time.sleep, 0.5)),
    "bad_queue": lambda: enqueue(waits=False),
    "bad_process": lambda: bool(subprocess.Popen(["sleep", "0.5"])),
    "views": lambda: (range(3), {1: 2}.items(), list(rows())),
    "write": write,
    "checked_write": lambda: [Row()] if write() else [],
    "reference": lambda: [LoadedRow() for _ in rows()],
    "gather": gather,
    "keep_alive": keep_alive,
    "pool": lambda: list(pool.map(lambda _: work(), range(2))),
    "queue": lambda: enqueue(waits=True),
    "joined": joined,
    "process": lambda: subprocess.run("true").returncode,
}


def setup(case: Case) -> Callable[[], object]:
    global recorder
    recorder = case.recorder
    case.watch(db)
    threading.Thread(target=consume, daemon=True).start()
    return REGIONS[case.variant]


def answer(_: object, output: Any) -> object:
    if isinstance(output, (Report, Page)):
        return [*output] if isinstance(output, Report) else [*output.rows]
    if isinstance(output, list) and isinstance(output[0], (Row, Proxy, LoadedRow)):
        # The new row stands for a reference value, which is not the output's work.
        return [row.owner for row in [*output, Row()]]
    return db.execute("SELECT count(*) FROM items").fetchone()


serve(setup=setup, measure=lambda region, input, recorder: region(), answer=answer)
