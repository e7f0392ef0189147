-- Store format 1. Never change it: add a script that carries stores forward, and raise FORMAT in database.py.
BEGIN;

CREATE TABLE cases (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    status TEXT NOT NULL DEFAULT 'reading',
    label TEXT,
    confidence TEXT,
    urgency INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    -- The rest is JSON, and lies last so that listing cases does not read it.
    model TEXT NOT NULL,
    review TEXT NOT NULL DEFAULT '{}',
    inputs TEXT NOT NULL,
    scans TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX worklist ON cases (reviewed, urgency);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    action TEXT NOT NULL,
    case_id TEXT NOT NULL,
    client TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE TRIGGER audit_is_not_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_not_cut BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

PRAGMA user_version = 1;
COMMIT;
