/*
 * A table on standard output, in bounded memory. A terminal gets aligned columns, a page of rows at a time.
 * A pipe gets tab-separated lines at once, escaped as ESCAPE_FIELD, with \N for NULL.
 */
#ifndef DPR_CLI_OUTPUT_RESULT_TABLE_H
#define DPR_CLI_OUTPUT_RESULT_TABLE_H

#include "base/text.h"
#include "base/value.h"
#include "cli/output/terminal.h"

typedef enum ResultTitles {
    TITLES_ON_TERMINAL, /* for data, which a program may read */
    TITLES_ALWAYS       /* for reports, which end up in logs */
} ResultTitles;

typedef struct ResultColumn {
    size_t width;
    bool has_words; /* a column of numbers is aligned to the right */
} ResultColumn;

typedef struct ResultTable {
    Terminal *terminal;
    size_t width;
    ResultColumn *columns;
    size_t cells;   /* added so far, including the titles */
    size_t printed; /* cells printed so far */
    Arena arena;
    TextList page;
    Buffer text;
} ResultTable;

ResultTable result_table_make(Terminal *terminal, const char *const *titles, size_t count,
                              ResultTitles shown);

/* Each adds the next cell. NULL and NO_NUMBER are shown as a dash. */
void result_table_text(ResultTable *out, const char *text);
void result_table_number(ResultTable *out, int64_t number);
void result_table_time(ResultTable *out, int64_t time);
/* Adds a value from a user's table, without loss. */
void result_table_value(ResultTable *out, const Value *value);

/* Prints the remaining rows, and frees the table. Accepts a zeroed one. */
void result_table_finish(ResultTable *out);

#endif
