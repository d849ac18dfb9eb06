# shellcheck shell=bash
# Private PostgreSQL and RabbitMQ instances on loopback, under .local. Sourced by the scripts beside it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=deploy/local/install.sh
source "$ROOT/deploy/local/install.sh"

# PostgreSQL refuses to run as root.
as_postgres() {
    if ((EUID == 0)); then (cd / && setpriv --reuid=postgres --regid=postgres --init-groups "$@"); else "$@"; fi
}

is_listening() {
    (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# The first free port from $1 on. All lie below the range that outgoing connections draw from.
free_port() {
    local port=$1
    while is_listening "$port"; do port=$((port + 1)); done
    echo "$port"
}

# Sets STATE to the directory of the named instance, and stops its services when the script ends.
use_instance() {
    PG_BIN=$(postgres_bin)
    mkdir -p "$ROOT/.local"
    STATE=$ROOT/.local/$1
    if [[ ! -d $STATE ]] && ! as_postgres test -x "$ROOT/.local"; then
        # A checkout under /root is out of the postgres user's reach.
        mkdir -p /var/lib/place-service
        ln -sfn "$(mktemp -d "/var/lib/place-service/$1-XXXXXX")" "$STATE"
    fi
    mkdir -p "$STATE"
    STATE=$(cd "$STATE" && pwd -P)
    chmod 711 "$STATE"
    exec 9>"$STATE/lock"
    if command -v flock >/dev/null && ! flock -n 9; then
        echo "$STATE is in use by another run." >&2
        exit 1
    fi
    [[ -s $STATE/password ]] || (umask 077 && od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >"$STATE/password")
    PASSWORD=$(<"$STATE/password")
    stop_services
    trap 'stop_services' EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
}

POSTGRES_OPTIONS="-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=512MB -c max_wal_size=4GB"

# Arguments are pg_ctl's action, the cluster's directory and further options.
run_postgres() {
    as_postgres "$PG_BIN/pg_ctl" "$1" -s -w -t 120 -D "$STATE/postgres/$2" -l "$STATE/postgres/$2.log" "${@:3}" 9>&- ||
        { tail -n 5 "$STATE/postgres/$2.log" >&2 && exit 1; }
}

# Arguments are server options. Sets POSTGRES_URL, to which a database's name is appended.
start_postgres() {
    if [[ ! -f $STATE/postgres/data/PG_VERSION ]]; then
        rm -rf "$STATE/postgres"
        mkdir -m 700 "$STATE/postgres"
        cp "$STATE/password" "$STATE/postgres/password"
        ((EUID != 0)) || chown -R postgres: "$STATE/postgres"
        as_postgres "$PG_BIN/initdb" -D "$STATE/postgres/data" -U place -A scram-sha-256 \
            --pwfile "$STATE/postgres/password" -E UTF8 --locale=C >/dev/null
    fi
    PG_PORT=$(free_port 15432)
    run_postgres start data -o "-p $PG_PORT $POSTGRES_OPTIONS $*"
    POSTGRES_URL=postgres://place:$PASSWORD@127.0.0.1:$PG_PORT
}

# Prints its URL.
start_replica() {
    local port
    [[ ! -f $STATE/postgres/replica/postmaster.pid ]] || run_postgres stop replica -m immediate
    rm -rf "$STATE/postgres/replica"
    PGPASSWORD=$PASSWORD as_postgres "$PG_BIN/pg_basebackup" -h 127.0.0.1 -p "$PG_PORT" -U place -D "$STATE/postgres/replica" -R -N -c fast
    port=$(free_port 15532)
    run_postgres start replica -o "-p $port $POSTGRES_OPTIONS -c max_connections=300"
    echo "postgres://place:$PASSWORD@127.0.0.1:$port"
}

query() {
    PGPASSWORD=$PASSWORD "$PG_BIN/psql" -X -qAt -v ON_ERROR_STOP=1 -h 127.0.0.1 -p "$PG_PORT" -U place -d "$1" -c "$2"
}

create_database() {
    [[ -n $(query postgres "SELECT 1 FROM pg_database WHERE datname = '$1'") ]] || query postgres "CREATE DATABASE $1"
}

# Starts in the background; await_rabbitmq waits for it. Exports AMQP_URL.
start_rabbitmq() {
    local home=$STATE/rabbitmq epmd_port
    mkdir -p "$home"
    chmod 700 "$home"
    AMQP_PORT=$(free_port 15772)
    epmd_port=$(free_port 14369)
    echo '[].' >"$home/plugins"
    cat >"$home/rabbitmq.conf" <<CONF
listeners.tcp.1 = 127.0.0.1:$AMQP_PORT
distribution.listener.interface = 127.0.0.1
default_user = place
default_pass = $PASSWORD
CONF
    if [[ -d $STATE/tls ]]; then
        AMQPS_PORT=$(free_port 15872)
        printf '%s\n' "listeners.ssl.1 = 127.0.0.1:$AMQPS_PORT" "ssl_options.certfile = $STATE/tls/server.crt" \
            "ssl_options.keyfile = $STATE/tls/server.key" >>"$home/rabbitmq.conf"
    fi
    # A script of its own, so that the fault run can start the broker again.
    cat >"$home/start" <<START
#!/usr/bin/env bash
cd "$home" || exit
export HOME="$home" ERL_EPMD_PORT=$epmd_port ERL_EPMD_ADDRESS=127.0.0.1 RABBITMQ_NODENAME=place@localhost
export RABBITMQ_DIST_PORT=$(free_port 25772) RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE="$home/rabbitmq.conf"
export RABBITMQ_ENABLED_PLUGINS_FILE="$home/plugins" RABBITMQ_MNESIA_BASE="$home/data" RABBITMQ_LOG_BASE="$home/log"
export RABBITMQ_PID_FILE="$home/pid" RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+sbwt none +sbwtdcpu none +sbwtdio none"
# In a process group of its own, so that Ctrl-C leaves the order of stopping to us.
set -m
"$(rabbitmq_bin)/rabbitmq-server" </dev/null >>"$home/output" 2>&1 &
START
    echo "$epmd_port" >"$home/epmd-port"
    bash "$home/start" 9>&-
    export AMQP_URL=amqp://place:$PASSWORD@127.0.0.1:$AMQP_PORT/%2f
}

await_rabbitmq() {
    for _ in {1..600}; do
        is_listening "$AMQP_PORT" && return
        sleep 0.2
    done
    tail -n 20 "$STATE/rabbitmq/output" >&2
    exit 1
}

# A certificate for localhost, from an authority that is thrown away with it.
make_certificates() (
    mkdir "$STATE/tls" && cd "$STATE/tls" || exit
    local new=(openssl req -x509 -newkey rsa:2048 -nodes -days 2)
    "${new[@]}" -subj /CN=authority -keyout ca.key -out ca.crt 2>/dev/null
    "${new[@]}" -subj /CN=localhost -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE 2>/dev/null
    ((EUID != 0)) || chown postgres server.key
)

# Empty servers, on which each test or benchmark makes a database, an exchange and queues of its own.
# Arguments are the instance's name, `tls` or `plain`, and PostgreSQL's options.
start_scratch_services() {
    local options=(-c max_connections=300 "${@:3}")
    use_instance "$1"
    rm -rf "$STATE/postgres" "$STATE/rabbitmq" "$STATE/tls"
    if [[ $2 == tls ]]; then
        make_certificates
        options+=(-c ssl=on -c ssl_cert_file=../../tls/server.crt -c ssl_key_file=../../tls/server.key)
    fi
    start_rabbitmq
    start_postgres "${options[@]}"
    query template1 "CREATE EXTENSION postgis"
    await_rabbitmq
    export TEST_POSTGRES_URL=$POSTGRES_URL TEST_POSTGRES_BIN=$PG_BIN TEST_STATE=$STATE TEST_AMQP_URL=$AMQP_URL
    export TEST_AMQPS_URL=amqps://place:$PASSWORD@localhost:${AMQPS_PORT:-}/%2f
}

# The argument is the signal.
stop_rabbitmq() {
    local pid
    pid=$(cat "$STATE/rabbitmq/pid" 2>/dev/null || true)
    # After a reboot the number can be another program's.
    if [[ -n $pid && $(ps -o comm= -p "$pid" || true) == *beam* ]]; then
        kill -s "$1" "$pid"
        while [[ $(ps -o stat= -p "$pid" || true) == [^Z]* ]]; do sleep 0.1; done
    fi
}

stop_services() {
    local data
    stop_rabbitmq TERM
    if [[ -f $STATE/rabbitmq/epmd-port ]]; then
        epmd -port "$(<"$STATE/rabbitmq/epmd-port")" -kill &>/dev/null || true
    fi
    rm -f "$STATE/rabbitmq/pid" "$STATE/rabbitmq/epmd-port"
    for data in "$STATE"/postgres/*/postmaster.pid; do
        [[ ! -f $data ]] || as_postgres "$PG_BIN/pg_ctl" stop -s -m fast -D "${data%/*}" 2>/dev/null || true
    done
}
