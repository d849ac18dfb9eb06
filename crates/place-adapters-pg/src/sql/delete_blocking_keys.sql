-- $1, $2: key hashes and their component ids.
DELETE FROM blocking_keys b
USING unnest($1, $2) AS k(key_hash, component_id)
WHERE (b.key_hash, b.component_id) = (k.key_hash, k.component_id)
