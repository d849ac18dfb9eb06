-- The window '-infinity' holds the all-time ratings.
DELETE FROM ratings WHERE window_start > '-infinity' AND window_start < current_date - 10
