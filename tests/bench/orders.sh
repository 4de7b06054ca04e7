# shellcheck shell=bash
# One large table, and the time and peak memory for applying one transaction of as many changes.

rows=${BENCH_ROWS:-1000000}

orders_table='CREATE TABLE orders (id bigint PRIMARY KEY, customer integer, status varchar(12),
    amount numeric(12,2), ratio double precision, created timestamp, note varchar(100))'

# Every column, in a form that all engines print alike. The double is compared bit for bit.
orders_query='SELECT id, customer, status, CAST(round(amount * 100) AS bigint), created, note,
    CAST(ratio = CAST(customer AS double precision) / 7 AS integer) FROM orders ORDER BY id'

# insert_orders FIRST_ID COUNT
insert_orders() {
    echo "INSERT INTO orders WITH RECURSIVE series (n) AS
            (SELECT $1 UNION ALL SELECT n + 1 FROM series WHERE n < $1 + $2 - 1)
        SELECT n, n % 50021, CASE n % 3 WHEN 0 THEN 'open' ELSE 'shipped' END, n % 99991 / 100.0,
            CAST(n % 50021 AS double precision) / 7, '2031-04-05 06:07:08',
            'order ' || n || ', to be left with the neighbour if nobody answers' FROM series"
}

new_orders() {
    local database
    database=$(new_database "$1" source)
    sql "$database" "$orders_table; $(insert_orders 1 "$rows")"
    echo "$database"
}

# report_orders NAME PAIR 'SECONDS PEAK_MB'
report_orders() {
    print_row "$1" "$2" "$rows" "${3% *}" "${3#* }" "$(verdict 'under 128 MB' "${3#* } < 128")"
}

# Half of the changes are updates, a sixth deletes, and the rest inserts.
bench_apply() {
    local source target usage
    source=$(new_orders "$1")
    target=$(new_database "$2" target)
    measure "$DPR" replicate "$source" "$target" --once --name Q >/dev/null
    sql "$source" "BEGIN; UPDATE orders SET status = 'paid', amount = round(amount + 1, 2) WHERE id % 2 = 0;
        DELETE FROM orders WHERE id % 6 = 5; $(insert_orders $((rows + 1)) $((rows - rows / 2 - (rows + 1) / 6)));
        COMMIT"
    usage=$(measure "$DPR" apply Q --control "$target" --once)
    require_same "$source" "$target" "$orders_query"
    require_refreshes "$target" 1
    report_orders apply "$1-$2" "$usage"
}
