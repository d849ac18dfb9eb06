-- $1: the retention in seconds. $2: the maximum row count.
-- committed_at increases with seq, so this deletes only a prefix of the change log.
DELETE FROM change_log
WHERE seq < (SELECT min(seq) FROM change_log) + $2
    AND committed_at < now() - $1 * interval '1 second'
    AND seq <= (SELECT coalesce(last_published_seq, last_seq) FROM outbox_cursor, change_log_head)
