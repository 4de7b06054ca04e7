#include "drivers/libpq/settings.h"

#include "base/text.h"
#include "drivers/address/secrets.h"
#include "drivers/address/timeouts.h"
#include "drivers/address/tls.h"

#ifdef HAVE_LIBPQ

#include <libpq-fe.h>
#include <string.h>

static void add_escaped(Buffer *out, const char *before, const char *text)
{
    buffer_add(out, before);
    for (const char *c = text; *c; c++)
        buffer_format(out, char_is_word(*c) ? "%c" : "%%%02X", (unsigned char)*c);
}

/* libpq's errors quote the URL, so it gets one without secrets. */
static const char *url_without_secrets(const Url *url, Arena *arena, Attributes *withheld)
{
    Buffer text = {0};
    const char *separator = "?";
    add_escaped(&text, "postgresql://", url->user ? url->user : "");
    buffer_format(&text, "%s%s", url->user ? "@" : "", url->hosts);
    add_escaped(&text, "/", url->path ? url->path : "");
    for (size_t i = 0; i < url->parameters.count; i++) {
        const Attribute *parameter = &url->parameters.items[i];
        if (secrets_include_key(parameter->key) || text_equal_fold(parameter->key, ANSWER_TIMEOUT)) {
            attributes_set(withheld, arena, parameter->key, parameter->value);
            continue;
        }
        add_escaped(&text, separator, parameter->key);
        add_escaped(&text, "=", parameter->value);
        separator = "&";
    }
    return buffer_finish(&text, arena);
}

bool libpq_settings_from_url(const Url *url, Arena *arena, Attributes *settings, Error *error)
{
    char *problem = NULL;
    *settings = (Attributes){0};
    PQconninfoOption *options = PQconninfoParse(url_without_secrets(url, arena, settings), &problem);
    if (!options) {
        const char *text = problem ? text_trim(arena, problem, strlen(problem)) : "out of memory";
        const bool about_tls = text_contains_fold(text, "\"ssl") || text_contains_fold(text, "\"tls");
        PQfreemem(problem);
        error_set(error, about_tls ? MSG_TLS : MSG_SERVER_NAME, "libpq cannot read the URL: %s", text);
        return FAIL_ADVISING(error, "Its parameters are libpq's connection settings, and answer_timeout.");
    }
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (option->val && *option->val)
            attributes_set(settings, arena, arena_text(arena, option->keyword),
                           arena_text(arena, option->val));
    PQconninfoFree(options);
    return true;
}

#else

/* The settings are checked later, by the ODBC driver's own libpq. */
bool libpq_settings_from_url(const Url *url, Arena *arena, Attributes *settings, Error *error)
{
    (void)error;
    const Attribute parts[] = {{.key = "host", .value = url->host},
                               {.key = "port", .value = url->port},
                               {.key = "dbname", .value = url->path},
                               {.key = "user", .value = url->user}};
    *settings = (Attributes){0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].value)
            attributes_set(settings, arena, parts[i].key, parts[i].value);
    for (size_t i = 0; i < url->parameters.count; i++) {
        const Attribute *given = &url->parameters.items[i];
        const bool wants_tls = text_equal(given->key, "ssl") && text_equal(given->value, "true");
        attributes_set(settings, arena, wants_tls ? "sslmode" : given->key,
                       wants_tls ? "require" : given->value);
    }
    return true;
}

#endif

bool libpq_settings_check_tls(const Attributes *settings, Error *error)
{
    static const char *const files[] = {"sslrootcert", "sslcert", "sslcrl", "sslcrldir"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = attributes_get(settings, files[i]);
        if (!text_equal(path, "system") && !tls_check_file(files[i], path, error))
            return false;
    }
    return true;
}
