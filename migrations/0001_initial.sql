-- One schema serves SQLite and Postgres, so it uses only TEXT, BIGINT and BYTEA.
-- Times are milliseconds since the epoch. `sealed` is encrypted under the key named by `key_id`.

-- Clients, sign-ins under way, grants and tokens. Deleting a grant deletes its tokens.
CREATE TABLE records (
    id            TEXT PRIMARY KEY,
    parent_id     TEXT REFERENCES records (id) ON DELETE CASCADE,
    owner         TEXT,
    revision      BIGINT NOT NULL,
    expires_at_ms BIGINT NOT NULL,
    key_id        TEXT NOT NULL,
    sealed        BYTEA NOT NULL
);
CREATE INDEX records_by_parent ON records (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX records_by_expiry ON records (expires_at_ms);

-- A file's bytes, in chunks. A copy never changes.
CREATE TABLE copies (
    id            TEXT PRIMARY KEY,
    owner         TEXT NOT NULL,
    size_bytes    BIGINT NOT NULL,
    created_at_ms BIGINT NOT NULL
);

CREATE TABLE chunks (
    id       TEXT PRIMARY KEY,
    copy_id  TEXT NOT NULL REFERENCES copies (id) ON DELETE CASCADE,
    key_id   TEXT NOT NULL,
    sealed   BYTEA NOT NULL
);
CREATE INDEX chunks_by_copy ON chunks (copy_id);

-- One row for each person and file. The foreign keys keep a copy alive while a checkout needs it.
CREATE TABLE checkouts (
    id              TEXT PRIMARY KEY,
    owner           TEXT NOT NULL,
    revision        BIGINT NOT NULL,
    base_copy_id    TEXT REFERENCES copies (id),
    working_copy_id TEXT REFERENCES copies (id),
    -- Set only once the work is saved.
    expires_at_ms   BIGINT,
    key_id          TEXT NOT NULL,
    sealed          BYTEA NOT NULL
);
CREATE INDEX checkouts_by_owner ON checkouts (owner);
CREATE INDEX checkouts_by_base_copy ON checkouts (base_copy_id);
CREATE INDEX checkouts_by_working_copy ON checkouts (working_copy_id);
