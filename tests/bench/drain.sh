# shellcheck shell=bash
# Draining a pgbench backlog: dpr against PostgreSQL's logical replication.
#
# Each starts from new, equal tables with their keys, and a warm target. Logical replication's backlog is
# written without dpr's triggers, and its time runs from ENABLE to the last transaction's arrival. dpr's time
# is the whole process, pruning included.

scale=${BENCH_SCALE:-10}
transactions=$((${BENCH_TRANSACTIONS:-30000} / 2 * 2))

pgbench_query='SELECT * FROM pgbench_accounts ORDER BY aid; SELECT * FROM pgbench_tellers ORDER BY tid;
    SELECT * FROM pgbench_branches ORDER BY bid; SELECT * FROM pgbench_history ORDER BY hid'

new_pgbench() {
    local database
    database=$(new_database postgresql "$1")
    measure pgbench --initialize --scale "$scale" "$database" >/dev/null
    sql "$database" 'ALTER TABLE pgbench_history ADD hid bigserial PRIMARY KEY; CREATE EXTENSION pg_prewarm'
    echo "$database"
}

# best_drain SOURCE TARGET FUNCTION: prints the best "SECONDS PEAK_MB" of several backlogs.
best_drain() {
    local round
    for ((round = 1; round <= ${BENCH_ROUNDS:-3}; round++)); do
        PGOPTIONS='-c synchronous_commit=off' measure pgbench --no-vacuum --protocol prepared --client 2 \
            --transactions $((transactions / 2)) --random-seed "$round" "$1" >/dev/null
        sql "$1" CHECKPOINT
        sql "$2" "SELECT pg_prewarm(oid) FROM pg_class WHERE relname LIKE 'pgbench%'; CHECKPOINT" >/dev/null
        "$3" "$2" $((round * transactions))
        require_same "$1" "$2" "$pgbench_query"
    done | sort -n | sed -n 1p
}

drain_logically() {
    measure psql -X -v ON_ERROR_STOP=1 "$1" -c "SET statement_timeout = '10min'" \
        -c 'ALTER SUBSCRIPTION bench ENABLE' -c "DO \$\$ BEGIN
            WHILE (SELECT coalesce(max(hid), 0) FROM pgbench_history) < $2 LOOP PERFORM pg_sleep(0.01); END LOOP;
            WHILE (SELECT count(*) FROM pgbench_history) < $2 LOOP END LOOP; END \$\$"
    sql "$1" "ALTER SUBSCRIPTION bench DISABLE; DO \$\$ BEGIN
        WHILE EXISTS (SELECT FROM pg_stat_subscription WHERE pid IS NOT NULL) LOOP PERFORM pg_sleep(0.01); END LOOP;
        END \$\$"
}

drain_with_dpr() {
    measure "$DPR" apply Q --control "$1" --once
}

bench_drain() {
    local source target logical ours ratio goal
    source=$(new_pgbench source)
    target=$(new_pgbench target)
    sql "$source" 'CREATE PUBLICATION bench FOR ALL TABLES'
    sql "$target" "CREATE SUBSCRIPTION bench CONNECTION '$source' PUBLICATION bench
        WITH (enabled = false, copy_data = false)"
    logical=$(best_drain "$source" "$target" drain_logically)
    sql "$target" 'DROP SUBSCRIPTION bench'
    print_row 'drain (logical)' "$1-$2" "$transactions" "${logical% *}" - -

    source=$(new_pgbench source)
    target=$(new_pgbench target)
    measure "$DPR" replicate "$source" "$target" --once --name Q --replace >/dev/null
    ours=$(best_drain "$source" "$target" drain_with_dpr)
    require_refreshes "$target" 1
    ratio=$(awk "BEGIN { printf \"%.2f\", ${logical% *} / ${ours% *} }")
    goal=$(by_transport 6 4)
    print_row 'drain (dpr)' "$1-$2" "$transactions" "${ours% *}" "${ours#* }" \
        "$(verdict "${ratio}x logical, at least ${goal}x" "$ratio >= $goal")"
}
