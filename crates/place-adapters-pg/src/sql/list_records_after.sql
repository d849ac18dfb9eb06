-- $1, $2: the source and source id to start after; $3: limit.
SELECT * FROM records WHERE (source, source_id) > ($1, $2) ORDER BY source, source_id LIMIT $3
