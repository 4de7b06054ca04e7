/* dpr diff: its report, as a SQL script or as JSON. */
#include "engine/commands/diff.h"
#include "cli/commands/handlers.h"

static const char *const states[] = {
    [SCHEMA_MISSING] = "missing", [SCHEMA_EXTRA] = "extra", [SCHEMA_DIFFERENT] = "different"};

static void print_commented(Terminal *terminal, const char *sql, Arena *arena)
{
    for (const char *line = sql; *line;) {
        const char *end = line;
        while (*end && *end != '\n')
            end++;
        terminal_line(terminal, "--   %s%s", arena_copy(arena, line, (size_t)(end - line)), *end ? "" : ";");
        line = end + (*end != '\0');
    }
}

/* The whole output is a script, so all that is not to be run is a comment. */
static void print_script(Terminal *terminal, const SchemaDifferences *differences, Arena *arena)
{
    for (size_t i = 0; i < differences->count; i++) {
        const SchemaDifference *difference = &differences->items[i];
        const char *server = difference->target->address.label;
        const char *start = difference->target->dialect->script_start;
        terminal_name_server(terminal, server);
        if (start && (i == 0 || differences->items[i - 1].target != difference->target))
            terminal->log.statement(terminal, server, start);
        terminal_write(terminal, "\n");
        terminal_line(
            terminal, "-- %s %s.%s", difference->table, difference->text,
            difference->needs_rows ? " Once its rows have values, as after 'dpr verify --repair', run:" : "");
        for (size_t s = 0; s < difference->sql.count; s++)
            if (difference->needs_rows)
                print_commented(terminal, difference->sql.items[s], arena);
            else
                terminal->log.statement(terminal, server, difference->sql.items[s]);
    }
}

static json_t *texts_json(const TextList *texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(list, text_json(texts->items[i]));
    return list;
}

static bool print_json(Terminal *terminal, const SchemaDifferences *differences, Error *error)
{
    json_t *list = json_array();
    for (size_t i = 0; i < differences->count; i++) {
        const SchemaDifference *difference = &differences->items[i];
        const JsonField fields[] = {{"target", text_json(difference->target->address.label)},
                                    {"table", text_json(difference->table)},
                                    {"object", text_json(difference->object)},
                                    {"kind", text_json(states[difference->state])},
                                    {"text", text_json(difference->text)},
                                    {"setup", text_json(difference->target->dialect->script_start)},
                                    {"sql", texts_json(&difference->sql)},
                                    {"needs_rows", json_boolean(difference->needs_rows)}};
        json_array_append_new(list, object_json(fields, COUNT_OF(fields)));
    }
    const JsonField fields[] = {{"tables", number_json((int64_t)differences->tables)},
                                {"differences", list},
                                {"not_carried", texts_json(&differences->notes)}};
    return terminal_json(terminal, object_json(fields, COUNT_OF(fields)), false, error);
}

static bool compare(const Invocation *call, SchemaDifferences *differences, Error *error)
{
    const Arguments *arguments = call->arguments;
    if (!check_tables_or_sets(arguments, error))
        return false;
    const TableSelection tables = chosen_tables(arguments);
    const SetChoice sets = chosen_sets(arguments);
    if (arguments->given[P_APYQUAL])
        return diff_command_sets(call->ctx, &sets, differences, error);
    return check_choice(&tables, error) && diff_command_tables(call->ctx, &tables, differences, error);
}

bool run_diff(Invocation *call, Error *error)
{
    Terminal *terminal = call->terminal;
    const Log *log = &terminal->log;
    SchemaDifferences differences = {.reads_rows = true};
    if (!compare(call, &differences, error))
        return false;
    call->found = differences.count > 0;
    if (argument_flag(call->arguments, P_JSON))
        return print_json(terminal, &differences, error);
    print_script(terminal, &differences, call->arguments->arena);
    terminal_flush(terminal);
    for (size_t i = 0; i < differences.notes.count; i++)
        log->message(log->context, SEVERITY_NOTICE, differences.notes.items[i]);
    if (call->found)
        log_notice(log, MSG_SCHEMA_DIFFERS, "Found %zu difference%s in %zu table%s.", differences.count,
                   text_plural((int64_t)differences.count), differences.tables,
                   text_plural((int64_t)differences.tables));
    else
        log_notice(log, MSG_SCHEMA_AGREES, "Found no difference in %zu table%s.", differences.tables,
                   text_plural((int64_t)differences.tables));
    return true;
}
