-- +goose Up
-- A revoked token keeps its row, so that revoking the last one does not open the server.
CREATE TABLE tokens (
    hash       BLOB PRIMARY KEY,
    name       TEXT NOT NULL,
    role       TEXT NOT NULL CHECK (role IN ('reader', 'writer', 'admin')),
    created_ms INTEGER NOT NULL,
    used_ms    INTEGER,
    revoked_ms INTEGER
) STRICT;

CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_ms IS NULL;

CREATE TABLE sessions (
    hash       BLOB PRIMARY KEY,
    token_hash BLOB NOT NULL REFERENCES tokens (hash),
    expires_ms INTEGER NOT NULL
) STRICT;

-- A link goes with what it shows. Its token is kept as it is, so that it can be
-- copied again; it opens nothing that this database does not hold.
CREATE TABLE shares (
    token       TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    head_report TEXT REFERENCES reports (id) ON DELETE CASCADE,
    base_report TEXT REFERENCES reports (id) ON DELETE CASCADE,
    head_run    TEXT REFERENCES runs (name) ON DELETE CASCADE,
    base_run    TEXT REFERENCES runs (name) ON DELETE CASCADE,
    created_by  TEXT NOT NULL,
    created_ms  INTEGER NOT NULL,
    expires_ms  INTEGER
) STRICT;
