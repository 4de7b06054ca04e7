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

# change_orders ROWS COUNT EARLIER: one transaction of about COUNT changes all over a table that had ROWS rows, after
# EARLIER others. Half are updates, a sixth deletes, and the rest inserts.
change_orders() {
    local stride=$(($1 / $2)) series="WITH RECURSIVE series (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM series WHERE n + 1 <"
    echo "BEGIN; UPDATE orders SET status = 'paid', amount = round(amount + 1, 2)
            WHERE id IN ($series $2 / 2) SELECT 2 + n * $((stride * 2)) FROM series);
        DELETE FROM orders WHERE id IN ($series $2 / 6) SELECT 1 + 2 * ($3 % 3) + n * $((stride * 6)) FROM series);
        $(insert_orders $(($1 + $3 + 1)) $(($2 - $2 / 2 - $2 / 6))); COMMIT"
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

bench_apply() {
    local source target usage
    source=$(new_orders "$1")
    target=$(new_database "$2" target)
    measure "$DPR" replicate "$source" "$target" --once --name Q >/dev/null
    sql "$source" "$(change_orders "$rows" "$rows" 0)"
    usage=$(measure "$DPR" apply Q --control "$target" --once)
    require_same "$source" "$target" "$orders_query"
    require_refreshes "$target" 1
    report_orders apply "$1-$2" "$usage"
}
