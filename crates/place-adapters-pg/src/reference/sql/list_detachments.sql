SELECT id, place_id, source, source_id, detached_by, detached_at FROM place_source_detach ORDER BY id
