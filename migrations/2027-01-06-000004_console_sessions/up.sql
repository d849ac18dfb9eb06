-- A console cookie is valid only while its session has a row here. Signing out deletes the row.
CREATE TABLE console_sessions (
    id uuid PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
