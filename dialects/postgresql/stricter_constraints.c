/*
 * Finds the target's constraint that has rejected a row which the source accepted, so that it can be dropped.
 * A check that both sides have can do that if it reads the clock, the time zone or another table, if it is
 * NOT VALID, or if its function was replaced.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/definitions.h"

#include <string.h>

#define CHECK_VIOLATION "23514"
#define NOT_NULL_VIOLATION "23502"

typedef struct ConstraintSearch {
    Session *session;
    const Table *table;
    const Table *source;
    const char *message;
    Arena *arena;
} ConstraintSearch;

/* Whether the error message has this name in quotes. The server quotes every name except a domain's. */
static bool message_names(const ConstraintSearch *search, const char *name)
{
    return name && strstr(search->message, arena_format(search->arena, "\"%s\"", name));
}

static Definition drop_constraint(const ConstraintSearch *search, const char *label, const char *constraint)
{
    return (Definition){label,
                        session_format(search->session, search->arena, "ALTER TABLE %T DROP CONSTRAINT %I",
                                       &search->table->name, constraint)};
}

static bool same_check(const char *a, const char *b)
{
    return text_starts(a, b) || text_starts(b, a); /* one of them may end in NOT VALID */
}

static void find_check(const ConstraintSearch *search, Definition *drop)
{
    for (size_t i = 0; i < search->table->checks.count; i++) {
        const Definition *check = &search->table->checks.items[i];
        for (size_t k = 0; message_names(search, check->name) && k < search->source->checks.count; k++)
            if (same_check(check->sql, search->source->checks.items[k].sql))
                *drop = drop_constraint(search, check->sql, check->name);
    }
}

/* The constraints of a domain and of the domains that it is based on. A NOT NULL has no name here. */
static const char domain_constraints_query[] =
    "WITH RECURSIVE chain (id) AS (SELECT to_regtype(%L)::oid"
    " UNION ALL SELECT typbasetype FROM chain JOIN pg_type ON oid = id WHERE typtype = 'd')"
    " SELECT format_type(id, NULL), conname::text, pg_get_constraintdef(oid)"
    " FROM chain JOIN pg_constraint ON contypid = id AND contype = 'c'"
    " UNION ALL SELECT format_type(id, NULL), NULL, 'NOT NULL' FROM chain JOIN pg_type ON oid = id"
    " AND typnotnull";

static const Definition *find_source_type(const ConstraintSearch *search, const char *name)
{
    for (size_t i = 0; i < search->source->types.count; i++)
        if (text_equal(search->source->types.items[i].name, name))
            return &search->source->types.items[i];
    return NULL;
}

/* The message names the value's own domain, even if the constraint belongs to a base of it. The source can
 * hold a NULL in a NOT NULL domain, because it does not check one that has the domain's type already. */
static bool find_domain_constraint(const ConstraintSearch *search, const char *domain, bool not_null,
                                   Definition *drop, Error *error)
{
    enum {
        DOMAIN_NAME,
        NAME,
        CLAUSE
    };
    Rows rows;
    if (!strstr(search->message, arena_format(search->arena, " %s ", domain)))
        return true;
    if (!session_query(search->session, search->arena, &rows, error, domain_constraints_query, domain))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const Definition *type = find_source_type(search, rows_text(&rows, i, DOMAIN_NAME));
        const char *name = rows_text(&rows, i, NAME);
        const char *clause = rows_text(&rows, i, CLAUSE);
        if (type && (not_null ? !name && postgresql_domain_is_not_null(type)
                              : message_names(search, name) && strstr(type->sql, clause)))
            *drop = (Definition){
                arena_format(search->arena, "the %s of the domain %s", clause, type->name),
                name ? session_format(search->session, search->arena, "ALTER DOMAIN %s DROP CONSTRAINT %I",
                                      type->name, name)
                     : postgresql_drop_domain_not_null(search->session, type->name, search->arena)};
    }
    return true;
}

static bool find_unvalidated_not_null(const ConstraintSearch *search, Definition *drop, Error *error)
{
    Rows rows;
    if (!session_query(search->session, search->arena, &rows, error,
                       "SELECT conname, attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid"
                       " AND attnum = conkey[1] WHERE conrelid = %q AND contype = 'n' AND NOT convalidated",
                       search->table->id))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const Column *original = table_column(search->source, rows_text(&rows, i, 1));
        if (original && !original->not_null && message_names(search, original->name))
            *drop = drop_constraint(search, arena_format(search->arena, "the NOT NULL of %s", original->name),
                                    rows_text(&rows, i, 0));
    }
    return true;
}

/* Finds a unique index that is NULLS NOT DISTINCT at the target, and no longer at the source. */
static void find_stricter_index(const ConstraintSearch *search, Definition *drop)
{
    for (size_t i = 0; i < search->table->indexes.count; i++) {
        const Index *index = &search->table->indexes.items[i];
        for (size_t k = 0;
             index->nulls_equal && message_names(search, index->name) && k < search->source->indexes.count;
             k++) {
            const Index *original = &search->source->indexes.items[k];
            if (!text_equal(original->name, index->name) || original->nulls_equal)
                continue;
            *drop = drop_constraint(search, definition_show_index(index, search->arena), index->name);
            if (!index->is_constraint)
                drop->sql = session_format(search->session, search->arena, "DROP INDEX %T",
                                           &(Name){search->table->name.schema, index->name});
        }
    }
}

/* Finds a foreign key that is MATCH FULL at the target, and no longer at the source. */
static void find_stricter_foreign_key(const ConstraintSearch *search, Definition *drop)
{
    for (size_t i = 0; i < search->table->foreign_keys.count; i++) {
        const ForeignKey *key = &search->table->foreign_keys.items[i];
        for (size_t k = 0;
             key->match_full && message_names(search, key->name) && k < search->source->foreign_keys.count;
             k++)
            if (text_equal(search->source->foreign_keys.items[k].name, key->name) &&
                !search->source->foreign_keys.items[k].match_full)
                *drop = drop_constraint(search, definition_show_foreign_key(key, search->arena), key->name);
    }
}

bool postgresql_find_stricter_constraint(Session *session, const Table *table, const Table *source,
                                         const Error *refusal, Arena *arena, Definition *drop, Error *error)
{
    const ConstraintSearch search = {session, table, source, buffer_text(&refusal->text), arena};
    const bool not_null = text_equal(refusal->sqlstate, NOT_NULL_VIOLATION);
    const bool names_table = message_names(&search, table->name.name);
    if (refusal->kind == ERROR_UNIQUE)
        find_stricter_index(&search, drop);
    else if (refusal->kind == ERROR_FOREIGN_KEY && names_table)
        find_stricter_foreign_key(&search, drop);
    else if (not_null && names_table && !find_unvalidated_not_null(&search, drop, error))
        return false;
    if (!not_null && !text_equal(refusal->sqlstate, CHECK_VIOLATION))
        return true;
    if (!not_null && names_table)
        find_check(&search, drop);
    for (size_t i = 0; !drop->sql && i < source->types.count; i++)
        if (!find_domain_constraint(&search, source->types.items[i].name, not_null, drop, error))
            return false;
    return true;
}
