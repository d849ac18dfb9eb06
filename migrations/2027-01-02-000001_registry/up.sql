CREATE EXTENSION IF NOT EXISTS postgis;

-- One row. Every transaction that changes places locks it first, so there is one writer at a time.
CREATE TABLE change_head (
    is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    last_seq bigint NOT NULL,
    last_cluster bigint NOT NULL,
    at timestamptz NOT NULL
);
INSERT INTO change_head VALUES (true, 0, 0, now());

-- What was said: records and decisions. A cluster is a set of records that are resolved together.

CREATE TABLE records (
    cluster bigint NOT NULL,
    fingerprint bigint NOT NULL,
    received_at timestamptz NOT NULL,
    -- The source's own timestamp, in Seoul time.
    modified_at timestamp,
    lat double precision,
    lon double precision,
    permitted_on date,
    closed_on date,
    area_code integer,
    is_withdrawn boolean NOT NULL,
    position_repaired boolean NOT NULL,
    place_id uuid,
    adopted_link_id uuid,
    source text COLLATE "C" NOT NULL,
    source_id text COLLATE "C" NOT NULL,
    -- Every id ever issued is anchored to exactly one record.
    anchored_ids uuid[],
    link_reason text,
    name text NOT NULL,
    status text,
    position_origin text,
    address_road text,
    address_jibun text,
    sido_name text,
    lcls1 text,
    lcls2 text,
    lcls3 text,
    tel text,
    -- The descriptive fields, which licences lack.
    details json,
    PRIMARY KEY (source, source_id)
);
CREATE INDEX records_by_cluster ON records (cluster);
CREATE INDEX records_unlocated ON records (source, source_id) 
    WHERE place_id IS NULL AND status IS DISTINCT FROM 'CLOSED' AND NOT is_withdrawn;

CREATE TABLE decisions (
    id uuid PRIMARY KEY,
    -- Null once undone.
    cluster bigint,
    made_at timestamptz NOT NULL,
    author text NOT NULL,
    ruling json NOT NULL,
    places uuid[] NOT NULL,
    undone_at timestamptz,
    undone_by text
);
CREATE INDEX decisions_by_cluster ON decisions (cluster) WHERE cluster IS NOT NULL;
CREATE INDEX decisions_by_place ON decisions USING gin (places);

-- What is derived.

-- Hashes of addresses, phones and names, by which a new record finds the clusters it could join.
CREATE TABLE match_keys (
    key bigint NOT NULL,
    cluster bigint NOT NULL
);
CREATE INDEX match_keys_by_key ON match_keys (key);

CREATE TABLE places (
    id uuid PRIMARY KEY,
    cluster bigint NOT NULL,
    -- Its number in the static feed.
    ordinal bigint GENERATED ALWAYS AS IDENTITY,
    updated_at timestamptz NOT NULL,
    data_base_date date,
    district_code integer,
    sido_code smallint,
    supply_point boolean NOT NULL,
    position_repaired boolean NOT NULL,
    position geometry(Point, 4326) NOT NULL,
    position_origin text NOT NULL,
    name text NOT NULL,
    -- The name and aliases without spacing, punctuation and case.
    search_text text COLLATE "C" NOT NULL,
    place_type text NOT NULL,
    cuisine text,
    status text NOT NULL,
    status_reason text NOT NULL,
    sources text[] NOT NULL,
    aliases text[],
    facilities text[],
    address_road text,
    address_jibun text,
    district_name text,
    tel text,
    tel_source text,
    homepage text,
    reservation_url text,
    image_url text,
    image_licence text,
    overview text,
    business_hours text,
    closed_days text
);
CREATE INDEX places_by_ordinal ON places (ordinal);
CREATE INDEX places_by_position ON places USING gist (geography(position));
CREATE INDEX places_shuffled ON places (uuid_hash(id));

-- What a search can ask of a place. Hangul syllables are many, so single characters narrow a name down well.
CREATE FUNCTION place_terms(
    search_text text, place_type text, cuisine text, status text, facilities text[],
    sido smallint, district integer, district_name text
) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN string_to_array(search_text, NULL) || facilities || array_remove(ARRAY[
    'place_type ' || place_type, 'cuisine ' || cuisine, 'status ' || nullif(status, 'ACTIVE'),
    'area ' || sido::text, 'area ' || district::text, 'area ' || split_part(district_name, ' ', 1),
    -- A borough is also found by its own name, and by its city's code.
    'area ' || nullif(split_part(district_name, ' ', 2), ''),
    CASE WHEN district_name LIKE '% %' THEN 'area ' || (district / 10 * 10)::text END
], NULL);
CREATE INDEX places_by_term ON places USING gin (
    place_terms(search_text, place_type, cuisine, status, facilities, sido_code, district_code, district_name)
) WITH (gin_pending_list_limit = 2048);

-- An id is either in places or here, and a successor is always in places.
CREATE TABLE retired_ids (
    id uuid PRIMARY KEY,
    successor uuid NOT NULL,
    updated_at timestamptz NOT NULL
);
CREATE INDEX retired_ids_by_successor ON retired_ids (successor);

CREATE TABLE doubts (
    id uuid PRIMARY KEY,
    cluster bigint NOT NULL,
    rank integer NOT NULL,
    place_a uuid NOT NULL,
    place_b uuid NOT NULL,
    source_a text NOT NULL,
    source_id_a text NOT NULL,
    name_a text NOT NULL,
    source_b text NOT NULL,
    source_id_b text NOT NULL,
    name_b text NOT NULL,
    reason text NOT NULL
);
CREATE INDEX doubts_by_cluster ON doubts (cluster);
CREATE INDEX doubts_by_rank ON doubts (rank, id);

CREATE TABLE pending_values (
    id uuid PRIMARY KEY,
    -- Null once approved or rejected.
    cluster bigint,
    detected_at timestamptz NOT NULL,
    place_id uuid NOT NULL,
    field text NOT NULL,
    value json NOT NULL,
    current_text text,
    source text NOT NULL
);
CREATE INDEX pending_values_by_cluster ON pending_values (cluster) WHERE cluster IS NOT NULL;
CREATE INDEX pending_values_by_age ON pending_values (detected_at DESC, id DESC) WHERE cluster IS NOT NULL;

-- The change log. Numbers have no gaps and become visible in order, because of the lock on change_head.

CREATE TABLE changes (
    seq bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    event_id uuid NOT NULL,
    place_id uuid NOT NULL,
    successor uuid,
    kind text NOT NULL,
    fields text[]
);
CREATE INDEX changes_by_place ON changes (place_id);

CREATE TABLE relay (
    is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    -- The last change that was published or moved to held_events. Null until a relay has run.
    position bigint
);
INSERT INTO relay VALUES (true, NULL);

CREATE TABLE held_events (
    id uuid PRIMARY KEY,
    ordinal bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    retry_at timestamptz NOT NULL,
    event_id uuid NOT NULL,
    place_id uuid NOT NULL,
    refusals integer NOT NULL,
    is_delivered boolean NOT NULL,
    last_error text
);
CREATE INDEX held_events_by_retry ON held_events (retry_at) WHERE NOT is_delivered;
CREATE INDEX held_events_by_place ON held_events (place_id, ordinal) WHERE NOT is_delivered;

-- What instances share.

CREATE TABLE geocoder_misses (
    source text COLLATE "C" NOT NULL,
    source_id text COLLATE "C" NOT NULL,
    fingerprint bigint NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (source, source_id)
);

CREATE TABLE leases (
    job text PRIMARY KEY,
    ends_at timestamptz NOT NULL
);

CREATE TABLE secrets (
    name text PRIMARY KEY,
    value text NOT NULL
);

CREATE TABLE bookmarks (
    job text PRIMARY KEY,
    bookmark text NOT NULL
);

CREATE TABLE attempts (
    key text PRIMARY KEY,
    count integer NOT NULL,
    ends_at timestamptz NOT NULL
);

-- Each source's last load that wrote or rejected something.
CREATE TABLE loads (
    source text PRIMARY KEY,
    at timestamptz NOT NULL,
    summary json NOT NULL,
    rejections text[] NOT NULL
);
