/* The rows of one table that --skip-bad-rows has left out, each with its reason, until somebody keeps them.
 */
#ifndef DPR_ENGINE_LOAD_REJECTS_H
#define DPR_ENGINE_LOAD_REJECTS_H

#include "engine/load/mapping.h"

typedef enum RejectKind {
    REJECT_MISFIT,  /* found before anything was written */
    REJECT_REFUSED, /* found while writing, so another way of writing may do without it */
    REJECT_KINDS
} RejectKind;

struct Rejects {
    Spool spools[REJECT_KINDS];
    int64_t counts[REJECT_KINDS];
    int64_t refused_updates; /* of the refused */
};

typedef struct Reject {
    const Value *row; /* as the source has it, or fitted if it could be */
    int64_t copies;
    const char *reason;
} Reject;

Rejects *rejects_new(Arena *arena);
void rejects_forget(Rejects *rejects, RejectKind kind);
/* 0 for NULL. */
int64_t rejects_count(const Rejects *rejects);

/* Takes the row, with the error as its reason, and clears that. Where the mapping skips nothing, the error
 * stands.
 */
MUST_CHECK bool rejects_take(const Mapping *mapping, RejectKind kind, const Value *row, int64_t copies,
                             Error *error);

/* The reject lasts until the visitor returns. */
typedef bool RejectVisitor(void *context, const Mapping *mapping, const Reject *reject, Error *error);
MUST_CHECK bool rejects_each(const Mapping *mapping, RejectVisitor *visit, void *context, Error *error);

#endif
