/*
 * Frames: queries that make a source's rows, and each side of its changes, look alike. A member's columns and
 * its predicate are evaluated on a frame under the source table's own name, so the very same SQL serves a
 * refresh and a cycle.
 *
 * A frame has the columns on offer, their before images where members may name them, the four fields below,
 * and these four again under IBM's names.
 */
#ifndef DPR_ENGINE_MAPPING_ROW_QUERY_H
#define DPR_ENGINE_MAPPING_ROW_QUERY_H

#include "engine/capture/source_table.h"

#define FIELD_UNIT "dpr$unit"
#define FIELD_SEQUENCE "dpr$sequence"
#define FIELD_OPERATION "dpr$operation"
#define FIELD_TIME "dpr$time"

/* In the place of the operation, for the before image of an update. */
#define BEFORE_IMAGE "B"

/* Loaded rows come after a truncation of the same unit, which has 0. */
enum {
    LOADED_SEQUENCE = 1
};

/* What loaded rows have in the place of a change's unit and time. The time may be NO_NUMBER. */
typedef struct LoadMetadata {
    int64_t unit;
    int64_t time;
} LoadMetadata;

/* The source's rows as inserts. Of a CCD: the last row of each key, unless that is a delete. */
const char *row_query_of_table(const SourceTable *source, LoadMetadata stamp, Arena *arena);
/* The changes themselves; or with `before`, the before images of the updates, which a CCD does not have. */
const char *frame_of_changes(const SourceTable *source, Range range, bool before, Arena *arena);
/* The same of all that a change table holds, whether it has been given a unit or not. The unit reads as 0. */
const char *frame_of_kept_changes(const SourceTable *source, bool before, Arena *arena);
/* A time as SQL, of the type that FIELD_TIME has. */
const char *row_query_time(const Session *session, int64_t time, Arena *arena);

/* For checking and typing a member's SQL. Only `of_changes` does the frame have more than the columns on
 * offer. */
Probe row_query_probe(const SourceTable *source, bool of_changes, Arena *arena);
/* Whether the expression names something that belongs to a change rather than to a row. */
bool row_query_names_change(const SourceTable *source, const char *sql);

#endif
