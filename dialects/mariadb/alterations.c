/*
 * Judges whether an ALTER has left the values of a captured table alone. The evidence is the catalog, the
 * server's counters of ALTER statements, and a sample of the untouched rows (column_notes.c). reshape.c then
 * adapts the change table.
 */
#include "dialects/mariadb/capture.h"

#include "dialects/cursor.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNKNOWN_COUNT = 1000
};

typedef struct Examination {
    Session *reader;
    Alteration *alteration;
    const Table *table;
    Arena *arena;
    TableState before;
    TableState now;
    int64_t alters; /* the most ALTER TABLE statements that can have ended on the server since `before` */
    bool in_place;  /* the server has added, dropped or moved a column of some table in place */
    bool truncated; /* the server may have truncated some table */
    bool rebuilt;   /* this table, by an ALTER */
    bool needs_triggers;
    bool any_dropped;
    ColumnNotes notes;
    const char *untouched;
    ReshapePlan *plan;
    Error *error;
} Examination;

static void find_gap(const Examination *x, const char *cause)
{
    x->alteration->gap = x->alteration->gap ? x->alteration->gap : cause;
}

static void find_rewrite(const Examination *x, const char *format, const char *column)
{
    if (!x->alteration->rewritten)
        x->alteration->rewritten = session_format(x->reader, x->arena, format, column);
}

/* ---- Types ---- */

/* From 1 for tinyint to 5 for bigint; 0 for other types. */
static size_t integer_rank(const Column *column)
{
    static const char *const names[] = {"tinyint", "smallint", "mediumint", "int", "bigint"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (mariadb_is_type(column, names[i]))
            return i + 1;
    return 0;
}

/* In characters for char and varchar, and else in bytes. 0 for a type that pads its values or is no string.
 */
static int64_t capacity(const Column *column)
{
    static const char *const names[] = {"tinytext",   "tinyblob",   "text",     "blob",
                                        "mediumtext", "mediumblob", "longtext", "longblob"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (mariadb_is_type(column, names[i]))
            return ((int64_t)1 << (8 * (i / 2 + 1))) - 1;
    return mariadb_is_type(column, "varchar") || mariadb_is_type(column, "char") ||
                   mariadb_is_type(column, "varbinary")
               ? strtoll(strchr(column->declared, '(') + 1, NULL, 10)
               : 0;
}

static bool has_label(const char *declared, Token label)
{
    for (Token token = token_first(declared, TOKENS_BACKTICKS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token.end - token.start == label.end - label.start &&
            memcmp(token.start, label.start, (size_t)(label.end - label.start)) == 0)
            return true;
    return false;
}

/* Whether the new type holds every value of the old one, and prints it alike. */
static bool is_widened(const Column *old, const Column *now)
{
    if (mariadb_is_type(old, "enum") && mariadb_is_type(now, "enum")) {
        for (Token token = token_first(old->declared, TOKENS_BACKTICKS); token.kind != TOKEN_END;
             token = token_next(token))
            if (!has_label(now->declared, token))
                return false;
        return true;
    }
    if (mariadb_is_type(old, "set"))
        return strncmp(old->declared, now->declared, strlen(old->declared) - 1) == 0;
    const bool was_signed = !strstr(old->declared, " unsigned");
    const bool is_signed = !strstr(now->declared, " unsigned");
    if (integer_rank(old) > 0)
        return (is_signed || !was_signed) &&
               integer_rank(now) >= integer_rank(old) + (was_signed != is_signed);
    if (old->type.kind != now->type.kind)
        return false;
    if (old->type.kind == TYPE_DECIMAL)
        return (is_signed || !was_signed) && old->type.precision > 0 && now->type.scale == old->type.scale &&
               now->type.precision >= old->type.precision;
    const int64_t bytes_per_character = old->type.length > 0 && now->type.length == 0 ? 4 : 1;
    return capacity(old) > 0 && capacity(now) >= capacity(old) * bytes_per_character &&
           (old->type.padded || !now->type.padded);
}

/* The change table's column shows the old collation. */
static void check_type(Examination *x, const AlteredColumn *altered)
{
    const Column *now = altered->column;
    const Column *image = table_column(x->plan->changes, altered->old_after);
    if (!image) {
        find_gap(x, "its change table was altered");
        return;
    }
    const bool same_image = text_equal(mariadb_wide_type(image, x->arena), mariadb_wide_type(now, x->arena));
    if (same_image && text_equal(altered->was_declared, now->declared))
        return;
    x->needs_triggers = true;
    Column old = {0};
    mariadb_read_type(&old, altered->was_declared, image->collation, NULL, x->arena);
    if (is_widened(&old, now) && (same_image || old.type.kind != TYPE_TEXT))
        return;
    /* A trigger that has to round a decimal records a gap itself. */
    const bool has_more_digits = old.type.kind == TYPE_DECIMAL && now->type.kind == TYPE_DECIMAL &&
                                 old.type.precision > 0 && now->type.scale >= old.type.scale &&
                                 now->type.precision - now->type.scale >= old.type.precision - old.type.scale;
    if (!same_image && !has_more_digits)
        find_gap(x, arena_format(x->arena, "the column %s has another type", now->name));
    find_rewrite(x, "the new type of the column %s may have changed its values", now->name);
}

/* ---- What the catalog shows ---- */

static void check_columns(Examination *x)
{
    const ColumnNote *previous = NULL;
    for (size_t i = 0; i < x->alteration->columns.count; i++) {
        const AlteredColumn *altered = &x->alteration->columns.items[i];
        const Column *column = altered->column;
        x->any_dropped =
            x->any_dropped || (!column && altered->after && !text_equal(altered->old_after, altered->after));
        x->needs_triggers =
            x->needs_triggers || x->any_dropped || (column && !text_equal(altered->was, column->name));
        if (!column || !altered->was)
            continue;
        const ColumnNote *note = mariadb_find_note(&x->notes, altered->was);
        if (!note) {
            find_gap(x, "its change table was altered");
            continue;
        }
        check_type(x, altered);
        if (previous && note < previous)
            find_rewrite(x, "the column %s has moved, or swapped its name with another", column->name);
        if (note->expression != mariadb_text_digest(column->generated))
            find_rewrite(x, "the column %s is computed in another way", column->name);
        if (column->not_null && !note->not_null)
            find_rewrite(x, "NOT NULL may have changed values of the column %s", column->name);
        previous = note;
    }
}

static bool is_subset(const TextList *part, const TextList *whole)
{
    for (size_t i = 0; i < part->count; i++)
        if (texts_find(whole, part->items[i]) == NOT_FOUND)
            return false;
    return true;
}

/* A comparison makes up for the updates that a new foreign key has caused, but gives a history no deletes. */
static void check_triggers(Examination *x)
{
    if (!x->alteration->differs[SHAPE_TRIGGERS])
        return;
    if (x->before.triggers != x->now.triggers || x->alteration->feeds_sums ||
        x->before.updating_actions.count >= x->now.updating_actions.count ||
        !is_subset(&x->before.updating_actions, &x->now.updating_actions))
        find_gap(x, "its triggers are missing, disabled or outdated");
    find_rewrite(x, "a new foreign key may have changed rows of %s", x->table->name.name);
    x->needs_triggers = true;
}

/* A partition can come with rows, which are then untouched ones. */
static bool check_new_partitions(const Examination *x)
{
    TextList names;
    if (!mariadb_read_partitions(x->reader, &x->table->name, x->arena, &names, x->error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        int64_t any = 0;
        if (texts_find(&x->before.partitions, mariadb_text_mark(names.items[i], x->arena)) == NOT_FOUND &&
            !session_query_integer(x->reader, &any, x->error,
                                   "SELECT 1 FROM %T PARTITION (%I) WHERE %s LIMIT 1", &x->table->name,
                                   names.items[i], x->untouched))
            return false;
        if (any)
            find_gap(x, arena_format(x->arena, "the partition %s came with rows", names.items[i]));
    }
    return true;
}

/*
 * New storage comes from a TRUNCATE, an OPTIMIZE or an ALTER. The server's counter or an untouched row rules
 * out the first. An ALTER that shows in the definition was no exchange of rows, if it was the only one.
 */
static bool check_storage(Examination *x, bool has_untouched)
{
    const bool partitioned = x->before.partitions.count + x->now.partitions.count > 0;
    if (partitioned && x->alters > 1)
        find_gap(x, "the table was altered, and a partition may have been exchanged");
    if (is_subset(&x->before.ids, &x->now.ids))
        return x->now.ids.count == x->before.ids.count || check_new_partitions(x);
    x->rebuilt = x->alters > 0;
    const bool explained = x->alteration->differs[SHAPE_COLUMNS] || x->alteration->differs[SHAPE_KEYS] ||
                           x->before.options != x->now.options;
    if ((x->truncated && !has_untouched) || (x->rebuilt && !explained) ||
        x->now.partitions.count != x->before.partitions.count)
        find_gap(x, "DDL rewrote or removed its rows");
    if (x->alters > 1 || (x->rebuilt && x->before.unique_indexes != x->now.unique_indexes))
        find_rewrite(x, "%s was rebuilt by an ALTER that may have changed its rows", x->table->name.name);
    return true;
}

/* ---- What the rows show ---- */

/* Dropping a column and adding it again gives it one value in all untouched rows, or those of its default. */
static bool check_not_replaced(const Examination *x, const Column *column, int64_t noted, int64_t *values)
{
    const int64_t sampled = *values;
    bool intact =
        sampled == VALUES_NONE || sampled == noted || (sampled == VALUES_VARY && noted == VALUES_NONE);
    *values = mariadb_merge_values(noted, sampled);
    if ((!x->in_place && !x->rebuilt) || x->alteration->rewritten || column->generated)
        return true;
    if (!intact && noted == VALUES_VARY &&
        !mariadb_find_other_value(x->reader, x->table, x->untouched, column, sampled, x->arena, &intact,
                                  x->error))
        return false;
    if (!intact)
        *values = sampled;
    if (!intact || (x->rebuilt && column->default_kind == DEFAULT_EXPRESSION))
        find_rewrite(x, "the column %s may have been dropped and added again", column->name);
    return true;
}

typedef struct FillReader {
    const Column *column;
    Sql literal;
} FillReader;

static bool take_fill(void *context, Value *row, Error *error)
{
    (void)error;
    FillReader *reader = context;
    mariadb_add_literal(&reader->literal, &reader->column->type, row);
    return true;
}

/* The default may have changed since the column was added, so the value is read from a row. */
static bool read_fill(const Examination *x, AlteredColumn *altered, int64_t sampled)
{
    const Column *column = altered->column;
    if (sampled == VALUES_VARY || column->generated || (altered->doubtful && x->any_dropped) ||
        (x->rebuilt && column->default_kind == DEFAULT_EXPRESSION))
        return true;
    FillReader reader = {column, session_sql(x->reader)};
    Selection selection = {.from = session_format(x->reader, x->arena,
                                                  "(SELECT %I AS fill FROM %T WHERE %s LIMIT 1) AS one",
                                                  column->name, &x->table->name, x->untouched)};
    selection_add(&selection, x->arena, "fill", column->type);
    const bool ok = session_begin(x->reader, ACCESS_READ, x->error) &&
                    session_end(x->reader,
                                cursor_each(x->reader, &selection, (BatchLimits){1, SIZE_MAX}, take_fill,
                                            &reader, x->error),
                                x->error);
    const char *literal = sql_finish(&reader.literal, x->arena);
    altered->fill = *literal ? literal : "NULL";
    return ok;
}

static bool check_values(const Examination *x)
{
    for (size_t i = 0; i < x->alteration->columns.count; i++) {
        AlteredColumn *altered = &x->alteration->columns.items[i];
        if (!altered->column)
            continue;
        int64_t *values = &x->plan->values[table_column_index(x->table, altered->column->name)];
        if (!(altered->was ? check_not_replaced(x, altered->column,
                                                mariadb_find_note(&x->notes, altered->was)->values, values)
                           : read_fill(x, altered, *values)))
            return false;
    }
    return true;
}

/* The change table's present columns for the key; none unless it has them all. */
static TextList key_images(const Alteration *alteration, Arena *arena)
{
    const Index *key = table_key(alteration->table);
    const TextList images = key ? index_columns(key, arena) : (TextList){0};
    for (size_t k = 0; k < images.count; k++) {
        const AlteredColumn *altered = mariadb_find_altered(alteration, images.items[k]);
        if (!altered || !altered->was)
            return (TextList){0};
        images.items[k] = altered->old_after;
    }
    return images;
}

static bool weigh_evidence(Examination *x)
{
    Alteration *alteration = x->alteration;
    ReshapePlan *plan = x->plan;
    const Name *changes = &alteration->recording->changes;
    if (!mariadb_read_notes(x->reader, changes, x->arena, &x->notes, x->error) ||
        (x->notes.count > 0 && !mariadb_describe(x->reader, changes, x->arena, &plan->changes, x->error)))
        return false;
    if (!plan->changes) {
        find_gap(x, "the table was altered or rebuilt");
        return true;
    }
    check_columns(x);
    plan->key_images = key_images(alteration, x->arena);
    x->untouched = mariadb_untouched(x->reader, x->table, changes, &plan->key_images, x->arena);
    if (!alteration->gap &&
        !(mariadb_sample_values(x->reader, x->table, x->untouched, x->arena, &plan->values, x->error) &&
          check_storage(x, plan->values[0] != VALUES_NONE)))
        return false;
    /* Two columns may also have swapped their names and their places, which no sample shows. */
    if (x->in_place && !alteration->differs[SHAPE_COLUMNS] && !alteration->differs[SHAPE_STORAGE])
        find_rewrite(x, "%s was altered, and may have changed in a way that its definition does not show",
                     x->table->name.name);
    return alteration->gap || check_values(x);
}

bool mariadb_examine(Session *session, Alteration *alteration, Arena *arena, Error *error)
{
    Examination x = {.alteration = alteration,
                     .table = alteration->table,
                     .arena = arena,
                     .plan = ARENA_NEW(arena, ReshapePlan),
                     .error = error};
    if (!mariadb_parse_table_state(alteration->old_details, arena, &x.before) ||
        !mariadb_parse_table_state(alteration->details, arena, &x.now)) {
        find_gap(&x, "the table was altered or rebuilt");
        return true;
    }
    const bool counted = x.now.server_start == x.before.server_start && x.now.alters >= x.before.alters;
    x.alters = counted ? x.now.alters - x.before.alters + x.before.running : UNKNOWN_COUNT;
    x.truncated = !counted || x.now.truncates != x.before.truncates || x.before.running > 0;
    x.in_place = !counted || x.now.instant_alters != x.before.instant_alters;
    if (!mariadb_side_session(session, &x.reader, error))
        return false;
    check_triggers(&x);
    if (!alteration->gap && !weigh_evidence(&x))
        return false;
    x.plan->needs_triggers = x.needs_triggers;
    return alteration->gap || mariadb_prepare_reshape(session, alteration, x.plan, arena, error);
}
