/* Puts capture back in order where no cycle of Apply does, so that a load by hand starts after the gap. */
#ifndef DPR_ENGINE_CAPTURE_UPKEEP_H
#define DPR_ENGINE_CAPTURE_UPKEEP_H

#include "catalog/source.h"

/* Renews the registrations whose triggers may have missed changes. With NULL for `tables`, all of them. */
MUST_CHECK bool upkeep_renew(Session *source, const NameList *tables, Arena *arena, Error *error);
/* Brings the server's counters in the stored shapes up to date, for each of these tables that has not changed
 * itself. The ALTERs so far then cast no doubt on the table's next one. */
MUST_CHECK bool upkeep_note_activity(Session *source, const Capture *captures, size_t count, Arena *arena,
                                     Error *error);

#endif
