# shellcheck shell=bash
# A replica comes back with many one-row transactions. The master has changed the row of every hundredth.

bench_offline() {
    local replica master usage rows=${BENCH_OFFLINE:-20000}
    replica=$(new_database "$1" target)
    master=$(new_database "$2" source)
    sql "$master" "${orders_table:?}; $(insert_orders 1 $((rows * 5)))"
    measure "$DPR" replicate "$master" "$replica" --two-way --once --name Q >/dev/null
    sql "$replica" "BEGIN; $(seq -f "UPDATE orders SET status = 'offline' WHERE id = %.0f;
        UPDATE IBMSNAP_COUNTER SET UOWID = UOWID + 1;" 5 5 $((rows * 5))) COMMIT"
    sql "$master" "UPDATE orders SET status = 'online' WHERE id % 500 = 0"

    # shellcheck disable=SC2016
    usage=$(measure bash -c '"$@"; [ $? = 3 ]' - "$DPR" apply Q --control "$replica" --once)
    require_same "$master" "$replica" "${orders_query:?}"
    [ "$(sql "$master" "SELECT count(*) FROM orders WHERE status = 'offline'")" = $((rows - rows / 100)) ] ||
        die 'the master has not taken all the transactions that were free of conflicts'
    print_row offline "$1-$2" "$rows" "${usage% *}" "${usage#* }" "- ($((rows / 100)) rejected)"
}
