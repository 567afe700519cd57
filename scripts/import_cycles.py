"""Finds source files that import each other in a circle, in every crate of the workspace.

A file depends on the file that defines an item it names, however many re-exports lie between.
Usage: import_cycles.py [WORKSPACE]. Prints each circle and exits 1 if there is any.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Names = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*|\b[bc]?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'""", re.S
)
TEST_ONLY = r"#\[cfg\(test\)\]\s*(?:#\[[^\]]*\]\s*)*(?:pub(?:\([^)]*\))?\s+)?"
USE = re.compile(r"\buse\s+([^;]+);")
DEFINITION = re.compile(
    r"^(?:pub(?:\([^)]*\))? )?(?:(?:const|async|unsafe|extern) +)*"
    r"(?:fn|struct|enum|union|trait|type|const|static(?: mut)?|mod(?= \w+ \{)) (\w+)",
    re.M,
)


def block_end(text: str, start: int, opener: str, closer: str) -> int:
    """The offset after the `closer` of a block that is open at `start`. Blocks may nest."""
    depth = 1
    for mark in re.compile(f"{re.escape(opener)}|{re.escape(closer)}").finditer(text, start):
        depth += 1 if mark[0] == opener else -1
        if depth == 0:
            return mark.end()
    return len(text)


def code_of(text: str) -> str:
    """`text` without its comments, literals and inline test modules."""
    at = 0
    while found := COMMENT_OR_LITERAL.search(text, at):
        end = block_end(text, found.end(), "/*", "*/") if found[0] == "/*" else found.end()
        at = found.start()
        text = f"{text[:at]} {text[end:]}"
    for found in reversed(list(re.finditer(rf"({TEST_ONLY})?\bmod \w+ \{{", text))):
        end = block_end(text, found.end(), "{", "}")
        # In an inline module, the first `super` of a path is still this file.
        inner = re.sub(r"\bsuper::(super::)?", r"\1", text[found.start() : end])
        text = text[: found.start()] + ("" if found[1] else inner) + text[end:]
    return text


def flatten(tree: str) -> Iterator[tuple[str, Names]]:
    """The name and the path of each import in a use-tree. The name of a glob is `*`."""
    prefixes: list[Names] = [()]
    for leaf, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        written, *alias = re.split(r"\sas\s", leaf)
        path = prefixes[-1] + tuple(re.findall(r"\w+|\*", written))
        if mark == "{":
            prefixes.append(path)
        elif written.strip():
            path = path[:-1] if path[-1] == "self" else path
            yield (alias[0].strip() if alias else path[-1]), path
        if mark == "}":
            prefixes.pop()


class Module:
    def __init__(self, file: Path) -> None:
        code = code_of(file.read_text(encoding="utf-8"))
        self.file = file
        self.imports = [entry for tree in USE.findall(code) for entry in flatten(tree)]
        self.defined = set(DEFINITION.findall(code))
        self.test_children = re.findall(rf"{TEST_ONLY}mod (\w+);", code)
        body = re.sub(r"\bmod \w+;", "", USE.sub("", code))
        inline = {tuple(it.split("::")) for it in re.findall(r"(?<![\w.])\w+(?:::\w+)*", body)}
        self.paths = inline | {path for _, path in self.imports}


def load(source: Path) -> dict[Names, Module]:
    """The modules of one crate, by their path from its root."""
    crate = {}
    # Where a crate has both roots, lib.rs comes last and wins.
    for file in sorted(source.rglob("*.rs"), reverse=True):
        parts = file.relative_to(source).with_suffix("").parts
        is_index = parts[-1] == "mod" or parts in [("lib",), ("main",)]
        crate[parts[:-1] if is_index else parts] = Module(file)
    tests = [(*name, child) for name, it in crate.items() for child in it.test_children]
    return {name: it for name, it in crate.items() if all(name[: len(t)] != t for t in tests)}


def definers(
    crate: dict[Names, Module], at: Names, path: Names, seen: tuple[object, ...] = ()
) -> set[Names]:
    """The modules that define the item that `path` names in `at`. Empty for another crate's."""
    if not path or at not in crate or (at, path[0]) in seen:
        return set()
    first, rest = path[0], path[1:]
    keywords = {"crate": (), "self": at, "super": at[:-1]}
    if first in keywords or (rest and (*at, first) in crate):
        return definers(crate, keywords.get(first, (*at, first)), rest, seen)
    if first in crate[at].defined:
        return {at}
    imports = crate[at].imports
    targets = [target + rest for name, target in imports if name == first != "*"]
    targets = targets or [target[:-1] + path for name, target in imports if name == "*"]
    return {it for target in targets for it in definers(crate, at, target, (*seen, (at, first)))}


def circles(crate: dict[Names, Module]) -> Iterator[str]:
    """Describes each group of files that can all reach one another, with the imports in it."""
    uses = {
        name: {it for path in module.paths for it in definers(crate, name, path)} - {name}
        for name, module in crate.items()
    }
    reach = {name: set(used) for name, used in uses.items()}
    for middle in crate:
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]
    groups = {tuple(sorted(it for it in reach[name] if name in reach[it])) for name in crate}
    for group in sorted(groups - {()}):
        edges = [(a, b) for a in group for b in group if b in uses[a]]
        lines = [f"  {crate[a].file} -> {crate[b].file}" for a, b in edges]
        yield "\n".join([f"{len(group)} files import each other in a circle:", *lines])


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    manifest = (root / "Cargo.toml").read_text(encoding="utf-8")
    members = re.findall(r'"(.+?)"', re.findall(r"^members = \[(.*?)\]", manifest, re.M | re.S)[0])
    sources = sorted(source for member in members for source in root.glob(f"{member}/src"))
    found = [circle for source in sources for circle in circles(load(source))]
    for circle in found:
        print(circle)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
