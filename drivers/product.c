#include "drivers/product.h"

#include "drivers/address/odbc_ini.h"

#include <string.h>

static bool uses_library(const char *driver, const char *library, Arena *arena)
{
    const char *file = odbc_ini_driver_setting(driver, "Driver", arena);
    return strstr(file ? file : driver, library) != NULL;
}

const Product *product_of_odbc_driver(const ProductList *products, const char *driver, Arena *arena)
{
    static const Product unknown = {.name = "this database", .odbc.package = "the driver's package"};
    for (size_t i = 0; i < products->count; i++)
        for (const char *const *library = products->items[i]->odbc.libraries; *library; library++)
            if (uses_library(driver, *library, arena))
                return products->items[i];
    return &unknown;
}

const char *product_installed_odbc_driver(const Product *product, Arena *arena)
{
    const TextList drivers = odbc_ini_drivers(arena);
    for (const char *const *library = product->odbc.libraries; *library; library++)
        for (size_t i = 0; i < drivers.count; i++)
            if (uses_library(drivers.items[i], *library, arena))
                return drivers.items[i];
    return NULL;
}

/* A file's URL needs no slashes after the colon. */
static const char *scheme_ending(const Product *product)
{
    return product->file ? ":" : "://";
}

const Product *product_of_url(const ProductList *products, const char *url, const char **rest)
{
    for (size_t i = 0; i < products->count; i++) {
        const Product *product = products->items[i];
        for (const char *const *scheme = product->schemes; *scheme; scheme++) {
            if (text_starts_fold(url, *scheme) &&
                text_starts(url + strlen(*scheme), scheme_ending(product))) {
                *rest = url + strlen(*scheme) + 1;
                return product;
            }
        }
    }
    return NULL;
}

const Product *product_of_extension(const ProductList *products, const char *path)
{
    for (size_t i = 0; i < products->count; i++) {
        const FileOps *file = products->items[i]->file;
        for (size_t e = 0; file && file->extensions[e]; e++)
            if (text_ends_fold(path, file->extensions[e]))
                return products->items[i];
    }
    return NULL;
}

static const Product *first_of_kind(const ProductList *products, bool is_file)
{
    size_t i = 0;
    while (i + 1 < products->count && (products->items[i]->file != NULL) != is_file)
        i++;
    return products->items[i];
}

const Product *product_default_file(const ProductList *products)
{
    return first_of_kind(products, true);
}

const Product *product_default_server(const ProductList *products)
{
    return first_of_kind(products, false);
}

static const char *enumerate(const TextList *list, const char *conjunction, Arena *arena)
{
    Buffer text = {0};
    for (size_t i = 0; i < list->count; i++) {
        buffer_separate(&text, i + 1 < list->count ? ", " : conjunction);
        buffer_add(&text, list->items[i]);
    }
    return buffer_finish(&text, arena);
}

static void add_schemes(const ProductList *products, bool of_files, Arena *arena, TextList *schemes)
{
    for (size_t i = 0; i < products->count; i++) {
        const Product *product = products->items[i];
        for (size_t s = 0; (product->file != NULL) == of_files && product->schemes[s]; s++)
            texts_add(arena, schemes,
                      arena_format(arena, "%s%s", product->schemes[s], scheme_ending(product)));
    }
}

const char *product_describe_schemes(const ProductList *products, Arena *arena)
{
    TextList schemes = {0};
    add_schemes(products, false, arena, &schemes);
    add_schemes(products, true, arena, &schemes);
    return enumerate(&schemes, " and ", arena);
}

const char *product_describe_password_sources(const ProductList *products, Arena *arena)
{
    static const char *const common[] = {"odbc.ini", "the URL", "dpr.conf"};
    TextList sources = {0};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        texts_add(arena, &sources, common[i]);
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i]->password_file)
            texts_add(arena, &sources, products->items[i]->password_file);
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i]->password_variable)
            texts_add(arena, &sources, products->items[i]->password_variable);
    return enumerate(&sources, " or ", arena);
}
