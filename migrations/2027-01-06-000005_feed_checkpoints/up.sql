-- One row: the change that precedes the oldest row of changes. A feed checkpoint names a change by its number and
-- event id, and must stay verifiable when the log has been pruned up to that change, or is empty.
CREATE TABLE last_pruned_change (
    is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    seq bigint NOT NULL,
    event_id uuid NOT NULL
);

CREATE FUNCTION record_last_pruned_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE last_pruned_change l SET seq = newest.seq, event_id = newest.event_id
    FROM (SELECT seq, event_id FROM pruned ORDER BY seq DESC LIMIT 1) newest
    WHERE newest.seq > l.seq;
    RETURN NULL;
END
$$;

-- Before the INSERT, because its lock keeps a running instance from pruning in between.
CREATE TRIGGER record_last_pruned_change AFTER DELETE ON changes REFERENCING OLD TABLE AS pruned
    FOR EACH STATEMENT EXECUTE FUNCTION record_last_pruned_change();

-- The event id of a change that is already pruned is unknown. A random one identifies this database as well.
INSERT INTO last_pruned_change
SELECT true, coalesce((SELECT min(seq) - 1 FROM changes), last_seq), gen_random_uuid() FROM change_head;
