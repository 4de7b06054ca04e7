/* dpr conflicts: the transactions that a master has rejected, and the changes that were skipped. */
#include "engine/commands/conflicts.h"
#include "base/clock.h"
#include "base/datetime.h"
#include "cli/commands/handlers.h"
#include "cli/output/json.h"
#include "cli/output/result_table.h"

static const char *table_text(const Name *table, Arena *arena)
{
    return arena_format(arena, "%s.%s", table->schema, table->name);
}

static json_t *image_json(const char *image)
{
    json_t *row = image ? json_loads(image, JSON_ALLOW_NUL, NULL) : NULL;
    return row ? row : json_null();
}

static json_t *change_json(const Skipped *change, Arena *arena)
{
    const JsonField fields[] = {
        {"id", text_json(change->id)},
        {"kind", text_json("skipped")},
        {"qualifier", text_json(change->set.qualifier)},
        {"set", text_json(change->set.name)},
        {"table", text_json(table_text(&change->target, arena))},
        {"key", text_json(change->key)},
        {"copies", number_json(change->copies)},
        {"row", image_json(change->image)},
        {"synchpoint", number_json(change->synchpoint)},
        {"time", time_json(change->time, arena)},
        {"error", text_json(change->message)},
    };
    return object_json(fields, COUNT_OF(fields));
}

static bool add_row_json(void *rows, const ConflictRow *row, Error *error)
{
    (void)error;
    Arena arena = {0};
    const JsonField fields[] = {
        {"table", text_json(table_text(&row->table, &arena))},
        {"key", text_json(row->key)},
        {"clashes", json_boolean(row->clash)},
        {"before", image_json(row->before)},
        {"replica", image_json(row->replica)},
        {"master", image_json(row->master)},
    };
    json_array_append_new(rows, object_json(fields, COUNT_OF(fields)));
    arena_free(&arena);
    return true;
}

static const char *kind_of(const Conflict *conflict)
{
    return conflict->code == REJECTION_NONE ? "overruled" : "rejected";
}

static bool add_conflict_json(json_t *all, const ConflictEntry *kept, Arena *arena, Error *error)
{
    const Conflict *conflict = kept->conflict;
    json_t *rows = json_array();
    const JsonField fields[] = {
        {"id", text_json(conflict->id)},
        {"kind", text_json(kind_of(conflict))},
        {"qualifier", text_json(conflict->set.qualifier)},
        {"set", text_json(conflict->set.name)},
        {"code", number_json(conflict->code)},
        {"synchpoint", number_json(conflict->synchpoint)},
        {"made", time_json(conflict->made, arena)},
        {"time", time_json(conflict->found, arena)},
        {"error", text_json(conflict->message)},
        {"rows", rows},
    };
    json_array_append_new(all, object_json(fields, COUNT_OF(fields)));
    return conflicts_command_read(kept, add_row_json, rows, error);
}

static bool print_json(Terminal *terminal, const ConflictEntries *list, Arena *arena, Error *error)
{
    json_t *all = json_array();
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].change) {
            json_array_append_new(all, change_json(list->items[i].change, arena));
        } else if (!add_conflict_json(all, &list->items[i], arena, error)) {
            json_decref(all);
            return false;
        }
    }
    return terminal_json_member(terminal, "conflicts", all, error);
}

static void print_changes(Terminal *terminal, const ConflictEntries *list, Arena *arena)
{
    static const char *const titles[] = {"ID",  "QUALIFIER", "SET",     "TABLE",
                                         "KEY", "CHANGE",    "SKIPPED", "ERROR"};
    ResultTable out = {0};
    for (size_t i = 0; i < list->count; i++) {
        const Skipped *change = list->items[i].change;
        if (!change)
            continue;
        if (!out.terminal)
            out = result_table_make(terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
        result_table_text(&out, change->id);
        result_table_text(&out, change->set.qualifier);
        result_table_text(&out, change->set.name);
        result_table_text(&out, table_text(&change->target, arena));
        result_table_text(&out, change->key);
        result_table_text(&out, change->copies > 0 ? "write" : "delete");
        result_table_time(&out, change->time);
        result_table_text(&out, change->message);
    }
    result_table_finish(&out);
}

static bool print_row(void *context, const ConflictRow *row, Error *error)
{
    Terminal *terminal = context;
    terminal_line(terminal, "  %s %s%s", row->table.name, row->key, row->clash ? "  <- cause" : "");
    terminal_line(terminal, "    before   %s", row->before ? row->before : "no row");
    terminal_line(terminal, "    replica  %s", row->replica ? row->replica : "no row");
    terminal_line(terminal, "    master   %s", row->master ? row->master : "no row");
    return terminal_check(terminal, error);
}

static bool print_text(Terminal *terminal, const ConflictEntries *list, Arena *arena, Error *error)
{
    print_changes(terminal, list, arena);
    for (size_t i = 0; i < list->count; i++) {
        const Conflict *conflict = list->items[i].conflict;
        if (!conflict)
            continue;
        terminal_write(terminal, i > 0 ? "\n" : "");
        terminal_line(terminal, "%s  %s %s  %s, code %d, at %s", conflict->id, conflict->set.qualifier,
                      conflict->set.name,
                      conflict->code == REJECTION_NONE ? "overruled the master" : "rejected",
                      (int)conflict->code, instant_text(arena, conflict->found - conflict->found % SECOND));
        terminal_line(terminal, "  %s", conflict->message);
        if (!conflicts_command_read(&list->items[i], print_row, terminal, error))
            return false;
    }
    return true;
}

static bool resolve(const Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const bool dismiss = arguments->given[P_DISMISS];
    const TextList ids = argument_list(arguments, dismiss ? P_DISMISS : P_RETRY);
    if ((dismiss && arguments->given[P_RETRY]) || argument_flag(arguments, P_JSON)) {
        error_set(error, MSG_USAGE, "--retry, --dismiss and --json exclude each other");
        return FAIL_ADVISING(error, "Give only one of them.");
    }
    return conflicts_command_resolve(call->ctx, argument_text(arguments, P_CTLSVR), &ids, dismiss, error);
}

bool run_conflicts(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    ConflictEntries list;
    if (arguments->given[P_RETRY] || arguments->given[P_DISMISS])
        return resolve(call, error);
    if (!conflicts_command_list(call->ctx, argument_text(arguments, P_CTLSVR), &list, error))
        return false;
    call->found = list.count > 0 || list.incomplete;
    if (argument_flag(arguments, P_JSON))
        return print_json(call->terminal, &list, arguments->arena, error);
    if (!call->found)
        log_notice(&call->terminal->log, MSG_NO_CONFLICT,
                   "No rejected transaction or skipped change is kept.");
    return print_text(call->terminal, &list, arguments->arena, error);
}
