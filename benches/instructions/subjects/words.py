"""The job of words.c in Python: a command with N as its argument, or else a worker."""

import sys

RESCAN = 0
PADDING = 0


def generate(n: int) -> list[str]:
    return [f"Word{at * 7919 % (n // 2):07}" for at in range(n)]


def normalise(words: list[str]) -> list[str]:
    for _ in range(len(words) * PADDING // 1000):
        pass
    return [word.lower() for word in words]


def drop_repeats(words: list[str]) -> list[str]:
    seen: set[str] = set()
    kept: list[str] = []
    for word in words:
        if word not in (kept if RESCAN else seen):
            kept.append(word)
            seen.add(word)
    return kept


def checksum(words: list[str]) -> int:
    total = 0
    for word in words:
        for letter in word:
            total = (total * 31 + ord(letter)) & 0xFFFF
    return total


def job(n: int) -> int:
    return checksum(drop_repeats(normalise(generate(n))))


if len(sys.argv) > 1:
    print(job(int(sys.argv[1])))
else:
    from evidence_lane import serve

    serve(setup=lambda case: case.params["n"], measure=lambda n, _input, _recorder: job(n))
