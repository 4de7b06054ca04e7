#include "engine/verify/verify.h"
#include "catalog/rows.h"
#include "cli/commands/handlers.h"
#include "cli/output/json.h"
#include "cli/output/result_table.h"
#include "cli/output/terminal.h"
#include "engine/verify/findings.h"
#include "engine/write/rejects.h"

#include <inttypes.h>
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
    for (size_t i = 0; difference->source && difference->target && i < mapping->row_desc.width; i++) {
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

static bool print_row(void *out, const Comparison *table, const Difference *difference, Error *error)
{
    Arena arena = {0};
    if (table->set)
        result_table_text(out, table->set);
    result_table_text(out, table->table);
    result_table_text(out, kinds[difference->kind]);
    result_table_number(out, difference->rows);
    result_table_text(out, mapping_show_key(table->mapping, either_row(difference), &arena));
    result_table_text(out, show_columns(table->mapping, difference, &arena));
    arena_free(&arena);
    return terminal_check(((ResultTable *)out)->terminal, error);
}

static bool print_rows(Terminal *terminal, const Findings *findings, const Comparison *table, Error *error)
{
    static const char *const titles[] = {"SET", "TABLE", "AT THE TARGET", "ROWS", "KEY", "COLUMNS"};
    ResultTable out =
        result_table_make(terminal, titles + !table->set, COUNT_OF(titles) - !table->set, TITLES_ON_TERMINAL);
    const bool ok = findings_each(findings, table, print_row, &out, error);
    result_table_finish(&out);
    terminal_write(terminal, "\n");
    return ok;
}

typedef struct ShownColumns {
    bool sets;
    bool skipped;
    bool unsettled;
} ShownColumns;

static void add_table(ResultTable *out, const Comparison *table, ShownColumns shown)
{
    if (shown.sets)
        result_table_text(out, table->set);
    result_table_text(out, table->table);
    result_table_text(out, outcomes[table->outcome]);
    result_table_number(out, if_compared(table, table->source_rows));
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
        result_table_number(out, if_compared(table, table->counts[kind]));
    if (shown.skipped)
        result_table_number(out, if_compared(table, table->skipped));
    if (shown.unsettled)
        result_table_number(out, if_compared(table, table->unsettled));
    if (shown.sets)
        result_table_number(out, if_compared(table, table->backlog));
}

static void print_tables(Terminal *terminal, const Findings *findings, ShownColumns shown)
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
    ResultTable out = result_table_make(terminal, titles, count, TITLES_ALWAYS);
    for (size_t i = 0; i < findings->tables.count; i++)
        if (!terminal->quiet || findings->tables.items[i].outcome != OUTCOME_EQUAL)
            add_table(&out, &findings->tables.items[i], shown);
    result_table_finish(&out);
}

/* The rows that differ, then a line for each table. With --quiet, only the tables that are not equal. */
static bool findings_print(Terminal *terminal, const Findings *findings, bool with_skipped, Error *error)
{
    ShownColumns shown = {.skipped = with_skipped};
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

typedef struct JsonList {
    Terminal *terminal;
    const char *separator;
} JsonList;

/* Takes ownership of the object. `left_open` omits the closing brace, so that more members can follow. */
static bool write_object(JsonList *list, json_t *object, bool left_open, Error *error)
{
    char *text = json_dumps(object, JSON_ENSURE_ASCII);
    json_decref(object);
    if (!text)
        return FAIL(error, MSG_SYSTEM, "there is no memory for the JSON document");
    text[strlen(text) - left_open] = '\0';
    terminal_write(list->terminal, list->separator);
    terminal_write(list->terminal, text);
    free(text);
    return terminal_check(list->terminal, error);
}

/* The wanted columns of the row, in the format of row_image_write(). */
static json_t *part_json(const Mapping *mapping, const Value *row, const bool *wanted, Arena *arena)
{
    Mapping part = {0};
    Value *values = ARENA_ARRAY(arena, Value, mapping->row_desc.width);
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        if (!wanted[i])
            continue;
        values[part.columns.count] = row[i];
        *LIST_PUSH(arena, part.columns) = mapping->columns.items[i];
    }
    return json_loads(row_image_write(&part, values, arena), 0, NULL);
}

static bool write_row(void *context, const Comparison *table, const Difference *difference, Error *error)
{
    JsonList *list = context;
    const Mapping *mapping = table->mapping;
    const bool changed = difference->source && difference->target;
    Arena arena = {0};
    bool *in_key = ARENA_ARRAY(&arena, bool, mapping->row_desc.width);
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        in_key[i] = !mapping->keyed || mapping->columns.items[i].is_key;
    const JsonField fields[] = {
        {"kind", text_json(kinds[difference->kind])},
        {"rows", number_json(difference->rows)},
        {"key", part_json(mapping, either_row(difference), in_key, &arena)},
        {"source",
         changed ? part_json(mapping, difference->source, difference->differs, &arena) : json_null()},
        {"target",
         changed ? part_json(mapping, difference->target, difference->differs, &arena) : json_null()}};
    arena_free(&arena);
    const bool ok = write_object(list, object_json(fields, COUNT_OF(fields)), false, error);
    list->separator = ",\n    ";
    return ok;
}

static json_t *table_json(const Comparison *table)
{
    const JsonField fields[] = {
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

static bool findings_print_json(Terminal *terminal, const Findings *findings, Error *error)
{
    terminal_write(terminal, "{\"tables\": [");
    for (size_t i = 0; i < findings->tables.count; i++) {
        const Comparison *table = &findings->tables.items[i];
        if (!write_object(&(JsonList){terminal, i > 0 ? ",\n  " : "\n  "}, table_json(table), true, error))
            return false;
        terminal_write(terminal, ", \"differences\": [");
        if (!findings_each(findings, table, write_row, &(JsonList){terminal, "\n    "}, error))
            return false;
        terminal_write(terminal, "]}");
    }
    terminal_write(terminal, "\n]}\n");
    return true;
}

/* dpr verify: its options, and its report as text or JSON. At most a page of rows is held in memory. */

enum {
    DEFAULT_LIMIT = 100 /* differences for each table */
};

bool check_tables_or_sets(const Arguments *arguments, Error *error)
{
    static const ParameterId of_tables[] = {P_FROM,   P_EXCLUDE,      P_INTO,      P_NAMES, P_TAG,
                                            P_QUERY,  P_QUERY_TARGET, P_MATCH_KEY, P_CAST,  P_ZERO_DATES,
                                            P_COLUMN, P_SKIPPED_FILE, P_ROWSLT,    P_RENAME};
    static const ParameterId of_sets[] = {P_CTLSVR, P_SETNAME, P_REFRESH_TABLES};
    const bool by_sets = arguments->given[P_APYQUAL];
    const ParameterId *foreign = by_sets ? of_tables : of_sets;
    for (size_t i = 0; i < (by_sets ? COUNT_OF(of_tables) : COUNT_OF(of_sets)); i++) {
        if (!arguments->given[foreign[i]])
            continue;
        error_set(error, MSG_USAGE,
                  by_sets
                      ? "%s does not go with --qual, which takes servers, tables and columns from the sets"
                      : "%s goes only with --qual",
                  argument_name(arguments, foreign[i]));
        return arguments_refuse(arguments, error);
    }
    if (by_sets || arguments->given[P_TO])
        return true;
    error_set(error, MSG_USAGE, "%s needs %s", arguments_command_name(arguments),
              arguments->given[P_FROM] ? "TGT" : "SRC and TGT, or --qual");
    return arguments_refuse(arguments, error);
}

SetChoice chosen_sets(const Arguments *arguments)
{
    return (SetChoice){.control = argument_text(arguments, P_CTLSVR),
                       .qualifier = argument_text(arguments, P_APYQUAL),
                       .set = argument_text(arguments, P_SETNAME),
                       .tables = argument_list(arguments, P_REFRESH_TABLES),
                       .target_triggers = requested_target_triggers(arguments),
                       .skips = argument_flag(arguments, P_SKIP_BAD_ROWS)};
}

static bool run(Invocation *call, Findings *findings, Error *error)
{
    const Arguments *arguments = call->arguments;
    const bool repair = argument_flag(arguments, P_REPAIR);
    const TableSelection tables = chosen_tables(arguments);
    const SetChoice sets = chosen_sets(arguments);
    if (arguments->given[P_APYQUAL])
        return verify_sets(call->ctx, &sets, repair, findings, error);
    return check_choice(&tables, error) && verify_tables(call->ctx, &tables, repair, findings, error);
}

static void explain_table(const Log *log, const Comparison *table, int64_t most_listed)
{
    if (table->found > table->listed && most_listed > 0)
        log_warning(log, MSG_DIFFERENT,
                    "%s: only the first %" PRId64 " of %" PRId64
                    " differences are listed. --limit all lists all.",
                    table->table, table->listed, table->found);
    if (table->outcome == OUTCOME_NOT_IN_STEP)
        log_warning(log, MSG_NOT_IN_STEP, "%s is not in step with its source: %s.%s%s", table->table,
                    table->reason, table->remedy ? " Run: " : "", table->remedy ? table->remedy : "");
    else if (table->outcome == OUTCOME_PENDING)
        log_warning(log, MSG_NOT_COMPARED, "%s was not compared: %s. Verify it after the next cycle.",
                    table->table, table->reason);
    else if (table->outcome == OUTCOME_INCOMPARABLE)
        log_notice(log, MSG_NOT_COMPARED, "%s cannot be compared: %s.", table->table, table->reason);
    else if (table->outcome == OUTCOME_DIFFERS && table->set && table->synchpoint == NO_NUMBER)
        log_notice(log, MSG_DIFFERENT,
                   "%s: its source captures no changes, so all that was written since its last load counts.",
                   table->table);
}

static void explain(Invocation *call, const Findings *findings, bool ok)
{
    const Log *log = &call->terminal->log;
    int64_t differing = 0;
    int64_t repaired = 0;
    for (size_t i = 0; i < findings->tables.count; i++) {
        const Comparison *table = &findings->tables.items[i];
        explain_table(log, table, findings->most_listed);
        call->found = call->found || comparison_is_finding(table);
        differing += table->outcome == OUTCOME_DIFFERS;
        for (size_t kind = 0; table->outcome == OUTCOME_REPAIRED && kind < DIFFERENCE_KINDS; kind++)
            repaired += table->counts[kind];
    }
    if (repaired > 0)
        log_notice(log, MSG_REPAIRED, "%" PRId64 " row%s repaired.", repaired,
                   repaired == 1 ? " was" : "s were");
    if (ok && differing > 0)
        log_notice(log, MSG_DIFFERENT, "%" PRId64 " of %zu table%s differ%s. %s", differing,
                   findings->tables.count, text_plural((int64_t)findings->tables.count),
                   differing == 1 ? "s" : "",
                   call->arguments->given[P_APYQUAL]
                       ? "--repair mends those rows."
                       : "--repair mends those rows. For a replication, --qual allows for pending changes.");
}

/* After a failure, what was found or repaired before it is still shown. */
bool run_verify(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    if (!check_tables_or_sets(arguments, error))
        return false;
    Findings findings = findings_make(argument_is(arguments, P_LIMIT, "*ALL")
                                          ? INT64_MAX
                                          : argument_number(arguments, P_LIMIT, DEFAULT_LIMIT));
    Error unprinted = {0};
    bool ok = run(call, &findings, error);
    if (ok || findings.tables.count > 0) {
        Error *failure = ok ? error : &unprinted;
        ok = (argument_flag(arguments, P_JSON)
                  ? findings_print_json(call->terminal, &findings, failure)
                  : findings_print(call->terminal, &findings, argument_flag(arguments, P_SKIP_BAD_ROWS),
                                   failure)) &&
             ok;
        terminal_flush(call->terminal);
        explain(call, &findings, ok);
    }
    error_clear(&unprinted);
    findings_free(&findings);
    return ok;
}
