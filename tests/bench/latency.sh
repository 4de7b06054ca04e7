# shellcheck shell=bash disable=SC2154
# From commit to visibility while Apply follows, at a steady rate of one-row transactions.
#
# A row's time runs from the return of its commit to the return of the first query at the target that shows
# it. The target is asked every millisecond, and that wait counts against dpr.

rate=${BENCH_RATE:-200}
ticks=$((rate * ${BENCH_SECONDS:-30}))

# report_latency NAME PAIR FILE PERCENTILE GOAL_MS
report_latency() {
    local found
    found=$(sed -n "$(((ticks * $4 + 99) / 100))p" "$3")
    print_row "$1" "$2" "$ticks" - - "$(verdict "$found ms, under $5 ms" "$found < $5")"
}

bench_latency() {
    local source target watcher reached folder
    folder=$(new_folder latency)
    build_tool probe libpq sqlite3
    source=$(new_database "$1" source)
    target=$(new_database "$2" target)
    sql "$source" 'CREATE TABLE ticks (id bigint PRIMARY KEY, note text)'
    measure "$DPR" replicate "$source" "$target" --once --name Q --wal >/dev/null
    start_follower "$target"
    sql "$source" "INSERT INTO ticks VALUES (0, 'Apply is following')"
    await_same "$source" "$target" 'SELECT * FROM ticks'

    "$scratch/probe" watch "$target" "$ticks" >"$folder/seen" &
    watcher=$!
    "$scratch/probe" write "$source" "$ticks" "$rate" >"$folder/committed"
    wait "$watcher"
    stop_follower
    require_same "$source" "$target" 'SELECT * FROM ticks ORDER BY id'
    require_refreshes "$target" 1

    paste "$folder/committed" "$folder/seen" | awk '{ printf "%.1f\n", ($2 > $1 ? $2 - $1 : 0) }' |
        sort -n >"$folder/latencies"
    reached=$(awk 'NR == 1 { first = $1 } END { printf "%.0f", (NR > 1 ? 1000 * (NR - 1) / ($1 - first) : 0) }' \
        "$folder/committed")
    print_row 'latency (rate)' "$1-$2" "$ticks" - - "$(verdict "$reached a second, of $rate" "$reached >= 0.98 * $rate")"
    report_latency 'latency (median)' "$1-$2" "$folder/latencies" 50 50
    report_latency 'latency (99th)' "$1-$2" "$folder/latencies" 99 250
}
