"""Serves a Python lane to `evidence`. It needs only the standard library.

`evidence init` wrote this file; there is no need to edit it.
"""

from __future__ import annotations

import base64
import json
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter_ns
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio
    import sqlite3

PROTOCOL = 1
STATEMENTS = "sql.statements"
Message = dict[str, Any]


class BadInput(Exception):
    """Raise this when the user's input is at fault. It ends the command with exit 2."""


class Recorder:
    """Collects counters in the counting pass, and stage times while timing."""

    def __init__(self) -> None:
        self.counting = False
        self._declared: set[str] = set()
        self._counters: dict[str, Message] = {}
        self._lock = threading.Lock()
        self._stages: dict[str, int] = {}
        self._open: tuple[str | None, int] = (None, 0)

    def add(self, counter: str, amount: int = 1, label: str | None = None) -> None:
        """Counts, optionally under a label that a failed gate will show."""
        if not self.counting:
            return
        if amount < 0 or amount != int(amount):
            raise ValueError(f"the counter {counter} takes whole numbers from 0 up, not {amount}")
        with self._lock:
            count = self._counters.setdefault(counter, {"total": 0, "labels": {}})
            count["total"] += int(amount)
            if label is not None:
                count["labels"][label] = count["labels"].get(label, 0) + int(amount)

    def declare(self, counter: str) -> None:
        """Makes a counter read zero, not absent, in a region that never adds to it."""
        self._declared.add(counter)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times a named part of the region. An inner stage is not charged to the outer one."""
        outer = self._switch_to(name)
        try:
            yield
        finally:
            self._switch_to(outer)

    def _switch_to(self, name: str | None) -> str | None:
        now = perf_counter_ns()
        (current, since), self._open = self._open, (name, now)
        if current is not None:
            self._stages[current] = self._stages.get(current, 0) + now - since
        return current


class Case:
    """The cell that this process measures."""

    def __init__(self, fields: Message, recorder: Recorder) -> None:
        self.variant: str = fields["variant"]
        self.params: dict[str, Any] = fields["params"]
        self.scratch: str = fields["scratch"]
        self.seed: int = fields["seed"]
        self.port: int | None = fields.get("port")
        self.counting: bool = fields["counting"]
        self.recorder = recorder

    def watch(self, db: sqlite3.Connection) -> None:
        """Counts the connection's top-level statements, in the counting pass only."""
        if self.counting:
            self.recorder.declare(STATEMENTS)
            _trace(db, lambda statement: self.recorder.add(STATEMENTS, 1, statement))


# SQLite calls these hooks until the process ends, so they must never be freed.
_hooks: list[object] = []


def _trace(db: sqlite3.Connection, note: Callable[[str], None]) -> None:
    """Asks SQLite itself, because `set_trace_callback` also reports each step of a trigger."""
    import _sqlite3
    import ctypes
    import sqlite3
    from ctypes import c_char_p, c_int, c_uint, c_void_p

    if not isinstance(db, sqlite3.Connection):
        raise TypeError(f"watch needs a sqlite3.Connection, not {type(db).__name__}")
    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    if sys.implementation.name != "cpython" or not hasattr(library, "sqlite3_trace_v2"):
        nesting = ("CREATE TRIGGER", "CREATE VIRTUAL", "ON DELETE", "ON UPDATE")
        query = "SELECT 1 FROM sqlite_master WHERE instr(upper(sql), ?)"
        if any(db.execute(query, [words]).fetchall() for words in nesting):
            raise RuntimeError(
                "this Python hides its SQLite, so statements cannot be told from the triggers "
                "that they run; use a Python that links SQLite as a shared library"
            )
        db.set_trace_callback(note)
        return

    started, finished = 1, 2
    running: set[int] = set()
    library.sqlite3_sql.argtypes, library.sqlite3_sql.restype = [c_void_p], c_char_p

    def on_event(event: int, _: int, statement: int, detail: int) -> int:
        if event == finished:
            running.discard(statement)
        elif statement not in running:
            running.add(statement)
            text = library.sqlite3_sql(statement)
            # For a statement inside another, `detail` is a comment instead of its text.
            if text == ctypes.string_at(detail):
                note(text.decode(errors="replace"))
        return 0

    _hooks.append(ctypes.CFUNCTYPE(c_int, c_uint, c_void_p, c_void_p, c_void_p)(on_event))
    # In every CPython, the handle is a connection's first field after the object header.
    handle = c_void_p.from_address(id(db) + object.__basicsize__)
    library.sqlite3_trace_v2(handle, started | finished, _hooks[-1], None)


def _check_json(data: object) -> None:
    if isinstance(data, dict):
        if not all(isinstance(key, str) for key in data):
            raise TypeError("the keys in an answer must be strings; convert them in `answer`")
        data = list(data.values())
    if isinstance(data, (list, tuple)):
        for item in data:
            _check_json(item)
    elif isinstance(data, float) and not math.isfinite(data):
        raise TypeError(f"an answer cannot hold {data}; convert it in `answer`")
    elif isinstance(data, int) and not -(2**63) <= data < 2**64:
        raise TypeError("an answer cannot hold an integer beyond 64 bits; return it as text")
    elif data is not None and not isinstance(data, (str, int, float)):
        raise TypeError(
            f"an answer must be bytes, text or JSON data, not {type(data).__name__}; "
            "convert it in `answer`"
        )


def _encode(answer: object) -> Message:
    if isinstance(answer, (bytes, bytearray, memoryview)):
        return {"base64": base64.b64encode(answer).decode()}
    if isinstance(answer, str):
        return {"text": answer}
    _check_json(answer)
    return {"json": answer}


class _Worker:
    def __init__(self, descriptor: int, hooks: dict[str, Any]) -> None:
        os.set_inheritable(descriptor, False)
        self.requests = os.fdopen(descriptor, "rb")
        self.replies = os.fdopen(descriptor, "wb", closefd=False)
        self.hooks = hooks
        self.recorder = Recorder()
        self.fixture: Any = None
        self.inputs: list[Any] = [None]
        self.loop: asyncio.AbstractEventLoop | None = None
        self.measure_is_async = False
        self.has_answer = True

    def send(self, reply: str, **fields: object) -> None:
        self.replies.write(json.dumps({"reply": reply, **fields}).encode() + b"\n")
        self.replies.flush()

    def settle(self, value: Any) -> Any:
        """Awaits on one loop, so that what `setup` opened still works in `measure`."""
        if not hasattr(value, "__await__"):
            return value
        if self.loop is None:
            import asyncio

            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(value)

    def call(self, hook: str, default: object, *arguments: object) -> Any:
        function = self.hooks[hook]
        return default if function is None else self.settle(function(*arguments))

    def answer(self, output: object) -> Message | None:
        if not self.has_answer:
            return None
        return _encode(self.call("answer", output, self.fixture, output))

    def handle(self, request: Message) -> None:
        if request["op"] == "describe":
            self.send("described", protocol=PROTOCOL)
        elif request["op"] == "setup":
            self.has_answer = not request["case"].get("no_answer")
            self.fixture = self.call("setup", None, Case(request["case"], self.recorder))
            self.inputs = list(self.call("inputs", [None], self.fixture))
            self.send("ready", inputs=len(self.inputs))
        elif request["op"] == "count":
            self.count(self.inputs[request["input"]])
        else:
            self.time(request["inputs"], request["batch"], request["prove"])

    def count(self, item: object) -> None:
        recorder = self.recorder
        self.call("prepare", None, self.fixture)
        recorder._counters = {name: {"total": 0, "labels": {}} for name in recorder._declared}
        self.send("begin")
        self.requests.readline()
        recorder.counting = True
        output = self.call("measure", None, self.fixture, item, recorder)
        recorder.counting = False
        if isinstance(output, (GeneratorType, AsyncGeneratorType, map, filter)):
            raise TypeError(
                "`measure` returned a lazy value, so its work is not done; return a list"
            )
        self.send("end")
        self.requests.readline()
        self.send("counted", counters=recorder._counters, answer=self.answer(output))

    def time(self, order: list[int], batch: int, prove: bool) -> None:
        samples, stages = [], []
        for index in order:
            # Made here, so that the last outputs are freed before the clock starts.
            outputs: list[Any] = [None] * batch
            self.call("prepare", None, self.fixture)
            self.recorder._stages = {}
            samples.append(self.sample(self.inputs[index], outputs))
            stages.append(self.recorder._stages)
        answer = self.answer(outputs[-1]) if prove else None
        prepared = self.hooks["prepare"] is not None
        staged = stages if any(stages) else []
        self.send("timed", samples_ns=samples, stages=staged, prepared=prepared, answer=answer)

    def sample(self, item: object, outputs: list[Any]) -> int:
        if self.measure_is_async:
            return int(self.settle(self.sample_async(item, outputs)))
        measure, fixture, recorder = self.hooks["measure"], self.fixture, self.recorder
        turns = range(len(outputs))
        start = perf_counter_ns()
        for turn in turns:
            outputs[turn] = measure(fixture, item, recorder)
        end = perf_counter_ns()
        if not hasattr(outputs[0], "__await__"):
            return end - start
        # Only its result shows that a function is async. This sample is a discarded one.
        self.measure_is_async = True
        outputs[:] = map(self.settle, outputs)
        return perf_counter_ns() - start

    async def sample_async(self, item: object, outputs: list[Any]) -> int:
        measure, fixture, recorder = self.hooks["measure"], self.fixture, self.recorder
        turns = range(len(outputs))
        start = perf_counter_ns()
        for turn in turns:
            outputs[turn] = await measure(fixture, item, recorder)
        return perf_counter_ns() - start


def serve(
    *,
    setup: Callable[[Case], Any],
    measure: Callable[[Any, Any, Recorder], Any],
    inputs: Callable[[Any], Sequence[Any]] | None = None,
    prepare: Callable[[Any], object] | None = None,
    answer: Callable[[Any, Any], object] | None = None,
) -> None:
    """Serves the lane until `evidence` is done. Only `measure` is timed; any hook may be async."""
    descriptor = os.environ.pop("EVIDENCE_FD", None)
    if descriptor is None:
        sys.exit("This program is a lane's worker. Start it with `evidence run`.")
    hooks = dict(setup=setup, measure=measure, inputs=inputs, prepare=prepare, answer=answer)
    worker = _Worker(int(descriptor), hooks)
    try:
        for line in worker.requests:
            worker.handle(json.loads(line))
    except BadInput as error:
        worker.send("failed", message=str(error), bad_input=True)
        sys.exit(2)
