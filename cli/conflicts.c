/* dpr conflicts: the changes that were passed over. */
#include "cli/document.h"
#include "cli/grid.h"
#include "cli/handlers.h"
#include "engine/admin/skips.h"

static const char *table_text(const Skipped *change, Arena *arena)
{
    return arena_format(arena, "%s.%s", change->target.schema, change->target.name);
}

static json_t *change_json(const Skipped *change, Arena *arena)
{
    json_t *row = change->image ? json_loads(change->image, JSON_ALLOW_NUL, NULL) : NULL;
    const DocumentField fields[] = {
        {"id", text_json(change->id)},
        {"kind", text_json("skipped")},
        {"qualifier", text_json(change->set.qualifier)},
        {"set", text_json(change->set.name)},
        {"table", text_json(table_text(change, arena))},
        {"key", text_json(change->key)},
        {"copies", number_json(change->copies)},
        {"row", row ? row : json_null()},
        {"synchpoint", number_json(change->synchpoint)},
        {"time", time_json(change->time, arena)},
        {"error", text_json(change->message)},
    };
    return object_json(fields, COUNT_OF(fields));
}

static void print_text(Terminal *terminal, const SkipList *list, Arena *arena)
{
    static const char *const titles[] = {"ID",  "QUALIFIER", "SET",     "TABLE",
                                         "KEY", "CHANGE",    "SKIPPED", "ERROR"};
    Grid grid = grid_make(terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < list->count; i++) {
        const Skipped *change = &list->items[i];
        grid_text(&grid, change->id);
        grid_text(&grid, change->set.qualifier);
        grid_text(&grid, change->set.name);
        grid_text(&grid, table_text(change, arena));
        grid_text(&grid, change->key);
        grid_text(&grid, change->copies > 0 ? "write" : "delete");
        grid_time(&grid, change->time);
        grid_text(&grid, change->message);
    }
    grid_finish(&grid);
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
    return admin_resolve_skipped(call->workspace, argument_text(arguments, P_CTLSVR), &ids, dismiss, error);
}

bool run_conflicts(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    SkipList list;
    if (arguments->given[P_RETRY] || arguments->given[P_DISMISS])
        return resolve(call, error);
    if (!admin_list_skipped(call->workspace, argument_text(arguments, P_CTLSVR), &list, error))
        return false;
    call->found = list.count > 0;
    if (argument_flag(arguments, P_JSON)) {
        json_t *changes = json_array();
        for (size_t i = 0; i < list.count; i++)
            json_array_append_new(changes, change_json(&list.items[i], arguments->arena));
        return document_print(call->terminal, "conflicts", changes, error);
    }
    if (list.count > 0)
        print_text(call->terminal, &list, arguments->arena);
    else
        log_notice(&call->terminal->log, MSG_NO_CONFLICT, "No skipped change is kept.");
    return true;
}
