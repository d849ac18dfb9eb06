-- Deletes the pins of room $1 whose place id resolves to the canonical id $2.
UPDATE pins SET deleted_at = now()
WHERE room_id = $1 AND place_id = ANY(ARRAY(SELECT id FROM retired_ids WHERE successor = $2) || $2) AND deleted_at IS NULL
