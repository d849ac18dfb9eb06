SELECT id, event_id, aggregate_id::uuid AS place_id,
    coalesce((payload ->> 'occurredAt')::timestamp, created_at) AS occurred_at, retry_count, last_error
FROM outbox WHERE published_at IS NULL ORDER BY created_at, id
