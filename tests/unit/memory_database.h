/* An in-memory SQLite database, for unit tests of code that needs a session. No server or file is involved.
 */
#ifndef TESTS_UNIT_MEMORY_DATABASE_H
#define TESTS_UNIT_MEMORY_DATABASE_H

#include "tests/unit/unit.h"

#include "engine/mapping/mapping.h"

/* Fails the test with the message in unit_error, unless the call succeeds. */
#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if (!(call))                                                                                         \
            fail_msg("%s: %s", #call, unit_error->text.data);                                                \
    } while (0)

/* An empty database, which the caller closes with session_close(). */
Session *memory_database_open(void);
/* The same with dpr's control tables, all of them empty. */
Session *memory_database_with_catalog(void);
const Table *memory_database_describe(Session *session, const char *table);
/* A bound mapping of all the table's columns to the same table. `key` is a column, or NULL for none. */
Mapping *memory_database_map(Session *session, const char *table, const char *key);

#endif
