#include "engine/sql/naming.h"

#include "drivers/address/secrets.h"

#include <string.h>

enum {
    LONGEST_QUALIFIER = 18
};

/* Reads one part of a name, and returns what follows it. */
static const char *read_part(const char *at, const char *stops, Arena *arena, const char **part, bool *quoted)
{
    const Token token = token_first(at, TOKENS_DOLLARS);
    *quoted = *at == '"' && token.end - at > 2 && token.end[-1] == '"' &&
              (!*token.end || strchr(stops, *token.end));
    const size_t size = *quoted ? (size_t)(token.end - at) : strcspn(at, stops);
    *part = *quoted ? token_value(token, arena) : arena_copy(arena, at, size);
    return at + size;
}

TypedName naming_parse(const char *text, Arena *arena)
{
    TypedName typed = {.text = text};
    const char *rest = read_part(text, "/.", arena, &typed.name.name, &typed.name_quoted);
    if (!*rest)
        return typed;
    typed.name.schema = typed.name.name;
    typed.schema_quoted = typed.name_quoted;
    read_part(rest + 1, "", arena, &typed.name.name, &typed.name_quoted);
    return typed;
}

bool naming_match(const TextList *names, const char *typed, size_t *index, Error *error)
{
    *index = texts_find(names, typed);
    if (*index != NOT_FOUND)
        return true;
    Buffer candidates = {0};
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (text_equal_fold(names->items[i], typed)) {
            buffer_format(&candidates, "%s%s", count++ ? ", " : "", names->items[i]);
            *index = i;
        }
    }
    if (count > 1) {
        error_set(error, MSG_AMBIGUOUS_NAME, "%s could mean any of %s", typed, buffer_text(&candidates));
        error_advise(error, "Type one of them exactly.");
    }
    buffer_free(&candidates);
    return count <= 1;
}

TextList naming_columns_of(const Table *table, Arena *arena)
{
    TextList names = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        texts_add(arena, &names, table->columns.items[i].name);
    return names;
}

const char *naming_column(const Session *session, const char *typed, Arena *arena)
{
    const char *name = NULL;
    bool quoted = false;
    read_part(typed, "", arena, &name, &quoted);
    return quoted ? name : session_fold(session, name, arena);
}

bool naming_match_column(const TextList *names, const char *typed, size_t *index, Error *error)
{
    Arena arena = {0};
    const char *name = NULL;
    bool quoted = false;
    read_part(typed, "", &arena, &name, &quoted);
    const bool ok = naming_match(names, name, index, error);
    arena_free(&arena);
    return ok;
}

bool naming_find_columns(const char *table, const TextList *names, const TextList *typed, Arena *arena,
                         TextList *found, Error *error)
{
    for (size_t i = 0; i < typed->count; i++) {
        size_t index = NOT_FOUND;
        if (!naming_match_column(names, typed->items[i], &index, error))
            return false;
        if (index == NOT_FOUND) {
            error_set(error, MSG_NO_COLUMN, "%s has no column %s to choose", table, typed->items[i]);
            return FAIL_ADVISING(error, "The choice is among %s.", texts_join(arena, names, ", "));
        }
        if (texts_find(found, names->items[index]) != NOT_FOUND) {
            error_set(error, MSG_DUPLICATE_COLUMN, "the column %s of %s is named twice", names->items[index],
                      table);
            return FAIL_ADVISING(error, "Name it once.");
        }
        texts_add(arena, found, names->items[index]);
    }
    return true;
}

static bool has_schemas(const Session *session)
{
    return session->dialect->syntax.has_schemas;
}

/* `schema` becomes NULL if none of the names is in a schema that matches `typed`. */
static bool find_schema(const Session *session, const NameList *names, const char *typed, Arena *arena,
                        const char **schema, Error *error)
{
    *schema = session->default_schema;
    if (!typed || !has_schemas(session))
        return true;
    TextList schemas = {0};
    texts_add(arena, &schemas, session->default_schema);
    for (size_t i = 0; i < names->count; i++)
        if (texts_find(&schemas, names->items[i].schema) == NOT_FOUND)
            texts_add(arena, &schemas, names->items[i].schema);
    size_t index = NOT_FOUND;
    const bool ok = naming_match(&schemas, typed, &index, error);
    *schema = index == NOT_FOUND ? NULL : schemas.items[index];
    return ok;
}

static bool find_in(const Session *session, const NameList *names, const Name *typed, size_t *index,
                    Error *error)
{
    Arena arena = {0};
    const char *schema = NULL;
    TextList tables = {ARENA_ARRAY(&arena, const char *, names->count), names->count};
    bool ok = find_schema(session, names, typed->schema, &arena, &schema, error);
    for (size_t i = 0; i < names->count; i++)
        tables.items[i] = text_equal(names->items[i].schema, schema) ? names->items[i].name : NULL;
    ok = ok && naming_match(&tables, typed->name, index, error);
    arena_free(&arena);
    return ok;
}

bool naming_find(const Session *session, const NameList *names, const TypedName *typed, size_t *index,
                 Error *error)
{
    /* A table's own name may hold a dot or a slash. */
    *index = typed->text ? names_find(names, &(Name){session->default_schema, typed->text}) : NOT_FOUND;
    return *index != NOT_FOUND || find_in(session, names, &typed->name, index, error);
}

bool naming_require(const Session *session, const NameList *names, const TypedName *typed, size_t *index,
                    Error *error)
{
    if (!naming_find(session, names, typed, index, error))
        return false;
    if (*index != NOT_FOUND)
        return true;

    enum {
        MOST_LISTED = 12
    };
    Arena arena = {0};
    TextList listed = {0};
    error_set(error, MSG_NO_TABLE, "%s has no table %s", session->address.label, typed->text);
    for (size_t i = 0; i < names->count; i++) {
        const char *shown = session_show(session, &names->items[i], &arena);
        if (text_equal_fold(names->items[i].name, typed->name.name))
            error_advise(error, "Did you mean %s?", shown);
        if (i <= MOST_LISTED)
            texts_add(&arena, &listed, i < MOST_LISTED ? shown : "...");
    }
    if (names->count > 0)
        error_advise(error, "Its tables are %s.", texts_join(&arena, &listed, ", "));
    arena_free(&arena);
    return FAIL_ADVISING(error, "It has no tables at all; check the server's name.");
}

bool naming_list(Session *session, Arena *arena, NameList *names, Error *error)
{
    Listing listing;
    *names = (NameList){0};
    if (!session->dialect->schema->list(session, arena, &listing, error))
        return false;
    for (size_t i = 0; i < listing.count; i++)
        *LIST_PUSH(arena, *names) = listing.items[i].name;
    return true;
}

bool naming_check_length(const Session *session, const char *what, const char *name, Error *error)
{
    if (*name && strlen(name) <= session->dialect->longest_name)
        return true;
    if (!*name)
        return FAIL(error, MSG_NAME_CLASH, "the %s has an empty name", what);
    error_set(error, MSG_NAME_CLASH, "the %s name %s has %zu bytes, and %s allows %zu", what, name,
              strlen(name), session->address.label, session->dialect->longest_name);
    return FAIL_ADVISING(error, "Choose a shorter name, or leave the table out with --exclude.");
}

bool naming_place(const Session *session, const NameList *existing, const TypedName *typed, Arena *arena,
                  Name *name, Error *error)
{
    size_t index = NOT_FOUND;
    if (!naming_find(session, existing, typed, &index, error))
        return false;
    if (index != NOT_FOUND) {
        *name = existing->items[index];
        return true;
    }

    if (!find_schema(session, existing, typed->name.schema, arena, &name->schema, error))
        return false;
    if (!name->schema)
        name->schema =
            typed->schema_quoted ? typed->name.schema : session_fold(session, typed->name.schema, arena);
    name->name = typed->name_quoted ? typed->name.name : session_fold(session, typed->name.name, arena);
    if (session->lowers_table_names)
        *name = (Name){text_lower(arena, name->schema), text_lower(arena, name->name)};

    const char *own_schema = session->dialect->syntax.control_schema;
    if ((!own_schema || text_equal(name->schema, own_schema)) && text_starts_fold(name->name, "IBMSNAP_")) {
        error_set(error, MSG_NAME_CLASH, "the name %s is kept for dpr's own tables",
                  session_show(session, name, arena));
        return FAIL_ADVISING(error, "Choose another, as in TABLE=NEWNAME.");
    }
    return naming_check_length(session, "schema", name->schema, error) &&
           naming_check_length(session, "table", name->name, error);
}

bool naming_is_system_column(const Session *session, const char *name)
{
    for (const char *const *taken = session->dialect->schema->system_columns; taken && *taken; taken++)
        if (naming_clash(session, *taken, name))
            return true;
    return false;
}

bool naming_check_column(const Session *target, const Name *table, const char *column, const char *name,
                         Error *error)
{
    if (!naming_is_system_column(target, name))
        return true;
    Arena arena = {0};
    error_set(error, MSG_NAME_CLASH, "table %s, column %s: %s keeps the name %s for a system column",
              table->name, column, target->connection.product, name);
    error_advise(error,
                 "Give it another name at the target with --rename TABLE.COLUMN=NAME, as in --rename %s.",
                 text_shell_word(&arena, arena_format(&arena, "%s.%s=%s_", table->name, column, name)));
    arena_free(&arena);
    return false;
}

bool naming_clash(const Session *session, const char *a, const char *b)
{
    return session->dialect->names_ignore_case ? text_equal_fold(a, b) : text_equal(a, b);
}

static bool is_reserved(const Session *session, const NameList *reserved, const Name *name)
{
    for (size_t i = 0; i < reserved->count; i++)
        if (naming_clash(session, reserved->items[i].name, name->name) &&
            text_equal(reserved->items[i].schema, name->schema))
            return true;
    return false;
}

bool naming_invent(Session *session, const char *schema, const char *wanted, size_t spare,
                   const NameList *reserved, Arena *arena, const char **name, Error *error)
{
    bool taken = true;
    for (size_t attempt = 1; taken; attempt++) {
        const char *number = attempt > 1 ? arena_format(arena, "_%zu", attempt) : "";
        const size_t size = utf8_prefix(wanted, session->dialect->longest_name - spare - strlen(number));
        *name = arena_format(arena, "%.*s%s", (int)size, wanted, number);
        const Name candidate = {schema, *name};
        taken = is_reserved(session, reserved, &candidate);
        if (!taken && !session->dialect->schema->exists(session, &candidate, &taken, error))
            return false;
    }
    return true;
}

bool naming_qualifier(const char *what, const char *typed, Arena *arena, const char **name, Error *error)
{
    bool plain = *typed != '\0' && utf8_length(typed, strlen(typed)) <= LONGEST_QUALIFIER;
    for (const char *c = typed; *c; c++)
        plain = plain && (char_is_word(*c) || strchr("$#@.-", *c));
    if (!plain)
        return FAIL(error, MSG_USAGE, "the %s '%s' is not a name: use 1 to %d letters, digits or _ $ # @ . -",
                    what, secrets_excerpt(typed, SIZE_MAX, arena), LONGEST_QUALIFIER);
    *name = text_upper(arena, typed);
    return true;
}
