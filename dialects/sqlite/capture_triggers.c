/*
 * The triggers that capture a SQLite table. Three AFTER triggers log inserts, updates and deletes.
 *
 * SQLite refuses to drop a column that a trigger names, and a trigger that names a missing column fails every
 * write. So each reference has a fallback. In
 *
 *     SELECT (SELECT NEW.b) FROM (SELECT NULL AS b) AS NEW
 *
 * the inner query finds the trigger's row first, and the outer NEW only where that has no column b.
 *
 * RENAME COLUMN rewrites NEW.b but not the fallback, so dropping the column after that is refused. That is
 * the price of seeing its values after the rename, which a history needs. For plain copies the references
 * stand in a CTE that reads an enclosing CTE. RENAME COLUMN leaves those alone, and capture_alteration.c
 * reads the missed values again. Key columns cannot be dropped, and are always followed.
 *
 * A name of the table itself can have no fallback, and RENAME under legacy_alter_table does not rewrite it.
 * Only the search for rows that REPLACE evicts needs it (capture_evictions.c). Plain copies do without that
 * search where REPLACE can only evict the row with the same key: their reader takes an insert to replace it.
 */
#include "dialects/sqlite/capture_triggers.h"

#include "dialects/sqlite/schema_index.h"

static const char *const side_names[] = {[SIDE_OLD] = "OLD", [SIDE_NEW] = "NEW", [SIDE_CANDIDATE] = "OLD"};

const char *sqlite_capture_object(const Name *changes, const char *suffix, Arena *arena)
{
    const bool marked = text_starts_fold(changes->name, "IBMSNAP_");
    return arena_format(arena, "%s%s%s", marked ? "" : SQLITE_OBJECT_PREFIX, changes->name, suffix);
}

static const char *object_name(const TriggerBuilder *b, const char *suffix)
{
    return sqlite_capture_object(&b->recording->changes, suffix, b->arena);
}

/* ---- What a table needs ---- */

const Index *sqlite_primary_key(const Table *table)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (table->indexes.items[i].primary)
            return &table->indexes.items[i];
    return NULL;
}

bool sqlite_is_key_column(const Table *table, const char *column)
{
    const Index *key = sqlite_primary_key(table);
    return key && index_has_column(key, column);
}

bool sqlite_is_blob_column(const Table *table, const Column *column)
{
    return sqlite_has_rowid(table) && !column->generated && !sqlite_is_key_column(table, column->name) &&
           (sqlite_has_affinity(column, AFFINITY_NONE) || column->type.kind == TYPE_BYTES);
}

bool sqlite_is_binary_term(const Table *table, const IndexTerm *term)
{
    const char *collation = term->collation ? term->collation : table_column(table, term->column)->collation;
    return !collation || text_equal_fold(collation, "BINARY");
}

bool sqlite_replaces_by_key_only(const Table *table)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (index->unique && !index->primary)
            return false;
        for (size_t t = 0; index->primary && t < index->terms.count; t++)
            if (!sqlite_is_binary_term(table, &index->terms.items[t]))
                return false;
    }
    return true;
}

static bool is_rowid(const CapturedColumn *captured)
{
    return !text_equal(captured->origin, captured->column->name);
}

static bool captures_rowid(const Recording *recording)
{
    for (size_t i = 0; i < recording->columns.count; i++)
        if (is_rowid(&recording->columns.items[i]))
            return true;
    return false;
}

/* Whether the table has a rowid that is not also its key. */
static bool has_hidden_rowid(const Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].identity != IDENTITY_NONE)
            return false;
    return sqlite_has_rowid(table);
}

bool sqlite_captures_blobs(const Table *table, const Recording *recording)
{
    for (size_t i = 0; i < recording->columns.count; i++)
        if (sqlite_is_blob_column(table, recording->columns.items[i].column))
            return true;
    return false;
}

/* ---- References to the trigger's rows ---- */

bool sqlite_trigger_follows(const TriggerBuilder *b, const char *column)
{
    return !b->recording->plain || !table_column(b->table, column) || sqlite_is_key_column(b->table, column);
}

const char *sqlite_trigger_value(const TriggerBuilder *b, TriggerRow side, const char *column)
{
    const char *row = side_names[side];
    if (sqlite_trigger_follows(b, column))
        return session_format(b->session, b->arena, "(SELECT (SELECT %s.%I) FROM (SELECT NULL AS %I) AS %s)",
                              row, column, column, row);
    return session_format(b->session, b->arena,
                          "(WITH IBMSNAP_F AS (SELECT NULL AS %I) SELECT * FROM"
                          " (WITH v AS (SELECT (SELECT %s.%I) FROM IBMSNAP_F AS %s) SELECT * FROM v))",
                          column, row, column, row);
}

/* The columns that one statement reads of OLD and of NEW. They share their fallbacks, which keeps it short.
 */
typedef struct References {
    const TriggerBuilder *b;
    TextList followed[SIDE_NEW + 1];
    TextList fixed[SIDE_NEW + 1];
} References;

static size_t add_once(Arena *arena, TextList *list, const char *text)
{
    if (texts_find(list, text) == NOT_FOUND)
        texts_add(arena, list, text);
    return texts_find(list, text);
}

static const char *refer(References *references, TriggerRow side, const char *column)
{
    const TriggerBuilder *b = references->b;
    if (side == SIDE_CANDIDATE)
        return session_format(b->session, b->arena, "OLD.%I",
                              table_column(b->table, column) ? column : SQLITE_ROWID_COLUMN);
    if (!sqlite_trigger_follows(b, column))
        return arena_format(b->arena, "v.%s%zu", side_names[side],
                            add_once(b->arena, &references->fixed[side], column));
    add_once(b->arena, &references->followed[side], column);
    return session_format(b->session, b->arena, "(SELECT %s.%I)", side_names[side], column);
}

/* They read the counter's one row, because SQLite optimizes a subquery away only if it has a FROM. */
static void add_fallbacks(Sql *sql, const TextList columns[SIDE_NEW + 1])
{
    for (TriggerRow side = SIDE_OLD; side <= SIDE_NEW; side++) {
        for (size_t i = 0; i < columns[side].count; i++)
            sql_add(sql, i > 0 ? ", NULL AS %I" : ", (SELECT NULL AS %I", columns[side].items[i]);
        if (columns[side].count > 0)
            sql_add(sql, " FROM %C) AS %s", COUNTER_TABLE, side_names[side]);
    }
}

/* Adds the FROM clause, in which v has the counter's columns and the references that are not followed. */
static void add_from(Sql *sql, const References *references)
{
    const TextList *fixed = references->fixed;
    if (fixed[SIDE_OLD].count + fixed[SIDE_NEW].count == 0) {
        sql_add(sql, "\n    FROM %C AS v", COUNTER_TABLE);
    } else {
        sql_add(sql,
                "\n    FROM (WITH IBMSNAP_F AS (SELECT * FROM %C) SELECT * FROM"
                " (WITH v AS (SELECT c.INTENTSEQ, c.UOWID, c.ORIGIN",
                COUNTER_TABLE);
        for (TriggerRow side = SIDE_OLD; side <= SIDE_NEW; side++)
            for (size_t i = 0; i < fixed[side].count; i++)
                sql_add(sql, ", (SELECT %s.%I) AS %s%z", side_names[side], fixed[side].items[i],
                        side_names[side], i);
        sql_add(sql, " FROM IBMSNAP_F AS c");
        add_fallbacks(sql, fixed);
        sql_add(sql, ") SELECT * FROM v)) AS v");
    }
    add_fallbacks(sql, references->followed);
}

/* ---- The triggers that log ---- */

/*
 * A WHERE clause for updates that change a captured column. It is a CASE, because a chain of ORs would be too
 * deep for a wide table. A column without affinity keeps the sign of a zero, which no function that every
 * writer has can see, so a real zero there always counts as changed.
 */
static const char *where_changed(References *references)
{
    const TriggerBuilder *b = references->b;
    Sql sql = session_sql(b->session);
    sql_add(&sql, " WHERE CASE WHEN 0 THEN 0");
    for (size_t i = 0; i < b->recording->columns.count; i++) {
        const CapturedColumn *captured = &b->recording->columns.items[i];
        const char *now = refer(references, SIDE_NEW, captured->origin);
        const char *old = refer(references, SIDE_OLD, captured->origin);
        sql_add(&sql, "\n    WHEN %s IS NOT %s COLLATE BINARY OR typeof(%s) <> typeof(%s)", now, old, now,
                old);
        if (text_equal(captured->column->base_type, "BLOB"))
            sql_add(&sql, " OR typeof(%s) = 'real' AND %s = 0", now, now);
        sql_add(&sql, " THEN 1");
    }
    sql_add(&sql, " END");
    return sql_finish(&sql, b->arena);
}

/* Without candidates, a write that chooses a hidden rowid may have evicted an unknown row, so it is a gap. */
static const char *operation_code(References *references, Operation operation, bool of_update)
{
    const TriggerBuilder *b = references->b;
    if (b->candidates || operation == OPERATION_DELETE || !has_hidden_rowid(b->table))
        return arena_format(b->arena, "'%c'", (char)operation);
    const char *now = refer(references, SIDE_NEW, b->rowid);
    return arena_format(b->arena, "CASE WHEN %s %s %s THEN 'G' ELSE '%c' END", now, of_update ? "<>" : "=",
                        of_update ? refer(references, SIDE_OLD, b->rowid) : "-1", (char)operation);
}

static void add_log(Sql *sql, const TriggerBuilder *b, Operation operation, TriggerRow side, bool of_update)
{
    References references = {.b = b};
    Sql names = session_sql(b->session);
    TextList values = {0};
    TextList blob_classes = {0};
    for (size_t i = 0; i < b->recording->columns.count; i++) {
        const CapturedColumn *captured = &b->recording->columns.items[i];
        for (int before = 0; before <= (operation == OPERATION_UPDATE); before++) {
            const char *value = refer(&references, before ? SIDE_OLD : side, captured->origin);
            sql_add(&names, ", %I", before ? captured->before : captured->after);
            texts_add(b->arena, &values, value);
            if (sqlite_is_blob_column(b->table, captured->column))
                texts_add(b->arena, &blob_classes, arena_format(b->arena, "typeof(%s)", value));
        }
    }
    if (blob_classes.count > 0) {
        sql_add(&names, ", " SQLITE_ROWID_COLUMN);
        texts_add(b->arena, &values,
                  arena_format(b->arena, "CASE WHEN 'blob' IN (%s) THEN %s END",
                               texts_join(b->arena, &blob_classes, ", "),
                               refer(&references, side, b->rowid)));
    }
    for (size_t i = 0; i < b->defaulted.count; i++) {
        sql_add(&names, ", %I", b->defaulted.items[i]);
        texts_add(b->arena, &values, "NULL");
    }

    if (blob_classes.count > 0 && !sqlite_primary_key(b->table))
        sql_add(sql, "  UPDATE %C SET rowid = INTENTSEQ + 2 WHERE rowid = 1;\n", COUNTER_TABLE);
    const char *where = of_update && b->recording->changes_only ? where_changed(&references) : "";
    sql_add(sql,
            "  INSERT INTO %T (" CHANGE_COLUMNS "%s)\n    SELECT v.INTENTSEQ + 1, v.UOWID, " SQLITE_NOW
            ", %s, v.ORIGIN, %s",
            &b->recording->changes, sql_finish(&names, b->arena),
            operation_code(&references, operation, of_update), texts_join(b->arena, &values, ", "));
    add_from(sql, &references);
    sql_add(sql, "%s;\n  UPDATE %C SET INTENTSEQ = INTENTSEQ + %s;\n", where, COUNTER_TABLE,
            *where ? "changes()" : "1");
}

void sqlite_trigger_add_log(Sql *sql, const TriggerBuilder *b, Operation operation, TriggerRow side)
{
    add_log(sql, b, operation, side, false);
}

bool sqlite_trigger_create(const TriggerBuilder *b, const char *suffix, const char *event, const char *when,
                           Sql *body, Error *error)
{
    return session_execute_intrusive(b->session, error, "CREATE TRIGGER %I %s ON %T%s%s BEGIN\n%sEND",
                                     object_name(b, suffix), event, &b->table->name, when ? " WHEN " : "",
                                     when ? when : "", sql_finish(body, b->arena));
}

static bool create_logging_triggers(const TriggerBuilder *b, Error *error)
{
    const bool as_pair = b->recording->update_as_pair;
    Sql body = session_sql(b->session);
    add_log(&body, b, OPERATION_INSERT, SIDE_NEW, false);
    if (!sqlite_trigger_create(b, "$insert", "AFTER INSERT", NULL, &body, error))
        return false;

    if (as_pair)
        add_log(&body, b, OPERATION_DELETE, SIDE_OLD, true);
    add_log(&body, b, as_pair ? OPERATION_INSERT : OPERATION_UPDATE, SIDE_NEW, true);
    if (!sqlite_trigger_create(b, "$update", "AFTER UPDATE", NULL, &body, error))
        return false;

    if (b->candidates)
        sqlite_trigger_add_forget(&body, b);
    add_log(&body, b, OPERATION_DELETE, SIDE_OLD, false);
    return sqlite_trigger_create(b, SQLITE_DELETE_SUFFIX, "AFTER DELETE", NULL, &body, error);
}

/*
 * Only a BEFORE trigger sees that an insert chooses its rowid: it is -1 otherwise. The note in the checksum
 * table makes the next cycle replace these triggers by some that search for evicted rows.
 */
static bool create_rowid_trigger(const TriggerBuilder *b, Error *error)
{
    Sql body = session_sql(b->session);
    sql_add(&body,
            "  UPDATE %C SET INTENTSEQ = INTENTSEQ + 1;\n  INSERT INTO %T (" CHANGE_COLUMNS
            ") SELECT INTENTSEQ, UOWID, " SQLITE_NOW ", 'G', ORIGIN FROM %C;\n"
            "  UPDATE %C SET REPLACES = 1 WHERE CD_TABLE = %L;\n",
            COUNTER_TABLE, &b->recording->changes, COUNTER_TABLE, CHECKSUM_TABLE, b->recording->changes.name);
    return sqlite_trigger_create(
        b, "$before_insert", "BEFORE INSERT",
        arena_format(b->arena, "%s <> -1", sqlite_trigger_value(b, SIDE_NEW, b->rowid)), &body, error);
}

/*
 * A trigger that never runs. RENAME COLUMN rewrites its list of columns, and DROP COLUMN ignores that. Its
 * body has the table's name as it is now, and each column's with its column in the change table. It must be
 * created last: capture.c relies on that order to detect triggers that were dropped and put back.
 */
static bool create_columns_trigger(const TriggerBuilder *b, Error *error)
{
    TextList names = {0};
    Sql body = session_sql(b->session);
    sql_add(&body, "  SELECT 0 IN (%L", b->table->name.name);
    for (size_t i = 0; i < b->table->columns.count; i++) {
        const char *name = b->table->columns.items[i].name;
        const CapturedColumn *captured = changes_column(&b->recording->columns, name);
        texts_add(b->arena, &names, name);
        sql_add(&body, ", %L, %L", name, captured ? captured->after : "");
    }
    sql_add(&body, ");\n");
    return sqlite_trigger_create(b, SQLITE_COLUMNS_SUFFIX,
                                 session_format(b->session, b->arena, "AFTER UPDATE OF %N", &names), "0",
                                 &body, error);
}

TriggerColumns sqlite_parse_columns_trigger(const char *sql, Arena *arena)
{
    TriggerColumns columns = {0};
    Token token = token_first(sql, TOKENS_BRACKETS);
    while (token.kind != TOKEN_END && !token_is(token, "OF"))
        token = token_next(token);
    while (token_is(token, "OF") || token_is(token, ",")) {
        texts_add(arena, &columns.names, token_value(token_next(token), arena));
        token = token_next(token_next(token));
    }
    while (token.kind != TOKEN_END && !token_is(token, "("))
        token = token_next(token);
    columns.original_table = token_value(token_next(token), arena);
    token = token_next(token_next(token));
    for (size_t i = 0; i < 2 * columns.names.count; i++) {
        token = token_next(token);
        texts_add(arena, i % 2 ? &columns.stored : &columns.originals, token_value(token, arena));
        token = token_next(token);
    }
    return columns;
}

bool sqlite_read_trigger_columns(Session *session, const Name *changes, Arena *arena, Name *table,
                                 TriggerColumns *columns, Error *error)
{
    Rows rows;
    const char *name = sqlite_capture_object(changes, SQLITE_COLUMNS_SUFFIX, arena);
    if (!schema_index_query(session, SCHEMA_NAMES(name), arena, &rows, error,
                            "SELECT tbl_name, sql FROM sqlite_master WHERE name = %L AND type = 'trigger'",
                            name))
        return false;
    if (rows.count > 0) {
        *table = (Name){session->default_schema, rows_text(&rows, 0, 0)};
        *columns = sqlite_parse_columns_trigger(rows_text(&rows, 0, 1), arena);
    }
    return true;
}

bool sqlite_has_candidates(Session *session, const Name *changes, bool *has, Error *error)
{
    Arena arena = {0};
    int64_t found = 0;
    const bool ok = session_query_first(session, &found, error, "SELECT 1 FROM pragma_table_info(%L)",
                                        sqlite_capture_object(changes, SQLITE_CANDIDATES_SUFFIX, &arena));
    arena_free(&arena);
    *has = found != 0;
    return ok;
}

/* ---- Installing and removing ---- */

void sqlite_add_stored_column(Sql *sql, const char *name, const Column *column)
{
    sql_add(sql, ", %I %s", name, column->base_type);
    if (column->collation)
        sql_add(sql, " COLLATE %s", column->collation);
}

static bool create_change_table(const TriggerBuilder *b, Error *error)
{
    const CapturedColumns *columns = &b->recording->columns;
    Sql sql = session_sql(b->session);
    sql_add(&sql, "CREATE TABLE %T (" SQLITE_CHANGE_COLUMNS, &b->recording->changes);
    for (size_t i = 0; i < columns->count; i++)
        sqlite_add_stored_column(&sql, columns->items[i].after, columns->items[i].column);
    for (size_t i = 0; i < columns->count; i++)
        sqlite_add_stored_column(&sql, columns->items[i].before, columns->items[i].column);
    sql_add(&sql, sqlite_captures_blobs(b->table, b->recording) ? ", " SQLITE_ROWID_COLUMN " INTEGER)" : ")");
    return session_execute_sql(b->session, &sql, NULL, error);
}

/*
 * VACUUM or a dump and restore may renumber the rows of a table without an INTEGER PRIMARY KEY, and fires no
 * trigger. Where rowids are captured, this table detects it: its one row then moves from rowid 2 to 1.
 */
static bool create_rowid_marker(const TriggerBuilder *b, Error *error)
{
    const char *marker = object_name(b, SQLITE_ROWID_MARKER_SUFFIX);
    return !captures_rowid(b->recording) || !has_hidden_rowid(b->table) ||
           (session_execute(b->session, error, "CREATE TABLE %I (unused)", marker) &&
            session_execute(b->session, error, "INSERT INTO %I (rowid) VALUES (2)", marker));
}

/* Notes what a change table that has been kept has more than a new one, and adds what it lacks. */
static bool adopt_change_table(TriggerBuilder *b, Error *error)
{
    const CapturedColumns *columns = &b->recording->columns;
    bool has_rowid = false;
    Rows rows;
    if (!session_query(b->session, b->arena, &rows, error,
                       "SELECT name, dflt_value FROM pragma_table_info(%L)", b->recording->changes.name))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = rows_text(&rows, i, 0);
        bool is_unused = rows_text(&rows, i, 1) != NULL;
        for (size_t c = 0; is_unused && c < columns->count; c++)
            is_unused =
                !text_equal(columns->items[c].after, name) && !text_equal(columns->items[c].before, name);
        if (is_unused)
            texts_add(b->arena, &b->defaulted, name);
        has_rowid = has_rowid || text_equal(name, SQLITE_ROWID_COLUMN);
    }
    return has_rowid || !sqlite_captures_blobs(b->table, b->recording) ||
           session_execute_intrusive(b->session, error, "ALTER TABLE %T ADD " SQLITE_ROWID_COLUMN " INTEGER",
                                     &b->recording->changes);
}

static bool create_triggers(TriggerBuilder *b, bool replaces, Error *error)
{
    const Recording *recording = b->recording;
    b->rowid = sqlite_has_rowid(b->table) ? sqlite_row_identity(b->table, b->arena).items[0] : NULL;
    if (replaces || !recording->plain || recording->changes_only || captures_rowid(recording) ||
        !sqlite_replaces_by_key_only(b->table))
        b->candidates = object_name(b, SQLITE_CANDIDATES_SUFFIX);
    return (!sqlite_captures_blobs(b->table, recording) ||
            session_execute_intrusive(b->session, error,
                                      "CREATE INDEX IF NOT EXISTS %I ON %T (" SQLITE_ROWID_COLUMN
                                      ") WHERE " SQLITE_ROWID_COLUMN " IS NOT NULL",
                                      object_name(b, "$blobs"), &recording->changes)) &&
           create_logging_triggers(b, error) &&
           (b->candidates ? sqlite_create_eviction_triggers(b, error)
                          : !has_hidden_rowid(b->table) || create_rowid_trigger(b, error)) &&
           create_columns_trigger(b, error);
}

/* The triggers need the whole definition: a column that dpr cannot read may be unique, and so evict rows. */
static bool describe_whole(TriggerBuilder *b, Error *error)
{
    Table *whole = NULL;
    if (b->table->properties.count > 0 &&
        !sqlite_describe_all_columns(b->session, &b->table->name, b->arena, &whole, error))
        return false;
    b->table = whole ? whole : b->table;
    return true;
}

/* Triggers go first, because one whose change table is gone fails every write. */
static bool drop_objects(Session *session, const Name *changes, const char *condition, Arena *arena,
                         Error *error)
{
    Rows objects;
    bool ok =
        schema_index_query(session, SCHEMA_NAMES(changes->name, sqlite_capture_object(changes, "", arena)),
                           arena, &objects, error,
                           "SELECT upper(type), name FROM sqlite_master WHERE type IN ('trigger', 'table')"
                           " AND (instr(name, %L) = 1 %s) ORDER BY type DESC",
                           sqlite_capture_object(changes, "$", arena), condition);
    for (size_t i = 0; ok && i < objects.count; i++)
        ok = session_execute_intrusive(session, error, "DROP %s %I", rows_text(&objects, i, 0),
                                       rows_text(&objects, i, 1));
    return ok;
}

bool sqlite_install_triggers(Session *session, const Table *table, const Recording *recording, Error *error)
{
    Arena arena = {0};
    TriggerBuilder b = {.session = session, .arena = &arena, .table = table, .recording = recording};
    const bool ok = sqlite_own_ddl_begin(session, error) && describe_whole(&b, error) &&
                    create_change_table(&b, error) && create_rowid_marker(&b, error) &&
                    create_triggers(&b, false, error) && sqlite_own_ddl_end(session, error) &&
                    sqlite_checksum_start(session, table, recording, error);
    arena_free(&arena);
    return ok;
}

bool sqlite_recreate_triggers(Session *session, const Table *table, const Recording *recording, Error *error)
{
    Arena arena = {0};
    TriggerBuilder b = {.session = session, .arena = &arena, .table = table, .recording = recording};
    const char *not_marker =
        session_format(session, &arena, "AND name <> %L", object_name(&b, SQLITE_ROWID_MARKER_SUFFIX));
    bool replaces = false;
    const bool ok = sqlite_checksum_saw_replace(session, &recording->changes, &replaces, error) &&
                    sqlite_own_ddl_begin(session, error) && describe_whole(&b, error) &&
                    drop_objects(session, &recording->changes, not_marker, &arena, error) &&
                    adopt_change_table(&b, error) && create_triggers(&b, replaces, error) &&
                    sqlite_own_ddl_end(session, error);
    arena_free(&arena);
    return ok;
}

bool sqlite_replace_triggers(Session *session, const Table *table, const Recording *recording, Error *error)
{
    return sqlite_recreate_triggers(session, table, recording, error) &&
           sqlite_checksum_start(session, table, recording, error);
}

/* A user's table that has taken the change table's name is left alone. */
bool sqlite_remove_triggers(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    const char *change_table =
        session_format(session, &arena, "OR name = %L AND instr(sql, 'IBMSNAP_ORIGIN')", changes->name);
    const bool ok = sqlite_checksum_note_rebuild(session, changes, error) &&
                    sqlite_own_ddl_begin(session, error) &&
                    drop_objects(session, changes, change_table, &arena, error) &&
                    sqlite_own_ddl_end(session, error) && sqlite_checksum_forget(session, changes, error);
    arena_free(&arena);
    return ok;
}

/* ---- Blobs ---- */

typedef enum LaterRow {
    LATER_IN_TABLE,
    LATER_BEFORE_UPDATE,
    LATER_DELETED
} LaterRow;

/*
 * A condition that n, which was found by the rowid that the change c has logged, is still c's row. An update
 * can give that rowid to another row, and so can VACUUM or a dump. A key tells that.
 *
 * Without a key the counter's own rowid does, which those two set to 1. The triggers then move it to one more
 * than the number of the next change.
 */
static const char *is_same_row(const Session *session, const Table *table, const CapturedColumns *columns,
                               LaterRow later, Arena *arena)
{
    if (!sqlite_primary_key(table))
        return session_format(session, arena, "c.IBMSNAP_INTENTSEQ + 1 >= (SELECT nullif(rowid, 1) FROM %C)",
                              COUNTER_TABLE);
    Sql sql = session_sql(session);
    sql_add(&sql, "1");
    for (size_t i = 0; i < columns->count; i++) {
        const CapturedColumn *key = &columns->items[i];
        if (key->origin && sqlite_is_key_column(table, key->origin))
            sql_add(&sql, " AND n.%I IS c.%I COLLATE BINARY",
                    later == LATER_IN_TABLE        ? key->origin
                    : later == LATER_BEFORE_UPDATE ? key->before
                                                   : key->after,
                    key->after);
    }
    return sql_finish(&sql, arena);
}

/*
 * sqlite3_blob_write() fires no trigger, so a blob that was written as zeros may have been filled since. Its
 * content is then the old value in the row's next change, or else still in the table.
 */
const char *sqlite_after_image(const Session *session, const Table *table, const Name *changes,
                               const CapturedColumns *columns, const CapturedColumn *captured, Arena *arena)
{
    const char *logged = session_format(session, arena, "c.%I", captured->after);
    if (!captured->origin || !sqlite_is_blob_column(table, captured->column))
        return logged;
    const char *in_next_change =
        session_format(session, arena,
                       "SELECT coalesce(CASE WHEN n.IBMSNAP_OPERATION = 'U' AND %s THEN n.%I"
                       " WHEN n.IBMSNAP_OPERATION = 'D' AND %s THEN n.%I END, 0) FROM %T AS n"
                       " WHERE n." SQLITE_ROWID_COLUMN " = c." SQLITE_ROWID_COLUMN
                       " AND n.IBMSNAP_INTENTSEQ > c.IBMSNAP_INTENTSEQ ORDER BY n.IBMSNAP_INTENTSEQ LIMIT 1",
                       is_same_row(session, table, columns, LATER_BEFORE_UPDATE, arena), captured->before,
                       is_same_row(session, table, columns, LATER_DELETED, arena), captured->after, changes);
    const char *in_table = session_format(
        session, arena, "SELECT n.%I FROM %T AS n WHERE n.%I = c." SQLITE_ROWID_COLUMN " AND %s",
        captured->origin, &table->name, sqlite_row_identity(table, arena).items[0],
        is_same_row(session, table, columns, LATER_IN_TABLE, arena));
    const char *collation = captured->column->collation;
    return session_format(
        session, arena,
        "CASE WHEN typeof(%s) = 'blob' AND c.IBMSNAP_OPERATION <> 'D'"
        " AND %s = zeroblob(length(%s)) COLLATE BINARY"
        " THEN (SELECT iif(typeof(later) = 'blob' AND length(later) = length(%s), later, %s)"
        " FROM (SELECT coalesce((%s), (%s)) AS later)) ELSE %s END COLLATE %s",
        logged, logged, logged, logged, logged, in_next_change, in_table, logged,
        collation ? collation : "BINARY");
}
