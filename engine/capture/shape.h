/*
 * Detects what triggers cannot: that they were dropped, disabled or outdated, or that rows changed without
 * firing them.
 *
 * A shape is a fingerprint of a table's definition, with one hash for each ShapePart. A registration stores
 * the shape that its table had when the triggers were made. Where the dialect reports the server's activity,
 * that follows after a plus sign, and its details after a number sign.
 */
#ifndef DPR_ENGINE_CAPTURE_SHAPE_H
#define DPR_ENGINE_CAPTURE_SHAPE_H

#include "dialects/alteration.h"
#include "dialects/session.h"

/* `shapes` gets one text for each capture, or NULL where the table is gone. A capture without a change table
 * shows only its columns and, for a view, what it is made of. */
MUST_CHECK bool shapes_read(Session *source, const Capture *captures, size_t count, Arena *arena,
                            const char **shapes, Error *error);
/* The same without waiting, as a reader that holds locks needs it. These are only for a comparison with
 * shapes from shapes_read(), and only their triggers may be stored. */
MUST_CHECK bool shapes_peek(Session *source, const Capture *captures, size_t count, Arena *arena,
                            const char **texts, Error *error);
/*
 * Checks for rows that DDL has changed without firing triggers, so that the next shapes show them. It may
 * read the tables, and write.
 */
MUST_CHECK bool shapes_compare_rows(Session *source, const Capture *captures, size_t count, Arena *arena,
                                    Error *error);

/* Why changes may have been missed between two shapes; NULL where none can have been. */
const char *shape_find_gap(const char *stored, const char *current);
/* Notes in `alteration` how the two differ. Returns false if that is a gap, whatever DDL has run. */
bool shape_compare(const char *stored, const char *current, Alteration *alteration);
/* Whether there was an ALTER that cannot be proved harmless. It may have emptied a column. */
bool shape_hides_alteration(const char *stored, const char *current);
/* Whether the two agree on the table itself, whatever else the server has done. */
bool shape_same_table(const char *a, const char *b);
bool shape_same_part(const char *a, const char *b, ShapePart part);
bool shape_same_columns(const char *a, const char *b);
/* Whether a log has been replayed into the server since it started. */
bool shape_shows_replay(const char *shape);
bool shape_needs_upgrade(const char *shape);
/*
 * The stored shape with the triggers of the current one, so that any other difference is still detected
 * later.
 */
const char *shape_with_triggers(const char *stored, const char *current, Arena *arena);

#endif
