#include "dialects/products.h"

static const Product *const products[] = {
#define PRODUCT(name) &name##_product,
#include "dialects/products.def"
#undef PRODUCT
};

const ProductList known_products = {products, COUNT_OF(products)};

const Dialect *products_dialect(const char *reported_name)
{
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (text_equal_fold(products[i]->name, reported_name))
            return products[i]->dialect;
    return &generic_dialect;
}

bool products_resolve_address(const char *typed, Arena *arena, Address *address, Error *error)
{
    return address_parse(&known_products, typed, arena, address, error);
}

const char *products_hide_secrets(const char *name, Arena *arena)
{
    return address_hide_secrets(&known_products, name, arena);
}

void products_check_installation(Diagnostics *diagnostics)
{
    installation_check_drivers(&known_products, diagnostics);
    installation_check_configuration(&known_products, diagnostics);
}
