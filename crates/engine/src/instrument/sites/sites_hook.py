"""Keeps each thread's innermost line of the project's own code in a table that evidence reads.

Following the lines, instead of wrapping functions, also covers the calls that native drivers make.
"""

from __future__ import annotations

import mmap
import os
import sys
import threading
from functools import cache
from types import FrameType
from typing import Any

SLOTS, SLOT_BYTES = 16384, 256
TOP = os.environ["EVIDENCE_TOP"] + os.sep
LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", "/lib/python3")
HELPER = "evidence_lane.py"

with open(os.environ["EVIDENCE_SITES"], "r+b") as table_file:
    table = mmap.mmap(table_file.fileno(), 0)


@cache
def project_path(file: str) -> str:
    """Empty for a file that is not the project's own."""
    path = "" if file.startswith("<") else os.path.abspath(file)
    own = "/" + path[len(TOP) :] if path.startswith(TOP) and not file.endswith(HELPER) else ""
    return "" if any(folder in own for folder in LIBRARY_FOLDERS) else own[1:]


def slot_of(thread: int) -> int:
    return thread % SLOTS * SLOT_BYTES


def current() -> str:
    """A thread of a pool works for whichever line the main thread ran last."""
    starts = map(slot_of, (threading.get_native_id(), os.getpid()))
    sites = (table[start : start + SLOT_BYTES].partition(b"\0")[0] for start in starts)
    return next(filter(None, sites), b"").decode(errors="replace")


def publish(frame: FrameType) -> None:
    site = f"{project_path(frame.f_code.co_filename)}:{frame.f_lineno}".encode(errors="replace")
    start, text = slot_of(threading.get_native_id()), site[1 - SLOT_BYTES :] + b"\0"
    table[start : start + len(text)] = text


def on_project_event(frame: FrameType, event: str, _: object) -> Any:
    caller = frame.f_back if event == "return" else frame
    while caller and not caller.f_code.co_filename.endswith(HELPER):
        if project_path(caller.f_code.co_filename):
            publish(caller)
            break
        caller = caller.f_back
    return on_project_event


def on_call(frame: FrameType, event: str, argument: object) -> Any:
    is_own = project_path(frame.f_code.co_filename)
    return on_project_event(frame, event, argument) if is_own else None


threading.settrace(on_call)
sys.settrace(on_call)
