#include "cli/commands/handlers.h"

#include "cli/output/result_table.h"

static const struct {
    Handler *run;
    Check *check;
} handlers[COMMAND_COUNT] = {
#define COMMAND(id, handler, check, ...) {handler, check},
#include "cli/commands.def"
#undef COMMAND
};

bool command_run(Invocation *call, Error *error)
{
    return handlers[call->arguments->command - commands].run(call, error);
}

bool command_check(const Arguments *arguments, Error *error)
{
    Check *check = handlers[arguments->command - commands].check;
    return !check || check(arguments, error);
}

void note_ignored(const Invocation *call)
{
    const Arguments *arguments = call->arguments;
    for (const Parameter *each = parameter_next(arguments->command, NULL); each;
         each = parameter_next(arguments->command, each))
        if (each->ignored && arguments->given[each->id])
            log_notice(&call->terminal->log, MSG_NO_EFFECT, "%s has no effect: %s.",
                       argument_name(arguments, each->id), each->help);
}

/* ---- The options with which copy, replicate and verify select tables, rows and columns ---- */

static OptionState setting_of(const Arguments *arguments, ParameterId id, const char *on)
{
    return !arguments->given[id] ? OPTION_NOT_GIVEN : argument_is(arguments, id, on) ? OPTION_ON : OPTION_OFF;
}

TriggerMode requested_target_triggers(const Arguments *arguments)
{
    return !arguments->given[P_TGTTRG]                 ? TRIGGERS_UNSET
           : argument_is(arguments, P_TGTTRG, "*FIRE") ? TRIGGERS_FIRE
           : argument_is(arguments, P_TGTTRG, "*SKIP") ? TRIGGERS_SKIP
                                                       : TRIGGERS_AUTO;
}

TableSelection chosen_tables(const Arguments *arguments)
{
    return (TableSelection){.source = argument_text(arguments, P_FROM),
                            .target = argument_text(arguments, P_TO),
                            .tables = argument_list(arguments, P_TABLES),
                            .excluded = argument_list(arguments, P_EXCLUDE),
                            .into = argument_text(arguments, P_INTO),
                            .lower_names = argument_is(arguments, P_NAMES, "*LOWER"),
                            .where = argument_plain(arguments, P_ROWSLT),
                            .tag = argument_text(arguments, P_TAG),
                            .columns = argument_list(arguments, P_COLUMN),
                            .query = argument_text(arguments, P_QUERY),
                            .query_target = argument_text(arguments, P_QUERY_TARGET),
                            .key = argument_list(arguments, P_MATCH_KEY),
                            .casts = argument_list(arguments, P_CAST),
                            .renames = argument_list(arguments, P_RENAME),
                            .zero_dates = setting_of(arguments, P_ZERO_DATES, "*NULL"),
                            .skips = setting_of(arguments, P_SKIP_BAD_ROWS, "*YES"),
                            .target_triggers = requested_target_triggers(arguments),
                            .skipped_file = argument_text(arguments, P_SKIPPED_FILE)};
}

bool check_choice(const TableSelection *table_selection, Error *error)
{
    const char *flaw = NULL;
    if (!table_selection->query != !table_selection->query_target)
        flaw = "--query SQL and --as TABLE go together";
    else if (table_selection->query && (table_selection->tables.count + table_selection->excluded.count +
                                                table_selection->columns.count >
                                            0 ||
                                        table_selection->where))
        flaw = "--query takes the place of tables, --exclude, --columns and --where";
    else if (table_selection->skipped_file && table_selection->skips != OPTION_ON)
        flaw = "--skipped names the file for --skip-bad-rows, which is not given";
    return !flaw || FAIL(error, MSG_USAGE, "%s", flaw);
}

/* ---- The summary that a command prints after moving rows ---- */

static void add_row_counts(ResultTable *out, const RowCounts *row_counts, bool with_reworked)
{
    result_table_number(out, row_counts->inserted);
    result_table_number(out, row_counts->updated);
    result_table_number(out, row_counts->deleted);
    if (with_reworked)
        result_table_number(out, row_counts->reworked);
}

static bool was_written(const TableSummary *table)
{
    return table->loaded || row_counts_total(&table->row_counts) > 0;
}

/* Returns whether any table was written. */
static bool print_tables(Terminal *terminal, const Summary *summary)
{
    static const char *const titles[] = {"SOURCE",  "TARGET",  "WORK",    "INSERTED",
                                         "UPDATED", "DELETED", "REWORKED"};
    RowCounts total = {0};
    size_t written = 0;
    for (size_t i = 0; i < summary->tables.count; i++) {
        row_counts_add(&total, &summary->tables.items[i].row_counts);
        written += was_written(&summary->tables.items[i]);
    }
    if (written == 0)
        return false;

    const bool with_reworked = total.reworked > 0;
    ResultTable out = result_table_make(terminal, titles, COUNT_OF(titles) - !with_reworked, TITLES_ALWAYS);
    for (size_t i = 0; i < summary->tables.count; i++) {
        const TableSummary *table = &summary->tables.items[i];
        if (!was_written(table))
            continue;
        result_table_text(&out, table->source);
        result_table_text(&out, table->target);
        result_table_text(&out, table->loaded ? "loaded" : "changed");
        add_row_counts(&out, &table->row_counts, with_reworked);
    }
    if (written > 1 && terminal->out.is_terminal) {
        result_table_text(&out, "");
        result_table_text(&out, "");
        result_table_text(&out, "in all");
        add_row_counts(&out, &total, with_reworked);
    }
    result_table_finish(&out);
    return true;
}

bool finish_with_summary(Invocation *call, Summary *summary, bool ok)
{
    Terminal *terminal = call->terminal;
    call->found = call->found || (summary->rejected > 0 && !terminal->following);
    const bool with_tables =
        !terminal->quiet && !call->ctx->dry_run && terminal->log_file.format != LOG_FORMAT_JSON;
    if (with_tables && !print_tables(terminal, summary) && ok && !terminal->following)
        log_notice(&terminal->log, MSG_NOTHING_WRITTEN, "No rows had to be written.");
    for (size_t i = 0; (ok || summary->tables.count > 0) && i < summary->notes.count; i++)
        terminal->log.message(terminal, SEVERITY_WARNING, summary->notes.items[i]);
    terminal_flush(terminal);
    summary_free(summary);
    return ok;
}
