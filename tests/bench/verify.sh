# shellcheck shell=bash disable=SC2154
# Verifying the table of orders.sh beside copying it: as it is, and then repairing one row in 10,000.

bench_verify() {
    local source target round copied verified repaired
    source=$(new_orders "$1")
    copied=$(median_copy "$source" "$2" copy_with_dpr)
    target=$(new_database "$2" target)
    copy_with_dpr "$source" "$target" >/dev/null
    [ "$2" != postgresql ] || sql "$target" CHECKPOINT
    verified=$(for ((round = 1; round <= ${BENCH_ROUNDS:-3}; round++)); do
        measure "$DPR" verify "$source" "$target"
    done | median)
    sql "$target" "UPDATE orders SET status = 'lost' WHERE id % 10000 = 1"
    repaired=$(measure "$DPR" verify "$source" "$target" --repair)
    require_same "$source" "$target" "$orders_query"
    report_race verify "$1-$2" "$rows" copy "$copied" "$verified" 1
    report_orders repair "$1-$2" "$repaired"
}
