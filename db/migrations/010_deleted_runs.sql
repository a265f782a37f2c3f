-- +goose Up
-- Runs that were deleted while their job went on, so that one which comes back can say so.
CREATE TABLE deleted_runs (
    name       TEXT PRIMARY KEY,
    expires_ms INTEGER NOT NULL
) STRICT;
