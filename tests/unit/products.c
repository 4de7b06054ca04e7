#include "tests/unit/unit.h"

#include "dialects/products.h"

UNIT_TEST(each_product_is_found_by_its_schemes_its_drivers_and_its_name)
{
    for (size_t i = 0; i < known_products.count; i++) {
        const Product *product = known_products.items[i];
        const char *rest = NULL;
        for (const char *const *scheme = product->schemes; *scheme; scheme++) {
            assert_ptr_equal(
                product_of_url(&known_products, arena_format(unit_arena, "%s://h/d", *scheme), &rest),
                product);
            assert_string_equal(rest, "//h/d");
        }
        for (const char *const *library = product->odbc.libraries; *library; library++)
            assert_ptr_equal(product_of_odbc_driver(&known_products,
                                                    arena_format(unit_arena, "/nowhere/%s.so", *library),
                                                    unit_arena),
                             product);
        assert_ptr_equal(products_dialect(product->name), product->dialect);
        assert_true(product->file || product->read_url);
    }
    assert_null(product_of_odbc_driver(&known_products, "/nowhere/other.so", unit_arena)->dialect);
    assert_ptr_equal(products_dialect("Other"), &generic_dialect);
}

UNIT_TEST(each_dialect_has_the_functions_that_its_capabilities_promise)
{
    for (size_t i = 0; i < known_products.count; i++) {
        const Dialect *dialect = known_products.items[i]->dialect;
        assert_non_null(dialect->formats);
        assert_true(!dialect->alters_tables || (dialect->schema->revise && dialect->schema->rename_table));
        assert_true(!dialect->stages_key_cycles || (dialect->rows->stage && dialect->rows->write_staged));
        assert_true(dialect->single_writer || dialect->schema->lock);
    }
}

UNIT_TEST(advice_names_what_all_products_accept)
{
    assert_string_equal(product_describe_schemes(&known_products, unit_arena),
                        "postgresql://, postgres://, mariadb://, mysql:// and sqlite:");
    assert_string_equal(product_describe_password_sources(&known_products, unit_arena),
                        "odbc.ini, the URL, dpr.conf, ~/.pgpass, ~/.my.cnf, PGPASSWORD or MYSQL_PWD");
}
