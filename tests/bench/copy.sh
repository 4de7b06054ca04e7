# shellcheck shell=bash disable=SC2154
# Copying one large table, beside the tool that people would otherwise use. The table is that of orders.sh.
#
# Every contender starts from a new target, and its time includes the primary key. All but logical replication,
# which needs the key first, build it after the rows.

# best_copy SOURCE TARGET_ENGINE FUNCTION: prints the best "SECONDS PEAK_MB" of several copies.
best_copy() {
    local round target
    for ((round = 1; round <= ${BENCH_ROUNDS:-3}; round++)); do
        target=$(new_database "$2" target)
        [ "$2" != postgresql ] || sql "$target" CHECKPOINT
        "$3" "$1" "$target"
        require_same "$1" "$target" "$orders_query"
    done | sort -n | sed -n 1p
}

copy_with_dpr() {
    measure "$DPR" copy "$1" "$2"
}

# With its default batches pgloader runs out of heap on this table.
copy_with_pgloader() {
    local from=${1/#mariadb:/mysql:} more=
    [[ $from == mysql:* ]] || from=sqlite://$from
    [[ $from != mysql:* ]] || more="ALTER SCHEMA 'bench' RENAME TO 'public'"
    echo "LOAD DATABASE FROM $from INTO $2 WITH prefetch rows = 10000, batch rows = 10000
        CAST type datetime TO timestamp $more;" >"$scratch/orders.load"
    measure pgloader --root-dir "$scratch/pgloader" "$scratch/orders.load"
}

copy_with_pipe() {
    # shellcheck disable=SC2016
    measure bash -o pipefail -c 'psql -X "$1" -c "COPY orders TO STDOUT (FORMAT binary)" |
        psql -X -1 -v ON_ERROR_STOP=1 "$2" -c "$3" -c "COPY orders FROM STDIN (FORMAT binary)" \
            -c "ALTER TABLE orders ADD PRIMARY KEY (id)"' - "$1" "$2" "${orders_table/ PRIMARY KEY/}"
}

copy_with_attach() {
    measure sqlite3 -init /dev/null -bail "$2" \
        "ATTACH '$1' AS origin; BEGIN; $orders_table; INSERT INTO orders SELECT * FROM origin.orders; COMMIT"
}

load_with_dpr() {
    measure "$DPR" replicate "$1" "$2" --once --name Q
    measure "$DPR" unreplicate "$1" "$2" --name Q >/dev/null
}

load_logically() {
    sql "$2" "$orders_table; CREATE SUBSCRIPTION bench CONNECTION '$1' PUBLICATION bench WITH (enabled = false)"
    measure psql -X -v ON_ERROR_STOP=1 "$2" -c "SET statement_timeout = '10min'" \
        -c 'ALTER SUBSCRIPTION bench ENABLE' -c "DO \$\$ BEGIN
            WHILE EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate IN ('i', 'd')) LOOP
            PERFORM pg_sleep(0.01); END LOOP; END \$\$"
    sql "$2" 'DROP SUBSCRIPTION bench'
}

bench_copy() {
    local source ours theirs peer native='' odbc=''
    case $1-$2 in
    sqlite-postgresql) peer=pgloader native=4 odbc=2.3 ;;
    mariadb-postgresql) peer=pgloader native=3.3 odbc=2.3 ;;
    postgresql-postgresql) peer=pipe native=0.9 ;;
    sqlite-sqlite) peer=attach ;;
    *) peer= ;;
    esac
    if [ "$peer" = pgloader ] && ! command -v pgloader >/dev/null; then
        echo "bench: pgloader is not installed, so dpr runs alone" >&2
        peer=
    fi
    source=$(new_orders "$1")
    ours=$(best_copy "$source" "$2" copy_with_dpr)
    if [ -z "$peer" ]; then
        report_orders copy "$1-$2" "$ours"
        return
    fi
    theirs=$(best_copy "$source" "$2" "copy_with_$peer")
    report_race copy "$1-$2" "$rows" "$peer" "$theirs" "$ours" "$(by_transport "$native" "$odbc")"
}

bench_load() {
    local source ours theirs
    source=$(new_orders "$1")
    ours=$(best_copy "$source" "$2" load_with_dpr)
    sql "$source" 'CREATE PUBLICATION bench FOR TABLE orders'
    theirs=$(best_copy "$source" "$2" load_logically)
    report_race load "$1-$2" "$rows" logical "${theirs% *} -" "$ours" "$(by_transport 1.7 '')"
}
