-- $1: the member. $2: the only room to return, or null. $3: the place id that has_place tests, or null.
WITH requested AS (SELECT coalesce((SELECT successor FROM retired_ids WHERE id = $3), $3) AS canonical_id)
SELECT o.id, o.is_personal, o.name, o.description, o.color, o.owner_id, o.created_at,
    (
        SELECT count(DISTINCT coalesce((SELECT successor FROM retired_ids WHERE id = n.place_id), n.place_id))
        FROM pins n WHERE n.room_id = o.id AND n.deleted_at IS NULL
    ) AS pin_count,
    (SELECT count(*) FROM room_members WHERE room_id = o.id) AS member_count,
    EXISTS (
        SELECT FROM pins n WHERE n.room_id = o.id AND n.deleted_at IS NULL AND n.place_id = ANY(
            ARRAY(SELECT id FROM retired_ids WHERE successor = (SELECT canonical_id FROM requested))
            || (SELECT canonical_id FROM requested)
        )
    ) AS has_place
FROM room_members s JOIN rooms o ON o.id = s.room_id
WHERE s.member_id = $1 AND ($2 IS NULL OR o.id = $2)
ORDER BY o.is_personal DESC, o.created_at, o.id
