-- $1: commit time; $2: last sequence number; $3: last component id; $4: the channel to notify.
UPDATE change_log_head SET committed_at = $1, last_seq = $2, last_component_id = $3
RETURNING pg_notify($4, last_seq::text)
