-- When each item of the inbox began and ended. What is open now is worked out from the clusters.
CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    cluster TEXT NOT NULL,
    is_open BIGINT NOT NULL,
    opened BIGINT NOT NULL,
    -- The last time that it did, or 0. What people did before then no longer holds.
    ended BIGINT NOT NULL,
    item TEXT NOT NULL
);
CREATE INDEX inbox_by_state ON inbox (is_open, ended);

CREATE TABLE inbox_actions (
    item TEXT NOT NULL,
    number BIGINT NOT NULL,
    at BIGINT NOT NULL,
    action TEXT NOT NULL,
    PRIMARY KEY (item, number)
);

-- What each destination is still to be told of an item, or has been told while that is open.
CREATE TABLE outbox (
    destination TEXT NOT NULL,
    item TEXT NOT NULL,
    letter TEXT NOT NULL,
    PRIMARY KEY (destination, item)
);

CREATE TABLE failing_destinations (
    name TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    retry_at BIGINT NOT NULL,
    cause TEXT NOT NULL
);

-- In PostgreSQL, which copy of the database a token was made in.
ALTER TABLE tokens ADD COLUMN home TEXT NOT NULL DEFAULT '';
