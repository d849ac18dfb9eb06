-- $1, $2: key hashes and their component ids.
SELECT key_hash, component_id
FROM unnest($1, $2) AS k(key_hash, component_id)
WHERE NOT EXISTS (SELECT FROM blocking_keys b WHERE (b.key_hash, b.component_id) = (k.key_hash, k.component_id))
