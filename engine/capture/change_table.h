/* The queries that read changes from a table: a change table that triggers fill, or a CCD. */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_TABLE_H
#define DPR_ENGINE_CAPTURE_CHANGE_TABLE_H

#include "dialects/cursor.h"
#include "engine/capture/change.h"

/* Those in the request's range, in no particular order. `condition`, on the change table c, may be NULL. */
MUST_CHECK bool change_table_read(const ChangeRequest *request, const char *condition, ImageVisitor *visit,
                                  void *context, Error *error);
/* All that meet the condition, whether they have been sequenced or not. Their synchpoints read as 0. */
MUST_CHECK bool change_table_read_where(const ChangeRequest *request, const char *condition,
                                        ImageVisitor *visit, void *context, Error *error);
/*
 * For the keys that the range touches: the rows as they are now, and every change since the range began, also
 * those that are not sequenced yet. Earlier changes come twice or never. So the image that comes an odd
 * number of times is the row that its key had at the start of the range, unless a marker comes so too.
 */
MUST_CHECK bool change_table_read_start_rows(const ChangeRequest *request, ImageVisitor *visit, void *context,
                                             Error *error);

/* As SourceOps.find_markers and SourceOps.aggregate. */
MUST_CHECK bool change_table_find_markers(const ChangeRequest *request, bool *truncated, bool *incomplete,
                                          Error *error);
MUST_CHECK bool change_table_aggregate(const ChangeRequest *request, RowVisitor *visit, void *context,
                                       Error *error);

#endif
