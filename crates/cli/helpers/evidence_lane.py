"""Serves a Python lane to `evidence`. It needs only the standard library.

`evidence init` wrote this file; there is no need to edit it.
"""

from __future__ import annotations

import base64
import gc
import io
import json
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MappingView, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from time import monotonic, perf_counter_ns, process_time, sleep, thread_time
from types import FrameType, FunctionType, GeneratorType, ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    import asyncio
    import sqlite3

PROTOCOL = 1
STATEMENTS = "sql.statements"
Message = dict[str, Any]


class BadInput(Exception):
    """Raise this when the user's input is at fault. It ends the command with exit 2."""


class _UnfinishedWork(Exception):
    """The region left some of its work to be done where it is neither counted nor timed."""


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


class _CheckingRecorder(Recorder):
    """The counting pass's recorder, which also tells of additions outside the region."""

    def __init__(self, on_add: Callable[[str], None]) -> None:
        super().__init__()
        self._on_add = on_add

    def add(self, counter: str, amount: int = 1, label: str | None = None) -> None:
        if amount:
            self._on_add(counter)
        super().add(counter, amount, label)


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
        self._is_watching = False

    def watch(self, db: sqlite3.Connection) -> None:
        """Counts the statements of every `sqlite3` connection, whether or not a gate names them."""
        if not self.counting or self._is_watching:
            return
        import sqlite3

        if not isinstance(db, sqlite3.Connection):
            raise TypeError(f"watch needs a sqlite3.Connection, not {type(db).__name__}")
        hook = sys.modules.get("evidence_sqlite")
        if hook is None:
            raise RuntimeError(
                "watch needs the hook that evidence 0.2 or later loads through PYTHONPATH; keep "
                "that variable, and start Python without -I, -E or -S"
            )
        self._is_watching = True
        self.recorder.declare(STATEMENTS)
        hook.listen(lambda statement: self.recorder.add(STATEMENTS, 1, statement))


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


_SCALARS = frozenset([str, bytes, int, float, bool, type(None), range])
_CONTAINERS = (list, tuple, set, frozenset, deque, MappingView)
# Objects of these classes, named with their package, describe work and have not done it.
_QUERIES = {"sqlalchemy.Query", "polars.LazyFrame", "dask.DaskMethodsMixin", "django.BaseManager"}
_READING_METHODS = {"__iter__", "__next__", "__aiter__", "__anext__", "__len__", "__getitem__"}
# Bounds the search through objects' attributes, which can lead to the whole program.
_MOST_OBJECTS = 10_000
# Which argument of each method is the object whose attribute it loads.
_LOADING_METHODS = {"__get__": 1, "__getattr__": 0, "__getattribute__": 0}
_READING_VERBS = {"SELECT", "WITH", "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE"}
_WRITING_WORDS = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO"}


@cache
def _laziness_test(kind: type) -> Callable[[Any], object] | None:
    """How to tell whether a value of this type still has work to do."""
    names = {f"{str(base.__module__).split('.')[0]}.{base.__name__}" for base in kind.__mro__}
    if names & {"django.QuerySet", "django.RawQuerySet"}:
        return lambda rows: rows._result_cache is None
    if "django.SimpleTemplateResponse" in names:
        return lambda response: not response.is_rendered
    if kind is GeneratorType:
        return lambda generator: generator.gi_frame is not None
    if issubclass(kind, io.IOBase):
        return _is_unread_stream
    if hasattr(kind, "fetchone"):
        return _has_rows_left
    if hasattr(kind, "add_done_callback"):
        return lambda future: not future.done()
    if names & _QUERIES or any(hasattr(kind, it) for it in ("__next__", "__anext__", "cr_frame")):
        return lambda _: True
    return None


def _is_unread_stream(stream: Any) -> bool:
    return not stream.closed and not stream.writable() and bool(stream.read(1))


def _has_rows_left(cursor: Any) -> bool:
    """A write returns a cursor too, but it has no rows."""
    if not getattr(cursor, "description", True) or not hasattr(cursor, "close"):
        return False
    # A closed cursor raises its driver's own error.
    with suppress(Exception):
        return cursor.fetchone() is not None
    return False


def _only_read(statements: Message | None) -> bool:
    """Whether a region is known to have written nothing. A statement with no text may have."""
    if statements is None or sum(statements["labels"].values()) != statements["total"]:
        return False
    for text in statements["labels"]:
        words = text.upper().replace("(", " ").replace(")", " ").split()
        if not words or words[0] not in _READING_VERBS or _WRITING_WORDS.intersection(words):
            return False
    return True


def _loading_from(frame: FrameType) -> object:
    """The object whose attribute this frame loads, or None."""
    code = frame.f_code
    position = _LOADING_METHODS.get(code.co_name, 0)
    if position >= code.co_argcount:
        return None
    target = frame.f_locals.get(code.co_varnames[position])
    if code.co_name in _LOADING_METHODS:
        return target
    # A property's own `__get__` is native and has no frame, so its function is looked for.
    fields = (it for base in type(target).__mro__ for it in vars(base).values())
    functions = (it.fget for it in fields if issubclass(type(it), property))
    return target if any(getattr(it, "__code__", None) is code for it in functions) else None


class _Output:
    """Looks in what `measure` returned for work that is done only when somebody reads it."""

    def __init__(self, output: object, fixture: object) -> None:
        self.objects: dict[int, object] = {}
        # Dataclasses are kept apart, because the search for held values skips their private fields.
        self.records: dict[int, object] = {}
        self.fixture = fixture
        seen, pending = {id(fixture)}, [iter([output])]
        while pending:
            for value in pending[-1]:
                if type(value) in _SCALARS or id(value) in seen:
                    continue
                parts = self.parts(value)
                # Rows of plain values are not remembered, which keeps peak memory as it was.
                if not _SCALARS.issuperset(map(type, parts)):
                    seen.add(id(value))
                    pending.append(iter(parts))
                    break
            else:
                pending.pop()
        # An object may hold a lazy value that nobody needs, so these count only if they get read.
        self.held = [(it, self.progress(it)) for it in self.held_lazily(fixture)]

    def parts(self, value: Any) -> Iterable[object]:
        kind: Any = type(value)
        if issubclass(kind, dict):
            return dict.values(value)
        if issubclass(kind, _CONTAINERS):
            return cast("Iterable[object]", value)
        is_lazy = _laziness_test(kind)
        if is_lazy and is_lazy(value):
            raise self.refusal(value)
        if kind is SimpleNamespace:
            return list(vars(value).values())
        if hasattr(kind, "__dataclass_fields__"):
            if len(self.records) < _MOST_OBJECTS:
                self.records[id(value)] = value
            return [getattr(value, it, None) for it in kind.__dataclass_fields__ if it[0] != "_"]
        if len(self.objects) < _MOST_OBJECTS:
            self.objects[id(value)] = value
        # An evaluated QuerySet stands for its rows.
        return (value._result_cache or ()) if hasattr(kind, "_fetch_all") else ()

    def held_lazily(self, fixture: object) -> Iterator[object]:
        seen, pending = {id(fixture), *self.objects}, deque(self.objects.values())
        while pending:
            value = pending.popleft()
            if self.progress(value) is not None:
                yield value
            elif len(seen) < _MOST_OBJECTS and type(value) not in (ModuleType, FunctionType):
                for part in gc.get_referents(value)[:_MOST_OBJECTS]:
                    if id(part) not in seen and not issubclass(type(part), type):
                        seen.add(id(part))
                        pending.append(part)

    @staticmethod
    def progress(value: Any) -> int | None:
        """Changes when a generator or a QuerySet is first read. None for anything else."""
        if type(value) is GeneratorType:
            return None if value.gi_frame is None else int(value.gi_frame.f_lasti)
        return 0 if hasattr(type(value), "_fetch_all") and value._result_cache is None else None

    def ensure_unread(self) -> None:
        for value, progress in self.held:
            if self.progress(value) != progress:
                raise self.refusal(value)

    def being_read(self) -> object:
        """The part of the output that the calling code is iterating, or None."""
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            is_reading = frame.f_code.co_name in _READING_METHODS
            if is_reading and id(frame.f_locals.get("self")) in self.objects:
                return frame.f_locals["self"]
            frame = frame.f_back
        return None

    def being_loaded(self) -> object:
        """The part of the output whose attribute the calling code is loading, or None."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            target = _loading_from(frame)
            is_part = id(target) in self.objects or id(target) in self.records
            if is_part and not self.is_in_fixture(target):
                return target
            frame = frame.f_back
        return None

    def is_in_fixture(self, value: object) -> bool:
        """A store that `setup` made is not the region's result, even if `measure` returns it."""
        fields = gc.get_referents(self.fixture, getattr(self.fixture, "__dict__", None))
        return any(it is value for it in fields)

    @staticmethod
    def refusal(value: object) -> _UnfinishedWork:
        return _UnfinishedWork(
            f"`measure` returned a lazy value ({type(value).__name__}), so its work is not done; "
            "read or await it there, and return a list"
        )


# In seconds. A timer that is due sooner defers work; a later one is a timeout or an idle timer.
_SHORT_DELAY = 0.1
# How long the worker waits, before it exits, to see what its regions' leftovers do.
_PATIENCE = 1.0
# The time, and the CPU time, that a thread may need to exit once it has handed over its result.
_EXIT_TIME, _EXIT_CPU_TIME = 0.01, 0.001
# Stands in for a region's number while `prepare` or `answer` runs.
_OTHER_HOOK = -1
_POOL_PACKAGES = ("concurrent.", "multiprocessing.", "asyncio.")


class _Job:
    """Something that a region started. `source` is the same for jobs that run the same code."""

    def __init__(self, kind: str, source: object, is_over: Callable[[], object]) -> None:
        self.kind, self.source, self.is_over = kind, source, is_over
        self.is_cancelled: Callable[[], object] = lambda: False
        self.delay: float | None = None
        self.thread: threading.Thread | None = None
        self.region = 0

    def is_running(self) -> bool:
        return not self.is_over() and not self.is_cancelled()

    def awaits_jobs(self) -> bool:
        """Whether it is a pool's thread, blocked on an empty queue."""
        frame = sys._current_frames().get(self.thread.ident or 0) if self.thread else None
        while frame is not None and frame.f_globals.get("__name__") != "queue":
            frame = frame.f_back
        return frame is not None


class _Leftovers:
    """Follows the tasks, timers, threads and processes that regions start and do not wait for.

    Being left is no fault, since pools leave idle timers and threads. It is one if the job later
    adds to a counter or runs to its end, or if every region leaves another. The first region is
    the warm-up, so it may start whatever lives on.
    """

    def __init__(self) -> None:
        self.region = 0
        self.is_open = False
        # The region that started the running code. Tasks and callbacks inherit it.
        self.owner: ContextVar[int] = ContextVar("region", default=0)
        self.started: list[_Job] = []
        self.left: list[_Job] = []
        # The sources of jobs that a later hook cancelled, as it would a timeout.
        self.timeouts: set[object] = set()
        self.queues: dict[int, Any] = {}
        self.watched: set[str] = set()
        self.fault: str | None = None
        self.prune_at = 64
        self.background_cpu = 0.0

    def watch_imported_modules(self) -> None:
        """Imports nothing itself, since that would add to the lane's peak memory."""
        methods: list[tuple[str, str, str, Callable[..., None]]] = [
            ("threading", "Thread", "start", self.on_thread),
            ("asyncio.base_events", "BaseEventLoop", "create_task", self.on_task),
            ("asyncio.base_events", "BaseEventLoop", "call_at", self.on_timer),
            ("concurrent.futures.thread", "ThreadPoolExecutor", "submit", self.on_future),
            ("concurrent.futures.process", "ProcessPoolExecutor", "submit", self.on_future),
            ("multiprocessing.pool", "ApplyResult", "__init__", self.on_pool_job),
            ("multiprocessing.process", "BaseProcess", "start", self.on_process),
            ("subprocess", "Popen", "__init__", self.on_program),
            ("queue", "Queue", "put", self.on_put),
            ("asyncio.queues", "Queue", "put_nowait", self.on_put),
        ]
        for module, owner, method, note in methods:
            if module in sys.modules and module + method not in self.watched:
                self.watched.add(module + method)
                self.wrap(getattr(sys.modules[module], owner), method, note)

    def wrap(self, owner: type, method: str, note: Callable[..., None]) -> None:
        original = getattr(owner, method)

        @wraps(original)
        def noting(target: Any, /, *arguments: Any, **options: Any) -> Any:
            region = self.current_owner() if self.is_open else 0
            if method == "start":
                target._evidence_region = region
            result = original(target, *arguments, **options)
            if region == self.region:
                note(target, result)
            elif note == self.on_put and self.owner.get() == _OTHER_HOOK:
                # Another hook gives the queue's consumer work, which may count.
                self.queues.pop(id(target), None)
            return result

        setattr(owner, method, noting)

    @contextmanager
    def running_as(self, owner: int) -> Iterator[None]:
        token = self.owner.set(owner)
        try:
            yield
        finally:
            self.owner.reset(token)

    def current_owner(self) -> int:
        return self.owner.get() or getattr(threading.current_thread(), "_evidence_region", 0)

    def track(self, kind: str, source: object, is_over: Callable[[], object]) -> _Job:
        if len(self.started) > self.prune_at:
            self.started = [job for job in self.started if job.is_running()]
            self.prune_at = 2 * len(self.started) + 64
        job = _Job(kind, source, is_over)
        job.region = self.region
        self.started.append(job)
        return job

    def on_thread(self, thread: Any, _: None) -> None:
        target = getattr(thread, "_target", None) or getattr(thread, "function", thread.run)
        modules = [str(getattr(it, "__module__", "")) for it in (target, type(thread))]
        if any(it.startswith(_POOL_PACKAGES) for it in modules):
            # An executor's jobs are followed instead of its threads.
            thread._evidence_region = 0
            return
        source = getattr(target, "__code__", type(target))
        job = self.track("a thread", source, lambda: not thread.is_alive())
        job.thread = thread
        if isinstance(thread, threading.Timer):
            job.kind, job.delay, due = "a timer", thread.interval, monotonic() + thread.interval
            job.is_cancelled = lambda: thread.finished.is_set() and monotonic() < due

    def on_task(self, _: object, task: Any) -> None:
        # The tasks that close abandoned async generators have no code of their own.
        if code := getattr(task.get_coro(), "cr_code", None):
            job = self.track(f"the task `{code.co_name}`", code, task.done)
            job.is_cancelled = lambda: task.cancelled() or getattr(task, "cancelling", int)()

    def on_timer(self, loop: Any, timer: Any) -> None:
        source = getattr(timer._callback, "__code__", type(timer._callback))
        # A sleeping task is followed as a task.
        if getattr(source, "co_name", "") != "_set_result_unless_cancelled":
            job = self.track("a timer", source, lambda: not timer._scheduled)
            job.is_cancelled, job.delay = timer.cancelled, timer.when() - loop.time()

    def on_future(self, _: object, future: Any) -> None:
        self.track("an executor's job", None, future.done)

    def on_pool_job(self, result: Any, _: None) -> None:
        self.track("a pool's job", None, result.ready)

    def on_process(self, process: Any, _: None) -> None:
        # A pool's processes are started by the pool, and its jobs are followed instead.
        if not sys._getframe(2).f_globals["__name__"].startswith(_POOL_PACKAGES):
            self.track(
                "a process", type(process), lambda: process._closed or not process.is_alive()
            )

    def on_program(self, process: Any, _: None) -> None:
        self.track("a process", str(process.args), lambda: process.poll() is not None)

    def on_put(self, queue: object, _: None) -> None:
        self.queues[id(queue)] = queue

    def on_add(self, counter: str) -> None:
        if self.is_open:
            return
        if self.current_owner() > 1:
            self.blame(f"work that later added to `{counter}`")
        elif self.queues and self.region > 1 and self.owner.get() != _OTHER_HOOK:
            self.blame(f"work in a queue, which later added to `{counter}`")

    def blame(self, what: str) -> None:
        self.fault = self.fault or what

    def open(self) -> None:
        self.region += 1
        self.is_open, self.queues = True, {}

    def close(self) -> None:
        self.is_open = False
        self.started = [job for job in self.started if job.is_running()]
        self.queues = {
            key: queue
            for key, queue in self.queues.items()
            if getattr(queue, "unfinished_tasks", 0) or getattr(queue, "_unfinished_tasks", 0)
        }
        self.background_cpu = process_time() - thread_time() if self.started else 0.0

    def review_region(self) -> None:
        started, self.started = self.started, []
        threads = [job.thread for job in started if job.thread and job.delay is None]
        if threads and self.region > 1:
            sleep(_EXIT_TIME)
            if process_time() - thread_time() - self.background_cpu > _EXIT_CPU_TIME * len(threads):
                self.blame("a thread")
        earlier = {job.source for job in self.left if job.is_running()}
        for job in started:
            if job.source is None and self.region > 1:
                self.blame(job.kind)
            elif job.delay is not None:
                self.left += [job] if job.delay <= _PATIENCE else []
            elif not job.thread or not (job.is_over() or job.awaits_jobs()):
                if job.source in earlier:
                    self.blame(job.kind)
                self.left.append(job)

    def ensure_no_fault(self) -> None:
        self.timeouts.update(job.source for job in self.left if job.is_cancelled())
        running = []
        for job in self.left:
            if job.is_running():
                running.append(job)
            elif job.region > 1 and job.source not in self.timeouts:
                if job.delay is None or job.delay < _SHORT_DELAY:
                    self.blame(job.kind)
        self.left = running
        if self.fault:
            raise _UnfinishedWork(
                f"`measure` returned without waiting for {self.fault}, which is then neither "
                "counted nor timed; await or join it in `measure`, or start it in `setup` if it "
                "is not the region's work"
            )

    def drain(self, wait: Callable[[float], object]) -> None:
        """Gives what was left its chance to run."""
        start = monotonic()
        self.ensure_no_fault()
        while monotonic() - start < _PATIENCE:
            has_queued = self.queues and monotonic() - start < _SHORT_DELAY
            if not has_queued and all(job.region == 1 for job in self.left):
                break
            wait(0.005)
            self.ensure_no_fault()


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
        self.is_bare = False
        self.leftovers = _Leftovers()
        # What `answer` is being given, in the counting pass.
        self.output: _Output | None = None
        self.lazy_part: object = None
        # After a write, `answer` may load an attribute in order to check that write.
        self.refuses_loads = False
        self.loaded_part: object = None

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
            self.send("described", protocol=PROTOCOL, hooks=True)
        elif request["op"] == "setup":
            self.has_answer = not request["case"].get("no_answer")
            self.is_bare = bool(request["case"].get("bare"))
            request["case"]["counting"] &= not self.is_bare
            if request["case"]["counting"]:
                self.recorder = _CheckingRecorder(self.on_add)
            self.fixture = self.call("setup", None, Case(request["case"], self.recorder))
            self.inputs = list(self.call("inputs", [None], self.fixture))
            self.send("ready", inputs=len(self.inputs))
        elif request["op"] == "count":
            (self.run_bare if self.is_bare else self.count)(self.inputs[request["input"]])
        else:
            self.time(request["inputs"], request["batch"], request["prove"])

    def on_add(self, counter: str) -> None:
        self.leftovers.on_add(counter)
        if self.output is not None and self.output.objects and self.lazy_part is None:
            self.lazy_part = self.output.being_read()
        if self.output and self.refuses_loads and counter == STATEMENTS:
            if self.loaded_part is None:
                self.loaded_part = self.output.being_loaded()

    def count(self, item: object) -> None:
        recorder, leftovers = self.recorder, self.leftovers
        with leftovers.running_as(_OTHER_HOOK):
            self.call("prepare", None, self.fixture)
        leftovers.watch_imported_modules()
        recorder._counters = {name: {"total": 0, "labels": {}} for name in recorder._declared}
        self.send("begin")
        self.requests.readline()
        leftovers.open()
        recorder.counting = True
        with leftovers.running_as(leftovers.region):
            output = self.call("measure", None, self.fixture, item, recorder)
        recorder.counting = False
        leftovers.close()
        self.send("end")
        self.requests.readline()
        leftovers.review_region()
        # The warm-up's counts are discarded, so its loads may fill a cache.
        self.refuses_loads = leftovers.region > 1 and _only_read(recorder._counters.get(STATEMENTS))
        self.output = _Output(output, self.fixture)
        with leftovers.running_as(_OTHER_HOOK):
            answer = self.answer(output)
        if self.lazy_part is not None:
            raise self.output.refusal(self.lazy_part)
        if self.loaded_part is not None:
            raise _UnfinishedWork(
                f"`measure` returned a lazy value ({type(self.loaded_part).__name__}): `answer` "
                "read an attribute of it that ran SQL, which is then neither counted nor timed; "
                "read that attribute in `measure`"
            )
        self.output.ensure_unread()
        self.output = None
        leftovers.ensure_no_fault()
        self.send("counted", counters=recorder._counters, answer=answer)

    def run_bare(self, item: object) -> None:
        """The region with nothing of ours in it, since its instructions are being counted."""
        self.call("prepare", None, self.fixture)
        # Whether a collection falls in the region must not depend on what was allocated before it.
        gc.collect()
        gc.freeze()
        self.send("begin")
        self.requests.readline()
        output = self.call("measure", None, self.fixture, item, self.recorder)
        os.write(self.replies.fileno(), b'{"reply": "end"}\n')
        self.requests.readline()
        del output
        self.send("counted", counters={}, answer=None)

    def wait(self, seconds: float) -> None:
        if self.loop is None:
            sleep(seconds)
        else:
            self.settle(sys.modules["asyncio"].sleep(seconds))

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
    except _UnfinishedWork as error:
        worker.send("failed", message=str(error), bad_input=False)
        sys.exit(1)
    except BadInput as error:
        worker.send("failed", message=str(error), bad_input=True)
        sys.exit(2)
    try:
        worker.leftovers.drain(worker.wait)
    except _UnfinishedWork as error:
        print(error, file=sys.stderr, flush=True)
        # An ordinary exit would wait for the threads that were left.
        os._exit(1)
