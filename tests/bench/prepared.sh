# shellcheck shell=bash disable=SC2154
# The scattered changes of drain.sh, into SQLite or MariaDB: dpr against a program that has them in memory, and
# runs prepared statements for them in one transaction. dpr's time is its whole process.

bench_prepared() {
    local source target peer ours
    local -x DPR_TRANSPORT=native
    build_tool prepared sqlite3 libmariadb
    source=$(new_scattered source)
    target=$(new_database "$2" target)
    measure "$DPR" copy "$source" "$target" >/dev/null
    measure "$DPR" register add orders --source "$source" >/dev/null
    backlog_scattered "$source" 1
    sql "$source" 'SELECT ibmsnap_operation, id, customer, status, amount, ratio, created, note
        FROM asn.ibmsnap_cd_orders ORDER BY ibmsnap_intentseq' >"$scratch/changes"
    if [ "$2" = mariadb ]; then
        peer=$("$scratch/prepared" mariadb "${ports[mariadb]}" <"$scratch/changes")
    else
        peer=$("$scratch/prepared" sqlite "$target" <"$scratch/changes")
    fi
    require_same "$source" "$target" "$orders_query"
    report_peer prepared "$1-$2" "$scattered" statements "$peer -"

    for DPR_TRANSPORT in "${transports[@]}"; do
        source=$(new_scattered source)
        target=$(new_database "$2" target)
        measure "$DPR" replicate "$source" "$target" --once --name Q >/dev/null
        backlog_scattered "$source" 1
        ours=$(measure "$DPR" apply Q --control "$target" --once)
        require_same "$source" "$target" "$orders_query"
        require_refreshes "$target" 1
        report_race prepared "$1-$2" "$scattered" statements "$peer -" "$ours" ''
    done
}
