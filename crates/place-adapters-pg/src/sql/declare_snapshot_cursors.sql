DECLARE all_places NO SCROLL CURSOR FOR SELECT * FROM places ORDER BY id;

DECLARE all_review_pairs NO SCROLL CURSOR FOR SELECT * FROM review_pairs ORDER BY priority, id;

DECLARE all_links NO SCROLL CURSOR FOR
SELECT r.source, r.source_id, r.name, r.link, r.status IS NOT DISTINCT FROM 'CLOSED' AS is_closed,
    p.id AS place_id, p.status AS place_status
FROM records r LEFT JOIN places p ON p.id = r.place_id
ORDER BY r.source, r.source_id;
