/* Follows source tables that are renamed, dropped or created. Each step can be taken again after a kill. */
#ifndef DPR_ENGINE_SCHEMA_TABLES_H
#define DPR_ENGINE_SCHEMA_TABLES_H

#include "engine/schema/remit.h"

/* A member whose source is not where it was. */
typedef struct Departure {
    const Member *member;
    Name registered; /* under which its registration stands */
    Name now;        /* without a name where the table is gone */
} Departure;

/* How a set's members differ from the source's tables. */
typedef struct Census {
    Subscription *subscription;
    Arena *arena;
    Remit remit;
    Members members;
    Registrations registrations;
    Listing listing;
    struct {
        Departure *items;
        size_t count;
    } departures;
    NameList arrivals; /* that the remit takes; not looked for while there are departures */
} Census;

/* Writes nothing. */
MUST_CHECK bool census_take(Subscription *subscription, Arena *arena, Census *census, Error *error);
const Mandate *census_find_mandate(const Census *census, const Name *table);
/* A text that stays the same for as long as the findings do. */
const char *census_sign(const Census *census);

/* departures.c: fails with MSG_MEMBER_OUTDATED for a member that dpr does not change by itself. */
MUST_CHECK bool departures_follow(const Census *census, Error *error);
/* For 'dpr member alter': has the member read its source under its new name, if it has one. */
MUST_CHECK bool departures_pursue(Subscription *subscription, const Name *target, Error *error);

/* arrivals.c: a table that cannot be taken is a warning, and holds no other up. `taken` counts the others. */
MUST_CHECK bool arrivals_take(const Census *census, size_t *taken, Error *error);

#endif
