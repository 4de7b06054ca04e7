/* The queries that read changes from a table: a change table that triggers fill, or a CCD. */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_TABLE_H
#define DPR_ENGINE_CAPTURE_CHANGE_TABLE_H

#include "dialects/cursor.h"
#include "engine/capture/source.h"

/*
 * Reads the changes in the request's range, in no particular order. `condition` may be NULL; its change table
 * is aliased c.
 */
MUST_CHECK bool change_table_read(const ChangeRequest *request, const char *condition, ImageVisitor *visit,
                                  void *context, Error *error);
/* Reads all changes that meet the condition, sequenced or not. Their synchpoints read as 0. */
MUST_CHECK bool change_table_read_where(const ChangeRequest *request, const char *condition,
                                        ImageVisitor *visit, void *context, Error *error);
/*
 * Finds the row that each key of the range had at the range's start.
 *
 * It visits the current rows of those keys, and every change since the range began, sequenced or not. Earlier
 * changes come twice or never. So the image that comes an odd number of times is the start row, unless a
 * marker also comes an odd number of times.
 */
MUST_CHECK bool change_table_read_start_rows(const ChangeRequest *request, ImageVisitor *visit, void *context,
                                             Error *error);

/*
 * For a source with one writer. For the keys of the range, visits the changes after this sequence number, and
 * the current rows, which have the synchpoint PRESENT_ROW_UNIT.
 */
enum {
    PRESENT_ROW_UNIT = 1
};
MUST_CHECK bool change_table_read_later(const ChangeRequest *request, int64_t sequence, ImageVisitor *visit,
                                        void *context, Error *error);

/* As SourceOps.find_markers and SourceOps.aggregate. */
MUST_CHECK bool change_table_find_markers(const ChangeRequest *request, bool *truncated, bool *incomplete,
                                          Error *error);
MUST_CHECK bool change_table_aggregate(const ChangeRequest *request, RowVisitor *visit, void *context,
                                       Error *error);

#endif
