/* What the registrations on a target server say about the CCDs that sets fill there. */
#ifndef DPR_CATALOG_STAGING_H
#define DPR_CATALOG_STAGING_H

#include "catalog/source.h"

/* How far a CCD has been filled. */
typedef struct CcdProgress {
    Name ccd;
    const char *fed_by;
    int64_t from; /* where this filling began */
    int64_t synchpoint;
    int64_t synchtime;
    bool broken;    /* it was loaded, or lacks changes before `synchpoint`, so its readers have a gap */
    bool restarted; /* and its numbers may have gone back */
} CcdProgress;

/* The registration of which the table is the source itself, or the internal CCD; NULL where there is none. */
const Registration *staging_find(const Registrations *all, const Name *ccd);
/* Call it in the transaction that writes the rows. */
MUST_CHECK bool staging_publish(Session *target, const Registration *registration, const CcdProgress *filling,
                                Error *error);

/* Has the CCD count as not filled, so that its readers wait. */
MUST_CHECK bool staging_withdraw(Session *target, const Registration *registration, Error *error);

/* Names the member's target as the internal CCD of its source. `key` is a list as in IBMSNAP_REG_EXT. */
MUST_CHECK bool staging_attach(Session *source, const Member *member, const char *key, const char *fed_by,
                               Error *error);
/* Does nothing where the table is no internal CCD. */
MUST_CHECK bool staging_detach(Session *source, const Name *ccd, Error *error);

#endif
