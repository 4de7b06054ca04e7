#include "engine/capture/shape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Sixteen digits and a blank. */
enum {
    PART_SIZE = 17
};

#define ACTIVITY_MARK " +"
#define DETAILS_MARK " # "

typedef enum ActivityField {
    ACTIVITY_IS_REPLICA,
    ACTIVITY_REPLICATED,
    ACTIVITY_REPLAYED,
    ACTIVITY_FOREIGN,
    ACTIVITY_INSTANT_ALTERS,
    ACTIVITY_ALTERS,
    ACTIVITY_NEEDS_UPGRADE,
    ACTIVITY_EXCHANGEABLE,
    ACTIVITY_FIELDS
} ActivityField;

/* All zeros for a shape without activity, such as one that release 1 stored. */
typedef struct Activity {
    bool known;
    uint64_t fields[ACTIVITY_FIELDS];
} Activity;

static uint64_t hash(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

static void add_activity(Buffer *text, const Shape *shape)
{
    static const ServerActivity none = {0};
    const ServerActivity *activity = shape->activity ? shape->activity : &none;
    const uint64_t fields[ACTIVITY_FIELDS] = {[ACTIVITY_IS_REPLICA] = activity->is_replica,
                                              [ACTIVITY_REPLICATED] = hash(activity->replicated),
                                              [ACTIVITY_REPLAYED] = hash(activity->replayed),
                                              [ACTIVITY_FOREIGN] = hash(activity->foreign),
                                              [ACTIVITY_INSTANT_ALTERS] = hash(activity->instant_alters),
                                              [ACTIVITY_ALTERS] = (uint64_t)activity->alters,
                                              [ACTIVITY_NEEDS_UPGRADE] = shape->needs_upgrade,
                                              [ACTIVITY_EXCHANGEABLE] = shape->exchangeable};
    buffer_add(text, ACTIVITY_MARK);
    for (size_t i = 0; i < ACTIVITY_FIELDS; i++)
        buffer_format(text, " %" PRIx64, fields[i]);
}

static Activity activity_of(const char *shape)
{
    const char *mark = strstr(shape, ACTIVITY_MARK);
    Activity activity = {.known = mark != NULL};
    const char *at = mark ? mark + strlen(ACTIVITY_MARK) : "";
    for (size_t i = 0; i < ACTIVITY_FIELDS; i++) {
        char *end = NULL;
        activity.fields[i] = strtoull(at, &end, 16);
        at = end;
    }
    return activity;
}

static size_t size_of_parts(const char *shape)
{
    const char *mark = strstr(shape, ACTIVITY_MARK);
    return mark ? (size_t)(mark - shape) : strlen(shape);
}

static void pack_shapes(const Shape *shapes, size_t count, Arena *arena, const char **texts)
{
    for (size_t i = 0; i < count; i++) {
        Buffer text = {0};
        for (size_t p = 0; p < SHAPE_PARTS; p++)
            buffer_format(&text, "%s%016" PRIx64, p ? " " : "", hash(shapes[i].parts[p]));
        if (shapes[i].activity || shapes[i].details || shapes[i].needs_upgrade)
            add_activity(&text, &shapes[i]);
        if (shapes[i].details)
            buffer_format(&text, DETAILS_MARK "%s", shapes[i].details);
        texts[i] = buffer_finish(&text, arena);
        if (!shapes[i].parts[SHAPE_COLUMNS])
            texts[i] = NULL;
    }
}

bool shapes_read(Session *source, const Capture *captures, size_t count, Arena *arena, const char **texts,
                 Error *error)
{
    Shape *shapes = ARENA_ARRAY(arena, Shape, count);
    if (count > 0 && !source->dialect->capture->read_shapes(source, captures, count, arena, shapes, error))
        return false;
    pack_shapes(shapes, count, arena, texts);
    return true;
}

bool shapes_peek(Session *source, const Capture *captures, size_t count, Arena *arena, const char **texts,
                 Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    if (count == 0 || !capture->peek_shapes)
        return shapes_read(source, captures, count, arena, texts, error);
    Shape *shapes = ARENA_ARRAY(arena, Shape, count);
    if (!capture->peek_shapes(source, captures, count, arena, shapes, error))
        return false;
    pack_shapes(shapes, count, arena, texts);
    return true;
}

static bool differs(const char *a, const char *b, ShapePart part)
{
    return memcmp(a + (size_t)part * PART_SIZE, b + (size_t)part * PART_SIZE, PART_SIZE - 1) != 0;
}

/*
 * Whether the activity has happened again. A restart or a reset takes a counter back to zero, which changes
 * no row.
 */
static bool has_happened_again(const Activity *stored, const Activity *current, ActivityField field)
{
    return stored->known && current->fields[field] != 0 && current->fields[field] != stored->fields[field];
}

static const char *find_bypass(const Activity *stored, const Activity *current)
{
    if (current->fields[ACTIVITY_IS_REPLICA])
        return "the server is a replica or a cluster node, and the rows that it applies fire no trigger";
    if (has_happened_again(stored, current, ACTIVITY_REPLICATED))
        return "the server has applied transactions as a replica, which fire no trigger";
    if (has_happened_again(stored, current, ACTIVITY_REPLAYED) ||
        has_happened_again(stored, current, ACTIVITY_FOREIGN))
        return "a binary log was replayed into the server, and its rows fire no trigger";
    return NULL;
}

const char *shape_find_gap(const char *stored, const char *current)
{
    /* A shape of format 1 ends before the types. */
    const bool has_types = size_of_parts(stored) != (size_t)SHAPE_TYPES * PART_SIZE - 1;
    if (has_types && size_of_parts(stored) != size_of_parts(current))
        return "its stored shape is damaged";
    if (differs(stored, current, SHAPE_QUERY))
        return "the view, or something that it reads, was redefined";
    if (differs(stored, current, SHAPE_COLUMNS))
        return "the table was altered or rebuilt";
    if (has_types && differs(stored, current, SHAPE_TYPES))
        return "a type or a function that its columns use was altered";
    if (differs(stored, current, SHAPE_PARTITIONS))
        return "a partition was added, attached or detached";
    if (differs(stored, current, SHAPE_TRIGGERS))
        return "its triggers are missing, disabled or outdated";
    if (differs(stored, current, SHAPE_DEFINITION) && differs(stored, current, SHAPE_STORAGE))
        return "DDL rewrote or removed its rows";
    if (differs(stored, current, SHAPE_NUMBERING))
        return "a VACUUM or a restore may have renumbered its rows";
    const Activity then = activity_of(stored);
    const Activity now = activity_of(current);
    return find_bypass(&then, &now);
}

static const char *details_of(const char *shape)
{
    const char *mark = strstr(shape, DETAILS_MARK);
    return mark ? mark + strlen(DETAILS_MARK) : NULL;
}

bool shape_compare(const char *stored, const char *current, Alteration *alteration)
{
    const Activity then = activity_of(stored);
    const Activity now = activity_of(current);
    const size_t size = size_of_parts(stored);
    if (size != size_of_parts(current) && size != (size_t)SHAPE_TYPES * PART_SIZE - 1)
        return false;
    for (size_t part = 0; part < SHAPE_PARTS; part++)
        alteration->differs[part] = part * PART_SIZE < size && differs(stored, current, (ShapePart)part);
    alteration->hidden = shape_hides_alteration(stored, current);
    alteration->old_details = details_of(stored);
    alteration->details = details_of(current);
    return !alteration->differs[SHAPE_QUERY] && !alteration->differs[SHAPE_NUMBERING] &&
           !find_bypass(&then, &now);
}

/*
 * Changing values while the same columns stay in the same storage takes an instant ALTER, or two ALTERs that
 * swap names and swap them back.
 */
bool shape_hides_alteration(const char *stored, const char *current)
{
    const Activity then = activity_of(stored);
    const Activity now = activity_of(current);
    const bool harmless = then.known && now.known &&
                          now.fields[ACTIVITY_INSTANT_ALTERS] == then.fields[ACTIVITY_INSTANT_ALTERS] &&
                          now.fields[ACTIVITY_ALTERS] - then.fields[ACTIVITY_ALTERS] <= 1;
    /*
     * Likewise it takes two ALTERs to exchange a partition and exchange it back. After a restart the count
     * begins again.
     */
    const uint64_t alters =
        now.fields[ACTIVITY_ALTERS] -
        (now.fields[ACTIVITY_ALTERS] >= then.fields[ACTIVITY_ALTERS] ? then.fields[ACTIVITY_ALTERS] : 0);
    return (differs(stored, current, SHAPE_ALTERED) && !harmless) ||
           (then.known && now.fields[ACTIVITY_EXCHANGEABLE] && alters > 1);
}

bool shape_same_table(const char *a, const char *b)
{
    return size_of_parts(a) == size_of_parts(b) && memcmp(a, b, size_of_parts(a)) == 0;
}

bool shape_same_part(const char *a, const char *b, ShapePart part)
{
    const size_t end = ((size_t)part + 1) * PART_SIZE - 1;
    return size_of_parts(a) >= end && size_of_parts(b) >= end && !differs(a, b, part);
}

bool shape_same_columns(const char *a, const char *b)
{
    return !differs(a, b, SHAPE_COLUMNS);
}

bool shape_shows_replay(const char *shape)
{
    return activity_of(shape).fields[ACTIVITY_REPLAYED] != 0;
}

bool shape_needs_upgrade(const char *shape)
{
    return activity_of(shape).fields[ACTIVITY_NEEDS_UPGRADE] != 0;
}

const char *shape_with_triggers(const char *stored, const char *current, Arena *arena)
{
    const size_t at = (size_t)SHAPE_TRIGGERS * PART_SIZE;
    char *shape = arena_copy(arena, stored, strlen(stored));
    memcpy(shape + at, current + at, PART_SIZE - 1);
    if (!details_of(shape) || !details_of(current) || !shape_same_table(shape, current))
        return shape;
    return arena_format(arena, "%.*s%s", (int)(details_of(shape) - shape), shape, details_of(current));
}

bool shapes_compare_rows(Session *source, const Capture *captures, size_t count, Arena *arena, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    return count == 0 || !capture->compare_rows ||
           capture->compare_rows(source, captures, count, arena, error);
}
