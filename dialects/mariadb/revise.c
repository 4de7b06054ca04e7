/*
 * One ALTER TABLE is atomic, so a revision is one wherever it can be.
 *
 * InnoDB changes the type of no column that a foreign key has at either end, and wants both ends alike. Such
 * keys are dropped, all their columns get the new type, and the keys are put back. That is one compound
 * statement, which the server runs to its end even if dpr is killed.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#define ALTER_TABLE "SET STATEMENT lock_wait_timeout = 3, foreign_key_checks = 0 FOR ALTER TABLE %T "

typedef struct Reviser {
    Session *session;
    const Table *table;
    const Table *revised;
    Arena *arena;
    ForeignKeyList keys;   /* of the database, with the names that the server has given them */
    ForeignKeyList lifted; /* for the time of the change */
    TextList visited;      /* the columns that get a new type */
    TextList partners;     /* the statements that give it to those of other tables */
    TextList clauses;
} Reviser;

const char *mariadb_rename_table(const Session *session, const Name *table, const char *name, Arena *arena)
{
    return session_format(session, arena, ALTER_TABLE "RENAME TO %T", table, &(Name){table->schema, name});
}

static void add_clause(Reviser *r, const char *format, ...)
{
    Sql sql = session_sql(r->session);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    texts_add(r->arena, &r->clauses, sql_finish(&sql, r->arena));
}

static bool is_same_key(const Reviser *r, const ForeignKey *a, const ForeignKey *b)
{
    return name_equal(&a->child, &b->child) && name_equal(&a->parent, &b->parent) &&
           text_equal(texts_join(r->arena, &a->columns, "\n"), texts_join(r->arena, &b->columns, "\n"));
}

/* A counter or a foreign key may need the index, so an ordinary one takes its place. */
static void drop_constraints(Reviser *r)
{
    const Table *table = r->table;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        for (size_t k = 0; k < r->keys.count; k++)
            if (!revision_keeps_foreign_key(r->revised, &table->foreign_keys.items[i]) &&
                is_same_key(r, &r->keys.items[k], &table->foreign_keys.items[i]))
                add_clause(r, "DROP FOREIGN KEY IF EXISTS %I", r->keys.items[k].name);
    for (size_t i = 0; i < table->checks.count; i++)
        if (!revision_keeps_check(r->revised, &table->checks.items[i]) && table->checks.items[i].name)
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

static bool widen_partners(Reviser *r, const Name *table, const char *name, const Column *model,
                           Error *error);

static bool widen_partner(Reviser *r, const Name *name, const char *column, const Column *model, Error *error)
{
    Table *table = NULL;
    if (texts_find(&r->visited, session_format(r->session, r->arena, "%T.%I", name, column)) != NOT_FOUND)
        return true;
    if (!session_describe(r->session, name, r->arena, &table, error))
        return false;
    const size_t index = table_column_index(table, column);
    if (index == NOT_FOUND)
        return true;
    Column *partner = &table->columns.items[index];
    partner->type = model->type;
    partner->declared = model->declared;
    partner->collation = model->collation;
    texts_add(r->arena, &r->partners,
              session_format(r->session, r->arena, ALTER_TABLE "MODIFY %s; ", name,
                             mariadb_define_column(r->session, table, index, r->arena)));
    return widen_partners(r, name, column, model, error);
}

static void lift(Reviser *r, const ForeignKey *key)
{
    for (size_t i = 0; i < r->lifted.count; i++)
        if (text_equal(r->lifted.items[i].name, key->name))
            return;
    *LIST_PUSH(r->arena, r->lifted) = *key;
}

/* The two ends of a key may be strings of different lengths. */
static bool widen_partners(Reviser *r, const Name *table, const char *name, const Column *model, Error *error)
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
            lift(r, key);
            if ((spreads || !old || old->type.kind != model->type.kind) &&
                !widen_partner(r, as_child ? &key->parent : &key->child,
                               (as_child ? &key->parent_columns : &key->columns)->items[i], model, error))
                return false;
        }
    }
    return true;
}

/* A check that stands in a column's definition has no name, and goes when the column is defined anew. */
static bool loses_own_check(const Reviser *r, const Column *column)
{
    for (size_t i = 0; i < r->table->checks.count; i++) {
        const Definition *check = &r->table->checks.items[i];
        if (!check->name && text_equal(check->sql, column->check) && !revision_keeps_check(r->revised, check))
            return true;
    }
    return false;
}

static void add_checks(Reviser *r)
{
    for (size_t i = 0; i < r->revised->checks.count; i++) {
        const Definition *check = &r->revised->checks.items[i];
        if (!revision_keeps_check(r->table, check))
            add_clause(r, "ADD CONSTRAINT %I %s", check->name, check->sql);
    }
}

/* The partitioning takes a statement of its own. Where the rows do not fit the new one, the table has none.
 */
static void change_properties(Reviser *r, Revision *revision)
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

static bool change_columns(Reviser *r, Error *error)
{
    for (size_t i = 0; i < r->revised->columns.count; i++) {
        const Column *now = &r->revised->columns.items[i];
        const Column *old = i < r->table->columns.count ? &r->table->columns.items[i] : NULL;
        if (old && !revision_changes(old, now) && !loses_own_check(r, old))
            continue;
        const char *definition = mariadb_define_column(r->session, r->revised, i, r->arena);
        /* A virtual column cannot become a stored one, and has no values to lose. */
        if (old && old->generated && !old->stored && !now->generated)
            add_clause(r, "DROP COLUMN %I, ADD COLUMN %s", old->name, definition);
        else
            add_clause(r, old ? "MODIFY %s" : "ADD COLUMN %s", definition);
        if (old && revision_retypes(old, now) && !widen_partners(r, &r->table->name, now->name, now, error))
            return false;
    }
    return true;
}

static const char *with_keys_lifted(const Reviser *r, const char *alteration)
{
    Sql drops = session_sql(r->session);
    Sql adds = session_sql(r->session);
    for (size_t i = 0; i < r->lifted.count; i++) {
        ForeignKey key = r->lifted.items[i];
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
                        texts_join(r->arena, &r->partners, ""), restore);
}

bool mariadb_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                    Revision *revision, Error *error)
{
    Reviser r = {.session = session, .table = table, .revised = revised, .arena = arena};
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
    revision_add_step(revision, r.lifted.count > 0 ? with_keys_lifted(&r, alteration) : alteration, arena);
    return true;
}
