/*
 * A captured change as row images: a plus for the row after it, and a minus for the row before it. An update
 * has both. A marker is a change of no single row: a truncation, or something that capture could not record.
 */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_H
#define DPR_ENGINE_CAPTURE_CHANGE_H

#include "dialects/changes.h"
#include "engine/context.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/source_table.h"

/* Causes of a gap, for messages. */
#define CHANGES_DISCARDED "its changes were pruned, or its capture was started anew"
#define NOT_RECORDED "its trigger met a change that it could not record"

/* A change's position in the source's order. */
typedef struct ChangePos {
    int64_t unit;     /* the synchpoint of its transaction */
    int64_t sequence; /* the two images of an update share it */
} ChangePos;

typedef struct Image {
    ChangePos pos;
    int64_t logged; /* the sequence number under which it was captured, before any reordering */
    Operation operation;
    Sign sign;
    const Value *row; /* with the source's types; a marker has only its metadata columns */
} Image;

/* A visitor must not use the source's session. */
typedef bool ImageVisitor(void *context, const Image *image, Error *error);

typedef enum ChangeOrder {
    ANY_ORDER,    /* enough for netting */
    SOURCE_ORDER, /* the images' positions tell the order in which each key was changed */
    KEY_ORDER     /* the same, and a key counts as one row even where the source does not enforce that */
} ChangeOrder;

/* Which changes of one table to read. The images have the mapping's columns, and meet its predicate. */
typedef struct ChangeRequest {
    Session *session; /* of the source, in a transaction */
    const SourceTable *table;
    const Mapping *mapping;
    Range range;
    ChangeOrder order;
    const Limits *limits;
    Arena *arena;
} ChangeRequest;

/* Rules that identify rows by their key at the source, even where the target has no key. */
NetRules image_identity(const Mapping *mapping, Arena *arena);
bool image_is_marker(const Image *image);
bool change_pos_is_after(ChangePos a, ChangePos b);
/* Appends a sort key for the source's order, in which an update's before image comes first. */
void image_pack_order(Buffer *key, const Image *image);
void image_pack(Buffer *out, const Image *image, size_t width);
/* `row` receives the values, which point into the packed bytes. */
Image image_unpack(const char *packed, Value *row, size_t width);
/*
 * The IBMSNAP_INTENTSEQ for a CCD target. One captured change may become a delete and an insert there, so
 * each has two numbers.
 */
int64_t image_intent(const SourceTable *table, int64_t sequence, Operation operation);

#endif
