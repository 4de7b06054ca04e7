/* Writes batches of fitted rows to the tables of a job. */
#ifndef DPR_ENGINE_LOAD_WRITER_H
#define DPR_ENGINE_LOAD_WRITER_H

#include "base/sorter.h"
#include "engine/load/job.h"

/* Which of the server's refusals cost only their row, where its mapping has rejects. */
typedef enum Tolerance {
    TOLERATE_NOTHING,
    TOLERATE_VALUES,
    TOLERATE_REPEATS /* of a unique value, too */
} Tolerance;

struct Writer {
    Job *job;
    bool rework;    /* an insert may find its key present */
    bool name_rows; /* find the row that the server refuses; costs a savepoint for each statement */
    bool replaying; /* every key that the deltas hold will be written again afterwards */
    bool replayed;
    const char *filter;  /* ends the query of writer_look_up(); or NULL */
    bool parks;          /* so an update that is left out would leave a made-up value behind */
    Tolerance tolerance; /* needs `name_rows` */
    Sorter *casualties;  /* see casualties.h */
};

void writer_free(Writer *writer);

/* Adds the table, and advice, to the error of a write. Returns false. */
bool writer_fail(const Writer *writer, const Transfer *transfer, Error *error);

/* The plain statement. `changed` may be NULL. */
MUST_CHECK bool writer_write(Writer *writer, const Transfer *transfer, const Layout *layout, WriteKind kind,
                             const Rows *rows, int64_t *changed, Error *error);

/* These count in the transfer's tally what they had to rework. */
MUST_CHECK bool writer_insert(Writer *writer, Transfer *transfer, const Rows *rows, Error *error);
MUST_CHECK bool writer_update(Writer *writer, Transfer *transfer, const Rows *rows, Error *error);
/* Each row is the after image and then the before image. The row keeps its identity, even where the key
 * changes. */
MUST_CHECK bool writer_change(Writer *writer, Transfer *transfer, const Rows *pairs, Error *error);
MUST_CHECK bool writer_delete(Writer *writer, Transfer *transfer, const Rows *rows, Error *error);
/* Each row is followed by the number of its copies. */
MUST_CHECK bool writer_remove(Writer *writer, Transfer *transfer, const Rows *rows, Error *error);

/* Visits the target's rows that have the keys of `rows`. `same_key` is false where they are only equal to the
 * target. */
typedef bool MatchVisitor(void *context, size_t index, const Value *found, bool same_key, Error *error);
MUST_CHECK bool writer_look_up(Writer *writer, const Transfer *transfer, const Rows *rows, bool key_only,
                               MatchVisitor *visit, void *context, Error *error);

/* How many of these rows one statement may take. */
size_t writer_slice(const Writer *writer, const Rows *rows, size_t first);

#endif
