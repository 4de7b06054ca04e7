#include "cli/grid.h"

#include "base/clock.h"
#include "base/moment.h"
#include "base/number.h"
#include "catalog/rows.h"
#include "cli/display.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_ROWS = 1000,
    PAGE_BYTES = 4 * 1024 * 1024,
    WIDEST_COLUMN = 80, /* a longer cell pushes its own row out of line, and leaves the others alone */
    GAP = 2
};

static void print_row(Grid *grid, const char *const *cells)
{
    Buffer *line = &grid->text;
    const bool bold = grid->printed == 0 && grid->terminal->out.has_colour;
    size_t owed = 0;
    buffer_add(line, bold ? STYLE_BOLD : "");
    for (size_t i = 0; i < grid->width; i++) {
        const GridColumn *column = &grid->columns[i];
        const size_t width = display_width(cells[i]);
        const size_t spare = width < column->width ? column->width - width : 0;
        owed += column->has_words ? 0 : spare;
        if (*cells[i]) {
            buffer_format(line, "%*s%s", (int)owed, "", cells[i]);
            owed = 0;
        }
        owed += GAP + (column->has_words ? spare : 0);
    }
    buffer_add(line, bold ? STYLE_PLAIN "\n" : "\n");
    terminal_write(grid->terminal, buffer_text(line));
    buffer_truncate(line, 0);
    grid->printed += grid->width;
}

static void print_page(Grid *grid)
{
    for (size_t first = 0; first < grid->page.count; first += grid->width)
        print_row(grid, grid->page.items + first);
    grid->page = (TextList){0};
    arena_reset(&grid->arena);
}

/* The cell is in grid->text, escaped. */
static void take_cell(Grid *grid, bool is_word)
{
    GridColumn *column = &grid->columns[grid->cells++ % grid->width];
    const bool ends_row = grid->cells % grid->width == 0;
    if (!grid->terminal->out.is_terminal) {
        buffer_add_char(&grid->text, ends_row ? '\n' : '\t');
        terminal_write(grid->terminal, buffer_text(&grid->text));
        buffer_truncate(&grid->text, 0);
        return;
    }
    const size_t width = display_width(buffer_text(&grid->text));
    if (width > column->width && width <= WIDEST_COLUMN)
        column->width = width;
    column->has_words = column->has_words || is_word;
    texts_add(&grid->arena, &grid->page, arena_text(&grid->arena, buffer_text(&grid->text)));
    buffer_truncate(&grid->text, 0);
    if (ends_row && (grid->page.count >= PAGE_ROWS * grid->width || grid->arena.used >= PAGE_BYTES))
        print_page(grid);
}

static void escape(Grid *grid, const char *data, size_t size)
{
    display_escape(&grid->text, data, size, grid->terminal->out.is_terminal ? ESCAPE_LINE : ESCAPE_FIELD);
}

Grid grid_make(Terminal *terminal, const char *const *titles, size_t count, GridTitles shown)
{
    Grid grid = {.terminal = terminal, .width = count, .columns = memory_zeroed(count, sizeof(GridColumn))};
    for (size_t i = 0; i < count && (shown == TITLES_ALWAYS || terminal->out.is_terminal); i++) {
        escape(&grid, titles[i], strlen(titles[i]));
        take_cell(&grid, false);
    }
    return grid;
}

void grid_value(Grid *grid, const Value *value)
{
    const bool aligned = grid->terminal->out.is_terminal;
    Decimal number;
    switch (value->class) {
    case VALUE_NULL:
        buffer_add(&grid->text, aligned ? "NULL" : "\\N");
        break;
    case VALUE_INTEGER:
        integer_format(&grid->text, value->integer);
        break;
    case VALUE_REAL:
        real_format(&grid->text, value->real);
        /* In a column of any type, 1.0 is another value than 1. */
        if (strspn(buffer_text(&grid->text), "-0123456789") == grid->text.size)
            buffer_add(&grid->text, ".0");
        break;
    case VALUE_TEXT:
        escape(grid, value->data, value->size);
        break;
    case VALUE_BYTES:
        buffer_add(&grid->text, "x'");
        hex_encode(&grid->text, value->data, value->size);
        buffer_add_char(&grid->text, '\'');
        break;
    }
    take_cell(grid, aligned && value_has_data(value) &&
                        !decimal_parse(buffer_text(&grid->text), grid->text.size, &number));
}

void grid_text(Grid *grid, const char *text)
{
    escape(grid, text ? text : "-", text ? strlen(text) : 1);
    take_cell(grid, true);
}

void grid_number(Grid *grid, int64_t number)
{
    if (number == NO_NUMBER)
        buffer_add_char(&grid->text, '-');
    else
        integer_format(&grid->text, number);
    take_cell(grid, false);
}

void grid_time(Grid *grid, int64_t time)
{
    Arena arena = {0};
    grid_text(grid, time == NO_NUMBER ? NULL : instant_text(&arena, time - time % SECOND));
    arena_free(&arena);
}

void grid_finish(Grid *grid)
{
    print_page(grid);
    arena_free(&grid->arena);
    buffer_free(&grid->text);
    free(grid->columns);
    *grid = (Grid){0};
}
