-- $1: sources; $2: summary; $3: rejections; $4: whether the import wrote records.
-- The filter is not in the conflict clause, which would lock, and therefore write to, the rows that it skips. Only the
-- console reads the report, so the commit is asynchronous and a bulk request waits for no second flush.
INSERT INTO import_reports (source, imported_at, summary, rejections)
SELECT name, now(), $2, $3
FROM unnest($1) name
WHERE $4 OR NOT EXISTS (
    SELECT FROM import_reports
    WHERE source = name AND (rejections = $3 OR (summary ->> 'rejected', $2 ->> 'rejected') = ('0', '0'))
)
ON CONFLICT (source) DO UPDATE SET imported_at = now(), summary = excluded.summary, rejections = $3
RETURNING set_config('synchronous_commit', 'off', true)
