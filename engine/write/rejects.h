/*
 * Collects the rows of one table that --skip-bad-rows leaves out of a write, each with its reason. The caller
 * stores them before it commits.
 */
#ifndef DPR_ENGINE_WRITE_REJECTS_H
#define DPR_ENGINE_WRITE_REJECTS_H

#include "engine/mapping/mapping.h"

typedef enum RejectKind {
    REJECT_UNCONVERTIBLE, /* found before anything was written */
    REJECT_REFUSED,       /* by the server; another write method may succeed, so a retry forgets these */
    REJECT_KINDS
} RejectKind;

typedef struct Rejects {
    size_t width; /* the number of values in a row */
    Spool spools[REJECT_KINDS];
    int64_t counts[REJECT_KINDS];
    int64_t refused_updates; /* how many of the refused rows were updates */
} Rejects;

typedef struct Reject {
    const Value *row; /* as the source has it, or fitted if it could be */
    int64_t copies;
    const char *reason;
} Reject;

Rejects *rejects_new(size_t width, Arena *arena);
void rejects_forget(Rejects *rejects, RejectKind kind);
/* `rejects` may be NULL. */
int64_t rejects_count(const Rejects *rejects);

/* Adds the row with the error as its reason, and clears the error. If `rejects` is NULL, it returns false and
 * leaves the error as it is. */
MUST_CHECK bool rejects_take(Rejects *rejects, RejectKind kind, const Value *row, int64_t copies,
                             Error *error);

/* The reject lasts until the visitor returns. */
typedef bool RejectVisitor(void *context, const Mapping *mapping, const Reject *reject, Error *error);
MUST_CHECK bool rejects_each(const Rejects *rejects, const Mapping *mapping, RejectVisitor *visit,
                             void *context, Error *error);

/*
 * A row as text that can be stored and read back exactly: a JSON object by the target's column names. NULL,
 * integers and plain text are themselves. The rest are {"real": "0.1"}, {"bytes": HEX}, and {"text": HEX} for
 * text that JSON cannot hold.
 */

const char *row_image_write(const Mapping *mapping, const Value *row, Arena *arena);
/* NULL where the text is damaged, or is of a member with other columns. */
Value *row_image_read(const Mapping *mapping, const char *image, Arena *arena);

#endif
