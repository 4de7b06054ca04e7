#include "tests/support/route.h"

void register_source(const Db *db, const char *table, const char *parameters)
{
    dpr(DONE, "ADDDPRREG", text("SRCTBL(%s) SRCSVR('%s') %s", table, db->name, parameters));
}

const Route *route_open(const char *name, Db *from, Db *to)
{
    Route *route = allocate(sizeof *route);
    *route = (Route){text("%sQUAL", name), text("%sSUB", name), from, to};
    dpr(DONE, "ADDDPRSUB",
        text("APYQUAL(%s) SETNAME(%s) CTLSVR('%s') SRCSVR('%s') TGTSVR('%s')", route->qualifier, route->set,
             to->name, from->name, to->name));
    return route;
}

Process *route_add(const Route *route, const char *source_table, const char *target_table,
                   const char *parameters)
{
    return dpr(DONE, "ADDDPRSUBM",
               text("SRCTBL(%s) TGTTBL(%s) APYQUAL(%s) SETNAME(%s) CTLSVR('%s') %s", source_table,
                    target_table, route->qualifier, route->set, route->to->name, parameters));
}

Process *route_command(const Route *route, int status, const char *noun, const char *verb)
{
    return dpr(status, noun, verb, route->qualifier, route->set, "--control", route->to->name);
}

Process *route_apply(const Route *route, int status)
{
    return dpr(status, "apply", route->qualifier, "--control", route->to->name, "--once");
}

long long route_refreshes(const Route *route)
{
    return number(route->to, text("SELECT count(*) FROM {asn}ibmsnap_applytrail"
                                  " WHERE apply_qual = '%s' AND full_refresh = 'Y'",
                                  route->qualifier));
}

static void cycle_counting_refreshes(const Route *route, int expected)
{
    long long before = route_refreshes(route);
    route_apply(route, DONE);
    long long found = route_refreshes(route) - before;
    if (found != expected)
        give_up("the cycle of %s took %lld full refreshes, not %d", route->set, found, expected);
}

void route_cycle(const Route *route)
{
    cycle_counting_refreshes(route, 0);
}

void route_cycle_with_refresh(const Route *route)
{
    cycle_counting_refreshes(route, 1);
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
