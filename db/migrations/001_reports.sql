-- +goose Up
CREATE TABLE reports (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    hash        TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    named       INTEGER NOT NULL, -- whether someone chose the name
    tags        TEXT NOT NULL, -- each between newlines
    search_text TEXT NOT NULL, -- name and tags, case-folded, since SQLite folds only ASCII
    file_name   TEXT NOT NULL,
    size        INTEGER NOT NULL,
    created_ms  INTEGER NOT NULL,
    archived_ms INTEGER, -- when the archive last came; NULL once it has expired
    uploaded_by TEXT NOT NULL DEFAULT '',
    status      TEXT NOT NULL DEFAULT 'queued' CHECK (status IN ('queued', 'processing', 'ready', 'failed')),
    attempts    INTEGER NOT NULL DEFAULT 0,
    error       TEXT NOT NULL DEFAULT '',
    note        TEXT NOT NULL DEFAULT '',
    verdict     TEXT -- JSON
) STRICT;

CREATE INDEX reports_by_archive ON reports (archived_ms);
CREATE INDEX reports_by_status ON reports (status, seq);

-- Facts and attachments are gzipped, and kept apart so that listing reports reads none of them.
CREATE TABLE facts (
    report_id TEXT PRIMARY KEY REFERENCES reports (id) ON DELETE CASCADE,
    version   INTEGER NOT NULL,
    content   BLOB NOT NULL
) STRICT;

CREATE TABLE attachments (
    report_id TEXT NOT NULL REFERENCES reports (id) ON DELETE CASCADE,
    name      TEXT NOT NULL,
    content   BLOB NOT NULL,
    PRIMARY KEY (report_id, name)
) STRICT;

-- A few figures of each group, so that a history reads no facts.
CREATE TABLE figures (
    report_id  TEXT NOT NULL REFERENCES reports (id) ON DELETE CASCADE,
    figure     TEXT NOT NULL,
    deployment TEXT NOT NULL,
    scenario   TEXT NOT NULL,
    value      REAL NOT NULL,
    PRIMARY KEY (report_id, figure, deployment, scenario)
) STRICT, WITHOUT ROWID;
