/*
 * Builds the statements that alter a target table after a schema change at the source. They run in one
 * transaction, with a lock timeout so that readers do not queue behind it for long.
 */
#include "dialects/postgresql/table_copy.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#define SET_LOCK_TIMEOUT "SET LOCAL lock_timeout = '3s'"

typedef struct TableAlteration {
    Session *session;
    const Table *table;
    const Table *revised;
    Arena *arena;
    Revision *revision;
} TableAlteration;

static void add_step(const TableAlteration *alteration, const char *sql)
{
    if (alteration->revision->steps.count == 0)
        revision_add_step(alteration->revision, SET_LOCK_TIMEOUT, alteration->arena);
    revision_add_step(alteration->revision, sql, alteration->arena);
}

static void alter(const TableAlteration *alteration, const char *format, ...)
{
    Sql sql = session_sql(alteration->session);
    va_list arguments;
    sql_add(&sql, "ALTER TABLE %T ", &alteration->table->name);
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    add_step(alteration, sql_finish(&sql, alteration->arena));
}

/* A prerequisite that is optional for a new table may fail here too. */
static void add_prerequisites(const TableAlteration *alteration)
{
    StepList steps = {0};
    postgresql_add_prerequisites(alteration->session, alteration->revised, alteration->arena, &steps);
    for (size_t i = 0; i < steps.count; i++) {
        Step step = steps.items[i];
        if (step.optional)
            step.sql = session_format(alteration->session, alteration->arena, "DO %L",
                                      session_format(alteration->session, alteration->arena,
                                                     "BEGIN EXECUTE %L; EXCEPTION WHEN OTHERS THEN NULL; END",
                                                     step.sql));
        *LIST_PUSH(alteration->arena, alteration->revision->steps) = step;
    }
}

static bool adds_or_retypes_column(const TableAlteration *alteration)
{
    for (size_t c = 0; c < alteration->revised->columns.count; c++)
        if (c >= alteration->table->columns.count ||
            revision_retypes(&alteration->table->columns.items[c], &alteration->revised->columns.items[c]))
            return true;
    return false;
}

/* A new column or attribute may need a type that the target lacks. */
static bool add_types(const TableAlteration *alteration, Error *error)
{
    add_prerequisites(alteration);
    for (size_t i = 0; i < alteration->revised->types.count; i++) {
        const Definition *type = &alteration->revised->types.items[i];
        if (adds_or_retypes_column(alteration) ||
            texts_find(&alteration->revised->changed_types, type->name) != NOT_FOUND)
            postgresql_create_type(alteration->session, type, alteration->arena,
                                   &alteration->revision->steps);
        if (!postgresql_alter_type(alteration->session, alteration->revised, type, alteration->arena,
                                   alteration->revision, error))
            return false;
    }
    return true;
}

static void drop_index(const TableAlteration *alteration, const Index *index)
{
    if (index->is_constraint)
        alter(alteration, "DROP CONSTRAINT %I", index->name);
    else
        add_step(alteration, session_format(alteration->session, alteration->arena, "DROP INDEX %T",
                                            &(Name){alteration->table->name.schema, index->name}));
}

static void drop_constraints(const TableAlteration *alteration)
{
    const Table *table = alteration->table;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        if (!revision_keeps_foreign_key(alteration->revised, &table->foreign_keys.items[i]))
            alter(alteration, "DROP CONSTRAINT %I", table->foreign_keys.items[i].name);
    for (size_t i = 0; i < table->checks.count; i++)
        if (!revision_keeps_check(alteration->revised, &table->checks.items[i]))
            alter(alteration, "DROP CONSTRAINT %I", table->checks.items[i].name);
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (!revision_keeps_index(alteration->revised, index))
            drop_index(alteration, index);
    }
}

/*
 * An explicit cast would truncate text that is too long. So the value is cast to the base type only, and the
 * assignment checks its length.
 */
static void retype(const TableAlteration *alteration, const Column *old, const Column *now)
{
    const char *value = session_format(alteration->session, alteration->arena, "%I", now->name);
    if (old->user_defined || now->user_defined) {
        Sql text = session_sql(alteration->session);
        postgresql_add_output(&text, value);
        /*
         * USING allows no subquery. Casting from varchar avoids any cast from text that a user has created.
         */
        sql_add(&text, now->user_defined ? "::varchar" : "");
        value = sql_finish(&text, alteration->arena);
    }
    /* A cast would hide that the old length fits into the new one, and have the table rewritten. */
    const bool needs_cast =
        old->user_defined || now->user_defined || !text_equal(old->base_type, now->base_type);
    alter(alteration, "ALTER %I TYPE %s%s%s%s", now->name, now->declared, now->collation ? " COLLATE " : "",
          now->collation ? now->collation : "",
          needs_cast ? arena_format(alteration->arena, " USING %s::%s", value, now->base_type) : "");
}

/* DROP EXPRESSION works only on a stored column, so a virtual one is first replaced by a stored one. */
static void store_virtual(const TableAlteration *alteration, const Column *old)
{
    Column stored = *old;
    Sql sql = session_sql(alteration->session);
    stored.name = "dpr_storing";
    stored.stored = true;
    postgresql_add_column(&sql, &stored);
    alter(alteration, "ADD COLUMN %s", sql_finish(&sql, alteration->arena));
    alter(alteration, "DROP COLUMN %I", old->name);
    alter(alteration, "RENAME COLUMN %I TO %I", stored.name, old->name);
}

/* A serial column is described as an identity, but has only a default. */
static void change_column(const TableAlteration *alteration, const Column *old, const Column *now)
{
    const bool loses_identity = old->identity != IDENTITY_NONE && now->identity == IDENTITY_NONE;
    if (old->generated && !old->stored && !now->generated)
        store_virtual(alteration, old);
    if (old->generated && !now->generated)
        alter(alteration, "ALTER %I DROP EXPRESSION", now->name);
    if (loses_identity)
        alter(alteration, "ALTER %I DROP IDENTITY IF EXISTS", now->name);
    if (loses_identity || (old->default_kind != DEFAULT_NONE && now->default_kind == DEFAULT_NONE))
        alter(alteration, "ALTER %I DROP DEFAULT", now->name);
    if (old->not_null && !now->not_null)
        alter(alteration, "ALTER %I DROP NOT NULL", now->name);
    if (revision_retypes(old, now))
        retype(alteration, old, now);
}

/*
 * The checks are added NOT VALID, which saves a scan: the rows come from a source that has the same limits.
 */
static void add_checks(const TableAlteration *alteration)
{
    for (size_t i = 0; i < alteration->revised->checks.count; i++) {
        if (revision_keeps_check(alteration->table, &alteration->revised->checks.items[i]))
            continue;
        Sql sql = session_sql(alteration->session);
        definition_add_check(&sql, &alteration->revised->checks.items[i]);
        alter(alteration, "ADD %s NOT VALID", sql_finish(&sql, alteration->arena));
    }
}

static bool lengthens(const TableAlteration *alteration, const Index *index)
{
    for (size_t i = 0; i < alteration->table->columns.count; i++) {
        const Column *old = &alteration->table->columns.items[i];
        const Column *now = &alteration->revised->columns.items[i];
        if (index_has_column(index, old->name) && revision_retypes(old, now) &&
            (now->type.kind == TYPE_TEXT || now->type.kind == TYPE_BYTES))
            return true;
    }
    return false;
}

/* Replaces each B-tree that would reject the longer values which its column now accepts. */
static void replace_short_btrees(const TableAlteration *alteration)
{
    for (size_t i = 0; i < alteration->revised->indexes.count; i++) {
        const Index *index = &alteration->revised->indexes.items[i];
        if (index->is_key || !index_is_plain(index) || !lengthens(alteration, index) ||
            !postgresql_exceeds_btree(alteration->revised, index))
            continue;
        const char *lookup = postgresql_create_lookup_index(alteration->session, alteration->revised, index,
                                                            alteration->arena);
        drop_index(alteration, index);
        add_step(alteration, postgresql_create_long_index(alteration->session, alteration->revised, index,
                                                          alteration->arena));
        if (lookup)
            add_step(alteration, lookup);
    }
}

bool postgresql_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                       Revision *revision, Error *error)
{
    const TableAlteration alteration = {session, table, revised, arena, revision};
    drop_constraints(&alteration);
    const size_t untyped = revision->steps.count;
    if (!add_types(&alteration, error))
        return false;
    if (untyped == 0 && revision->steps.count > 0)
        revision_add_step(revision, SET_LOCK_TIMEOUT, arena);
    for (size_t i = 0; i < table->columns.count; i++)
        change_column(&alteration, &table->columns.items[i], &revised->columns.items[i]);
    for (size_t i = table->columns.count; i < revised->columns.count; i++) {
        Sql sql = session_sql(session);
        postgresql_add_column(&sql, &revised->columns.items[i]);
        alter(&alteration, "ADD COLUMN %s", sql_finish(&sql, arena));
    }
    add_checks(&alteration);
    replace_short_btrees(&alteration);
    return true;
}
