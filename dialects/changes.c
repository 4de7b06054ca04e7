#include "dialects/changes.h"

#include "base/number.h"

#include <string.h>

/* Below the smallest limit that an engine has on the parts of a UNION. */
enum {
    MOST_UNION_PARTS = 200
};

enum {
    LAST_UNCOUNTED_FORMAT = 1
};

static bool is_free(const Session *session, const Table *table, const char *name)
{
    static const char *const system_columns[] = {"xmin", "xmax"};
    for (size_t i = 0; i < COUNT_OF(system_columns); i++)
        if (text_equal(name, system_columns[i]))
            return false;
    for (size_t i = 0; i < table->columns.count; i++)
        if (text_equal_fold(table->columns.items[i].name, name))
            return false;
    return strlen(name) <= session->dialect->longest_name && !text_starts_fold(name, "IBMSNAP_");
}

const CapturedColumn *changes_column(const CapturedColumns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (text_equal(columns->items[i].column->name, name))
            return &columns->items[i];
    return NULL;
}

const char *changes_before_name(const char *prefix, const char *column, Arena *arena)
{
    const bool lower = text_equal(column, text_lower(arena, column));
    return arena_format(arena, "%s%s", lower ? text_lower(arena, prefix) : prefix, column);
}

CapturedColumn changes_name_column(const Session *session, const Table *table, const Column *column,
                                   const char *prefix, Arena *arena)
{
    const size_t index = table_column_index(table, column->name);
    const size_t number = (index == NOT_FOUND ? table->columns.count : index) + 1;
    const char *after = column->name;
    const char *before = changes_before_name(prefix ? prefix : DEFAULT_PREFIX, column->name, arena);
    if (text_starts_fold(after, "IBMSNAP_"))
        after = session_fold(session, arena_format(arena, "IBMSNAP_AFTER_%zu", number), arena);
    if (!is_free(session, table, before))
        before = session_fold(session, arena_format(arena, "IBMSNAP_BEFORE_%zu", number), arena);
    return (CapturedColumn){column, after, before, column->name};
}

const char *changes_incarnation(const Session *session)
{
    return session->incarnation ? session->incarnation : session->dialect->capture->incarnation;
}

/* Starts part `index` of a UNION ALL of any length. end_union() closes it. */
static void start_part(Sql *sql, size_t index)
{
    if (index % MOST_UNION_PARTS == 0)
        sql_add_item(sql, index, ") AS parts UNION ALL ", "SELECT * FROM (");
    else
        sql_add(sql, " UNION ALL ");
}

static void end_union(Sql *sql)
{
    sql_add(sql, ") AS parts");
}

bool changes_find(Session *session, const NameList *tables, Horizons horizons, Arena *arena,
                  NameList *changed, Error *error)
{
    *changed = (NameList){0};
    if (tables->count == 0)
        return true;

    Sql sql = session_sql(session);
    for (size_t i = 0; i < tables->count; i++) {
        start_part(&sql, i);
        sql_add(&sql, "SELECT %z WHERE EXISTS (SELECT 1 FROM %T AS c WHERE ", i, &tables->items[i]);
        session->dialect->capture->add_between(&sql, horizons.from, horizons.to);
        sql_add(&sql, ")");
    }
    end_union(&sql);

    Rows found;
    if (!session_query(session, arena, &found, error, "%s", sql_finish(&sql, arena)))
        return false;
    for (size_t i = 0; i < found.count; i++)
        *LIST_PUSH(arena, *changed) = tables->items[rows_integer(&found, i, 0)];
    return true;
}

bool changes_are_counted(const Session *session)
{
    return session->dialect->capture->counter && session->control_format != LAST_UNCOUNTED_FORMAT;
}

int64_t changes_horizon_number(const char *horizon)
{
    int64_t number = 0;
    return horizon && integer_parse(horizon, strlen(horizon), &number) ? number : 0;
}

const char *changes_group(const Session *session, const NameList *changed, Horizons horizons, Arena *arena)
{
    const CaptureOps *capture = session->dialect->capture;
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT unit, max(at) AS at, min(seq) AS first_seq, max(seq) AS last_seq, count(*) AS "
                  "changes FROM (");
    for (size_t i = 0; i < changed->count; i++) {
        start_part(&sql, i);
        sql_add(&sql,
                "SELECT IBMSNAP_UOWID AS unit, IBMSNAP_INTENTSEQ AS seq, IBMSNAP_LOGMARKER AS at, %s AS part"
                " FROM %T AS c WHERE ",
                capture->unit_part ? capture->unit_part : "0", &changed->items[i]);
        capture->add_between(&sql, horizons.from, horizons.to);
    }
    end_union(&sql);
    sql_add(&sql, capture->unit_part ? ") AS changes GROUP BY unit, part" : ") AS changes GROUP BY unit");
    return sql_finish(&sql, arena);
}

static bool number_units(Session *session, const NameList *changed, Horizons horizons, int64_t head,
                         int64_t *steps, Error *error)
{
    if (changes_are_counted(session)) {
        const Range numbers = {changes_horizon_number(horizons.from), changes_horizon_number(horizons.to)};
        *steps = numbers.through - numbers.after;
        return session->dialect->capture->counter->number_units(session, changed, numbers, head, error);
    }
    Arena arena = {0};
    Sql sql = session_sql(session);
    sql_add(&sql,
            "INSERT INTO %C (IBMSNAP_COMMITSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_FIRST_INTENTSEQ,"
            " IBMSNAP_LAST_INTENTSEQ, IBMSNAP_CHANGES, IBMSNAP_REJ_CODE)"
            " SELECT %q + row_number() OVER (ORDER BY last_seq, unit), unit, at, first_seq, last_seq, "
            "changes, '0'"
            " FROM (%s) AS units",
            UNITS_TABLE, head, changes_group(session, changed, horizons, &arena));
    arena_free(&arena);
    return session_execute_sql(session, &sql, steps, error);
}

bool changes_number(Session *session, const NameList *changed, Horizons horizons, int64_t head,
                    int64_t *steps, Error *error)
{
    const CaptureOps *capture = session->dialect->capture;
    return number_units(session, changed, horizons, head, steps, error) &&
           (!capture->close_units || capture->close_units(session, changed, error));
}

void changes_add_joined(Sql *sql, const char *join, const Name *changes, Range range, const char *condition)
{
    sql_add(sql, "%C AS u ", UNITS_TABLE);
    sql_add(sql, join, changes);
    sql_add(sql, " WHERE u.IBMSNAP_COMMITSEQ > %q AND u.IBMSNAP_COMMITSEQ <= %q AND %s", range.after,
            range.through, condition);
}

const char *changes_where(const Session *session, const Name *changes, Range range, const char *condition,
                          Arena *arena)
{
    Sql sql = session_sql(session);
    const CaptureOps *capture = session->dialect->capture;
    (changes_are_counted(session) ? capture->counter->add_range : capture->add_range)(&sql, changes, range,
                                                                                      condition);
    return sql_finish(&sql, arena);
}

const char *changes_from(const Session *session, const Name *changes, Range range, Arena *arena)
{
    return changes_where(session, changes, range, "1 = 1", arena);
}
