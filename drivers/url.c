#include "drivers/url.h"

#include "base/text.h"
#include "drivers/secrets.h"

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

/* In user:12/34@host the password would pass for a port and a path, and be shown. An @ may stand in the value
 * of a parameter. */
static bool has_cut_password(Span authority)
{
    const size_t size = (size_t)(authority.end - authority.start);
    return memchr(authority.start, ':', size) && !memchr(authority.start, '@', size) &&
           authority.end[strcspn(authority.end, "@=")] == '@';
}

/* In user:12@34/56@host/shop the end of the password would pass for a host and a path. */
static bool has_second_host(Span authority, Span path)
{
    const Span after_at = cut(&path, '@');
    const size_t size = (size_t)(after_at.end - after_at.start);
    return memchr(authority.start, ':', (size_t)(authority.end - authority.start)) &&
           (memchr(after_at.start, '/', size) || memchr(after_at.start, ':', size));
}

static bool parse_host(Span host, Arena *arena, Url *url, Error *error)
{
    Span port = host;
    if (host.start < host.end && *host.start == '[') {
        host.start++;
        port = cut(&host, ']');
        port = cut(&port, ':');
    } else {
        port = cut(&host, ':');
    }
    if (!decode(host, arena, &url->host, error) || !decode(port, arena, &url->port, error))
        return false;
    return !url->port || !url->port[strspn(url->port, "0123456789")] || fail_on_port(error);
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
        if (memchr(name.start, '@', (size_t)(name.end - name.start))) {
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
    Span authority = {after_scheme, text + strlen(text)};
    const Span query = cut(&authority, '?');
    const char *before_query = authority.end;
    const Span path = cut(&authority, '/');
    if (has_cut_password(authority) || has_second_host(authority, path))
        return fail_on_port(error);

    Span host = authority;
    for (const char *c = authority.start; c < authority.end; c++)
        if (*c == '@')
            host.start = c + 1;
    Span user = {authority.start, host.start > authority.start ? host.start - 1 : host.start};
    const Span password = cut(&user, ':');

    /* Without its @, a URL that has no user could look like one with a cut password. */
    const bool needs_at = user.end > user.start || has_cut_password(host);
    Buffer shown = {0};
    buffer_format(&shown, "%.*s%s%.*s", (int)(user.end - text), text, needs_at ? "@" : "",
                  (int)(before_query - host.start), host.start);
    const bool ok = decode(user, arena, &url->user, error) &&
                    decode(password, arena, &url->password, error) && parse_host(host, arena, url, error) &&
                    decode(path, arena, &url->path, error) && parse_query(query, arena, url, &shown, error);
    url->shown = buffer_finish(&shown, arena);
    url->has_secret = url->has_secret || url->password;
    return ok;
}
