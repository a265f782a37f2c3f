-- +goose Up
ALTER TABLE reports ADD COLUMN measured_ms INTEGER NOT NULL DEFAULT 0;
-- Whether the sender said when it was measured, so that the bundle's own time does not replace that.
ALTER TABLE reports ADD COLUMN dated INTEGER NOT NULL DEFAULT 0;
UPDATE reports SET measured_ms = created_ms;
CREATE INDEX reports_by_measured ON reports (measured_ms, seq);

-- What a history needs to put each group in its series. A group that lacks a figure still has its row here.
CREATE TABLE report_groups (
    report_id  TEXT NOT NULL REFERENCES reports (id) ON DELETE CASCADE,
    deployment TEXT NOT NULL,
    scenario   TEXT NOT NULL,
    name       TEXT NOT NULL,
    conditions TEXT NOT NULL, -- JSON
    all_failed INTEGER NOT NULL,
    PRIMARY KEY (report_id, deployment, scenario)
) STRICT, WITHOUT ROWID;

INSERT INTO report_groups
SELECT report_id, deployment, scenario, scenario, '{}', max(figure = 'failures' AND value = 1)
FROM figures GROUP BY report_id, deployment, scenario;

-- The first point of each step that an alert has told of.
CREATE TABLE announced_steps (
    report_id  TEXT NOT NULL REFERENCES reports (id) ON DELETE CASCADE,
    figure     TEXT NOT NULL,
    deployment TEXT NOT NULL,
    scenario   TEXT NOT NULL,
    PRIMARY KEY (report_id, figure, deployment, scenario)
) STRICT, WITHOUT ROWID;

-- Alerts wait here until the webhook has taken them.
CREATE TABLE alerts (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL,
    event      TEXT NOT NULL,
    text       TEXT NOT NULL,
    url        TEXT NOT NULL,
    created_ms INTEGER NOT NULL
) STRICT;

-- The query with which a link was made, such as its metric.
ALTER TABLE shares ADD COLUMN view TEXT NOT NULL DEFAULT '';
