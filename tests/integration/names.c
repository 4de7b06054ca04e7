/* Any name works in every command, in triggers and in the names that dpr makes of it. Text stays text. */
#include "tests/support/test_set.h"

/* The last ones are those of dpr's own aliases and variables. */
static const char *const awkward[] = {
    "two words",   "say \"hi\"",
    "it's",        "what?",
    "a;b",         "--c",
    "/*d",         "order",
    "Таблица",     "表",
    "MixedCase",   "back\\slash",
    "100%s %I",    "{fn x}",
    "$$",          "$dpr$",
    "`tick`",      "[bracket]",
    ":colon",      "a.b",
    "a/b",         "x=y",
    "*",           "1",
    "line\nbreak", "'); DROP TABLE t; --",
    "t",           "v",
    "c",           "u",
    "n",           "c0",
    "new",         "old",
    "found",       "tg_op",
    "rowid",       "packed",
    "column1",
};

static const char *quoted(const char *name)
{
    Builder *builder = builder_open();
    putc('"', builder->out);
    for (; *name; name++)
        fprintf(builder->out, *name == '"' ? "\"%c" : "%c", *name);
    putc('"', builder->out);
    return builder_close(builder);
}

static const char *awkward_at(size_t index)
{
    return quoted(awkward[index % LENGTH(awkward)]);
}

/* Each name is a table's, a key's, a unique column's and a foreign key's. Some tables have no key. */
static void create_tables(size_t step)
{
    for (size_t i = 0; i < LENGTH(awkward); i += step) {
        const bool refers = i % 4 == 1 && step == 1;
        sql(source,
            text("CREATE TABLE %s (%s integer %s, %s varchar(40) UNIQUE, %s integer%s);"
                 "CREATE INDEX %s ON %s (%s); INSERT INTO %s VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', NULL)",
                 awkward_at(i), awkward_at(i), i % 4 == 3 && step == 1 ? "" : "PRIMARY KEY",
                 awkward_at(i + 1), awkward_at(i + 2),
                 refers ? text(", FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE CASCADE", awkward_at(i + 2),
                               awkward_at(i - 1), awkward_at(i - 1))
                        : "",
                 quoted(text("%s ix", awkward[i])), awkward_at(i), awkward_at(i + 2), awkward_at(i)));
    }
}

static void change_tables(Db *db, size_t step)
{
    for (size_t i = 0; i < LENGTH(awkward); i += step) {
        const char *table = awkward_at(i);
        const char *code = awkward_at(i + 1);
        sql(db, text("DELETE FROM %s WHERE %s = 3; INSERT INTO %s VALUES (4, '?''); -- {d} $$', 1);"
                     "UPDATE %s SET %s = 'z' WHERE %s = 1; UPDATE %s SET %s = 'a', %s = 5 WHERE %s = 2;"
                     "UPDATE %s SET %s = 'b' WHERE %s = 1",
                     table, table, table, table, code, table, table, code, table, table, table, code, table));
    }
}

static void assert_tables_equal(size_t step)
{
    for (size_t i = 0; i < LENGTH(awkward); i += step) {
        const char *select = text("SELECT %s, %s, %s FROM %s", awkward_at(i), awkward_at(i + 1),
                                  awkward_at(i + 2), awkward_at(i));
        assert_same_rows(source, select, target, select);
    }
}

SCENARIO(awkward_names_through_the_life_of_a_replication, ANY, ANY)
{
    create_tables(1);
    const char *before = objects(source);
    assert_omits(all_output(replicate_with(NULL)), "not carried");
    change_tables(source, 1);
    apply_once(DONE);
    assert_tables_equal(1);
    assert_int_equal(refreshes(), 1);
    dpr(DONE, "verify", source->name, target->name);
    dpr(DONE, "status", target->name, "--json");
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_unchanged(before, objects(source));

    sql(target, text("UPDATE %s SET %s = 'other' WHERE %s = 1", awkward_at(0), awkward_at(1), awkward_at(0)));
    copy_with("--replace");
    assert_tables_equal(1);
}

SCENARIO(awkward_names_through_the_generic_dialect, SQLITE, POSTGRESQL)
{
    const char *generic = text("generic:%s", target->name);
    create_tables(1);
    assert_omits(all_output(dpr(DONE, "replicate", source->name, generic, "--once")), "not carried");
    change_tables(source, 1);
    dpr(DONE, "replicate", source->name, generic, "--once");
    assert_tables_equal(1);
    Db *back = new_database(&sqlite_engine, "back");
    dpr(DONE, "copy", generic, back->name);
    dpr(DONE, "verify", source->name, back->name);
}

SCENARIO(each_awkward_name_can_be_typed, SQLITE, POSTGRESQL)
{
    const char **words = allocate((2 * LENGTH(awkward) + 5) * sizeof *words);
    size_t count = 0;
    create_tables(1);
    for (const char *const *word = DPR_WORDS("copy", source->name, target->name); *word; word++)
        words[count++] = *word;
    for (size_t i = 0; i < LENGTH(awkward); i++)
        words[count++] = text("%s=%s", awkward_at(i), quoted(text("%s=2", awkward[i])));
    finish(start_program(words, ""), DONE);
    for (size_t i = 0; i < LENGTH(awkward); i++)
        assert_same_rows(source, text("SELECT * FROM %s", awkward_at(i)), target,
                         text("SELECT * FROM %s", quoted(text("%s=2", awkward[i]))));
}

static const char *in_cl(const char *words)
{
    Builder *builder = builder_open();
    putc('\'', builder->out);
    for (; *words; words++)
        fprintf(builder->out, *words == '\'' ? "'%c" : "%c", *words);
    putc('\'', builder->out);
    return builder_close(builder);
}

SCENARIO(awkward_names_in_members_of_every_type, ANY, ANY)
{
    const char *table = quoted("Stock; \"it's\" ?");
    const char *key = quoted("select ?");
    const char *amount = quoted("Größe; '%d'");
    sql(source,
        text("CREATE TABLE %s (%s integer PRIMARY KEY, %s integer); INSERT INTO %s VALUES (1, 10), (2, 20);"
             "CREATE VIEW \"a view?\" AS SELECT %s, %s FROM %s",
             table, key, amount, table, key, amount, table));
    register_source(source, in_cl(table),
                    text("IMAGE(*BOTH) CAPCOL(%s %s) CDNAME(%s) TEXT('it''s; ? \\')", in_cl(key),
                         in_cl(amount), in_cl(quoted("log; \"of\" it?"))));
    register_source(source, "'\"a view?\"'", "");
    const TestSet *test_set = test_set_open("A", source, target);
    const char *sum = text("COLUMN(*NONE) CALCCOL(('\"the sum?\"' %s))", in_cl(text("sum(%s)", amount)));
    const char *const members[][2] = {
        {"copy; ?", text("KEYCOL(%s) TGTKEYCHG(*YES) TGTCOL((%s '\"from ?\"')) ROWSLT(%s)", in_cl(key),
                         in_cl(amount), in_cl(text("%s > 10 OR '?;' = '--'", amount)))},
        {"point; ?", "TGTTYPE(*POINTINTIME)"},
        {"history; ?", "TGTTYPE(*CCD) UNIQUE(*NO)"},
        {"latest; ?", "TGTTYPE(*CCD)"},
        {"base; ?", text("TGTTYPE(*BASEAGR) %s", sum)},
        {"change; ?", text("TGTTYPE(*CHANGEAGR) %s", sum)},
    };
    for (size_t i = 0; i < LENGTH(members); i++)
        test_set_add(test_set, in_cl(table), in_cl(quoted(members[i][0])), members[i][1]);
    test_set_add(test_set, "'\"a view?\"'", "'\"seen; ?\"'", text("KEYCOL(%s)", in_cl(key)));
    test_set_apply(test_set, DONE);
    sql(source, text("UPDATE %s SET %s = 3, %s = 30 WHERE %s = 2; INSERT INTO %s VALUES (4, 5)", table, key,
                     amount, key, table));
    test_set_cycle(test_set);

    assert_rows(target, text("SELECT %s, \"from ?\" FROM \"copy; ?\"", key), "3|30");
    for (const char *const *rows =
             WORDS("\"point; ?\"", "\"seen; ?\"", "\"latest; ?\" WHERE ibmsnap_operation <> 'D'");
         *rows; rows++)
        assert_rows(target, text("SELECT %s, %s FROM %s ORDER BY 1", key, amount, *rows), "1|10;3|30;4|5");
    assert_rows(target, text("SELECT max(%s) FROM \"history; ?\"", amount), "30");
    assert_rows(target, "SELECT \"the sum?\" FROM \"base; ?\" ORDER BY 1", "30;45");
    assert_rows(target, "SELECT \"the sum?\" FROM \"change; ?\"", "35");
}

/* They differ only beyond the point at which a longer name made of them must be cut, within a character. */
SCENARIO(long_names_in_another_script_are_not_cut_into_one, ANY, ANY)
{
    const char *stem = "長い名前長い名前長い名前長い名前長い名前";
    for (int i = 1; i <= 2; i++)
        sql(source,
            text("CREATE TABLE \"%s%d\" (\"%s_1\" integer, \"%s_2\" integer UNIQUE)", stem, i, stem, stem));
    replicate();
    for (int i = 1; i <= 2; i++)
        sql(source, text("INSERT INTO \"%s%d\" VALUES (%d, 7); UPDATE \"%s%d\" SET \"%s_2\" = 8", stem, i, i,
                         stem, i, stem));
    cycle();
}

SCENARIO(a_tag_and_chosen_columns_may_have_awkward_names, SQLITE, ANY)
{
    sql(source, "CREATE TABLE \"a=b\" (\"x, y\" integer PRIMARY KEY, \"z;\" text, other text); INSERT INTO "
                "\"a=b\" VALUES (1, 'one', '')");
    for (int id = 2; id <= 3; id++) {
        replicate_with("a=b", "--tag", "\"shop=?\"='; --", "--columns", "\"x, y\",\"z;\"", "--where",
                       "\"z;\" <> '?'");
        sql(source, text("INSERT INTO \"a=b\" VALUES (%d, 'more', '')", id));
    }
    assert_rows(target, "SELECT \"shop=?\", \"x, y\", \"z;\" FROM \"a=b\" ORDER BY 2",
                "'<3b> --|1|one;'<3b> --|2|more");
}

SCENARIO(awkward_schemas_types_and_partitions, POSTGRESQL, POSTGRESQL)
{
    const char *schema = quoted("My \"schema\"; it's ?");
    const char *table = text("%s.%s", schema, quoted("$$ \\ %s"));
    sql(source, text("CREATE SCHEMA %s; CREATE TYPE %s.\"mood?\" AS ENUM ('it''s', '?;', '\\');"
                     "CREATE TABLE %s (\"Id ?\" serial PRIMARY KEY, \"m;\" %s.\"mood?\" DEFAULT '?;') "
                     "PARTITION BY HASH (\"Id ?\");"
                     "CREATE TABLE %s.\"part '1'?\" PARTITION OF %s FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
                     "INSERT INTO %s (\"m;\") VALUES ('it''s')",
                     schema, schema, table, schema, schema, table, table));
    replicate_with(NULL);
    sql(source, text("INSERT INTO %s (\"m;\") VALUES ('\\')", table));
    apply_once(DONE);
    dpr(DONE, "unreplicate", source->name, target->name);
    sql(target, text("INSERT INTO %s DEFAULT VALUES", table));
    assert_rows(target, text("SELECT * FROM %s ORDER BY 1", table), "1|it's;2|\\;3|?<3b>");
}
