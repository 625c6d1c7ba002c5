-- The writes of others that the guard has let pass. Any replica adds one.
CREATE TABLE admissions (
    cluster TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    -- The same as that of the change which it makes.
    fingerprint TEXT NOT NULL,
    writer TEXT NOT NULL,
    is_exempt BIGINT NOT NULL,
    -- What its audit line says.
    note TEXT NOT NULL,
    -- Both are empty until the watch shows it. Several users can have asked for the same.
    change TEXT NOT NULL DEFAULT '',
    made_by TEXT NOT NULL DEFAULT '',
    owes_line BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (cluster, id)
);
CREATE INDEX admissions_fingerprint ON admissions (cluster, fingerprint);
CREATE INDEX admissions_owing ON admissions (cluster) WHERE owes_line = 1;

ALTER TABLE outside_changes ADD COLUMN fingerprint TEXT NOT NULL DEFAULT '';

-- The writes that the guard has refused: one row for each user, pool and resulting spec.
CREATE TABLE blocked (
    cluster TEXT NOT NULL,
    id TEXT NOT NULL,
    -- A digest of the pool's uid and that spec.
    result TEXT NOT NULL,
    at BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    is_open BIGINT NOT NULL,
    refusal TEXT NOT NULL,
    -- Empty until an admin releases it.
    released TEXT NOT NULL,
    PRIMARY KEY (cluster, id)
);
CREATE INDEX blocked_open ON blocked (cluster, at) WHERE is_open = 1;

-- The changes of others that ended runs or deleted a protected pool. Each is an incident.
CREATE TABLE harms (
    cluster TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    -- Its id in outside_changes.
    change TEXT NOT NULL,
    extent BIGINT NOT NULL,
    harm TEXT NOT NULL,
    -- Any replica writes these three. It is open while its extent is the greater.
    acknowledged_extent BIGINT NOT NULL DEFAULT 0,
    acknowledged_at BIGINT NOT NULL DEFAULT 0,
    acknowledged_by TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (cluster, id)
);
