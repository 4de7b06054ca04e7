/* The net changes that a run of units makes to one table, each beside the row that the master has now. */
#ifndef DPR_ENGINE_REPLICA_CHANGE_CURSOR_H
#define DPR_ENGINE_REPLICA_CHANGE_CURSOR_H

#include "engine/replica/parcel.h"

/* The rows are NULL where there is none. */
typedef struct Change {
    const Value *before; /* these two as the replica has them */
    const Value *after;
    const Value *master;
    Digest identity;
    const char *flaw; /* why the master cannot tell which row is meant; or NULL */
} Change;

typedef struct ChangeCursor {
    Exchange *exchange;
    Pair *pair;
    bool to_write;  /* the master's rows are locked, and one key's spellings count as one */
    bool cancelled; /* the changes of some key add up to nothing, and are left out */

    Arena arena;
    Net *net;
    Batch keys; /* its arena holds the batch's rows too */
    struct {
        Change *items;
        size_t count;
    } batch;
    size_t next;
} ChangeCursor;

/* Close it also after a failure. The master must be in a transaction. */
MUST_CHECK bool change_cursor_open(ChangeCursor *cursor, Exchange *exchange, const Parcel *parcel,
                                   size_t index, Range run, bool to_write, Error *error);
/* `change` becomes NULL at the end. It lasts until the next call. */
MUST_CHECK bool change_cursor_next(ChangeCursor *cursor, const Change **change, Error *error);
void change_cursor_close(ChangeCursor *cursor);

#endif
