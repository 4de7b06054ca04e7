/*
 * Builds the statements that alter a target table after a schema change at the source. They wait for locks
 * only briefly, because readers queue behind them. An index is built, and a new constraint is validated,
 * under locks that let readers in. CREATE INDEX CONCURRENTLY would wait for every long query, and leave an
 * invalid index after a kill.
 */
#include "dialects/postgresql/table_copy.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#include <string.h>

typedef struct TableAlteration {
    Session *session;
    const Table *table;
    const Table *revised;
    Arena *arena;
    Revision *revision;
} TableAlteration;

static void add_step(const TableAlteration *alteration, const char *sql)
{
    revision_add_step(alteration->revision,
                      postgresql_protect_question_marks(alteration->session, sql, alteration->arena),
                      alteration->arena);
}

/* Autovacuum gives way only to a lock that has waited for a second. No reader queues behind this one. */
static void limit_waits(const TableAlteration *alteration)
{
    TextList *limits = &alteration->revision->limits;
    Arena *arena = alteration->arena;
    texts_add(arena, limits, "SET LOCAL lock_timeout = '3s'");
    if (alteration->table->kind != TABLE_EXTERNAL)
        texts_add(arena, limits,
                  session_format(alteration->session, arena, "LOCK TABLE %T IN SHARE UPDATE EXCLUSIVE MODE",
                                 &alteration->table->name));
    texts_add(arena, limits, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT);
}

/* `clause` has a place for one name. */
static void alter_later(const TableAlteration *alteration, StepList *steps, const char *clause,
                        const char *name)
{
    Sql sql = session_sql(alteration->session);
    sql_add(&sql, "ALTER TABLE %T ", &alteration->table->name);
    sql_add(&sql, clause, name);
    steps_add(steps, PHASE_TABLE, &sql, alteration->arena);
}

static void validate_later(const TableAlteration *alteration, const char *constraint)
{
    alter_later(alteration, &alteration->revision->validation, "VALIDATE CONSTRAINT %I", constraint);
    alter_later(alteration, &alteration->revision->undo, "DROP CONSTRAINT %I", constraint);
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
    const bool stays_text = old->type.kind == TYPE_TEXT && text_equal(now->base_type, "text");
    const bool needs_cast =
        old->user_defined || now->user_defined || !(stays_text || text_equal(old->base_type, now->base_type));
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

/* SET NOT NULL keeps readers out while it reads the rows, unless a check proves that none is NULL.
 * IS NOT NULL would also refuse a composite value that has a NULL in it. */
static void set_not_null(const TableAlteration *alteration, const char *column)
{
    StepList *validation = &alteration->revision->validation;
    alter(alteration, "ADD CONSTRAINT %I CHECK (%I IS DISTINCT FROM NULL) NOT VALID",
          REVISION_TEMPORARY_CHECK, column);
    validate_later(alteration, REVISION_TEMPORARY_CHECK);
    alter_later(alteration, validation, "ALTER %I SET NOT NULL", column);
    alter_later(alteration, validation, "DROP CONSTRAINT %I", REVISION_TEMPORARY_CHECK);
}

/* A serial column is described as an identity, but has only a default. */
static void change_column(const TableAlteration *alteration, const Column *old, const Column *now)
{
    const bool converts = old->type.kind != now->type.kind;
    const bool loses_identity = old->identity != IDENTITY_NONE && now->identity == IDENTITY_NONE;
    if (old->generated && !old->stored && !now->generated)
        store_virtual(alteration, old);
    if (old->generated && !now->generated)
        alter(alteration, "ALTER %I DROP EXPRESSION", now->name);
    if (loses_identity)
        alter(alteration, "ALTER %I DROP IDENTITY IF EXISTS", now->name);
    if (loses_identity ||
        (old->default_kind != DEFAULT_NONE && (now->default_kind == DEFAULT_NONE || converts)))
        alter(alteration, "ALTER %I DROP DEFAULT", now->name);
    if (old->not_null && !now->not_null)
        alter(alteration, "ALTER %I DROP NOT NULL", now->name);
    if (revision_retypes(old, now))
        retype(alteration, old, now);
    if (now->default_kind != DEFAULT_NONE && (converts || revision_changes_default(old, now))) {
        Sql clause = session_sql(alteration->session);
        postgresql_add_default(&clause, now, alteration->arena);
        alter(alteration, "ALTER %I SET%s", now->name, sql_finish(&clause, alteration->arena));
    }
    if (now->not_null && !old->not_null)
        set_not_null(alteration, now->name);
}

/* A range check is not validated: the rows come from a source that has the same limits. */
static void add_checks(const TableAlteration *alteration)
{
    for (size_t i = 0; i < alteration->revised->checks.count; i++) {
        const Definition *check = &alteration->revised->checks.items[i];
        const bool is_valid = !text_ends_fold(check->sql, NOT_VALID_SUFFIX);
        if (revision_keeps_check(alteration->table, check))
            continue;
        Sql sql = session_sql(alteration->session);
        definition_add_check(&sql, check);
        alter(alteration, "ADD %s%s", sql_finish(&sql, alteration->arena), is_valid ? NOT_VALID_SUFFIX : "");
        if (is_valid && !postgresql_is_range_check(check))
            validate_later(alteration, check->name);
    }
}

/* Adding a foreign key keeps out only writers. Dropping the one that it replaces keeps out readers too. */
static void add_foreign_keys(const TableAlteration *alteration)
{
    const bool follows_others = alteration->revision->steps.count > 0;
    for (size_t i = 0; i < alteration->revised->foreign_keys.count; i++) {
        ForeignKey key = alteration->revised->foreign_keys.items[i];
        if (revision_keeps_foreign_key(alteration->table, &key))
            continue;
        if (follows_others && key.name && !key.not_valid) {
            key.not_valid = true;
            validate_later(alteration, key.name);
        }
        Sql sql = session_sql(alteration->session);
        definition_add_foreign_key(&sql, &key);
        alter(alteration, "ADD %s", sql_finish(&sql, alteration->arena));
    }
}

/* ADD CONSTRAINT would keep readers out while it builds the index, so it gets one that is built already. */
static void add_key(const TableAlteration *alteration, const Index *index)
{
    Session *session = alteration->session;
    Arena *arena = alteration->arena;
    const TextList columns = index_columns(index, arena);
    const char *terms =
        index->definition ? strchr(index->definition, '(') : session_format(session, arena, "(%N)", &columns);
    const char *deferral = !index->deferrable                             ? ""
                           : text_ends_fold(terms, " INITIALLY DEFERRED") ? " DEFERRABLE INITIALLY DEFERRED"
                                                                          : " DEFERRABLE";
    terms = arena_copy(arena, terms, strlen(terms) - (index->definition ? strlen(deferral) : 0));
    add_step(alteration,
             session_format(session, arena, "CREATE UNIQUE INDEX %I ON %T %s%s", index->name,
                            &alteration->table->name, terms,
                            index->definition && index->nulls_equal ? " NULLS NOT DISTINCT" : ""));
    alter(alteration, "ADD %s USING INDEX %I%s", index->primary ? "PRIMARY KEY" : "UNIQUE", index->name,
          deferral);
}

static void add_indexes(const TableAlteration *alteration)
{
    const Table *revised = alteration->revised;
    for (size_t i = 0; i < revised->indexes.count; i++) {
        const Index *index = &revised->indexes.items[i];
        if (revision_keeps_index(alteration->table, index))
            continue;
        const bool is_long = !index->is_key && postgresql_exceeds_btree(revised, index);
        const char *lookup =
            is_long && !index->only_restricts
                ? postgresql_create_lookup_index(alteration->session, revised, index, alteration->arena)
                : NULL;
        if (index->is_constraint && index->name && !index->special && !is_long &&
            revised->kind == TABLE_PLAIN)
            add_key(alteration, index);
        else
            add_step(alteration,
                     postgresql_schema.create_index(alteration->session, revised, index, alteration->arena));
        if (lookup)
            add_step(alteration, lookup);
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
    limit_waits(&alteration);
    drop_constraints(&alteration);
    if (!add_types(&alteration, error))
        return false;
    for (size_t i = 0; i < table->columns.count; i++)
        change_column(&alteration, &table->columns.items[i], &revised->columns.items[i]);
    for (size_t i = table->columns.count; i < revised->columns.count; i++) {
        Sql sql = session_sql(session);
        postgresql_add_column(&sql, &revised->columns.items[i]);
        alter(&alteration, "ADD COLUMN %s", sql_finish(&sql, arena));
    }
    add_checks(&alteration);
    replace_short_btrees(&alteration);
    add_indexes(&alteration);
    add_foreign_keys(&alteration);
    return true;
}
