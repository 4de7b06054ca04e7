#include "cli/output/result_table.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "base/number.h"
#include "catalog/rows.h"
#include "cli/output/display.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_ROWS = 1000,
    PAGE_BYTES = 4 * 1024 * 1024,
    WIDEST_COLUMN = 80, /* a longer cell misaligns only its own row */
    GAP = 2
};

static void print_row(ResultTable *out, const char *const *cells)
{
    Buffer *line = &out->text;
    const bool bold = out->printed == 0 && out->terminal->out.has_colour;
    size_t padding = 0;
    buffer_add(line, bold ? STYLE_BOLD : "");
    for (size_t i = 0; i < out->width; i++) {
        const ResultColumn *column = &out->columns[i];
        const size_t width = display_width(cells[i]);
        const size_t spare = width < column->width ? column->width - width : 0;
        padding += column->has_words ? 0 : spare;
        if (*cells[i]) {
            buffer_format(line, "%*s%s", (int)padding, "", cells[i]);
            padding = 0;
        }
        padding += GAP + (column->has_words ? spare : 0);
    }
    buffer_add(line, bold ? STYLE_PLAIN "\n" : "\n");
    terminal_write(out->terminal, buffer_text(line));
    buffer_truncate(line, 0);
    out->printed += out->width;
}

static void print_page(ResultTable *out)
{
    for (size_t first = 0; first < out->page.count; first += out->width)
        print_row(out, out->page.items + first);
    out->page = (TextList){0};
    arena_reset(&out->arena);
}

/* Ends the cell whose escaped text is in `text`. */
static void take_cell(ResultTable *out, bool is_word)
{
    ResultColumn *column = &out->columns[out->cells++ % out->width];
    const bool ends_row = out->cells % out->width == 0;
    if (!out->terminal->out.is_terminal) {
        buffer_add_char(&out->text, ends_row ? '\n' : '\t');
        terminal_write(out->terminal, buffer_text(&out->text));
        buffer_truncate(&out->text, 0);
        return;
    }
    const size_t width = display_width(buffer_text(&out->text));
    if (width > column->width && width <= WIDEST_COLUMN)
        column->width = width;
    column->has_words = column->has_words || is_word;
    texts_add(&out->arena, &out->page, arena_text(&out->arena, buffer_text(&out->text)));
    buffer_truncate(&out->text, 0);
    if (ends_row && (out->page.count >= PAGE_ROWS * out->width || out->arena.used >= PAGE_BYTES))
        print_page(out);
}

static void escape(ResultTable *out, const char *data, size_t size)
{
    display_escape(&out->text, data, size, out->terminal->out.is_terminal ? ESCAPE_LINE : ESCAPE_FIELD);
}

ResultTable result_table_make(Terminal *terminal, const char *const *titles, size_t count, ResultTitles shown)
{
    ResultTable out = {
        .terminal = terminal, .width = count, .columns = memory_zeroed(count, sizeof(ResultColumn))};
    for (size_t i = 0; i < count && (shown == TITLES_ALWAYS || terminal->out.is_terminal); i++) {
        escape(&out, titles[i], strlen(titles[i]));
        take_cell(&out, false);
    }
    return out;
}

void result_table_value(ResultTable *out, const Value *value)
{
    const bool aligned = out->terminal->out.is_terminal;
    Decimal number;
    switch (value->class) {
    case VALUE_NULL:
        buffer_add(&out->text, aligned ? "NULL" : "\\N");
        break;
    case VALUE_INTEGER:
        integer_format(&out->text, value->integer);
        break;
    case VALUE_REAL:
        real_format(&out->text, value->real);
        /* In an untyped column, 1.0 and 1 are different values. */
        if (strspn(buffer_text(&out->text), "-0123456789") == out->text.size)
            buffer_add(&out->text, ".0");
        break;
    case VALUE_TEXT:
        escape(out, value->data, value->size);
        break;
    case VALUE_BYTES:
        buffer_add(&out->text, "x'");
        hex_encode(&out->text, value->data, value->size);
        buffer_add_char(&out->text, '\'');
        break;
    }
    take_cell(out, aligned && value_has_data(value) &&
                       !decimal_parse(buffer_text(&out->text), out->text.size, &number));
}

void result_table_text(ResultTable *out, const char *text)
{
    escape(out, text ? text : "-", text ? strlen(text) : 1);
    take_cell(out, true);
}

void result_table_number(ResultTable *out, int64_t number)
{
    if (number == NO_NUMBER)
        buffer_add_char(&out->text, '-');
    else
        integer_format(&out->text, number);
    take_cell(out, false);
}

void result_table_time(ResultTable *out, int64_t time)
{
    Arena arena = {0};
    result_table_text(out, time == NO_NUMBER ? NULL : instant_text(&arena, time - time % SECOND));
    arena_free(&arena);
}

void result_table_finish(ResultTable *out)
{
    print_page(out);
    arena_free(&out->arena);
    buffer_free(&out->text);
    free(out->columns);
    *out = (ResultTable){0};
}
