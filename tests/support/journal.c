#include "tests/support/journal.h"

#include "tests/support/columns.h"

#define IN_ORDER "OVER (PARTITION BY id ORDER BY ibmsnap_commitseq, ibmsnap_intentseq)"

void journal_create(Db *db)
{
    sql(db, "CREATE TABLE journal (name varchar(20), op varchar(1), id integer, version integer)");
}

const char *journal_entry(const char *table, char operation, long long id, long long version)
{
    return text("INSERT INTO journal VALUES ('%s', '%c', %lld, %lld)", table, operation, id, version);
}

const char *history_difference(Db *from, const char *table, Db *to, const char *history)
{
    const char *events = text("(SELECT h.*, lag(version) " IN_ORDER " AS previous, lead(id) " IN_ORDER
                              " AS later FROM \"%s\" AS h) AS t",
                              history);
    const char *found = rows_difference(
        from, text("SELECT id, version, op FROM journal WHERE name = '%s'", table), to,
        text("SELECT id, version, CASE WHEN version < previous THEN 'out of order' ELSE ibmsnap_operation END"
             " FROM %s WHERE ibmsnap_operation <> 'U' OR previous IS NULL OR version <> previous",
             events));
    if (found)
        return text("the history has other events than the journal: %s", found);
    const char *columns = column_list(from, table);
    found = rows_difference(
        from, text("SELECT %s FROM \"%s\" AS t", columns, table), to,
        text("SELECT %s FROM %s WHERE later IS NULL AND ibmsnap_operation <> 'D'", columns, events));
    return found ? text("the history ends with other rows than the table has: %s", found) : NULL;
}
