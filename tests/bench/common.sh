# shellcheck shell=bash
# Servers, databases and measurement for the benchmarks.

die() {
    echo "bench: $*" >&2
    exit 1
}

print_row() {
    printf '%-16s %-22s %9s %8s %8s  %s\n' "$@"
}

# verdict GOAL AWK_CONDITION
verdict() {
    awk "BEGIN { print \"$1: \" ($2 ? \"met\" : \"MISSED\") }"
}

declare -A ports
lifelines=()
keepers=()

stop_servers() {
    local lifeline
    for lifeline in "${lifelines[@]}"; do
        exec {lifeline}>&-
    done
    wait "${keepers[@]}" || true
    rm -rf "$scratch"
}

# One cluster for sources and one for targets, with the same settings. The short retry interval keeps the
# launcher's pause out of logical replication's time.
start_servers() {
    local side lifeline programs
    scratch=$(mktemp -d)
    trap stop_servers EXIT
    for side in source target; do
        mkfifo "$scratch/$side.ready"
        exec {lifeline}> >("${BASH_SOURCE[0]%/*}/../support/postgres.sh" shared_buffers=512MB max_wal_size=4GB \
            wal_level=logical autovacuum=off wal_retrieve_retry_interval=20ms >"$scratch/$side.ready")
        lifelines+=("$lifeline")
        keepers+=($!)
        read -r "ports[$side]" programs <"$scratch/$side.ready" || die 'PostgreSQL did not start'
    done
    PATH=$programs:$PATH
    unset DPR_BATCH_ROWS DPR_BLOCK_CHANGES DPR_SORT_BYTES
}

# new_database ENGINE SIDE: prints the name of an empty database, which replaces that side's last one.
new_database() {
    local server=postgresql://postgres@127.0.0.1:${ports[$2]}
    if [ "$1" = sqlite ]; then
        rm -f "$scratch/$2.db"*
        echo "$scratch/$2.db"
    else
        sql "$server/postgres" 'DROP DATABASE IF EXISTS bench WITH (FORCE); CREATE DATABASE bench'
        echo "$server/bench"
    fi
}

# sql DATABASE STATEMENTS
sql() {
    case $1 in
    postgresql:*) PGOPTIONS='-c client_min_messages=warning' psql -XqAt -v ON_ERROR_STOP=1 "$1" <<<"$2" ;;
    *) sqlite3 -init /dev/null -batch -bail "$1" "$2" ;;
    esac
}

# Prints "SECONDS PEAK_MB" for a command, whose own output is shown only if it fails.
measure() {
    command time -f '%e %M' -o "$scratch/usage" "$@" >"$scratch/output" 2>&1 ||
        die "$* failed: $(cat "$scratch/output")"
    awk '{ printf "%.2f %.0f\n", $1, $2 / 1024 }' "$scratch/usage"
}

# require_same SOURCE TARGET QUERY
require_same() {
    local expected found
    expected=$(sql "$1" "$3" | cksum)
    found=$(sql "$2" "$3" | cksum)
    [ "$expected" = "$found" ] || die "$2 differs from $1 in: $3"
}

# A second refresh would also make the target right, but is not what was to be measured.
require_one_refresh() {
    local trail=ibmsnap_applytrail
    [[ $1 != postgresql:* ]] || trail=asn.$trail
    [ "$(sql "$1" "SELECT count(*) FROM $trail WHERE full_refresh = 'Y'")" = 1 ] || die "$1 was refreshed again"
}
