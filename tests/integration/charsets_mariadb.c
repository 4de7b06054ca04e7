/* MariaDB's character sets, and other values that only MariaDB holds. Bytes are compared by HEX(). */
#include "tests/support/scenario.h"

#include <stdlib.h>

enum {
    MOST_SETS = 64,
    VALUES_PER_SET = 12,
    LATER = 100000 /* added to the id of a row that is captured */
};

typedef struct {
    const char *name[MOST_SETS];
    int longest[MOST_SETS];
    int count;
} Sets;

/* Bytes that a set does not map, or that share their character with others, and surrogates. */
static const char *const inexact[][2] = {
    {"cp1251", "4198"},    {"ascii", "C3A9"},     {"sjis", "5C"},        {"cp932", "8790"},
    {"ujis", "A1C0"},      {"big5", "A2CE"},      {"tis620", "FF"},      {"ucs2", "D800"},
    {"utf32", "0000DC00"}, {"utf8mb3", "EDA080"}, {"utf8mb4", "EDB080"}, {"armscii8", "A9"},
};

static Sets list_sets(void)
{
    Sets sets = {0};
    char *rest = NULL;
    char *list = text("%s", query(source, "SELECT character_set_name, maxlen FROM "
                                          "information_schema.character_sets WHERE character_set_name <> "
                                          "'binary' ORDER BY 1"));
    for (char *name = strtok_r(list, "|", &rest); name; name = strtok_r(NULL, "|", &rest)) {
        sets.name[sets.count] = name;
        sets.longest[sets.count++] = (int)strtol(strtok_r(NULL, ";", &rest), NULL, 10);
    }
    assert_in_range(sets.count, 39, MOST_SETS - 1);
    return sets;
}

/* A list with an item for each set: its column, and its name too where something goes `between` them. */
static const char *for_each_set(const Sets *sets, const char *before, const char *between, const char *after)
{
    Builder *list = builder_open();
    for (int i = 0; i < sets->count; i++)
        fprintf(list->out, ", %sc_%s%s%s%s", before, sets->name[i], between ? between : "",
                between ? sets->name[i] : "", after);
    return builder_close(list);
}

static const char *random_character(Random *rng, const char *set, int longest)
{
    const int unit = 1 + random_below(rng, 0xFFFF);
    const int surrogate = random_below(rng, 8) == 0 ? 0xD800 + random_below(rng, 0x800) : unit;
    if (strcmp(set, "utf32") == 0)
        return text("%08X", random_below(rng, 4) == 0 ? 0x10000 + unit : surrogate);
    if (strncmp(set, "utf8", 4) == 0)
        return text("%02X%02X%02X", 0xE0 | surrogate >> 12, 0x80 | (surrogate >> 6 & 0x3F),
                    0x80 | (surrogate & 0x3F));
    if (strncmp(set, "utf16", 5) == 0 || strcmp(set, "ucs2") == 0)
        return text("%04X", surrogate);
    if (longest == 1 || random_below(rng, 4) == 0)
        return text("%02X", 1 + random_below(rng, 0xFF));
    return text("%s%02X%02X", longest == 3 && random_below(rng, 3) == 0 ? "8F" : "",
                0xA1 + random_below(rng, 0x5E), 0xA1 + random_below(rng, 0x5E));
}

/* Each row has a value in one set. IGNORE puts a '?' for bytes that are no character there at all. */
static Sets create_random_table(unsigned stream)
{
    const Sets sets = list_sets();
    Random rng = random_seeded(stream);
    Builder *rows = builder_open();
    sql(source, text("CREATE TABLE sample (id int PRIMARY KEY%s)",
                     for_each_set(&sets, "", " varchar(12) CHARACTER SET ", "")));
    for (int s = 0; s < sets.count; s++) {
        fprintf(rows->out, "INSERT IGNORE INTO sample (id, c_%s) VALUES (%d, 'Az')", sets.name[s], 100 * s);
        for (int i = 1; i <= VALUES_PER_SET; i++) {
            fprintf(rows->out, ", (%d, x'", 100 * s + i);
            for (int left = 1 + random_below(&rng, 3); left > 0; left--)
                fputs(random_character(&rng, sets.name[s], sets.longest[s]), rows->out);
            fputs("')", rows->out);
        }
        for (size_t i = 0; i < LENGTH(inexact); i++)
            if (strcmp(inexact[i][0], sets.name[s]) == 0)
                fprintf(rows->out, ", (%d, x'%s')", 100 * s + 99, inexact[i][1]);
        fputs(";", rows->out);
    }
    sql(source, text("%s DO 0", builder_close(rows)));
    return sets;
}

static void assert_same_bytes(const char *select_list, const char *const *tables)
{
    for (; *tables; tables++) {
        const char *select = text("SELECT %s FROM %s", select_list, *tables);
        assert_same_rows(source, select, target, select);
    }
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(random_bytes_of_every_character_set_stay_the_same_within_mariadb, MARIADB, MARIADB)
{
    const Sets sets = create_random_table(1);
    const char *const *tables = WORDS("sample", "keyless");
    const char *hex = text("id%s", for_each_set(&sets, "hex(", NULL, ")"));
    sql(source, "CREATE TABLE keyless AS SELECT * FROM sample");
    replicate_with(NULL);
    assert_same_bytes(hex, tables);

    /* Inserts, deletes, and updates that give each row the value of the next. */
    Builder *shift = builder_open();
    for (int s = 0; s < sets.count; s++)
        fprintf(shift->out, "%ss.c_%s = k.c_%s", s ? ", " : "", sets.name[s], sets.name[s]);
    sql(source, text("INSERT INTO sample SELECT id + %d%s FROM keyless;"
                     "UPDATE sample s JOIN keyless k ON k.id = s.id + 1 SET %s;"
                     "UPDATE keyless SET id = id + %d WHERE id %% 3 = 0 OR id %% 100 = 99",
                     LATER, for_each_set(&sets, "", NULL, ""), builder_close(shift), LATER));
    apply_once(DONE);
    assert_int_equal(refreshes(), 1);
    assert_same_bytes(hex, tables);

    /* What a conversion there and back would have made of them. */
    for (size_t i = 0; i < LENGTH(inexact); i++)
        sql(target, text("UPDATE IGNORE sample SET c_%s = CONVERT(c_%s USING utf16) WHERE c_%s IS NOT NULL",
                         inexact[i][0], inexact[i][0], inexact[i][0]));
    const char *report = dpr(FOUND, "verify", source->name, target->name, "--json", "--limit", "1000")->out;
    for (size_t i = 0; i < LENGTH(inexact); i++)
        if (strcmp(inexact[i][0], "tis620") != 0 && strcmp(inexact[i][0], "big5") != 0)
            assert_mentions(report, inexact[i][0]);
    request_refresh();
    apply_once(DONE);
    assert_same_bytes(hex, tables);
}

SCENARIO(random_bytes_of_every_character_set_arrive_elsewhere_so_that_they_can_come_back, MARIADB,
         SQLITE | POSTGRESQL)
{
    const Sets sets = create_random_table(2);
    copy_with("--skip-bad-rows");
    assert_int_equal(number(target, "SELECT count(*) FROM sample WHERE id % 100 = 0"), sets.count);
    assert_rows(target, "SELECT id FROM sample WHERE id % 100 = 99", "");
    assert_true(number(target, "SELECT count(*) FROM sample") > sets.count * VALUES_PER_SET / 2);

    Db *back = new_database(source->engine, "back");
    sql(back, text("CREATE TABLE sample LIKE %s.sample", source->location));
    dpr(DONE, "copy", target->name, back->name);
    const char *hex = text("SELECT id%s FROM sample", for_each_set(&sets, "hex(", NULL, ")"));
    assert_same_rows(source, text("%s WHERE id IN (SELECT id FROM %s.sample)", hex, back->location), back,
                     hex);

    /* No row was left out that the server converts there and back, unless to a substitute or a surrogate. */
    for (int s = 0; s < sets.count; s++) {
        const char *name = sets.name[s];
        assert_rows(source,
                    text("SELECT id FROM sample WHERE id NOT IN (SELECT id FROM %s.sample) AND hex(c_%s) ="
                         " hex(CONVERT(CONVERT(c_%s USING utf16) USING %s))"
                         " AND hex(CONVERT(c_%s USING utf32)) NOT LIKE '%%0000FFFD%%'",
                         back->location, name, name, name, name),
                    "");
    }
}

SCENARIO(text_that_does_not_convert_is_refused_by_name_or_cast, MARIADB, SQLITE | POSTGRESQL)
{
    sql(source, "CREATE TABLE memo (id int PRIMARY KEY, body text CHARACTER SET cp1251);"
                "INSERT INTO memo VALUES (1, 'Да?'), (4711, x'c03f51986d')");
    assert_mentions(refused("copy", source->name, target->name)->err, "memo", "column body", "id=4711",
                    "character set", "--cast", "--skip-bad-rows");
    assert_mentions(all_output(dpr(FOUND, "copy", source->name, target->name, "--check")), "body", "4711");
    copy_with("--cast", "memo.body=text");
    assert_rows(target, "SELECT body FROM memo ORDER BY id", "Да?;А?Q\xEF\xBF\xBDm");
    dpr(FOUND, "verify", source->name, target->name);
    sql(target, "DROP TABLE memo");
    copy_with("--cast", "memo.body=bytes");
    assert_rows(target, "SELECT body FROM memo ORDER BY id", "<xc4e03f>;<xc03f51986d>");

    sql(target, "DROP TABLE memo");
    sql(source, "DELETE FROM memo WHERE id = 4711");
    replicate();
    sql(source, "INSERT INTO memo VALUES (4712, x'98')");
    assert_mentions(cycle_stops()->err, "memo", "column body", "id=4712");
}

SCENARIO(stored_bytes_serve_as_keys_in_queries_and_at_a_replica, MARIADB, MARIADB)
{
    const char *const *tables = WORDS("word");
    sql(source,
        "CREATE TABLE word (k varchar(9) COLLATE ascii_bin PRIMARY KEY, v mediumtext CHARACTER SET cp932);"
        "INSERT INTO word VALUES (x'c3a9', x'8790'), (x'c3a8', x'81e0'), (x'3f3f', NULL);"
        "INSERT INTO word SELECT concat(x'ff', seq), x'879a' FROM seq_1_to_2500;"
        "INSERT INTO word VALUES ('long', repeat(x'8790', 400000))");
    replicate_with("--two-way");
    assert_same_bytes("hex(k), md5(v)", tables);
    sql(source,
        "UPDATE word SET k = x'c3a7' WHERE hex(k) = 'C3A8'; UPDATE word SET v = x'81e0' WHERE hex(k) = "
        "'C3A9'");
    sql(target, "DELETE FROM word WHERE hex(k) = 'FF31'; INSERT INTO word VALUES (x'80', x'8791');"
                "UPDATE word SET v = repeat(x'8791', 400000) WHERE k = 'long'");
    apply_once(DONE);
    assert_same_bytes("hex(k), md5(v)", tables);
    assert_rows(source, "SELECT hex(k), hex(v) FROM word WHERE length(k) < 3 AND hex(k) < 'FF32' ORDER BY 1",
                "3F3F|<null>;80|8791;C3A7|81E0;C3A9|81E0");

    copy_with("--query", "SELECT k, concat(v, 'x') AS v FROM word WHERE hex(k) = '80'", "--as", "found");
    assert_rows(target, "SELECT hex(k), hex(v) FROM found", "80|879178");
}

SCENARIO(a_narrower_character_set_refuses_what_it_would_replace, ANY, MARIADB)
{
    static const char *const cases[][2] = {{"latin1", "馬"},        {"cp1251", "é"}, {"sjis", "é"},
                                           {"swe7", "["},           {"ucs2", "🐎"},   {"gbk", "한"},
                                           {"big5", "\xEF\xBF\xBD"}};
    const char *charset = source->engine == target->engine ? "CHARACTER SET utf8mb4" : "";
    for (size_t i = 0; i < LENGTH(cases); i++) {
        sql(source,
            text("CREATE TABLE t%zu (k varchar(5) %s PRIMARY KEY); INSERT INTO t%zu VALUES ('?'), ('%s')", i,
                 charset, i, cases[i][1]));
        sql(target, text("CREATE TABLE t%zu (k varchar(5) CHARACTER SET %s PRIMARY KEY)", i, cases[i][0]));
    }
    const char *report = all_output(dpr(FOUND, "copy", source->name, target->name, "--check"));
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_mentions(report, text("k='%s'", cases[i][1]));
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "column k", "character set lacks");

    /* The delete of a key that the target cannot hold is not that of '?'. */
    replicate_with("--skip-bad-rows");
    for (size_t i = 0; i < LENGTH(cases); i++)
        sql(source, text("DELETE FROM t%zu WHERE k <> '?'", i));
    cycle();
}

SCENARIO(the_same_bytes_in_another_character_set_are_another_value, MARIADB, MARIADB)
{
    sql(source, "CREATE TABLE memo (id int PRIMARY KEY, body text CHARACTER SET cp1251);"
                "INSERT INTO memo VALUES (4711, x'98')");
    sql(target, "CREATE TABLE memo (id int PRIMARY KEY, body text CHARACTER SET cp1250)");
    assert_mentions(refused("copy", source->name, target->name)->err, "column body", "id=4711");
    sql(target, "INSERT INTO memo VALUES (4711, x'98')");
    dpr(FOUND, "verify", source->name, target->name);
    sql(target,
        "DROP TABLE memo; CREATE TABLE memo (id int PRIMARY KEY, body varchar(3) COLLATE cp1251_bin)");
    copy_with(NULL);
    assert_same_bytes("hex(body)", WORDS("memo"));
}

SCENARIO(labels_and_defaults_keep_their_bytes, MARIADB, MARIADB)
{
    const char *const *tables = WORDS("pick");
    const char *values = "e + 0, hex(e), s + 0, hex(s), hex(v)";
    sql(source,
        "CREATE TABLE pick (e enum(x'98', 'я') CHARACTER SET cp1251, s set(x'8790', 'あ') CHARACTER SET "
        "cp932,"
        "  v varchar(3) CHARACTER SET cp932 DEFAULT x'8790'); INSERT INTO pick (e, s) VALUES (1, 3), (2, 2)");
    replicate_with(NULL);
    assert_same_bytes(values, tables);
    sql(source, "UPDATE pick SET e = 3 - e, s = s - 1");
    apply_once(DONE);
    assert_same_bytes(values, tables);
    assert_rows(target, "SELECT DISTINCT hex(DEFAULT(v)) FROM pick", "8790");
}

SCENARIO(error_values_and_invalid_dates_are_kept_within_mariadb, MARIADB, MARIADB)
{
    const char *const *tables = WORDS("odd", "keyless", "wider");
    const char *values = "id, e + 0, s + 0, concat(d), left(t, 19)";
    sql(source, "SET sql_mode = 'ALLOW_INVALID_DATES';"
                "CREATE TABLE odd (id int PRIMARY KEY, e enum('a', 'b') NOT NULL, s set('x', 'y'), d date,"
                "  t datetime, next int REFERENCES odd (id));"
                "INSERT INTO odd VALUES (1, 'none', '', '2031-02-30', '2031-04-31 01:02:03', NULL),"
                "  (2, 'b', 'y', '0000-00-00', '0000-01-01', 1); UPDATE odd SET next = 2 WHERE id = 1;"
                "CREATE TABLE keyless AS SELECT * FROM odd; CREATE TABLE wider AS SELECT * FROM odd");
    sql(target,
        "CREATE TABLE wider (id int, e enum('a', 'b', 'c'), s set('x', 'y', 'z'), d date, t datetime(3),"
        " next int)");
    replicate_with(NULL);
    assert_same_bytes(values, tables);
    sql(source,
        "UPDATE odd SET e = if(id = 1, 'a', 'none'); UPDATE keyless SET id = id + 2; UPDATE wider SET id = "
        "id + 2;"
        "INSERT INTO odd (id, e) VALUES (3, 'none'), (4, 'none'); UPDATE odd SET next = 7 - id WHERE id > 2");
    apply_once(DONE);
    assert_int_equal(refreshes(), 1);
    assert_same_bytes(values, tables);
    assert_rows(target, "SELECT e + 0 FROM odd ORDER BY id", "1;0;0;0");
}

/* Outside strict mode the server would give the column a value of its own choice. */
SCENARIO(an_error_value_lets_nothing_else_through, MARIADB, MARIADB)
{
    sql(source, "CREATE TABLE odd (id int PRIMARY KEY, e enum('a'), a varchar(40));"
                "INSERT IGNORE INTO odd VALUES (4711, 'none', 'no address')");
    sql(target, "CREATE TABLE odd (id int PRIMARY KEY, e enum('a'), a inet6)");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "id=4711", "inet6");
    assert_rows(target, "SELECT id FROM odd", "");
}
