/*
 * dpr grant is refused. Apply needs PROCESS and TRIGGER here, which reach far beyond one qualifier's tables,
 * so it is for an administrator to give them knowingly. Both commands start by listing the users, and get no
 * further.
 */
#include "dialects/rights.h"

#include "dialects/mariadb/mariadb.h"

static bool refuse(Session *session, Arena *arena, TextList *users, Error *error)
{
    (void)arena;
    (void)users;
    error_set(error, MSG_UNSUPPORTED_ENGINE, "%s is a MariaDB server, whose rights dpr does not manage",
              session->address.label);
    return FAIL_ADVISING(error, "Use GRANT and REVOKE; docs/mariadb.md lists the rights that dpr needs.");
}

const RightOps mariadb_rights = {.list_users = refuse};
