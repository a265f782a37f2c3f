-- +goose Up
-- What people have said of a report's files since its bundle was packed. Every later reading of the archive uses it.
CREATE TABLE labels (
    report_id TEXT PRIMARY KEY REFERENCES reports (id) ON DELETE CASCADE,
    revision  INTEGER NOT NULL,
    baseline  TEXT NOT NULL, -- the upload's, which can make a deployment of a folder such as run1
    content   TEXT NOT NULL -- a JSON list
) STRICT;
