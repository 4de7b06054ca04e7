# shellcheck shell=bash
# What a following Apply costs while nothing changes: its own processor time, and writes at the source.
#
# A change before and one after the quiet time show that Apply was following throughout.

tables=${BENCH_TABLES:-500}
quiet_seconds=${BENCH_SECONDS:-30}

# In clock ticks, user and system, of all threads. The fields are counted from after the program's name.
processor_time() {
    sed 's/.*) //' "/proc/$1/stat" | awk '{ print $12 + $13 + $14 + $15 }'
}

# A text that any write changes. The source's cluster serves nobody else, so only a write takes a transaction id.
write_mark() {
    case $1 in
    postgresql:*) sql "$1" 'SELECT pg_current_snapshot()' ;;
    *) stat -c '%s %y' "$1" "$1-wal" ;;
    esac
}

bench_idle() {
    local source target table mark before share unwritten=0
    source=$(new_database "$1" source)
    target=$(new_database "$2" target)
    sql "$source" "$(for ((table = 1; table <= tables; table++)); do
        echo "CREATE TABLE t$table (id integer PRIMARY KEY, note text); INSERT INTO t$table VALUES (1, 'loaded');"
    done)"
    measure "$DPR" replicate "$source" "$target" --once --name Q --wal >/dev/null
    start_follower "$target"
    sql "$source" "INSERT INTO t1 VALUES (2, 'before')"
    await_same "$source" "$target" 'SELECT * FROM t1 ORDER BY id'
    sleep "${BENCH_SETTLE:-15}"

    mark=$(write_mark "$source")
    before=$(processor_time "${follower:?}")
    sleep "$quiet_seconds"
    share=$(awk "BEGIN { printf \"%.2f\", \
        100 * ($(processor_time "${follower:?}") - $before) / $(getconf CLK_TCK) / $quiet_seconds }")
    [ "$(write_mark "$source")" != "$mark" ] || unwritten=1

    sql "$source" "INSERT INTO t$tables VALUES (3, 'after')"
    await_same "$source" "$target" "SELECT * FROM t$tables ORDER BY id"
    print_row 'idle (processor)' "$1-$2" "$tables" "$quiet_seconds" \
        "$(awk '/^VmHWM/ { printf "%.0f", $2 / 1024 }' "/proc/$follower/status")" \
        "$(verdict "$share% of a core, under 1%" "$share < 1")"
    print_row 'idle (source)' "$1-$2" "$tables" "$quiet_seconds" - "$(verdict 'no write' "$unwritten")"
    stop_follower
    require_refreshes "$target" 1
}
