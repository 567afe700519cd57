"""A worker that parses WORK table rows with Python's own HTML parser.

With SLOW=tail, one call in twenty does so much more that the total doubles. With SLOW=input, one
input of ten does.
"""

import itertools
import os
from html.parser import HTMLParser

from evidence_lane import serve

ROWS = int(os.environ["WORK"])
SLOW = os.environ.get("SLOW")
INPUTS = int(os.environ.get("INPUTS", "1"))
PAGE = "".join(
    f'<tr id="{n:05}"><td><a href="/{n:05}">A &amp; B</a></td></tr>' for n in range(ROWS)
)
calls = itertools.count(1)


def parse(input: int) -> None:
    is_slow_call = SLOW == "tail" and next(calls) % 20 == 0
    is_slow_input = SLOW == "input" and input == 3
    for _ in range(21 if is_slow_call else 11 if is_slow_input else 1):
        HTMLParser().feed(PAGE)


serve(
    setup=lambda case: None,
    inputs=lambda fixture: range(INPUTS),
    measure=lambda fixture, input, recorder: parse(input),
)
