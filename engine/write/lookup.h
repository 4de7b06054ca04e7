/* Finds the rows of a target table that have given keys. */
#ifndef DPR_ENGINE_WRITE_LOOKUP_H
#define DPR_ENGINE_WRITE_LOOKUP_H

#include "engine/mapping/mapping.h"

typedef struct Lookup {
    Session *session;
    const Mapping *mapping; /* whose target table is searched */
    BatchLimits limits;
    bool key_only;      /* the other columns of a found row read as NULL */
    const char *filter; /* SQL that ends the query; or NULL */
} Lookup;

/* `index` is that of the row which was looked for. `same_key` is false where the keys differ in their bytes,
 * and only the server takes them for equal. */
typedef bool MatchVisitor(void *context, size_t index, const Value *found, bool same_key, Error *error);
MUST_CHECK bool lookup_rows(Lookup lookup, const Rows *rows, MatchVisitor *visit, void *context,
                            Error *error);

/* As many of the rows from `first` on as one statement may take. */
Rows rows_for_statement(const Session *session, const Rows *rows, size_t first);

#endif
