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

#define ALTER_TABLE "SET STATEMENT lock_wait_timeout = 3, foreign_key_checks = 0 FOR ALTER TABLE %T "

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

/*
 * A dropped unique index is replaced by an ordinary one, because AUTO_INCREMENT or a foreign key may need it.
 */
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
        index.unique = false;
        add_clause(r, "ADD INDEX %s", mariadb_index_terms(r->session, table, &index, r->arena));
    }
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
    linked->type = model->type;
    linked->declared = model->declared;
    linked->collation = model->collation;
    texts_add(r->arena, &r->linked_alters,
              session_format(r->session, r->arena, ALTER_TABLE "MODIFY %s; ", name,
                             mariadb_define_column(r->session, table, index, r->arena)));
    return widen_linked_columns(r, name, column, model, error);
}

static void drop_key_during_change(Alteration *r, const ForeignKey *key)
{
    for (size_t i = 0; i < r->dropped_keys.count; i++)
        if (text_equal(r->dropped_keys.items[i].name, key->name))
            return;
    *LIST_PUSH(r->arena, r->dropped_keys) = *key;
}

/*
 * Gives the type of `model` to the columns that foreign keys link to this one. Strings of different lengths
 * may be linked, so a longer varchar or varbinary does not spread.
 */
static bool widen_linked_columns(Alteration *r, const Name *table, const char *name, const Column *model,
                                 Error *error)
{
    const bool spreads = !mariadb_is_type(model, "varchar") && !mariadb_is_type(model, "varbinary");
    const Column *old = name_equal(table, &r->table->name) ? table_column(r->table, name) : NULL;
    texts_add(r->arena, &r->visited, session_format(r->session, r->arena, "%T.%I", table, name));
    for (size_t k = 0; k < r->keys.count; k++) {
        const ForeignKey *key = &r->keys.items[k];
        for (size_t i = 0; i < key->columns.count; i++) {
            const bool as_child = name_equal(&key->child, table) && text_equal(key->columns.items[i], name);
            if (!as_child &&
                !(name_equal(&key->parent, table) && text_equal(key->parent_columns.items[i], name)))
                continue;
            drop_key_during_change(r, key);
            if ((spreads || !old || old->type.kind != model->type.kind) &&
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
        if (!revision_keeps_check(r->table, check) && !mariadb_is_column_check(r->revised, check))
            add_clause(r, "ADD CONSTRAINT %I %s", check->name, check->sql);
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

static const char *with_keys_dropped(const Alteration *r, const char *alteration)
{
    Sql drops = session_sql(r->session);
    Sql adds = session_sql(r->session);
    for (size_t i = 0; i < r->dropped_keys.count; i++) {
        ForeignKey key = r->dropped_keys.items[i];
        sql_add(&drops, ALTER_TABLE "DROP FOREIGN KEY %I; ", &key.child, key.name);
        sql_add(&adds, ALTER_TABLE "ADD ", &key.child);
        definition_add_foreign_key(&adds, &key);
        sql_add(&adds, "; ");
    }
    const char *restore = sql_finish(&adds, r->arena);
    return arena_format(r->arena,
                        "BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN"
                        " BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END; %sEND; RESIGNAL; END;"
                        " %s%s; %s%sEND",
                        restore, sql_finish(&drops, r->arena), alteration,
                        texts_join(r->arena, &r->linked_alters, ""), restore);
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
    if (table_key(table) && mariadb_define_row_column(session, revised))
        add_clause(&r, "ADD COLUMN %s", mariadb_define_row_column(session, revised));
    if (r.clauses.count == 0)
        return true;
    const char *alteration =
        session_format(session, arena, ALTER_TABLE "%s", &table->name, texts_join(arena, &r.clauses, ", "));
    revision_add_step(revision, r.dropped_keys.count > 0 ? with_keys_dropped(&r, alteration) : alteration,
                      arena);
    return true;
}
