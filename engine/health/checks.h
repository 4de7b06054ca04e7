/* The doctor's checks. Each runs as an timed task, adds what it finds, and fails where it cannot go on. */
#ifndef DPR_ENGINE_HEALTH_CHECKS_H
#define DPR_ENGINE_HEALTH_CHECKS_H

#include "catalog/source.h"
#include "dialects/checkup.h"
#include "engine/health/status.h"

/* What the control servers that are examined know. */
typedef struct KnownSets {
    TextList control_ids;
    TextList sets;   /* by set_key_identity() */
    TextList active; /* likewise */
} KnownSets;

typedef struct ServerCase {
    const char *name; /* as it is stored */
    const char *label;
    bool is_named; /* by the user, as a control server */
    bool is_future_source;
    bool is_future_target;
    bool is_needed; /* by a set whose Apply is not known to reach it */
    int64_t most_lag;
    const KnownSets *known;
} ServerCase;

typedef struct SetCase {
    const char *control; /* as it is stored */
    const char *control_label;
    const char *control_id;
    SetReport report;
    int64_t most_lag;
} SetCase;

/* server.c */
MUST_CHECK bool check_server(Context *ctx, const ServerCase *server, Diagnostics *diagnostics, Error *error);
/* Passes on an engine that has no such rights. It also shows that the timed task is getting on. */
MUST_CHECK bool check_table_rights(Session *session, const Name *table, unsigned rights, bool triggers,
                                   Diagnostics *diagnostics, Error *error);

/* capture.c: of a server that has control tables. */
MUST_CHECK bool check_capture(Context *ctx, Session *session, const ServerCase *server,
                              Diagnostics *diagnostics, Error *error);
void note_caveats(const Session *source, Diagnostics *diagnostics);

/* candidates.c: of the tables that are not registered yet. */
MUST_CHECK bool check_capturable(Session *session, const Registrations *registered, Diagnostics *diagnostics,
                                 Error *error);

/* set.c: what the control server alone says, and then all the rest. */
void check_set_record(const SetCase *set, Diagnostics *diagnostics);
MUST_CHECK bool check_set(Context *ctx, const SetCase *set, Diagnostics *diagnostics, Error *error);

#endif
