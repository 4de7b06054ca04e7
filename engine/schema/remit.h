/* What 'dpr replicate' was asked for, kept with its set so that any Apply can go on in the same way. */
#ifndef DPR_ENGINE_SCHEMA_REMIT_H
#define DPR_ENGINE_SCHEMA_REMIT_H

#include "engine/load/routes.h"
#include "engine/subscription.h"

/* One command's choice of tables. A set has one for each list of tables that it was given. */
typedef struct Mandate {
    Choice choice;
    Structure structure;
    bool history;
    bool data_only;
} Mandate;

typedef enum Note {
    NOTE_FORMER,   /* a source table that was dropped or renamed, and that a command may still name */
    NOTE_MOVED,    /* the new name of one, whose target may have kept the old */
    NOTE_LEFT,     /* a target whose source was dropped. Its rows may be replaced when that is back */
    NOTE_WITHHELD, /* a source table whose member was removed by hand */
    NOTES
} Note;

typedef struct Remit {
    Mandate *items;
    size_t count;
    NameList notes[NOTES];
} Remit;

MUST_CHECK bool remit_read(const Subscription *subscription, Arena *arena, Remit *remit, Error *error);
/* These two lock the set's row, in a transaction that may be the caller's. The first replaces all mandates,
 * and keeps the notes. */
MUST_CHECK bool remit_store(const Subscription *subscription, const Mandate *mandates, size_t count,
                            Error *error);
MUST_CHECK bool remit_note(const Subscription *subscription, Note note, const Name *table, bool holds,
                           Error *error);
/* For a member that is removed by hand, so that Apply does not take its table for a new one. */
MUST_CHECK bool remit_withhold(const Subscription *subscription, const Member *member, Error *error);

/* Puts the mandate in the place of the one with the same tables. Returns whether that has changed anything.
 */
bool remit_amend(Remit *remit, const Mandate *mandate, Arena *arena);
bool remit_has_note(const Remit *remit, Note note, const Name *table);

/* The entry of the list of tables, as in TABLE=NEWNAME, that names this one and is no glob; or NULL. */
const char *remit_find_entry(const Session *source, const TextList *tables, const Name *table, Arena *arena);
/* The newest mandate that takes the table; or NULL. `elsewhere` says that it is in another database. */
const Mandate *remit_find(const Remit *remit, const Subscription *subscription, const Name *table,
                          bool elsewhere, Arena *arena);
/* As routes_choose(), for one table that the mandate takes. */
MUST_CHECK bool remit_route(const Mandate *mandate, const Subscription *subscription, const Name *table,
                            Arena *arena, RouteList *routes, Error *error);
/* The mandate's casts, of which none need be for these tables. */
void remit_cast(const Mandate *mandate, const Session *source, const RouteList *routes, Arena *arena);

#endif
