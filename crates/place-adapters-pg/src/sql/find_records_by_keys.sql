-- $1: source; $2: distinct source ids; $3, $4: the least and the greatest of those ids.
-- On a first import the id range is empty, so the outer WHERE avoids one index lookup per id. With `source_id = ANY`
-- instead of the lateral join, statistics from a small table would cause a scan of the whole source.
SELECT r.*
FROM unnest($2) AS k(id),
    LATERAL (SELECT * FROM records WHERE source = $1 AND source_id = k.id LIMIT 1) r
WHERE (SELECT source_id FROM records WHERE source = $1 AND source_id >= $3 ORDER BY source_id LIMIT 1) <= $4
