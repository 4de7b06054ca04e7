# shellcheck shell=bash disable=SC2154
# The first load of the table of orders.sh: undisturbed, in ranges from its start, and beside an application that adds a
# column each second and gives up after two. An ALTER's time includes the start of its client.

# add_column SOURCE NUMBER: prints how many seconds that took.
add_column() {
    local began=$EPOCHREALTIME limit="SET lock_timeout = '2s'"
    [[ $1 != mariadb:* ]] || limit='SET lock_wait_timeout = 2'
    sql "$1" "$limit; ALTER TABLE orders ADD COLUMN added_$2 integer" || die "the application's ALTER failed"
    awk "BEGIN { printf \"%.2f\n\", $EPOCHREALTIME - $began }"
}

# load_orders SOURCE TARGET
load_orders() {
    measure "$DPR" replicate "$1" "$2" --once --name Q
}

bench_ddl() {
    local source target usage load waits longest count=0
    source=$(new_orders "$1")
    target=$(new_database "$2" target)
    usage=$(load_orders "$source" "$target")
    report_orders 'load, undisturbed' "$1-$2" "$usage"

    measure "$DPR" unreplicate "$source" "$target" >/dev/null
    target=$(new_database "$2" target)
    usage=$(DPR_RANGE_ROWS=$rows load_orders "$source" "$target")
    require_same "$source" "$target" "$orders_query"
    report_orders 'load in ranges' "$1-$2" "$usage"

    measure "$DPR" unreplicate "$source" "$target" >/dev/null
    target=$(new_database "$2" target)
    waits=$(new_folder ddl)/waits
    load_orders "$source" "$target" >"$waits.usage" &
    load=$!
    while sleep 1 && kill -0 "$load" 2>/dev/null; do
        add_column "$source" $((++count)) >>"$waits"
        [ "$count" -lt 300 ] || die 'the load did not end'
    done
    wait "$load"
    require_same "$source" "$target" "$orders_query"
    report_orders "load beside $count ALTERs" "$1-$2" "$(cat "$waits.usage")"
    [ "$count" -gt 0 ] || return 0
    longest=$(sort -n "$waits" | tail -n 1)
    print_row 'longest ALTER' "$1-$2" "$rows" "$longest" - "$(verdict 'under 1 s' "$longest < 1")"
}
