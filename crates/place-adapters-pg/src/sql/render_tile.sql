-- $1, $2, $3: the tile's zoom, x and y; $4, $5, $6, $7: its west, east, south and north edges;
-- $8, $9: the centre and radius in metres of a circle around it; $10: cells per degree; $11: whether to add labels.
WITH cells AS NOT MATERIALIZED (
    SELECT ST_AsMVTGeom(ST_Transform(ST_Point(avg(x), avg(y), 4326), 3857), ST_TileEnvelope($1, $2, $3)) AS point,
        count(*)::int AS count, min(id::text) AS id, min(name) AS name, min(status) AS status
    FROM (
        SELECT id, name, status, ST_X(position) AS x, ST_Y(position) AS y
        FROM places
        WHERE ST_DWithin(geography(position), geography($8), $9, false)
            AND ST_X(position) BETWEEN $4 AND $5 AND ST_Y(position) BETWEEN $6 AND $7
        OFFSET 0
    ) p
    GROUP BY floor(x * $10), floor(y * $10)
)
SELECT coalesce(
    CASE
        WHEN $11 THEN (SELECT ST_AsMVT(cell, 'places') FROM cells cell)
        ELSE (SELECT ST_AsMVT(cell, 'places') FROM (SELECT point, count FROM cells) cell)
    END,
    ''
) AS content
