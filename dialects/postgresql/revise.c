/* Alters a table in one transaction, which does not queue the table's readers behind it for long. */
#include "dialects/postgresql/copying.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#define WAIT_A_WHILE "SET LOCAL lock_timeout = '3s'"

typedef struct Reviser {
    Session *session;
    const Table *table;
    const Table *revised;
    Arena *arena;
    Revision *revision;
} Reviser;

static void add_step(const Reviser *r, const char *sql)
{
    if (r->revision->steps.count == 0)
        revision_add_step(r->revision, WAIT_A_WHILE, r->arena);
    revision_add_step(r->revision, sql, r->arena);
}

static void alter(const Reviser *r, const char *format, ...)
{
    Sql sql = session_sql(r->session);
    va_list arguments;
    sql_add(&sql, "ALTER TABLE %T ", &r->table->name);
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    add_step(r, sql_finish(&sql, r->arena));
}

/* What a new table could do without must not stop the alteration either. */
static void bring_prerequisites(const Reviser *r)
{
    StepList steps = {0};
    postgresql_add_prerequisites(r->session, r->revised, r->arena, &steps);
    for (size_t i = 0; i < steps.count; i++) {
        Step step = steps.items[i];
        if (step.optional)
            step.sql = session_format(r->session, r->arena, "DO %L",
                                      session_format(r->session, r->arena,
                                                     "BEGIN EXECUTE %L; EXCEPTION WHEN OTHERS THEN NULL; END",
                                                     step.sql));
        *LIST_PUSH(r->arena, r->revision->steps) = step;
    }
}

static bool brings_column(const Reviser *r)
{
    for (size_t c = 0; c < r->revised->columns.count; c++)
        if (c >= r->table->columns.count ||
            revision_retypes(&r->table->columns.items[c], &r->revised->columns.items[c]))
            return true;
    return false;
}

/* A new column or attribute may need a type that the target lacks. */
static bool bring_types(const Reviser *r, Error *error)
{
    bring_prerequisites(r);
    for (size_t i = 0; i < r->revised->types.count; i++) {
        const Definition *type = &r->revised->types.items[i];
        if (brings_column(r) || texts_find(&r->revised->changed_types, type->name) != NOT_FOUND)
            postgresql_create_type(r->session, type, r->arena, &r->revision->steps);
        if (!postgresql_follow_type(r->session, r->revised, type, r->arena, r->revision, error))
            return false;
    }
    return true;
}

static void drop_index(const Reviser *r, const Index *index)
{
    if (index->is_constraint)
        alter(r, "DROP CONSTRAINT %I", index->name);
    else
        add_step(r, session_format(r->session, r->arena, "DROP INDEX %T",
                                   &(Name){r->table->name.schema, index->name}));
}

static void drop_constraints(const Reviser *r)
{
    const Table *table = r->table;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        if (!revision_keeps_foreign_key(r->revised, &table->foreign_keys.items[i]))
            alter(r, "DROP CONSTRAINT %I", table->foreign_keys.items[i].name);
    for (size_t i = 0; i < table->checks.count; i++)
        if (!revision_keeps_check(r->revised, &table->checks.items[i]))
            alter(r, "DROP CONSTRAINT %I", table->checks.items[i].name);
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (!revision_keeps_index(r->revised, index))
            drop_index(r, index);
    }
}

/* An explicit cast would cut a text that is too long, so it goes to the base type, and the rest is
 * assignment.
 */
static void retype(const Reviser *r, const Column *old, const Column *now)
{
    const char *value = session_format(r->session, r->arena, "%I", now->name);
    if (old->user_defined || now->user_defined) {
        Sql text = session_sql(r->session);
        postgresql_add_output(&text, value);
        /* USING allows no subquery. From varchar, it passes by a cast that a user has created from text. */
        sql_add(&text, now->user_defined ? "::varchar" : "");
        value = sql_finish(&text, r->arena);
    }
    alter(r, "ALTER %I TYPE %s%s%s USING %s::%s", now->name, now->declared, now->collation ? " COLLATE " : "",
          now->collation ? now->collation : "", value, now->base_type);
}

/* A virtual column cannot drop its expression. A stored one can, and takes its place with its values. */
static void store_virtual(const Reviser *r, const Column *old)
{
    Column stored = *old;
    Sql sql = session_sql(r->session);
    stored.name = "dpr_storing";
    stored.stored = true;
    postgresql_add_column(&sql, &stored);
    alter(r, "ADD COLUMN %s", sql_finish(&sql, r->arena));
    alter(r, "DROP COLUMN %I", old->name);
    alter(r, "RENAME COLUMN %I TO %I", stored.name, old->name);
}

/* A serial column has an identity, and yet only a default. */
static void change_column(const Reviser *r, const Column *old, const Column *now)
{
    const bool loses_identity = old->identity != IDENTITY_NONE && now->identity == IDENTITY_NONE;
    if (old->generated && !old->stored && !now->generated)
        store_virtual(r, old);
    if (old->generated && !now->generated)
        alter(r, "ALTER %I DROP EXPRESSION", now->name);
    if (loses_identity)
        alter(r, "ALTER %I DROP IDENTITY IF EXISTS", now->name);
    if (loses_identity || (old->default_kind != DEFAULT_NONE && now->default_kind == DEFAULT_NONE))
        alter(r, "ALTER %I DROP DEFAULT", now->name);
    if (old->not_null && !now->not_null)
        alter(r, "ALTER %I DROP NOT NULL", now->name);
    if (revision_retypes(old, now))
        retype(r, old, now);
}

/* The rows are not read for them: they come from a source that has the same limits. */
static void add_checks(const Reviser *r)
{
    for (size_t i = 0; i < r->revised->checks.count; i++) {
        if (revision_keeps_check(r->table, &r->revised->checks.items[i]))
            continue;
        Sql sql = session_sql(r->session);
        definition_add_check(&sql, &r->revised->checks.items[i]);
        alter(r, "ADD %s NOT VALID", sql_finish(&sql, r->arena));
    }
}

static bool lengthens(const Reviser *r, const Index *index)
{
    for (size_t i = 0; i < r->table->columns.count; i++) {
        const Column *old = &r->table->columns.items[i];
        const Column *now = &r->revised->columns.items[i];
        if (index_has_column(index, old->name) && revision_retypes(old, now) &&
            (now->type.kind == TYPE_TEXT || now->type.kind == TYPE_BYTES))
            return true;
    }
    return false;
}

/* A B-tree would refuse the longer values that its column takes from now on. */
static void replace_outgrown_indexes(const Reviser *r)
{
    for (size_t i = 0; i < r->revised->indexes.count; i++) {
        const Index *index = &r->revised->indexes.items[i];
        if (index->is_key || !index_is_plain(index) || !lengthens(r, index) ||
            !postgresql_outgrows_btree(r->revised, index))
            continue;
        const char *lookup = postgresql_create_lookup_index(r->session, r->revised, index, r->arena);
        drop_index(r, index);
        add_step(r, postgresql_create_long_index(r->session, r->revised, index, r->arena));
        if (lookup)
            add_step(r, lookup);
    }
}

bool postgresql_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                       Revision *revision, Error *error)
{
    const Reviser reviser = {session, table, revised, arena, revision};
    drop_constraints(&reviser);
    const size_t untyped = revision->steps.count;
    if (!bring_types(&reviser, error))
        return false;
    if (untyped == 0 && revision->steps.count > 0)
        revision_add_step(revision, WAIT_A_WHILE, arena);
    for (size_t i = 0; i < table->columns.count; i++)
        change_column(&reviser, &table->columns.items[i], &revised->columns.items[i]);
    for (size_t i = table->columns.count; i < revised->columns.count; i++) {
        Sql sql = session_sql(session);
        postgresql_add_column(&sql, &revised->columns.items[i]);
        alter(&reviser, "ADD COLUMN %s", sql_finish(&sql, arena));
    }
    add_checks(&reviser);
    replace_outgrown_indexes(&reviser);
    return true;
}
