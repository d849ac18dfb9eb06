-- One side of a review pair may be a record that has no position, and so no place.
ALTER TABLE review_pairs
    ALTER COLUMN place_a DROP NOT NULL,
    ALTER COLUMN place_b DROP NOT NULL,
    ADD CONSTRAINT review_pairs_have_place CHECK (place_a IS NOT NULL OR place_b IS NOT NULL);
