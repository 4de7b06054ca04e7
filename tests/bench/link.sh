# shellcheck shell=bash disable=SC2154
# Apply across slow links to both servers: one whole run for one transaction, which is one block, of several sizes.

delay_ms=20

# start_link SIDE: sets ports[SIDE-link].
start_link() {
    [ -z "${ports[$1-link]-}" ] || return 0
    build_tool delay
    start_background "$1-link" "$scratch/delay" "${ports[$1]}" $delay_ms "$scratch/round-trips"
}

bench_link() {
    local source target far_source far_target side=target changes usage trips fewest most=100000 total
    local -x DPR_TRANSPORT
    [ "$2" != mariadb ] || side=mariadb
    start_link source
    start_link $side
    for DPR_TRANSPORT in "${transports[@]}"; do
        [[ $2 != mariadb || $DPR_TRANSPORT == "${transports[0]}" ]] || continue
        source=$(rows=$((2 * most)) new_orders "$1")
        target=$(new_database "$2" target)
        far_source=${source/:${ports[source]}/:${ports[source-link]}}
        far_target=${target/:${ports[$side]}/:${ports[$side-link]}}
        measure "$DPR" replicate "$far_source" "$far_target" --once --name Q >/dev/null
        fewest='' total=0
        for changes in 100 10000 $most; do
            sql "$source" "$(change_orders $((2 * most)) "$changes" "$total")"
            total=$((total + changes))
            : >"$scratch/round-trips"
            usage=$(measure "$DPR" apply Q --control "$far_target" --once)
            trips=$(wc -c <"$scratch/round-trips")
            fewest=${fewest:-$trips}
            require_same "$source" "$target" "$orders_query"
            print_row link "$1-$2/$DPR_TRANSPORT" "$changes" "${usage% *}" "${usage#* }" \
                "$(verdict "$trips round trips, at most $fewest" "$trips <= $fewest")"
        done
        require_refreshes "$target" 1
    done
}
