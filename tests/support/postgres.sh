#!/usr/bin/env bash
# postgres.sh [NAME=VALUE...]: a throwaway PostgreSQL server with those settings.
#
# Prints "PORT BINDIR" once the server answers, and runs until standard input closes. Tying its life to a
# pipe stops the server however its owner ends, SIGKILL included.
#
# Each line of input is a command, and is answered likewise. KILL, STOP or CONT signals all of the server's processes,
# and "start" starts it again, on another port, unless it runs.
#
# DPR_TEST_POSTGRESQL names the folder of the server's programs, where they are not to be the system's newest.
# With --version alone it prints that server's version, and starts nothing.
#
# The superuser is postgres. The role guarded must give a password; all others are trusted.
#
# initdb takes ten times as long as a copy of its result, so servers that are given the same folder in
# DPR_TEST_CACHE share one run of it.
set -euo pipefail

bin=${DPR_TEST_POSTGRESQL-}
if [ -z "$bin" ]; then
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    [ -x "$bin/initdb" ] || bin=$(pg_config --bindir)
fi
[ "${1-}" != --version ] || exec "$bin/postgres" --version
if [ ! -x "$bin/initdb" ]; then
    echo 'No PostgreSQL server is installed; ./bootstrap test installs one.' >&2
    exit 1
fi

home=$(mktemp -d "${TMPDIR:-/tmp}/dpr-postgres.XXXXXX")
cd "$home"

# PostgreSQL refuses to run as root.
as_owner=()
if [ "$(id -u)" = 0 ]; then
    chown nobody "$home"
    as_owner=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

# The file goes with a server that ends by itself, and is removed here after a kill, so its number is never stale.
find_server() {
    { read -r server <data/postmaster.pid; } 2>/dev/null && [ "$server" -gt 1 ]
}

# The first process is stopped meanwhile, so that it neither starts nor reaps any of the others.
signal_server() {
    find_server && kill -STOP "$server" 2>/dev/null || return 0
    local children
    mapfile -t children < <(grep -lsE "^PPid:\s+$server\$" /proc/[0-9]*/status | cut -d / -f 3)
    kill "-$1" "${children[@]}" "$server" 2>/dev/null || true
    [ "$1" != KILL ] || rm -f data/postmaster.pid
}

frozen=

clean_up() {
    [ -z "$frozen" ] || signal_server CONT
    "${as_owner[@]}" "$bin/pg_ctl" stop -D data -m immediate >/dev/null 2>&1 || true
    rm -rf "$home"
}
trap clean_up EXIT
trap exit HUP INT TERM PIPE

cache=${DPR_TEST_CACHE-}
cluster=$cache/cluster${bin//\//-}
if [ -n "$cache" ] && [ -d "$cluster" ]; then
    cp -a "$cluster" data
else
    "${as_owner[@]}" "$bin/initdb" -D data -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
    if [ -n "$cache" ]; then
        # Renaming keeps others from seeing half a copy. It fails if one of them was first.
        cp -a data "$cache/$$"
        mv -T "$cache/$$" "$cluster" 2>/dev/null || rm -rf "${cache:?}/$$"
    fi
fi
printf 'host all %s 127.0.0.1/32 %s\n' guarded scram-sha-256 all trust >data/pg_hba.conf
printf '%s\n' "listen_addresses='127.0.0.1'" "unix_socket_directories=''" password_encryption=scram-sha-256 \
    "$@" >>data/postgresql.conf

# Only binding a port shows that it is free. These lie below the range that clients are given.
start_server() {
    for _ in {1..20}; do
        port=$((20000 + RANDOM % 12000))
        if "${as_owner[@]}" "$bin/pg_ctl" start -D data -l log -o "-p $port" >/dev/null 2>&1 </dev/null; then
            return
        fi
    done
    tail -n 50 log >&2
    exit 1
}

start_server
echo "$port $bin"
while read -r order; do
    case $order in
    start) find_server || start_server ;;
    STOP) frozen=yes && signal_server STOP ;;
    KILL | CONT) frozen= && signal_server "$order" ;;
    esac
    echo "$port $bin"
done
