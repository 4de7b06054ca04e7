# shellcheck shell=bash disable=SC2154
# How time and memory follow size. Tables this large are compared by sums of their columns.

orders_sums="SELECT count(*), sum(id), sum(customer), sum(CAST(round(amount * 100) AS bigint)), sum(length(status)),
    sum(length(note)), min(created), max(created), sum(CAST(ratio = CAST(customer AS double precision) / 7 AS integer))
    FROM orders"

# report_growth NAME PAIR SIZE USAGE SMALLER_USAGE MOST
report_growth() {
    local growth
    growth=$(ratio "${4% *}" "${5% *}")
    print_row "$1" "$2" "$3" "${4% *}" "${4#* }" \
        "$(verdict "${growth}x the ${5% *} s of the smaller, at most $6x; under 128 MB" "$growth <= $6 && ${4#* } < 128")"
}

# time_changes SOURCE TARGET ROWS COUNT EARLIER
time_changes() {
    sql "$1" "$(change_orders "$3" "$4" "$5")"
    measure "$DPR" apply Q --control "$2" --once
}

bench_scale() {
    local source target size round large=$((10 * rows))
    local -A load few many
    for size in $((rows / 10)) "$rows" $large; do
        source=$(rows=$size new_orders "$1")
        target=$(new_database "$2" target)
        load[$size]=$(measure "$DPR" replicate "$source" "$target" --once --name Q)
        few[$size]=$(for round in 0 1 2; do
            time_changes "$source" "$target" "$size" 1000 $((round * 1000))
        done | sort -n | sed -n 1p)
        many[$size]=$(time_changes "$source" "$target" "$size" $((size / 10)) 3000)
        require_same "$source" "$target" "$orders_sums"
        require_refreshes "$target" 1
    done
    report_growth 'scale (load)' "$1-$2" $large "${load[$large]}" "${load[$rows]}" 12
    report_growth 'scale (transaction)' "$1-$2" "$rows" "${many[$large]}" "${many[$rows]}" 12
    report_growth 'scale (1,000 changes)' "$1-$2" $large "${few[$large]}" "${few[$((rows / 10))]}" 1.5
}
