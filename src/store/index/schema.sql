-- The index. All but the caches and the troubles can be made again from the log and the packs.
-- A column named `sealed` holds a record and its checksum. Times are milliseconds.

-- One row: how far the log has been applied, and the store's clock.
CREATE TABLE IF NOT EXISTS state (
    generation   INTEGER NOT NULL,
    applied      INTEGER NOT NULL,
    commits      INTEGER NOT NULL,
    now          INTEGER NOT NULL,
    wall         INTEGER NOT NULL,
    highest_wall INTEGER NOT NULL,
    uptime       INTEGER NOT NULL,
    upgrading    INTEGER NOT NULL, -- the upgrade from an older format has not been finished
    forgotten    INTEGER NOT NULL  -- the next cleanup must leave no byte of what is erased
);

-- The journal.

CREATE TABLE IF NOT EXISTS actions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    call       TEXT,
    prompt     INTEGER,
    heard_at   INTEGER NOT NULL, -- on the store's clock
    pin        TEXT,
    revision   INTEGER NOT NULL, -- state.commits when its changes were last written
    changes    INTEGER NOT NULL, -- how many it has, so that a damaged page cannot hide the last of them
    -- These repeat what the record says, for searching.
    kind       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    session    TEXT NOT NULL,
    project    BLOB NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER,
    is_open    INTEGER NOT NULL,
    has_gaps   INTEGER NOT NULL,
    changed    INTEGER NOT NULL,
    deletes    INTEGER NOT NULL,
    destroys   INTEGER NOT NULL,
    only_copies INTEGER NOT NULL,
    words      TEXT NOT NULL,    -- the command and the description, in lower case
    turn       INTEGER NOT NULL, -- counts the ends of actions with changes; 0 until its own
    sealed     BLOB NOT NULL,
    holds      INTEGER NOT NULL,
    weight     INTEGER NOT NULL  -- no less than the bytes that its changes and their content take
);
CREATE INDEX IF NOT EXISTS actions_of_calls ON actions (call, started_at) WHERE call IS NOT NULL;
CREATE INDEX IF NOT EXISTS actions_of_sessions ON actions (session);
CREATE INDEX IF NOT EXISTS actions_of_projects ON actions (project);
CREATE INDEX IF NOT EXISTS actions_by_turn ON actions (turn) WHERE turn > 0;
CREATE INDEX IF NOT EXISTS actions_that_hold ON actions (id) WHERE holds;
CREATE INDEX IF NOT EXISTS actions_that_destroy ON actions (id, project) WHERE destroys;
CREATE INDEX IF NOT EXISTS actions_with_only_copies ON actions (id) WHERE only_copies;
CREATE INDEX IF NOT EXISTS actions_of_note ON actions (id) WHERE pin IS NOT NULL OR has_gaps OR weight >= 100000;

CREATE TABLE IF NOT EXISTS prompts (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    at      INTEGER NOT NULL,
    text    TEXT NOT NULL,
    UNIQUE (session, at)
);

CREATE TABLE IF NOT EXISTS changes (
    action   INTEGER NOT NULL, -- negated for what others changed while the action was open
    place    INTEGER NOT NULL, -- in the order of the subjects
    path     BLOB,
    subject  BLOB,             -- NULL if the subject is just the path
    record   BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    only_copy INTEGER NOT NULL, -- repeats what the record says
    PRIMARY KEY (action, place)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS changes_of_subjects ON changes (path, subject);
CREATE INDEX IF NOT EXISTS changes_of_only_copies ON changes (action) WHERE only_copy;

-- The snapshot of an action whose changes are not final yet.
CREATE TABLE IF NOT EXISTS open_snapshots (action INTEGER PRIMARY KEY, sealed BLOB NOT NULL);

-- `action` took back `target`: all of it that could be, if `whole`.
CREATE TABLE IF NOT EXISTS reverts (
    target INTEGER NOT NULL,
    action INTEGER NOT NULL,
    whole  INTEGER NOT NULL,
    PRIMARY KEY (target, action)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS reverts_by_action ON reverts (action);

-- The restore that has started and not ended. The restore lock allows only one.
CREATE TABLE IF NOT EXISTS intent (id INTEGER PRIMARY KEY CHECK (id = 1), action INTEGER, sealed BLOB NOT NULL);

-- Hook calls that led to no action.
CREATE TABLE IF NOT EXISTS troubles (at INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (at, text)) WITHOUT ROWID;

-- The content.

CREATE TABLE IF NOT EXISTS objects (
    hash   BLOB PRIMARY KEY,
    pack   INTEGER,                    -- with none, `offset` is an id in inline_objects
    offset INTEGER NOT NULL,
    size   INTEGER NOT NULL,
    form   INTEGER NOT NULL DEFAULT 0,
    stored INTEGER                     -- the bytes that it takes, or NULL if that is its size
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS inline_objects (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS evicted (hash BLOB PRIMARY KEY) WITHOUT ROWID;

-- Caches. Any row may be dropped at any time.

CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, page INTEGER NOT NULL, stamp BLOB) WITHOUT ROWID;
-- Where the last scan of a watched project left off. No row may outlive any page or object.
CREATE TABLE IF NOT EXISTS baselines (root BLOB PRIMARY KEY, hash BLOB NOT NULL, bytes BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS scanned_roots (path BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
-- With no hash, reading it ran out of time. With no `added`, it was copied whole.
CREATE TABLE IF NOT EXISTS large_files (
    stamp BLOB PRIMARY KEY,
    path  BLOB NOT NULL,
    hash  BLOB,
    at    INTEGER NOT NULL,
    added INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS readings (file BLOB PRIMARY KEY, fingerprint BLOB NOT NULL, sealed BLOB NOT NULL) WITHOUT ROWID;
