# shellcheck shell=bash
# Servers, databases and measurement for the benchmarks.

die() {
    echo "bench: $*" >&2
    exit 1
}

print_row() {
    printf '%-26s %-27s %9s %8s %8s  %s\n' "$@"
}

# verdict GOAL AWK_CONDITION
verdict() {
    awk "BEGIN { print \"$1: \" ($2 ? \"met\" : \"MISSED\") }"
}

# ratio A B
ratio() {
    awk "BEGIN { printf \"%.2f\", $1 / ($2 > 0 ? $2 : 0.01) }"
}

# Prints the line whose first figure is the median, and shows all those figures on standard error.
median() {
    sort -n | awk '{ line[NR] = $0; all = all " " $1 }
        END { print line[int(NR / 2) + 1]; print "  rounds:" all >"/dev/stderr" }'
}

# poll_until CONDITION: prints a PostgreSQL statement that waits for it. Each poll is a transaction of its own. One
# that stayed open would keep old row versions from being pruned, which slows whoever updates the same rows often.
poll_until() {
    echo "DO \$\$ BEGIN WHILE NOT ($1) LOOP COMMIT; PERFORM pg_sleep(0.01); COMMIT; END LOOP; END \$\$"
}

# A race is run over each of these.
# shellcheck disable=SC2034 # the benchmarks read it
read -ra transports <<<"${DPR_TRANSPORT:-native odbc}"

# report_peer NAME PAIR SIZE PEER USAGE
report_peer() {
    print_row "$1 ($4)" "$2" "$3" "${5% *}" "${5#* }" -
}

# report_race NAME PAIR SIZE PEER PEER_USAGE OUR_USAGE GOAL: the goal is a ratio, or empty.
report_race() {
    local speed
    speed=$(ratio "${5% *}" "${6% *}")
    print_row "$1" "$2/${DPR_TRANSPORT:-native}" "$3" "${6% *}" "${6#* }" \
        "$(verdict "${speed}x $4${7:+, at least $7x}; under 128 MB" "$speed >= ${7:-0} && ${6#* } < 128")"
}

# by_transport NATIVE ODBC: prints the one that applies now.
by_transport() {
    if [ "${DPR_TRANSPORT-}" = odbc ]; then echo "$2"; else echo "$1"; fi
}

# build_tool NAME PACKAGE...: compiles NAME.c of this folder to $scratch/NAME.
build_tool() {
    local flags=()
    [ $# = 1 ] || read -ra flags <<<"$(pkg-config --cflags --libs "${@:2}")"
    [ -x "$scratch/$1" ] || cc -O2 -pthread -o "$scratch/$1" "${BASH_SOURCE[0]%/*}/$1.c" "${flags[@]}"
}

declare -A ports
lifelines=()
background=()
follower=

stop_servers() {
    local lifeline
    [ -z "$follower" ] || kill "$follower" 2>/dev/null || true
    for lifeline in "${lifelines[@]}"; do
        exec {lifeline}>&-
    done
    wait "${background[@]}" || true
    rm -rf "$scratch"
}

# start_background NAME COMMAND...: for a command that prints its port, and runs until its input closes.
start_background() {
    local lifeline
    mkfifo "$scratch/$1.ready"
    exec {lifeline}> >("${@:2}" >"$scratch/$1.ready")
    lifelines+=("$lifeline")
    background+=($!)
    read -r "ports[$1]" programs <"$scratch/$1.ready" || die "$2 did not start"
}

# One cluster for sources and one for targets, with the same settings. The short retry interval keeps the
# launcher's pause out of logical replication's time. Each shop of a fan-in needs connections of its own.
start_servers() {
    local side programs
    scratch=$(mktemp -d)
    trap stop_servers EXIT
    for side in source target; do
        start_background $side "${BASH_SOURCE[0]%/*}/../support/postgres.sh" shared_buffers=512MB max_wal_size=4GB \
            wal_level=logical autovacuum=off wal_retrieve_retry_interval=20ms \
            max_connections=$((100 + 3 * ${BENCH_SHOPS:-50}))
    done
    PATH=$programs:$PATH
    unset DPR_BATCH_ROWS DPR_BLOCK_CHANGES DPR_SORT_BYTES DPR_LOAD_CONNECTIONS DPR_PARALLEL_BYTES DPR_RANGE_ROWS
}

# The script's server never syncs, for dpr and its peers alike.
start_mariadb() {
    start_background mariadb "${BASH_SOURCE[0]%/*}/../support/mariadb.sh" --innodb-buffer-pool-size=512M \
        --innodb-log-file-size=256M --max-recursive-iterations=4294967295
}

# in_mariadb STATEMENTS: respelled as MariaDB needs them, with its rows as the other clients print theirs.
in_mariadb() {
    sed 's/AS double precision/AS double/g; s/AS bigint/AS integer/g; s/created timestamp/created datetime/;
        s/created, note/CAST(created AS datetime), note/' <<<"$1" |
        mariadb --no-defaults -h 127.0.0.1 -P "${ports[mariadb]}" -u root -BN --quick \
            --init-command="SET sql_mode = 'PIPES_AS_CONCAT,STRICT_ALL_TABLES'" | tr '\t' '|'
}

# new_database ENGINE SIDE: prints the name of an empty database, which replaces that side's last one.
new_database() {
    local server=postgresql://postgres@127.0.0.1:${ports[$2]}
    if [ "$1" = sqlite ]; then
        rm -f "$scratch/$2.db"*
        echo "$scratch/$2.db"
    elif [ "$1" = mariadb ]; then
        in_mariadb 'CREATE OR REPLACE DATABASE bench CHARACTER SET utf8mb4'
        echo "mariadb://root@127.0.0.1:${ports[mariadb]}/bench"
    else
        sql "$server/postgres" 'DROP DATABASE IF EXISTS bench WITH (FORCE); CREATE DATABASE bench'
        echo "$server/bench"
    fi
}

# new_folder NAME: prints the path of an empty folder.
new_folder() {
    mktemp -d "$scratch/$1.XXXXXX"
}

# sql DATABASE STATEMENTS
sql() {
    case $1 in
    postgresql:*) PGOPTIONS='-c client_min_messages=warning' psql -XqAt -v ON_ERROR_STOP=1 "$1" <<<"$2" ;;
    mariadb:*) in_mariadb "USE bench; $2" ;;
    *) sqlite3 -init /dev/null -batch -bail -cmd '.timeout 30000' "$1" <<<"$2" ;;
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

# start_follower CONTROL: runs the qualifier Q until stop_follower.
start_follower() {
    "$DPR" apply Q --control "$1" >"$scratch/follower" 2>&1 &
    follower=$!
}

stop_follower() {
    kill "$follower"
    wait "$follower" || die "Apply failed: $(cat "$scratch/follower")"
    follower=
}

# await_same SOURCE TARGET QUERY: waits for the follower.
await_same() {
    local expected deadline=$((SECONDS + 120))
    expected=$(sql "$1" "$3")
    until [ "$(sql "$2" "$3")" = "$expected" ]; do
        if ! kill -0 "$follower" 2>/dev/null || [ "$SECONDS" -gt "$deadline" ]; then
            die "Apply did not bring a change: $(cat "$scratch/follower")"
        fi
        sleep 0.05
    done
}

# require_refreshes CONTROL COUNT: one more would also make the target right, but is not what was to be measured.
require_refreshes() {
    local trail=ibmsnap_applytrail
    [[ $1 != postgresql:* ]] || trail=asn.$trail
    [[ $1 != mariadb:* ]] || trail=${trail^^}
    [ "$(sql "$1" "SELECT count(*) FROM $trail WHERE full_refresh = 'Y'")" = "$2" ] || die "$1 was refreshed again"
}
