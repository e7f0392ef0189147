-- From store format 1 to 2. A new store is made in format 1 and carried forward, so that both kinds are the same.
BEGIN;

ALTER TABLE cases RENAME TO cases_1;
CREATE TABLE cases (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    status TEXT NOT NULL DEFAULT 'reading',
    label TEXT,  -- the current answer, in which the reader overrules the model
    model_label TEXT,
    confidence TEXT,
    urgency INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    outdated INTEGER NOT NULL DEFAULT 0,  -- `label` and `reviewed` must be worked out again from the review
    error TEXT,
    -- The rest is JSON, and lies last so that listing cases does not read it.
    model TEXT NOT NULL,
    review TEXT NOT NULL DEFAULT '{}',
    inputs TEXT NOT NULL,
    scans TEXT NOT NULL DEFAULT '[]'
);
INSERT INTO cases
SELECT id, name, created, status, label, label, confidence, urgency, reviewed, review != '{}', error,
       model, review, inputs, scans
FROM cases_1 ORDER BY rowid;
DROP TABLE cases_1;
CREATE INDEX worklist ON cases (reviewed, urgency);

-- What each archive holds of each case; see archive.py.
CREATE TABLE archived (
    archive TEXT NOT NULL,
    case_id TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (archive, case_id)
);
CREATE INDEX audit_by_case ON audit (case_id, id);

-- Makes the patient tags of this store its own; see stored_scan.py.
CREATE TABLE tag_key (key BLOB NOT NULL);
INSERT INTO tag_key VALUES (randomblob(32));

PRAGMA user_version = 2;
COMMIT;
