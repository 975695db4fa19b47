-- The keys and policy ('access'), the pins ('lock'), and the lock file as it was last imported ('imported').
CREATE TABLE mcptack_documents (
    name     text PRIMARY KEY,
    revision bigint NOT NULL DEFAULT 0,
    body     bytea
);
INSERT INTO mcptack_documents (name) VALUES ('access'), ('lock'), ('imported');

-- Every lock file that was imported, so that a replica which starts with an old one undoes nothing.
CREATE TABLE mcptack_imports (
    digest      text PRIMARY KEY,
    imported_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE mcptack_sightings (
    name text PRIMARY KEY,
    body bytea NOT NULL
);

-- The texts that log entries refer to.
CREATE TABLE mcptack_definitions (
    digest text PRIMARY KEY,
    body   bytea NOT NULL
);

-- A line is exactly what the log's file would hold. The other columns repeat parts of it, for searching.
CREATE TABLE mcptack_log (
    seq      bigint PRIMARY KEY,
    time     timestamptz NOT NULL,
    eventful boolean NOT NULL,
    line     text NOT NULL
);
CREATE INDEX mcptack_log_eventful ON mcptack_log (seq) WHERE eventful;
CREATE INDEX mcptack_log_time ON mcptack_log USING brin (time);

-- The last link of the chain. Whoever writes to the log or a sighting locks this row.
CREATE TABLE mcptack_log_head (
    one  boolean PRIMARY KEY DEFAULT true CHECK (one),
    seq  bigint NOT NULL,
    hash text NOT NULL
);
INSERT INTO mcptack_log_head (seq, hash) VALUES (0, '');

-- How many of its records each run of a replica has stored, so that one sent twice is stored once.
CREATE TABLE mcptack_writers (
    id     text PRIMARY KEY,
    stored bigint NOT NULL
);
