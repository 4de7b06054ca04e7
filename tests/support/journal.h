/* An application's own record of its writes, against which a history target is checked.
 *
 * A table with a journal has the columns id and version. Each insert and update gives its row a higher
 * version than any before, and no id is used twice. */
#ifndef TESTS_SUPPORT_JOURNAL_H
#define TESTS_SUPPORT_JOURNAL_H

#include "tests/support/database.h"

void journal_create(Db *db);
/* The statement that records a write. The operation is I, U or D, and a delete has the row's last version. */
const char *journal_entry(const char *table, char operation, long long id, long long version);

/* How the history falls short, or NULL. It must have each recorded write once and in order, and its last
 * event for each row must equal that row. Updates that leave the version alone may come in between. */
const char *history_difference(Db *from, const char *table, Db *to, const char *history);

#endif
