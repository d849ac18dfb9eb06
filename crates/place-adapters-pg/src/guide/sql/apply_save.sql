-- Pins the places $1 in those of the rooms $2 that member $3 is in, with the source URL $4 and the time $5.
-- Notifies the member once for each place that a room already has.
WITH place AS (
    SELECT DISTINCT ON (p.id) requested.id, ARRAY(SELECT id FROM retired_ids WHERE successor = p.id) || p.id AS ids
    FROM unnest($1) AS requested(id)
    LEFT JOIN retired_ids r ON r.id = requested.id
    JOIN places p ON p.id = coalesce(r.successor, requested.id)
    ORDER BY p.id, requested.id
),
-- One row per room and canonical place, with the id of the room's existing pin, if any.
targets AS (
    SELECT s.room_id, place.id, (
        SELECT n.id FROM unnest(place.ids) AS equivalent(id), LATERAL (
            SELECT id, ordinal FROM pins WHERE place_id = equivalent.id AND room_id = s.room_id AND deleted_at IS NULL LIMIT 1
        ) n
        ORDER BY n.ordinal LIMIT 1
    ) AS pin_id
    FROM place, room_members s WHERE s.room_id = ANY($2) AND s.member_id = $3
),
pinned AS (
    INSERT INTO pins (room_id, place_id, created_by, source_url, created_at)
    SELECT room_id, id, $3, $4, $5 FROM targets WHERE pin_id IS NULL ORDER BY array_position($1, id)
)
INSERT INTO notifications (member_id, place_id, pin_id, created_at)
SELECT DISTINCT ON (id) $3, id, pin_id, $5 FROM targets WHERE pin_id IS NOT NULL
ORDER BY id, array_position($2, room_id)
