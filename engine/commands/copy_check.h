/*
 * dpr copy --check: reads the source, and finds the rows and tables that a copy would stop at. It creates
 * and changes nothing.
 */
#ifndef DPR_ENGINE_COMMANDS_COPY_CHECK_H
#define DPR_ENGINE_COMMANDS_COPY_CHECK_H

#include "engine/commands/copy.h"

/* The rows of a table that fail for one cause, or a problem of the table as a whole. */
typedef struct CheckFinding {
    const char *table;
    const char *column; /* NULL unless one column is the cause */
    const char *cause;
    const char *remedy; /* NULL where no option helps */
    int64_t rows;       /* 0 for the table as a whole */
    struct {
        struct CheckFindingRow {
            const char *key;
            const char *value; /* or the server's message about it; or NULL */
        } * items;
        size_t count;
    } first; /* the first few of the rows */
} CheckFinding;

/* It lives in the context's arena. */
typedef struct CheckReport {
    struct {
        CheckFinding *items;
        size_t count;
    } findings;
    size_t tables;
    int64_t rows; /* the number of rows that were read */
} CheckReport;

/* `summary` gets the notes that the copy would print. */
MUST_CHECK bool copy_check_run(Context *ctx, const CopyRequest *request, CheckReport *report,
                               Summary *summary, Error *error);

#endif
