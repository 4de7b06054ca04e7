/*
 * Adapts a change table and its triggers to an altered table, and completes the changes that the old triggers
 * have recorded since the ALTER. They saw no new column, and no renamed one.
 *
 * Only a key's last change is compared with its row. The keys for which they differ are first collected while
 * the writers go on, so that the work under the lock does not grow with the backlog.
 */
#include "dialects/mariadb/capture.h"

#include <string.h>

/* The numbers of the changes that may differ from their rows. */
#define SUSPECTS "dpr_suspect_changes"
#define IS_INCOMPLETE_MARKER "IBMSNAP_OPERATION = 'G' AND IBMSNAP_ORIGIN LIKE '" MARIADB_INCOMPLETE "%%'"

typedef struct Completion {
    Session *session; /* the one that takes the lock */
    const Alteration *alteration;
    const ReshapePlan *plan;
    const Name *changes;
    Arena *arena;
} Completion;

const AlteredColumn *mariadb_find_altered(const Alteration *alteration, const char *name)
{
    for (size_t i = 0; i < alteration->columns.count; i++)
        if (alteration->columns.items[i].column &&
            text_equal(alteration->columns.items[i].column->name, name))
            return &alteration->columns.items[i];
    return NULL;
}

typedef enum Fate {
    FATE_KEPT = 1 << 0,
    FATE_RENAMED = 1 << 1,
    FATE_ADDED = 1 << 2,
    FATE_DROPPED = 1 << 3,
    FATE_DROPPED_EARLIER = 1 << 4
} Fate;

static Fate fate_of(const AlteredColumn *altered)
{
    if (!altered->column)
        return altered->after && !text_equal(altered->after, altered->old_after) ? FATE_DROPPED
                                                                                 : FATE_DROPPED_EARLIER;
    return !altered->was                                          ? FATE_ADDED
           : text_equal_fold(altered->was, altered->column->name) ? FATE_KEPT
                                                                  : FATE_RENAMED;
}

static bool any_column(const Alteration *alteration, unsigned fates)
{
    for (size_t i = 0; i < alteration->columns.count; i++)
        if (fate_of(&alteration->columns.items[i]) & fates)
            return true;
    return false;
}

/* ---- Comparing changes with rows ---- */

/* A condition for dpr_change and dpr_row, in the columns of these fates. */
static const char *differs_from_row(const Completion *c, unsigned fates, bool reshaped)
{
    Sql sql = session_sql(c->session);
    sql_add(&sql, "FALSE");
    for (size_t i = 0; i < c->alteration->columns.count; i++) {
        const AlteredColumn *altered = &c->alteration->columns.items[i];
        if (!(fate_of(altered) & fates))
            continue;
        const TypeKind kind = altered->column->type.kind;
        const char *image = reshaped || altered->was
                                ? session_format(c->session, c->arena, "dpr_change.%I",
                                                 reshaped ? altered->after : altered->old_after)
                            : altered->fill ? altered->fill
                                            : "NULL";
        sql_add(&sql,
                kind == TYPE_TEXT || kind == TYPE_JSON ? " OR NOT BINARY dpr_row.%I <=> BINARY %s"
                                                       : " OR NOT dpr_row.%I <=> %s",
                altered->column->name, image);
    }
    return sql_finish(&sql, c->arena);
}

/* A FROM clause with each key's last change as dpr_change, among all or among the suspects, and its dpr_row.
 */
static const char *last_changes(const Completion *c, bool of_suspects, bool reshaped)
{
    const Table *table = c->alteration->table;
    const TextList key = index_columns(table_key(table), c->arena);
    Sql groups = session_sql(c->session);
    Sql join = session_sql(c->session);
    for (size_t i = 0; i < key.count; i++) {
        const char *image = reshaped ? mariadb_find_altered(c->alteration, key.items[i])->after
                                     : c->plan->key_images.items[i];
        sql_add_item(&groups, i, ", ", "dpr_key.%I", image);
        sql_add_item(&join, i, " AND ", "dpr_row.%I = dpr_change.%I", key.items[i], image);
    }
    return session_format(c->session, c->arena,
                          "(SELECT max(dpr_key.IBMSNAP_INTENTSEQ) AS number FROM %s%T AS dpr_key WHERE "
                          "dpr_key.IBMSNAP_OPERATION IN ('I', 'U')%s"
                          " GROUP BY %s) AS latest STRAIGHT_JOIN %T AS dpr_change ON "
                          "dpr_change.IBMSNAP_INTENTSEQ = latest.number"
                          " STRAIGHT_JOIN %T AS dpr_row ON %s",
                          of_suspects ? SUSPECTS " AS s STRAIGHT_JOIN " : "", c->changes,
                          of_suspects ? " AND dpr_key.IBMSNAP_INTENTSEQ = s.number" : "",
                          sql_finish(&groups, c->arena), c->changes, &table->name,
                          sql_finish(&join, c->arena));
}

/* `through` becomes a number up to which every change has been looked at. */
static bool collect_suspects(Session *session, const Completion *c, int64_t *through, Error *error)
{
    return session_query_integer(c->session, through, error, "SELECT max(IBMSNAP_INTENTSEQ) FROM %T",
                                 c->changes) &&
           session_lock(session, c->alteration->table, LOCK_TO_CAPTURE, error) &&
           session_execute(c->session, error,
                           MARIADB_ANY_ENGINE "CREATE OR REPLACE TEMPORARY TABLE " SUSPECTS
                                              " (number bigint PRIMARY KEY)") &&
           (c->plan->key_images.count == 0 ||
            session_execute(c->session, error,
                            "INSERT INTO " SUSPECTS " SELECT latest.number FROM %s WHERE %s",
                            last_changes(c, false, false),
                            differs_from_row(c, FATE_KEPT | FATE_RENAMED | FATE_ADDED, false)));
}

/* Looks at the markers of incomplete changes after `through`. */
static bool read_incomplete(const Completion *c, int64_t through, ReshapePlan *plan, bool *lacks_before,
                            Error *error)
{
    Rows rows;
    if (!session_query(
            c->session, c->arena, &rows, error,
            "SELECT min(dpr_key.IBMSNAP_INTENTSEQ), max(dpr_change.IBMSNAP_OPERATION <> 'I') FROM (SELECT "
            "IBMSNAP_INTENTSEQ,"
            " IBMSNAP_ORIGIN FROM %T AS dpr_key WHERE IBMSNAP_INTENTSEQ > %q AND " IS_INCOMPLETE_MARKER
            ") AS dpr_key"
            " STRAIGHT_JOIN %T AS dpr_change ON dpr_change.IBMSNAP_INTENTSEQ = "
            "CAST(substring_index(dpr_key.IBMSNAP_ORIGIN, ' ', -1) "
            "AS SIGNED)",
            c->changes, through, c->changes))
        return false;
    const int64_t first = rows_integer(&rows, 0, 0);
    if (first != 0 && (plan->first_marker == 0 || first < plan->first_marker))
        plan->first_marker = first;
    *lacks_before = *lacks_before || rows_integer(&rows, 0, 1) != 0;
    return true;
}

static bool key_is_renamed(const Completion *c)
{
    const TextList key = c->plan->key_images.count > 0
                             ? index_columns(table_key(c->alteration->table), c->arena)
                             : (TextList){0};
    for (size_t i = 0; i < key.count; i++)
        if (fate_of(mariadb_find_altered(c->alteration, key.items[i])) == FATE_RENAMED)
            return true;
    return false;
}

static void judge_incomplete(const Completion *c, bool lacks_before, Alteration *alteration)
{
    if (c->plan->first_marker == 0)
        return;
    if (!any_column(alteration, FATE_RENAMED | FATE_DROPPED) || key_is_renamed(c))
        alteration->gap = "rows were written while its triggers could not see a column";
    else if (lacks_before && any_column(alteration, FATE_RENAMED))
        *(alteration->feeds_sums ? &alteration->gap : &alteration->rewritten) =
            "rows were changed while its triggers could not see a renamed column";
}

/* The triggers then took one column for another, and no marker says since when. */
static bool has_reused_name(const Alteration *alteration)
{
    for (size_t i = 0; i < alteration->columns.count; i++)
        if ((fate_of(&alteration->columns.items[i]) & (FATE_RENAMED | FATE_DROPPED)) &&
            table_column(alteration->table, alteration->columns.items[i].was))
            return true;
    return false;
}

/* A change that differs from its row in a column that the triggers did see shows DDL that they have missed.
 */
static bool judge_changes(const Completion *c, int64_t through, Alteration *alteration, Error *error)
{
    int64_t any = 0;
    if (any_column(alteration, FATE_ADDED | FATE_RENAMED) && alteration->recording->changes_only)
        alteration->rewritten = "its triggers record no update of a column that they cannot see";
    if (has_reused_name(alteration) &&
        !session_query_integer(c->session, &any, error,
                               "SELECT 1 FROM %T AS dpr_change WHERE " IS_CHANGE " LIMIT 1", c->changes))
        return false;
    if (any) {
        alteration->gap = "a column has taken another one's name, and the triggers may have confused them";
        return true;
    }
    if (c->plan->key_images.count == 0) {
        if (!session_query_integer(
                c->session, &any, error,
                "SELECT 1 FROM %T AS dpr_change WHERE IBMSNAP_OPERATION IN ('I', 'U') LIMIT 1", c->changes))
            return false;
        alteration->rewritten =
            any ? "it was altered, and has no key by which to check the rows written since"
                : alteration->rewritten;
        return true;
    }
    if (!session_execute(c->session, error,
                         "INSERT IGNORE INTO " SUSPECTS
                         " SELECT IBMSNAP_INTENTSEQ FROM %T AS dpr_change WHERE IBMSNAP_INTENTSEQ > %q",
                         c->changes, through) ||
        !session_query_integer(c->session, &any, error, "SELECT 1 FROM %s WHERE %s LIMIT 1",
                               last_changes(c, true, false), differs_from_row(c, FATE_KEPT, false)))
        return false;
    if (any && !alteration->rewritten)
        alteration->gap = "DDL has changed rows after their changes were recorded";
    return true;
}

bool mariadb_prepare_reshape(Session *session, Alteration *alteration, ReshapePlan *plan, Arena *arena,
                             Error *error)
{
    Completion c = {session, alteration, plan, &alteration->recording->changes, arena};
    int64_t through = 0;
    bool lacks_before = false;
    session->state->reshape_plan = plan;
    plan->arena = arena;
    if (!session->dry_run && !(mariadb_side_session(session, &c.session, error) &&
                               collect_suspects(session, &c, &through, error) &&
                               read_incomplete(&c, 0, plan, &lacks_before, error)))
        return false;
    if (plan->needs_triggers &&
        !mariadb_lock_capture(
            session, alteration->table, alteration->recording,
            session_format(
                session, arena,
                ", %T AS dpr_row READ, %T AS dpr_change READ, %T AS dpr_key READ, %T AS dpr_marker READ",
                &alteration->table->name, c.changes, c.changes, c.changes),
            arena, &plan->installer, error))
        return false;
    const bool ok = session->dry_run || (read_incomplete(&c, through, plan, &lacks_before, error) &&
                                         judge_changes(&c, through, alteration, error));
    judge_incomplete(&c, lacks_before, alteration);
    return (ok && !alteration->gap) || !plan->needs_triggers ? ok
                                                             : mariadb_unlock_tables(c.session, ok, error);
}

/* ---- Reshaping ---- */

/*
 * The server keeps the default of a long text as SQL. It prints a literal such as _utf8mb4 x'5c' as a string
 * without escapes, and so reads another value back. The argument of unhex() stays as it is.
 */
static const char *default_for(const char *fill, Arena *arena)
{
    const char *hex = fill && *fill == '_' ? strstr(fill, " x'") : NULL;
    if (!hex)
        return fill ? fill : "NULL";
    return arena_format(arena, "(CONVERT(unhex(%s) USING %.*s))", hex + strlen(" x"), (int)(hex - fill - 1),
                        fill + 1);
}

/* CHANGE also removes the default that a column got when it was added. */
static void add_clause(const Completion *c, Sql *sql, const AlteredColumn *altered, const char *old_name,
                       const char *name)
{
    const Column *image = old_name ? table_column(c->plan->changes, old_name) : NULL;
    if (!name) {
        sql_add(sql, ", DROP COLUMN %I", old_name);
    } else if (!image) {
        sql_add(sql, ", ADD COLUMN %I %s DEFAULT %s", name,
                mariadb_image_type(c->alteration->table, altered->column, c->arena),
                default_for(altered->fill, c->arena));
    } else {
        const bool retyped = altered->column && !text_equal(altered->was_declared, altered->column->declared);
        if (retyped || !text_equal(old_name, name))
            sql_add(sql, ", CHANGE COLUMN %I %I %s", old_name, name,
                    retyped ? mariadb_wide_type(altered->column, c->arena) : image->base_type);
    }
}

/* It is one ALTER TABLE, which resolves all old names first, so two columns may swap names. */
static bool alter_change_table(const Completion *c, Error *error)
{
    Sql sql = session_sql(c->session);
    for (size_t i = 0; i < c->alteration->columns.count; i++) {
        const AlteredColumn *altered = &c->alteration->columns.items[i];
        add_clause(c, &sql, altered, altered->old_after, altered->after);
        add_clause(c, &sql, altered, altered->old_before, altered->before);
    }
    const char *clauses = sql_finish(&sql, c->arena);
    return !*clauses || session_execute_intrusive(c->session, error,
                                                  "SET STATEMENT innodb_strict_mode = 0 FOR ALTER TABLE %T%s",
                                                  c->changes, clauses + 1);
}

static bool add_changes(const Completion *c, Operation operation, Error *error)
{
    const CapturedColumns *columns = &c->alteration->recording->columns;
    const Name sequence = mariadb_sequence(c->session);
    Sql sql = session_sql(c->session);
    sql_add(&sql, "INSERT INTO %T (" CHANGE_COLUMNS, c->changes);
    for (size_t i = 0; i < columns->count; i++)
        sql_add(&sql, operation == OPERATION_UPDATE ? ", %I, %I" : ", %I", columns->items[i].after,
                columns->items[i].before);
    sql_add(&sql, ") SELECT nextval(%T), NULL, utc_timestamp(6), %L, NULL", &sequence,
            (const char[]){(char)operation, '\0'});
    for (size_t i = 0; i < columns->count; i++) {
        if (operation != OPERATION_DELETE)
            sql_add(&sql, ", dpr_row.%I", columns->items[i].origin);
        if (operation != OPERATION_INSERT)
            sql_add(&sql, ", dpr_change.%I", columns->items[i].after);
    }
    sql_add(&sql, " FROM %s WHERE %s", last_changes(c, true, true),
            differs_from_row(c, FATE_ADDED | FATE_RENAMED, true));
    return session_execute_sql(c->session, &sql, NULL, error);
}

/*
 * An insert that is its key's last change has the row's values, and its marker has kept readers from it. So
 * it gets the renamed columns in place. With an update instead, an aggregate would count it under NULL.
 */
static bool complete_inserts(const Completion *c, Error *error)
{
    if (c->plan->first_marker == 0 || c->plan->key_images.count == 0 || c->alteration->rewritten ||
        !any_column(c->alteration, FATE_RENAMED))
        return true;
    Sql sql = session_sql(c->session);
    size_t count = 0;
    sql_add(&sql, "UPDATE %s STRAIGHT_JOIN %T ON %T.IBMSNAP_INTENTSEQ = latest.number SET ",
            last_changes(c, true, true), c->changes, c->changes);
    for (size_t i = 0; i < c->alteration->columns.count; i++) {
        const AlteredColumn *altered = &c->alteration->columns.items[i];
        if (fate_of(altered) == FATE_RENAMED)
            sql_add_item(&sql, count++, ", ", "%T.%I = dpr_row.%I", c->changes, altered->after,
                         altered->column->name);
    }
    sql_add(&sql,
            " WHERE dpr_change.IBMSNAP_OPERATION = 'I' AND latest.number IN"
            " (SELECT CAST(substring_index(IBMSNAP_ORIGIN, ' ', -1) AS SIGNED) FROM %T AS dpr_marker"
            " WHERE IBMSNAP_INTENTSEQ >= %q AND " IS_INCOMPLETE_MARKER ")",
            c->changes, c->plan->first_marker);
    return session_execute_sql(c->session, &sql, NULL, error);
}

/* Adds an update for each row whose last change lacks a value, and withdraws the markers of incomplete
 * changes. */
static bool complete_changes(const Completion *c, Error *error)
{
    const ReshapePlan *plan = c->plan;
    if (c->session->dry_run)
        return true;
    if (!complete_inserts(c, error))
        return false;
    if (plan->key_images.count > 0 && any_column(c->alteration, FATE_ADDED | FATE_RENAMED) &&
        !(c->alteration->recording->update_as_pair
              ? add_changes(c, OPERATION_DELETE, error) && add_changes(c, OPERATION_INSERT, error)
              : add_changes(c, OPERATION_UPDATE, error)))
        return false;
    return plan->first_marker == 0 ||
           session_execute(c->session, error,
                           "DELETE FROM %T WHERE IBMSNAP_INTENTSEQ >= %q AND " IS_INCOMPLETE_MARKER,
                           c->changes, plan->first_marker);
}

/* The triggers are dropped first, so that a failure halfway is detected as a gap. */
bool mariadb_reshape(Session *session, const Alteration *alteration, Error *error)
{
    const ReshapePlan *plan = session->state->reshape_plan;
    Completion c = {plan->needs_triggers ? mariadb_lock_holder(plan->installer) : NULL, alteration, plan,
                    &alteration->recording->changes, plan->arena};
    session->state->reshape_plan = NULL;
    /* Only the old notes may show that values have changed, so they then stay until the outcome commits. */
    if (!plan->needs_triggers && alteration->rewritten)
        c.session = session;
    if (!plan->needs_triggers)
        return (c.session || mariadb_side_session(session, &c.session, error)) &&
               mariadb_write_notes(c.session, alteration->table, alteration->recording, plan->values, c.arena,
                                   error);
    return mariadb_unlock_tables(c.session,
                                 mariadb_drop_locked_triggers(plan->installer, error) &&
                                     alter_change_table(&c, error) && complete_changes(&c, error) &&
                                     mariadb_create_locked_triggers(plan->installer, error) &&
                                     mariadb_write_notes(c.session, alteration->table, alteration->recording,
                                                         plan->values, c.arena, error),
                                 error);
}
