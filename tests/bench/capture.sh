# shellcheck shell=bash disable=SC2154
# What the triggers cost an application. Runs with and without them take turns, and the best of each counts.

bulk_rows=$((rows / 5))

# set_capture SOURCE on|off TABLE...
set_capture() {
    local table verb=remove
    [ "$2" = off ] || verb=add
    for table in "${@:3}"; do
        measure "$DPR" register $verb "$table" --source "$1" >/dev/null
    done
}

# require_captured SOURCE TABLE COUNT
require_captured() {
    local changes=IBMSNAP_CD_$2
    [[ $1 != postgresql:* ]] || changes=asn.$changes
    [ "$(sql "$1" "SELECT count(IBMSNAP_OPERATION) FROM $changes")" = "$3" ] || die "$changes does not hold $3 changes"
}

pgbench_rate() {
    sql "$1" 'TRUNCATE pgbench_history; VACUUM; CHECKPOINT'
    PGOPTIONS='-c synchronous_commit=off' pgbench --no-vacuum --protocol prepared --client 2 --time 5 "$1" |
        sed -n 's/^tps = \([0-9]*\).*/\1/p'
}

bench_throughput() {
    local source round off=0 on=0 rate share captured=(pgbench_{accounts,branches,tellers,history})
    source=$(new_pgbench source)
    for ((round = 0; round < ${BENCH_ROUNDS:-3}; round++)); do
        rate=$(pgbench_rate "$source")
        off=$((rate > off ? rate : off))
        set_capture "$source" on "${captured[@]}"
        rate=$(pgbench_rate "$source")
        on=$((rate > on ? rate : on))
        require_captured "$source" pgbench_accounts "$(sql "$source" 'SELECT count(*) FROM pgbench_history')"
        set_capture "$source" off "${captured[@]}"
    done
    share=$(ratio $on $off)
    print_row throughput "$1" - - - "$(verdict "$on a second, ${share}x the $off without capture, at least 0.8x" "$share >= 0.8")"
}

# time_sql DATABASE STATEMENT
time_sql() {
    local start=$EPOCHREALTIME
    sql "$1" "$2"
    awk "BEGIN { printf \"%.2f\n\", $EPOCHREALTIME - $start }"
}

bench_bulk() {
    local source round state verb off on cost folder
    folder=$(new_folder bulk)
    for ((round = 0; round < ${BENCH_ROUNDS:-3}; round++)); do
        for state in off on; do
            source=$(new_database "$1" source)
            sql "$source" "$orders_table"
            [ $state = off ] || set_capture "$source" on orders
            time_sql "$source" "$(insert_orders 1 $bulk_rows)" >>"$folder/INSERT-$state"
            time_sql "$source" "UPDATE orders SET status = 'paid', amount = amount + 1" >>"$folder/UPDATE-$state"
            [ $state = off ] || require_captured "$source" orders $((2 * bulk_rows))
        done
    done
    for verb in INSERT UPDATE; do
        off=$(sort -n "$folder/$verb-off" | sed -n 1p)
        on=$(sort -n "$folder/$verb-on" | sed -n 1p)
        cost=$(ratio "$on" "$off")
        print_row "bulk ($verb)" "$1" $bulk_rows "$on" - \
            "$(verdict "${cost}x the $off s without capture, at most 2.5x" "$cost <= 2.5")"
    done
}
