/*
 * Alters a table, with one ALTER TABLE wherever possible, because that is atomic.
 *
 * InnoDB cannot change the type of a column at either end of a foreign key, and both ends must match. So such
 * keys are dropped, all their columns get the new type, and the keys are added again. That is one compound
 * statement, which the server runs to its end even if dpr is killed.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#include <string.h>

/* Readers queue behind an ALTER TABLE that waits, and one second is the shortest limit for that. */
#define SHORT_WAIT "SET STATEMENT lock_wait_timeout = 1, foreign_key_checks = 0 FOR "
#define ALTER_TABLE SHORT_WAIT "ALTER TABLE %T "

typedef struct Alteration {
    Session *session;
    const Table *table;
    const Table *revised;
    Arena *arena;
    ForeignKeyList keys;         /* of the database, with the names that the server has given them */
    ForeignKeyList dropped_keys; /* the keys that are dropped during the change */
    TextList visited;            /* the columns that get a new type */
    TextList linked_alters;      /* the statements that retype the columns at the keys' other ends */
    TextList clauses;
} Alteration;

const char *mariadb_rename_table(const Session *session, const Name *table, const char *name, Arena *arena)
{
    return session_format(session, arena, ALTER_TABLE "RENAME TO %T", table, &(Name){table->schema, name});
}

static void add_clause(Alteration *r, const char *format, ...)
{
    Sql sql = session_sql(r->session);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    texts_add(r->arena, &r->clauses, sql_finish(&sql, r->arena));
}

static bool is_same_key(const Alteration *r, const ForeignKey *a, const ForeignKey *b)
{
    return name_equal(&a->child, &b->child) && name_equal(&a->parent, &b->parent) &&
           text_equal(texts_join(r->arena, &a->columns, "\n"), texts_join(r->arena, &b->columns, "\n"));
}

/* A dropped index that AUTO_INCREMENT or a foreign key needs is replaced by an ordinary one. */
static void drop_constraints(Alteration *r)
{
    const Table *table = r->table;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        for (size_t k = 0; k < r->keys.count; k++)
            if (!revision_keeps_foreign_key(r->revised, &table->foreign_keys.items[i]) &&
                is_same_key(r, &r->keys.items[k], &table->foreign_keys.items[i]))
                add_clause(r, "DROP FOREIGN KEY IF EXISTS %I", r->keys.items[k].name);
    for (size_t i = 0; i < table->checks.count; i++)
        if (!revision_keeps_check(r->revised, &table->checks.items[i]) && table->checks.items[i].name &&
            !mariadb_is_column_check(table, &table->checks.items[i]))
            add_clause(r, "DROP CONSTRAINT %I", table->checks.items[i].name);
    for (size_t i = 0; i < table->indexes.count; i++) {
        Index index = table->indexes.items[i];
        if (revision_keeps_index(r->revised, &index))
            continue;
        add_clause(r, "DROP INDEX %I", index.primary ? "PRIMARY" : index.name);
        const TextList term_columns = mariadb_term_columns(&index, r->arena);
        for (size_t c = 0; c < term_columns.count; c++)
            add_clause(r, "DROP COLUMN IF EXISTS %I", term_columns.items[c]);
        index.unique = false;
        if (mariadb_needs_index(r->revised, &index))
            add_clause(r, "ADD INDEX %s", mariadb_index_terms(r->session, table, &index, r->arena));
    }
}

/* An index that the server cannot have gets no statement. */
static void add_indexes(Alteration *r, Revision *revision)
{
    for (size_t i = 0; i < r->revised->indexes.count; i++) {
        const Index *index = &r->revised->indexes.items[i];
        if (revision_keeps_index(r->table, index))
            continue;
        if (index->primary && mariadb_define_row_column(r->session, r->table))
            add_clause(r, "DROP COLUMN IF EXISTS %I", MARIADB_ROW_COLUMN);
        const char *creation = mariadb_create_index(r->session, r->revised, index, r->arena);
        if (index->primary)
            add_clause(r, "ADD PRIMARY KEY %s", mariadb_index_terms(r->session, r->revised, index, r->arena));
        else if (creation)
            revision_add_step(revision, arena_format(r->arena, SHORT_WAIT "%s", creation), r->arena);
    }
}

/* A unique index stays a hash when its columns become short enough, and a foreign key cannot refer to a hash.
 */
static void replace_hashes(Alteration *r)
{
    for (size_t i = 0; i < r->table->indexes.count; i++) {
        const Index *index = &r->table->indexes.items[i];
        if (revision_keeps_index(r->revised, index) && mariadb_needs_hash(r->table, index, r->arena) &&
            !mariadb_needs_hash(r->revised, index, r->arena))
            add_clause(r, "DROP INDEX %I, ADD UNIQUE INDEX %I USING BTREE %s", index->name, index->name,
                       mariadb_index_terms(r->session, r->revised, index, r->arena));
    }
}

/* The rows are not checked. A key's name belongs to the whole database, and is left out if it is taken. */
static void add_foreign_keys(Alteration *r)
{
    for (size_t i = 0; i < r->revised->foreign_keys.count; i++) {
        ForeignKey key = r->revised->foreign_keys.items[i];
        if (revision_keeps_foreign_key(r->table, &key) || key.on_delete == ACTION_SET_DEFAULT ||
            key.on_update == ACTION_SET_DEFAULT)
            continue;
        for (size_t k = 0; key.name && k < r->keys.count; k++)
            if (text_equal_fold(r->keys.items[k].name, key.name) ||
                strlen(key.name) > mariadb_dialect.longest_name)
                key.name = NULL;
        key.deferrable = false;
        if (mariadb_has_only_a_hash(r->revised, &key, NULL, r->arena))
            add_clause(r, "ADD INDEX (%N)", &key.columns);
        Sql sql = session_sql(r->session);
        definition_add_foreign_key(&sql, &key);
        add_clause(r, "ADD %s", sql_finish(&sql, r->arena));
    }
}

/* Strings of different lengths may be linked by a foreign key. */
static bool has_any_length(const Column *column)
{
    return mariadb_is_type(column, "varchar") || mariadb_is_type(column, "varbinary");
}

static bool widen_linked_columns(Alteration *r, const Name *table, const char *name, const Column *model,
                                 Error *error);

static bool widen_linked_column(Alteration *r, const Name *name, const char *column, const Column *model,
                                Error *error)
{
    Table *table = NULL;
    if (texts_find(&r->visited, session_format(r->session, r->arena, "%T.%I", name, column)) != NOT_FOUND)
        return true;
    if (!session_describe(r->session, name, r->arena, &table, error))
        return false;
    const size_t index = table_column_index(table, column);
    if (index == NOT_FOUND)
        return true;
    Column *linked = &table->columns.items[index];
    if (!has_any_length(model) || linked->type.kind != model->type.kind) {
        linked->type = model->type;
        linked->declared = model->declared;
    }
    linked->collation = model->collation;
    texts_add(r->arena, &r->linked_alters,
              session_format(r->session, r->arena, ALTER_TABLE "MODIFY %s", name,
                             mariadb_define_column(r->session, table, index, r->arena)));
    return widen_linked_columns(r, name, column, model, error);
}

/* An earlier revision may have dropped the key in statements that were printed, and have not run yet. */
static bool is_dropped(const Alteration *r, const ForeignKey *key)
{
    for (size_t i = 0; i < r->revised->foreign_keys.count; i++)
        if (is_same_key(r, key, &r->revised->foreign_keys.items[i]))
            return false;
    return name_equal(&key->child, &r->table->name);
}

static void drop_key_during_change(Alteration *r, const ForeignKey *key)
{
    for (size_t i = 0; i < r->dropped_keys.count; i++)
        if (text_equal(r->dropped_keys.items[i].name, key->name))
            return;
    *LIST_PUSH(r->arena, r->dropped_keys) = *key;
}

/*
 * Gives the type of `model` to the columns that foreign keys link to this one. Of a varchar or varbinary,
 * only a new collation spreads.
 */
static bool widen_linked_columns(Alteration *r, const Name *table, const char *name, const Column *model,
                                 Error *error)
{
    const Column *old = name_equal(table, &r->table->name) ? table_column(r->table, name) : NULL;
    texts_add(r->arena, &r->visited, session_format(r->session, r->arena, "%T.%I", table, name));
    for (size_t k = 0; k < r->keys.count; k++) {
        const ForeignKey *key = &r->keys.items[k];
        for (size_t i = 0; !is_dropped(r, key) && i < key->columns.count; i++) {
            const bool as_child = name_equal(&key->child, table) && text_equal(key->columns.items[i], name);
            if (!as_child &&
                !(name_equal(&key->parent, table) && text_equal(key->parent_columns.items[i], name)))
                continue;
            drop_key_during_change(r, key);
            if ((!has_any_length(model) || !old || old->type.kind != model->type.kind ||
                 !text_equal(old->collation, model->collation)) &&
                !widen_linked_column(r, as_child ? &key->parent : &key->child,
                                     (as_child ? &key->parent_columns : &key->columns)->items[i], model,
                                     error))
                return false;
        }
    }
    return true;
}

/* A column constraint is dropped by redefining its column. */
static bool loses_own_check(const Alteration *r, const Column *column)
{
    for (size_t i = 0; i < r->table->checks.count; i++) {
        const Definition *check = &r->table->checks.items[i];
        if (mariadb_is_column_check(r->table, check) && text_equal(check->sql, column->check) &&
            !revision_keeps_check(r->revised, check))
            return true;
    }
    return false;
}

static void add_checks(Alteration *r)
{
    for (size_t i = 0; i < r->revised->checks.count; i++) {
        const Definition *check = &r->revised->checks.items[i];
        if (revision_keeps_check(r->table, check) || mariadb_is_column_check(r->revised, check))
            continue;
        Sql sql = session_sql(r->session);
        definition_add_check(&sql, check);
        add_clause(r, "ADD %s", sql_finish(&sql, r->arena));
    }
}

/* The partitioning takes a statement of its own. Where the rows do not fit the new one, the table has none.
 */
static void change_properties(Alteration *r, Revision *revision)
{
    const Name *name = &r->table->name;
    for (size_t i = 0; i < r->table->properties.count; i++) {
        const Property *old = &r->table->properties.items[i];
        const Property *now = table_property(r->revised, old->label);
        if (!old->undo || (now && text_equal(now->tail, old->tail)))
            continue;
        const char *undo = session_format(r->session, r->arena, ALTER_TABLE "%s", name, old->undo);
        if (text_starts(old->undo, " DROP"))
            add_clause(r, "%s", old->undo);
        else
            revision_add_step(
                revision,
                now ? session_format(r->session, r->arena,
                                     "BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR SQLEXCEPTION %s; " ALTER_TABLE
                                     "%s; END",
                                     undo, name, now->tail)
                    : undo,
                r->arena);
    }
}

static bool change_columns(Alteration *r, Error *error)
{
    for (size_t i = 0; i < r->revised->columns.count; i++) {
        const Column *now = &r->revised->columns.items[i];
        const Column *old = i < r->table->columns.count ? &r->table->columns.items[i] : NULL;
        if (old && !revision_changes(old, now) && !loses_own_check(r, old) &&
            text_equal(old->check, now->check))
            continue;
        const char *definition = mariadb_define_column(r->session, r->revised, i, r->arena);
        /* A virtual column cannot become a stored one, and has no values to lose. */
        if (old && old->generated && !old->stored && !now->generated)
            add_clause(r, "DROP COLUMN %I, ADD COLUMN %s", old->name, definition);
        else
            add_clause(r, old ? "MODIFY %s" : "ADD COLUMN %s", definition);
        if (old && revision_retypes(old, now) &&
            !widen_linked_columns(r, &r->table->name, now->name, now, error))
            return false;
    }
    return true;
}

static const char *with_keys_dropped(const Alteration *r, const char *alteration, TextList *script)
{
    TextList restore = {0};
    for (size_t i = 0; i < r->dropped_keys.count; i++) {
        const ForeignKey *key = &r->dropped_keys.items[i];
        Sql add = session_sql(r->session);
        sql_add(&add, ALTER_TABLE "ADD ", &key->child);
        definition_add_foreign_key(&add, key);
        texts_add(r->arena, &restore, sql_finish(&add, r->arena));
        texts_add(
            r->arena, script,
            session_format(r->session, r->arena, ALTER_TABLE "DROP FOREIGN KEY %I", &key->child, key->name));
    }
    texts_add(r->arena, script, alteration);
    for (size_t i = 0; i < r->linked_alters.count; i++)
        texts_add(r->arena, script, r->linked_alters.items[i]);
    for (size_t i = 0; i < restore.count; i++)
        texts_add(r->arena, script, restore.items[i]);
    return arena_format(r->arena,
                        "BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN"
                        " BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END; %s; END; RESIGNAL; END;"
                        " %s; END",
                        texts_join(r->arena, &restore, "; "), texts_join(r->arena, script, "; "));
}

static Column *find_checked_column(const Table *table, const Definition *check, Arena *arena)
{
    Token token = token_first(check->sql, mariadb_dialect.token_rules);
    while (token.kind != TOKEN_END && token.kind != TOKEN_QUOTED_NAME)
        token = token_next(token);
    const size_t index =
        token.kind == TOKEN_END ? NOT_FOUND : table_column_index(table, token_value(token, arena));
    return index == NOT_FOUND ? NULL : &table->columns.items[index];
}

static bool has_own_check(const Table *table, const Column *column)
{
    for (size_t i = 0; i < table->checks.count; i++)
        if (text_equal(table->checks.items[i].sql, column->check))
            return true;
    return column->check && column->type.kind == TYPE_JSON;
}

/*
 * ADD CONSTRAINT copies the table, and a check in a column's definition does not. So a new range check goes
 * there. It can have no name, and holds that as a literal instead.
 */
static const Table *move_range_checks(const Session *session, const Table *table, const Table *revised,
                                      Arena *arena)
{
    Table *moved = revision_start(revised, arena);
    for (size_t i = 0; i < moved->checks.count; i++) {
        Definition *check = &moved->checks.items[i];
        Column *column = revision_is_range_check(check) && !revision_keeps_check(table, check)
                             ? find_checked_column(moved, check, arena)
                             : NULL;
        if (column && !column->generated && !has_own_check(moved, column))
            column->check = check->sql = session_format(session, arena, "CHECK (%s AND %L <> '')",
                                                        check->sql + strlen("CHECK "), check->name);
    }
    return moved;
}

bool mariadb_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                    Revision *revision, Error *error)
{
    revised = move_range_checks(session, table, revised, arena);
    Alteration r = {.session = session, .table = table, .revised = revised, .arena = arena};
    if (!mariadb_read_foreign_keys(session, &(Name){table->name.schema, NULL}, arena, &r.keys, error))
        return false;
    drop_constraints(&r);
    change_properties(&r, revision);
    if (!change_columns(&r, error))
        return false;
    add_checks(&r);
    replace_hashes(&r);
    add_indexes(&r, revision);
    add_foreign_keys(&r);
    if (table_key(table) && mariadb_define_row_column(session, revised))
        add_clause(&r, "ADD COLUMN %s", mariadb_define_row_column(session, revised));
    if (r.clauses.count == 0)
        return true;
    const char *alteration =
        session_format(session, arena, ALTER_TABLE "%s", &table->name, texts_join(arena, &r.clauses, ", "));
    if (r.dropped_keys.count > 0)
        alteration = with_keys_dropped(&r, alteration, &revision->script);
    revision_add_step(revision, alteration, arena);
    return true;
}
