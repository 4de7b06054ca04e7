/* A server's control tables as a whole: whether it has them, in which format, and under which identity. */
#ifndef DPR_CATALOG_SERVER_H
#define DPR_CATALOG_SERVER_H

#include "catalog/store.h"

enum {
    FORMAT_VERSION = 2
};

/* `server` becomes NULL where there are none. A newer format is refused. */
MUST_CHECK bool catalog_find(Session *session, Arena *arena, const ServerRow **server, Error *error);
/* Creates the control tables that are missing. Call it in a transaction. */
MUST_CHECK bool catalog_create(Session *session, AddedBy added_by, Error *error);
/*
 * Brings the control tables that catalog_find() has found to today's format. It may be repeated after a kill.
 * Until it has run they can be read and written all the same, with NULL in the columns that they lack.
 */
MUST_CHECK bool catalog_upgrade(Session *session, Error *error);
/* Whether any registration, set or progress row is left. */
MUST_CHECK bool catalog_is_used(Session *session, bool *used, Error *error);
MUST_CHECK bool catalog_drop(Session *session, Error *error);

#endif
