#!/usr/bin/env bash
# postgres.sh [NAME=VALUE...]: a throwaway PostgreSQL server with those settings.
#
# Prints "PORT BINDIR" once the server answers, and runs until standard input closes. Tying its life to a
# pipe stops the server however its owner ends, SIGKILL included.
#
# The superuser is postgres. The role guarded must give a password; all others are trusted.
#
# initdb takes ten times as long as a copy of its result, so servers that are given the same folder in
# DPR_TEST_CACHE share one run of it.
set -euo pipefail

bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
[ -x "$bin/initdb" ] || bin=$(pg_config --bindir)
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

clean_up() {
    "${as_owner[@]}" "$bin/pg_ctl" stop -D data -m immediate >/dev/null 2>&1 || true
    rm -rf "$home"
}
trap clean_up EXIT
trap exit HUP INT TERM PIPE

cache=${DPR_TEST_CACHE-}
if [ -n "$cache" ] && [ -d "$cache/cluster" ]; then
    cp -a "$cache/cluster" data
else
    "${as_owner[@]}" "$bin/initdb" -D data -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
    if [ -n "$cache" ]; then
        # Renaming keeps others from seeing half a copy. It fails if one of them was first.
        cp -a data "$cache/$$"
        mv -T "$cache/$$" "$cache/cluster" 2>/dev/null || rm -rf "${cache:?}/$$"
    fi
fi
printf 'host all %s 127.0.0.1/32 %s\n' guarded scram-sha-256 all trust >data/pg_hba.conf
printf '%s\n' "listen_addresses='127.0.0.1'" "unix_socket_directories=''" "$@" >>data/postgresql.conf

# Only binding a port shows that it is free. These lie below the range that clients are given.
for _ in {1..20}; do
    port=$((20000 + RANDOM % 12000))
    if "${as_owner[@]}" "$bin/pg_ctl" start -D data -l log -o "-p $port" >/dev/null 2>&1 </dev/null; then
        break
    fi
    port=
done
if [ -z "$port" ]; then
    cat log >&2
    exit 1
fi

echo "$port $bin"
while read -r _; do :; done
