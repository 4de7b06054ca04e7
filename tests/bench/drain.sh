# shellcheck shell=bash disable=SC2154
# Draining a backlog, of pgbench transactions or of changes scattered over the table of orders.sh: dpr
# against PostgreSQL's logical replication.
#
# Each starts from new, equal tables with their keys, and a warm target. Logical replication's backlog is
# written without dpr's triggers. The time of both runs from their start until a query at the target finds the
# last transaction. dpr then goes on to prune its change tables, and a second row shows the whole process.

scale=${BENCH_SCALE:-10}
transactions=$((${BENCH_TRANSACTIONS:-30000} / 2 * 2))
scattered=$((${BENCH_CHANGES:-300000} / 100 * 100))

# A workload has four functions: new_ SIDE, backlog_ SOURCE ROUND, arrived_ ROUND, which prints a condition that
# holds at the target once the round's last transaction is there, and query_.

new_pgbench() {
    local database
    database=$(new_database postgresql "$1")
    measure pgbench --initialize --scale "$scale" "$database" >/dev/null
    sql "$database" 'ALTER TABLE pgbench_history ADD hid bigserial PRIMARY KEY; CREATE EXTENSION pg_prewarm'
    echo "$database"
}

backlog_pgbench() {
    PGOPTIONS='-c synchronous_commit=off' measure pgbench --no-vacuum --protocol prepared --client 2 \
        --transactions $((transactions / 2)) --random-seed "$2" "$1" >/dev/null
}

# Two clients commit out of order, so the highest number is not enough. It is much cheaper than the count.
arrived_pgbench() {
    echo "CASE WHEN (SELECT max(hid) FROM pgbench_history) >= $(($1 * transactions))
        THEN (SELECT count(*) FROM pgbench_history) >= $(($1 * transactions)) ELSE false END"
}

query_pgbench() {
    echo 'SELECT * FROM pgbench_accounts ORDER BY aid; SELECT * FROM pgbench_tellers ORDER BY tid;
        SELECT * FROM pgbench_branches ORDER BY bid; SELECT * FROM pgbench_history ORDER BY hid'
}

new_scattered() {
    local database
    database=$(new_database postgresql "$1")
    sql "$database" "$orders_table; $(insert_orders 1 "$rows"); CREATE EXTENSION pg_prewarm; VACUUM ANALYZE"
    echo "$database"
}

# Each transaction updates 50 rows, deletes 17 and inserts 33. A few of the random keys are gone already.
backlog_scattered() {
    local keys="ARRAY(SELECT 1 + floor(random() * $rows)::bigint FROM generate_series" units=$((scattered / 100))
    sql "$1" "SET synchronous_commit = off; SET seed = 0.$2; DO \$\$ BEGIN
        FOR unit IN $((($2 - 1) * units))..$(($2 * units - 1)) LOOP
            UPDATE orders SET status = 'paid', amount = amount + 1 WHERE id = ANY ($keys(1, 50)));
            DELETE FROM orders WHERE id = ANY ($keys(1, 17)));
            $(insert_orders "$rows + 1 + unit * 33" 33);
            COMMIT;
        END LOOP; END \$\$"
}

arrived_scattered() {
    echo "(SELECT max(id) FROM orders) >= $((rows + $1 * 33 * scattered / 100))"
}

query_scattered() {
    echo "$orders_query"
}

# median_drain WORKLOAD SOURCE TARGET FUNCTION: prints the median of several backlogs, by its first figure.
# The vacuum leaves what autovacuum would: statistics of change tables that are empty.
median_drain() {
    local round
    for ((round = 1; round <= ${BENCH_ROUNDS:-3}; round++)); do
        sql "$2" "SELECT format('VACUUM ANALYZE asn.%I', tablename) FROM pg_tables WHERE schemaname = 'asn' \gexec"
        "backlog_$1" "$2" "$round"
        sql "$2" CHECKPOINT
        sql "$3" "SELECT pg_prewarm(oid) FROM pg_class WHERE relname ~ '^(pgbench|orders)' AND relkind IN ('r', 'i');
            CHECKPOINT" >/dev/null
        "$4" "$3" "$("arrived_$1" "$round")"
        require_same "$2" "$3" "$("query_$1")"
    done | median
}

# await_arrival TARGET CONDITION FIRST_STATEMENT: prints the seconds.
await_arrival() {
    measure psql -X -v ON_ERROR_STOP=1 "$1" -c "SET statement_timeout = '10min'" -c "$3" \
        -c "$(poll_until "$2")" | cut -d ' ' -f 1
}

drain_logically() {
    await_arrival "$1" "$2" 'ALTER SUBSCRIPTION bench ENABLE'
    sql "$1" "ALTER SUBSCRIPTION bench DISABLE;
        $(poll_until 'NOT EXISTS (SELECT FROM pg_stat_subscription WHERE pid IS NOT NULL)')"
}

# Prints "ARRIVAL_SECONDS PROCESS_SECONDS PEAK_MB".
drain_with_dpr() {
    local folder arrival
    folder=$(new_folder drain)
    scratch=$folder measure "$DPR" apply Q --control "$1" --once >"$folder/whole" &
    arrival=$(await_arrival "$1" "$2" SELECT)
    wait $!
    echo "$arrival $(cat "$folder/whole")"
}

# race_drain NAME WORKLOAD SIZE NATIVE_GOAL ODBC_GOAL
race_drain() {
    local source target logical ours pair=postgresql-postgresql
    local -x DPR_TRANSPORT
    source=$("new_$2" source)
    target=$("new_$2" target)
    sql "$source" 'CREATE PUBLICATION bench FOR ALL TABLES'
    sql "$target" "CREATE SUBSCRIPTION bench CONNECTION '$source' PUBLICATION bench
        WITH (enabled = false, copy_data = false, binary = true)"
    logical="$(median_drain "$2" "$source" "$target" drain_logically) -"
    sql "$target" 'DROP SUBSCRIPTION bench'
    report_peer "$1" $pair "$3" logical "$logical"

    for DPR_TRANSPORT in "${transports[@]}"; do
        source=$("new_$2" source)
        target=$("new_$2" target)
        measure "$DPR" replicate "$source" "$target" --once --name Q --replace >/dev/null
        ours=$(median_drain "$2" "$source" "$target" drain_with_dpr)
        require_refreshes "$target" 1
        report_race "$1" $pair "$3" logical "$logical" "${ours%% *} ${ours##* }" "$(by_transport "$4" "$5")"
        report_race "$1, and pruning" $pair "$3" logical "$logical" "${ours#* }" ''
    done
}

bench_drain() {
    race_drain drain pgbench "$transactions" 3 2
}

bench_scatter() {
    race_drain scatter scattered "$scattered" 1.6 1.2
}
