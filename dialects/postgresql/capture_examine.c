/*
 * Judges what DDL has done to a captured table, from the details of its stored shape and of its present one.
 *
 * The details are facts, separated by blanks. Each is a letter for its kind, the number of its subject, a
 * colon and a value. The query in capture.c writes them.
 */
#include "dialects/postgresql/postgresql.h"

#include <stdlib.h>
#include <string.h>

typedef enum FactKind {
    FACT_TABLE = 't',     /* its persistence and its change table */
    FACT_FUNCTIONS = 'u', /* those that generated columns call */
    FACT_TRIGGER = 'g',
    FACT_PARTITION = 'p', /* the xmin of its row in pg_inherits */
    FACT_FILE = 'f',      /* of the table or a partition; every rewrite makes a new one */
    FACT_COLUMN = 'c',    /* the xmin of its row in pg_attribute */
    FACT_COLLATION = 'k',
    FACT_VIRTUAL = 'v', /* the expression of a virtual column */
    FACT_TYPE = 'y',    /* the attributes of a user's type */
    FACT_LABEL = 'e'    /* the xmin of an enum's label */
} FactKind;

typedef struct Fact {
    FactKind kind;
    int64_t subject;
    const char *value;
} Fact;

typedef struct Facts {
    Fact *items; /* in the order of compare_facts() */
    size_t count;
} Facts;

typedef struct Examination {
    Session *session;
    Alteration *alteration;
    Arena *arena;
    Facts then;
    Facts now;
} Examination;

static int compare_facts(const void *first, const void *second)
{
    const Fact *a = first;
    const Fact *b = second;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->subject > b->subject) - (a->subject < b->subject);
}

static Facts read_facts(const char *details, Arena *arena)
{
    Facts facts = {0};
    for (const char *at = details ? details : ""; *at; at += strspn(at, " ")) {
        const char *word = arena_copy(arena, at, strcspn(at, " "));
        char *value = NULL;
        at += strlen(word);
        if (!*word)
            continue;
        const int64_t subject = strtoll(word + 1, &value, 10);
        *LIST_PUSH(arena, facts) = (Fact){(FactKind)*word, subject, value + (*value == ':')};
    }
    if (facts.count > 0)
        qsort(facts.items, facts.count, sizeof(Fact), compare_facts);
    return facts;
}

static const char *find_fact(const Facts *facts, FactKind kind, int64_t subject)
{
    const Fact key = {.kind = kind, .subject = subject};
    const Fact *found =
        facts->count > 0 ? bsearch(&key, facts->items, facts->count, sizeof key, compare_facts) : NULL;
    return found ? found->value : NULL;
}

static Examination start(Session *session, Alteration *alteration, Arena *arena)
{
    return (Examination){session, alteration, arena, read_facts(alteration->old_details, arena),
                         read_facts(alteration->details, arena)};
}

/* Whether an earlier fact of this kind has another value now. With `must_last`, also where it is gone. */
static bool any_changed(const Examination *e, FactKind kind, bool must_last)
{
    for (size_t i = 0; i < e->then.count; i++) {
        const Fact *fact = &e->then.items[i];
        const char *now = fact->kind == kind ? find_fact(&e->now, kind, fact->subject) : fact->value;
        if (now ? !text_equal(now, fact->value) : must_last)
            return true;
    }
    return false;
}

/* The subjects of this kind that `facts` has and `others` lacks, as the literal of an array. */
static const char *list_subjects(const Examination *e, const Facts *facts, const Facts *others, FactKind kind)
{
    Sql sql = session_sql(e->session);
    size_t count = 0;
    sql_add(&sql, "{");
    for (size_t i = 0; i < facts->count; i++)
        if (facts->items[i].kind == kind && !find_fact(others, kind, facts->items[i].subject))
            sql_add_item(&sql, count++, ",", "%q", facts->items[i].subject);
    sql_add(&sql, "}");
    return sql_finish(&sql, e->arena);
}

/* ---- Before the table is locked ---- */

static const char *find_gap(const Examination *e)
{
    if (any_changed(e, FACT_PARTITION, true))
        return "a partition was detached or dropped";
    if (any_changed(e, FACT_TYPE, false) || any_changed(e, FACT_LABEL, false) ||
        any_changed(e, FACT_FUNCTIONS, true))
        return "a type or a function that its columns use was altered";
    if (any_changed(e, FACT_VIRTUAL, false))
        return "the expression of a virtual column was changed";
    if (any_changed(e, FACT_TRIGGER, true))
        return "its triggers are missing, disabled or outdated";
    return NULL;
}

/*
 * A new partition has had the row trigger since it was attached. If it had no rows then, and was not
 * truncated since, it has as many as the raw changes add up to. No more than that are counted.
 */
static bool survey_partitions(const Examination *e, Error *error)
{
    enum {
        ID,
        NAME,
        LINK,
        WAS_TRUNCATED,
        HAS_TRIGGER
    };
    const Name *changes = &e->alteration->recording->changes;
    const char *added = list_subjects(e, &e->now, &e->then, FACT_PARTITION);
    Rows rows = {0};
    if (!text_equal(added, "{}") &&
        !session_query(e->session, e->arena, &rows, error,
                       "SELECT c.oid::bigint, c.oid::regclass::text, i.xmin::text, c.relfilenode <> c.oid,"
                       " EXISTS (SELECT FROM pg_trigger AS g WHERE tgrelid = c.oid AND tgname = %L"
                       "  AND tgenabled = 'A' AND g.xmin = i.xmin)"
                       " FROM pg_class AS c JOIN pg_inherits AS i ON inhrelid = c.oid"
                       " WHERE c.oid = ANY (%L::oid[]) AND c.relkind = 'r'",
                       postgresql_capture_object(changes, POSTGRESQL_ROWS_SUFFIX, e->arena).name, added))
        return false;
    Sql unknown = session_sql(e->session);
    for (size_t i = 0; i < rows.count; i++)
        sql_add_item(
            &unknown, i, " OR ",
            "(SELECT %s OR coalesce(sum(changes), 0) > 0 AND (%s OR coalesce(bool_or(link <> %L), false))"
            " OR coalesce(sum(added), 0) <> (SELECT count(*) FROM (SELECT FROM ONLY %s"
            "  LIMIT (SELECT greatest(sum(added), 0) + 1 FROM raw WHERE id = '%q')) AS present)"
            " FROM raw WHERE id = '%q')",
            rows_flag(&rows, i, HAS_TRIGGER) ? "false" : "true",
            rows_flag(&rows, i, WAS_TRUNCATED) ? "true" : "false", rows_text(&rows, i, LINK),
            rows_text(&rows, i, NAME), rows_integer(&rows, i, ID), rows_integer(&rows, i, ID));
    const char *condition = sql_finish(&unknown, e->arena);
    int64_t any = 0;
    if (rows.count > 0 &&
        !session_query_integer(
            e->session, &any, error,
            "WITH raw AS MATERIALIZED (SELECT r[3] AS id, r[6] AS link, count(*) AS changes,"
            " sum(CASE r[1] WHEN 'I' THEN 1 WHEN 'D' THEN -1 ELSE 0 END) AS added"
            " FROM (SELECT " POSTGRESQL_RAW_COLUMN " AS r FROM %T) AS c WHERE r IS NOT NULL GROUP BY 1, 2)"
            " SELECT (%s)::int",
            changes, condition))
        return false;
    e->alteration->gap = any ? "a partition was attached with rows" : NULL;
    return true;
}

/*
 * A new column may bring a type that no shape has watched. If that was altered after its creation, and after
 * the triggers were made, raw rows may hold its values in a form that is no longer right.
 */
static bool survey_types(const Examination *e, Error *error)
{
    const Name *changes = &e->alteration->recording->changes;
    const char *added = list_subjects(e, &e->now, &e->then, FACT_TYPE);
    int64_t altered = 0;
    bool any = false;
    if (!text_equal(added, "{}") &&
        !session_query_integer(
            e->session, &altered, error,
            "SELECT count(*) FROM pg_type AS t WHERE t.oid = ANY (%L::oid[]) AND (SELECT"
            " min(age(p.version)) < (SELECT max(age(xmin)) FROM pg_proc WHERE proname = %L)"
            " AND (count(DISTINCT concat(p.version, ' ', p.command)) > 1 OR NOT bool_and(p.version = t.xmin))"
            " FROM (SELECT xmin, cmin FROM pg_enum WHERE enumtypid = t.oid UNION ALL"
            "  SELECT xmin, cmin FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) AS p "
            "(version, command))",
            added, postgresql_capture_object(changes, POSTGRESQL_FUNCTION_SUFFIX, e->arena).name))
        return false;
    if (altered && !postgresql_has_unsettled(e->session, changes, &any, error))
        return false;
    e->alteration->gap = any ? "a type or a function that its columns use was altered" : NULL;
    return true;
}

/*
 * Autovacuum gives way only to a lock request that has waited for deadlock_timeout, which would be too long
 * once writers wait as well. This lock keeps none of them out.
 */
static bool stop_vacuum(Session *session, const Name *changes, Error *error)
{
    return session->dry_run ||
           (session_execute(session, error, "SET LOCAL lock_timeout = '3s'") &&
            session_execute(session, error, "LOCK TABLE %T IN SHARE UPDATE EXCLUSIVE MODE", changes));
}

/* The triggers of format 1 wrote no raw rows, and went on without a new column. */
bool postgresql_survey(Session *session, Alteration *alteration, Arena *arena, Error *error)
{
    const Examination e = start(session, alteration, arena);
    Table *changes = NULL;
    if (!postgresql_describe(session, &alteration->recording->changes, arena, &changes, error))
        return false;
    if (!changes || !table_column(changes, POSTGRESQL_RAW_COLUMN) || e.then.count == 0 ||
        any_changed(&e, FACT_TABLE, true))
        alteration->gap =
            alteration->differs[SHAPE_COLUMNS]      ? "the table was altered or rebuilt"
            : alteration->differs[SHAPE_PARTITIONS] ? "a partition was added, attached or detached"
            : alteration->differs[SHAPE_TRIGGERS]   ? "its triggers are missing, disabled or outdated"
                                                    : "the table was altered";
    else
        alteration->gap = find_gap(&e);
    if (alteration->gap)
        return true;
    /* The rollback frees the locks of these reads, behind which the application's DDL could deadlock. */
    if (!session_begin(session, ACCESS_WRITE, error))
        return false;
    const bool ok = survey_partitions(&e, error) && (alteration->gap || survey_types(&e, error));
    session_rollback(session);
    return ok && (alteration->gap || stop_vacuum(session, &changes->name, error));
}

/* ---- Under the lock ---- */

/* Whether a cast gives every value of the one type exactly as the other. */
static bool widens(const char *from, const char *to)
{
    static const char *const chains[][4] = {{"smallint", "integer", "bigint", "numeric"},
                                            {"real", "double precision"},
                                            {"date", "timestamp without time zone"},
                                            {"character varying", "text", "character varying"}};
    for (size_t c = 0; c < COUNT_OF(chains); c++) {
        bool passed = false;
        for (size_t i = 0; i < COUNT_OF(chains[c]); i++) {
            if (passed && text_equal(chains[c][i], to))
                return true;
            passed = passed || text_equal(chains[c][i], from);
        }
    }
    return false;
}

static bool has_changed(const Examination *e, FactKind kind, const AlteredColumn *column)
{
    const char *then = find_fact(&e->then, kind, postgresql_column_number(column));
    return !text_equal(then, find_fact(&e->now, kind, postgresql_column_number(column)));
}

/* The catalog does not keep a USING clause, so a column that was altered while the table was rewritten may
 * have other values. */
static void examine_kept(const Examination *e, const AlteredColumn *column, const Column *stored,
                         bool rewrote)
{
    Alteration *alteration = e->alteration;
    const char *name = column->column->name;
    const char *type = postgresql_stored_type(column->column);
    const bool retyped = !text_equal(column->was_declared, column->column->declared);
    if (!stored || (!text_equal(stored->base_type, type) && !widens(stored->base_type, type)) ||
        (retyped && postgresql_is_stored_as_text(column->column)))
        alteration->gap =
            arena_format(e->arena, "%s has a new type, which may not hold its earlier values", name);
    else if (rewrote && has_changed(e, FACT_COLUMN, column))
        alteration->rewritten = arena_format(e->arena, "DDL rewrote its rows, and may have changed %s", name);
    else if (has_changed(e, FACT_COLLATION, column))
        alteration->rewritten = arena_format(e->arena, "%s has another collation", name);
}

/*
 * Rows that are older than a column lack it, and the catalog has their value, whatever the default is now. A
 * rewrite stores it in the rows and clears that. Each partition has its own.
 */
static bool read_fill(const Examination *e, AlteredColumn *column, Error *error)
{
    Rows rows;
    if (!session_query(e->session, e->arena, &rows, error,
                       "SELECT DISTINCT array_to_string(attmissingval, '') FROM pg_attribute JOIN pg_class "
                       "AS c ON c.oid = attrelid"
                       " WHERE c.oid = ANY (%L::oid[]) AND c.relkind = 'r' AND attname = %L",
                       list_subjects(e, &e->then, &(Facts){0}, FACT_FILE), column->column->name))
        return false;
    if (rows.count <= 1)
        column->fill =
            session_format(e->session, e->arena, "%L", rows.count > 0 ? rows_text(&rows, 0, 0) : NULL);
    return true;
}

bool postgresql_examine(Session *session, Alteration *alteration, Arena *arena, Error *error)
{
    const Examination e = start(session, alteration, arena);
    const bool rewrote = any_changed(&e, FACT_FILE, true);
    Table *changes = NULL;
    int64_t width = 0;
    if (!session_describe(session, &alteration->recording->changes, arena, &changes, error) ||
        !session_query_integer(session, &width, error, "SELECT relnatts FROM pg_class WHERE oid = %q",
                               changes->id) ||
        !session_query_integer(session, &alteration->boundary, error,
                               "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"))
        return false;
    for (size_t i = 0; !alteration->gap && i < alteration->columns.count; i++) {
        AlteredColumn *column = &alteration->columns.items[i];
        const Column *stored = column->old_after ? table_column(changes, column->old_after) : NULL;
        const bool is_virtual = column->column && column->column->generated && !column->column->stored;
        if (!column->column)
            continue;
        if (column->was)
            examine_kept(&e, column, stored, rewrote);
        else if (is_virtual)
            alteration->gap = arena_format(arena, "the new column %s is virtual", column->column->name);
        else if (!rewrote && !read_fill(&e, column, error))
            return false;
        width += stored && text_equal(stored->base_type, postgresql_stored_type(column->column)) ? 0 : 2;
    }
    if (width > POSTGRESQL_MOST_COLUMNS)
        alteration->gap = "its change table has no room for more columns";
    return true;
}
