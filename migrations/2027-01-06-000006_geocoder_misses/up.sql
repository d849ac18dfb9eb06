-- Release 0.1.0 stored Kakao's temporary errors as misses. No column tells them from true misses, so all of these
-- records are geocoded again.
DELETE FROM geocoder_misses;

-- Until now, only a purge of geocoded points made a position approximate. Those records are not asked for again.
INSERT INTO geocoder_misses (source, source_id, fingerprint, at)
SELECT r.source, r.source_id, r.fingerprint, 'infinity'
FROM places p JOIN records r ON r.cluster = p.cluster AND r.place_id = p.id
WHERE p.position_origin = 'APPROXIMATE';
