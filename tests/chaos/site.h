/* One database of a topology. dpr reaches it through a proxy; the writers and the checks reach it directly.
 */
#ifndef TESTS_CHAOS_SITE_H
#define TESTS_CHAOS_SITE_H

#include "tests/chaos/hosts.h"
#include "tests/chaos/proxy.h"
#include "tests/chaos/topology.h"

typedef struct {
    Db db;
    const char *folder; /* its files are beneath it */
    /* These are NULL for a SQLite file. */
    Host *host;
    Proxy *proxy;
    atomic_int *port;
} Site;

/* Creates an empty database, which lasts until the scenario ends. */
Site *site_open(const Topology *topology, Role role, SharedState *shared_state);

/* These reconnect after a lost connection, and start a server that has stopped. The SQL must be idempotent.
 */
const char *site_try(Site *site, const char *statements, const char **rows);
const char *site_sql(Site *site, const char *statements);
long long site_number(Site *site, const char *select);
/* A connection that works now. */
Db *site_db(Site *site);

#endif
