-- The columns of the reference service's schema that adoption reads, with invented rows. Ids end in a row's number.
CREATE FUNCTION id(n int) RETURNS uuid RETURN ('01900000-0000-7000-8000-' || lpad(n::text, 12, '0'))::uuid;
CREATE TABLE flyway_schema_history AS SELECT '27'::varchar(50) AS version, true AS success;

CREATE TABLE place (
    id uuid PRIMARY KEY, name varchar(200), address_road varchar(300), lat numeric(10, 7), tel varchar(30),
    tel_source varchar(16), admin_locked boolean, lon numeric(10, 7) DEFAULT 127, address_jibun varchar(300),
    sido_code varchar(2) DEFAULT '11', coord_source varchar(10) DEFAULT 'ORIGINAL', lcls1 varchar(100), lcls2 varchar(30),
    lcls3 varchar(30), place_type varchar(12) DEFAULT 'PARK', homepage text DEFAULT '정보없음', reservation_url text,
    image_url text, cpyrht_div_cd varchar(10), overview text, business_hours varchar(600), closed_days varchar(200),
    status varchar(10) DEFAULT 'ACTIVE', supply_point boolean DEFAULT false, data_base_date date,
    updated_at timestamp DEFAULT '2026-09-13 05:25:24.123456', updated_by varchar(45) DEFAULT 'admin'
);
INSERT INTO place VALUES
    (id(1), '솔숲', '서울특별시 종로구 감나무0길 4', 37.500, '02-555-0199', 'MANUAL', true),
    -- Detached from the first.
    (id(2), '솔숲', '서울특별시 종로구 감나무0길 4', 37.500, NULL, NULL, false),
    -- A duplicate that the reference missed.
    (id(3), '달빛 정원', '서울특별시 종로구 감나무10길 4', 37.520, NULL, NULL, false),
    (id(4), '(주)달빛정원', '서울특별시 종로구 감나무10길 4', 37.520, NULL, NULL, false),
    -- Holds two records that our rules would not join.
    (id(5), '별빛 마당', '서울특별시 종로구 감나무20길 4', 37.540, NULL, NULL, false);

CREATE TABLE place_source_link (
    id uuid, place_id uuid, source varchar(20), source_id varchar(200), is_primary boolean, linked_at timestamp DEFAULT '2026-09-01'
);
INSERT INTO place_source_link VALUES
    (id(11), id(1), 'PET_TOUR', 'a', true), (id(12), id(2), 'CULTURE_CSV', 'b', true),
    (id(13), id(3), 'PET_TOUR', 'c', true), (id(14), id(4), 'CULTURE_CSV', 'd', true),
    (id(15), id(5), 'PET_TOUR', 'e', true), (id(16), id(5), 'CULTURE_CSV', 'f', false),
    (id(17), id(99), 'PET_TOUR', 'orphan', true);

CREATE TABLE place_facility AS SELECT id(1) AS place_id, 'PARKING'::varchar(24) AS facility_code;

CREATE TABLE place_pending_update (
    id uuid, new_value varchar(500), status varchar(12), resolved_by varchar(45), place_id uuid DEFAULT id(1),
    field_name varchar(40) DEFAULT 'tel', current_value varchar(500) DEFAULT '02-555-0199',
    source varchar(20) DEFAULT 'PET_TOUR', detected_at timestamp DEFAULT '2026-09-14', resolved_at timestamp
);
INSERT INTO place_pending_update VALUES (id(21), '02-555-0101', 'PENDING', NULL), (id(22), '02-555-0102', 'REJECTED', 'admin');

CREATE TABLE place_source_detach (
    id uuid, place_id uuid, source varchar(20), source_id varchar(200), detached_by varchar(45), detached_at timestamp
);
INSERT INTO place_source_detach VALUES (id(31), id(1), 'CULTURE_CSV', 'b', 'admin', '2026-09-02');

CREATE TABLE outbox (
    id uuid, event_id uuid, published_at timestamp, aggregate_id varchar(64) DEFAULT id(1), payload jsonb DEFAULT '{}',
    created_at timestamp DEFAULT '2026-09-13', retry_count integer DEFAULT 0, last_error text
);
INSERT INTO outbox VALUES (id(41), id(42), NULL), (id(43), id(44), '2026-09-13');
