/* A server's control tables as a whole: whether it has them, in which format, and under which identity. */
#ifndef DPR_CATALOG_SERVER_H
#define DPR_CATALOG_SERVER_H

#include "catalog/store.h"

enum {
    FORMAT_VERSION = 1
};

/* `server` becomes NULL where there are none. A newer format is refused. */
MUST_CHECK bool catalog_find(Session *session, Arena *arena, const ServerRow **server, Error *error);
/* Creates those that are missing. Call it in a transaction. */
MUST_CHECK bool catalog_create(Session *session, const char *added_by, Error *error);
/* Whether any registration, set or progress row is left. */
MUST_CHECK bool catalog_is_used(Session *session, bool *used, Error *error);
MUST_CHECK bool catalog_drop(Session *session, Error *error);

#endif
