/*
 * Keeps a table's captured changes through ALTER TABLE.
 *
 * SQLite's ALTER changes no value, and the triggers go on working after it. Whatever else the DDL may have
 * done, as in a rebuild that puts the triggers back, is left to the checksum, which is compared next.
 */
#include "dialects/alteration.h"
#include "dialects/changes.h"
#include "dialects/sqlite/checksum.h"

#include <string.h>

enum {
    MOST_PATCHED_CHANGES = 50000, /* since writers wait meanwhile */
    MOST_COLUMNS = 2000
};

static bool is_renamed(const AlteredColumn *column)
{
    return column->was && column->column && !text_equal(column->was, column->column->name);
}

static bool is_dropped_now(const AlteredColumn *column)
{
    return !column->column && !text_equal(column->old_after, column->after) && column->after;
}

/* Whether the old triggers have recorded the column under its name of then, and so have missed its values. */
static bool was_missed(const Alteration *alteration, const AlteredColumn *column)
{
    return is_renamed(column) && alteration->recording->plain &&
           !sqlite_is_key_column(alteration->table, column->column->name);
}

static bool needs_values(const Alteration *alteration, const AlteredColumn *column)
{
    return !column->was || was_missed(alteration, column);
}

/* ---- Examining ---- */

/* The details of a shape are a hash of the capture's objects, and then one of each unique index's name. */
static bool has_same_objects(const Alteration *alteration)
{
    const size_t size = strcspn(alteration->details, " ");
    return alteration->old_details && strncmp(alteration->old_details, alteration->details, size) == 0;
}

static size_t count_indexes_only_in(const char *details, const char *others, Arena *arena)
{
    size_t count = 0;
    for (const char *at = strchr(details, ' '); at; at = strchr(at + 1, ' '))
        count += !strstr(others, arena_copy(arena, at, strcspn(at + 1, " ") + 1));
    return count;
}

/* A dropped column stays in the triggers' list, and is renamed with any column that takes its name. */
static bool has_name_twice(const TextList *names)
{
    for (size_t i = 0; i < names->count; i++)
        for (size_t j = 0; j < i; j++)
            if (text_equal_fold(names->items[i], names->items[j]))
                return true;
    return false;
}

static const Sum *find_sum(const Checksum *checksum, const char *after)
{
    for (size_t i = 0; i < checksum->sums.count; i++)
        if (text_equal(checksum->sums.items[i].after, after))
            return &checksum->sums.items[i];
    return NULL;
}

/* Only a rebuild can give a column another type or collation, or change the key. */
static bool was_rebuilt(const Alteration *alteration, const Table *changes, const Checksum *checksum)
{
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *altered = &alteration->columns.items[i];
        const Column *column = altered->column;
        const Column *stored = altered->was ? table_column(changes, altered->old_after) : NULL;
        const Sum *sum = stored ? find_sum(checksum, altered->old_after) : NULL;
        if ((sum && sum->kind == SUM_KEY) !=
            (column && sqlite_is_key_column(alteration->table, column->name)))
            return true;
        if (column && altered->was &&
            (!stored || !text_equal(altered->was_declared, column->declared) ||
             !text_equal(stored->base_type, column->base_type) ||
             !text_equal(stored->collation, column->collation)))
            return true;
    }
    return false;
}

static bool has_room(const Alteration *alteration, const Table *changes)
{
    size_t width = changes->columns.count + !table_column(changes, SQLITE_ROWID_COLUMN);
    for (size_t i = 0; i < alteration->columns.count; i++)
        width += alteration->columns.items[i].was ? 0 : 2;
    return width <= MOST_COLUMNS;
}

/* The column's default as it is stored, with its affinity. Only an empty table can get one that varies. */
static bool read_fill(Session *session, AlteredColumn *altered, Arena *arena, Error *error)
{
    const Column *column = altered->column;
    if (column->generated)
        return true;
    altered->fill = "NULL";
    if (column->default_kind == DEFAULT_NONE || !column->default_sql)
        return true;
    const char *fill = NULL;
    if (!session_execute(session, error, "CREATE TEMP TABLE IBMSNAP_FILL (unused)"))
        return false;
    /* Like the application's table, this one has a row, so it refuses the same defaults. */
    bool ok = session_execute(session, error, "INSERT INTO temp.IBMSNAP_FILL VALUES (0)") &&
              session_begin(session, ACCESS_WRITE, error);
    Error refusal = {0};
    if (ok && session_end(session,
                          session_execute(session, &refusal,
                                          "ALTER TABLE temp.IBMSNAP_FILL ADD value %s DEFAULT %s",
                                          column->base_type, column->default_sql),
                          &refusal))
        ok = session_query_text(session, arena, &fill, error,
                                "SELECT iif(typeof(value) = 'real' AND abs(value) > 1.7976931348623157e308,"
                                " iif(value > 0, '9e999', '-9e999'), quote(value)) FROM temp.IBMSNAP_FILL");
    error_clear(&refusal);
    altered->fill = fill;
    return ok && session_execute(session, error, "DROP TABLE temp.IBMSNAP_FILL");
}

static bool count_changes(Session *session, const Name *changes, const char *condition, int64_t *count,
                          Error *error)
{
    return session_query_integer(session, count, error,
                                 "SELECT count(*) FROM (SELECT 1 FROM %T WHERE %s LIMIT %d)", changes,
                                 condition, MOST_PATCHED_CHANGES + 1);
}

/* Sets `rewritten` where the values that the triggers have missed cannot be read again by key. */
static bool check_patchable(Session *session, Alteration *alteration, Arena *arena, Error *error)
{
    const Index *key = sqlite_primary_key(alteration->table);
    const TextList names = key ? index_columns(key, arena) : (TextList){0};
    const Name *changes = &alteration->recording->changes;
    TextList null_keys = {0};
    bool has_collation = false;
    int64_t count = 0;
    int64_t without_key = 0;
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *column = &alteration->columns.items[i];
        if (column->column && texts_find(&names, column->column->name) != NOT_FOUND)
            texts_add(arena, &null_keys, session_format(session, arena, "%I IS NULL", column->old_after));
    }
    const bool has_key = key && null_keys.count == names.count;
    if (!count_changes(session, changes, "1", &count, error) ||
        (has_key &&
         (!count_changes(session, changes, texts_join(arena, &null_keys, " OR "), &without_key, error) ||
          !sqlite_has_application_collation(session, alteration->table, &names, &has_collation, error))))
        return false;
    if (alteration->recording->changes_only)
        alteration->rewritten = "its triggers may have left out updates of an altered column";
    else if (count > MOST_PATCHED_CHANGES)
        alteration->rewritten = "it was altered while many of its changes were waiting";
    else if (count > 0 && (!has_key || without_key > 0 || has_collation))
        alteration->rewritten = "it was altered and written to, and its rows cannot be read again by key";
    return true;
}

static bool examine_columns(Session *session, Alteration *alteration, Arena *arena, Error *error)
{
    bool any_missed = false;
    for (size_t i = 0; i < alteration->columns.count; i++) {
        AlteredColumn *column = &alteration->columns.items[i];
        if (!column->was && !read_fill(session, column, arena, error))
            return false;
        any_missed = any_missed || needs_values(alteration, column);
        if (is_dropped_now(column) && table_column(alteration->table, column->was))
            alteration->rewritten = "a column has taken the name of one that was dropped";
    }
    return !any_missed || alteration->rewritten || check_patchable(session, alteration, arena, error);
}

bool sqlite_examine(Session *session, Alteration *alteration, Arena *arena, Error *error)
{
    const Name *changes = &alteration->recording->changes;
    Name table = {0};
    TriggerColumns columns = {0};
    Table *stored = NULL;
    Checksum checksum;
    bool can_hash = false;
    if (!sqlite_read_trigger_columns(session, changes, arena, &table, &columns, error) ||
        !sqlite_describe(session, changes, arena, &stored, error) ||
        !sqlite_checksum_read(session, changes, arena, &checksum, error) ||
        !sqlite_can_hash(session, &can_hash, error))
        return false;
    if (alteration->differs[SHAPE_STORAGE])
        alteration->gap = "DDL rewrote or removed its rows";
    else if (!stored || !alteration->details || !has_same_objects(alteration) ||
             !text_equal_fold(table.name, alteration->table->name.name))
        alteration->gap = alteration->differs[SHAPE_COLUMNS]
                              ? "the table was altered or rebuilt"
                              : "its triggers are missing, disabled or outdated";
    else if (!checksum.exists || !can_hash || has_name_twice(&columns.names) ||
             was_rebuilt(alteration, stored, &checksum) || !has_room(alteration, stored))
        alteration->gap = "the table was altered or rebuilt";
    if (alteration->gap)
        return true;
    if (alteration->differs[SHAPE_ALTERED])
        alteration->rewritten =
            "a blob was written in place, or a row was replaced, without a trigger seeing it";
    return examine_columns(session, alteration, arena, error);
}

/* ---- The change table ---- */

static void add_definition(Sql *sql, const char *name, const Column *column, const char *fill)
{
    sqlite_add_stored_column(sql, name, column);
    if (fill && !text_equal(fill, "NULL"))
        sql_add(sql, " DEFAULT %s", fill);
}

/*
 * The columns stay in their order, and new ones follow with their `fill` as the default, so no row changes. A
 * column can be left out only while there are no rows.
 */
static const char *reshaped_definition(const Session *session, const Alteration *alteration,
                                       const Table *stored, bool is_empty, Arena *arena)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE TABLE %T (" SQLITE_CHANGE_COLUMNS, &stored->name);
    for (size_t s = SQLITE_CHANGE_COLUMN_COUNT; s < stored->columns.count; s++) {
        const Column *column = &stored->columns.items[s];
        const char *name = text_equal(column->name, SQLITE_ROWID_COLUMN) ? column->name : NULL;
        for (size_t i = 0; !name && i < alteration->columns.count; i++) {
            const AlteredColumn *altered = &alteration->columns.items[i];
            name = text_equal(altered->old_after, column->name)    ? altered->after
                   : text_equal(altered->old_before, column->name) ? altered->before
                                                                   : NULL;
        }
        if (name || !is_empty)
            add_definition(&sql, name ? name : arena_format(arena, "IBMSNAP_UNUSED_%zu", s), column,
                           column->default_sql);
    }
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *altered = &alteration->columns.items[i];
        if (altered->was)
            continue;
        add_definition(&sql, altered->after, altered->column, altered->fill);
        add_definition(&sql, altered->before, altered->column, altered->fill);
    }
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

/*
 * Replaces the text of the definition, as SQLite's manual allows for such changes. ALTER TABLE would fail on
 * any view or trigger that calls a function of the application's. The new triggers make others read it.
 */
static bool reshape_change_table(Session *session, const Alteration *alteration, Arena *arena, Error *error)
{
    const Name *changes = &alteration->recording->changes;
    Table *stored = NULL;
    int64_t any = 0;
    if (!session_describe(session, changes, arena, &stored, error) ||
        !session_query_first(session, &any, error, "SELECT 1 FROM %T", changes))
        return false;
    return session_execute(session, error, "PRAGMA writable_schema = ON") &&
           session_execute(
               session, error, "UPDATE sqlite_master SET sql = %L WHERE type = 'table' AND name = %L",
               reshaped_definition(session, alteration, stored, !any, arena), stored->name.name) &&
           session_execute(session, error, "PRAGMA writable_schema = RESET");
}

/* ---- Values that the triggers have missed ---- */

/* A condition for the row t of the table that has the key of a change c's image. */
static const char *has_key_of(const Session *session, const Alteration *alteration, const char *change,
                              bool before, Arena *arena)
{
    const Index *key = sqlite_primary_key(alteration->table);
    Sql sql = session_sql(session);
    for (size_t i = 0; i < key->terms.count; i++) {
        const IndexTerm *term = &key->terms.items[i];
        const CapturedColumn *captured = changes_column(&alteration->recording->columns, term->column);
        sql_add_item(&sql, i, " AND ", "t.%I = %I.%I", term->column, change,
                     before ? captured->before : captured->after);
        if (term->collation)
            sql_add(&sql, " COLLATE %s", term->collation);
    }
    return sql_finish(&sql, arena);
}

/* Any value but the present one, so that a reader at any position finds the column changed. */
static const char *other_value(const Session *session, const AlteredColumn *column, Arena *arena)
{
    return session_format(session, arena, "iif(t.%I IS NULL, 0, NULL)", column->column->name);
}

static bool replace_missed_values(Session *session, const Alteration *alteration, Arena *arena, Error *error)
{
    const Name *changes = &alteration->recording->changes;
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *column = &alteration->columns.items[i];
        if (!was_missed(alteration, column))
            continue;
        const char *other = other_value(session, column, arena);
        if (!session_execute(session, error,
                             "UPDATE %T AS c SET %I = (SELECT %s FROM %T AS t WHERE %s),"
                             " %I = (SELECT %s FROM %T AS t WHERE %s)",
                             changes, column->after, other, &alteration->table->name,
                             has_key_of(session, alteration, "c", false, arena), column->before, other,
                             &alteration->table->name, has_key_of(session, alteration, "c", true, arena)))
            return false;
    }
    return true;
}

/* For each key in the change table, logs an update from what its changes say to what the row has. */
static bool log_missed_values(Session *session, const Alteration *alteration, Arena *arena, Error *error)
{
    const Table *table = alteration->table;
    const TextList identity = sqlite_row_identity(table, arena);
    const bool has_blobs = sqlite_captures_blobs(table, alteration->recording);
    Sql names = session_sql(session);
    Sql values = session_sql(session);
    Sql differs = session_sql(session);
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *column = &alteration->columns.items[i];
        if (!column->column)
            continue;
        const char *now =
            session_format(session, arena, "t.%I",
                           changes_column(&alteration->recording->columns, column->column->name)->origin);
        const char *logged = was_missed(alteration, column) ? other_value(session, column, arena)
                             : column->was                  ? now
                             : column->fill                 ? column->fill
                                                            : "NULL";
        sql_add(&names, ", %I, %I", column->after, column->before);
        sql_add(&values, ", %s, %s", now, logged);
        if (needs_values(alteration, column))
            sql_add(&differs, " WHEN %s IS NOT %s COLLATE BINARY OR typeof(%s) <> typeof(%s) THEN 1", now,
                    logged, now, logged);
    }
    TextList own = {0};
    for (size_t i = 0; i < identity.count; i++)
        texts_add(arena, &own, session_format(session, arena, "t.%I", identity.items[i]));
    const char *row = texts_join(arena, &own, ", ");
    const Name *changes = &alteration->recording->changes;
    return session_execute(
               session, error,
               "INSERT INTO %T (" CHANGE_COLUMNS
               "%s%s) SELECT n.INTENTSEQ + row_number() OVER (), n.UOWID, " SQLITE_NOW
               ", 'U', NULL%s%s%s FROM %C AS n CROSS JOIN %T AS t"
               " WHERE (%s) IN (SELECT %s FROM %T AS c CROSS JOIN %T AS t WHERE %s) AND CASE%s END",
               changes, sql_finish(&names, arena), has_blobs ? ", " SQLITE_ROWID_COLUMN : "",
               sql_finish(&values, arena), has_blobs ? ", " : "", has_blobs ? row : "", COUNTER_TABLE,
               &table->name, row, row, changes, &table->name,
               has_key_of(session, alteration, "c", false, arena), sql_finish(&differs, arena)) &&
           session_execute(session, error, "UPDATE %C SET INTENTSEQ = INTENTSEQ + changes()", COUNTER_TABLE);
}

/* ---- The checksum ---- */

typedef enum Missed {
    MISSED_NOTHING,
    MISSED_AND_LOGGED,
    MISSED_AND_UNKNOWN
} Missed;

static bool is_in_unique_index(const Table *table, const char *column)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (index->unique && (!index_is_plain(index) || index_has_column(index, column)))
            return true;
    }
    return false;
}

/* Sets `is_suspect` where only the table's rows can tell the new sums, or whether the old ones still hold. */
static Checksum reshape_sums(const Alteration *alteration, const Checksum *old, Missed missed, Arena *arena,
                             bool *is_suspect)
{
    Checksum now = {0};
    *LIST_PUSH(arena, now.sums) = old->sums.items[0];
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *column = &alteration->columns.items[i];
        if (column->column && !column->was) {
            const bool is_known = column->fill && missed != MISSED_AND_UNKNOWN;
            sqlite_checksum_add_column(&now, alteration->table,
                                       changes_column(&alteration->recording->columns, column->column->name),
                                       is_known ? SUM_KNOWN : SUM_NEW, column->fill ? column->fill : "NULL",
                                       arena);
            *is_suspect = *is_suspect || !is_known;
        }
    }
    for (size_t s = 1; s < old->sums.count; s++) {
        for (size_t i = 0; i < alteration->columns.count; i++) {
            const AlteredColumn *column = &alteration->columns.items[i];
            if (!column->column || !text_equal(column->old_after, old->sums.items[s].after))
                continue;
            Sum *sum = LIST_PUSH(arena, now.sums);
            *sum = old->sums.items[s];
            sum->after = column->after;
            sum->before = column->before;
            if (missed == MISSED_NOTHING || !was_missed(alteration, column) || sum->state == SUM_NEW)
                continue;
            /* The search for evicted rows has missed the column too, which the other sums then show. */
            const bool may_evict = is_in_unique_index(alteration->table, column->column->name);
            sum->state =
                may_evict || missed == MISSED_AND_UNKNOWN || sum->kind == SUM_BLOBS ? SUM_NEW : SUM_LOST;
            *is_suspect = *is_suspect || sum->state == SUM_NEW;
        }
    }
    return now;
}

/* Each rename, each column that was added or dropped, and each unique index that is gone took one statement.
 */
static bool account_for_ddl(Session *session, const Alteration *alteration, Arena *arena, Error *error)
{
    const size_t dropped_indexes = count_indexes_only_in(alteration->old_details, alteration->details, arena);
    Name table = {0};
    TriggerColumns columns = {0};
    if (!sqlite_read_trigger_columns(session, &alteration->recording->changes, arena, &table, &columns,
                                     error))
        return false;
    size_t statements = dropped_indexes + !text_equal(columns.original_table, table.name);
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *column = &alteration->columns.items[i];
        statements += !column->was || is_renamed(column) || is_dropped_now(column);
    }
    return sqlite_checksum_account(session, &alteration->recording->changes, (int64_t)statements,
                                   (int64_t)dropped_indexes, error);
}

/* A new unique index may have evicted rows that the old triggers did not search for. */
static bool reshape_checksum(Session *session, const Alteration *alteration, Missed missed, Arena *arena,
                             Error *error)
{
    const Name *changes = &alteration->recording->changes;
    bool is_suspect = count_indexes_only_in(alteration->details, alteration->old_details, arena) > 0;
    Checksum old;
    if (!sqlite_checksum_read(session, changes, arena, &old, error))
        return false;
    const Checksum now = reshape_sums(alteration, &old, missed, arena, &is_suspect);
    /* Plain copies are about to be compared with the table, which makes up for anything that was missed. */
    const bool starts_anew = alteration->rewritten && alteration->recording->plain;
    for (size_t i = 0; starts_anew && i < now.sums.count; i++)
        now.sums.items[i].state = SUM_NEW;
    return sqlite_checksum_write(
        session, changes, &now,
        is_suspect || starts_anew ? ", SCHEMA_VERSION = " SQLITE_UNCHECKED_VERSION : "", error);
}

static bool reshape(Session *session, const Alteration *alteration, Arena *arena, Error *error)
{
    const Recording *recording = alteration->recording;
    bool needs_any = false;
    int64_t any_change = 0;
    for (size_t i = 0; i < alteration->columns.count; i++)
        needs_any = needs_any || needs_values(alteration, &alteration->columns.items[i]);
    if (!session_query_first(session, &any_change, error, "SELECT 1 FROM %T", &recording->changes))
        return false;
    const Missed missed = !needs_any              ? MISSED_NOTHING
                          : alteration->rewritten ? MISSED_AND_UNKNOWN
                          : any_change            ? MISSED_AND_LOGGED
                                                  : MISSED_NOTHING;
    return account_for_ddl(session, alteration, arena, error) &&
           reshape_change_table(session, alteration, arena, error) &&
           sqlite_recreate_triggers(session, alteration->table, recording, error) &&
           (missed != MISSED_AND_LOGGED || (replace_missed_values(session, alteration, arena, error) &&
                                            log_missed_values(session, alteration, arena, error))) &&
           reshape_checksum(session, alteration, missed, arena, error);
}

/* After a blob was written in place the triggers stay, unless they must now search for evicted rows. */
bool sqlite_reshape(Session *session, const Alteration *alteration, Error *error)
{
    const Recording *recording = alteration->recording;
    Arena arena = {0};
    bool replaces = false;
    bool searches = false;
    bool ok = sqlite_checksum_saw_replace(session, &recording->changes, &replaces, error) &&
              sqlite_has_candidates(session, &recording->changes, &searches, error);
    if (ok && (alteration->differs[SHAPE_COLUMNS] || alteration->differs[SHAPE_TRIGGERS] ||
               (replaces && !searches)))
        ok = reshape(session, alteration, &arena, error);
    arena_free(&arena);
    return ok;
}
