/*
 * Creates tables in standard SQL, and holds the table of schema operations. What standard SQL cannot express
 * is listed as not copied.
 */
#include "dialects/generic/generic.h"

#include "dialects/changes.h"
#include "dialects/definitions.h"
#include "dialects/probe.h"

enum {
    KEY_LENGTH = 750,      /* of all text in one index: within the 900 bytes of the strictest engine */
    CONTROL_LENGTH = 2000, /* of a control table's text, where long text cannot be compared */
    ROW_INDEX_COLUMNS = 4
};

/* The wanted type is kept for create(), which chooses again when it knows the table's keys. */
static void declare(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    Column chosen = *column;
    generic_declare(session, &chosen, wanted, arena);
    column->type = *wanted;
    column->declared = chosen.declared;
    column->base_type = "";
}

static bool schema_version(Session *session, const NameList *names, Arena *arena, const char **version,
                           Error *error)
{
    Buffer text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        const char *columns = NULL;
        const char *keys = NULL;
        ok = generic_definition_texts(session, &names->items[i], arena, &columns, &keys, error);
        buffer_format(&text, "%s %s\n", columns ? columns : "", keys ? keys : "");
    }
    *version = buffer_finish(&text, arena);
    return ok;
}

static bool type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                             Error *error)
{
    Sql sql = session_sql(session);
    Result *result = NULL;
    sql_add(&sql, "SELECT * FROM (SELECT ");
    for (size_t i = 0; i < probe->expressions.count; i++)
        sql_add_item(&sql, i, ", ", "(%s\n) AS c%z", probe->expressions.items[i], i);
    sql_add(&sql, " FROM %s %I %s\n) p WHERE 1 = 0", probe->subquery, probe->alias, probe->tail);
    if (!session_open_result(session, &(Statement){.sql = sql_finish(&sql, arena)}, &result, error))
        return false;
    for (size_t i = 0; i < probe->expressions.count; i++) {
        const Column *plain = probe_plain_column(session, probe, probe->expressions.items[i], arena);
        DriverType type = driver_result_type(result, i, arena);
        /* Drivers guess the size of what is calculated, and call all that is no number unsigned. */
        type.size = 0;
        type.digits = -1;
        if (plain)
            probe_copy_type(&columns[i], plain);
        else
            generic_read_type(session, &type, &columns[i], arena);
    }
    session_finish(session, result);
    return true;
}

static bool is_long(const Table *table, const char *name)
{
    const Column *column = name ? table_column(table, name) : NULL;
    return column && (column->traits & TRAIT_LONG);
}

static int64_t key_length_share(const Table *table, const TextList *key, const char *name, int64_t length)
{
    int64_t long_columns = 0;
    for (size_t i = 0; i < key->count; i++)
        long_columns += is_long(table, key->items[i]);
    if (long_columns == 0 || texts_find(key, name) == NOT_FOUND)
        return length;
    return length == 0 || KEY_LENGTH / long_columns < length ? KEY_LENGTH / long_columns : length;
}

/*
 * Gives a length to a long column that is part of a key, because not every engine can index or compare a long
 * type. A longer value is then refused with an error that names the column.
 */
static Column with_key_length(const Session *session, const Table *table, const Column *wanted, Arena *arena)
{
    Column column = *wanted;
    int64_t length = 0;
    if (!(column.traits & TRAIT_LONG))
        return column;
    for (size_t i = 0; i < table->indexes.count; i++) {
        const TextList key = index_columns(&table->indexes.items[i], arena);
        if (table->indexes.items[i].unique)
            length = key_length_share(table, &key, column.name, length);
    }
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        length = key_length_share(table, &table->foreign_keys.items[i].columns, column.name, length);
    if (length == 0 && text_starts_fold(table->name.name, "IBMSNAP_") &&
        !generic_of(session)->quirks->long_text_compares)
        length = CONTROL_LENGTH;
    if (length > 0)
        generic_declare_short(session, &column, length, arena);
    return column;
}

static void add_uncopied_step(StepList *steps, const char *what, Arena *arena)
{
    *LIST_PUSH(arena, *steps) = (Step){.phase = PHASE_TABLE, .optional = what};
}

static void add_column(Sql *sql, const Session *session, const Column *column, Arena *arena, StepList *steps)
{
    const char *value = generic_default_sql(session, column, arena);
    sql_add(sql, "%I %s", column->name, column->declared);
    if (value)
        sql_add(sql, " DEFAULT %s", value);
    else if (column->default_kind != DEFAULT_NONE)
        add_uncopied_step(steps, arena_format(arena, "the default of %s", column->name), arena);
    if (column->not_null)
        sql_add(sql, " NOT NULL");
}

/* ODBC cannot tell whether an index name is free, so each is prefixed with its table's name. */
static const char *name_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    enum {
        RANDOM_DIGITS = 6
    };
    const size_t longest = session->dialect->longest_name;
    const char *name =
        index->name ? index->name : arena_format(arena, "%s_key", index->terms.items[0].column);
    if (!text_contains_fold(name, table->name.name))
        name = arena_format(arena, "%s_%s", table->name.name, name);
    if (name[utf8_prefix(name, longest)] == '\0' && index->name)
        return name;
    return arena_format(arena, "%.*s_%s", (int)utf8_prefix(name, longest - RANDOM_DIGITS - 1), name,
                        text_random(arena, RANDOM_DIGITS));
}

static const char *create_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE %sINDEX %I ON %T (", index->unique ? "UNIQUE " : "",
            name_index(session, table, index, arena), &table->name);
    definition_add_terms(&sql, index);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

static const char *drop_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    if (generic_of(session)->quirks->indexes_in_tables)
        return session_format(session, arena, "DROP INDEX %I ON %T", index->name, &table->name);
    const bool in_default_schema = text_equal(table->name.schema, session->default_schema);
    return session_format(session, arena, "DROP INDEX %T",
                          &(Name){in_default_schema ? NULL : table->name.schema, index->name});
}

static void add_indexes(const Session *session, const Table *table, const Table *made, Arena *arena,
                        StepList *steps)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        bool portable = index_is_plain(index);
        for (size_t t = 0; t < index->terms.count; t++)
            portable = portable && !is_long(made, index->terms.items[t].column);
        if (!index->primary)
            *LIST_PUSH(arena, *steps) =
                (Step){.phase = PHASE_INDEXES,
                       .sql = portable ? create_index(session, table, index, arena) : NULL,
                       .optional = definition_show_index(index, arena)};
    }
}

static void add_foreign_keys(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        ForeignKey key = table->foreign_keys.items[i];
        key.name = NULL;
        key.deferrable = false;
        key.on_delete = key.on_delete == ACTION_RESTRICT ? ACTION_NONE : key.on_delete;
        key.on_update = key.on_update == ACTION_RESTRICT ? ACTION_NONE : key.on_update;
        Sql sql = session_sql(session);
        sql_add(&sql, "ALTER TABLE %T ADD ", &table->name);
        definition_add_foreign_key(&sql, &key);
        steps_add(steps, PHASE_REFERENCES, &sql, arena)->optional = definition_show_foreign_key(&key, arena);
    }
}

static void create(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const Type wanted = table->columns.items[i].type;
        generic_declare(session, &table->columns.items[i], &wanted, arena);
    }
    Table made = {0};
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE TABLE %T (", &table->name);
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = LIST_PUSH(arena, made.columns);
        *column = with_key_length(session, table, &table->columns.items[i], arena);
        sql_add_item(&sql, i, ",", "\n    ");
        add_column(&sql, session, column, arena, steps);
    }
    for (size_t i = 0; i < table->indexes.count; i++) {
        const TextList key = index_columns(&table->indexes.items[i], arena);
        if (table->indexes.items[i].primary)
            sql_add(&sql, ",\n    PRIMARY KEY (%N)", &key);
    }
    const char *options = generic_of(session)->quirks->table_options;
    sql_add(&sql, options ? "\n) %s" : "\n)", options);
    steps_add(steps, PHASE_TABLE, &sql, arena);
    add_indexes(session, table, &made, arena, steps);
    add_foreign_keys(session, table, arena, steps);
    for (size_t i = 0; i < table->checks.count; i++)
        add_uncopied_step(steps, table->checks.items[i].sql, arena);
}

static bool row_index(const Session *session, const Table *table, const TextList *columns, Arena *arena,
                      Index *index)
{
    (void)session;
    TextList chosen = {0};
    int length = 0;
    for (size_t i = 0; i < columns->count && chosen.count < ROW_INDEX_COLUMNS; i++) {
        const Column *column = table_column(table, columns->items[i]);
        if (generic_is_searchable(column) && length + column->type.length <= KEY_LENGTH) {
            length += column->type.length;
            texts_add(arena, &chosen, column->name);
        }
    }
    *index = index_on(&chosen, arena);
    return chosen.count > 0;
}

/*
 * Nothing to do: on the engines whose type names say "identity", the counter moves past an inserted value by
 * itself.
 */
static bool advance_counter(Session *session, const Table *table, const Column *column, int64_t used,
                            Error *error)
{
    (void)session, (void)table, (void)column, (void)used, (void)error;
    return true;
}

/* Standard SQL has no table lock, but every engine locks a row that is updated. */
static bool lock(Session *session, const Table *table, LockPurpose purpose, Error *error)
{
    (void)table;
    if (purpose == LOCK_TO_READ)
        generic_warn_if_no_snapshot(session);
    return purpose != LOCK_TO_SEQUENCE ||
           session_execute(session, error, "UPDATE %C SET UOWID = UOWID", COUNTER_TABLE);
}

static bool view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                         Error *error)
{
    (void)session, (void)arena, (void)error;
    *sources = (ViewSources){.hidden = view->uncapturable};
    return true;
}

const SchemaOps generic_schema = {
    .list = generic_list,
    .list_other_objects = generic_list_other_objects,
    .describe = generic_describe,
    .view_sources = view_sources,
    .exists = generic_exists,
    .schema_version = schema_version,
    .type_expressions = type_expressions,
    .declare = declare,
    .create = create,
    .create_index = create_index,
    .drop_index = drop_index,
    .row_index = row_index,
    .advance_counter = advance_counter,
    .lock = lock,
};
