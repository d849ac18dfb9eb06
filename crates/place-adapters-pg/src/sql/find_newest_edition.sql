-- $1: source.
SELECT greatest(
    (SELECT max(edition) FROM editions WHERE source = $1),
    (SELECT max(edition) FROM records WHERE source = $1 AND NOT is_retracted)
) AS edition
