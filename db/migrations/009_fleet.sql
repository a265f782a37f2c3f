-- +goose Up
-- A request to trace some steps of a live run, and what came of it.
CREATE TABLE profiles (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id     INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    status     TEXT NOT NULL CHECK (status IN ('waiting', 'packing', 'done', 'failed')),
    steps      INTEGER NOT NULL,
    ranks      TEXT NOT NULL, -- JSON: those that were asked
    asked_by   TEXT NOT NULL,
    asked_ms   INTEGER NOT NULL,
    round      INTEGER NOT NULL, -- it rises when a rank hears too late, and later steps are chosen
    round_ms   INTEGER NOT NULL,
    first_step INTEGER NOT NULL,
    allowed_ms INTEGER NOT NULL, -- how long the round may take
    problem    TEXT NOT NULL DEFAULT '',
    report_id  TEXT REFERENCES reports (id) ON DELETE SET NULL
) STRICT;

CREATE INDEX profiles_by_run ON profiles (run_id);
CREATE INDEX profiles_by_report ON profiles (report_id);
CREATE UNIQUE INDEX one_open_profile ON profiles (run_id) WHERE status IN ('waiting', 'packing');

-- Each rank's answer in the present round. A trace stays here, gzipped, until the report's archive is safe.
CREATE TABLE profile_answers (
    profile_id INTEGER NOT NULL REFERENCES profiles (id) ON DELETE CASCADE,
    rank       INTEGER NOT NULL,
    outcome    TEXT NOT NULL,
    detail     TEXT NOT NULL,
    trace      BLOB,
    PRIMARY KEY (profile_id, rank)
) STRICT;

-- What filters and the usage page need of each run, so that they open none. It is derived from the batches
-- up to last_batch, and made again when there are more, or when its version is another.
CREATE TABLE run_ledger (
    run_id     INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    version    INTEGER NOT NULL,
    last_batch INTEGER NOT NULL,
    status     TEXT NOT NULL,
    tags       TEXT NOT NULL, -- each between newlines
    start_ms   INTEGER NOT NULL,
    end_ms     INTEGER NOT NULL,
    charge     TEXT NOT NULL -- JSON
) STRICT;
