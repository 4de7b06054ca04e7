/* Reads a member's changes as rows of its mapping: a plus for each after image, a minus for each before
 * image. */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_READER_H
#define DPR_ENGINE_CAPTURE_CHANGE_READER_H

#include "engine/apply/state.h"

/* One member's changes in one block. */
typedef struct Fetch {
    WriteSet *write_set;
    Session *session; /* of the source, in a transaction */
    const MemberState *state;
    Range range;
} Fetch;

/* Where a change stands in the source's order. */
typedef struct ChangePos {
    int64_t unit;     /* the synchpoint of its transaction */
    int64_t sequence; /* the two images of an update share it */
} ChangePos;

typedef struct Image {
    ChangePos pos;
    int64_t logged; /* the sequence that it had before changes traded theirs */
    Operation operation;
    Sign sign;
    const Value *row; /* as the source has it; a marker has only its stamps */
} Image;

/* It may not use the source's session. */
typedef bool ImageVisitor(void *context, const Image *image, Error *error);

/* In no particular order. */
MUST_CHECK bool images_read(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error);
/* Whatever the change table holds, with or without a unit. The range does not count, and units read as 0. */
MUST_CHECK bool images_read_kept(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error);
/* For the keys that the range touches: the rows as they are now, and every change since the range began, also
 * those without a unit yet. Earlier ones come twice or never. So what comes an odd number of times is the row
 * that its key had at the start, unless a marker does. */
MUST_CHECK bool images_read_witnesses(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error);
/* Whether the member's feed may have changes after its start. */
bool images_exist(const MemberState *state, int64_t through);

/* With the key that the rows have at the source, also where the target has none. */
NetRules image_identity(const Mapping *mapping, Arena *arena);
bool image_is_marker(const Image *image);
bool change_pos_is_after(ChangePos a, ChangePos b);
/* A key that sorts images in the source's order, an update's before image first. */
void image_pack_order(Buffer *key, const Image *image);
void image_pack(Buffer *out, const Image *image, size_t width);
/* `row` is room for the values, which point into the packed bytes. */
Image image_unpack(const char *packed, Value *row, size_t width);

/* The IBMSNAP_INTENTSEQ that a CCD gets. One captured change may become a delete and an insert there, so it
 * has two. */
int64_t image_intent(const MemberState *state, int64_t sequence, Operation operation);

/* The rows of a change table that are no change of one row: truncations, and what a trigger could not record.
 */

#define NOT_RECORDED "its trigger met a change that it could not record"

/* For a target that needs every change. A gap marker is harmless only where its own transaction then emptied
 * the table. */
MUST_CHECK bool markers_check(const Fetch *fetch, bool *truncated, Error *error);
/* Fails with MSG_GAP, and notes the cause in the table write. */
bool markers_fail(TableWrite *table_write, const char *cause, Error *error);

#endif
