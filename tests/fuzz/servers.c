/* URLs, connection strings and dpr.conf. They are only parsed: nothing is opened. */
#include "tests/fuzz/fuzz.h"

#include "drivers/conf.h"
#include "drivers/url.h"

/* What is stored of a URL finds the same server again, and has no password. */
static void try_url(const char *text, Arena *arena, Error *error)
{
    Url url;
    Url stored;
    if (!strstr(text, "://") || !url_parse(text, arena, &url, error))
        return;
    assert(url_parse(url.shown, arena, &stored, error));
    assert(!stored.password);
    assert(text_equal(stored.user, url.user) && text_equal(stored.host, url.host) &&
           text_equal(stored.port, url.port) && text_equal(stored.path, url.path));
}

static void try_connection_string(const char *text, Arena *arena, Error *error)
{
    Attributes typed = {0};
    Attributes stored = {0};
    if (!attributes_parse(text, arena, &typed, error))
        return;
    const Attributes shown = attributes_public(&typed, arena);
    assert(attributes_parse(attributes_text(&shown, arena), arena, &stored, error));
    assert(stored.count == shown.count && !attributes_get(&stored, "PWD") &&
           !attributes_get(&stored, "Password"));
    for (size_t i = 0; i < shown.count; i++)
        assert(text_equal(stored.items[i].value, shown.items[i].value));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Error error = {0};
    Conf conf;
    const char *text = arena_copy(&arena, data, size);
    try_url(text, &arena, &error);
    try_connection_string(text, &arena, &error);
    assert(conf_parse("f", (const char *)data, size, &arena, &conf, &error) || error.id == MSG_CONF);
    error_clear(&error);
    arena_free(&arena);
    return 0;
}
