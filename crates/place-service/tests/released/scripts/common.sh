# shellcheck shell=bash
# Shared by the recording scripts, whose first argument is a `place` binary built from commit b662e18.

set -euo pipefail
shopt -s inherit_errexit
RELEASED_BINARY=$(realpath "${1:?usage: $0 PLACE_BINARY_OF_b662e18}")
TEST_DIRECTORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
EXPECTED_DIRECTORY=$TEST_DIRECTORY/expected
ADMIN_PATH=/api/v1/admin/places
# shellcheck source=deploy/local/services.sh
source "$TEST_DIRECTORY/../../../../deploy/local/services.sh"

# Creates a temporary working directory that holds a copy of input/, and changes to it.
enter_work_directory() {
    WORK_DIRECTORY=$(mktemp -d)
    cp -r "$TEST_DIRECTORY/input/." "$WORK_DIRECTORY"
    cd "$WORK_DIRECTORY"
    export PLACE_HTTP__LISTEN=127.0.0.1:0 PLACE_AUTH__TOKEN=the-operators-token
    BEARER_TOKEN=$PLACE_AUTH__TOKEN
}

# Starts an empty private PostgreSQL server. It and all background jobs stop when the script exits.
start_database_server() {
    use_instance released-fixtures
    trap 'jobs -p | xargs -r kill; stop_services; rm -r "$WORK_DIRECTORY"' EXIT
    rm -rf "$STATE/postgres" "$STATE/rabbitmq"
    start_postgres -c fsync=off -c shared_buffers=32MB
    query template1 "CREATE EXTENSION postgis"
}

# Creates the database $1, and selects it for `run_place` and `run_sql`.
select_new_database() {
    create_database "$1"
    export DATABASE_URL="$POSTGRES_URL/$1?sslmode=disable"
}

run_place() {
    "$RELEASED_BINARY" "$@"
}

# Runs the statements on standard input. Arguments go to psql.
run_sql() {
    "$PG_BIN/psql" -X -qAt -v ON_ERROR_STOP=1 -d "$DATABASE_URL" "$@"
}

# Runs the command in the arguments until it succeeds, for at most 60 seconds.
wait_until() {
    for _ in {1..600}; do
        "$@" && return
        sleep 0.1
    done
    echo "timed out after 60 s: $*" >&2
    return 1
}

# Succeeds if the SQL expression $1 is true.
check_condition() {
    [[ $(run_sql <<<"SELECT $1") == t ]]
}

# Starts `place serve` with the NAME=VALUE arguments as further variables. Sets SERVER_URL.
start_server() {
    : >server.log
    env "$@" "$RELEASED_BINARY" serve 2>>server.log 9>&- &
    SERVER_PID=$!
    wait_until grep -q '"address"' server.log
    SERVER_URL=http://$(sed -nE 's/.*"address":"([^"]+)".*/\1/p' server.log)
}

stop_server() {
    kill "$SERVER_PID"
    wait "$SERVER_PID"
}

# Arguments are the method, the path, the JSON body (or ''), and further curl options. Prints the response body.
send_request() {
    curl -sS --noproxy '*' --fail-with-body -X "$1" "$SERVER_URL$2" -H "Authorization: Bearer $BEARER_TOKEN" \
        -H 'traceparent: 00-0123456789abcdef0123456789abcdef-0123456789abcdef-01' \
        ${3:+-H 'Content-Type: application/json' -d "$3"} "${@:4}"
}

# Prints the value at path $1, such as `data,id`, of the JSON on standard input.
get_json_value() {
    local document
    document=$(cat)
    run_sql -v document="$document" <<<"SELECT :'document'::json #>> '{$1}'"
}

# Prints the id of the place that holds the record with source id $1.
get_place_id() {
    run_sql <<<"SELECT place_id FROM records WHERE source_id = '$1'"
}

# Sends a decision (method, path under ADMIN_PATH, optional body), and prints the decision id.
send_decision() {
    send_request "$1" "$ADMIN_PATH$2" "${3:-}" -o /dev/null -w '%header{x-decision-id}\n'
}

# The arguments of the next four functions start with source ids. Each prints the decision id.
edit_place() {
    send_decision PATCH "/$(get_place_id "$1")" "$2"
}

merge_places() {
    send_decision POST "/$(get_place_id "$1")/merge" "{\"placeId\": \"$(get_place_id "$2")\"}"
}

detach_record() {
    local place_id link_id
    place_id=$(get_place_id "$1")
    link_id=$(run_sql -v view="$(send_request GET "$ADMIN_PATH/$place_id")" <<<"
        SELECT link ->> 'sourceLinkId' FROM json_array_elements(:'view'::json #> '{data,records}') link
        WHERE link ->> 'sourceId' = '$1'")
    send_decision DELETE "/$place_id/sources/$link_id"
}

# $2 is `same` or `different`.
answer_review_pair() {
    send_decision POST "/review/$(run_sql <<<"SELECT id FROM doubts WHERE '$1' IN (source_id_a, source_id_b)")/$2"
}

undo_decision() {
    send_request POST "$ADMIN_PATH/decisions/$1/undo"
}

# Compresses standard input, reproducibly, to the file $1 in EXPECTED_DIRECTORY.
write_compressed() {
    gzip -9n >"$EXPECTED_DIRECTORY/$1"
}

# Dumps the selected database to the file $1, without the lines that psql or PostgreSQL 15.0 would reject.
dump_database() {
    "$PG_BIN/pg_dump" --no-owner --no-privileges -d "$DATABASE_URL" |
        grep -Ev '^(\\(un)?restrict |SET transaction_timeout)' | write_compressed "$1"
}
