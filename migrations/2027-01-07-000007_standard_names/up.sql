-- Renames tables, columns, indexes, constraints, triggers and functions. No row is rewritten.

ALTER TABLE records RENAME COLUMN cluster TO component_id;
ALTER INDEX records_by_cluster RENAME TO records_by_component;

ALTER TABLE decisions RENAME COLUMN cluster TO component_id;
ALTER TABLE decisions RENAME COLUMN made_at TO created_at;
ALTER TABLE decisions RENAME COLUMN ruling TO payload;
ALTER TABLE decisions RENAME COLUMN places TO place_ids;
ALTER INDEX decisions_by_cluster RENAME TO decisions_by_component;

ALTER TABLE match_keys RENAME TO blocking_keys;
ALTER TABLE blocking_keys RENAME COLUMN key TO key_hash;
ALTER TABLE blocking_keys RENAME COLUMN cluster TO component_id;
ALTER INDEX match_keys_by_key RENAME TO blocking_keys_by_hash;

ALTER TABLE places RENAME COLUMN cluster TO component_id;
ALTER INDEX places_shuffled RENAME TO places_by_id_hash;

ALTER TABLE doubts RENAME TO review_pairs;
ALTER TABLE review_pairs RENAME COLUMN cluster TO component_id;
ALTER TABLE review_pairs RENAME COLUMN rank TO priority;
ALTER TABLE review_pairs RENAME CONSTRAINT doubts_pkey TO review_pairs_pkey;
ALTER INDEX doubts_by_cluster RENAME TO review_pairs_by_component;
ALTER INDEX doubts_by_rank RENAME TO review_pairs_by_priority;

ALTER TABLE pending_values RENAME COLUMN cluster TO component_id;
ALTER INDEX pending_values_by_cluster RENAME TO pending_values_by_component;

ALTER TABLE changes RENAME TO change_log;
ALTER TABLE change_log RENAME COLUMN at TO committed_at;
ALTER TABLE change_log RENAME CONSTRAINT changes_pkey TO change_log_pkey;
ALTER INDEX changes_by_place RENAME TO change_log_by_place;

ALTER TABLE change_head RENAME TO change_log_head;
ALTER TABLE change_log_head RENAME COLUMN is_only TO is_singleton;
ALTER TABLE change_log_head RENAME COLUMN last_cluster TO last_component_id;
ALTER TABLE change_log_head RENAME COLUMN at TO committed_at;
ALTER TABLE change_log_head RENAME CONSTRAINT change_head_pkey TO change_log_head_pkey;
ALTER TABLE change_log_head RENAME CONSTRAINT change_head_is_only_check TO change_log_head_is_singleton_check;

ALTER TABLE last_pruned_change RENAME COLUMN is_only TO is_singleton;
ALTER TABLE last_pruned_change
    RENAME CONSTRAINT last_pruned_change_is_only_check TO last_pruned_change_is_singleton_check;

ALTER TABLE relay RENAME TO outbox_cursor;
ALTER TABLE outbox_cursor RENAME COLUMN is_only TO is_singleton;
ALTER TABLE outbox_cursor RENAME COLUMN position TO last_published_seq;
ALTER TABLE outbox_cursor RENAME CONSTRAINT relay_pkey TO outbox_cursor_pkey;
ALTER TABLE outbox_cursor RENAME CONSTRAINT relay_is_only_check TO outbox_cursor_is_singleton_check;

ALTER TABLE held_events RENAME TO outbox_retries;
ALTER TABLE outbox_retries RENAME COLUMN at TO occurred_at;
ALTER TABLE outbox_retries RENAME COLUMN refusals TO failure_count;
ALTER TABLE outbox_retries RENAME CONSTRAINT held_events_pkey TO outbox_retries_pkey;
ALTER INDEX held_events_by_retry RENAME TO outbox_retries_by_retry_time;
ALTER INDEX held_events_by_place RENAME TO outbox_retries_by_place;
ALTER SEQUENCE held_events_ordinal_seq RENAME TO outbox_retries_ordinal_seq;

ALTER TABLE geocoder_misses RENAME COLUMN at TO missed_at;

ALTER TABLE leases RENAME COLUMN ends_at TO expires_at;

ALTER TABLE bookmarks RENAME TO sync_checkpoints;
ALTER TABLE sync_checkpoints RENAME COLUMN bookmark TO checkpoint;
ALTER TABLE sync_checkpoints RENAME CONSTRAINT bookmarks_pkey TO sync_checkpoints_pkey;

ALTER TABLE attempts RENAME TO rate_limit_counters;
ALTER TABLE rate_limit_counters RENAME COLUMN count TO attempt_count;
ALTER TABLE rate_limit_counters RENAME COLUMN ends_at TO expires_at;
ALTER TABLE rate_limit_counters RENAME CONSTRAINT attempts_pkey TO rate_limit_counters_pkey;

ALTER TABLE loads RENAME TO import_reports;
ALTER TABLE import_reports RENAME COLUMN at TO imported_at;
ALTER TABLE import_reports RENAME CONSTRAINT loads_pkey TO import_reports_pkey;

ALTER TABLE members RENAME COLUMN lunch_lat TO digest_lat;
ALTER TABLE members RENAME COLUMN lunch_lon TO digest_lon;

ALTER TABLE sessions RENAME COLUMN ends_at TO expires_at;

ALTER TABLE seats RENAME TO room_members;
ALTER TABLE room_members RENAME CONSTRAINT seats_pkey TO room_members_pkey;
ALTER TABLE room_members RENAME CONSTRAINT seats_room_id_fkey TO room_members_room_id_fkey;
ALTER TABLE room_members RENAME CONSTRAINT seats_member_id_fkey TO room_members_member_id_fkey;
ALTER INDEX seats_by_member RENAME TO room_members_by_member;
ALTER INDEX seats_by_code RENAME TO room_members_by_invite_code;

ALTER TABLE finished_saves RENAME TO processed_save_ids;
ALTER TABLE processed_save_ids RENAME CONSTRAINT finished_saves_pkey TO processed_save_ids_pkey;

ALTER TABLE reviews RENAME COLUMN live_id TO canonical_place_id;
ALTER TABLE reviews RENAME COLUMN rate TO rating;
ALTER TABLE reviews RENAME COLUMN counts TO is_counted;
ALTER TABLE reviews RENAME CONSTRAINT reviews_rate_check TO reviews_rating_check;

ALTER TABLE ratings RENAME COLUMN since TO window_start;
ALTER TABLE ratings RENAME COLUMN count TO review_count;
ALTER TABLE ratings RENAME COLUMN sum TO rating_sum;

-- Function bodies are stored as text, so a rename does not update them. Triggers refer to functions by OID.

ALTER FUNCTION keep_ratings RENAME TO update_ratings;
CREATE OR REPLACE FUNCTION update_ratings() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    added reviews[];
    removed reviews[];
BEGIN
    IF TG_OP <> 'DELETE' THEN added := ARRAY(SELECT ROW(r.*)::reviews FROM new_rows r WHERE is_counted); END IF;
    IF TG_OP <> 'INSERT' THEN removed := ARRAY(SELECT ROW(r.*)::reviews FROM old_rows r WHERE is_counted); END IF;
    -- Rows are written in key order, which prevents deadlocks. A review belongs to the all-time window ('-infinity')
    -- and to each window that starts on its date or up to 7 days earlier.
    INSERT INTO ratings AS r (place_id, window_start, district_code, review_count, rating_sum)
    SELECT canonical_place_id, window_start, (SELECT district_code FROM places WHERE id = canonical_place_id),
        sum(sign), sum(sign * rating)
    FROM (SELECT *, 1 AS sign FROM unnest(added) UNION ALL SELECT *, -1 FROM unnest(removed)) change,
        LATERAL (
            SELECT date '-infinity' UNION ALL
            SELECT (created_at AT TIME ZONE 'Asia/Seoul')::date - day_offset FROM generate_series(0, 7) day_offset
        ) w(window_start)
    WHERE window_start = '-infinity' OR window_start >= current_date - 9
    GROUP BY canonical_place_id, window_start ORDER BY canonical_place_id, window_start
    ON CONFLICT (place_id, window_start) DO UPDATE
    SET review_count = r.review_count + excluded.review_count, rating_sum = r.rating_sum + excluded.rating_sum,
        district_code = excluded.district_code;
    RETURN NULL;
END $$;
ALTER TRIGGER added ON reviews RENAME TO update_ratings_after_insert;
ALTER TRIGGER changed ON reviews RENAME TO update_ratings_after_update;
ALTER TRIGGER removed ON reviews RENAME TO update_ratings_after_delete;

-- Sets is_counted on each member's latest review of the place and clears it on their earlier reviews.
-- A null author_id selects all members.
DROP FUNCTION count_latest_reviews;
CREATE FUNCTION update_counted_reviews(target_place_id uuid, author_id uuid) RETURNS void LANGUAGE sql AS $$
    UPDATE reviews r SET is_counted = NOT is_counted
    WHERE canonical_place_id = target_place_id AND (author_id IS NULL OR member_id = author_id)
    AND is_counted = EXISTS (
        SELECT FROM reviews later
        WHERE later.member_id = r.member_id AND later.canonical_place_id = target_place_id AND later.id > r.id
    )
$$;

-- Review writes hold the advisory lock 'reviews' in shared mode. The registry takes it exclusively, and only at commit,
-- so each review is either visible to this function or written after the merge.
ALTER FUNCTION follow_merge RENAME TO reassign_reviews;
CREATE OR REPLACE FUNCTION reassign_reviews() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changed_id uuid := coalesce(NEW.id, OLD.id);
    old_canonical_id uuid := coalesce(OLD.successor, changed_id);
    new_canonical_id uuid := coalesce((SELECT successor FROM retired_ids WHERE id = changed_id), changed_id);
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('reviews'));
    IF EXISTS (SELECT FROM reviews WHERE canonical_place_id = old_canonical_id AND place_id = changed_id) THEN
        UPDATE reviews SET canonical_place_id = new_canonical_id
        WHERE canonical_place_id = old_canonical_id AND place_id = changed_id;
        PERFORM update_counted_reviews(old_canonical_id, NULL), update_counted_reviews(new_canonical_id, NULL);
    END IF;
    RETURN NULL;
END $$;
-- A constraint trigger has one name in pg_trigger and another in pg_constraint.
ALTER TRIGGER reviews_follow ON retired_ids RENAME TO reassign_reviews;
ALTER TABLE retired_ids RENAME CONSTRAINT reviews_follow TO reassign_reviews;

ALTER FUNCTION follow_move RENAME TO update_rating_district;
ALTER TRIGGER ratings_follow ON places RENAME TO update_rating_district;
ALTER TABLE places RENAME CONSTRAINT ratings_follow TO update_rating_district;
