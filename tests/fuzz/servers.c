/* URLs, connection strings and dpr.conf. They are only parsed: no server is opened. */
#include "tests/fuzz/fuzz.h"

#include "dialects/products.h"
#include "drivers/address/conf.h"
#include "drivers/address/secrets.h"
#include "drivers/address/url.h"
#include "drivers/odbc/text_transport.h"

#include <stdlib.h>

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
    Attributes shown = {0};
    Attributes stored = {0};
    bool dropped = false;
    if (!attributes_parse(text, arena, &typed, error) ||
        !address_remove_secrets(&known_products, &typed, arena, &shown, &dropped, error))
        return;
    assert(attributes_parse(attributes_text(&shown, arena), arena, &stored, error));
    assert(stored.count == shown.count && !attributes_get(&stored, "PWD") &&
           !attributes_get(&stored, "Password"));
    for (size_t i = 0; i < shown.count; i++)
        assert(text_equal(stored.items[i].value, shown.items[i].value));
    assert(address_remove_secrets(&known_products, &stored, arena, &shown, &dropped, error) && !dropped);
}

/* Whatever the form, a name that is accepted leads to itself, and has no password left to drop. */
static void try_address(const char *text, Arena *arena, Error *error)
{
    Address typed;
    Address stored;
    Attributes options;
    if (!products_resolve_address(text, arena, &typed, error) || typed.file)
        return;
    assert(!secrets_appear_in(typed.name));
    if (products_resolve_address(typed.name, arena, &stored, error))
        assert(!stored.password_dropped);
    if (!typed.native && !odbc_connection_string(&typed, OPEN_EXISTING, arena, &options, error))
        assert(error->id == MSG_TLS || error->id == MSG_SERVER_NAME);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Error error = {0};
    Conf conf;
    const char *text = arena_copy(&arena, data, size);
    try_url(text, &arena, &error);
    try_connection_string(text, &arena, &error);
    setenv("DPR_CONF", "/dev/null", 1);
    setenv("DPR_TRANSPORT", size % 2 ? "odbc" : "native", 1);
    try_address(text, &arena, &error);
    assert(!secrets_appear_in(products_hide_secrets(text, &arena)));
    assert(conf_parse("f", (const char *)data, size, &arena, &conf, &error) || error.id == MSG_CONF);
    error_clear(&error);
    arena_free(&arena);
    return 0;
}
