/*
 * Random checks and generated columns mean the same on another engine, or are listed. DPR_TEST_SEED chooses
 * other expressions, and DPR_TEST_ROUNDS runs more of them.
 */
#include "tests/support/scenario.h"

#include <stdlib.h>

enum {
    EXPRESSIONS = 32, /* of each kind, in a round */
    ROWS = 20,
    ODD_ROWS = 4, /* the last ones have values to which a translated check need not apply */
    DEPTH = 3
};

#define PICK(...) pick((const char *const[]){__VA_ARGS__}, LENGTH(((const char *const[]){__VA_ARGS__})))

static Random rng;
static bool in_check;

static const char *pick(const char *const *choices, size_t count)
{
    return choices[random_below(&rng, (int)count)];
}

static const char *by_source(const char *sqlite, const char *postgresql, const char *mariadb)
{
    return source->engine->id == SQLITE ? sqlite : source->engine->id == POSTGRESQL ? postgresql : mariadb;
}

/* ---- Expressions ---- */

static const char *condition(int depth);
static const char *string(int depth);

typedef const char *Generator(int depth);

static const char *choice(Generator *value, int depth)
{
    const char *a = value(depth - 1);
    const char *b = value(depth - 1);
    switch (random_below(&rng, 4)) {
    case 0:
        return text("coalesce(%s, %s)", a, b);
    case 1:
        return text("nullif(%s, %s)", a, b);
    case 2:
        return text("CASE WHEN %s THEN %s END", condition(depth - 1), a);
    default:
        return text("CASE WHEN %s THEN %s ELSE %s END", condition(depth - 1), a, b);
    }
}

static const char *integer(int depth)
{
    if (depth <= 0 || random_below(&rng, 4) == 0)
        return PICK("small", "small", "medium", "medium", "large", "0", "1", "7", "(-3)", "1000");
    const char *a = integer(depth - 1);
    switch (random_below(&rng, 8)) {
    case 0:
        return text("%s(%s)", PICK("abs", "-"), a);
    case 1:
        return text("(%s %s %s)", a, random_below(&rng, 2) ? "%" : by_source("/", "/", "DIV"),
                    PICK("2", "7", "small"));
    case 2:
        return text("%s(%s)", by_source("length", "length", "char_length"), string(depth - 1));
    case 3:
        return choice(integer, depth);
    case 4:
        return text("((%s)%s)", condition(depth - 1), by_source("", "::int", ""));
    default:
        return text("(%s %s %s)", a, PICK("+", "-", "*"), integer(depth - 1));
    }
}

static const char *decimal(int depth)
{
    if (depth <= 0 || random_below(&rng, 3) == 0)
        return PICK("price", "price", "wide", "0.1", "2.50", "0", "small");
    switch (random_below(&rng, 6)) {
    case 0:
        return text("round(price * %s, %s)", decimal(depth - 1), PICK("0", "1"));
    case 1:
        return choice(decimal, depth);
    case 2:
        return text("(%s/%s)", decimal(depth - 1), PICK("3", "2.0"));
    default:
        return text("(%s %s %s)", decimal(depth - 1), PICK("+", "-", "*"), decimal(depth - 1));
    }
}

static const char *string_literal(void)
{
    return PICK("''", "'a'", "'Ann'", "'a '", "'é'", "'1'", "'@'", "'it''s'");
}

/* MariaDB cannot mix two collations, or store what depends on the padding of a char. */
static const char *string_column;

static const char *string(int depth)
{
    if (depth <= 0 || random_below(&rng, 3) == 0)
        return string_column;
    const char *a = string(depth - 1);
    const char *b = random_below(&rng, 2) ? string_literal() : string(depth - 1);
    switch (random_below(&rng, 9)) {
    case 0:
        return text("%s(%s)", PICK("trim", "ltrim", "rtrim"), a);
    case 1:
        return text("%s(%s)", PICK("lower", "upper"), a);
    case 2:
        return text("substr(%s, %s)", a, PICK("1", "2", "1, 1", "2, 3", "0, 2", "-1"));
    case 3:
        return text("replace(%s, %s, %s)", a, PICK("'a'", "' '", "'é'"), string_literal());
    case 4:
        return choice(string, depth);
    case 5:
        if (source->engine->id == MARIADB || (source->engine->id == POSTGRESQL && in_check))
            return text(random_below(&rng, 2) ? "concat(%s, %s)" : "concat_ws(', ', %s, %s)", a, b);
        return text("(%s || %s)", a, b);
    case 6:
        b = text(source->engine->id == POSTGRESQL ? "%s::text" : "%s", PICK("small", "large"));
        break;
    default:
        break;
    }
    return text(source->engine->id == MARIADB ? "concat(%s, %s)" : "(%s || %s)", a, b);
}

static const char *comparison(void)
{
    return PICK("=", "=", "<>", "<", "<=", ">", ">=");
}

static const char *string_condition(int depth)
{
    const char *a = string(depth);
    switch (random_below(&rng, 4)) {
    case 0:
        return text("%s %sLIKE %s", a, PICK("", "NOT "),
                    PICK("'%@%'", "'a%'", "'_'", "'%n'", "'% '", "'*%'"));
    case 1:
        return text("%s %sIN (%s, %s)", a, PICK("", "NOT "), string_literal(), string_literal());
    case 2:
        return text("%s %s %s", a, comparison(), string(depth));
    default:
        return text("%s %s %s", a, PICK("=", "<>", "<>", ">"), string_literal());
    }
}

static const char *condition(int depth)
{
    const int below = depth - 1;
    switch (random_below(&rng, depth > 0 ? 14 : 10)) {
    case 0:
        return text("%s IS %sNULL", PICK("small", "price", "exact", "day", "flag"), PICK("", "NOT "));
    case 1:
        return text("%s %s %s", integer(below), comparison(), integer(below));
    case 2:
        return text("%s %sBETWEEN %s AND %s", integer(below), PICK("", "NOT "), integer(0), integer(0));
    case 3:
        return text("%s %sIN (%s, 1, %s)", integer(below), PICK("", "NOT "), integer(0), PICK("7", "NULL"));
    case 4:
        return text("%s %s %s", decimal(below), comparison(), decimal(0));
    case 5:
        return text("%s %s %s", PICK("ratio", "price", "wide"), comparison(),
                    PICK("0", "0.1", "7", "medium"));
    case 6:
        return random_below(&rng, 2) ? text("day %s %s", comparison(), PICK("due", "'2020-02-29'"))
                                     : text("began %s %s", comparison(),
                                            PICK("ended", "'2020-02-29 10:00:00'", "'2020-02-29'"));
    case 7:
        return PICK("flag", "flag = true", "flag IS NOT TRUE", "flag = (small > 0)");
    case 8:
    case 9:
        return string_condition(below);
    case 10:
        return text("NOT (%s)", condition(below));
    case 11:
        return text("(%s) %s (%s)", condition(below),
                    PICK("=", "<>", by_source("IS", "IS NOT DISTINCT FROM", "<=>")), condition(below));
    default:
        return text("(%s) %s (%s)", condition(below), PICK("AND", "OR"), condition(below));
    }
}

/* ---- Tables ---- */

static const char *columns(void)
{
    return text(
        "id integer PRIMARY KEY, k integer, small smallint, medium integer%s, large bigint,"
        " price numeric(8,2), wide numeric(30,4), ratio double precision, flag boolean, day date, due date,"
        " began timestamp, ended timestamp(3), fixed char(4), %s",
        by_source("", "", " unsigned"),
        by_source("exact text, padded text COLLATE RTRIM, blind text COLLATE NOCASE",
                  "exact text COLLATE \"C\", padded text, blind varchar(9)",
                  "exact varchar(9) COLLATE utf8mb4_nopad_bin, padded varchar(9) COLLATE utf8mb4_bin,"
                  " blind varchar(9) COLLATE utf8mb4_general_ci"));
}

static const char *string_value(bool odd)
{
    if (odd && source->engine->id != POSTGRESQL && target->engine->id != POSTGRESQL)
        return by_source("char(0) || 'a@'", "", "concat(char(0 USING utf8mb4), 'a@')");
    return PICK("NULL", "''", "' '", "'a'", "'A'", "'a '", "'á'", "'É'", "'é'", "'Ann'", "'ann'", "'1'",
                "' a@n'", "'*é'");
}

static const char *day(bool odd)
{
    if (odd && source->engine->id == POSTGRESQL && target->engine->id == SQLITE)
        return PICK("'2021-01-01 BC'", "'12020-01-01'", "'infinity'", "'-infinity'");
    return PICK("NULL", "'2020-02-29'", "'2020-03-01'", "'0987-01-01'");
}

static const char *moment(void)
{
    return PICK("NULL", "'2020-02-29 10:00:00'", "'2020-02-29 10:00:00.5'", "'2020-02-29 00:00:00'");
}

/* The source refuses some rows, because a generated column overflows. */
static void insert_row(const char *table, int id, bool odd, bool extreme)
{
    const char *numbers = text(
        "%s, %s, %s, %s, %s, %s, %s", extreme ? PICK("32767", "-32768") : PICK("NULL", "0", "1", "7", "-3"),
        extreme ? by_source("2147483647", "-2147483648", "4294967295") : PICK("NULL", "0", "1", "7", "1000"),
        extreme ? PICK("9223372036854775807", "-9223372036854775807", "5") : PICK("NULL", "0", "-7", "1"),
        PICK("NULL", "0", "0.10", "2.50", "-0.05", "7", "999999.99"),
        PICK("NULL", "0", "0.1", "-0.0001", "7"), PICK("NULL", "0", "0.1", "7", "-1e300"),
        PICK("NULL", "true", "false"));
    try_sql(source,
            text("INSERT INTO %s (id, k, small, medium, large, price, wide, ratio, flag, day, due, began,"
                 " ended, fixed, exact, padded, blind) VALUES (%d, -1, %s, %s, %s, %s, %s, %s, %s, %s, %s)",
                 table, id, numbers, day(odd), day(false), moment(), moment(), string_value(false),
                 string_value(odd), string_value(odd), string_value(odd)));
}

static void create_with_rows(const char *table, const char *definitions)
{
    sql(source, text("CREATE TABLE %s (%s%s)", table, columns(), definitions));
    for (int id = 1; id <= ROWS; id++)
        insert_row(table, id, id > ROWS - ODD_ROWS, id % 4 == 0);
    assert_true(number(source, text("SELECT count(*) FROM %s", table)) > 0);
}

static const char *generated_column(int n)
{
    string_column = PICK("exact", "padded", "blind");
    const int kind = random_below(&rng, 5);
    const char *type = kind == 0
                           ? text("varchar(150)%s", source->engine->id != MARIADB ? ""
                                                    : *string_column == 'e' ? " COLLATE utf8mb4_nopad_bin"
                                                    : *string_column == 'p' ? " COLLATE utf8mb4_bin"
                                                                            : " COLLATE utf8mb4_general_ci")
                       : kind == 1 ? "numeric(40,3)"
                       : kind == 2 ? "bigint"
                                   : "boolean";
    const char *value = kind == 0   ? string(DEPTH)
                        : kind == 1 ? decimal(2)
                        : kind == 2 ? integer(DEPTH)
                                    : condition(DEPTH);
    return text(", g%d %s GENERATED ALWAYS AS (%s) STORED", n, type, value);
}

/* Few to a table, since one that overflows costs the whole row. */
static void create_generated(int round)
{
    in_check = false;
    for (int n = 0; n < EXPRESSIONS; n += EXPRESSIONS / 2) {
        const char *definitions = "";
        for (int i = 0; i < EXPRESSIONS / 2; i++) {
            const char *column = generated_column(n + i);
            while (source->engine->id == MARIADB && strstr(column, "medium") && strstr(column, " - "))
                column = generated_column(n + i);
            definitions = text("%s%s", definitions, column);
        }
        create_with_rows(text("computed%d_%d", round, n), definitions);
    }
}

/* A row is held against one check by setting k to the number of that check. */
static const char **create_checked(int round)
{
    const char **checks = (const char **)allocate(EXPRESSIONS * sizeof *checks);
    const char *definitions = "";
    in_check = true;
    for (int n = 0; n < EXPRESSIONS; n++) {
        string_column = PICK("exact", "padded", "blind", by_source("fixed", "fixed", "blind"));
        checks[n] = condition(DEPTH);
        definitions = text("%s, CONSTRAINT rule%d_%d_ CHECK (CASE WHEN k = %d THEN %s ELSE 1 = 1 END)",
                           definitions, round, n, n, checks[n]);
    }
    create_with_rows(text("checked%d", round), definitions);
    return checks;
}

static const char *target_definitions(void)
{
    return target->engine->id == SQLITE ? query(target, "SELECT sql FROM sqlite_schema")
           : target->engine->id == MARIADB
               ? query(target, "SELECT constraint_name FROM information_schema.check_constraints"
                               " WHERE constraint_schema = database()")
               : query(target, "SELECT conname FROM pg_constraint");
}

static void compare_verdicts(int round, int n, const char *check)
{
    for (int id = 1; id <= ROWS; id++) {
        const char *update = text("UPDATE checked%d SET k = %d WHERE id = %d", round, n, id);
        const char *at_source = try_sql(source, update);
        const char *at_target = try_sql(target, update);
        const bool must_refuse = at_source && mentions(at_source, "constraint") && id <= ROWS - ODD_ROWS;
        if (at_source ? must_refuse && !at_target : at_target != NULL)
            give_up("CHECK (%s) on %s: the source says %s, and the target %s", check,
                    query(source, text("SELECT * FROM checked%d WHERE id = %d", round, id)),
                    at_source ? at_source : "yes", at_target ? at_target : "yes");
    }
}

static int count_of(const char *output, const char *words)
{
    int count = 0;
    for (const char *at = output; (at = strstr(at, words)) != NULL; at++)
        count++;
    return count;
}

SCENARIO(random_expressions_mean_the_same_or_are_listed, ANY, ANY)
{
    const char *asked = getenv("DPR_TEST_ROUNDS");
    const int rounds = asked ? (int)strtol(asked, NULL, 10) : 1;
    const char ***checks = (const char ***)allocate((size_t)rounds * sizeof *checks);
    rng = random_seeded(0);
    for (int round = 0; round < rounds; round++) {
        create_generated(round);
        checks[round] = create_checked(round);
    }
    const char *said = all_output(copy_with(NULL));
    assert_omits(said, "the target refused");
    dpr(DONE, "verify", source->name, target->name);
    assert_string_equal(dpr(DONE, "diff", source->name, target->name)->out, "");

    const char *definitions = target_definitions();
    int carried = 0;
    for (int n = 0; n < rounds * EXPRESSIONS; n++) {
        const int round = n / EXPRESSIONS;
        if (!strstr(definitions, text("rule%d_%d_", round, n % EXPRESSIONS)))
            continue;
        compare_verdicts(round, n % EXPRESSIONS, checks[round][n % EXPRESSIONS]);
        carried++;
    }
    const int generated = rounds * EXPRESSIONS - count_of(said, "no longer generated");
    print_message("%d checks and %d generated columns of %d are carried\n", carried, generated,
                  rounds * EXPRESSIONS);
    assert_int_equal(count_of(said, ": CHECK ("), rounds * EXPRESSIONS - carried);
    assert_true(carried >= rounds * EXPRESSIONS / 5 && generated >= rounds * EXPRESSIONS / 5);
}
