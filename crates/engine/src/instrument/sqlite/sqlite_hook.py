"""Sees the statements of Python's `sqlite3` where the preloaded library does not.

That is so when SQLite is linked in statically, as in the Pythons that uv installs, and when only a
worker's `watch` asks for them. The module's classes are then replaced by subclasses that note each
statement. It imports nothing new as Python starts, since that would move file counts.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

EVENTS = os.environ.get("EVIDENCE_SQLITE_EVENTS")
# Only the preloaded library can open this.
PROBE = "file::memory:?vfs=evidence-probe"
WRITING_VERBS = ("INSERT", "UPDATE", "DELETE", "REPLACE")

listeners: "list[Callable[[str], None]]" = []
# SQLite calls these until the process ends, so they must never be freed.
native_callbacks: "list[object]" = []
is_preloaded = False


def listen(listener: "Callable[[str], None]") -> None:
    """Passes the text of every later statement in this process to `listener`."""
    if not is_preloaded:
        listeners.append(listener)
        return
    import atexit
    import ctypes

    kind = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
    native_callbacks.append(kind(lambda text: listener(text.decode(errors="replace"))))
    slot = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "evidence_sqlite_listener")
    slot.value = ctypes.cast(native_callbacks[-1], ctypes.c_void_p).value  # type: ignore[arg-type]
    atexit.register(setattr, slot, "value", None)


def log(kind: str, text: str) -> None:
    """The format is described in events.rs."""
    if EVENTS:
        sites = sys.modules.get("evidence_sites")
        site = sites.current() if sites else ""
        event = f"{kind} {os.getpid()} 1 {site}\0{text.partition(chr(0))[0]}\0"
        descriptor = os.open(EVENTS, os.O_WRONLY | os.O_APPEND)
        os.pwrite(descriptor, event.encode(errors="replace"), 0)
        os.close(descriptor)


def note(text: str) -> None:
    log("S", text)
    for listener in listeners:
        listener(text)


def replace_classes(native: "Any") -> None:
    connect = native.connect

    def split_script(script: str) -> "Iterator[str]":
        statement = ""
        for piece in script.split(";"):
            statement += piece + ";"
            if native.complete_statement(statement):
                yield statement
                statement = ""

    class Cursor(native.Cursor):
        def _run(self, method: "Any", sql: str, values: object, runs: "list[object]") -> "Any":
            """Notes `sql` for each of `runs`, unless SQLite refused it before it could run."""
            was_open = self.connection.in_transaction
            try:
                return method(sql, values)
            except (native.OperationalError, native.ProgrammingError, TypeError):
                runs.clear()
                raise
            finally:
                is_write = runs and sql.lstrip()[:7].upper().startswith(WRITING_VERBS)
                if is_write and not was_open and self.connection.in_transaction:
                    note(f"BEGIN {self.connection.isolation_level or ''}")
                for _ in runs if runs and sql.strip() else ():
                    note(sql)

        def execute(self, sql: str, parameters: object = (), /) -> "Any":
            return self._run(super().execute, sql, parameters, [None])

        def executemany(self, sql: str, rows: "Iterable[object]", /) -> "Any":
            runs: list[object] = []

            def noting(row: object) -> object:
                runs.append(None)
                return row

            return self._run(super().executemany, sql, map(noting, rows), runs)

        def executescript(self, script: str, /) -> "Any":
            # Since Python 3.12, a connection may leave transactions to the script.
            if getattr(self.connection, "autocommit", -1) == -1:
                self.connection.commit()
            for statement in split_script(script):
                if statement.strip("; \t\r\n"):
                    note(statement)
            return super().executescript(script)

    class Connection(native.Connection):
        def __init__(self, *arguments: object, **options: object) -> None:
            super().__init__(*arguments, **options)
            log("P", "")

        def cursor(self, factory: "Any" = Cursor) -> "Any":
            return super().cursor(factory)

        def execute(self, sql: str, parameters: object = (), /) -> "Any":
            return Connection.cursor(self).execute(sql, parameters)

        def executemany(self, sql: str, rows: "Iterable[object]", /) -> "Any":
            return Connection.cursor(self).executemany(sql, rows)

        def executescript(self, script: str, /) -> "Any":
            return Connection.cursor(self).executescript(script)

        def _end(self, verb: str, method: "Any", *arguments: object) -> "Any":
            was_open = self.in_transaction and getattr(self, "autocommit", -1) is not True
            result = method(*arguments)
            for statement in (verb, "BEGIN")[: was_open * (1 + self.in_transaction)]:
                note(statement)
            return result

        def commit(self) -> "Any":
            return self._end("COMMIT", super().commit)

        def rollback(self) -> "Any":
            return self._end("ROLLBACK", super().rollback)

        def __exit__(self, *error: object) -> "Any":
            return self._end("ROLLBACK" if error[0] else "COMMIT", super().__exit__, *error)

    def connect_noting(*arguments: object, **options: object) -> object:
        # The factory is the sixth parameter.
        if len(arguments) < 6:
            options.setdefault("factory", Connection)
        return connect(*arguments, **options)

    Cursor.__module__ = Connection.__module__ = "sqlite3"
    native.Cursor, native.Connection, native.connect = Cursor, Connection, connect_noting


class ImportWatcher:
    """Finds nothing itself. It acts just before `sqlite3` takes the native module's names."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        global is_preloaded
        if name != "sqlite3" or self.has_acted:
            return
        self.has_acted = True
        native = __import__("_sqlite3")
        try:
            native.connect(PROBE, uri=True).close()
            is_preloaded = True
        except native.OperationalError:
            replace_classes(native)

    has_acted = False


sys.meta_path.insert(0, ImportWatcher())
