-- +goose Up
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL UNIQUE,
    search_text TEXT NOT NULL, -- case-folded
    created_ms  INTEGER NOT NULL,
    contact_ms  INTEGER NOT NULL,
    last_batch  INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX runs_by_contact ON runs (contact_ms);

-- The truth: the lines that were accepted, as they were sent, in a zstd frame for each post.
CREATE TABLE run_batches (
    run_id  INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number  INTEGER NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (run_id, number)
) STRICT;

-- Rollups and windows are derived from the batches up to last_batch, and rebuilt when their version is another.
CREATE TABLE run_rollups (
    run_id     INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    version    INTEGER NOT NULL,
    last_batch INTEGER NOT NULL,
    headline   TEXT NOT NULL, -- JSON
    content    BLOB NOT NULL
) STRICT;

CREATE TABLE run_windows (
    run_id  INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number  INTEGER NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (run_id, number)
) STRICT;

-- The last figures of a run whose batches and windows have expired, as zstd JSON.
CREATE TABLE run_remains (
    run_id  INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    content BLOB NOT NULL
) STRICT;
