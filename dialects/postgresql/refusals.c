/*
 * Finds a target's constraint that has refused a row of the source. The same check can do so where it reads
 * the clock, the time zone or another table, where it is NOT VALID, or where its function was replaced.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/definitions.h"

#include <string.h>

#define CHECK_VIOLATION "23514"
#define NOT_NULL_VIOLATION "23502"

typedef struct Finder {
    Session *session;
    const Table *table;
    const Table *source;
    const char *message;
    Arena *arena;
} Finder;

/* The server quotes each name in a message, except that of a domain. */
static bool names(const Finder *f, const char *name)
{
    return name && strstr(f->message, arena_format(f->arena, "\"%s\"", name));
}

static Definition dropping(const Finder *f, const char *label, const char *constraint)
{
    return (Definition){label, session_format(f->session, f->arena, "ALTER TABLE %T DROP CONSTRAINT %I",
                                              &f->table->name, constraint)};
}

static bool same_check(const char *a, const char *b)
{
    return text_starts(a, b) || text_starts(b, a); /* one of them may end in NOT VALID */
}

static void find_check(const Finder *f, Definition *drop)
{
    for (size_t i = 0; i < f->table->checks.count; i++) {
        const Definition *check = &f->table->checks.items[i];
        for (size_t k = 0; names(f, check->name) && k < f->source->checks.count; k++)
            if (same_check(check->sql, f->source->checks.items[k].sql))
                *drop = dropping(f, check->sql, check->name);
    }
}

/* The constraints of a domain and of the domains that it is based on. A NOT NULL has no name here. */
static const char domain_constraints_query[] =
    "WITH RECURSIVE chain (id) AS (SELECT to_regtype(%L)::oid"
    " UNION ALL SELECT typbasetype FROM chain JOIN pg_type ON oid = id WHERE typtype = 'd')"
    " SELECT format_type(id, NULL), conname::text, pg_get_constraintdef(oid)"
    " FROM chain JOIN pg_constraint ON contypid = id AND contype = 'c'"
    " UNION ALL SELECT format_type(id, NULL), NULL, 'NOT NULL' FROM chain JOIN pg_type ON oid = id AND "
    "typnotnull";

static const Definition *find_source_type(const Finder *f, const char *name)
{
    for (size_t i = 0; i < f->source->types.count; i++)
        if (text_equal(f->source->types.items[i].name, name))
            return &f->source->types.items[i];
    return NULL;
}

/* The message names the value's own domain, even if the constraint belongs to a base of it. The source can
 * hold a NULL in a NOT NULL domain, because it does not check one that has the domain's type already. */
static bool find_domain_constraint(const Finder *f, const char *domain, bool not_null, Definition *drop,
                                   Error *error)
{
    enum {
        DOMAIN_NAME,
        NAME,
        CLAUSE
    };
    Rows rows;
    if (!strstr(f->message, arena_format(f->arena, " %s ", domain)))
        return true;
    if (!session_query(f->session, f->arena, &rows, error, domain_constraints_query, domain))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const Definition *type = find_source_type(f, rows_text(&rows, i, DOMAIN_NAME));
        const char *name = rows_text(&rows, i, NAME);
        const char *clause = rows_text(&rows, i, CLAUSE);
        if (type && (not_null ? !name && postgresql_domain_is_not_null(type)
                              : names(f, name) && strstr(type->sql, clause)))
            *drop = (Definition){arena_format(f->arena, "the %s of the domain %s", clause, type->name),
                                 name ? session_format(f->session, f->arena,
                                                       "ALTER DOMAIN %s DROP CONSTRAINT %I", type->name, name)
                                      : postgresql_drop_domain_not_null(f->session, type->name, f->arena)};
    }
    return true;
}

static bool find_unvalidated_not_null(const Finder *f, Definition *drop, Error *error)
{
    Rows rows;
    if (!session_query(f->session, f->arena, &rows, error,
                       "SELECT conname, attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid"
                       " AND attnum = conkey[1] WHERE conrelid = %q AND contype = 'n' AND NOT convalidated",
                       f->table->id))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const Column *original = table_column(f->source, rows_text(&rows, i, 1));
        if (original && !original->not_null && names(f, original->name))
            *drop = dropping(f, arena_format(f->arena, "the NOT NULL of %s", original->name),
                             rows_text(&rows, i, 0));
    }
    return true;
}

/* The source's key on the same columns has lost its NULLS NOT DISTINCT. */
static void find_stricter_index(const Finder *f, Definition *drop)
{
    for (size_t i = 0; i < f->table->indexes.count; i++) {
        const Index *index = &f->table->indexes.items[i];
        for (size_t k = 0; index->nulls_equal && names(f, index->name) && k < f->source->indexes.count; k++) {
            const Index *original = &f->source->indexes.items[k];
            if (!text_equal(original->name, index->name) || original->nulls_equal)
                continue;
            *drop = dropping(f, definition_show_index(index, f->arena), index->name);
            if (!index->is_constraint)
                drop->sql = session_format(f->session, f->arena, "DROP INDEX %T",
                                           &(Name){f->table->name.schema, index->name});
        }
    }
}

/* The source's key of that name has lost its MATCH FULL. */
static void find_stricter_foreign_key(const Finder *f, Definition *drop)
{
    for (size_t i = 0; i < f->table->foreign_keys.count; i++) {
        const ForeignKey *key = &f->table->foreign_keys.items[i];
        for (size_t k = 0; key->match_full && names(f, key->name) && k < f->source->foreign_keys.count; k++)
            if (text_equal(f->source->foreign_keys.items[k].name, key->name) &&
                !f->source->foreign_keys.items[k].match_full)
                *drop = dropping(f, definition_show_foreign_key(key, f->arena), key->name);
    }
}

bool postgresql_find_stricter_constraint(Session *session, const Table *table, const Table *source,
                                         const Error *refusal, Arena *arena, Definition *drop, Error *error)
{
    const Finder finder = {session, table, source, buffer_text(&refusal->text), arena};
    const bool not_null = text_equal(refusal->sqlstate, NOT_NULL_VIOLATION);
    const bool names_table = names(&finder, table->name.name);
    if (refusal->kind == ERROR_UNIQUE)
        find_stricter_index(&finder, drop);
    else if (refusal->kind == ERROR_FOREIGN_KEY && names_table)
        find_stricter_foreign_key(&finder, drop);
    else if (not_null && names_table && !find_unvalidated_not_null(&finder, drop, error))
        return false;
    if (!not_null && !text_equal(refusal->sqlstate, CHECK_VIOLATION))
        return true;
    if (!not_null && names_table)
        find_check(&finder, drop);
    for (size_t i = 0; !drop->sql && i < source->types.count; i++)
        if (!find_domain_constraint(&finder, source->types.items[i].name, not_null, drop, error))
            return false;
    return true;
}
