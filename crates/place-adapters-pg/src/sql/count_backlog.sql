-- $1: the failure count at which an event is stuck. Pruned changes do not count as unread.
SELECT
    last_seq - greatest(last_published_seq, coalesce((SELECT min(seq) - 1 FROM change_log), last_seq)) AS unread_count,
    (SELECT count(*) FROM outbox_retries WHERE NOT is_delivered) AS retry_count,
    (SELECT count(*) FROM outbox_retries WHERE NOT is_delivered AND failure_count >= $1) AS stuck_count
FROM outbox_cursor, change_log_head
