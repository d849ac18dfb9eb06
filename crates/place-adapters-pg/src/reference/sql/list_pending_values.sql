SELECT id, place_id, field_name, current_value, new_value, source, detected_at, status,
    coalesce(resolved_by, 'SYSTEM')::text AS resolved_by, coalesce(resolved_at, detected_at) AS resolved_at
FROM place_pending_update ORDER BY id
