/* Chooses the capture method of a set, by the registrations of its members. A new method is one line in
 * methods.c. */
#ifndef DPR_ENGINE_CAPTURE_METHODS_H
#define DPR_ENGINE_CAPTURE_METHODS_H

#include "engine/capture/source.h"

typedef struct SourceRequest {
    const Subscription *subscription; /* with its source open */
    const Members *members;
    const ProgressRow *progress; /* to be checked against the source's history; or NULL */
    bool may_restart;            /* a source that was restored or replaced is no error */
    bool two_way;
    const SourceState *earlier; /* if it was opened before in this cycle; it knows why capture was renewed */
    bool continuous;            /* the set keeps running after this cycle */
} SourceRequest;

/*
 * Makes all that has been committed at the source readable, and renews the capture of any table that has
 * changed in a way that capture could not follow. Both may write to the source.
 */
MUST_CHECK bool source_open(const SourceRequest *request, Arena *arena, ChangeSource *source, Error *error);

/* In a read transaction on the source's session: fails as ERROR_BUSY if a table was altered since
 * source_open(). */
MUST_CHECK bool source_require_unaltered(const ChangeSource *source, Error *error);

#endif
