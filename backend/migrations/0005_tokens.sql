-- The tokens that users make for shells, scripts and agents. Revoking one deletes its row.
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    -- Of the secret, which is random, and is stored nowhere.
    hash TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    -- 0 until it is used.
    last_used BIGINT NOT NULL,
    -- The time and the groups of its owner's own last request.
    owner_seen BIGINT NOT NULL,
    owner_groups TEXT NOT NULL,
    UNIQUE (owner, name)
);
