-- How far each pool has followed its schedule. Resuming a schedule deletes its row.
CREATE TABLE schedules (
    cluster TEXT NOT NULL,
    -- The pool's uid.
    pool TEXT NOT NULL,
    progress TEXT NOT NULL,
    PRIMARY KEY (cluster, pool)
);
