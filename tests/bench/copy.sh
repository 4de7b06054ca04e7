# shellcheck shell=bash disable=SC2154
# Copying, beside the tool that people would otherwise use. The tables are like that of orders.sh.
#
# Every contender starts from a new target, and its time includes the primary key. All but logical replication,
# which needs the key first, build it after the rows.

copied=(orders)

# median_copy SOURCE TARGET_ENGINE FUNCTION: prints the median "SECONDS PEAK_MB" of several copies.
median_copy() {
    local round target table
    for ((round = 1; round <= ${BENCH_ROUNDS:-3}; round++)); do
        target=$(new_database "$2" target)
        [ "$2" != postgresql ] || sql "$target" CHECKPOINT
        "$3" "$1" "$target"
        for table in "${copied[@]}"; do
            require_same "$1" "$target" "${orders_query/orders/$table}"
        done
    done | median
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

# Four tables at a time, which is as many as dpr loads.
copy_with_pipe() {
    # shellcheck disable=SC2016
    printf '%s\n' "${copied[@]}" | measure xargs -P 4 -n 1 bash -e -o pipefail -c '
        psql -X "$1" -c "COPY $4 TO STDOUT (FORMAT binary)" |
            psql -X -1 -v ON_ERROR_STOP=1 "$2" -c "${3/orders/$4}" -c "COPY $4 FROM STDIN (FORMAT binary, FREEZE)" \
                -c "ALTER TABLE $4 ADD PRIMARY KEY (id)"' - "$1" "$2" "${orders_table/ PRIMARY KEY/}"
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
        -c 'ALTER SUBSCRIPTION bench ENABLE' \
        -c "$(poll_until "NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate IN ('i', 'd'))")"
    sql "$2" 'DROP SUBSCRIPTION bench'
}

# race_copy NAME SOURCE_ENGINE TARGET_ENGINE SOURCE PEER PEER_USAGE FUNCTION NATIVE_GOAL ODBC_GOAL
race_copy() {
    local ours
    local -x DPR_TRANSPORT
    report_peer "$1" "$2-$3" "$rows" "$5" "$6"
    for DPR_TRANSPORT in "${transports[@]}"; do
        ours=$(median_copy "$4" "$3" "$7")
        report_race "$1" "$2-$3" "$rows" "$5" "$6" "$ours" "$(by_transport "$8" "$9")"
    done
}

bench_copy() {
    local source usage peer native='' odbc=''
    case $1-$2 in
    sqlite-postgresql) peer=pgloader native=4 odbc=2.3 ;;
    mariadb-postgresql) peer=pgloader native=3.3 odbc=2.3 ;;
    postgresql-postgresql) peer=pipe native=0.9 ;;
    sqlite-sqlite) peer=attach ;;
    *) peer= ;;
    esac
    [ "$peer" != pgloader ] || command -v pgloader >/dev/null || die 'pgloader is not installed'
    source=$(new_orders "$1")
    usage=$(median_copy "$source" "$2" "copy_with_${peer:-dpr}")
    if [ -n "$peer" ]; then
        race_copy copy "$1" "$2" "$source" "$peer" "$usage" copy_with_dpr "$native" "$odbc"
    else
        report_orders copy "$1-$2" "$usage"
    fi
}

# The same number of rows, in twenty tables.
bench_many() {
    local source usage table copied=(orders_{01..20})
    source=$(new_database "$1" source)
    for table in "${copied[@]}"; do
        usage=$(insert_orders 1 $((rows / ${#copied[@]})))
        sql "$source" "${orders_table/orders/$table}; ${usage/orders/$table}"
    done
    usage=$(median_copy "$source" "$2" copy_with_pipe)
    race_copy many "$1" "$2" "$source" pipe "$usage" copy_with_dpr 1 ''
}

bench_load() {
    local source usage
    source=$(new_orders "$1")
    sql "$source" 'CREATE PUBLICATION bench FOR TABLE orders'
    usage=$(median_copy "$source" "$2" load_logically)
    sql "$source" 'DROP PUBLICATION bench'
    race_copy load "$1" "$2" "$source" logical "${usage% *} -" load_with_dpr 1.7 ''
}
