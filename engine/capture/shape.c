#include "engine/capture/shape.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* Sixteen digits and a blank. */
enum {
    PART_SIZE = 17
};

bool shapes_read(Session *source, const Capture *captures, size_t count, Arena *arena, const char **texts,
                 Error *error)
{
    Shape *shapes = ARENA_ARRAY(arena, Shape, count);
    if (count > 0 && !source->dialect->capture->read_shapes(source, captures, count, arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Buffer text = {0};
        for (size_t p = 0; p < SHAPE_PARTS; p++) {
            const char *part = shapes[i].parts[p];
            buffer_format(&text, "%s%016" PRIx64, p ? " " : "", part ? XXH3_64bits(part, strlen(part)) : 0);
        }
        texts[i] = buffer_finish(&text, arena);
        if (!shapes[i].parts[SHAPE_COLUMNS])
            texts[i] = NULL;
    }
    return true;
}

static bool differs(const char *a, const char *b, ShapePart part)
{
    return memcmp(a + (size_t)part * PART_SIZE, b + (size_t)part * PART_SIZE, PART_SIZE - 1) != 0;
}

const char *shape_find_gap(const char *stored, const char *current)
{
    if (strlen(stored) != strlen(current))
        return "its stored shape is damaged";
    if (differs(stored, current, SHAPE_QUERY))
        return "the view, or something that it reads, was redefined";
    if (differs(stored, current, SHAPE_COLUMNS))
        return "the table was altered or rebuilt";
    if (differs(stored, current, SHAPE_PARTITIONS))
        return "a partition was added, attached or detached";
    if (differs(stored, current, SHAPE_TRIGGERS))
        return "its triggers are missing, disabled or outdated";
    if (differs(stored, current, SHAPE_DEFINITION) && differs(stored, current, SHAPE_STORAGE))
        return "an ALTER rewrote its rows, or they were truncated";
    if (differs(stored, current, SHAPE_NUMBERING))
        return "a VACUUM or a restore may have renumbered its rows";
    return NULL;
}

bool shape_hides_alteration(const char *stored, const char *current)
{
    return differs(stored, current, SHAPE_ALTERED) && !differs(stored, current, SHAPE_KEYS);
}
