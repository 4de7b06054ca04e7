/* A registered source as a member sees it: its table, the columns on offer, and where its changes are. */
#ifndef DPR_ENGINE_CAPTURE_SOURCE_TABLE_H
#define DPR_ENGINE_CAPTURE_SOURCE_TABLE_H

#include "catalog/source.h"

typedef enum SourceKind {
    SOURCE_CAPTURED, /* by triggers */
    SOURCE_VIEW,     /* computed again when one of its tables has changed */
    SOURCE_STAGED,   /* a CCD, whose rows are its changes */
    SOURCE_STATIC    /* has no changes, and is only ever loaded */
} SourceKind;

/* Its two control rows. */
typedef struct Registered {
    const Registration *registration;
    const RegistrationExt *extension;
} Registered;

/* What a server's control tables say of it as a source. */
typedef struct Registry {
    Registrations registrations;
    RegistrationExts extensions;
    PruneControls prune_controls;
} Registry;

typedef struct SourceTable {
    Session *session;
    SourceKind kind;
    const Table *table;
    CapturedColumns columns;
    bool before_images; /* members may name them */
    bool condensed;
    Name changes;     /* the change table, or the CCD */
    TextList key;     /* of a CCD, where it is known */
    const char *only; /* a further condition on its captured changes, which are called c; or NULL */
} SourceTable;

/* With the prune controls of one set, or of all where `set` is NULL. */
MUST_CHECK bool registry_read(Session *session, const SetKey *set, Arena *arena, Registry *registry,
                              Error *error);
/* A row that is missing is NULL. */
Registered registry_find(const Registry *registry, const Name *table);

SourceKind registered_kind(Registered origin);
/* Fails with MSG_NOT_REGISTERED. */
MUST_CHECK bool registered_read(Session *session, const Name *table, Arena *arena, Registered *origin,
                                Error *error);

MUST_CHECK bool source_describe(Session *session, Registered origin, Arena *arena, SourceTable *source,
                                Error *error);
/* The same source, with its internal CCD in the place of its change table. */
MUST_CHECK bool source_describe_ccd(const SourceTable *source, Registered origin, Arena *arena,
                                    SourceTable *ccd, Error *error);

/* By its own name, or with `before` by that of its before image. NULL where there is none. */
const CapturedColumn *source_column(const SourceTable *source, const char *name, bool before);

#endif
