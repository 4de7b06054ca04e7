/*
 * What must stay as it is for a capture to be trusted.
 *
 * TRUNCATE fires no trigger, and neither does dropping or exchanging a partition. All give InnoDB's table a
 * new number, as every ALTER that rewrites the rows does. Dropping a column and adding it again rewrites
 * none, and shows only in the time of the table's definition.
 */
#include "dialects/mariadb/capture.h"

enum {
    TRIGGER_SCHEMA,
    TRIGGER_TABLE,
    TRIGGER_NAME,
    TRIGGER_IS_BEFORE,
    TRIGGER_VERSION
};

typedef struct Inspector {
    Session *session;
    Arena *arena;
    KeyCache keys;
    TextList schemas; /* whose triggers have been read */
    struct {
        Rows *items;
        size_t count;
    } triggers;
    Error *error;
} Inspector;

bool mariadb_read_storage(Session *session, const Name *table, Arena *arena, const char **storage,
                          Error *error)
{
    if (session_query_text(
            session, arena, storage, error,
            "SELECT group_concat(TABLE_ID ORDER BY TABLE_ID) FROM information_schema.INNODB_SYS_TABLES"
            " WHERE BINARY substring_index(NAME, '#', 1) = concat(BINARY CONVERT(%L USING filename), '/',"
            " BINARY CONVERT(%L USING filename))",
            table->schema, table->name))
        return true;
    if (error->kind == ERROR_PERMISSION) {
        buffer_truncate(&error->advice, 0);
        error_advise(
            error,
            "A TRUNCATE fires no trigger, and only a login with the right PROCESS can see that there was one:"
            " GRANT PROCESS ON *.* TO the login.");
    }
    return false;
}

static bool triggers_of(Inspector *in, const char *schema, Rows *rows)
{
    const size_t known = texts_find(&in->schemas, schema);
    if (known != NOT_FOUND) {
        *rows = in->triggers.items[known];
        return true;
    }
    if (!session_query(
            in->session, in->arena, rows, in->error,
            "SELECT TRIGGER_SCHEMA, EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_TIMING = 'BEFORE' AND "
            "EVENT_MANIPULATION <> 'INSERT',"
            " concat_ws(' ', TRIGGER_NAME, CREATED, crc32(ACTION_STATEMENT)) FROM information_schema.TRIGGERS"
            " WHERE EVENT_OBJECT_SCHEMA = %L ORDER BY BINARY TRIGGER_NAME",
            schema))
        return false;
    texts_add(in->arena, &in->schemas, schema);
    *LIST_PUSH(in->arena, in->triggers) = *rows;
    return true;
}

/* Where a cascade starts, a BEFORE trigger of the user's that is newer than ours could change what ours has
 * seen. */
static bool add_triggers(Inspector *in, const Name *table, const char *prefix, bool starts_cascade,
                         Buffer *text)
{
    Rows rows;
    if (!triggers_of(in, table->schema, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = rows_text(&rows, i, TRIGGER_NAME);
        if (text_equal(rows_text(&rows, i, TRIGGER_TABLE), table->name) &&
            (text_starts(name, prefix) || (starts_cascade && rows_flag(&rows, i, TRIGGER_IS_BEFORE) &&
                                           !text_starts(name, MARIADB_OWN_PREFIX))))
            buffer_format(text, "%s;", rows_text(&rows, i, TRIGGER_VERSION));
    }
    return true;
}

/* The triggers name the tables that a cascade passes through. The one that it starts at takes them along when
 * it is renamed. */
static const char *name_parent(const Inspector *in, const HopList *hops, const ForeignKey *key)
{
    for (size_t i = 0; i < hops->count; i++)
        if (name_equal(&hops->items[i].key.child, &key->parent))
            return session_format(in->session, in->arena, "%T", &key->parent);
    return "";
}

static bool read_capture(Inspector *in, const Capture *capture, Shape *shape)
{
    const char *prefix = mariadb_trigger_prefix(&capture->changes, in->arena);
    const char *changes = NULL;
    Buffer text = {0};
    HopList hops = {0};
    bool ok = mariadb_read_storage(in->session, &capture->source, in->arena, &shape->parts[SHAPE_STORAGE],
                                   in->error) &&
              mariadb_read_storage(in->session, &capture->changes, in->arena, &changes, in->error) &&
              mariadb_find_hops(in->session, &capture->source, &in->keys, in->arena, &hops, in->error) &&
              add_triggers(in, &capture->source, prefix, false, &text);
    for (size_t i = 0; ok && i < hops.count; i++) {
        const ForeignKey *key = &hops.items[i].key;
        buffer_add(&text, session_format(in->session, in->arena, "%T (%N) %s (%N) %d %d;", &key->child,
                                         &key->columns, name_parent(in, &hops, key), &key->parent_columns,
                                         hops.items[i].on_delete, (int)mariadb_hop_action(&hops.items[i])));
        ok = add_triggers(in, &key->parent, prefix, true, &text);
    }
    buffer_add(&text, changes ? changes : "");
    shape->parts[SHAPE_TRIGGERS] = buffer_finish(&text, in->arena);
    shape->parts[SHAPE_DEFINITION] = shape->parts[SHAPE_STORAGE];
    return ok;
}

static bool read_shape(Inspector *in, const Capture *capture, Shape *shape)
{
    const Name *name = &capture->source;
    Rows rows;
    *shape = (Shape){0};
    const char *here = session_format(in->session, in->arena, "TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                                      name->schema, name->name);
    if (!session_query(
            in->session, in->arena, &rows, in->error,
            "SELECT group_concat(concat_ws(' ', COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, "
            "GENERATION_EXPRESSION)"
            "  ORDER BY ORDINAL_POSITION),"
            " concat_ws(';', group_concat(concat_ws(' ', IS_NULLABLE, COLUMN_DEFAULT, EXTRA, COLUMN_COMMENT)"
            "  ORDER BY ORDINAL_POSITION),"
            "  (SELECT group_concat(concat_ws(' ', INDEX_NAME, NON_UNIQUE, COLUMN_NAME)"
            "   ORDER BY INDEX_NAME, SEQ_IN_INDEX) FROM information_schema.STATISTICS WHERE %s),"
            "  (SELECT group_concat(CONSTRAINT_NAME ORDER BY CONSTRAINT_NAME)"
            "   FROM information_schema.TABLE_CONSTRAINTS WHERE %s)),"
            " (SELECT CAST(CREATE_TIME AS char) FROM information_schema.TABLES WHERE %s)"
            " FROM information_schema.COLUMNS WHERE %s",
            here, here, here, here))
        return false;
    shape->parts[SHAPE_COLUMNS] = rows_text(&rows, 0, 0);
    shape->parts[SHAPE_KEYS] = rows_text(&rows, 0, 1);
    shape->parts[SHAPE_ALTERED] = capture->changes.name ? rows_text(&rows, 0, 2) : NULL;
    return capture->changes.name
               ? read_capture(in, capture, shape)
               : mariadb_view_shape(in->session, name, in->arena, &shape->parts[SHAPE_QUERY], in->error);
}

bool mariadb_read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error)
{
    Inspector inspector = {.session = session, .arena = arena, .error = error};
    for (size_t i = 0; i < count; i++)
        if (!read_shape(&inspector, &captures[i], &shapes[i]))
            return false;
    return true;
}
