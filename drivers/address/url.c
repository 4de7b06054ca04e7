#include "drivers/address/url.h"

#include "base/text.h"
#include "drivers/address/secrets.h"

#include <string.h>

typedef struct Span {
    const char *start;
    const char *end;
} Span;

static bool decode(Span span, Arena *arena, const char **text, Error *error)
{
    char *out = arena_bytes(arena, (size_t)(span.end - span.start) + 1);
    *text = span.start < span.end ? out : NULL;
    for (const char *c = span.start; c < span.end; c++, out++) {
        *out = *c;
        if (*c != '%')
            continue;
        if (span.end - c < 3 || !hex_decode(c + 1, 2, out) || *out == '\0')
            return FAIL(error, MSG_SERVER_NAME, "the URL has a %% that starts no escape; write it as %%25");
        c += 2;
    }
    *out = '\0';
    return true;
}

static bool holds(Span span, char mark)
{
    return memchr(span.start, mark, (size_t)(span.end - span.start)) != NULL;
}

/* Returns what follows the first `mark`, and leaves `span` with what precedes it. */
static Span cut(Span *span, char mark)
{
    const char *end = span->end;
    span->end = span->start;
    while (span->end < end && *span->end != mark)
        span->end++;
    return (Span){span->end < end ? span->end + 1 : end, end};
}

static bool fail_on_port(Error *error)
{
    error_set(error, MSG_SERVER_NAME, "the URL's port is not a number, or is the start of a password");
    return FAIL_ADVISING(error, "In a password, write / as %%2F and ? as %%3F. Elsewhere, write @ as %%40.");
}

static bool fail_on_login(Error *error)
{
    error_set(error, MSG_SERVER_NAME,
              "the URL seems to hold a password that no colon sets off from the user");
    return FAIL_ADVISING(error,
                         "Write USER:PASSWORD@HOST. In a name or a password, write / as %%2F, @ as %%40 "
                         "and ; as %%3B.");
}

/* In user:12/34@host the password would pass for a port and a path, and be shown. An @ may stand in the value
 * of a parameter. */
static bool has_cut_password(Span authority)
{
    return holds(authority, ':') && !holds(authority, '@') &&
           authority.end[strcspn(authority.end, "@=")] == '@';
}

/*
 * In user:12@34/56@host/shop the end of the password would pass for a host and a path, and in
 * user/1234@host/shop all of it for a path.
 */
static bool has_password_in_path(Span authority, Span path)
{
    const char *path_end = path.end;
    const Span after_at = cut(&path, '@');
    const bool has_second_host = holds(after_at, '/') || holds(after_at, ':');
    return path.end < path_end && authority.start < authority.end &&
           (has_second_host || !holds(authority, '@'));
}

/* libpq lets a password hold a question mark, as in user:a?b@host. A port is followed by parameters. */
static const char *find_query(const char *authority)
{
    const char *mark = authority + strcspn(authority, "?");
    const char *at = authority + strcspn(authority, "@/");
    const char *colon = authority + strcspn(authority, ":,[");
    const bool in_password = *at == '@' && mark < at && *colon == ':' && colon < mark &&
                             !char_is_digit(colon[1]) && colon + 1 < mark;
    return in_password ? at + strcspn(at, "?") : mark;
}

static bool parse_host(Span host, Arena *arena, Buffer *names, Buffer *ports, Error *error)
{
    Span port = host;
    const char *name = NULL;
    const char *number = NULL;
    if (host.start < host.end && *host.start == '[') {
        host.start++;
        port = cut(&host, ']');
        port = cut(&port, ':');
    } else {
        port = cut(&host, ':');
    }
    if (!decode(host, arena, &name, error) || !decode(port, arena, &number, error))
        return false;
    buffer_add(names, name ? name : "");
    buffer_add(ports, number ? number : "");
    return !number || !number[strspn(number, "0123456789")] || fail_on_port(error);
}

static bool parse_hosts(Span hosts, Arena *arena, Url *url, Error *error)
{
    Buffer names = {0};
    Buffer ports = {0};
    bool ok = true;
    url->hosts = arena_copy(arena, hosts.start, (size_t)(hosts.end - hosts.start));
    url->has_host_list = holds(hosts, ',');
    for (bool more = true; ok && more;) {
        more = holds(hosts, ',');
        const Span rest = cut(&hosts, ',');
        ok = parse_host(hosts, arena, &names, &ports, error);
        buffer_add(&names, more ? "," : "");
        buffer_add(&ports, more ? "," : "");
        hosts = rest;
    }
    const char *host = buffer_finish(&names, arena);
    const char *port = buffer_finish(&ports, arena);
    url->host = *host ? host : NULL;
    url->port = *port ? port : NULL;
    return ok;
}

static bool parse_query(Span query, Arena *arena, Url *url, Buffer *shown, Error *error)
{
    char separator = '?';
    while (query.start < query.end) {
        const Span rest = cut(&query, '&');
        Span name = query;
        const Span given = cut(&name, '=');
        const char *key = NULL;
        const char *value = NULL;
        if (holds(name, '@')) {
            error_set(error, MSG_SERVER_NAME, "the URL has an @ in the name of a parameter");
            return FAIL_ADVISING(error, "In a password, write ? as %%3F.");
        }
        if (!decode(name, arena, &key, error) || !decode(given, arena, &value, error))
            return false;

        if (key && !value && (name.end == query.end || text_equal_fold(key, "sslmode"))) {
            error_set(error, MSG_SERVER_NAME, "a parameter of the URL has no value");
            return FAIL_ADVISING(error, "Write each as key=value. In a password, write & as %%26.");
        }

        if (text_equal_fold(key, "password"))
            url->password = value;
        else if (key && value)
            attributes_set(&url->parameters, arena, key, value);
        if (key && secrets_include_key(key)) {
            url->has_secret = url->has_secret || value;
        } else if (key) {
            buffer_format(shown, "%c%.*s", separator, (int)(query.end - query.start), query.start);
            separator = '&';
        }
        query = rest;
    }
    return true;
}

bool url_parse(const char *text, Arena *arena, Url *url, Error *error)
{
    *url = (Url){0};
    const char *after_scheme = strstr(text, "://") + 3;
    const char *before_query = find_query(after_scheme);
    const Span query = {before_query + (*before_query == '?'), text + strlen(text)};
    Span authority = {after_scheme, before_query};
    const Span path = cut(&authority, '/');
    if (has_cut_password(authority))
        return fail_on_port(error);
    if (has_password_in_path(authority, path))
        return fail_on_login(error);

    Span host = authority;
    for (const char *c = authority.start; c < authority.end; c++)
        if (*c == '@')
            host.start = c + 1;
    Span user = {authority.start, host.start > authority.start ? host.start - 1 : host.start};
    const Span password = cut(&user, ':');

    if (holds(user, ';'))
        return fail_on_login(error);

    /* Without its @, a URL that has no user could look like one with a cut password. */
    const bool needs_at = user.end > user.start || has_cut_password(host) || has_password_in_path(host, path);
    Buffer shown = {0};
    buffer_format(&shown, "%.*s%s%.*s", (int)(user.end - text), text, needs_at ? "@" : "",
                  (int)(before_query - host.start), host.start);
    const bool ok = decode(user, arena, &url->user, error) &&
                    decode(password, arena, &url->password, error) && parse_hosts(host, arena, url, error) &&
                    decode(path, arena, &url->path, error) && parse_query(query, arena, url, &shown, error);
    url->shown = buffer_finish(&shown, arena);
    url->has_secret = url->has_secret || url->password;
    return ok;
}
