-- +goose Up
-- What the webhook was last told of a run, so that a restart of the server tells it nothing twice.
CREATE TABLE announced_runs (
    run_id       INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    trouble      TEXT NOT NULL, -- 'stalled' or 'silent' until the all-clear, else ''
    failed_at_ns INTEGER NOT NULL -- of the last failure that was announced, or 0
) STRICT;
