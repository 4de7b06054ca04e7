/*
 * Adapts a change table to its source's new columns, and keeps its rows.
 *
 * The table's writers wait for postgresql_reshape(), so that changes only the catalog. postgresql_settle()
 * then does all that takes time in proportion to the backlog: it converts the values of retyped columns, and
 * turns raw rows (see POSTGRESQL_RAW_COLUMN) into ordinary changes.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/changes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* A retyped column's old values wait under this prefix. The next reshaping drops the emptied column. */
#define RETYPED_PREFIX "ibmsnap_retyped_"
#define TEMPORARY_PREFIX "ibmsnap_renaming_"
/* A composite type that splits a raw row into its fields. It is dropped again before the commit. */
#define FIELDS_TYPE "IBMSNAP_FIELDS"

/* One column of a change table, for either image. */
typedef struct StoredImage {
    const char *from; /* NULL if it is to be added */
    const char *to;   /* NULL if it is to be dropped */
    const char *type; /* of one that is added */
    const char *fill;
} StoredImage;

typedef struct StoredImages {
    StoredImage *items;
    size_t count;
} StoredImages;

int postgresql_column_number(const AlteredColumn *column)
{
    const char *dot = column->mark ? strchr(column->mark, '.') : NULL;
    return dot ? (int)strtol(dot + 1, NULL, 10) : 0;
}

static const char *retyped_name(const char *image, Arena *arena)
{
    return arena_format(arena, RETYPED_PREFIX "%016" PRIx64, XXH3_64bits(image, strlen(image)));
}

/* ALTER ... TYPE would rewrite the change table, so a retyped image gets a new column. */
static void plan_image(const Table *changes, const AlteredColumn *column, const char *from, const char *to,
                       Arena *arena, StoredImages *images)
{
    const Column *stored = from ? table_column(changes, from) : NULL;
    const char *type = column->column ? postgresql_stored_type(column->column) : NULL;
    const bool retyped = stored && type && !text_equal(stored->base_type, type);
    if (stored)
        *LIST_PUSH(arena, *images) =
            (StoredImage){.from = from, .to = retyped ? retyped_name(to, arena) : to};
    if (type && (!stored || retyped))
        *LIST_PUSH(arena, *images) =
            (StoredImage){.to = to, .type = type, .fill = stored ? NULL : column->fill};
}

static StoredImages plan_images(const Table *changes, const Alteration *alteration, Arena *arena)
{
    StoredImages images = {0};
    for (size_t i = 0; i < changes->columns.count; i++)
        if (text_starts(changes->columns.items[i].name, RETYPED_PREFIX))
            *LIST_PUSH(arena, images) = (StoredImage){.from = changes->columns.items[i].name};
    if (!table_column(changes, POSTGRESQL_RAW_COLUMN))
        *LIST_PUSH(arena, images) = (StoredImage){.to = POSTGRESQL_RAW_COLUMN, .type = "text[]"};
    for (size_t i = 0; i < alteration->columns.count; i++) {
        const AlteredColumn *column = &alteration->columns.items[i];
        plan_image(changes, column, column->old_after, column->after, arena, &images);
        plan_image(changes, column, column->old_before, column->before, arena, &images);
    }
    return images;
}

/* Columns may have swapped names, so each takes a temporary one first. */
static bool free_name(Session *session, const Name *changes, const StoredImage *image, size_t index,
                      Error *error)
{
    if (!image->from || text_equal(image->from, image->to))
        return true;
    return image->to
               ? session_execute_intrusive(session, error,
                                           "ALTER TABLE %T RENAME %I TO " TEMPORARY_PREFIX "%z", changes,
                                           image->from, index)
               : session_execute_intrusive(session, error, "ALTER TABLE %T DROP %I", changes, image->from);
}

/* The rows that are there keep the value of a default after it is dropped. */
static bool take_name(Session *session, const Name *changes, const StoredImage *image, size_t index,
                      Error *error)
{
    if (!image->to || text_equal(image->from, image->to))
        return true;
    if (image->from)
        return session_execute_intrusive(session, error, "ALTER TABLE %T RENAME " TEMPORARY_PREFIX "%z TO %I",
                                         changes, index, image->to);
    if (!image->fill || text_equal(image->fill, "NULL"))
        return session_execute_intrusive(session, error, "ALTER TABLE %T ADD %I %s", changes, image->to,
                                         image->type);
    return session_execute_intrusive(session, error, "ALTER TABLE %T ADD %I %s DEFAULT %s", changes,
                                     image->to, image->type, image->fill) &&
           session_execute_intrusive(session, error, "ALTER TABLE %T ALTER %I DROP DEFAULT", changes,
                                     image->to);
}

static bool alter_columns(Session *session, const Name *name, const Alteration *alteration, Error *error)
{
    Arena arena = {0};
    Table *changes = NULL;
    bool ok = session_describe(session, name, &arena, &changes, error);
    const StoredImages images = ok ? plan_images(changes, alteration, &arena) : (StoredImages){0};
    for (size_t i = 0; ok && i < images.count; i++)
        ok = free_name(session, name, &images.items[i], i, error);
    for (size_t i = 0; ok && i < images.count; i++)
        ok = take_name(session, name, &images.items[i], i, error);
    arena_free(&arena);
    return ok;
}

static bool has_virtual_column(const Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].generated && !table->columns.items[i].stored)
            return true;
    return false;
}

/* A table with a virtual column has other triggers, whose function also serves once that is dropped. */
bool postgresql_reshape(Session *session, const Alteration *alteration, Error *error)
{
    return alter_columns(session, &alteration->recording->changes, alteration, error) &&
           postgresql_define_triggers(session, alteration->table, alteration->recording, true, error);
}

/* ---- Other options, and the triggers of format 1 ---- */

static bool move_change_table(Session *session, const Name *from, const Name *to, Arena *arena, Error *error)
{
    const Name passing = {from->schema, TEMPORARY_PREFIX "table"};
    const Name arrived = {to->schema, passing.name};
    const Name index = {from->schema, postgresql_capture_object(from, POSTGRESQL_INDEX_SUFFIX, arena).name};
    const char *index_name = postgresql_capture_object(to, POSTGRESQL_INDEX_SUFFIX, arena).name;
    return postgresql_check_change_schema(to, error) &&
           session_execute_intrusive(session, error, "ALTER INDEX IF EXISTS %T RENAME TO %I", &index,
                                     index_name) &&
           session_execute_intrusive(session, error, "ALTER TABLE %T RENAME TO %I", from, passing.name) &&
           session_execute_intrusive(session, error, "ALTER TABLE %T SET SCHEMA %I", &passing, to->schema) &&
           session_execute_intrusive(session, error, "ALTER TABLE %T RENAME TO %I", &arrived, to->name) &&
           (session->dry_run || postgresql_grant_change_table(session, to, error));
}

bool postgresql_alter_capture(Session *session, const Table *table, const Recording *old,
                              const Recording *now, Error *error)
{
    Arena arena = {0};
    Alteration alteration = {0};
    for (size_t i = 0; i < now->columns.count; i++) {
        const CapturedColumn *column = &now->columns.items[i];
        const CapturedColumn *was = changes_column(&old->columns, column->column->name);
        *LIST_PUSH(&arena, alteration.columns) = (AlteredColumn){.old_after = was ? was->after : NULL,
                                                                 .old_before = was ? was->before : NULL,
                                                                 .column = column->column,
                                                                 .after = column->after,
                                                                 .before = column->before};
    }
    for (size_t i = 0; i < old->columns.count; i++) {
        const CapturedColumn *was = &old->columns.items[i];
        if (!changes_column(&now->columns, was->column->name))
            *LIST_PUSH(&arena, alteration.columns) =
                (AlteredColumn){.old_after = was->after, .old_before = was->before};
    }
    const bool moves = !name_equal(&old->changes, &now->changes);
    const bool keeps_triggers = !moves && !has_virtual_column(table);
    const bool ok = (keeps_triggers || postgresql_drop_triggers(session, &old->changes, error)) &&
                    alter_columns(session, &old->changes, &alteration, error) &&
                    (!moves || move_change_table(session, &old->changes, &now->changes, &arena, error)) &&
                    postgresql_define_triggers(session, table, now, keeps_triggers, error);
    arena_free(&arena);
    return ok;
}

/* ---- Settling ---- */

bool postgresql_has_unsettled(Session *session, const Name *changes, bool *any, Error *error)
{
    int64_t found = 0;
    const bool ok = session_query_first(
        session, &found, error, "SELECT 1 FROM %T WHERE " POSTGRESQL_RAW_COLUMN " IS NOT NULL", changes);
    *any = found != 0;
    return ok;
}

static bool convert_retyped(Session *session, const Table *changes, Arena *arena, Error *error)
{
    TextList assignments = {0};
    TextList olds = {0};
    for (size_t i = 0; i < changes->columns.count; i++) {
        const Column *column = &changes->columns.items[i];
        const char *old = retyped_name(column->name, arena);
        if (!table_column(changes, old))
            continue;
        texts_add(arena, &olds, old);
        texts_add(arena, &assignments,
                  session_format(session, arena, "%I = coalesce(%I::%s, %I), %I = NULL", column->name, old,
                                 column->base_type, column->name, old));
    }
    return olds.count == 0 || session_execute(session, error, "UPDATE %T SET %s WHERE num_nonnulls(%N) > 0",
                                              &changes->name, texts_join(arena, &assignments, ", "), &olds);
}

static const AlteredColumn *find_numbered(const Alteration *alteration, long number)
{
    for (size_t i = 0; i < alteration->columns.count; i++)
        if (postgresql_column_number(&alteration->columns.items[i]) == number)
            return &alteration->columns.items[i];
    return NULL;
}

/*
 * Converts the raw rows that have these columns. A column that they lack keeps its value for older rows.
 * Those of a partition that has gone again stay gap markers.
 */
static bool convert_layout(Session *session, const Alteration *alteration, const Table *changes,
                           const char *layout, Arena *arena, Error *error)
{
    TextList fields = {0};
    TextList targets = {0};
    Sql values = session_sql(session);
    for (const char *at = layout; *at; at += *at == ',') {
        const AlteredColumn *column = find_numbered(alteration, strtol(at, NULL, 10));
        at += strcspn(at, ",");
        texts_add(arena, &fields, arena_format(arena, "f%zu text", fields.count));
        for (size_t side = 0; column && side < 2; side++) {
            const Column *stored = table_column(changes, side == 0 ? column->after : column->before);
            if (!stored)
                continue;
            texts_add(arena, &targets, session_format(session, arena, ", %I", stored->name));
            sql_add(&values, ", ");
            postgresql_add_input(&values, arena_format(arena, "(r.image%zu).f%zu", side, fields.count - 1),
                                 stored->base_type);
        }
    }
    const char *converted = sql_finish(&values, arena);
    return session_execute(session, error, "CREATE TYPE %C AS (%s)", FIELDS_TYPE,
                           texts_join(arena, &fields, ", ")) &&
           session_execute(session, error,
                           "UPDATE %T AS c SET (IBMSNAP_OPERATION, " POSTGRESQL_RAW_COLUMN "%s) ="
                           " (SELECT c." POSTGRESQL_RAW_COLUMN
                           "[1], NULL::text[]%s FROM (SELECT c." POSTGRESQL_RAW_COLUMN "[4]::%C AS image0,"
                           " c." POSTGRESQL_RAW_COLUMN "[5]::%C AS image1 OFFSET 0) AS r)"
                           " WHERE c." POSTGRESQL_RAW_COLUMN "[2] = %L AND c.IBMSNAP_INTENTSEQ <= %q"
                           " AND c." POSTGRESQL_RAW_COLUMN
                           "[3] = ANY (ARRAY(SELECT tgrelid::text FROM pg_trigger WHERE tgname = %L))",
                           &changes->name, texts_join(arena, &targets, ""), converted, FIELDS_TYPE,
                           FIELDS_TYPE, layout, alteration->boundary,
                           postgresql_capture_object(&changes->name, POSTGRESQL_ROWS_SUFFIX, arena).name) &&
           session_execute(session, error, "DROP TYPE %C", FIELDS_TYPE);
}

static bool convert_all(Session *session, const Alteration *alteration, const Table *changes, Arena *arena,
                        Error *error)
{
    Rows layouts;
    if (!session_execute(session, error, "SET LOCAL jit = off") ||
        !convert_retyped(session, changes, arena, error) ||
        !session_query(session, arena, &layouts, error,
                       "SELECT DISTINCT " POSTGRESQL_RAW_COLUMN "[2] FROM %T"
                       " WHERE " POSTGRESQL_RAW_COLUMN "[2] <> '' AND IBMSNAP_INTENTSEQ <= %q",
                       &changes->name, alteration->boundary))
        return false;
    for (size_t i = 0; i < layouts.count; i++)
        if (!convert_layout(session, alteration, changes, rows_text(&layouts, i, 0), arena, error))
            return false;
    return true;
}

/* A column may have had another type for a while, or the converted row may not fit into a page. */
bool postgresql_settle(Session *session, Alteration *alteration, Error *error)
{
    Arena arena = {0};
    Table *changes = NULL;
    bool ok =
        postgresql_describe(session, &alteration->recording->changes, &arena, &changes, error) &&
        (!changes || (session_begin(session, ACCESS_WRITE, error) &&
                      session_end(session, convert_all(session, alteration, changes, &arena, error), error)));
    if (!ok && (error->kind == ERROR_VALUE || text_starts(error->sqlstate, "54"))) {
        error_clear(error);
        alteration->gap = "a change that was made during its DDL does not fit the columns that it has now";
        ok = true;
    }
    arena_free(&arena);
    return ok;
}
