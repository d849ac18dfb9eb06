-- The consumer features. The registry knows nothing of these tables; the triggers at the end follow its changes.

CREATE TABLE members (
    id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL,
    name text NOT NULL,
    -- Null for a member whom the gateway vouches for.
    username text,
    password_hash text,
    webhook_url text,
    lunch_lat double precision,
    lunch_lon double precision,
    digest_due timestamptz
);
CREATE UNIQUE INDEX members_by_username ON members (lower(username));
CREATE INDEX members_by_digest ON members (digest_due) WHERE digest_due IS NOT NULL;

CREATE TABLE sessions (
    token_hash bytea PRIMARY KEY,
    member_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    ends_at timestamptz NOT NULL
);
CREATE INDEX sessions_by_member ON sessions (member_id);

CREATE TABLE rooms (
    id uuid PRIMARY KEY,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz,
    owner_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    is_personal boolean NOT NULL,
    name text NOT NULL,
    description text,
    color text NOT NULL
);
CREATE INDEX rooms_by_owner ON rooms (owner_id);

CREATE TABLE seats (
    room_id uuid REFERENCES rooms ON DELETE CASCADE,
    member_id uuid REFERENCES members ON DELETE CASCADE,
    joined_at timestamptz NOT NULL,
    invite_code text,
    PRIMARY KEY (room_id, member_id)
);
CREATE INDEX seats_by_member ON seats (member_id);
CREATE INDEX seats_by_code ON seats (invite_code) WHERE invite_code IS NOT NULL;

CREATE TABLE pins (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    ordinal bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz,
    room_id uuid NOT NULL REFERENCES rooms ON DELETE CASCADE,
    -- The id that was saved, live or retired.
    place_id uuid NOT NULL,
    created_by uuid REFERENCES members ON DELETE SET NULL,
    source_url text
);
CREATE UNIQUE INDEX pins_by_place ON pins (place_id, room_id) WHERE deleted_at IS NULL;
CREATE INDEX pins_by_room ON pins (room_id, ordinal);
CREATE INDEX pins_by_creator ON pins (created_by);

CREATE TABLE finished_saves (
    id uuid PRIMARY KEY
);

CREATE TABLE notifications (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    ordinal bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL,
    member_id uuid REFERENCES members ON DELETE CASCADE,
    place_id uuid NOT NULL,
    pin_id uuid NOT NULL,
    PRIMARY KEY (member_id, ordinal)
);

CREATE TABLE reviews (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    member_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    -- The id that it was written under, and the live place that this id leads to.
    place_id uuid NOT NULL,
    live_id uuid NOT NULL,
    rate smallint NOT NULL CHECK (rate BETWEEN 1 AND 5),
    -- False while a merge has put a later review by the same member on the same place.
    counts boolean NOT NULL DEFAULT true,
    content text
);
CREATE INDEX reviews_by_place ON reviews (live_id, id);
CREATE INDEX reviews_by_member ON reviews (member_id, live_id);

-- The reviews that count, summed per place: for all time, and from each of the last days on.
CREATE TABLE ratings (
    place_id uuid,
    since date,
    district_code integer,
    count integer NOT NULL,
    sum integer NOT NULL,
    mean double precision GENERATED ALWAYS AS (sum::float8 / nullif(count, 0)) STORED,
    PRIMARY KEY (place_id, since)
);
CREATE INDEX ratings_by_mean ON ratings (since, mean DESC, place_id) WHERE count > 0;
CREATE INDEX ratings_by_district ON ratings (district_code, mean DESC, place_id) WHERE since = '-infinity' AND count > 0;
CREATE INDEX restaurants_by_district ON places (district_code, ordinal) WHERE cuisine IS NOT NULL AND status = 'ACTIVE';

CREATE FUNCTION keep_ratings() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    added reviews[];
    removed reviews[];
BEGIN
    IF TG_OP <> 'DELETE' THEN added := ARRAY(SELECT ROW(r.*)::reviews FROM new_rows r WHERE counts); END IF;
    IF TG_OP <> 'INSERT' THEN removed := ARRAY(SELECT ROW(r.*)::reviews FROM old_rows r WHERE counts); END IF;
    -- In key order, so that writers never deadlock. A review is in the week that starts on its day or up to 7 before.
    INSERT INTO ratings AS r (place_id, since, district_code, count, sum)
    SELECT live_id, since, (SELECT district_code FROM places WHERE id = live_id), sum(sign), sum(sign * rate)
    FROM (SELECT *, 1 AS sign FROM unnest(added) UNION ALL SELECT *, -1 FROM unnest(removed)) change,
        LATERAL (SELECT date '-infinity' UNION ALL
            SELECT (created_at AT TIME ZONE 'Asia/Seoul')::date - back FROM generate_series(0, 7) back) w(since)
    WHERE since = '-infinity' OR since >= current_date - 9
    GROUP BY live_id, since ORDER BY live_id, since
    ON CONFLICT (place_id, since) DO UPDATE
    SET count = r.count + excluded.count, sum = r.sum + excluded.sum, district_code = excluded.district_code;
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON reviews REFERENCING NEW TABLE new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION keep_ratings();
CREATE TRIGGER changed AFTER UPDATE ON reviews REFERENCING OLD TABLE old_rows NEW TABLE new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION keep_ratings();
CREATE TRIGGER removed AFTER DELETE ON reviews REFERENCING OLD TABLE old_rows
    FOR EACH STATEMENT EXECUTE FUNCTION keep_ratings();

CREATE FUNCTION count_latest_reviews(place uuid, author uuid) RETURNS void LANGUAGE sql AS $$
    UPDATE reviews r SET counts = NOT counts
    WHERE live_id = place AND (author IS NULL OR member_id = author) AND counts = EXISTS (
        SELECT FROM reviews later WHERE later.member_id = r.member_id AND later.live_id = place AND later.id > r.id
    )
$$;

-- Review writes hold the advisory lock 'reviews' shared. The registry takes it only while it commits, so each review
-- is either seen here or written after the merge.
CREATE FUNCTION follow_merge() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    moved uuid := coalesce(NEW.id, OLD.id);
    former uuid := coalesce(OLD.successor, moved);
    live uuid := coalesce((SELECT successor FROM retired_ids WHERE id = moved), moved);
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('reviews'));
    IF EXISTS (SELECT FROM reviews WHERE live_id = former AND place_id = moved) THEN
        UPDATE reviews SET live_id = live WHERE live_id = former AND place_id = moved;
        PERFORM count_latest_reviews(former, NULL), count_latest_reviews(live, NULL);
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER reviews_follow AFTER INSERT OR UPDATE OR DELETE ON retired_ids
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION follow_merge();

CREATE FUNCTION follow_move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('reviews'));
    UPDATE ratings SET district_code = NEW.district_code WHERE place_id = NEW.id;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER ratings_follow AFTER UPDATE OF district_code ON places
    INITIALLY DEFERRED FOR EACH ROW WHEN (OLD.district_code IS DISTINCT FROM NEW.district_code)
    EXECUTE FUNCTION follow_move();
