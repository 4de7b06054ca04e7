# shellcheck shell=bash disable=SC2154
# How long a schema change that rewrites no value delays a set, while Apply follows a large table.
#
# Each change is followed at once by an update of that table. The time runs from the return of the DDL until a
# query at the target shows the update, and includes starting the clients that write and ask.

schema_rows=${BENCH_SCHEMA_ROWS:-10000000}

create_wide_table() {
    local definition='id bigint PRIMARY KEY, tick integer NOT NULL, code varchar(10), spare integer NOT NULL'
    local numbers="WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < $schema_rows)"
    case $1 in
    postgresql)
        sql "$2" "CREATE TYPE mood AS ENUM ('calm');
            CREATE TABLE big ($definition, mood mood) PARTITION BY RANGE (id);
            CREATE TABLE big_1 PARTITION OF big FOR VALUES FROM (0) TO (1000000000)"
        ;;
    mariadb)
        sql "$2" "CREATE TABLE big ($definition, mood enum('calm'))
            PARTITION BY RANGE (id) (PARTITION big_1 VALUES LESS THAN (1000000000))"
        ;;
    *) sql "$2" "CREATE TABLE big ($definition, mood text)" ;;
    esac
    sql "$2" "INSERT INTO big $numbers SELECT n, -n, 'c' || (n % 1000), n % 100, 'calm' FROM s"
}

# Prints "NAME|STATEMENT" for each change that the engine has.
list_schema_changes() {
    echo 'none|SELECT 1'
    echo 'add|ALTER TABLE big ADD COLUMN size integer'
    echo "add default|ALTER TABLE big ADD COLUMN state varchar(9) NOT NULL DEFAULT 'new'"
    echo 'rename|ALTER TABLE big RENAME COLUMN code TO mark'
    echo 'drop|ALTER TABLE big DROP COLUMN spare'
    case $1 in
    postgresql)
        echo 'widen|ALTER TABLE big ALTER mark TYPE varchar(30)'
        echo "enum label|ALTER TYPE mood ADD VALUE 'glad'"
        echo 'partition|CREATE TABLE big_2 PARTITION OF big FOR VALUES FROM (1000000000) TO (2000000000)'
        echo "comment|COMMENT ON TABLE big IS 'large'"
        echo 'storage|ALTER TABLE big_1 SET (fillfactor = 90)'
        ;;
    mariadb)
        echo 'widen|ALTER TABLE big MODIFY mark varchar(30)'
        echo "enum label|ALTER TABLE big MODIFY mood enum('calm', 'glad')"
        echo 'partition|ALTER TABLE big ADD PARTITION (PARTITION big_2 VALUES LESS THAN (2000000000))'
        echo "comment|ALTER TABLE big COMMENT 'large'"
        echo 'storage|ALTER TABLE big STATS_PERSISTENT = 1'
        ;;
    esac
}

# loads_so_far CONTROL
loads_so_far() {
    local trail=ibmsnap_applytrail
    [[ $1 != postgresql:* ]] || trail=asn.$trail
    [[ $1 != mariadb:* ]] || trail=${trail^^}
    sql "$1" "SELECT count(*) FROM $trail WHERE full_refresh = 'Y'"
}

bench_schema() {
    local source target name statement began delay loads tick=0
    source=$(new_database "$1" source)
    target=$(new_database "$2" target)
    create_wide_table "$1" "$source"
    measure "$DPR" replicate "$source" "$target" big --once --name Q --wal >/dev/null
    start_follower "$target"
    while IFS='|' read -r name statement; do
        sql "$source" "UPDATE big SET tick = $((++tick)) WHERE id = 1"
        await_same "$source" "$target" 'SELECT tick FROM big WHERE id = 1'
        loads=$(loads_so_far "$target")
        sql "$source" "$statement" >/dev/null
        began=$EPOCHREALTIME
        sql "$source" "UPDATE big SET tick = $((++tick)) WHERE id = 1"
        until [ "$(sql "$target" 'SELECT tick FROM big WHERE id = 1' 2>/dev/null)" = "$tick" ]; do
            kill -0 "$follower" 2>/dev/null || die "Apply has ended: $(cat "$scratch/follower")"
            [ $((EPOCHSECONDS - ${began%.*})) -lt 1800 ] || die "Apply did not go on: $(cat "$scratch/follower")"
            sleep 0.01
        done
        delay=$(awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $began }")
        sql "$source" "UPDATE big SET tick = $((++tick)) WHERE id = 1"
        await_same "$source" "$target" 'SELECT tick FROM big WHERE id = 1'
        loads=$(($(loads_so_far "$target") - loads))
        print_row "schema ($name)" "$1-$2" "$schema_rows" "$delay" - \
            "$(verdict "$loads loads; none, and under 1 s" "$loads == 0 && $delay < 1")"
    done < <(list_schema_changes "$1")
    stop_follower
    require_same "$source" "$target" 'SELECT id, tick, mark, mood, state, coalesce(size, 0) FROM big ORDER BY id'
}
