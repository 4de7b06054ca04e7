/*
 * Creates tables. The primary key is part of the CREATE TABLE, because InnoDB stores the rows in it. Each
 * index or foreign key that may fail by itself is a separate step, and until the last step a comment marks
 * the table as unfinished.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_BYTES = 3072,
    ROW_BYTES = 60000,     /* of 65,535, with room for the small columns' extras */
    PAGE_ROW_BYTES = 7500, /* of 8,126, which must hold the columns that cannot be stored apart */
    CHARACTER_BYTES = 4,
    FIXED_BYTES = 32, /* no number or time takes more */
    LONGEST_INLINE = 255,
    LONGEST_PREFIX = 64,
    MICROSECOND_DIGITS = 6
};

typedef struct TableBuilder {
    const Session *session;
    Table *table; /* a copy, with the columns as they will be */
    Arena *arena;
    StepList *steps;
} TableBuilder;

static bool is_string(const Column *column)
{
    return column->type.kind == TYPE_TEXT || column->type.kind == TYPE_JSON ||
           column->type.kind == TYPE_BYTES;
}

static size_t bytes_per_character(const Column *column)
{
    return column->type.kind == TYPE_BYTES ||
                   (column->collation &&
                    (text_starts(column->collation, "latin") || text_starts(column->collation, "ascii")))
               ? 1
               : CHARACTER_BYTES;
}

static size_t max_bytes(const Column *column)
{
    const char *size = strchr(column->declared, '(');
    if (mariadb_is_long(column))
        return SIZE_MAX;
    const size_t length = is_string(column) && size ? strtoul(size + 1, NULL, 10) : 0;
    return length > 0                          ? length * bytes_per_character(column)
           : column->type.kind == TYPE_INTEGER ? sizeof(int64_t)
                                               : FIXED_BYTES;
}

/* The most bytes that one column may take in an index on these columns, once the short ones have theirs. */
static size_t index_bytes_per_column(const Table *table, const TextList *names)
{
    size_t share = KEY_BYTES / (names->count ? names->count : 1);
    for (size_t round = 0; round < names->count; round++) {
        size_t left = KEY_BYTES;
        size_t longer = 0;
        for (size_t i = 0; i < names->count; i++) {
            const Column *column = table_column(table, names->items[i]);
            const size_t bytes = column ? max_bytes(column) : 0;
            left -= bytes <= share ? bytes : 0;
            longer += bytes > share;
        }
        if (longer == 0)
            return KEY_BYTES;
        share = left / longer;
    }
    return share;
}

static void retype(const TableBuilder *c, Column *column, const char *type)
{
    const char *collation = column->collation;
    const bool names_collation = text_ends_fold(column->declared, MARIADB_EXACT_COLLATION);
    mariadb_read_type(column, type, collation, NULL, c->arena);
    if (names_collation)
        column->declared = arena_format(c->arena, "%s COLLATE " MARIADB_EXACT_COLLATION, column->declared);
    column->collation = collation;
}

/*
 * A key cannot be on column prefixes, so its long columns get a length. A longer value is then refused with
 * an error that names the column.
 */
static void limit_key(const TableBuilder *c, const TextList *names)
{
    const size_t share = index_bytes_per_column(c->table, names);
    for (size_t i = 0; i < names->count; i++) {
        const size_t index = table_column_index(c->table, names->items[i]);
        Column *column = index == NOT_FOUND ? NULL : &c->table->columns.items[index];
        if (column && is_string(column) && max_bytes(column) > share)
            retype(c, column,
                   arena_format(c->arena, "%s(%zu)",
                                column->type.kind == TYPE_BYTES ? "varbinary" : "varchar",
                                share / bytes_per_character(column)));
    }
}

static bool is_in_key(const Table *table, const char *name)
{
    return (table_key(table) && index_has_column(table_key(table), name)) ||
           mariadb_is_in_foreign_key(table, name);
}

/* While the columns of at most `longest` bytes add up to more than `room`, the longest varchar becomes a
 * longtext. */
static void fit_row_size(const TableBuilder *c, size_t longest, size_t room)
{
    for (;;) {
        Column *widest = NULL;
        size_t total = 0;
        for (size_t i = 0; i < c->table->columns.count; i++) {
            Column *column = &c->table->columns.items[i];
            const size_t bytes = max_bytes(column);
            total += bytes <= longest ? bytes : FIXED_BYTES;
            if (bytes <= longest && bytes > FIXED_BYTES && !column->collation &&
                mariadb_is_type(column, "varchar") && !is_in_key(c->table, column->name) &&
                (!widest || bytes > max_bytes(widest)))
                widest = column;
        }
        if (total <= room || !widest)
            return;
        retype(c, widest, "longtext");
    }
}

/*
 * Changes column types so that keys and rows stay within InnoDB's limits. Times in control tables become
 * text, because catalog/ writes them with a UTC offset, which no MariaDB type accepts.
 */
static void fit_columns_to_limits(const TableBuilder *c)
{
    const Table *table = c->table;
    for (size_t i = 0; text_starts(table->name.name, MARIADB_OWN_PREFIX) && i < table->columns.count; i++)
        if (table->columns.items[i].type.kind == TYPE_INSTANT)
            retype(c, &table->columns.items[i], "varchar(40)");
    const Index *key = table_key(table);
    if (key && !key->definition) {
        const TextList columns = index_columns(key, c->arena);
        limit_key(c, &columns);
    }
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        limit_key(c, &table->foreign_keys.items[i].columns);
    for (size_t i = 0; i < table->referenced_by.count; i++)
        limit_key(c, &table->referenced_by.items[i].parent_columns);
    fit_row_size(c, SIZE_MAX - 1, ROW_BYTES);
    fit_row_size(c, LONGEST_INLINE, PAGE_ROW_BYTES);
}

static void add_clock_default(Sql *sql, const Column *column)
{
    const bool local = column->default_is_local && column->type.kind != TYPE_INSTANT;
    const int dropped_digits = column->default_dropped_digits > column->type.dropped_digits
                                   ? column->default_dropped_digits
                                   : column->type.dropped_digits;
    const int digits = column->type.kind == TYPE_TEXT ? 0 : MICROSECOND_DIGITS - dropped_digits;
    if (column->default_kind == DEFAULT_CURRENT_DATE || column->type.kind == TYPE_DATE)
        sql_add(sql, local ? "curdate()" : "utc_date()");
    else if (column->default_kind == DEFAULT_CURRENT_TIME)
        sql_add(sql, local ? "curtime(%d)" : "utc_time(%d)", digits);
    else
        sql_add(sql, local ? "current_timestamp(%d)" : "utc_timestamp(%d)", digits);
}

/* The AUTO_INCREMENT column. A table can have only one, and an index must start with it. */
static const Column *auto_increment_column(const Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].identity != IDENTITY_NONE &&
            table->columns.items[i].type.kind == TYPE_INTEGER)
            return &table->columns.items[i];
    return NULL;
}

/* Each ALTER TABLE rounds the constant default of a float to six digits. It leaves an expression alone. */
static bool would_round_default(const Column *column)
{
    char printed[sizeof "-1.23456e+308"];
    if (column->default_kind != DEFAULT_LITERAL || column->default_value.class != VALUE_REAL ||
        !mariadb_is_type(column, "float") || strchr(column->declared, ','))
        return false;
    snprintf(printed, sizeof printed, "%.6g", column->default_value.real);
    return strtof(printed, NULL) != (float)column->default_value.real;
}

static void add_default(Sql *sql, const Table *table, const Column *column)
{
    if (column == auto_increment_column(table)) {
        sql_add(sql, " AUTO_INCREMENT");
    } else if (would_round_default(column)) {
        buffer_format(&sql->text, " DEFAULT CAST(%.16e AS FLOAT)", column->default_value.real);
    } else if (column->default_sql) {
        sql_add(sql, " DEFAULT %s", column->default_sql);
    } else if (column->default_kind == DEFAULT_LITERAL && column->default_value.class == VALUE_TEXT &&
               strchr(column->default_value.data, '\\')) {
        /* The server stores a hexadecimal text as a string that it cannot read again. */
        sql_add(sql, " DEFAULT %L", column->default_value.data);
    } else if (column->default_kind == DEFAULT_LITERAL) {
        sql_add(sql, " DEFAULT ");
        mariadb_add_literal(sql, &column->type, &column->default_value);
    } else if (column->default_kind != DEFAULT_NONE) {
        sql_add(sql, " DEFAULT ");
        add_clock_default(sql, column);
    }
    sql_add(sql, column->follows_updates ? " ON UPDATE CURRENT_TIMESTAMP" : "");
}

/*
 * The period columns of a system-versioned source become ordinary columns that hold the source's values. By
 * default a new row starts now and never ends.
 */
static const char *period_default(const Column *column)
{
    if (column->type.kind != TYPE_INSTANT)
        return text_equal(column->generated, "ROW START") ? "0" : "18446744073709551615";
    return text_equal(column->generated, "ROW START") ? "current_timestamp(6)"
                                                      : "'2038-01-19 03:14:07.999999'";
}

static bool is_check_of(const Definition *check, const Column *column)
{
    return (!check->name || revision_is_range_check(check)) && text_equal(check->sql, column->check);
}

bool mariadb_is_column_check(const Table *table, const Definition *check)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (is_check_of(check, &table->columns.items[i]))
            return true;
    return false;
}

/* A reference system must follow the type, and a check must come last. */
static void add_column(Sql *sql, const Table *table, const Column *column)
{
    const char *attributes = column->attributes ? column->attributes : "";
    sql_add(sql, "%I %s", column->name, column->declared);
    if (text_starts(attributes, MARIADB_REFERENCE_SYSTEM)) {
        const size_t size = strcspn(attributes, " ");
        buffer_format(&sql->text, " %.*s", (int)size, attributes);
        attributes += size;
    }
    if (column->collation)
        sql_add(sql, " COLLATE %s", column->collation);
    if (mariadb_is_system_period(column)) {
        sql_add(sql, " NOT NULL DEFAULT %s", period_default(column));
    } else if (column->generated) {
        sql_add(sql, " GENERATED ALWAYS AS (%s) %s", column->generated,
                column->stored ? "STORED" : "VIRTUAL");
    } else {
        sql_add(sql, column->not_null ? " NOT NULL" : "");
        add_default(sql, table, column);
    }
    sql_add(sql, *attributes ? " %s" : "", attributes);
    for (size_t i = 0; i < table->checks.count; i++) {
        if (is_check_of(&table->checks.items[i], column)) {
            sql_add(sql, " %s", column->check);
            break;
        }
    }
}

static bool fits_one_index(const Table *table, const TextList *names)
{
    size_t left = KEY_BYTES;
    for (size_t i = 0; i < names->count; i++) {
        const Column *column = table_column(table, names->items[i]);
        const size_t bytes = column ? max_bytes(column) : 0;
        if (bytes > left)
            return false;
        left -= bytes;
    }
    return true;
}

bool mariadb_needs_hash(const Table *table, const Index *index, Arena *arena)
{
    const TextList names = index_columns(index, arena);
    return index->unique && !index->primary && !index->definition && !fits_one_index(table, &names);
}

/* A non-unique index uses prefixes of long columns. The server turns a unique index on them into a hash. */
static void add_terms(Sql *sql, const Table *table, const Index *index, Arena *arena)
{
    if (index->definition) {
        sql_add(sql, "%s", index->definition);
        return;
    }
    const TextList names = index_columns(index, arena);
    const size_t share = index_bytes_per_column(table, &names);
    sql_add(sql, "(");
    for (size_t i = 0; i < index->terms.count; i++) {
        const IndexTerm *term = &index->terms.items[i];
        const Column *column = table_column(table, term->column);
        sql_add_item(sql, i, ", ", "%I", term->column);
        if (!index->unique && column && is_string(column) && max_bytes(column) > share)
            sql_add(sql, "(%z)",
                    share / bytes_per_character(column) < LONGEST_PREFIX ? share / bytes_per_character(column)
                                                                         : (size_t)LONGEST_PREFIX);
        sql_add(sql, term->descending ? " DESC" : "");
    }
    sql_add(sql, ")");
}

const char *mariadb_index_terms(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    Sql sql = session_sql(session);
    add_terms(&sql, table, index, arena);
    return sql_finish(&sql, arena);
}

const char *mariadb_define_column(const Session *session, const Table *table, size_t index, Arena *arena)
{
    const TableBuilder c = {session, revision_start(table, arena), arena, NULL};
    Sql sql = session_sql(session);
    fit_columns_to_limits(&c);
    add_column(&sql, c.table, &c.table->columns.items[index]);
    return sql_finish(&sql, arena);
}

const char *mariadb_create_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    if (!index_is_plain(index) && !index->special)
        return index->unique && index->name ? mariadb_create_computed_index(session, table, index, arena)
                                            : NULL;
    const Column *first = table_column(table, index->terms.items[0].column);
    const char *kind = index->unique                    ? "UNIQUE "
                       : !index->special                ? ""
                       : first->type.kind == TYPE_BYTES ? "SPATIAL "
                                                        : "FULLTEXT ";
    Sql sql = session_sql(session);
    if (index->name)
        sql_add(&sql, "CREATE %sINDEX %I ON %T ", kind, index->name, &table->name);
    else
        sql_add(&sql, "ALTER TABLE %T ADD %sINDEX ", &table->name, kind);
    add_terms(&sql, table, index, arena);
    sql_add(&sql, index->attributes ? " %s" : "", index->attributes);
    return sql_finish(&sql, arena);
}

bool mariadb_has_only_a_hash(const Table *table, const ForeignKey *key, const char *except, Arena *arena)
{
    bool found = false;
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        bool leads = index_is_plain(index) && index->terms.count >= key->columns.count &&
                     !(except && text_equal(index->name, except));
        for (size_t c = 0; leads && c < key->columns.count; c++)
            leads = text_equal(index->terms.items[c].column, key->columns.items[c]);
        const bool hashed =
            mariadb_needs_hash(table, index, arena) ||
            (index->unique && index->attributes && text_starts(index->attributes, "USING HASH"));
        if (leads && !hashed)
            return false;
        found = found || leads;
    }
    return found;
}

static Step *add_foreign_key(const TableBuilder *c, ForeignKey key)
{
    Sql sql = session_sql(c->session);
    key.deferrable = false;
    sql_add(&sql, "ALTER TABLE %T ADD ", &c->table->name);
    definition_add_foreign_key(&sql, &key);
    Step *step = steps_add(c->steps, PHASE_REFERENCES, &sql, c->arena);
    /* The server takes SET DEFAULT for RESTRICT, and says nothing. */
    if (key.on_delete == ACTION_SET_DEFAULT || key.on_update == ACTION_SET_DEFAULT)
        step->sql = NULL;
    step->optional = definition_show_foreign_key(&key, c->arena);
    return step;
}

/* The name of a foreign key belongs to its whole database. Where it is taken, the server chooses another. */
static void add_foreign_keys(const TableBuilder *c)
{
    for (size_t i = 0; i < c->table->foreign_keys.count; i++) {
        const ForeignKey *key = &c->table->foreign_keys.items[i];
        if (mariadb_has_only_a_hash(c->table, key, NULL, c->arena)) {
            const Index index = index_on(&key->columns, c->arena);
            *LIST_PUSH(c->arena, *c->steps) =
                (Step){.phase = PHASE_INDEXES,
                       .sql = mariadb_create_index(c->session, c->table, &index, c->arena),
                       .optional = definition_show_index(&index, c->arena)};
        }
        ForeignKey nameless = *key;
        nameless.name = NULL;
        Step *step = add_foreign_key(c, nameless);
        if (!step->sql || !key->name || strlen(key->name) > mariadb_dialect.longest_name)
            continue;
        const char *taken = session_format(c->session, c->arena,
                                           "EXISTS (SELECT 1 FROM information_schema.REFERENTIAL_CONSTRAINTS"
                                           " WHERE CONSTRAINT_SCHEMA = %L AND CONSTRAINT_NAME = %L)",
                                           c->table->name.schema, key->name);
        step->unless = arena_format(c->arena, "SELECT NOT %s", taken);
        add_foreign_key(c, *key)->unless = arena_format(c->arena, "SELECT %s", taken);
    }
}

static bool starts_with(const Index *index, const Column *column)
{
    return column && index_is_plain(index) && text_equal(index->terms.items[0].column, column->name);
}

static const Index *auto_increment_index(const Table *table)
{
    const Index *found = NULL;
    for (size_t i = 0; i < table->indexes.count; i++)
        if (starts_with(&table->indexes.items[i], auto_increment_column(table)) &&
            (!found || table->indexes.items[i].primary))
            found = &table->indexes.items[i];
    return found;
}

static bool leads_with(const Index *index, const TextList *columns)
{
    bool leads = index_is_plain(index) && index->terms.count >= columns->count;
    for (size_t i = 0; leads && i < columns->count; i++)
        leads = text_equal(index->terms.items[i].column, columns->items[i]);
    return leads;
}

static bool alone_leads_with(const Table *table, const Index *index, const TextList *columns)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (leads_with(&table->indexes.items[i], columns))
            return false;
    return leads_with(index, columns);
}

bool mariadb_needs_index(const Table *table, const Index *index)
{
    const char *counted = auto_increment_column(table) ? auto_increment_column(table)->name : NULL;
    bool needed = counted && alone_leads_with(table, index, &(TextList){&counted, 1});
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        needed = needed || alone_leads_with(table, index, &table->foreign_keys.items[i].columns);
    for (size_t i = 0; i < table->referenced_by.count; i++)
        needed = needed || alone_leads_with(table, index, &table->referenced_by.items[i].parent_columns);
    return needed;
}

static void predict_index(Table *table, const TextList *columns, const char *name, Arena *arena)
{
    Index *index = LIST_PUSH(arena, table->indexes);
    *index = index_on(columns, arena);
    index->name = name;
}

/* The server names the index of a foreign key after the key, or else after its first column. */
void mariadb_predict(const Session *session, Table *table, Arena *arena)
{
    fit_columns_to_limits(&(TableBuilder){session, table, arena, NULL});
    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        ForeignKey *key = &table->foreign_keys.items[i];
        key->deferrable = key->deferred = false;
        predict_index(table, &key->columns, key->columns.items[0], arena);
        if (key->name)
            predict_index(table, &key->columns, key->name, arena);
    }
    const char *counted = auto_increment_column(table) ? auto_increment_column(table)->name : NULL;
    if (counted)
        predict_index(table, &(TextList){&counted, 1}, counted, arena);
}

/* Whether the table cannot be created without the index. */
static bool is_inline(const TableBuilder *c, const Index *index)
{
    return index->primary || index == auto_increment_index(c->table) ||
           (c->session->state->needs_keys && index == table_key(c->table));
}

const char *mariadb_define_row_column(const Session *session, const Table *table)
{
    if (!session->state->needs_keys || table_key(table))
        return NULL;
    return auto_increment_column(table) ? MARIADB_ROW_COLUMN " uuid INVISIBLE DEFAULT uuid() PRIMARY KEY"
                                        : MARIADB_ROW_COLUMN " bigint INVISIBLE AUTO_INCREMENT PRIMARY KEY";
}

static void add_definition(Sql *sql, const TableBuilder *c)
{
    const Table *table = c->table;
    for (size_t i = 0; i < table->columns.count; i++) {
        sql_add_item(sql, i, ",", "\n    ");
        add_column(sql, table, &table->columns.items[i]);
    }
    if (mariadb_define_row_column(c->session, table))
        sql_add(sql, ",\n    %s", mariadb_define_row_column(c->session, table));
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (!is_inline(c, index))
            continue;
        sql_add(sql, ",\n    %s KEY ", index->primary ? "PRIMARY" : index->unique ? "UNIQUE" : "");
        sql_add(sql, index->name && !index->primary ? "%I " : "", index->name);
        add_terms(sql, table, index, c->arena);
        sql_add(sql, index->attributes ? " %s" : "", index->attributes);
    }
    if (auto_increment_column(table) && !auto_increment_index(table))
        sql_add(sql, ",\n    INDEX %I (%I)", "auto_increment", auto_increment_column(table)->name);
    for (size_t i = 0; i < table->checks.count; i++) {
        if (mariadb_is_column_check(table, &table->checks.items[i]))
            continue;
        sql_add(sql, ",\n    ");
        definition_add_check(sql, &table->checks.items[i]);
    }
}

static bool default_uses_sequence(const Column *column)
{
    for (Token at = token_first(column->default_sql ? column->default_sql : "", TOKENS_BACKTICKS);
         at.kind != TOKEN_END; at = token_next(at))
        if (token_is(at, "nextval") || token_is(at, "lastval") || token_is(at, "setval"))
            return true;
    return false;
}

/* Whether a default uses a sequence of another database. The catalog always qualifies a sequence's name. */
static bool names_other_database(const TableBuilder *c, const char *sql)
{
    for (Token at = token_first(sql, TOKENS_BACKTICKS); at.kind != TOKEN_END; at = token_next(at))
        if (at.kind == TOKEN_QUOTED_NAME && token_is(token_next(at), ".") &&
            !text_equal(token_value(at, c->arena), c->table->name.schema) &&
            !text_equal(token_value(at, c->arena), c->session->default_schema))
            return true;
    return false;
}

/*
 * A default that uses a sequence is a separate step, which may fail if the sequence is missing. It never uses
 * one in another database, which on a shared server would be the source's.
 */
static void postpone_sequence_defaults(const TableBuilder *c)
{
    for (size_t i = 0; i < c->table->columns.count; i++) {
        Column *column = &c->table->columns.items[i];
        if (!default_uses_sequence(column))
            continue;
        *LIST_PUSH(c->arena, *c->steps) = (Step){
            .phase = PHASE_INDEXES,
            .sql = names_other_database(c, column->default_sql)
                       ? NULL
                       : session_format(c->session, c->arena, "ALTER TABLE %T ALTER %I SET DEFAULT (%s)",
                                        &c->table->name, column->name, column->default_sql),
            .optional = arena_format(c->arena, "the default %s of %s", column->default_sql, column->name)};
        column->default_sql = NULL;
        column->default_kind = DEFAULT_NONE;
    }
}

static void mark_finished(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "ALTER TABLE %T COMMENT = ''", &table->name);
    steps_add(steps, PHASE_REFERENCES, &sql, arena);
}

/* The older row formats allow shorter keys. */
static void add_options(Sql *sql, const TableBuilder *c)
{
    const char *options = c->table->options ? c->table->options : "COLLATE = " MARIADB_EXACT_COLLATION;
    sql_add(sql, "ENGINE = InnoDB%s %s", c->session->state->rows_are_dynamic ? "" : " ROW_FORMAT = DYNAMIC",
            options);
}

void mariadb_create(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    const TableBuilder c = {session, revision_start(table, arena), arena, steps};
    fit_columns_to_limits(&c);

    Sql sql = session_sql(session);
    if (!text_equal(table->name.schema, session->default_schema)) {
        sql_add(&sql, "CREATE DATABASE %I", table->name.schema);
        steps_add(steps, PHASE_TABLE, &sql, arena)->unless =
            session_format(session, arena, "SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = %L",
                           table->name.schema);
    }
    const size_t creation = steps->count;
    steps_add(steps, PHASE_TABLE, &sql, arena);
    postpone_sequence_defaults(&c);
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &c.table->indexes.items[i];
        if (!is_inline(&c, index))
            *LIST_PUSH(arena, *steps) = (Step){.phase = PHASE_INDEXES,
                                               .sql = mariadb_create_index(session, c.table, index, arena),
                                               .optional = definition_show_index(index, arena)};
    }
    add_foreign_keys(&c);

    const bool finished = steps->count == creation + 1 && table->properties.count == 0;
    sql_add(&sql, "CREATE TABLE %T (", &table->name);
    add_definition(&sql, &c);
    sql_add(&sql, "\n) ");
    add_options(&sql, &c);
    sql_add(&sql, finished ? "" : " COMMENT = '" MARIADB_UNFINISHED_COMMENT "'");
    steps->items[creation].sql = sql_finish(&sql, arena);
    if (!finished && table->properties.count == 0)
        mark_finished(session, table, arena, steps);
}

/* The table's own comment is the last property, and replaces the one that marks it as unfinished. */
void mariadb_add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena)
{
    const PropertyList *properties = &table->properties;
    steps_add_properties(steps, session, table, arena);
    if (properties->count > 0 && !text_starts(properties->items[properties->count - 1].tail, " COMMENT="))
        mark_finished(session, table, arena, steps);
}
