/*
 * Notices what triggers cannot: that they were dropped, disabled or outgrown, or that rows changed behind
 * their back. A registration stores the shape that its table had when the triggers were made, as one hash for
 * each ShapePart.
 */
#ifndef DPR_ENGINE_CAPTURE_SHAPE_H
#define DPR_ENGINE_CAPTURE_SHAPE_H

#include "dialects/session.h"

/* `shapes` gets one text for each capture, or NULL where the table is gone. A capture without a change table
 * shows only its columns and, for a view, what it is made of. */
MUST_CHECK bool shapes_read(Session *source, const Capture *captures, size_t count, Arena *arena,
                            const char **shapes, Error *error);

/* Why changes may have been missed between two shapes; NULL where none can have been. */
const char *shape_find_gap(const char *stored, const char *current);
/* Whether there was an ALTER that nothing else accounts for. It may have emptied a column, or done no harm.
 */
bool shape_hides_alteration(const char *stored, const char *current);

#endif
