/*
 * Acts on a table whose shape has changed (see shape.h). Its capture is reshaped where that keeps all changes
 * (see reshape.h), and otherwise renewed. A renewal discards the pending changes, so each reader finds a gap
 * and loads the table again.
 */
#ifndef DPR_ENGINE_CAPTURE_RENEWAL_H
#define DPR_ENGINE_CAPTURE_RENEWAL_H

#include "engine/capture/source.h"

/* Gives each member its `schema_version`. Sets `rows_changed` where it has written control rows, which must
 * then be read again. */
MUST_CHECK bool renewal_check_members(ChangeSource *changes, bool *rows_changed, Error *error);

/* The same outside a cycle, for these tables or with NULL for all. A load by hand then starts after the gap.
 */
MUST_CHECK bool renewal_renew_stale(Session *source, const NameList *tables, Arena *arena, Error *error);

#endif
