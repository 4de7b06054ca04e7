#include "tests/support/test_set.h"

void register_source(const Db *db, const char *table, const char *parameters)
{
    dpr(DONE, "ADDDPRREG", text("SRCTBL(%s) SRCSVR('%s') %s", table, db->name, parameters));
}

const TestSet *test_set_open(const char *name, Db *from, Db *to)
{
    TestSet *test_set = allocate(sizeof *test_set);
    *test_set = (TestSet){text("%sQUAL", name), text("%sSUB", name), from, to};
    dpr(DONE, "ADDDPRSUB",
        text("APYQUAL(%s) SETNAME(%s) CTLSVR('%s') SRCSVR('%s') TGTSVR('%s')", test_set->qualifier,
             test_set->set, to->name, from->name, to->name));
    return test_set;
}

Process *test_set_add(const TestSet *test_set, const char *source_table, const char *target_table,
                      const char *parameters)
{
    return dpr(DONE, "ADDDPRSUBM",
               text("SRCTBL(%s) TGTTBL(%s) APYQUAL(%s) SETNAME(%s) CTLSVR('%s') %s", source_table,
                    target_table, test_set->qualifier, test_set->set, test_set->to->name, parameters));
}

Process *test_set_command(const TestSet *test_set, int status, const char *noun, const char *verb)
{
    return dpr(status, noun, verb, test_set->qualifier, test_set->set, "--control", test_set->to->name);
}

Process *test_set_apply(const TestSet *test_set, int status)
{
    return dpr(status, "apply", test_set->qualifier, "--control", test_set->to->name, "--once");
}

long long test_set_refreshes(const TestSet *test_set)
{
    return number(test_set->to, text("SELECT count(*) FROM {asn}ibmsnap_applytrail"
                                     " WHERE apply_qual = '%s' AND full_refresh = 'Y'",
                                     test_set->qualifier));
}

static void cycle_counting_refreshes(const TestSet *test_set, int expected)
{
    long long before = test_set_refreshes(test_set);
    test_set_apply(test_set, DONE);
    long long found = test_set_refreshes(test_set) - before;
    if (found != expected)
        give_up("the cycle of %s took %lld full refreshes, not %d", test_set->set, found, expected);
}

void test_set_cycle(const TestSet *test_set)
{
    cycle_counting_refreshes(test_set, 0);
}

void test_set_cycle_with_refresh(const TestSet *test_set)
{
    cycle_counting_refreshes(test_set, 1);
}

const char *triggers_on(Db *db, const char *table)
{
    return query(db, text("SELECT name FROM ({triggers}) AS t WHERE owner = '%s'", table));
}

void drop_triggers_on(Db *db, const char *table)
{
    const char *place = db->engine == &postgresql_engine ? text(" ON %s", table) : "";
    for (char *names = text("%s", triggers_on(db, table)); names;)
        sql(db, text("DROP TRIGGER \"%s\"%s", strsep(&names, ";"), place));
}
