SELECT to_regclass('place_source_link') IS NOT NULL AND to_regclass('flyway_schema_history') IS NOT NULL AS has_tables
