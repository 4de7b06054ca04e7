#include "cli/findings.h"

#include "catalog/rows.h"
#include "cli/document.h"
#include "cli/grid.h"
#include "engine/write/rejects.h"

#include <stdlib.h>
#include <string.h>

static const char *const kinds[] = {
    [DIFFERENCE_MISSING] = "missing", [DIFFERENCE_EXTRA] = "extra", [DIFFERENCE_CHANGED] = "different"};
static const char *const outcomes[] = {[OUTCOME_EQUAL] = "equal",
                                       [OUTCOME_DIFFERS] = "differs",
                                       [OUTCOME_REPAIRED] = "repaired",
                                       [OUTCOME_NO_TARGET] = "no target",
                                       [OUTCOME_NOT_IN_STEP] = "not in step",
                                       [OUTCOME_PENDING] = "pending",
                                       [OUTCOME_INCOMPARABLE] = "not comparable"};

static const Value *either_row(const Difference *difference)
{
    return difference->source ? difference->source : difference->target;
}

static int64_t if_compared(const Comparison *table, int64_t number)
{
    return table->mapping ? number : NO_NUMBER;
}

/* An 8.0 must not look like the 8 that it differs from. */
static void show_value(Buffer *text, const Value *value, const Value *other)
{
    const size_t start = text->size;
    value_show(text, value);
    if (value->class == VALUE_REAL && other->class == VALUE_INTEGER && !strpbrk(text->data + start, ".eIN"))
        buffer_add(text, ".0");
}

static const char *show_columns(const Mapping *mapping, const Difference *difference, Arena *arena)
{
    Buffer text = {0};
    for (size_t i = 0; difference->source && difference->target && i < mapping->layout.width; i++) {
        if (!difference->differs[i])
            continue;
        buffer_separate(&text, ", ");
        buffer_format(&text, "%s=", mapping->columns.items[i].target_name);
        show_value(&text, &difference->target[i], &difference->source[i]);
        buffer_add(&text, " (source ");
        show_value(&text, &difference->source[i], &difference->target[i]);
        buffer_add(&text, ")");
    }
    return text.size > 0 ? buffer_finish(&text, arena) : NULL;
}

static bool print_row(void *grid, const Comparison *table, const Difference *difference, Error *error)
{
    Arena arena = {0};
    if (table->set)
        grid_text(grid, table->set);
    grid_text(grid, table->table);
    grid_text(grid, kinds[difference->kind]);
    grid_number(grid, difference->rows);
    grid_text(grid, mapping_show_key(table->mapping, either_row(difference), &arena));
    grid_text(grid, show_columns(table->mapping, difference, &arena));
    arena_free(&arena);
    return terminal_check(((Grid *)grid)->terminal, error);
}

static bool print_rows(Terminal *terminal, const Findings *findings, const Comparison *table, Error *error)
{
    static const char *const titles[] = {"SET", "TABLE", "AT THE TARGET", "ROWS", "KEY", "COLUMNS"};
    Grid grid = grid_make(terminal, titles + !table->set, COUNT_OF(titles) - !table->set, TITLES_ON_TERMINAL);
    const bool ok = findings_each(findings, table, print_row, &grid, error);
    grid_finish(&grid);
    terminal_write(terminal, "\n");
    return ok;
}

typedef struct Shown {
    bool sets;
    bool skipped;
    bool unsettled;
} Shown;

static void add_table(Grid *grid, const Comparison *table, Shown shown)
{
    if (shown.sets)
        grid_text(grid, table->set);
    grid_text(grid, table->table);
    grid_text(grid, outcomes[table->outcome]);
    grid_number(grid, if_compared(table, table->source_rows));
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
        grid_number(grid, if_compared(table, table->counts[kind]));
    if (shown.skipped)
        grid_number(grid, if_compared(table, table->skipped));
    if (shown.unsettled)
        grid_number(grid, if_compared(table, table->unsettled));
    if (shown.sets)
        grid_number(grid, if_compared(table, table->backlog));
}

static void print_tables(Terminal *terminal, const Findings *findings, Shown shown)
{
    const char *const all[] = {shown.sets ? "SET" : NULL,
                               "TABLE",
                               "RESULT",
                               "SOURCE ROWS",
                               "MISSING",
                               "EXTRA",
                               "DIFFERENT",
                               shown.skipped ? "SKIPPED" : NULL,
                               shown.unsettled ? "UNSETTLED" : NULL,
                               shown.sets ? "BACKLOG" : NULL};
    const char *titles[COUNT_OF(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i])
            titles[count++] = all[i];
    Grid grid = grid_make(terminal, titles, count, TITLES_ALWAYS);
    for (size_t i = 0; i < findings->tables.count; i++)
        if (!terminal->quiet || findings->tables.items[i].outcome != OUTCOME_EQUAL)
            add_table(&grid, &findings->tables.items[i], shown);
    grid_finish(&grid);
}

bool findings_print(Terminal *terminal, const Findings *findings, bool with_skipped, Error *error)
{
    Shown shown = {.skipped = with_skipped};
    bool any = false;
    for (size_t i = 0; i < findings->tables.count; i++) {
        const Comparison *table = &findings->tables.items[i];
        shown.sets = table->set != NULL;
        shown.skipped = shown.skipped || table->skipped > 0;
        shown.unsettled = shown.unsettled || table->unsettled > 0;
        any = any || !terminal->quiet || comparison_is_finding(table) || table->outcome == OUTCOME_REPAIRED;
        if (table->listed > 0 && !print_rows(terminal, findings, table, error))
            return false;
    }
    if (any)
        print_tables(terminal, findings, shown);
    return true;
}

typedef struct Lister {
    Terminal *terminal;
    const char *separator;
} Lister;

/* Takes the value over. With `left_open`, more members can follow. */
static bool write_object(Lister *lister, json_t *object, bool left_open, Error *error)
{
    char *text = json_dumps(object, JSON_ENSURE_ASCII);
    json_decref(object);
    if (!text)
        return FAIL(error, MSG_SYSTEM, "there is no memory for the JSON document");
    text[strlen(text) - left_open] = '\0';
    terminal_write(lister->terminal, lister->separator);
    terminal_write(lister->terminal, text);
    free(text);
    return terminal_check(lister->terminal, error);
}

/* The wanted columns of the row, as row_image.h spells them. */
static json_t *part_json(const Mapping *mapping, const Value *row, const bool *wanted, Arena *arena)
{
    Mapping part = {0};
    Value *values = ARENA_ARRAY(arena, Value, mapping->layout.width);
    for (size_t i = 0; i < mapping->layout.width; i++) {
        if (!wanted[i])
            continue;
        values[part.columns.count] = row[i];
        *LIST_PUSH(arena, part.columns) = mapping->columns.items[i];
    }
    return json_loads(row_image_write(&part, values, arena), 0, NULL);
}

static bool write_row(void *context, const Comparison *table, const Difference *difference, Error *error)
{
    Lister *lister = context;
    const Mapping *mapping = table->mapping;
    const bool changed = difference->source && difference->target;
    Arena arena = {0};
    bool *in_key = ARENA_ARRAY(&arena, bool, mapping->layout.width);
    for (size_t i = 0; i < mapping->layout.width; i++)
        in_key[i] = !mapping->keyed || mapping->columns.items[i].is_key;
    const DocumentField fields[] = {
        {"kind", text_json(kinds[difference->kind])},
        {"rows", number_json(difference->rows)},
        {"key", part_json(mapping, either_row(difference), in_key, &arena)},
        {"source",
         changed ? part_json(mapping, difference->source, difference->differs, &arena) : json_null()},
        {"target",
         changed ? part_json(mapping, difference->target, difference->differs, &arena) : json_null()}};
    arena_free(&arena);
    const bool ok = write_object(lister, object_json(fields, COUNT_OF(fields)), false, error);
    lister->separator = ",\n    ";
    return ok;
}

static json_t *table_json(const Comparison *table)
{
    const DocumentField fields[] = {
        {"set", text_json(table->set)},
        {"table", text_json(table->table)},
        {"result", text_json(outcomes[table->outcome])},
        {"reason", text_json(table->reason)},
        {"synchpoint", number_json(if_compared(table, table->synchpoint))},
        {"backlog", number_json(table->set ? if_compared(table, table->backlog) : NO_NUMBER)},
        {"source_rows", number_json(if_compared(table, table->source_rows))},
        {"missing", number_json(if_compared(table, table->counts[DIFFERENCE_MISSING]))},
        {"extra", number_json(if_compared(table, table->counts[DIFFERENCE_EXTRA]))},
        {"different", number_json(if_compared(table, table->counts[DIFFERENCE_CHANGED]))},
        {"skipped", number_json(if_compared(table, table->skipped))},
        {"unsettled", number_json(if_compared(table, table->unsettled))},
        {"unlisted", number_json(table->found - table->listed)}};
    return object_json(fields, COUNT_OF(fields));
}

bool findings_print_json(Terminal *terminal, const Findings *findings, Error *error)
{
    terminal_write(terminal, "{\"tables\": [");
    for (size_t i = 0; i < findings->tables.count; i++) {
        const Comparison *table = &findings->tables.items[i];
        if (!write_object(&(Lister){terminal, i > 0 ? ",\n  " : "\n  "}, table_json(table), true, error))
            return false;
        terminal_write(terminal, ", \"differences\": [");
        if (!findings_each(findings, table, write_row, &(Lister){terminal, "\n    "}, error))
            return false;
        terminal_write(terminal, "]}");
    }
    terminal_write(terminal, "\n]}\n");
    return true;
}
