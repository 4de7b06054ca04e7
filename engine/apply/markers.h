/* The rows of a change table that are no change of one row: truncations, and what a trigger could not record.
 */
#ifndef DPR_ENGINE_APPLY_MARKERS_H
#define DPR_ENGINE_APPLY_MARKERS_H

#include "engine/apply/images.h"

#define NOT_RECORDED "its trigger met a change that it could not record"

/* For a target that needs every change. A gap marker is harmless only where its own transaction then emptied
 * the table. */
MUST_CHECK bool markers_check(const Fetch *fetch, bool *truncated, Error *error);
/* Fails with MSG_GAP, and notes the cause in the transfer. */
bool markers_fail(Transfer *transfer, const char *cause, Error *error);

#endif
