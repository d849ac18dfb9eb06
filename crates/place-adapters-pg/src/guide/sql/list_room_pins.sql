-- Returns the oldest pin of each canonical place in room $1, newest first. $2: the limit, or null. $3: the offset, or null.
-- OFFSET 0 is an optimization fence: only pins up to the end of the page are checked for an older duplicate.
SELECT id, room_id, place_id, created_by, created_at, source_url
FROM (SELECT * FROM pins WHERE room_id = $1 AND deleted_at IS NULL ORDER BY ordinal DESC OFFSET 0) n
WHERE NOT EXISTS (SELECT FROM retired_ids WHERE id = n.place_id OR successor = n.place_id)
    OR n.ordinal = (
        SELECT min(e.ordinal)
        FROM (SELECT coalesce((SELECT successor FROM retired_ids WHERE id = n.place_id), n.place_id)) AS canonical(id),
            unnest(ARRAY(SELECT id FROM retired_ids WHERE successor = canonical.id) || canonical.id) AS equivalent(id),
            LATERAL (
                SELECT ordinal FROM pins WHERE place_id = equivalent.id AND room_id = $1 AND deleted_at IS NULL LIMIT 1
            ) e
    )
ORDER BY ordinal DESC LIMIT $2 OFFSET $3
