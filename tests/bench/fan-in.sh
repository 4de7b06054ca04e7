# shellcheck shell=bash
# Many SQLite files of one name into one table, each with a dpr of its own, and all started at once.
#
# The first time is for the set-up and the load, against an empty database. The second is for one transaction
# in each file that changes a tenth of its rows. Peak memory is that of the largest process.

shops=${BENCH_SHOPS:-50}
shop_rows=${BENCH_SHOP_ROWS:-20000}

# require_slices FOLDER TARGET
require_slices() {
    local shop expected found
    for ((shop = 1; shop <= shops; shop++)); do
        expected=$(sql "$1/$shop/shop.db" "${orders_query:?}" | cksum)
        found=$(sql "$2" "${orders_query/ORDER BY/WHERE shop_id = $shop ORDER BY}" | cksum)
        [ "$expected" = "$found" ] || die "$2 differs from shop $shop"
    done
}

bench_fan_in() {
    local folder target shop usage changes=$((shop_rows / 20))
    folder=$(new_folder shops)
    target=$(new_database "$2" target)
    seq "$shops" >"$folder/all"
    for ((shop = 1; shop <= shops; shop++)); do
        mkdir "$folder/$shop"
        sql "$folder/$shop/shop.db" "${orders_table:?}; $(insert_orders "$shop" "$shop_rows")"
    done

    usage=$(measure xargs -a "$folder/all" -P "$shops" -I{} \
        "$DPR" replicate "$folder/{}/shop.db" "$target" --tag 'shop_id={}' --once)
    require_slices "$folder" "$target"
    print_row 'fan-in (load)' "$1-$2" $((shops * shop_rows)) "${usage% *}" "${usage#* }" "- ($shops shops)"

    for ((shop = 1; shop <= shops; shop++)); do
        sql "$folder/$shop/shop.db" "BEGIN; UPDATE orders SET status = 'paid' WHERE id < $((shop + changes));
            DELETE FROM orders WHERE id >= $((shop + shop_rows - changes / 2));
            $(insert_orders $((shop + shop_rows)) $((changes - changes / 2))); COMMIT"
    done
    usage=$(measure xargs -a "$folder/all" -P "$shops" -I{} "$DPR" apply 'SHOP_{}' --control "$target" --once)
    require_slices "$folder" "$target"
    require_refreshes "$target" "$shops"
    print_row 'fan-in (drain)' "$1-$2" $((shops * changes * 2)) "${usage% *}" "${usage#* }" "- ($shops shops)"
}
