/* A value arrives unchanged or is refused, by a load and by capture alike. */
#include "tests/support/scenario.h"

/* Loads the rows (id, columns...) and then sends them again as captured deletes, inserts and key changes.
 * A twin without a key does the same, where every value also has to find its row at the target. */
static void send_both_ways(const char *columns, const char *rows)
{
    sql(source, text("CREATE TABLE sample (id integer PRIMARY KEY, %s); INSERT INTO sample VALUES %s;"
                     "CREATE TABLE keyless (id integer, %s); INSERT INTO keyless VALUES %s",
                     columns, rows, columns, rows));
    replicate_with(NULL);
    sql(source, text("UPDATE sample SET id = id + 100; INSERT INTO sample VALUES %s;"
                     "UPDATE keyless SET id = id + 100; INSERT INTO keyless VALUES %s",
                     rows, rows));
    const char *loaded = query(target, "SELECT * FROM sample ORDER BY id");
    apply_once(DONE);
    assert_int_equal(refreshes(), 1);
    assert_rows(target, "SELECT * FROM sample WHERE id < 100 ORDER BY id", loaded);
    assert_same_rows(source, "SELECT id FROM sample", target, "SELECT id FROM sample");
    assert_same_rows(target, "SELECT * FROM sample", target, "SELECT * FROM keyless");
    dpr(DONE, "verify", source->name, target->name);
}

static void assert_exact(const char *columns, const char *rows)
{
    send_both_ways(columns, rows);
    assert_same_tables(source, target);
}

static void assert_arrived(const char *select_list, const char *expected)
{
    assert_rows(target, text("SELECT %s FROM sample WHERE id < 100 ORDER BY id", select_list), expected);
}

SCENARIO(integers_to_their_limits, ANY, ANY)
{
    assert_exact(
        "s smallint, i integer, b bigint",
        "(1, -32768, -2147483648, -9223372036854775808), (2, 32767, 2147483647, 9223372036854775807),"
        "(3, 0, NULL, 9007199254740993)");
}

SCENARIO(doubles_bit_for_bit, ANY, ANY)
{
    assert_exact("d double precision", "(1, 0.30000000000000004), (2, 0.3), (3, 1.7976931348623157e308),"
                                       "(4, 5e-324), (5, -1.04e-305), (6, 1e22), (7, 3), (8, NULL)");
}

SCENARIO(decimals_keep_their_fractions, ANY, ANY)
{
    assert_exact("m numeric(9,2), w numeric(15,4)",
                 "(1, 19.99, 12345678901.2345), (2, -0.05, 0.0625), (3, 4, 0)");
}

SCENARIO(empty_is_not_null_and_no_text_is_special, ANY, ANY)
{
    assert_exact(
        "s text, b {bytes}",
        "(1, '', {x}''), (2, NULL, NULL), (3, 'NULL', {x}'00'), (4, '\\N', {x}'5c4e'),"
        "(5, 'X''AB''', {x}'ab'), (6, ' \"q\" {a,b} \\ ? ', {x}'00ff0027'), (7, 'a\tb\r\nc\n', {x}'0d0a'),"
        "(8, 'žluťoučký 🐎 馬', {x}'c328'), (9, '007', {x}'303037'), (10, '1e3', NULL)");
}

SCENARIO(long_values_arrive_whole, ANY, ANY)
{
    enum {
        SIZE = 300001
    };
    char *digits = allocate(2 * SIZE + 1);
    Random rng = random_seeded(0);
    for (size_t i = 0; i < 2 * SIZE; i++)
        digits[i] = "0123456789abcdef"[random_below(&rng, 16)];
    assert_exact("s text, b {bytes}", text("(1, 'é%s', {x}'%s'), (2, 'short', {x}'01')", digits, digits));
}

SCENARIO(booleans_dates_and_times, ANY, ANY)
{
    assert_exact("b boolean, d date, t time, s timestamp",
                 "(1, TRUE, '2032-02-29', '23:59:59.999999', '2031-03-30 02:30:00.25'),"
                 "(2, FALSE, '0001-01-01', '00:00:00', '9999-12-31 23:59:59'), (3, NULL, NULL, NULL, NULL)");
    if (target->engine == &postgresql_engine)
        assert_rows(target, "SELECT DISTINCT pg_typeof(b), pg_typeof(d), pg_typeof(s) FROM sample",
                    text("%s|date|timestamp without time zone",
                         source->engine == &mariadb_engine ? "smallint" : "boolean"));
}

SCENARIO(keys_that_differ_in_case_or_padding_stay_apart, ANY, ANY)
{
    sql(source,
        "CREATE TABLE word (k text, b {bytes}, n integer, PRIMARY KEY (k, b));"
        "INSERT INTO word VALUES ('a', {x}'', 1), ('A', {x}'', 2), ('a ', {x}'', 3), ('a', {x}'00', 4)");
    replicate();
    sql(source, "DELETE FROM word WHERE n = 1; UPDATE word SET n = 9 WHERE n = 3");
    cycle();
}

SCENARIO(long_decimals_keep_every_digit, SERVERS, ANY)
{
    assert_exact("n numeric(38,19), free numeric",
                 "(1, 9876543210987654321.0000000000000000007, 18446744073709551615), (2, NULL, 0.1)");
    if (target->engine == &sqlite_engine)
        assert_arrived("typeof(n), typeof(free)", "text|text;null|real");
}

SCENARIO(nan_and_infinities_never_become_null, POSTGRESQL, NOT_MARIADB)
{
    assert_exact(
        "f float8, n numeric, t timestamp, d date",
        "(1, 'NaN', 'NaN', 'infinity', '-infinity'), (2, 'Infinity', 1, '-infinity', '0044-03-15 BC'),"
        "(3, '-Infinity', 2, '12345-01-01 00:00:00', 'infinity')");
}

SCENARIO(postgresqls_own_types_travel_as_their_text, POSTGRESQL, ANY)
{
    /* MariaDB prints a single with six digits, so the harness could not tell this one from its neighbours. */
    const char *single = target->engine == &mariadb_engine ? "65535" : "16777215";
    assert_exact(
        "f real, c char(5), z timestamptz, u uuid, j json, jb jsonb, i interval, a integer[], n inet,"
        " p point, x xml",
        text("(1, 0.1, 'ab', '2031-10-26 02:30:00.5+02', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11',"
             " '{\"b\": 1,  \"b\": 2}', '{\"k\": [1.50, null]}', '1 mon -2 days 03:00', '{{1,NULL},{3,4}}',"
             " '10.1.0.0/16', '(1.5,2)', '<a/>'),"
             "(2, %s, '', '1999-12-31 23:00:00-08', NULL, '12', '\"s\"', '0', '{}', '::1', NULL, NULL)",
             single));
    assert_arrived("z", "2031-10-26 00:30:00.5+00:00;2000-01-01 07:00:00+00:00");
}

SCENARIO(scale_and_the_sign_of_zero_are_changes_too, POSTGRESQL, POSTGRESQL)
{
    assert_exact("n numeric, f float8", "(1, 1.0, '0'), (2, 1.500, '-0')");
    sql(source, "UPDATE sample SET n = 1.00, f = '-0' WHERE id = 1; UPDATE keyless SET n = 1.5 WHERE id = 2");
    cycle();
}

static void give_odd_settings(Db *db)
{
    for (const char *const *setting = WORDS(
             "DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Kathmandu'", "extra_float_digits = -5",
             "bytea_output = escape", "IntervalStyle = sql_standard", "standard_conforming_strings = off");
         *setting && db->engine == &postgresql_engine; setting++)
        sql(db, text("ALTER DATABASE %s SET %s", db->location, *setting));
}

SCENARIO(no_setting_of_server_client_or_writer_matters, POSTGRESQL, ANY)
{
    give_odd_settings(source);
    give_odd_settings(target);
    set_env("PGCLIENTENCODING", "LATIN1");
    set_env("LC_ALL", "C");
    set_env("TZ", "America/St_Johns");
    assert_exact(
        "s text, d date, z timestamptz, f float8, b bytea, i interval",
        "(1, 'é\\n', '2031-02-03', '2031-02-03 04:05:06+00', 0.30000000000000004, '\\x5c00', '-1 day 2:00')");
    sql(connect_as(source, NULL),
        "SET DateStyle = German; SET TimeZone = 'Asia/Tokyo'; SET extra_float_digits = -9;"
        "UPDATE sample SET id = 2 WHERE id = 1");
    cycle();
}

SCENARIO(storage_classes_are_kept, SQLITE, SQLITE)
{
    assert_exact("free, n INTEGER, b BLOB, d DATETIME",
                 "(1, 1, 2.5, 'text in a blob', 1950000000), (2, 1.0, 'none', x'ff00', 2463000.25),"
                 "(3, '1', x'31', 3, '2031-01-02T03:04:05+02:00'), (4, x'31', '', 9e999, ''),"
                 "(5, CAST(x'610062' AS TEXT), CAST(x'ff41' AS TEXT), -9e999, NULL)");
    sql(source, "UPDATE sample SET free = 1.0 WHERE id = 1; DELETE FROM keyless WHERE id = 2");
    cycle();
}

SCENARIO(declared_lengths_and_scales_are_not_imposed, SQLITE, POSTGRESQL)
{
    assert_exact("i INT, v VARCHAR(3), m NUMERIC(6,2), r REAL, t TINYINT",
                 "(1, 5000000000, 'far too long', 3.125, 0.1, 300), (2, 1, 'ok', 123456789, 16777217, -1)");
}

SCENARIO(a_column_is_widened_to_what_it_holds, SQLITE, POSTGRESQL)
{
    send_both_ways(
        "amount INTEGER, day DATE, seen DATETIME, flag BOOLEAN, part INTEGER",
        "(1, 'unknown', '', 1950000000, 2, 4.5), (2, 7, '2031-02-30', '2031-01-02T03:04:05+02:00', 1, 2)");
    assert_arrived("amount, day, seen, flag, part",
                   "unknown||1950000000|2|4.5;7|2031-02-30|2031-01-02T03:04:05+02:00|1|2");
    assert_mentions(all_output(copy_with("sample=again")), "amount", "seen");
}

SCENARIO(a_utf16_file_is_read_as_text, SQLITE, ANY)
{
    sql(source, "PRAGMA encoding = 'UTF-16le'");
    assert_exact("s text, b blob", "(1, 'größe 🐎', x'0100'), (2, '', x'')");
}

SCENARIO(values_are_converted_into_existing_columns, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE sample (id integer PRIMARY KEY, b integer, t text, j text, u text);"
                "INSERT INTO sample VALUES (1, 1, '2031-01-02T03:04:05', '[1]', "
                "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')");
    sql(target, "CREATE TABLE sample (id smallint PRIMARY KEY, b boolean, t timestamp, j json, u uuid)");
    replicate_with(NULL);
    sql(source, "INSERT INTO sample VALUES (2, 0, '2031-01-02 03:04:05.5', '{}', NULL)");
    apply_once(DONE);
    assert_arrived(
        "b, t, j, u",
        "1|2031-01-02 03:04:05|[1]|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11;0|2031-01-02 03:04:05.5|{}|<null>");
}

/* The set stops at the value, a copy refuses it, and the set goes on once the value is fixed at the source.
 */
static void assert_value_refused(const char *source_type, const char *target_type, const char *value)
{
    sql(source, text("CREATE TABLE parcel (id integer PRIMARY KEY, payload %s)", source_type));
    sql(target, text("CREATE TABLE parcel (id integer PRIMARY KEY, payload %s)", target_type));
    fill(source, "parcel", 4, "n, NULL");
    replicate();
    sql(source, text("INSERT INTO parcel VALUES (5, NULL), (4711, %s), (4712, NULL)", value));
    assert_mentions(cycle_stops()->err, "parcel", "payload", "4711");

    sql(target, "CREATE TABLE second_parcel AS SELECT * FROM parcel WHERE 1 = 0");
    assert_mentions(refused("copy", source->name, target->name, "parcel=second_parcel")->err, "parcel",
                    "payload", "4711");

    sql(source, "UPDATE parcel SET payload = NULL");
    cycle();
}

SCENARIO(a_nul_in_text_is_refused, SQLITE, POSTGRESQL)
{
    assert_value_refused("text", "text", "CAST(x'610062' AS TEXT)");
}

SCENARIO(invalid_utf8_is_refused, SQLITE, POSTGRESQL)
{
    assert_value_refused("text", "text", "CAST(x'61c328' AS TEXT)");
}

SCENARIO(text_in_an_integer_column_is_refused, SQLITE, POSTGRESQL)
{
    assert_value_refused("integer", "bigint", "'12 boxes'");
}

SCENARIO(a_fraction_in_an_integer_column_is_refused, SQLITE, POSTGRESQL)
{
    assert_value_refused("integer", "bigint", "2.5");
}

SCENARIO(a_zone_is_not_dropped, SQLITE, POSTGRESQL)
{
    assert_value_refused("datetime", "timestamp", "'2031-01-02 03:04:05+02:00'");
}

SCENARIO(an_integer_is_not_squeezed, ANY, SERVERS)
{
    assert_value_refused("integer", "smallint", "40000");
}

SCENARIO(a_decimal_is_not_rounded, ANY, SERVERS)
{
    assert_value_refused("numeric(9,3)", "numeric(9,2)", "1.125");
}

SCENARIO(a_double_is_not_narrowed, ANY, POSTGRESQL)
{
    assert_value_refused("double precision", "real", "0.30000000000000004");
}

SCENARIO(a_timestamp_is_not_rounded, ANY, SERVERS)
{
    assert_value_refused("timestamp", "timestamp(0)", "'2031-01-02 03:04:05.75'");
}

/* PostgreSQL cuts trailing blanks to fit, without an error. */
SCENARIO(text_is_not_cut, ANY, SERVERS)
{
    assert_value_refused("text", "varchar(3)", "'abc  '");
}

SCENARIO(a_long_decimal_is_not_shortened_by_affinity, POSTGRESQL, SQLITE)
{
    assert_value_refused("numeric(30,10)", "NUMERIC", "12345678901234567890.0123456789");
}

SCENARIO(rows_go_round_all_engines_unchanged, SQLITE, SQLITE)
{
    Db *first = new_database(&mariadb_engine, "first");
    Db *second = new_database(&postgresql_engine, "second");
    create_shop(source);
    change_shop(source);
    dpr(DONE, "copy", source->name, first->name);
    dpr(DONE, "copy", first->name, second->name);
    dpr(DONE, "copy", second->name, target->name);
    assert_same_tables(source, target);
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(a_decimal_without_a_limit_is_a_number_where_it_can_be, POSTGRESQL, SQLITE)
{
    assert_exact("n numeric",
                 "(1, 0.99), (2, 12), (3, 0.1000000000000000000001), (4, 9223372036854775808), (5, 9.5)");
    assert_rows(target, "SELECT typeof(n) FROM sample WHERE id < 4 ORDER BY id", "real;integer;text");
    assert_rows(target, "SELECT count(*) FROM sample WHERE id IN (2, 5) AND n > 10", "1");
}
