-- The WITH clause of the queries for records that need a position.
WITH unlocated_records AS NOT MATERIALIZED (
    -- Uses the index `records_unlocated`.
    SELECT * FROM records WHERE place_id IS NULL AND status IS DISTINCT FROM 'CLOSED' AND NOT is_withdrawn
    UNION ALL
    -- Uses the index `places_with_approximate_position`.
    SELECT r.*
    FROM places p JOIN records r ON r.component_id = p.component_id AND r.place_id = p.id
    WHERE p.position_origin = 'APPROXIMATE' AND r.lat IS NULL AND r.details -> 'geocoded' IS NULL
        AND r.status IS DISTINCT FROM 'CLOSED' AND NOT r.is_withdrawn
),
-- A geocoder miss expires after 30 days, because the geocoder adds new buildings.
records_to_geocode AS NOT MATERIALIZED (
    SELECT * FROM unlocated_records r
    WHERE NOT EXISTS (
        SELECT FROM geocoder_misses m
        WHERE (m.source, m.source_id, m.fingerprint) = (r.source, r.source_id, r.fingerprint)
            AND m.missed_at > now() - interval '30 days'
    )
)
