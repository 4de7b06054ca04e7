/*
 * The generic dialect has no triggers, so its sources can only be refreshed in full and the horizon never
 * moves. Their definitions are still watched, and sequencing passes still run.
 */
#include "dialects/generic/generic.h"

#include "dialects/changes.h"

static bool read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                        Error *error)
{
    generic_warn_if_no_snapshot(session);
    for (size_t i = 0; i < count; i++)
        if (!generic_definition_texts(session, &captures[i].source, arena, &shapes[i].parts[SHAPE_COLUMNS],
                                      &shapes[i].parts[SHAPE_KEYS], error))
            return false;
    return true;
}

/* Every table is uncapturable, so nothing asks for the functions that deal with a change table. */
const CaptureOps generic_capture = {
    .read_shapes = read_shapes,
    .horizon = "SELECT INTENTSEQ FROM " COUNTER_TABLE,
    .incarnation = "SELECT UOWID FROM " COUNTER_TABLE,
};
