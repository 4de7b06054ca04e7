/*
 * What dpr remembers of a captured table's columns. The catalog gives a column no identity: one that was
 * dropped and added again looks like the old one, and a renamed one like a new one.
 *
 * The rows can tell them apart. A column that was added in place has one value in all *untouched* rows, those
 * that have no change in the change table. So one with two values there is not new. For the others, the notes
 * say whether dpr has ever seen a second value: in a sample when it made the triggers, or in a change that it
 * pruned.
 *
 * The notes are the IBMSNAP_ORIGIN of the change table's placeholder row.
 */
#include "dialects/mariadb/capture.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define ROWS_AT_EACH_END "100"
#define MOST_SEARCHED_ROWS "100000"

int64_t mariadb_text_digest(const char *text)
{
    return text ? (int64_t)(uint32_t)XXH3_64bits(text, strlen(text)) : 0;
}

const char *mariadb_text_mark(const char *text, Arena *arena)
{
    return arena_format(arena, "%jd", (intmax_t)mariadb_text_digest(text));
}

int64_t mariadb_merge_values(int64_t a, int64_t b)
{
    return a == VALUES_NONE ? b : b == VALUES_NONE || a == b ? a : VALUES_VARY;
}

const ColumnNote *mariadb_find_note(const ColumnNotes *notes, const char *name)
{
    for (size_t i = 0; i < notes->count; i++)
        if (text_equal(notes->items[i].name, name))
            return &notes->items[i];
    return NULL;
}

/* ---- Storing them, as a list of SQL strings ---- */

static const char *take_text(Token *token, Arena *arena)
{
    const char *text = token->kind == TOKEN_STRING ? token_value(*token, arena) : "";
    *token = token_next(*token);
    return text;
}

static int64_t take_number(Token *token, Arena *arena)
{
    return strtoll(take_text(token, arena), NULL, 10);
}

bool mariadb_read_notes(Session *session, const Name *changes, Arena *arena, ColumnNotes *notes, Error *error)
{
    Rows rows = {0};
    *notes = (ColumnNotes){0};
    if (!mariadb_try_query(session,
                           session_format(session, arena,
                                          "SELECT IBMSNAP_ORIGIN FROM %T WHERE IBMSNAP_INTENTSEQ = 0",
                                          changes),
                           arena, &rows, error) &&
        error->kind != ERROR_NO_TABLE)
        return false;
    error_clear(error);
    if (rows.count == 0 || !rows_text(&rows, 0, 0))
        return true;
    Token token = token_first(rows_text(&rows, 0, 0), TOKENS_BACKTICKS);
    notes->layout = take_text(&token, arena);
    while (token.kind == TOKEN_STRING) {
        ColumnNote *note = LIST_PUSH(arena, *notes);
        note->name = take_text(&token, arena);
        note->image = take_text(&token, arena);
        note->type = take_number(&token, arena);
        note->expression = take_number(&token, arena);
        note->kind = (TypeKind)take_number(&token, arena);
        note->not_null = take_number(&token, arena) != 0;
        note->values = take_number(&token, arena);
    }
    return true;
}

/* Notes that do not fit into the column are left out, so that every ALTER is a gap. */
static bool store_notes(Session *session, const Name *changes, const ColumnNotes *notes, Arena *arena,
                        Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "%L", notes->layout);
    for (size_t i = 0; i < notes->count; i++) {
        const ColumnNote *note = &notes->items[i];
        sql_add(&sql, " %L %L '%q' '%q' '%d' '%d' '%q'", note->name, note->image, note->type,
                note->expression, (int)note->kind, (int)note->not_null, note->values);
    }
    const char *packed = sql_finish(&sql, arena);
    return session_execute(session, error, "UPDATE %T SET IBMSNAP_ORIGIN = %L WHERE IBMSNAP_INTENTSEQ = 0",
                           changes, strlen(packed) <= UINT16_MAX ? packed : NULL);
}

/* The server's count of columns altered in place, and last a digest of the table's storage. */
static bool read_layout(Session *session, const Name *table, Arena *arena, const char **layout, Error *error)
{
    ServerActivity activity;
    const char *ids = NULL;
    int64_t time = 0;
    if (!mariadb_read_activity(session, arena, &activity, &time, error) ||
        !mariadb_read_innodb_ids(session, table, arena, &ids, error))
        return false;
    *layout = arena_format(arena, "%s %jd", activity.instant_alters, (intmax_t)mariadb_text_digest(ids));
    return true;
}

bool mariadb_write_notes(Session *session, const Table *table, const Recording *recording,
                         const int64_t *values, Arena *arena, Error *error)
{
    ColumnNotes notes = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        const CapturedColumn *captured = changes_column(&recording->columns, column->name);
        *LIST_PUSH(arena, notes) = (ColumnNote){.name = column->name,
                                                .image = captured ? captured->after : "",
                                                .type = mariadb_text_digest(column->declared),
                                                .expression = mariadb_text_digest(column->generated),
                                                .kind = column->type.kind,
                                                .not_null = column->not_null,
                                                .values = values[i]};
    }
    return session->dry_run || (read_layout(session, &table->name, arena, &notes.layout, error) &&
                                store_notes(session, &recording->changes, &notes, arena, error));
}

/* ---- Looking at values ---- */

static const char *digest_of(const Session *session, const char *column, Arena *arena)
{
    return session_format(session, arena, "coalesce(crc32(%I), -1)", column);
}

/* Adds the two aggregates that values_at() reads. */
static void add_extremes(Sql *sql, size_t index, const char *digest)
{
    sql_add_item(sql, index, ", ", "min(%s), max(%s)", digest, digest);
}

static int64_t values_at(const Rows *rows, size_t index)
{
    const int64_t least = rows_integer(rows, 0, 2 * index);
    return !rows_text(rows, 0, 2 * index)                  ? VALUES_NONE
           : least == rows_integer(rows, 0, 2 * index + 1) ? least
                                                           : VALUES_VARY;
}

/* Keys are compared by their digests, because the server cannot index the long text of a change table. */
const char *mariadb_untouched(const Session *session, const Table *table, const Name *changes,
                              const TextList *key_images, Arena *arena)
{
    const char *written =
        session_format(session, arena, "FROM %T WHERE IBMSNAP_OPERATION IN ('I', 'U')", changes);
    if (key_images->count == 0)
        return arena_format(arena, "NOT EXISTS (SELECT 1 %s)", written);
    const TextList key = index_columns(table_key(table), arena);
    Sql stored = session_sql(session);
    Sql changed = session_sql(session);
    for (size_t i = 0; i < key.count; i++) {
        sql_add(&stored, ", hex(%I)", key.items[i]);
        sql_add(&changed, ", hex(%I)", key_images->items[i]);
    }
    return arena_format(arena, "md5(concat_ws(' '%s)) NOT IN (SELECT DISTINCT md5(concat_ws(' '%s)) %s)",
                        sql_finish(&stored, arena), sql_finish(&changed, arena), written);
}

/* All that follows FROM, up to a LIMIT. Without a primary key there is only one order. */
static const char *from_one_end(const Session *session, const Table *table, const char *condition, bool last,
                                Arena *arena)
{
    const Index *key = table_key(table);
    const bool ordered = key && key->primary && index_is_plain(key);
    Sql sql = session_sql(session);
    sql_add(&sql, "%T%s WHERE %s", &table->name, ordered ? " FORCE INDEX (PRIMARY)" : "", condition);
    for (size_t i = 0; ordered && i < key->terms.count; i++)
        sql_add(&sql, "%s%I%s", i == 0 ? " ORDER BY " : ", ", key->terms.items[i].column,
                key->terms.items[i].descending == last ? "" : " DESC");
    return sql_finish(&sql, arena);
}

bool mariadb_sample_values(Session *session, const Table *table, const char *condition, Arena *arena,
                           int64_t **values, Error *error)
{
    Sql digests = session_sql(session);
    Sql extremes = session_sql(session);
    *values = ARENA_ARRAY(arena, int64_t, table->columns.count);
    for (size_t i = 0; i < table->columns.count; i++) {
        (*values)[i] = VALUES_NONE;
        sql_add_item(&digests, i, ", ", "%s AS d%z", digest_of(session, table->columns.items[i].name, arena),
                     i);
        add_extremes(&extremes, i, arena_format(arena, "d%zu", i));
    }
    const char *query = arena_format(arena, "SELECT %s FROM (SELECT %s FROM", sql_finish(&extremes, arena),
                                     sql_finish(&digests, arena));
    for (int end = 0; end < 2; end++) {
        Rows rows;
        if (!session_query(session, arena, &rows, error, "%s %s LIMIT " ROWS_AT_EACH_END ") AS sample", query,
                           from_one_end(session, table, condition, end == 1, arena)))
            return false;
        for (size_t i = 0; i < table->columns.count; i++)
            (*values)[i] = mariadb_merge_values((*values)[i], values_at(&rows, i));
    }
    return true;
}

bool mariadb_find_other_value(Session *session, const Table *table, const char *condition,
                              const Column *column, int64_t digest, Arena *arena, bool *found, Error *error)
{
    const char *other = session_format(session, arena, "%s <> %q AND %s",
                                       digest_of(session, column->name, arena), digest, condition);
    int64_t any = 0;
    for (int end = 0; !any && end < 2; end++)
        if (!session_query_integer(session, &any, error,
                                   "SELECT 1 FROM %s LIMIT 1 ROWS EXAMINED " MOST_SEARCHED_ROWS,
                                   from_one_end(session, table, other, end == 0, arena)))
            return false;
    *found = any != 0;
    return true;
}

static bool is_watched(const ColumnNote *note)
{
    return *note->image && note->values != VALUES_VARY;
}

bool mariadb_note_pruned_values(Session *session, const Name *changes, const char *pruned, Error *error)
{
    Arena arena = {0};
    ColumnNotes notes;
    Rows rows = {0};
    Sql sql = session_sql(session);
    size_t count = 0;
    bool ok = mariadb_read_notes(session, changes, &arena, &notes, error);
    for (size_t i = 0; i < notes.count; i++)
        if (is_watched(&notes.items[i]))
            add_extremes(&sql, count++, digest_of(session, notes.items[i].image, &arena));
    const char *extremes = sql_finish(&sql, &arena);
    ok = ok && (count == 0 ||
                session_query(session, &arena, &rows, error,
                              "SELECT %s FROM %s AND IBMSNAP_OPERATION IN ('I', 'U')", extremes, pruned));
    bool changed = false;
    for (size_t i = 0, n = 0; ok && i < notes.count; i++) {
        ColumnNote *note = &notes.items[i];
        const int64_t values =
            is_watched(note) ? mariadb_merge_values(note->values, values_at(&rows, n++)) : note->values;
        changed = changed || values != note->values;
        note->values = values;
    }
    ok = ok && (!changed || store_notes(session, changes, &notes, &arena, error));
    arena_free(&arena);
    return ok;
}

/* ---- Renames ---- */

/* How many of the columns before this one are in both the notes and the table. */
static size_t place_in_notes(const ColumnNotes *notes, const Table *table, size_t index)
{
    size_t place = 0;
    for (size_t i = 0; i < index; i++)
        place += table_column(table, notes->items[i].name) != NULL;
    return place;
}

static size_t place_in_table(const ColumnNotes *notes, const Table *table, size_t index)
{
    size_t place = 0;
    for (size_t i = 0; i < index; i++)
        place += mariadb_find_note(notes, table->columns.items[i].name) != NULL;
    return place;
}

static bool is_unpaired(const ColumnNote *note, const TextList *marks)
{
    return texts_find(marks, note->name) == NOT_FOUND;
}

/* A column with an unknown name and two values is an old one: the only missing one of its type, if that had
 * its place. */
static void pair_renamed(const ColumnNotes *notes, const Table *table, const int64_t *values, TextList *marks)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        size_t candidates = 0;
        size_t last = 0;
        if (values[i] != VALUES_VARY || mariadb_find_note(notes, marks->items[i]))
            continue;
        for (size_t n = 0; n < notes->count; n++) {
            if (!table_column(table, notes->items[n].name) &&
                notes->items[n].type == mariadb_text_digest(column->declared)) {
                candidates++;
                last = n;
            }
        }
        if (candidates == 1 && is_unpaired(&notes->items[last], marks) &&
            place_in_notes(notes, table, last) == place_in_table(notes, table, i))
            marks->items[i] = notes->items[last].name;
    }
}

static bool is_string(TypeKind kind)
{
    return kind == TYPE_TEXT || kind == TYPE_JSON || kind == TYPE_BYTES;
}

/* Whether a column that seems new could be one that seems dropped. Without a rebuild, it has kept its kind of
 * type. */
static bool may_hide_rename(const ColumnNotes *notes, const Table *table, const TextList *marks, bool rebuilt)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const TypeKind kind = table->columns.items[i].type.kind;
        for (size_t n = 0; !mariadb_find_note(notes, marks->items[i]) && n < notes->count; n++)
            if (is_unpaired(&notes->items[n], marks) &&
                (rebuilt || kind == notes->items[n].kind ||
                 (is_string(kind) && is_string(notes->items[n].kind))))
                return true;
    }
    return false;
}

/* None if a column of the key has been renamed. */
static TextList key_images_by_name(const ColumnNotes *notes, const Table *table, Arena *arena)
{
    const TextList key = table_key(table) ? index_columns(table_key(table), arena) : (TextList){0};
    for (size_t i = 0; i < key.count; i++) {
        const ColumnNote *note = mariadb_find_note(notes, key.items[i]);
        if (!note || !*note->image)
            return (TextList){0};
        key.items[i] = note->image;
    }
    return key;
}

/* Names ignore case, and MODIFY gives a column the spelling that the statement has. */
static const char *noted_spelling(const ColumnNotes *notes, const char *name)
{
    for (size_t i = 0; i < notes->count; i++)
        if (text_equal_fold(notes->items[i].name, name))
            return notes->items[i].name;
    return name;
}

bool mariadb_mark_columns(Session *session, const Name *changes, Arena *arena, TriggerLocation *location,
                          Error *error)
{
    Session *reader = NULL;
    ColumnNotes notes;
    Table *table = NULL;
    const char *layout = NULL;
    int64_t *values = NULL;
    if (!mariadb_side_session(session, &reader, error) ||
        !mariadb_read_notes(reader, changes, arena, &notes, error) ||
        (notes.count > 0 && !mariadb_describe(reader, &location->table, arena, &table, error)))
        return false;
    if (!table)
        return true;
    TextList names = {0};
    TextList marks = {0};
    size_t known = 0;
    /* Virtual columns can be added and dropped without a change of the layout. */
    bool same_places = table->columns.count == notes.count;
    for (size_t i = 0; i < table->columns.count; i++) {
        const char *name = table->columns.items[i].name;
        texts_add(arena, &names, name);
        texts_add(arena, &marks, noted_spelling(&notes, name));
        known += mariadb_find_note(&notes, marks.items[i]) != NULL;
        same_places =
            same_places && (table->columns.items[i].generated != NULL) == (notes.items[i].expression != 0);
    }
    if (!read_layout(reader, &table->name, arena, &layout, error))
        return false;
    if (same_places && text_equal(layout, notes.layout)) {
        for (size_t i = 0; i < marks.count; i++)
            marks.items[i] = notes.items[i].name;
    } else if (known < names.count && known < notes.count) {
        const TextList key = key_images_by_name(&notes, table, arena);
        if (!mariadb_sample_values(reader, table, mariadb_untouched(reader, table, changes, &key, arena),
                                   arena, &values, error))
            return false;
        pair_renamed(&notes, table, values, &marks);
        if (may_hide_rename(&notes, table, &marks,
                            !text_equal(strrchr(layout, ' '), strrchr(notes.layout, ' '))))
            return true;
    }
    location->columns = names;
    location->marks = marks;
    return true;
}
