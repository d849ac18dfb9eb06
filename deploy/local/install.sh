# shellcheck shell=bash
# Installs what is missing. Sourced by the scripts beside it.

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The directory with the programs of a PostgreSQL 15 or later that has PostGIS.
postgres_bin() {
    local config
    for config in $(printf '%s\n' /usr/lib/postgresql/*/bin/pg_config | sort -rV) "$(command -v pg_config)"; do
        [[ -x $config ]] || continue
        (($("$config" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/') >= 15)) || continue
        if [[ -x $("$config" --bindir)/initdb && -f $("$config" --sharedir)/extension/postgis.control ]]; then
            "$config" --bindir
            return
        fi
    done
    return 1
}

# Debian's wrapper on the PATH would insist on the system's own broker.
rabbitmq_bin() {
    if [[ -x /usr/lib/rabbitmq/bin/rabbitmq-server ]]; then
        echo /usr/lib/rabbitmq/bin
    else
        command -v rabbitmq-server >/dev/null && dirname "$(command -v rabbitmq-server)"
    fi
}

# Arguments are further needs, each as PROGRAM:PACKAGE.
install_missing() {
    local packages=() services=() need
    for need in cc:build-essential ps:procps "$@"; do
        command -v "${need%%:*}" >/dev/null || [[ -x /usr/sbin/${need%%:*} ]] || packages+=("${need#*:}")
    done
    postgres_bin >/dev/null || packages+=(postgresql postgresql-postgis)
    rabbitmq_bin >/dev/null || packages+=(rabbitmq-server)

    if ((${#packages[@]})); then
        if ! command -v apt-get >/dev/null; then
            echo "Install these, then run this again (PostgreSQL must be 15 or later): ${packages[*]}" >&2
            exit 1
        fi
        for need in postgresql rabbitmq-server mariadb-server; do
            if [[ " ${packages[*]} " == *" $need "* ]] && ! dpkg -s "$need" &>/dev/null; then
                services+=("${need/mariadb-server/mariadb}")
            fi
        done
        echo "Installing ${packages[*]}" >&2
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}" >&2
        # The packages start servers of their own, which nobody asked for.
        if ((${#services[@]})) && [[ -d /run/systemd/system ]]; then
            as_root systemctl disable --now "${services[@]}"
        fi
        if ! postgres_bin >/dev/null; then
            echo "This system's PostgreSQL is older than 15. Install 15 or later with PostGIS from apt.postgresql.org." >&2
            exit 1
        fi
    fi

    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    if ! command -v just >/dev/null; then
        # It only runs recipes, so the quickest build will do.
        cargo install --locked --debug just
    fi
}
