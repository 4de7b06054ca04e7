#include "tests/unit/memory_database.h"

#include "catalog/server.h"

/* A dry run opens a file that does not exist as an empty database in memory. */
Session *memory_database_open(void)
{
    static const Log silent;
    Address address;
    Session *session = NULL;
    assert_ok(products_resolve_address("./no-such-file.db", unit_arena, &address, unit_error));
    assert_ok(session_open(&address, OPEN_OR_PRETEND, &silent, &session, unit_error));
    return session;
}

Session *memory_database_with_catalog(void)
{
    Session *session = memory_database_open();
    assert_ok(session_begin(session, ACCESS_WRITE, unit_error));
    assert_ok(session_end(session, catalog_create(session, ADDED_BY_ADMIN, unit_error), unit_error));
    return session;
}

const Table *memory_database_describe(Session *session, const char *table)
{
    Table *described = NULL;
    assert_ok(session_describe(session, &(Name){session->default_schema, table}, unit_arena, &described,
                               unit_error));
    return described;
}

Mapping *memory_database_map(Session *session, const char *table, const char *key)
{
    const Table *described = memory_database_describe(session, table);
    Mapping *mapping = ARENA_NEW(unit_arena, Mapping);
    *mapping = mapping_make(session, described, session, described->name, unit_arena);
    mapping_add_columns(mapping, &(TextList){0}, false, unit_arena);
    mapping_set_key(mapping, &(TextList){&key, key ? 1 : 0});
    assert_ok(mapping_bind(mapping, described, unit_arena, unit_error));
    return mapping;
}
