/*
 * Builds the statements that alter a target's enum, composite type or domain after the source's has changed.
 * The source's type is given as the statement that would create it.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/revision.h"

#define TEMPORARY_PREFIX "dpr_renaming_"

typedef struct TypeAlteration {
    Session *session;
    const Definition *type;
    bool changed;      /* the source's type has changed; otherwise any difference is the target's own */
    bool only_renamed; /* the source's attributes or labels have only been renamed */
    Arena *arena;
    Revision *revision;
    Error *error;
} TypeAlteration;

typedef struct AttributeList {
    TextList names;
    TextList types; /* at the source, a COLLATE clause may follow the type */
} AttributeList;

static const char *alter_type(const TypeAlteration *alteration, const char *format, ...)
{
    Sql sql = session_sql(alteration->session);
    va_list arguments;
    sql_add(&sql, "ALTER TYPE %s ", alteration->type->name);
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    return sql_finish(&sql, alteration->arena);
}

static void add_step(const TypeAlteration *alteration, const char *sql)
{
    revision_add_step(alteration->revision, sql, alteration->arena);
}

static TextList column_of(const Rows *rows, size_t column, Arena *arena)
{
    TextList texts = {0};
    for (size_t i = 0; i < rows->count; i++)
        texts_add(arena, &texts, rows_text(rows, i, column));
    return texts;
}

static bool has(const TextList *list, const char *text)
{
    return texts_find(list, text) != NOT_FOUND;
}

/* A new label must be committed before anything uses it. A label that the source no longer has is kept. */
static bool alter_enum(const TypeAlteration *alteration, Token opening)
{
    TextList wanted = {0};
    Rows rows;
    if (!session_query(
            alteration->session, alteration->arena, &rows, alteration->error,
            "SELECT enumlabel FROM pg_enum WHERE enumtypid = to_regtype(%L) ORDER BY enumsortorder",
            alteration->type->name))
        return false;
    TextList present = column_of(&rows, 0, alteration->arena);
    for (Token token = opening; token.kind != TOKEN_END; token = token_next(token))
        if (token.kind == TOKEN_STRING)
            texts_add(alteration->arena, &wanted, token_value(token, alteration->arena));

    for (size_t i = 0; alteration->only_renamed && present.count == wanted.count && i < wanted.count; i++) {
        if (has(&wanted, present.items[i]) || has(&present, wanted.items[i]))
            continue;
        texts_add(alteration->arena, &alteration->revision->before,
                  alter_type(alteration, "RENAME VALUE %L TO %L", present.items[i], wanted.items[i]));
        present.items[i] = wanted.items[i];
    }
    for (size_t i = 0; present.count > 0 && i < wanted.count; i++)
        if (!has(&present, wanted.items[i]))
            texts_add(alteration->arena, &alteration->revision->before,
                      alter_type(alteration, "ADD VALUE IF NOT EXISTS %L %s %L", wanted.items[i],
                                 i > 0 ? "AFTER" : "BEFORE", i > 0 ? wanted.items[i - 1] : present.items[0]));
    return true;
}

static AttributeList parse_attributes(Token opening, Arena *arena)
{
    AttributeList list = {0};
    Token token = token_next(opening);
    while (token.kind != TOKEN_END && !token_is(token, ")")) {
        const Token type = token_next(token);
        texts_add(arena, &list.names, token_value(token, arena));
        for (token = type; token.kind != TOKEN_END && !token_is(token, ",") && !token_is(token, ")");)
            token = token_next(token_is(token, "(") ? token_closing(token) : token);
        texts_add(arena, &list.types, token_span(type, token, arena));
        token = token_is(token, ",") ? token_next(token) : token;
    }
    return list;
}

static bool same_type(const char *present, const char *wanted)
{
    return text_starts(wanted, present) &&
           (!wanted[strlen(present)] || text_starts(wanted + strlen(present), " COLLATE "));
}

/* Attributes get temporary names first, since two may have swapped theirs. */
static void rename_attributes(const TypeAlteration *alteration, const TextList *present,
                              const TextList *wanted)
{
    for (size_t i = 0; i < present->count; i++) {
        if (text_equal(present->items[i], wanted->items[i]) || !has(wanted, present->items[i]))
            continue;
        const char *temporary = arena_format(alteration->arena, TEMPORARY_PREFIX "%zu", i);
        add_step(alteration,
                 alter_type(alteration, "RENAME ATTRIBUTE %I TO %I", present->items[i], temporary));
        present->items[i] = temporary;
    }
    for (size_t i = 0; i < present->count; i++)
        if (!text_equal(present->items[i], wanted->items[i]))
            add_step(alteration, alter_type(alteration, "RENAME ATTRIBUTE %I TO %I", present->items[i],
                                            wanted->items[i]));
}

/* A value's text gives its attributes by position, and a new one can only come last. */
static void replace_attributes(const TypeAlteration *alteration, const AttributeList *present,
                               const AttributeList *wanted)
{
    size_t kept = 0;
    for (size_t i = 0; i < present->names.count; i++) {
        if (kept < wanted->names.count && text_equal(present->names.items[i], wanted->names.items[kept]) &&
            same_type(present->types.items[i], wanted->types.items[kept]))
            kept++;
        else
            add_step(alteration, alter_type(alteration, "DROP ATTRIBUTE %I", present->names.items[i]));
    }
    for (size_t i = kept; i < wanted->names.count; i++)
        add_step(alteration, alter_type(alteration, "ADD ATTRIBUTE %I %s", wanted->names.items[i],
                                        wanted->types.items[i]));
}

/* A target table keeps a column that its source has dropped, so its row type cannot parse the new values. */
static bool check_row_type(const TypeAlteration *alteration, const TextList *present, const TextList *wanted)
{
    for (size_t i = 0; present->count > wanted->count && i < present->count; i++) {
        if (has(wanted, present->items[i]))
            continue;
        error_set(alteration->error, MSG_TARGET_NOT_ALTERED,
                  "a column has the row type of the table %s, whose column %s is gone at the source,"
                  " and dpr drops no column",
                  alteration->type->name, present->items[i]);
        return FAIL_ADVISING(
            alteration->error, "As its owner, run: dpr sql %s %s",
            text_shell_word(alteration->arena, alteration->session->address.label),
            text_shell_word(alteration->arena, session_format(alteration->session, alteration->arena,
                                                              "ALTER TABLE %s DROP COLUMN %I",
                                                              alteration->type->name, present->items[i])));
    }
    return true;
}

static bool alter_composite(const TypeAlteration *alteration, Token opening)
{
    enum {
        NAME,
        TYPE,
        IS_TABLE
    };
    Rows rows;
    if (!session_query(alteration->session, alteration->arena, &rows, alteration->error,
                       "SELECT attname, format_type(atttypid, atttypmod), relkind <> 'c' FROM pg_class AS c"
                       " JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
                       " WHERE reltype = to_regtype(%L) ORDER BY attnum",
                       alteration->type->name))
        return false;
    if (rows.count == 0)
        return true;
    const AttributeList present = {column_of(&rows, NAME, alteration->arena),
                                   column_of(&rows, TYPE, alteration->arena)};
    const AttributeList wanted = parse_attributes(opening, alteration->arena);
    if (rows_flag(&rows, 0, IS_TABLE))
        return check_row_type(alteration, &present.names, &wanted.names);
    bool renames = alteration->only_renamed && present.names.count == wanted.names.count;
    for (size_t i = 0; renames && i < present.names.count; i++)
        renames = same_type(present.types.items[i], wanted.types.items[i]) ||
                  text_equal(present.names.items[i], wanted.names.items[i]);
    if (renames)
        rename_attributes(alteration, &present.names, &wanted.names);
    else
        replace_attributes(alteration, &present, &wanted);
    return true;
}

bool postgresql_domain_is_not_null(const Definition *type)
{
    for (Token token = token_first(type->sql, TOKENS_DOLLARS); token.kind != TOKEN_END;
         token = token_next(token_is(token, "(") ? token_closing(token) : token))
        if (token_is(token, "NOT") && token_is(token_next(token), "NULL"))
            return true;
    return false;
}

/* On PostgreSQL 13, a session goes on enforcing a dropped NOT NULL for the domains that are based on this
 * one, until some constraint changes. */
const char *postgresql_drop_domain_not_null(const Session *session, const char *domain, Arena *arena)
{
    return session_format(
        session, arena, "DO %L",
        arena_format(arena,
                     "BEGIN ALTER DOMAIN %s DROP NOT NULL;"
                     " ALTER DOMAIN %s ADD CONSTRAINT dpr_invalidate CHECK (true) NOT VALID;"
                     " ALTER DOMAIN %s DROP CONSTRAINT dpr_invalidate; END",
                     domain, domain, domain));
}

/* Like a table, a domain loses the constraints that were dropped at the source, and gains none. */
static bool alter_domain(const TypeAlteration *alteration)
{
    enum {
        NOT_NULL,
        NAME,
        CLAUSE
    };
    Rows rows;
    if (!session_query(alteration->session, alteration->arena, &rows, alteration->error,
                       "SELECT typnotnull, conname, format(' CONSTRAINT %%I %%s', coalesce(conname, ''),"
                       " pg_get_constraintdef(k.oid))"
                       " FROM pg_type AS t LEFT JOIN pg_constraint AS k ON contypid = t.oid AND contype = 'c'"
                       " WHERE t.oid = to_regtype(%L) AND typtype = 'd' ORDER BY conname",
                       alteration->type->name))
        return false;
    if (rows.count > 0 && rows_flag(&rows, 0, NOT_NULL) && !postgresql_domain_is_not_null(alteration->type))
        add_step(alteration, postgresql_drop_domain_not_null(alteration->session, alteration->type->name,
                                                             alteration->arena));
    for (size_t i = 0; i < rows.count; i++)
        if (rows_text(&rows, i, NAME) && !strstr(alteration->type->sql, rows_text(&rows, i, CLAUSE)))
            add_step(alteration, session_format(alteration->session, alteration->arena,
                                                "ALTER DOMAIN %s DROP CONSTRAINT %I", alteration->type->name,
                                                rows_text(&rows, i, NAME)));
    return true;
}

bool postgresql_alter_type(Session *session, const Table *revised, const Definition *type, Arena *arena,
                           Revision *revision, Error *error)
{
    const TypeAlteration alteration = {session,
                                       type,
                                       has(&revised->changed_types, type->name),
                                       has(&revised->renamed_types, type->name),
                                       arena,
                                       revision,
                                       error};
    const Token kind = token_next(token_first(type->sql, TOKENS_DOLLARS));
    Token token = kind;
    while (token.kind != TOKEN_END && !token_is(token, "AS"))
        token = token_next(token);
    token = token_next(token);
    if (token_is(kind, "DOMAIN"))
        return !alteration.changed || alter_domain(&alteration);
    if (token_is(token, "ENUM"))
        return alter_enum(&alteration, token);
    return !alteration.changed || !token_is(token, "(") || alter_composite(&alteration, token);
}
