/*
 * The checks of 'dpr doctor'. Each adds what it finds to a list, and fails only if it cannot go on. doctor.c
 * runs them as timed tasks.
 */
#ifndef DPR_ENGINE_HEALTH_CHECKS_H
#define DPR_ENGINE_HEALTH_CHECKS_H

#include "catalog/source.h"
#include "engine/health/status.h"

/* The sets of the control servers that the doctor examines. */
typedef struct KnownSets {
    TextList control_ids;
    TextList sets;   /* by set_key_identity() */
    TextList active; /* the active ones among them */
} KnownSets;

/* A server to check, and what it is used for. */
typedef struct ServerCheck {
    const char *name; /* the name in the control tables */
    const char *label;
    bool is_named; /* the user has named it as a control server */
    bool is_planned_source;
    bool is_planned_target;
    bool is_needed; /* an active set needs it, and no running Apply is known to reach it */
    int64_t max_lag;
    const KnownSets *known;
} ServerCheck;

/* A set to check. */
typedef struct SetCheck {
    const char *control; /* the name in the control tables */
    const char *control_label;
    const char *control_id;
    SetReport report;
    int64_t max_lag;
} SetCheck;

/* check_server.c */

/* Runs all checks of one server, including those of check_source.c. */
MUST_CHECK bool check_server(Context *ctx, const ServerCheck *server, Diagnostics *diagnostics, Error *error);
/*
 * Checks the login's rights on a table, and passes on an engine that has none. It also reports progress,
 * which restarts the task's timeout.
 */
MUST_CHECK bool check_table_rights(Session *session, const Name *table, unsigned rights, bool triggers,
                                   Diagnostics *diagnostics, Error *error);

/* check_source.c */

/* Checks the registrations and the subscribers of a server that has control tables. */
MUST_CHECK bool check_source(Context *ctx, Session *session, const ServerCheck *server,
                             Diagnostics *diagnostics, Error *error);
/* Checks that the tables that are not registered yet could be captured. */
MUST_CHECK bool check_source_tables(Session *session, const Registrations *registered,
                                    Diagnostics *diagnostics, Error *error);

/* check_set.c */

/* Reports what the set's control row says. It opens no server. */
void check_set_row(const SetCheck *set, Diagnostics *diagnostics);
/* Checks the set's backlog, and each member against its source and its target. */
MUST_CHECK bool check_set(Context *ctx, const SetCheck *set, Diagnostics *diagnostics, Error *error);

#endif
