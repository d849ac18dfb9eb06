-- Converts the stored English sentences to the JSON forms of Link, LinkReason and StatusReason, which display as the
-- same sentences. Rewrites records, review_pairs and places once each. The parsers use no capturing regular
-- expressions on frequent values, because those are several times slower than string functions.

-- A rewrite rebuilds the table's indexes.
SET LOCAL maintenance_work_mem = '256MB';

-- Parses '<rule>' or '<rule> (<fact>, <fact>)'. Returns null if sentence has neither form.
CREATE FUNCTION parse_evidence(kind text, sentence text) RETURNS json LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    description text := split_part(sentence, ' (', 1);
    facts text := substr(sentence, length(description) + 1);
    rule text := CASE description
        WHEN 'the source reissued the record under another id' THEN 'REISSUED'
        WHEN 'the source lists the same name twice at one address' THEN 'REPEATED_IN_SOURCE'
        WHEN 'equal name at one address' THEN 'EQUAL_NAME_AT_ADDRESS'
        WHEN 'equal name close by' THEN 'EQUAL_NAME_NEARBY'
        WHEN 'same name but for generic words or notes, at one address' THEN 'VARIANT_AT_ADDRESS'
        WHEN 'same name but for generic words or notes, close by' THEN 'VARIANT_NEARBY'
        WHEN 'one name contains the other, at one site' THEN 'CONTAINED_NAME'
        WHEN 'renamed: kind, address and phone all stay' THEN 'RENAMED'
        WHEN 'same name at another address: moved, or a namesake' THEN 'POSSIBLY_MOVED'
        WHEN 'same name, but the branch or part is unclear' THEN 'UNCLEAR_BRANCH'
        WHEN 'similar name at or near one site' THEN 'SIMILAR_NAME'
        WHEN 'different names share a phone' THEN 'SHARED_PHONE'
        WHEN 'a licence of this name is elsewhere in the district' THEN 'LICENCE_ELSEWHERE'
        WHEN 'a licence with another name is at this address' THEN 'LICENCE_AT_ADDRESS'
        WHEN 'different names for a sight or campsite at one point' THEN 'SAME_POINT'
        WHEN 'different kinds of business' THEN 'OTHER_KIND'
        WHEN 'different branches' THEN 'OTHER_BRANCH'
        WHEN 'similar names, but nothing puts them at one site' THEN 'TOO_FAR'
        WHEN 'different names' THEN 'OTHER_NAME'
    END;
BEGIN
    IF facts !~ '^(?: \((?:(?:same building|different addresses|[0-9]+ m apart|same phone|different phones)(?:, )?)+\))?$'
    THEN
        RETURN NULL;
    END IF;
    -- A null rule makes the result null.
    RETURN '{"kind":"' || kind || '","rule":"' || rule || '"'
        || coalesce(',"distanceMetres":' || substring(facts FROM '[1-9][0-9]*|0'), '')
        || CASE
            WHEN facts LIKE '%same building%' THEN ',"sameBuilding":true'
            WHEN facts LIKE '%different addresses%' THEN ',"sameBuilding":false'
            ELSE ''
        END
        || CASE
            WHEN facts LIKE '%same phone%' THEN ',"samePhone":true'
            WHEN facts LIKE '%different phones%' THEN ',"samePhone":false'
            ELSE ''
        END
        || '}';
END $$;

-- Returns null if sentence is not that of a LinkReason.
CREATE FUNCTION parse_link_reason(sentence text) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    decided_prefix CONSTANT text := 'decided by ';
    retained_prefix CONSTANT text := 'kept together by a decision of ';
    legacy_prefix CONSTANT text := 'joined in the adopted database; the rules say: ';
    split_prefix CONSTANT text := 'one place until its licence moved or was renamed; the rules say: ';
    conflict_suffix CONSTANT text := ', but joining them could chain two distinct places';
    blocked_suffix CONSTANT text := ', but a decision holds the two places apart';
BEGIN
    -- An author can end with either suffix, so the prefixes are tested first.
    RETURN CASE
        WHEN starts_with(sentence, decided_prefix) THEN
            ('{"kind":"DECIDED","author":' || to_json(substr(sentence, length(decided_prefix) + 1)) || '}')::json
        WHEN starts_with(sentence, retained_prefix) THEN
            ('{"kind":"RETAINED","author":' || to_json(substr(sentence, length(retained_prefix) + 1)) || '}')::json
        WHEN starts_with(sentence, legacy_prefix) THEN
            parse_evidence('LEGACY', substr(sentence, length(legacy_prefix) + 1))
        WHEN starts_with(sentence, split_prefix) THEN
            parse_evidence('LICENCE_SPLIT', substr(sentence, length(split_prefix) + 1))
        WHEN right(sentence, length(conflict_suffix)) = conflict_suffix THEN
            parse_evidence('TRANSITIVE_CONFLICT', left(sentence, -length(conflict_suffix)))
        WHEN right(sentence, length(blocked_suffix)) = blocked_suffix THEN
            parse_evidence('BLOCKED_BY_DECISION', left(sentence, -length(blocked_suffix)))
        ELSE parse_evidence('MATCHED', sentence)
    END;
END $$;

-- Parses '<source> <id>' to JSON text. A source contains no space; an id is arbitrary text.
CREATE FUNCTION parse_record_key(key text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN '{"source":' || to_json(split_part(key, ' ', 1))
        || ',"id":' || to_json(substr(key, strpos(key, ' ') + 1)) || '}';
END $$;

-- The keys that contain the separator of a link's sentence. parse_link cannot read records during its rewrite.
CREATE TABLE ambiguous_record_keys AS
SELECT component_id, source || ' ' || source_id AS key FROM records WHERE strpos(source_id, ': ') > 0;
CREATE INDEX ON ambiguous_record_keys (component_id);
ANALYZE ambiguous_record_keys;

-- Parses 'with <key>: <reason>', or returns null. The id and the author can both contain ': ', so the key is the
-- longest ambiguous key of the component that a valid reason follows, or else ends at the first separator.
CREATE FUNCTION parse_link(sentence text, link_component_id bigint) RETURNS json LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    body text := substr(sentence, length('with ') + 1);
    target_key text;
BEGIN
    IF split_part(body, ': ', 3) <> '' THEN
        SELECT key INTO target_key FROM ambiguous_record_keys
        WHERE component_id = link_component_id
        AND CASE WHEN starts_with(body, key || ': ') THEN parse_link_reason(substr(body, length(key) + 3)) END IS NOT NULL
        ORDER BY length(key) DESC LIMIT 1;
    END IF;
    target_key := coalesce(target_key, split_part(body, ': ', 1));
    RETURN '{"to":' || parse_record_key(target_key)
        || ',"reason":' || parse_link_reason(substr(body, length(target_key) + 3)) || '}';
END $$;

-- Returns null if sentence is not that of a StatusReason. The noun, 'licence' or 'record', follows from the source.
CREATE FUNCTION parse_status_reason(sentence text) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    body text := substr(sentence, strpos(sentence, ' ') + 1);
    last_word text := split_part(sentence, ' ', -1);
BEGIN
    RETURN CASE
        WHEN sentence LIKE 'open licence in %' THEN '{"kind":"OPEN_LICENCE","source":' || to_json(last_word) || '}'
        WHEN sentence LIKE 'listed by %' THEN '{"kind":"LISTED","source":' || to_json(last_word) || '}'
        WHEN sentence = 'set by a curator' THEN '{"kind":"CURATOR"}'
        WHEN last_word ~ '^[+-]?[0-9]{4,}-[0-9]{2}-[0-9]{2}$' THEN
            '{"kind":"CLOSED","record":' || parse_record_key(left(body, -length(' closed on ' || last_word)))
            || ',"closedOn":"' || last_word || '"}'
        WHEN body LIKE '% is closed' THEN
            '{"kind":"CLOSED","record":' || parse_record_key(left(body, -length(' is closed'))) || '}'
        WHEN body LIKE '% is no longer listed' THEN
            '{"kind":"DELISTED","record":' || parse_record_key(left(body, -length(' is no longer listed'))) || '}'
        WHEN body LIKE '% is suspended' THEN
            '{"kind":"SUSPENDED","record":' || parse_record_key(left(body, -length(' is suspended'))) || '}'
    END;
END $$;

ALTER TABLE records RENAME COLUMN area_code TO district_code;
ALTER TABLE records RENAME COLUMN link_reason TO link;
ALTER TABLE records ALTER COLUMN link TYPE json USING parse_link(link, component_id);

-- The fallbacks apply only to text that no release has stored. Both values are derived, so the next resolution of the
-- component replaces them.
ALTER TABLE review_pairs ALTER COLUMN reason TYPE json
    USING coalesce(parse_link_reason(reason), '{"kind":"MATCHED","rule":"SIMILAR_NAME"}');
ALTER TABLE places ALTER COLUMN status_reason TYPE json
    USING coalesce(parse_status_reason(status_reason), json_build_object('kind', 'LISTED', 'source', sources[1]));

DROP TABLE ambiguous_record_keys;
DROP FUNCTION parse_status_reason, parse_link, parse_record_key, parse_link_reason, parse_evidence;
