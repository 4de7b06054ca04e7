/*
 * Following a table's columns through DDL. In the model each column has a serial number that never changes.
 * The code under test sees only names, and the marks by which a table's triggers follow a rename.
 */
#include "tests/unit/memory_database.h"

#include "engine/schema/schema_diff.h"

enum {
    ROUNDS = 60,
    RENEWALS = 4, /* of the triggers in one round, each after some DDL */
    NAMES = 6
};

static const char *const names[NAMES] = {"a", "b", "it's", "Two Words", "\"q\"", "?; ,"};

/* For each name, the serial number of the column that has it; 0 where none has. */
typedef struct {
    int serials[NAMES];
} ModelTable;

static ModelTable current;
static ModelTable triggers; /* the table as it was when they were made */
static int last_serial;

static size_t find_serial(const ModelTable *table, int serial)
{
    for (size_t i = 0; serial != 0 && i < NAMES; i++)
        if (table->serials[i] == serial)
            return i;
    return NOT_FOUND;
}

/* As on SQLite, a mark is a column's name at the time when the triggers were made. */
static bool locate_triggers(Session *session, const Name *changes, Arena *arena, TriggerLocation *found,
                            Error *error)
{
    (void)changes, (void)error;
    found->table = (Name){session->default_schema, "item"};
    texts_add(arena, &found->columns, "id");
    texts_add(arena, &found->marks, "id");
    for (size_t i = 0; i < NAMES; i++) {
        const size_t was = find_serial(&triggers, current.serials[i]);
        if (was == NOT_FOUND)
            continue;
        texts_add(arena, &found->columns, names[i]);
        texts_add(arena, &found->marks, names[was]);
    }
    return true;
}

/* Adds, drops or renames a column, or has two columns trade their names. */
static void alter_at_random(void)
{
    int *one = &current.serials[unit_random_below(NAMES)];
    int *other = &current.serials[unit_random_below(NAMES)];
    const int moved = *one;
    if (unit_random_below(2) == 0) {
        *one = moved ? 0 : ++last_serial;
        return;
    }
    *one = *other;
    *other = moved;
}

/* Where a column of `earlier` is now. A new column with the name of one that is gone takes its place. */
static size_t expected_place(const ModelTable *earlier, size_t name)
{
    const size_t place = find_serial(&current, earlier->serials[name]);
    const bool is_replaced =
        current.serials[name] && find_serial(earlier, current.serials[name]) == NOT_FOUND;
    return place == NOT_FOUND && is_replaced ? name : place;
}

static void create_table(Session *session)
{
    const char *columns = "id integer PRIMARY KEY";
    for (size_t i = 0; i < NAMES; i++)
        if (current.serials[i])
            columns = session_format(session, unit_arena, "%s, %I text", columns, names[i]);
    assert_ok(session_execute(session, unit_error, "DROP TABLE IF EXISTS item"));
    assert_ok(session_execute(session, unit_error, "CREATE TABLE item (%s)", columns));
}

/* Does what a renewal of capture does, and returns the lineage as it is stored. */
static const char *renew_triggers(Session *session, const char *stored)
{
    const CaptureOps capture = {.locate = locate_triggers};
    Dialect dialect = *session->dialect;
    dialect.capture = &capture;
    Session fake = {.dialect = &dialect, .default_schema = session->default_schema};
    const Name changes = {NULL, "item_changes"};
    Lineage lineage;
    create_table(session);
    const Table *table = memory_database_describe(session, "item");
    assert_ok(lineage_trace(&fake, &changes, table, stored, unit_arena, &lineage, unit_error));
    for (size_t i = 0; i < NAMES; i++)
        if (triggers.serials[i] && expected_place(&triggers, i) == i)
            current.serials[i] = triggers.serials[i];
    triggers = current;
    assert_ok(lineage_mark(&fake, &changes, table, unit_arena, &lineage, unit_error));
    return lineage_pack(&lineage, unit_arena);
}

/* The member copies every column of `earlier` from the table `item` to the table `copy`. */
static bool find_diff(Session *session, const char *earlier, const char *now, SchemaDiff *diff)
{
    static const Log silent;
    Context *ctx = ARENA_NEW(unit_arena, Context);
    Subscription *subscription = ARENA_NEW(unit_arena, Subscription);
    const Name source = {session->default_schema, "item"};
    const Lineage lineage = lineage_unpack(earlier, unit_arena);
    MemberRows rows = {.member = {.source = source,
                                  .target = {session->default_schema, "copy"},
                                  .structure = STRUCTURE_USER_COPY,
                                  .condensed = CONDENSED_YES,
                                  .lineage = earlier}};
    for (size_t i = 0; i < lineage.count; i++)
        *LIST_PUSH(unit_arena, rows.columns) = (MemberColumn){.target_name = lineage.items[i].name,
                                                              .type = COLUMN_AFTER,
                                                              .is_key = i == 0,
                                                              .expression = lineage.items[i].name};
    assert_ok(context_start(ctx, &silent, false, unit_error));
    *subscription = (Subscription){.ctx = ctx,
                                   .control = session,
                                   .source = session,
                                   .target = session,
                                   .key = {"control", "Q", "MAIN"}};
    assert_ok(schema_diff_start(subscription, &rows, unit_arena, diff, unit_error));
    return schema_diff_find(diff,
                            (Registered){&(Registration){.source = source, .structure = STRUCTURE_USER_TABLE},
                                         &(RegistrationExt){.lineage = now}},
                            NO_NUMBER, unit_error);
}

static void assert_diff(Session *session, const ModelTable *earlier, const char *earlier_lineage,
                        const char *now)
{
    SchemaDiff diff;
    size_t next = 1;
    assert_ok(find_diff(session, earlier_lineage, now, &diff));
    for (size_t i = 0; i < NAMES; i++) {
        if (!earlier->serials[i])
            continue;
        const size_t place = expected_place(earlier, i);
        const char *expected = place == NOT_FOUND ? NULL : names[place];
        assert_true(next < diff.changes.count);
        const ColumnChange *change = &diff.changes.items[next++];
        assert_string_equal(change->was, names[i]);
        assert_true(text_equal(change->from ? change->from->name : NULL, expected));
        assert_true(text_equal(schema_diff_new_name(&diff, names[i]), expected));
        assert_int_equal(schema_diff_is_rename(change), expected && place != i);
    }
    assert_int_equal(diff.changes.count, next);
}

/* A member may have missed any number of renewals, so each lineage is compared with all earlier ones. */
UNIT_TEST(a_schema_diff_follows_columns_through_any_ddl)
{
    Session *session = memory_database_with_catalog();
    for (size_t round = 0; round < ROUNDS; round++) {
        ModelTable tables[RENEWALS];
        const char *lineages[RENEWALS];
        for (size_t i = 0; i < NAMES; i++)
            current.serials[i] = unit_random_below(3) ? ++last_serial : 0;
        triggers = current;
        for (size_t now = 0; now < RENEWALS; now++) {
            for (size_t left = now > 0 ? unit_random_below(7) : 0; left > 0; left--)
                alter_at_random();
            lineages[now] = renew_triggers(session, now > 0 ? lineages[now - 1] : NULL);
            tables[now] = current;
            for (size_t earlier = 0; earlier < now; earlier++)
                assert_diff(session, &tables[earlier], lineages[earlier], lineages[now]);
        }
    }
    session_close(session);
}

/* The lineage of `item` with no triggers to go by, as after a table was rebuilt. */
static const char *rebuild_table(Session *session, const char *column, const char *stored)
{
    Lineage lineage;
    assert_ok(session_execute(session, unit_error, "DROP TABLE IF EXISTS item"));
    assert_ok(
        session_execute(session, unit_error, "CREATE TABLE item (id integer PRIMARY KEY, %s text)", column));
    assert_ok(lineage_trace(session, &(Name){0}, memory_database_describe(session, "item"), stored,
                            unit_arena, &lineage, unit_error));
    return lineage_pack(&lineage, unit_arena);
}

/* Of the rows that both tables have and that have a value in the new column, at least half must agree. */
UNIT_TEST(a_schema_diff_tells_a_rename_from_a_drop_by_the_values)
{
    Session *session = memory_database_with_catalog();
    const char *earlier = rebuild_table(session, "was", NULL);
    assert_ok(session_execute(session, unit_error, "CREATE TABLE copy (id integer PRIMARY KEY, was text)"));
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *const values[] = {"NULL", "'x'", "'y'"};
        const char *now = rebuild_table(session, "is_now", earlier);
        int agreeing = 0;
        int differing = 0;
        assert_ok(session_execute(session, unit_error, "DELETE FROM copy"));
        assert_ok(
            session_execute(session, unit_error, "INSERT INTO copy VALUES (0, 'deleted at the source')"));
        for (int64_t id = (int64_t)unit_random_below(6); id > 0; id--) {
            const size_t at_source = unit_random_below(3);
            const size_t at_target = unit_random_below(2) ? at_source : unit_random_below(3);
            assert_ok(session_execute(session, unit_error, "INSERT INTO item VALUES (%q, %s)", id,
                                      values[at_source]));
            if (unit_random_below(5) == 0)
                continue;
            assert_ok(session_execute(session, unit_error, "INSERT INTO copy VALUES (%q, %s)", id,
                                      values[at_target]));
            agreeing += at_source != 0 && at_source == at_target;
            differing += at_source != 0 && at_source != at_target;
        }
        SchemaDiff diff;
        assert_ok(find_diff(session, earlier, now, &diff));
        assert_true(text_equal(schema_diff_new_name(&diff, "was"),
                               agreeing > 0 && agreeing >= differing ? "is_now" : NULL));
    }
    session_close(session);
}

UNIT_TEST(a_schema_diff_of_a_table_that_was_altered_again_is_retried)
{
    Session *session = memory_database_with_catalog();
    const char *lineage = rebuild_table(session, "was", NULL);
    SchemaDiff diff;
    rebuild_table(session, "is_now", lineage);
    assert_false(find_diff(session, lineage, lineage, &diff));
    assert_int_equal(unit_error->kind, ERROR_BUSY);
    session_close(session);
}
