-- +goose Up
-- The column of its manifests' durations, where someone chose one for this report.
ALTER TABLE reports ADD COLUMN duration_column TEXT NOT NULL DEFAULT '';
