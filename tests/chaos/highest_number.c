/*
 * Makes a faulty build of dpr: on PostgreSQL a change is new only above the highest sequence number that a
 * pass has seen. That loses a transaction which draws its numbers early and commits late, and nothing else.
 */
#include "dialects/session.h"
#include "tests/chaos/wrap.h"

WRAPPED(session_open);

static Dialect dialect;
static CaptureOps capture;

static void add_between(Sql *sql, const char *from_horizon, const char *to_horizon)
{
    postgresql_dialect.capture->add_between(sql, from_horizon, to_horizon);
    sql_add(sql, " AND c.IBMSNAP_INTENTSEQ > (SELECT coalesce(max(IBMSNAP_LAST_INTENTSEQ), 0) FROM %C)",
            "IBMSNAP_UOW");
}

__attribute__((constructor)) static void copy_dialect(void)
{
    capture = *postgresql_dialect.capture;
    capture.add_between = add_between;
    dialect = postgresql_dialect;
    dialect.capture = &capture;
}

bool __wrap_session_open(const Address *address, OpenMode mode, const Log *log, Session **session,
                         Error *error)
{
    if (!__real_session_open(address, mode, log, session, error))
        return false;
    if ((*session)->dialect == &postgresql_dialect)
        (*session)->dialect = &dialect;
    return true;
}
