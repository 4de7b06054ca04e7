/*
 * The privileges of a login or a role. No function reports them, and information_schema omits those that come
 * through roles, so this parses SHOW GRANTS.
 */
#include "dialects/mariadb/mariadb.h"

#include <fnmatch.h>
#include <string.h>

/* Moves past a * or a quoted name. False for anything else, such as FUNCTION. */
static bool read_part(const char **text, Arena *arena, const char **name)
{
    const char quote = *(*text)++;
    Buffer part = {0};
    *name = NULL;
    if (quote != '"' && quote != '`')
        return quote == '*';
    for (; **text && !(**text == quote && *++*text != quote); ++*text)
        buffer_add_char(&part, **text);
    *name = buffer_finish(&part, arena);
    return true;
}

static bool parse_grant(const char *line, Arena *arena, Grant *grant)
{
    static const char verb[] = "GRANT ";
    static const char on[] = " ON ";
    const char *rest = strstr(line, on);
    if (!text_starts(line, verb) || !rest)
        return false;
    grant->privileges =
        arena_format(arena, ", %.*s,", (int)(rest - line) - (int)strlen(verb), line + strlen(verb));
    grant->grantable = strstr(rest, " WITH GRANT OPTION") != NULL;
    rest += strlen(on);
    return read_part(&rest, arena, &grant->on.schema) && *rest++ == '.' &&
           read_part(&rest, arena, &grant->on.name);
}

bool mariadb_read_grants(Session *session, bool of_role, Arena *arena, Grants *grants, Error *error)
{
    Rows lines;
    *grants = (Grants){0};
    if (!session_query(session, arena, &lines, error, "SHOW GRANTS%s", of_role ? " FOR CURRENT_ROLE" : ""))
        return false;
    for (size_t i = 0; i < lines.count; i++) {
        Grant grant;
        if (parse_grant(rows_text(&lines, i, 0), arena, &grant))
            *LIST_PUSH(arena, *grants) = grant;
    }
    return true;
}

static bool is_like(const char *name, const char *pattern)
{
    Buffer glob = {0};
    for (const char *c = pattern; *c; c++) {
        if (*c == '%' || *c == '_') {
            buffer_add_char(&glob, *c == '%' ? '*' : '?');
            continue;
        }
        c += *c == '\\' && c[1];
        buffer_format(&glob, "\\%c", *c);
    }
    const bool matches = fnmatch(buffer_text(&glob), name, 0) == 0;
    buffer_free(&glob);
    return matches;
}

static bool lists(const Grant *grant, const char *privilege)
{
    const size_t size = strlen(privilege);
    for (const char *at = grant->privileges; (at = strstr(at, ", ")); at++)
        if (strncmp(at + 2, privilege, size) == 0 && at[2 + size] == ',')
            return true;
    return false;
}

bool mariadb_has_privilege(const Grants *grants, const char *privilege, const Name *object)
{
    for (size_t i = 0; i < grants->count; i++) {
        const Grant *grant = &grants->items[i];
        const bool covers = !grant->on.schema ||
                            (grant->on.name ? name_equal(&grant->on, object)
                                            : object->schema && is_like(object->schema, grant->on.schema));
        if (covers && (text_equal(privilege, MARIADB_GRANT_OPTION)
                           ? grant->grantable
                           : lists(grant, privilege) || lists(grant, "ALL PRIVILEGES")))
            return true;
    }
    return false;
}
