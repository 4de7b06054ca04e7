/*
 * The lease row, which says which process runs a qualifier. Each write is one statement; engine/lease.h has
 * the protocol.
 */
#ifndef DPR_CATALOG_LEASE_H
#define DPR_CATALOG_LEASE_H

#include "catalog/rows.h"
#include "dialects/session.h"

/* `row` becomes NULL where nobody has ever run the qualifier. */
MUST_CHECK bool lease_row_read(Session *server, const char *qualifier, Arena *arena, const LeaseRow **row,
                               Error *error);
MUST_CHECK bool lease_row_is_held_by(Session *server, const char *qualifier, const char *holder, bool *held,
                                     Error *error);
/* Compare-and-set: writes `row` only if the stored row is still `seen`, which is NULL for none. */
MUST_CHECK bool lease_row_replace(Session *server, const LeaseRow *seen, const LeaseRow *row, bool *replaced,
                                  Error *error);

/* These two clear the challenge, and do nothing where the row names another holder. */
MUST_CHECK bool lease_row_write_heartbeat(Session *server, const char *qualifier, const char *holder,
                                          Error *error);
MUST_CHECK bool lease_row_write_release(Session *server, const char *qualifier, const char *holder,
                                        Error *error);
/* Does nothing where the row has a challenge already. */
MUST_CHECK bool lease_row_write_challenge(Session *server, const char *qualifier, const char *challenge,
                                          Error *error);
MUST_CHECK bool lease_row_write_stop(Session *server, const char *qualifier, Error *error);

#endif
