SELECT id, place_id, source, source_id, linked_at FROM place_source_link ORDER BY place_id, is_primary DESC, id
