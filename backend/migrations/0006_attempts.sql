-- Each attempt of each run.
CREATE TABLE attempts (
    cluster TEXT NOT NULL,
    run TEXT NOT NULL,
    began BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ended BIGINT NOT NULL,
    -- It grows with each write, so that a replica can read only what is new to it.
    revision BIGINT NOT NULL,
    -- What its failure cost the run. Both are -1 unless it failed, and so is a cost without a price.
    lost_gpu_seconds BIGINT NOT NULL,
    lost_cents BIGINT NOT NULL,
    attempt TEXT NOT NULL,
    PRIMARY KEY (cluster, run, began, number)
);
CREATE INDEX attempts_ended ON attempts (cluster, ended);
CREATE INDEX attempts_revision ON attempts (cluster, revision);
CREATE INDEX attempts_failed ON attempts (cluster, ended, run, lost_gpu_seconds, lost_cents)
    WHERE lost_gpu_seconds >= 0;
