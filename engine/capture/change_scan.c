#include "engine/capture/change_scan.h"

#include "base/number.h"
#include "catalog/units.h"
#include "engine/capture/change_table.h"
#include "engine/capture/sequencer.h"
#include "engine/mapping/target_types.h"

#include <inttypes.h>
#include <string.h>

static const Mapping *choose_columns(const ChangeScan *scan, Arena *arena)
{
    Mapping *mapping = mapping_copy(scan->mapping, arena);
    mapping->where = scan->unfiltered ? NULL : mapping->where;
    for (size_t i = 0; scan->keys_only && i < mapping->columns.count; i++)
        if (!mapping->columns.items[i].is_key)
            mapping->columns.items[i].sql = "NULL";
    return mapping;
}

static const char *gives_new_key(const SourceTable *table, Arena *arena)
{
    const Index *key = table_key(table->table);
    Sql sql = session_sql(table->session);
    sql_add(&sql, "(c." OPERATION_COLUMN " = 'I'");
    for (size_t i = 0; i < key->terms.count; i++) {
        const CapturedColumn *column = source_table_column(table, key->terms.items[i].column, false);
        if (column)
            sql_add(&sql, " OR c." OPERATION_COLUMN " = 'U' AND (c.%I <> c.%I OR c.%I IS NULL)",
                    column->after, column->before, column->before);
    }
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

/* With a condition, the changes that meet it, sequenced or not. Without one, those in the range. */
static bool read_images(const ChangeScan *scan, Range range, const char *condition, Error *error)
{
    Session *session = scan->session;
    const bool own_transaction = !session_in_transaction(session);
    if (own_transaction && !session_begin(session, ACCESS_READ, error))
        return false;
    Arena arena = {0};
    const ChangeRequest request = {session,      scan->table, choose_columns(scan, &arena), range, ANY_ORDER,
                                   scan->limits, &arena};
    const char *wanted =
        arena_format(&arena, "%s AND %s AND %s", condition ? condition : "1 = 1",
                     scan->new_keys_only ? gives_new_key(scan->table, &arena) : "1 = 1",
                     scan->except ? set_key_other_origin(session, scan->except, &arena) : "1 = 1");
    const bool ok = (condition ? change_table_read_where : change_table_read)(&request, wanted, scan->visit,
                                                                              scan->context, error);
    arena_free(&arena);
    return own_transaction ? session_end(session, ok, error) : ok;
}

bool change_scan_range(const ChangeScan *scan, Range range, Error *error)
{
    return range.after >= range.through || read_images(scan, range, NULL, error);
}

/*
 * For an engine that cannot tell transactions apart. A change that is sequenced meanwhile is missed by the
 * first read and found by the second. A change that is not sequenced yet comes again at the next call.
 */
static bool read_around_pass(const ChangeScan *scan, int64_t synchpoint, const char **bookmark, Arena *arena,
                             Error *error)
{
    Session *session = scan->session;
    const Pass *head = NULL;
    Sql unsequenced = session_sql(session);
    session->dialect->capture->add_between(&unsequenced, NULL, NULL);
    if (!read_images(scan, (Range){0}, sql_finish(&unsequenced, arena), error) ||
        !pass_read_head(session, arena, &head, error))
        return false;
    if (*bookmark && !integer_parse(*bookmark, strlen(*bookmark), &synchpoint))
        return FAIL(error, MSG_INTERNAL, "%s is no synchpoint", *bookmark);
    *bookmark = head ? arena_format(arena, "%" PRId64, head->synchpoint) : NULL;
    return !head || change_scan_range(scan, (Range){synchpoint, head->synchpoint}, error);
}

/* The newest pass is read before the bookmark, so no change falls between the two reads. */
bool change_scan_since(const ChangeScan *scan, int64_t synchpoint, const char **bookmark, Arena *arena,
                       Error *error)
{
    Session *session = scan->session;
    const CaptureOps *capture = session->dialect->capture;
    const Pass *head = NULL;
    if (capture->transactions == TRANSACTIONS_UNKNOWN)
        return read_around_pass(scan, synchpoint, bookmark, arena, error);
    if (!*bookmark && !(pass_read_head(session, arena, &head, error) &&
                        (!head || change_scan_range(scan, (Range){synchpoint, head->synchpoint}, error))))
        return false;
    const char *from = head ? sequencer_horizon_after(session, head, synchpoint, arena) : *bookmark;
    if (!session_query_text(session, arena, bookmark, error, "%s", capture->horizon))
        return false;
    if (!from || !*bookmark || text_equal(from, *bookmark))
        return true;
    Sql between = session_sql(session);
    capture->add_between(&between, from, *bookmark);
    const bool ok = read_images(scan, (Range){0}, sql_text(&between), error);
    sql_free(&between);
    return ok;
}

bool change_scan_own(const ChangeScan *scan, Error *error)
{
    return read_images(scan, (Range){0}, scan->session->dialect->capture->own_changes, error);
}

bool change_scan_any(const SourceTable *table, Range range, const SetKey *except, bool *any, Error *error)
{
    Session *session = table->session;
    Arena arena = {0};
    int64_t found = 0;
    const bool ok = range.after >= range.through ||
                    session_query_first(session, &found, error, "SELECT 1 FROM %s AND %s",
                                        changes_from(session, &table->changes_in, range, &arena),
                                        set_key_other_origin(session, except, &arena));
    arena_free(&arena);
    *any = found != 0;
    return ok;
}

const char *change_scan_new_values(const SourceTable *table, const char *column, const char *fill,
                                   Arena *arena)
{
    const Session *session = table->session;
    const CapturedColumn *captured = source_table_column(table, column, false);
    return session_format(
        session, arena,
        "(SELECT %s AS %I FROM %T AS c WHERE c.IBMSNAP_OPERATION IN ('I', 'U') UNION ALL SELECT %s)",
        session->dialect->capture->image(session, captured->column, captured->after, arena), column,
        &table->changes_in, fill);
}
