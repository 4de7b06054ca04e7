/* Reads a member's captured changes as rows of its mapping: a plus for each after image, a minus for each
 * before image. */
#ifndef DPR_ENGINE_APPLY_IMAGES_H
#define DPR_ENGINE_APPLY_IMAGES_H

#include "engine/apply/state.h"

typedef struct Image {
    int64_t unit;     /* the synchpoint of its transaction */
    int64_t sequence; /* of its change; the two images of an update share it */
    Operation operation;
    Sign sign;
    const Value *row; /* as the source has it; all NULL for a marker */
} Image;

/* It may not use the source's session. */
typedef bool ImageVisitor(void *context, const Image *image, Error *error);

typedef struct ImageRange {
    Range units;
    int64_t after_sequence; /* only the changes with a higher number */
} ImageRange;

/* In no particular order. The source must be in a transaction. */
MUST_CHECK bool images_read(const Job *job, const Lane *lane, ImageRange range, ImageVisitor *visit,
                            void *context, Error *error);

/* Whether the lane's change table may have rows after its start. */
bool images_exist(const Lane *lane, int64_t through);

#endif
