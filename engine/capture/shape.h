/*
 * Notices what triggers cannot: that they were dropped, disabled or outgrown, or that rows changed behind
 * their back. A registration stores the shape that its table had when the triggers were made, as one hash for
 * each ShapePart. Where the dialect reports the server's activity, that follows behind a plus sign.
 */
#ifndef DPR_ENGINE_CAPTURE_SHAPE_H
#define DPR_ENGINE_CAPTURE_SHAPE_H

#include "dialects/session.h"

/* `shapes` gets one text for each capture, or NULL where the table is gone. A capture without a change table
 * shows only its columns and, for a view, what it is made of. */
MUST_CHECK bool shapes_read(Session *source, const Capture *captures, size_t count, Arena *arena,
                            const char **shapes, Error *error);
/* Has the next shapes show the rows that DDL has changed unseen. It may read the tables, and write. */
MUST_CHECK bool shapes_compare_rows(Session *source, const Capture *captures, size_t count, Arena *arena,
                                    Error *error);

/* Why changes may have been missed between two shapes; NULL where none can have been. */
const char *shape_find_gap(const char *stored, const char *current);
/* Whether there was an ALTER that cannot be proved harmless. It may have emptied a column. */
bool shape_hides_alteration(const char *stored, const char *current);
/* Whether the two agree on the table itself, whatever else the server has done. */
bool shape_same_table(const char *a, const char *b);
bool shape_same_columns(const char *a, const char *b);
/* Whether a log has been replayed into the server since it started. */
bool shape_shows_replay(const char *shape);
bool shape_needs_upgrade(const char *shape);
/* The stored shape, with the triggers of the current one. Any other difference is still there to be found. */
const char *shape_with_triggers(const char *stored, const char *current, Arena *arena);

#endif
