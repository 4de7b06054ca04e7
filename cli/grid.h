/*
 * A table on standard output, in bounded memory. A terminal gets aligned columns, a page of rows at a time.
 * A pipe gets tab-separated lines at once, escaped as ESCAPE_FIELD, with \N for NULL.
 */
#ifndef DPR_CLI_GRID_H
#define DPR_CLI_GRID_H

#include "base/text.h"
#include "base/value.h"
#include "cli/terminal.h"

typedef enum GridTitles {
    TITLES_ON_TERMINAL, /* for data, which a program may read */
    TITLES_ALWAYS       /* for reports, which end up in logs */
} GridTitles;

typedef struct GridColumn {
    size_t width;
    bool has_words; /* a column of numbers is aligned to the right */
} GridColumn;

typedef struct Grid {
    Terminal *terminal;
    size_t width;
    GridColumn *columns;
    size_t cells;   /* so far, with the titles */
    size_t printed; /* of these */
    Arena arena;
    TextList page;
    Buffer text;
} Grid;

Grid grid_make(Terminal *terminal, const char *const *titles, size_t count, GridTitles shown);

/* Each adds the next cell. NULL and NO_NUMBER are shown as a dash. */
void grid_text(Grid *grid, const char *text);
void grid_number(Grid *grid, int64_t number);
void grid_time(Grid *grid, int64_t time);
/* A value of the user's, exactly. */
void grid_value(Grid *grid, const Value *value);

/* Prints what is left, and frees the grid. Accepts a zeroed one. */
void grid_finish(Grid *grid);

#endif
