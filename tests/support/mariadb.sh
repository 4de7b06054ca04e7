#!/usr/bin/env bash
# mariadb.sh [OPTION...]: a throwaway MariaDB server with those options.
#
# Prints "PORT BINDIR" once the server answers, and takes commands until standard input closes, as postgres.sh does. The
# user root has no password. The command start-earlier starts it with its clock a minute further back each time.
#
# Servers that are given the same folder in DPR_TEST_CACHE share one run of mariadb-install-db.
set -euo pipefail
PATH=$PATH:/usr/sbin

if ! command -v mariadbd >/dev/null || ! command -v mariadb-install-db >/dev/null; then
    echo 'No MariaDB server is installed; ./bootstrap test installs one.' >&2
    exit 1
fi

home=$(mktemp -d "${TMPDIR:-/tmp}/dpr-mariadb.XXXXXX")
cd "$home"
mkdir tmp
server=

is_running() {
    [ -n "$server" ] && kill -0 "$server" 2>/dev/null && return
    server=
    return 1
}

kill_server() {
    ! is_running || { kill -KILL "$server" && wait "$server"; } 2>/dev/null || true
    server=
}

clean_up() {
    kill_server
    rm -rf "$home"
}
trap clean_up EXIT
trap exit HUP INT TERM PIPE

small=(--datadir="$home/data" --tmpdir="$home/tmp" --innodb-log-file-size=16M --innodb-buffer-pool-size=48M
    --innodb-use-native-aio=0 --innodb-flush-method=nosync --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0
    --innodb-stats-persistent=0 --innodb-buffer-pool-load-at-startup=0 --debug-no-sync --sync-frm=0
    --key-buffer-size=4M --aria-pagecache-buffer-size=8M --skip-name-resolve)
if [ "$(id -u)" = 0 ]; then
    chown -R nobody "$home"
    small+=(--user=nobody)
fi

cache=${DPR_TEST_CACHE-}
if [ -n "$cache" ] && [ -d "$cache/mariadb" ]; then
    cp -a "$cache/mariadb" data
else
    mariadb-install-db --no-defaults "${small[@]}" --auth-root-authentication-method=normal --skip-test-db >log 2>&1 ||
        { cat log >&2 && exit 1; }
    rm -rf data/sys
    if [ -n "$cache" ]; then
        # Renaming keeps others from seeing half a copy. It fails if one of them was first.
        cp -a data "$cache/$$"
        mv -T "$cache/$$" "$cache/mariadb" 2>/dev/null || rm -rf "${cache:?}/$$"
    fi
fi

# Only binding a port shows that it is free. These lie below the range that clients are given.
start_server() {
    for _ in {1..20}; do
        port=$((20000 + RANDOM % 12000))
        : >log
        mariadbd --no-defaults "${small[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$home/socket" "$@" \
            >>log 2>&1 </dev/null &
        server=$!
        while is_running && ! grep -q 'ready for connections' log; do
            sleep 0.02
        done
        ! is_running || return 0
    done
    cat log >&2
    exit 1
}

start_server "$@"
bin=$(dirname "$(command -v mariadb-install-db)")
echo "$port $bin"
while read -r order; do
    case $order in
    start) is_running || start_server "$@" ;;
    start-earlier)
        behind=$((${behind-0} + 60))
        is_running || LD_PRELOAD=$(faketime -m -f +0 printenv LD_PRELOAD) FAKETIME=-$behind NO_FAKE_STAT=1 \
            DONT_FAKE_MONOTONIC=1 start_server "$@"
        ;;
    KILL) kill_server ;;
    STOP | CONT) ! is_running || kill "-$order" "$server" ;;
    esac
    echo "$port $bin"
done
