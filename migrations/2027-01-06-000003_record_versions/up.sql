ALTER TABLE records
    -- Its whole source was withdrawn as a mistake.
    ADD COLUMN is_retracted boolean NOT NULL DEFAULT false,
    -- The newest source timestamp in the file that supplied the record.
    ADD COLUMN edition timestamp,
    -- The fields that this file supplied, as a bit set. Null stands for all.
    ADD COLUMN supplied_fields integer,
    -- Replaces the two above where several versions supplied the fields.
    ADD COLUMN field_versions json;

-- A timestamp in the future would outrank every later version.
UPDATE records SET modified_at = NULL, fingerprint = 0
WHERE modified_at > now() AT TIME ZONE 'Asia/Seoul' + interval '1 day';
UPDATE records SET details = nullif(details::jsonb - 'dataBaseDate', '{}')::json, fingerprint = 0
WHERE (details ->> 'dataBaseDate')::date > now() AT TIME ZONE 'Asia/Seoul' + interval '1 day';

-- The files are not known. A file covers one province or more, so the province's newest timestamp is the best bound.
-- A withdrawal shows that a newer file was loaded, whose newest row may lie in any province.
UPDATE records r SET edition = dated.edition
FROM (
    SELECT source, source_id, CASE
        WHEN is_withdrawn THEN max(stamp) OVER (PARTITION BY source)
        ELSE max(stamp) OVER (PARTITION BY source, area_code / 1000)
    END AS edition
    FROM records, coalesce(modified_at, (details ->> 'dataBaseDate')::timestamp) AS stamp
    WHERE stamp IS NOT NULL AND details -> 'inherited' IS NULL
) dated
WHERE (r.source, r.source_id) = (dated.source, dated.source_id);

-- What each dated file listed. An unchanged record is not written, so only this shows that a newer file had it.
CREATE TABLE editions (
    source text COLLATE "C" NOT NULL,
    -- The newest source timestamp in the file.
    edition timestamp NOT NULL,
    content_hash bigint NOT NULL,
    -- For a complete load, the areas that it covers.
    extent json,
    -- 20 bytes per row, in order of the first part: the hash of its id, its timestamp, and its fields.
    packed_rows bytea NOT NULL,
    PRIMARY KEY (source, edition, content_hash)
);
ALTER TABLE editions ALTER COLUMN packed_rows SET STORAGE EXTERNAL;

-- Their records wait for the geocoder.
CREATE INDEX places_with_approximate_position ON places (id) WHERE position_origin = 'APPROXIMATE';

-- One row: the version of the rules that derived the stored places.
CREATE TABLE rules_version (
    is_singleton boolean PRIMARY KEY DEFAULT true CHECK (is_singleton),
    version integer NOT NULL,
    -- Decisions before this time were made under version 1.
    version_1_ended_at timestamptz NOT NULL
);
INSERT INTO rules_version
SELECT true, CASE WHEN EXISTS (SELECT FROM records) THEN 1 ELSE 2 END, at + interval '1 microsecond' FROM change_head;

-- Effects of decisions under version 1 that the upgrade could not repair safely.
CREATE TABLE upgrade_findings (
    description text PRIMARY KEY,
    place_ids uuid[] NOT NULL
);
