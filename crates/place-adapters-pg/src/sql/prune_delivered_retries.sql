-- $1: the retention in seconds.
DELETE FROM outbox_retries WHERE is_delivered AND greatest(occurred_at, retry_at) < now() - $1 * interval '1 second'
