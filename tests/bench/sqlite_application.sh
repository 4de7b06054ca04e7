# shellcheck shell=bash disable=SC2154
# What the application of a SQLite source notices of dpr, and how set-up grows with the number of tables.

# Runs transactions that read and then write, until the file `stop` exists. Prints the time of each statement.
run_application() {
    {
        echo '.timeout 5000'
        echo '.timer on'
        while [ ! -e "$scratch/stop" ]; do
            echo 'BEGIN; SELECT n FROM busy; UPDATE busy SET n = n + 1; COMMIT;'
            sleep 0.01
        done
    } | sqlite3 -init /dev/null -batch "$1" 2>&1 || true
}

# beside_application NAME PAIR SIZE SOURCE COMMAND...
beside_application() {
    local usage application longest errors
    rm -f "$scratch/stop"
    run_application "$4" >"$scratch/application" &
    application=$!
    usage=$(measure "${@:5}")
    touch "$scratch/stop"
    wait "$application"
    longest=$(awk '/^Run Time/ && $4 > most { most = $4 } END { printf "%.2f", most }' "$scratch/application")
    errors=$(grep -ci error "$scratch/application" || true)
    print_row "$1" "$2/${DPR_TRANSPORT:-native}" "$3" "${usage% *}" "${usage#* }" \
        "$(verdict "$errors errors, longest wait $longest s, under 1 s" "$errors == 0 && $longest < 1")"
}

# new_busy_source MODE STATEMENTS
new_busy_source() {
    local source
    source=$(new_database sqlite source)
    sql "$source" "PRAGMA journal_mode = $1; BEGIN; CREATE TABLE busy (id INTEGER PRIMARY KEY, n);
        INSERT INTO busy VALUES (1, 0); $2; COMMIT" >/dev/null
    echo "$source"
}

bench_application() {
    local mode source target tables
    for mode in wal delete; do
        for tables in 100 1000; do
            source=$(new_busy_source $mode "$(seq -f 'CREATE TABLE t%g (id INTEGER PRIMARY KEY, a text, b int);' $tables)")
            target=$(new_database "$2" target)
            beside_application "set-up ($mode)" "$1-$2" "$tables tables" "$source" \
                "$DPR" replicate "$source" "$target" --name Q --once
        done
        source=$(new_busy_source $mode "CREATE TABLE t (id INTEGER PRIMARY KEY, a text, b int);
            INSERT INTO t SELECT value, hex(randomblob(40)), value FROM generate_series(1, $rows)")
        target=$(new_database "$2" target)
        beside_application "load ($mode)" "$1-$2" "$rows" "$source" "$DPR" replicate "$source" "$target" --name Q --once
        sql "$source" 'UPDATE t SET b = b + 1'
        beside_application "apply, prune ($mode)" "$1-$2" "$rows" "$source" "$DPR" apply Q --control "$target" --once
        require_same "$source" "$target" 'SELECT count(*), sum(b) FROM t'
    done
}
