-- The journal.

CREATE TABLE actions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    call        TEXT,             -- digest of the session and the client's call id
    kind        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    session     TEXT NOT NULL,
    subagent    TEXT,
    prompt      INTEGER,
    cwd         BLOB NOT NULL,
    project     BLOB NOT NULL,
    command     TEXT NOT NULL,
    description TEXT,
    effect      TEXT NOT NULL,
    reasons     TEXT NOT NULL,    -- JSON
    started_at  INTEGER NOT NULL, -- milliseconds since 1970
    ended_at    INTEGER,
    duration_ms INTEGER,
    ending      TEXT NOT NULL,
    status      INTEGER,
    gaps        TEXT,             -- JSON, or NULL for none
    counts      TEXT,             -- JSON, or NULL if nothing changed
    destroys    INTEGER NOT NULL,
    pin         TEXT
);
CREATE UNIQUE INDEX actions_by_call ON actions (call, started_at) WHERE call IS NOT NULL;
CREATE INDEX actions_by_session ON actions (session);
CREATE INDEX actions_by_project ON actions (project);
CREATE INDEX changing_actions_by_end ON actions (ended_at) WHERE counts IS NOT NULL;
CREATE INDEX destroying_actions ON actions (id, project) WHERE destroys;

CREATE TABLE prompts (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    at      INTEGER NOT NULL,
    text    TEXT NOT NULL,
    UNIQUE (session, at)
);

-- A row is replaced, never updated, so that its id tells cleanup what is new.
CREATE TABLE changes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    action    INTEGER NOT NULL,
    path      BLOB,
    subject   BLOB,             -- postcard, or NULL if the subject is just the path
    before    BLOB NOT NULL,    -- postcard
    after     BLOB NOT NULL,    -- postcard
    kind      TEXT NOT NULL,
    named     INTEGER NOT NULL,
    uncertain INTEGER NOT NULL
);
CREATE INDEX changes_by_action ON changes (action);
CREATE INDEX changes_by_path ON changes (path, action);

-- The snapshot of an action whose changes are not final yet.
CREATE TABLE watches (action INTEGER PRIMARY KEY, snapshot BLOB NOT NULL);

-- `action` took back `target`: all of it that could be, if `whole`.
CREATE TABLE reverts (
    target INTEGER NOT NULL,
    action INTEGER NOT NULL,
    whole  INTEGER NOT NULL,
    PRIMARY KEY (target, action)
) WITHOUT ROWID;
CREATE INDEX reverts_by_action ON reverts (action);

-- The restore that has started and not ended. The restore lock allows only one.
CREATE TABLE intents (id INTEGER PRIMARY KEY CHECK (id = 1), action INTEGER, progress BLOB NOT NULL);

-- Hook calls that led to no action.
CREATE TABLE troubles (at INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (at, text)) WITHOUT ROWID;

-- The content.

-- With no pack, `offset` is an id in inline_objects.
CREATE TABLE objects (hash BLOB PRIMARY KEY, pack INTEGER, offset INTEGER NOT NULL, size INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE inline_objects (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
CREATE TABLE pages (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);

-- Caches. Any row may be dropped at any time.

CREATE TABLE folders (path BLOB PRIMARY KEY, page INTEGER NOT NULL, stamp BLOB) WITHOUT ROWID;
CREATE TABLE scanned_roots (path BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
-- With no hash, reading it ran out of time.
CREATE TABLE large_files (stamp BLOB PRIMARY KEY, path BLOB NOT NULL, hash BLOB, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE git_reads (file BLOB PRIMARY KEY, fingerprint BLOB NOT NULL, answer BLOB NOT NULL) WITHOUT ROWID;
