set positional-arguments

# List the recipes
default:
    @just --list --unsorted

# Load the files, or an invented sample, and serve
run *files:
    deploy/local/run "$@"

# All tests, on private PostgreSQL and RabbitMQ servers; arguments go to `cargo test`
test *args:
    deploy/local/test "$@"

# The domain alone, with no service
test-domain:
    cargo test --locked -p place-domain

# The long fault run
faults count="200" seed="1":
    FAULTS={{count}} FAULT_SEED={{seed}} deploy/local/test -p place-service --test faults -- --nocapture

# Each speed beside its baseline; name parts to run only those
bench *parts:
    deploy/local/bench "$@"

# Precision and recall, for a directory with quality/records.jsonl.gz and tools/score.py, or for that quality directory
quality dir:
    #!/usr/bin/env bash
    set -euo pipefail
    quality=$1
    [[ -f $quality/records.jsonl.gz ]] || quality=$1/quality
    out=$(mktemp -d)
    trap 'rm -r "$out"' EXIT
    cargo run --release --locked -q --bin place -- resolve "$quality/records.jsonl.gz" --links "$out/links.csv" --review "$out/review.csv"
    python3 "$quality/../tools/score.py" "$out/links.csv" --review "$out/review.csv" --pairs "$quality/pairs.csv"

# Retrains the matcher's model, from a directory with data/ and quality/ (see crates/place-training/README.md)
train dir:
    #!/usr/bin/env bash
    set -euo pipefail
    temporary_directory=$(mktemp -d)
    trap 'rm -r "$temporary_directory"' EXIT
    python3 crates/place-training/facilities/build_records.py "$1" "$temporary_directory/facilities"
    cargo run --release --locked -q -p place-training -- "$1/quality" "$1/quality/urban" "$temporary_directory/facilities" \
        --extra-pairs crates/place-training/data --model crates/place-domain/data/model.txt

# Formatting, lints and the domain's independence
lint:
    cargo fmt --check
    cargo clippy --locked --workspace --all-targets -- -D warnings
    ! cargo tree --locked -p place-domain --all-features -e normal --prefix none | grep -E '^(tokio|mio|socket2|futures|async-|actix|diesel|hyper|ureq|reqwest|lapin|rand|getrandom|fastrand|iana-time-zone|tempfile|tracing)'
    shellcheck -x .ci/run deploy/local/run deploy/local/test deploy/local/bench deploy/local/control crates/place-service/tests/released/scripts/*
    npx --yes oxlint@1.101.0 --deny-warnings crates/place-console/assets
    npx --yes -p typescript@7.1.2 tsc --noEmit --checkJs --strict --target es2022 --module es2022 crates/place-console/assets/console.js
    test -x .local/venv/bin/pip || python3 -m venv .local/venv
    .local/venv/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
    .local/venv/bin/ruff check --no-cache crates/place-training/facilities
    .local/venv/bin/ruff format --no-cache --check --line-length 120 crates/place-training/facilities
    .local/venv/bin/mypy --strict --cache-dir .local/mypy-cache crates/place-training/facilities

# Regenerates diesel's schema from the migrated database at DATABASE_URL
schema:
    schema=$(psql "$DATABASE_URL" -qAtX -v ON_ERROR_STOP=1 -f crates/place-adapters-pg/print_schema.sql) && printf '%s\n' "$schema" >crates/place-adapters-pg/src/schema.rs

# Licences, sources and duplicates among the dependencies
deny:
    cargo deny --locked check --config .deny.toml licenses bans sources
