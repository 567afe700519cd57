-- A memory's id is stored as two integers, `key` and `rest`, which SQLite compares much faster
-- than text or a blob. Each direction of a relation is read from one b-tree with no second lookup:
-- outgoing from the table itself, and incoming from an index that covers every column.
CREATE TABLE IF NOT EXISTS memories (
    key INTEGER NOT NULL,
    rest INTEGER NOT NULL,
    -- SQL never looks inside a memory, and one column is read much faster than six.
    record BLOB NOT NULL,
    PRIMARY KEY (key, rest)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS relations (
    source INTEGER NOT NULL,
    source_rest INTEGER NOT NULL,
    target INTEGER NOT NULL,
    target_rest INTEGER NOT NULL,
    kind INTEGER NOT NULL CHECK (kind BETWEEN 0 AND 3),
    id TEXT NOT NULL UNIQUE,
    reason TEXT,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (source, source_rest, target, target_rest, kind),
    FOREIGN KEY (source, source_rest) REFERENCES memories ON DELETE CASCADE,
    FOREIGN KEY (target, target_rest) REFERENCES memories ON DELETE CASCADE,
    CHECK ((source, source_rest) <> (target, target_rest))
) STRICT, WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS relations_by_target
    ON relations (target, target_rest, source, source_rest, kind, id, reason, created_at);
