-- $1: source; $2: the source id to start after; $3: limit.
SELECT source_id, name, received_at, district_code,
    coalesce(
        modified_at, CASE WHEN details -> 'inherited' IS NULL THEN (details ->> 'dataBaseDate')::timestamp END
    ) AS source_timestamp
FROM records
WHERE source = $1 AND source_id > $2 AND NOT is_withdrawn
ORDER BY source_id
LIMIT $3
