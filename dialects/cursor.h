/* Streams the rows of a Selection, exactly and in bounded memory. */
#ifndef DPR_DIALECTS_CURSOR_H
#define DPR_DIALECTS_CURSOR_H

#include "dialects/session.h"

typedef struct Pager Pager;

struct Cursor {
    Session *session; /* NULL unless it is open */
    const Selection *selection;
    bool done;
    Result *result; /* this and the next two are for the codec's use */
    size_t serial;
    Pager *pager;
};

/* The session must be in a transaction, and runs nothing else until the cursor is closed. */
MUST_CHECK bool cursor_open(Cursor *cursor, Session *session, const Selection *selection, Error *error);
/* Replaces the batch's rows. It comes back empty at the end, and only then. */
MUST_CHECK bool cursor_fetch(Cursor *cursor, Batch *batch, Error *error);
/* Accepts a cursor that failed to open. */
void cursor_close(Cursor *cursor);

/* The visitor may change the row, which lasts until it returns. It may not use the session. */
typedef bool RowVisitor(void *context, Value *row, Error *error);
MUST_CHECK bool cursor_each(Session *session, const Selection *selection, BatchLimits limits,
                            RowVisitor *visit, void *context, Error *error);

void selection_add(Selection *selection, Arena *arena, const char *sql, Type type);
/* Writes the selection's fields, separated by commas. */
void selection_add_fields(Sql *sql, const Selection *selection);

#endif
