"""Records a Python process's call tree, with each node's own time inside the regions.

Sampling would be cheaper, but Python runs a signal handler only at certain instructions, so a long
`x in list` would be charged to whichever function came next.
"""

from __future__ import annotations

import atexit
import mmap
import os
import signal
import sys
import threading
import time
from types import CodeType, FrameType
from typing import Any, Callable

Tracer = Callable[[FrameType, str, Any], Any]

FOLDER = os.path.dirname(__file__)
PROFILES = os.environ["EVIDENCE_PROFILES"]
IS_WALL = os.environ["EVIDENCE_PROFILE_CLOCK"] == "wall"
clock = time.perf_counter_ns if IS_WALL else time.thread_time_ns
with open(os.path.join(FOLDER, "region"), "rb") as flag_file:
    region_flag = mmap.mmap(flag_file.fileno(), 1, access=mmap.ACCESS_READ)


class Node:
    """One function as called from one stack. A root has no code."""

    __slots__ = ("children", "code", "index", "ns", "parent", "stretches")

    def __init__(self, parent: Node | None, code: CodeType | None) -> None:
        self.parent, self.code, self.index = parent, code, 0
        # Its own time, and how many stretches between two events that is made of.
        self.ns = self.stretches = 0
        # By the identity of their code, since hashing a code object reads all its constants.
        self.children: dict[int, Node] = {}
        nodes.append(self)

    def row(self, overhead_ns: float) -> list[object]:
        ns = max(self.ns - self.stretches * overhead_ns, 0)
        if self.parent is None or self.code is None:
            return [None, "", "", 0, ns]
        # A comprehension or a lambda belongs to the function that holds it.
        name = getattr(self.code, "co_qualname", self.code.co_name).split(".<locals>.<")[0]
        file = self.code.co_filename
        file = file if file.startswith("<") else os.path.abspath(file)
        return [self.parent.index, name, file, self.code.co_firstlineno, ns]


nodes: list[Node] = []


def tracer(root: Node, flag: Any) -> Tracer:
    """A trace function for one thread. A profile function would also pay for each built-in call."""
    node, since, region = root, clock(), flag[0]

    def on_event(frame: FrameType, event: str, _: object) -> Tracer:
        nonlocal node, since, region
        spent, now_in = clock() - since, flag[0]
        # A stretch that spans an edge was spent waiting.
        if now_in and now_in == region:
            node.ns += spent
            node.stretches += 1
        region = now_in
        if event == "call":
            frame.f_trace_lines = False
            key = id(frame.f_code)
            if key not in node.children:
                node.children[key] = Node(node, frame.f_code)
            node = node.children[key]
        elif event == "return":
            node = node.parent or node
        since = clock()
        return on_event

    return on_event


def trace_this_thread(frame: FrameType, event: str, argument: object) -> Tracer:
    on_event = tracer(Node(None, None), region_flag)
    sys.settrace(on_event)
    on_event(frame, event, argument)
    return on_event


def measure_overhead() -> float:
    """The time that tracing itself adds to each stretch, from the calls of an empty function."""

    def nothing() -> None:
        pass

    def once() -> float:
        root = Node(None, None)
        sys.settrace(tracer(root, b"\1"))
        for _ in range(200):
            nothing()
        sys.settrace(None)
        (called,) = root.children.values()
        return called.ns / called.stretches

    return min(once() for _ in range(10))


def write_profile() -> None:
    sys.settrace(None)
    import json

    finished = list(nodes)
    overhead_ns = measure_overhead()
    for index, node in enumerate(finished):
        node.index = index
    with open(os.path.join(PROFILES, f"{os.getpid()}.json"), "w") as file:
        json.dump([node.row(overhead_ns) for node in finished], file)


def on_terminate(number: int, _: FrameType | None) -> None:
    write_profile()
    os._exit(128 + number)


def forget_parent() -> None:
    for node in nodes:
        node.ns = node.stretches = 0


if region_flag[0]:
    # A command's count includes the start of its interpreter.
    Node(None, None).ns = time.process_time_ns()
atexit.register(write_profile)
os.register_at_fork(after_in_child=forget_parent)
signal.signal(signal.SIGTERM, on_terminate)
threading.settrace(trace_this_thread)
sys.settrace(trace_this_thread)
