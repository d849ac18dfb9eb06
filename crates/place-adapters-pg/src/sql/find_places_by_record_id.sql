-- $1: source id.
-- A skip scan: one primary-key lookup per source instead of a full scan.
WITH RECURSIVE sources(source) AS (
    SELECT min(source) FROM records
    UNION ALL
    SELECT (SELECT min(source) FROM records r WHERE r.source > sources.source) FROM sources WHERE source IS NOT NULL
)
SELECT DISTINCT place_id AS id
FROM sources JOIN records USING (source)
WHERE source_id IN ($1, left($1, 7) || ':' || $1) AND place_id IS NOT NULL
