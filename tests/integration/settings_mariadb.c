/* No setting of a MariaDB server changes a result, or breaks a run. */
#include "tests/support/scenario.h"

/*
 * Every variable that a session inherits, and that is a number or a switch, at its lowest or turned. Left out
 * are limits that no session can lift or start under, those without a global value, and those of replication.
 */
static const char extremes[] =
    "SELECT concat(variable_name, ' = ', if(variable_type <> 'BOOLEAN', numeric_min_value,"
    "  if(global_value = 'ON', 'OFF', 'ON'))) FROM information_schema.system_variables"
    " WHERE variable_scope = 'SESSION' AND read_only = 'NO' AND global_value IS NOT NULL"
    " AND (variable_type = 'BOOLEAN' OR numeric_min_value IS NOT NULL)"
    " AND variable_name NOT IN ('MAX_ALLOWED_PACKET', 'MAX_USER_CONNECTIONS', 'MAX_SESSION_MEM_USED',"
    "  'TCP_NODELAY', 'SQL_LOG_BIN') AND variable_name NOT RLIKE '^(SERVER_ID|WSREP_|SQL_SLAVE_)'";

static const char *const others[] = {
    ("sql_mode = 'ORACLE,EMPTY_STRING_IS_NULL,PAD_CHAR_TO_FULL_LENGTH,TRADITIONAL,ONLY_FULL_GROUP_BY,"
     "TIME_ROUND_FRACTIONAL,HIGH_NOT_PRECEDENCE'"),
    "old_mode = 'ZERO_DATE_TIME_CAST,IGNORE_INDEX_ONLY_FOR_JOIN,NO_NULL_COLLATION_IDS'",
    "sql_select_limit = 3",
    "max_session_mem_used = 500000",
    "max_statement_time = 0.001",
    "idle_transaction_timeout = 1",
    "completion_type = 'RELEASE'",
    "tx_isolation = 'SERIALIZABLE'",
    "character_set_server = swe7",
    "character_set_results = utf16",
    "lc_messages = 'ja_JP'",
    "lc_time_names = 'de_DE'",
    "default_regex_flags = 'EXTENDED,UNGREEDY'",
    "default_storage_engine = MyISAM",
    "default_tmp_storage_engine = MEMORY",
    "alter_algorithm = 'INSTANT'",
};

typedef struct {
    Db *root;
    const char *statements;
} Undo;

static void undo(void *argument)
{
    const Undo *settings = argument;
    sql(settings->root, settings->statements);
}

/* For the sessions that begin from now on, until the scenario ends. */
static void set_global(Db *root, const char *assignment)
{
    const char *name = text("%.*s", (int)strcspn(assignment, " "), assignment);
    Undo *settings = allocate(sizeof *settings);
    *settings = (Undo){root, text("SET GLOBAL %s = @old_%s", name, name)};
    sql(root, text("SET @old_%s = @@global.%s; SET GLOBAL %s", name, name, assignment));
    at_end(undo, settings);
}

static void create_tables(void)
{
    create_shop(source);
    sql(source, "CREATE TABLE heap (n int, c char(4), l text CHARACTER SET cp1251, d date, s TIMESTAMP NULL);"
                "INSERT INTO heap SELECT seq, 'é', 'Да', '0000-00-00', '2031-03-30 02:30' FROM seq_1_to_2100;"
                "CREATE TABLE staff (id int AUTO_INCREMENT PRIMARY KEY, boss int REFERENCES staff (id));"
                "INSERT INTO staff VALUES (0, NULL), (1, 0); UPDATE staff SET boss = 1 WHERE id = 0");
}

static void go_through_a_migration(void)
{
    replicate();
    change_shop(source);
    sql(source, "DELETE FROM heap WHERE n < 6; INSERT INTO staff VALUES (2, NULL), (3, 2);"
                "UPDATE staff SET boss = 3 WHERE id = 2");
    cycle();
    sql(source, "ALTER TABLE heap MODIFY n bigint, ADD more int DEFAULT 7");
    apply_once(DONE);
    assert_same_tables(source, target);
    dpr(DONE, "verify", source->name, target->name);
    sql(target, "UPDATE heap SET l = '' WHERE n = 2100");
    dpr(FOUND, "verify", source->name, target->name);
    request_refresh();
    apply_once(DONE);
    copy_with("--query",
              ("SELECT 1 / 3 AS third, monthname('2031-03-01') AS name, week('2031-01-01') AS week,"
               " length(group_concat(l)) AS size FROM heap"),
              "--as", "summary");
    assert_rows(target, "SELECT third < 0.33331 AND third > 0.3332, name, week, size FROM summary",
                "1|March|0|6284");
    dpr(DONE, "cutover", source->name, target->name);
    assert_rejects(target, "INSERT INTO staff VALUES (9, 404)", "foreign key");
}

SCENARIO(every_number_at_its_lowest_and_every_switch_turned_changes_nothing, MARIADB, MARIADB)
{
    create_tables();
    Db *root = connect_as(source, "root");
    char *rest = NULL;
    char *all = text("%s", query(root, extremes));
    int count = 0;
    for (char *one = strtok_r(all, ";", &rest); one; one = strtok_r(NULL, ";", &rest), count++)
        set_global(root, one);
    assert_true(count > 120);
    go_through_a_migration();
}

SCENARIO(modes_limits_and_init_connect_change_nothing, MARIADB, MARIADB)
{
    create_tables();
    Db *root = connect_as(source, "root");
    for (size_t i = 0; i < LENGTH(others); i++)
        set_global(root, others[i]);
    set_global(root, "init_connect = 'SET NAMES sjis; SET timestamp = 1, system_versioning_asof = "
                     "''2001-01-01'', autocommit = 0, time_zone = ''-03:00'';"
                     " START TRANSACTION READ ONLY'");
    go_through_a_migration();
}

SCENARIO(temporary_tables_follow_the_servers_rules_for_engines_and_keys, MARIADB, MARIADB)
{
    create_tables();
    sql(target,
        "CREATE TABLE heap (n int, c char(4), l text CHARACTER SET cp1251, d date, s TIMESTAMP NULL)");
    Db *root = connect_as(source, "root");
    set_global(root, "enforce_storage_engine = InnoDB");
    set_global(root, "innodb_force_primary_key = ON");
    copy();
    sql(source, "INSERT INTO staff VALUES (2, NULL), (3, 2); UPDATE staff SET boss = 3 WHERE id = 2");
    copy_with("staff", "--replace");
    assert_same_tables(source, target);
    copy_with("--query", "SELECT id, id + 1 AS next FROM staff", "--as", "following", "--key", "id");
    assert_rows(target, "SELECT sum(next) FROM following", "10");
}
