/* The commands that move rows, and the summary with which they close. */
#include "base/clock.h"
#include "cli/grid.h"
#include "cli/handlers.h"
#include "engine/admin/cutover.h"
#include "engine/admin/replicate.h"
#include "engine/admin/replicate_choice.h"

static void add_tally(Grid *grid, const Tally *tally, bool with_reworked)
{
    grid_number(grid, tally->inserted);
    grid_number(grid, tally->updated);
    grid_number(grid, tally->deleted);
    if (with_reworked)
        grid_number(grid, tally->reworked);
}

static bool was_written(const TableSummary *table)
{
    return table->loaded || tally_changes(&table->tally) > 0;
}

/* Returns whether any table was written. */
static bool print_tables(Terminal *terminal, const Summary *summary)
{
    static const char *const titles[] = {"SOURCE",  "TARGET",  "WORK",    "INSERTED",
                                         "UPDATED", "DELETED", "REWORKED"};
    Tally total = {0};
    size_t written = 0;
    for (size_t i = 0; i < summary->tables.count; i++) {
        tally_add(&total, &summary->tables.items[i].tally);
        written += was_written(&summary->tables.items[i]);
    }
    if (written == 0)
        return false;

    const bool with_reworked = total.reworked > 0;
    Grid grid = grid_make(terminal, titles, COUNT_OF(titles) - !with_reworked, TITLES_ALWAYS);
    for (size_t i = 0; i < summary->tables.count; i++) {
        const TableSummary *table = &summary->tables.items[i];
        if (!was_written(table))
            continue;
        grid_text(&grid, table->source);
        grid_text(&grid, table->target);
        grid_text(&grid, table->loaded ? "loaded" : "changed");
        add_tally(&grid, &table->tally, with_reworked);
    }
    if (written > 1 && terminal->out.is_terminal) {
        grid_text(&grid, "");
        grid_text(&grid, "");
        grid_text(&grid, "in all");
        add_tally(&grid, &total, with_reworked);
    }
    grid_finish(&grid);
    return true;
}

bool close_with(Invocation *call, Summary *summary, bool ok)
{
    Terminal *terminal = call->terminal;
    call->found = call->found || (summary->rejected > 0 && !terminal->following);
    const bool with_tables =
        !terminal->quiet && !call->workspace->rehearsal && terminal->journal.format != JOURNAL_JSON;
    if (with_tables && !print_tables(terminal, summary) && ok && !terminal->following)
        log_notice(&terminal->log, MSG_NOTHING_WRITTEN, "No rows had to be written.");
    for (size_t i = 0; (ok || summary->tables.count > 0) && i < summary->notes.count; i++)
        terminal->log.message(terminal, SEVERITY_WARNING, summary->notes.items[i]);
    terminal_flush(terminal);
    summary_free(summary);
    return ok;
}

static Setting setting_of(const Arguments *arguments, ParameterId id, const char *on)
{
    return !arguments->given[id] ? SETTING_UNSAID : argument_is(arguments, id, on) ? SETTING_ON : SETTING_OFF;
}

Choice chosen_tables(const Arguments *arguments)
{
    return (Choice){.source = argument_text(arguments, P_FROM),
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
                    .zero_dates = setting_of(arguments, P_ZERO_DATES, "*NULL"),
                    .skips = setting_of(arguments, P_SKIP_BAD_ROWS, "*YES"),
                    .skipped_file = argument_text(arguments, P_SKIPPED_FILE)};
}

bool check_choice(const Choice *choice, Error *error)
{
    const char *flaw = NULL;
    if (!choice->query != !choice->query_target)
        flaw = "--query SQL and --as TABLE go together";
    else if (choice->query &&
             (choice->tables.count + choice->excluded.count + choice->columns.count > 0 || choice->where))
        flaw = "--query takes the place of tables, --exclude, --columns and --where";
    else if (choice->skipped_file && choice->skips != SETTING_ON)
        flaw = "--skipped names the file for --skip-bad-rows, which is not given";
    return !flaw || FAIL(error, MSG_USAGE, "%s", flaw);
}

bool check_replicate(const Arguments *arguments, Error *error)
{
    if (argument_flag(arguments, P_TWO_WAY) && arguments->given[P_TGTTYPE]) {
        error_set(error, MSG_USAGE, "--two-way makes replicas, and --type asks for read-only targets");
        return FAIL_ADVISING(error, "Give only one of them.");
    }
    if (argument_flag(arguments, P_REPLACE) && !argument_flag(arguments, P_LOAD)) {
        error_set(error, MSG_USAGE, "--replace loads the target, and --no-load says not to");
        return FAIL_ADVISING(error, "Give only one of them.");
    }
    return true;
}

bool run_replicate(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const ReplicateRequest request = {.choice = chosen_tables(arguments),
                                      .control = argument_text(arguments, P_CTLSVR),
                                      .qualifier = argument_text(arguments, P_APYQUAL),
                                      .structure = argument_flag(arguments, P_TWO_WAY)
                                                       ? STRUCTURE_REPLICA
                                                       : asked_structure(arguments, P_TGTTYPE),
                                      .history = argument_is(arguments, P_TGTTYPE, "*HISTORY"),
                                      .replace = argument_flag(arguments, P_REPLACE),
                                      .once = argument_flag(arguments, P_ONCE) || call->workspace->rehearsal,
                                      .no_load = !argument_flag(arguments, P_LOAD),
                                      .data_only = argument_flag(arguments, P_DATA_ONLY),
                                      .wal = argument_flag(arguments, P_WAL),
                                      .gives_level = arguments->given[P_CONFLICT],
                                      .level = asked_level(arguments),
                                      .resolve = asked_resolution(arguments),
                                      .units = asked_units(arguments)};
    if (!check_replicate(arguments, error))
        return false;
    if (argument_flag(arguments, P_CHOOSE_ONLY))
        return admin_choose(call->workspace, &request, error);
    const bool follows = !request.once;
    if (!start_logging(call, follows, error))
        return false;

    Summary summary = {0};
    ApplyRequest follow = {0};
    if (!close_with(call, &summary, admin_replicate(call->workspace, &request, &summary, &follow, error)))
        return false;
    follow.log_cycles = logs_cycles(call);
    return !follows || close_with(call, &summary, apply_run(call->workspace, &follow, &summary, error));
}

static UnreplicateRequest named_replication(const Arguments *arguments)
{
    return (UnreplicateRequest){.source = argument_text(arguments, P_FROM),
                                .target = argument_text(arguments, P_TO),
                                .control = argument_text(arguments, P_CTLSVR),
                                .qualifier = argument_text(arguments, P_APYQUAL),
                                .discard = argument_flag(arguments, P_DISCARD)};
}

bool run_unreplicate(Invocation *call, Error *error)
{
    const UnreplicateRequest request = named_replication(call->arguments);
    Summary summary = {0};
    return close_with(call, &summary, admin_unreplicate(call->workspace, &request, &summary, error));
}

/* A signal ends the command well only once the cutover itself is through. */
bool run_cutover(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const CutoverRequest request = {.replication = named_replication(arguments),
                                    .rest = argument_number(arguments, P_REST, SECOND),
                                    .reverse = argument_flag(arguments, P_REVERSE)};
    const bool follows = request.reverse && !argument_flag(arguments, P_ONCE) && !call->workspace->rehearsal;
    Summary summary = {0};
    ApplyRequest follow = {0};
    if (!close_with(call, &summary, admin_cutover(call->workspace, &request, &summary, &follow, error)) ||
        !start_logging(call, follows, error))
        return false;
    follow.log_cycles = logs_cycles(call);
    return !follows || close_with(call, &summary, apply_run(call->workspace, &follow, &summary, error));
}
