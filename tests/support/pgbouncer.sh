#!/usr/bin/env bash
# pgbouncer.sh PORT [NAME=VALUE...]: a throwaway PgBouncer with those settings, for the PostgreSQL server on that port.
#
# Prints "PORT PROGRAM" once it answers, and runs until standard input closes, as postgres.sh does. It hands out
# its connections in turn, so that a client's next transaction gets another one wherever the pool has several.
set -euo pipefail

program=$(PATH=$PATH:/usr/sbin command -v pgbouncer) || {
    echo 'PgBouncer is not installed; ./bootstrap test installs it.' >&2
    exit 1
}
server_port=$1
shift

home=$(mktemp -d "${TMPDIR:-/tmp}/dpr-pgbouncer.XXXXXX")
cd "$home"

# PgBouncer refuses to run as root.
as_owner=()
if [ "$(id -u)" = 0 ]; then
    chown nobody "$home"
    as_owner=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

pooler=
clean_up() {
    [ -z "$pooler" ] || { kill -KILL "$pooler" && wait "$pooler"; } 2>/dev/null || true
    rm -rf "$home"
}
trap clean_up EXIT
trap exit HUP INT TERM PIPE

printf '"%s" ""\n' app visitor postgres >users

# Only binding a port shows that it is free. These lie below the range that clients are given.
for _ in {1..20}; do
    port=$((20000 + RANDOM % 12000))
    printf '%s\n' '[databases]' "* = host=127.0.0.1 port=$server_port" '[pgbouncer]' listen_addr=127.0.0.1 \
        "listen_port=$port" unix_socket_dir= auth_type=trust auth_file=users ignore_startup_parameters=options \
        server_round_robin=1 "$@" >settings.ini
    chmod a+r users settings.ini
    : >log
    "${as_owner[@]}" "$program" settings.ini >>log 2>&1 </dev/null &
    pooler=$!
    while kill -0 "$pooler" 2>/dev/null; do
        ! grep -q 'process up' log || break 2
        sleep 0.01
    done
    pooler=
done
if [ -z "$pooler" ]; then
    tail -n 50 log >&2
    exit 1
fi
echo "$port $program"
cat >/dev/null
