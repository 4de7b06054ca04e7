/* There are no triggers, so the horizon never moves. A refresh-only source still has a shape, and passes. */
#include "dialects/generic/generic.h"

#include "dialects/changes.h"

static bool view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                         Error *error)
{
    (void)session, (void)arena, (void)error;
    *sources = (ViewSources){.hidden = view->uncapturable};
    return true;
}

static bool read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                        Error *error)
{
    generic_warn_of_reading(session);
    for (size_t i = 0; i < count; i++)
        if (!generic_outline(session, &captures[i].source, arena, &shapes[i].parts[SHAPE_COLUMNS],
                             &shapes[i].parts[SHAPE_KEYS], error))
            return false;
    return true;
}

/* Every table is uncapturable, so nothing asks for the functions that deal with a change table. */
const CaptureOps generic_capture = {
    .view_sources = view_sources,
    .read_shapes = read_shapes,
    .horizon = "SELECT INTENTSEQ FROM " COUNTER_TABLE,
    .incarnation = "SELECT UOWID FROM " COUNTER_TABLE,
};
