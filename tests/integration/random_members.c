/* Members of random types, columns and filters, against what plain SQL on the source says that they should
 * hold. The test's own triggers keep the changes in an audit table. DPR_TEST_SEED varies everything. */
#include "tests/support/test_set.h"

#define COLUMNS "id, shelf, qty, note"
#define IN_ORDER "ORDER BY ibmsnap_commitseq, ibmsnap_intentseq"
#define LOGGED(side, row)                                                                                    \
    "INSERT INTO audit SELECT n, '" side "', " row ".id, " row ".shelf, " row ".qty, " row ".note FROM "     \
    "tick;"
#define TICK "UPDATE tick SET n = n + 1;"

enum {
    CYCLES = 9,
    MOST_MEMBERS = 16,
    KEYS = 10
};

typedef enum {
    USER_COPY,
    POINT_IN_TIME,
    KEYLESS_COPY,
    CONDENSED,
    HISTORY,
    BASE_AGGREGATE,
    CHANGE_AGGREGATE,
    KINDS
} Kind;

typedef struct {
    const TestSet *test_set;
    const char *table;
    const char *parameters;
    Kind kind;
    bool complete;
    bool loaded;
    bool from_table; /* and not from a view or a CCD */
    const char *filter;
    const char *values; /* the select list at the source */
    const char *names;  /* and at the target */
    const char *grouping;
    long long start; /* it gets the audited changes after this one */
} Member;

typedef struct {
    unsigned engines;
    const char *sql; /* each # is a random digit, and @ is the same one throughout */
} Write;

static const Write writes[] = {
    {ANY, "INSERT INTO stock VALUES (#, #, #, 'n#')"},
    {ANY, "INSERT INTO stock VALUES (#, #, NULL, NULL)"},
    {NOT_MARIADB,
     "INSERT INTO stock VALUES (#, #, #, 'n#') ON CONFLICT (id) DO UPDATE SET qty = excluded.qty"},
    {MARIADB, "INSERT INTO stock VALUES (#, #, #, 'n#') ON DUPLICATE KEY UPDATE qty = VALUES(qty)"},
    {ANY, "INSERT INTO stock VALUES (1@, #, #, 'brief'); DELETE FROM stock WHERE id = 1@"},
    {ANY, "UPDATE stock SET qty = # WHERE id = #"},
    {ANY, "UPDATE stock SET qty = 9 - qty WHERE id > #"},
    {ANY, "UPDATE stock SET qty = qty WHERE id = #"},
    {ANY, "UPDATE stock SET qty = qty + 5 WHERE id = @; UPDATE stock SET qty = qty - 5 WHERE id = @"},
    {ANY, "UPDATE stock SET shelf = #, note = 'n#' WHERE id = #"},
    {ANY, "UPDATE stock SET note = NULL WHERE shelf = #"},
    {ANY, "UPDATE stock SET id = # WHERE id = #"},
    {ANY, "UPDATE stock SET id = #, qty = # WHERE id = #"},
    {ANY, "UPDATE stock SET id = id + 20 WHERE id < @; UPDATE stock SET id = @ + 19 - id WHERE id >= 20"},
    {ANY, "DELETE FROM stock WHERE id = #"},
    {ANY, "UPDATE shelves SET label = 'l#' WHERE id = #"},
    /* The row that REPLACE evicts fires no trigger of ours. */
    {SQLITE, TICK "INSERT INTO audit SELECT n, 'D', " COLUMNS " FROM tick, stock WHERE id = @;"
                  "REPLACE INTO stock VALUES (@, #, #, 'replaced')"},
};

static const char *const filters[] = {
    "qty > 4", "shelf % 2 = 0", "note IS NOT NULL", "id < 6 OR qty < 3", "note LIKE 'n%' AND qty <> shelf",
};

static const char *const expressions[] = {
    "qty * 2 + id",
    "upper(note)",
    "coalesce(note, 'none') || '!'",
    "CASE WHEN qty > 4 THEN 'many' END",
};

static const char *const functions[] = {"sum(qty)", "max(note)", "min(qty + id)", "count(DISTINCT qty)"};

static Random rng;
static Member members[MOST_MEMBERS];
static size_t member_count;

#define ONE_OF(choices) (choices)[random_below(&rng, LENGTH(choices))]

/* An update is two rows with one number: its old image (B) and its new one (U). TRUNCATE is a T, with a V for
 * each row that vanishes. */
static void create_audited_stock(void)
{
    const char *const on_insert = TICK LOGGED("I", "NEW");
    const char *const on_update = TICK LOGGED("B", "OLD") LOGGED("U", "NEW");
    const char *const on_delete = TICK LOGGED("D", "OLD");
    const char *const on_truncate = TICK "INSERT INTO audit (seq, op) SELECT n, 'T' FROM tick;"
                                         "INSERT INTO audit SELECT n, 'V', " COLUMNS " FROM tick, stock;";
    const char *const triggers[][2] = {{"AFTER INSERT ON stock FOR EACH ROW", on_insert},
                                       {"AFTER UPDATE ON stock FOR EACH ROW", on_update},
                                       {"AFTER DELETE ON stock FOR EACH ROW", on_delete},
                                       {"BEFORE TRUNCATE ON stock", on_truncate}};

    sql(source,
        "CREATE TABLE stock (id integer PRIMARY KEY, shelf integer NOT NULL, qty integer, note text);"
        "CREATE TABLE shelves (id integer PRIMARY KEY, label text);"
        "CREATE VIEW placed AS SELECT s.id, s.shelf, s.qty, s.note || h.label AS note"
        "  FROM stock s JOIN shelves h ON h.id = s.shelf;"
        "CREATE TABLE audit (seq integer, op text, id integer, shelf integer, qty integer, note text);"
        "CREATE TABLE tick (n integer); INSERT INTO tick VALUES (0)");
    fill(source, "shelves", 7, "n, 'l' || n");
    fill(source, "stock", 6, "n, n, n, 'n' || n");
    for (size_t i = 0; i < LENGTH(triggers); i++) {
        if (source->engine == &postgresql_engine)
            sql(source, text("CREATE FUNCTION audit%zu() RETURNS trigger LANGUAGE plpgsql"
                             " AS $$ BEGIN %s RETURN NULL; END $$;"
                             "CREATE TRIGGER audit%zu %s EXECUTE FUNCTION audit%zu()",
                             i, triggers[i][1], i, triggers[i][0], i));
        else if (triggers[i][1] != on_truncate)
            sql(source, text("CREATE TRIGGER audit%zu %s BEGIN %s END", i, triggers[i][0], triggers[i][1]));
    }
    register_source(source, "stock", "");
    member_count = 0;
}

static void try_a_write(void)
{
    const Write *write = &ONE_OF(writes);
    if (!(write->engines & source->engine->id))
        return;

    char *statement = text("%s", write->sql);
    const int same = random_below(&rng, KEYS);
    for (char *c = statement; (c = strpbrk(c, "#@"));)
        *c = (char)('0' + (*c == '@' ? same : random_below(&rng, KEYS)));
    sql(source, "SAVEPOINT attempt");
    const char *error = try_sql(source, statement);
    if (error && !mentions(error, "constraint"))
        give_up("%s: %s", statement, error);
    sql(source, error ? "ROLLBACK TO attempt; RELEASE attempt" : "RELEASE attempt");
}

/* A pass in between lets a cycle be cut into blocks on every engine. */
static void write_at_random(void)
{
    for (int transactions = random_below(&rng, 7); transactions > 0; transactions--) {
        sql(source, "{begin}");
        for (int count = 1 + random_below(&rng, 6); count > 0; count--) {
            if (source->engine == &postgresql_engine && random_below(&rng, 80) == 0)
                sql(source, "TRUNCATE stock");
            try_a_write();
        }
        sql(source, random_below(&rng, 8) ? "COMMIT" : "ROLLBACK");
        if (random_below(&rng, 12) == 0)
            dpr(DONE, "capture", source->name, "--once");
    }
}

static long long last_change(void)
{
    return number(source, "SELECT n FROM tick");
}

static const char *quoted(const char *sql_text)
{
    Builder *literal = builder_open();
    putc('\'', literal->out);
    for (const char *c = sql_text; *c; c++) {
        if (*c == '\'')
            putc('\'', literal->out);
        putc(*c, literal->out);
    }
    putc('\'', literal->out);
    return builder_close(literal);
}

static void take_value(Member *member, const char *value, const char *name)
{
    member->values =
        member->values ? text("%s, %s AS %s", member->values, value, name) : text("%s AS %s", value, name);
    member->names = member->names ? text("%s, %s", member->names, name) : name;
}

/* These two return the parameters that say what they chose. */
static const char *choose_columns(Member *member)
{
    const char *const all[] = {member->kind == KEYLESS_COPY ? "shelf" : "id", "qty", "note"};
    const char *columns = "";
    const char *renames = "";
    for (size_t i = 0; i < LENGTH(all); i++) {
        if (i > 0 && random_below(&rng, 3) == 0)
            continue;
        const bool renamed = random_below(&rng, 4) == 0;
        take_value(member, all[i], renamed ? text("new_%s", all[i]) : all[i]);
        columns = text("%s %s", columns, all[i]);
        if (renamed)
            renames = text("%s (%s new_%s)", renames, all[i], all[i]);
    }
    const char *parameters = text("COLUMN(%s) TGTCOL(%s)", columns, *renames ? renames : "*COLUMN");
    if (random_below(&rng, 2))
        return parameters;
    const char *expression = ONE_OF(expressions);
    take_value(member, expression, "worked");
    return text("%s CALCCOL((worked %s))", parameters, quoted(expression));
}

static const char *choose_functions(Member *member)
{
    const char *function = ONE_OF(functions);
    take_value(member, "count(*)", "n");
    take_value(member, function, "worked");
    const char *parameters = text("COLUMN(*NONE) CALCCOL((n 'count(*)') (worked %s))", quoted(function));
    if (random_below(&rng, 3) == 0)
        return parameters;
    take_value(member, "shelf", "shelf");
    member->grouping = "GROUP BY shelf";
    return text("%s GROUPBY(shelf)", parameters);
}

static void add_member(const TestSet *test_set, const char *source_table, Kind kind, bool from_table)
{
    const char *const types[] = {
        [USER_COPY] = "",
        [POINT_IN_TIME] = "TGTTYPE(*POINTINTIME)",
        [KEYLESS_COPY] = "KEYCOL(*ROW)",
        [CONDENSED] = "TGTTYPE(*CCD)",
        [HISTORY] = "TGTTYPE(*CCD) UNIQUE(*NO)",
        [BASE_AGGREGATE] = "TGTTYPE(*BASEAGR)",
        [CHANGE_AGGREGATE] = "TGTTYPE(*CHANGEAGR)",
    };
    const bool from_view = strcmp(source_table, "placed") == 0;
    const bool is_ccd = kind == CONDENSED || kind == HISTORY;
    const bool filtered = random_below(&rng, 3) > 0;
    Member *member = &members[member_count];
    *member = (Member){.test_set = test_set,
                       .table = text("member%zu", member_count),
                       .kind = kind,
                       .complete = is_ccd ? !from_table || random_below(&rng, 2) : kind != CHANGE_AGGREGATE,
                       .from_table = from_table,
                       .filter = filtered ? ONE_OF(filters) : "1 = 1",
                       .grouping = "",
                       .start = last_change()};
    member_count++;

    const char *columns = kind >= BASE_AGGREGATE ? choose_functions(member) : choose_columns(member);
    member->parameters =
        text("%s %s %s %s ROWSLT(%s)", types[kind], is_ccd && !member->complete ? "COMPLETE(*NO)" : "",
             from_view && kind != KEYLESS_COPY && kind != BASE_AGGREGATE ? "KEYCOL(id)" : "", columns,
             filtered ? quoted(member->filter) : "*ALL");
    test_set_add(test_set, source_table, member->table, member->parameters);
    sql(source,
        text("CREATE VIEW %s_now AS SELECT " COLUMNS " FROM %s WHERE %s;"
             "CREATE TABLE %s_loaded AS SELECT * FROM %s_now WHERE 1 = 0;"
             "CREATE TABLE %s_appended AS SELECT %s FROM stock WHERE 1 = 0 %s; DELETE FROM %s_appended",
             member->table, from_view ? "placed" : "stock", member->filter, member->table, member->table,
             member->table, member->values, member->grouping, member->table));
}

/* Defines `events` as the member's load and changes, in the order of `place`, and `latest` as each key's
 * last. */
static const char *with_events(const Member *member)
{
    return text(
        "WITH seen AS (SELECT * FROM audit WHERE seq > %lld AND (op = 'T' OR (%s))),"
        " paired AS (SELECT seq, id FROM seen WHERE op IN ('B', 'U') GROUP BY seq, id HAVING count(*) = 2),"
        " events AS (SELECT 0 AS place, 'I' AS op, " COLUMNS " FROM %s_loaded"
        "  UNION ALL SELECT 2 * seq, CASE op WHEN 'B' THEN 'D' ELSE op END, " COLUMNS " FROM seen"
        "   WHERE op NOT IN ('I', 'U') AND (op <> 'B' OR (seq, id) NOT IN (SELECT * FROM paired))"
        "  UNION ALL SELECT 2 * seq + 1,"
        "   CASE WHEN (seq, id) IN (SELECT * FROM paired) THEN 'U' ELSE 'I' END, " COLUMNS " FROM seen"
        "   WHERE op IN ('I', 'U')),"
        " latest AS (SELECT * FROM events e WHERE place = (SELECT max(place) FROM events WHERE id = e.id))",
        member->start, member->filter, member->table);
}

static void expect(const Member *member, const char *expected, const char *found)
{
    assert_same_rows(source, text("/* %s */ %s %s", member->parameters, with_events(member), expected),
                     member->test_set->to, found);
}

static const char *key_of(const Member *member)
{
    return text("%.*s", (int)strcspn(member->names, ","), member->names);
}

static void check_copy(const Member *member)
{
    expect(member, text("SELECT %s FROM %s_now", member->values, member->table),
           text("SELECT %s FROM %s %s", member->names, member->table,
                member->kind == CONDENSED ? "WHERE ibmsnap_operation <> 'D'" : ""));
    if (member->kind == POINT_IN_TIME && member->from_table)
        expect(member, "SELECT id FROM latest WHERE place = 0",
               text("SELECT %s FROM %s WHERE ibmsnap_logmarker IS NULL", key_of(member), member->table));
}

/* TRUNCATE marks the rows that the target has, and a noncomplete one has only those that were changed. */
static void check_condensed(const Member *member)
{
    expect(member,
           text("SELECT CASE op WHEN 'V' THEN 'D' ELSE op END, %s FROM latest"
                " WHERE id IN (SELECT id FROM events WHERE op <> 'V')",
                member->values),
           text("SELECT ibmsnap_operation, %s FROM %s", member->names, member->table));
}

static void check_history(const Member *member)
{
    const char *numbered =
        text("(SELECT *, row_number() OVER (" IN_ORDER ") - %lld AS step FROM %s) AS numbered",
             number(source, text("SELECT count(*) FROM %s_loaded", member->table)), member->table);
    const char *const changes = "(SELECT *, row_number() OVER (ORDER BY place) AS step FROM events"
                                " WHERE place > 0 AND op <> 'V') AS numbered";
    expect(member, text("SELECT op, %s FROM events WHERE place = 0", member->values),
           text("SELECT ibmsnap_operation, %s FROM %s WHERE step <= 0", member->names, numbered));
    expect(member, text("SELECT step, op, %s FROM %s WHERE op <> 'T'", member->values, changes),
           text("SELECT step, ibmsnap_operation, %s FROM %s WHERE step > 0 AND ibmsnap_operation <> 'T'",
                member->names, numbered));
    expect(member, text("SELECT step FROM %s WHERE op = 'T'", changes),
           text("SELECT step FROM %s WHERE ibmsnap_operation = 'T'", numbered));
}

static void check_aggregate(Member *member)
{
    const char *rows =
        member->kind == BASE_AGGREGATE
            ? text("%s_now %s", member->table, member->grouping)
            : text("audit WHERE seq > %lld AND op IN ('I', 'U', 'D') AND (%s) %s HAVING count(*) > 0",
                   member->start, member->filter, member->grouping);
    sql(source, text("INSERT INTO %s_appended SELECT %s FROM %s", member->table, member->values, rows));
    member->start = last_change();
    expect(member, text("SELECT * FROM %s_appended", member->table),
           text("SELECT %s FROM %s", member->names, member->table));
}

static void check_member(Member *member)
{
    if (!member->loaded && member->complete) {
        sql(source, text("INSERT INTO %s_loaded SELECT * FROM %s_now", member->table, member->table));
        member->start = last_change();
    }
    member->loaded = true;

    if (member->kind >= BASE_AGGREGATE)
        check_aggregate(member);
    else if (member->kind == HISTORY)
        check_history(member);
    else if (member->kind == CONDENSED && member->from_table)
        check_condensed(member);
    else
        check_copy(member);
}

static void cycle_and_check(const TestSet *test_set, bool may_refresh)
{
    for (size_t i = 0; i < member_count; i++)
        may_refresh = may_refresh || (members[i].test_set == test_set && !members[i].loaded);
    if (may_refresh)
        test_set_apply(test_set, DONE);
    else
        test_set_cycle(test_set);
    for (size_t i = 0; i < member_count; i++) {
        if (members[i].test_set == test_set)
            check_member(&members[i]);
    }
}

/* Every kind comes once before any comes twice. The last cycles add nothing, and so must not refresh. */
SCENARIO(random_members_of_a_table_and_a_view, ANY, ANY)
{
    const Kind of_views[] = {USER_COPY, POINT_IN_TIME, CONDENSED, BASE_AGGREGATE};
    rng = random_seeded(source->engine->id * 4 + target->engine->id);
    create_audited_stock();
    register_source(source, "placed", "");
    const TestSet *test_set = test_set_open("A", source, target);
    int next_kind = random_below(&rng, KINDS);
    for (int i = 0; i < CYCLES; i++) {
        for (int count = i == 0 ? 5 : i < CYCLES - 3 ? random_below(&rng, 3) : 0; count > 0; count--) {
            if (random_below(&rng, 6) == 0)
                add_member(test_set, "placed", ONE_OF(of_views), false);
            else
                add_member(test_set, "stock", (Kind)(next_kind++ % KINDS), true);
            write_at_random();
        }
        write_at_random();
        cycle_and_check(test_set, false);
    }
}

static long long truncations(void)
{
    return number(source, "SELECT count(*) FROM audit WHERE op = 'T'");
}

/* A condensed internal CCD cannot show a TRUNCATE, so its readers are then refreshed. */
SCENARIO(random_members_behind_ccds, ANY, ANY)
{
    const Kind of_ccds[] = {USER_COPY, POINT_IN_TIME, CONDENSED};
    const char *const uniqueness[] = {"UNIQUE(*YES)", "UNIQUE(*NO)"};
    rng = random_seeded(100 + source->engine->id * 4 + target->engine->id);
    create_audited_stock();
    const TestSet *external = test_set_open("EXT", source, target);
    const TestSet *internal = test_set_open("INT", source, source);
    test_set_add(external, "stock", "staged", text("TGTTYPE(*CCD) ADDREG(*YES) %s", ONE_OF(uniqueness)));
    test_set_add(internal, "stock", "inside",
                 text("TGTTYPE(*CCD) COMPLETE(*NO) INTERNAL(*YES) %s", ONE_OF(uniqueness)));
    const TestSet *const feeders[] = {external, internal};
    const TestSet *const readers[] = {test_set_open("FAR", target, source),
                                      test_set_open("NEAR", source, target)};
    const char *const tables[] = {"staged", "stock"};
    long long truncated = 0;

    for (int i = 0; i < CYCLES; i++) {
        const int side = i < 2 ? i : random_below(&rng, 2);
        for (int count = i < 2 ? 2 : random_below(&rng, 3) == 0; count > 0; count--)
            add_member(readers[side], tables[side], of_ccds[random_below(&rng, side ? 2 : 3)], false);
        for (int count = 1 + random_below(&rng, 2); count > 0; count--) {
            write_at_random();
            test_set_apply(feeders[side], DONE);
        }
        cycle_and_check(readers[side], side == 1 && truncations() > truncated);
        if (side == 1)
            truncated = truncations();
    }
    assert_int_equal(test_set_refreshes(external), 1);
}
