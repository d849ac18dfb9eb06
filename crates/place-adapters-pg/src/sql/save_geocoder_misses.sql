-- $1, $2: the sources and source ids of the records.
INSERT INTO geocoder_misses (source, source_id, fingerprint, missed_at)
SELECT source, source_id, fingerprint, now()
FROM unnest($1, $2) AS k(source, source_id) JOIN records USING (source, source_id)
ON CONFLICT (source, source_id) DO UPDATE SET fingerprint = excluded.fingerprint, missed_at = excluded.missed_at
