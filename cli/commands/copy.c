/* dpr copy, and what its --check has found. */
#include "cli/commands/handlers.h"
#include "cli/output/result_table.h"
#include "engine/commands/copy_check.h"

#include <inttypes.h>

static void print_rows(Terminal *terminal, const CheckReport *report)
{
    static const char *const titles[] = {"FINDING", "TABLE", "COLUMN", "KEY", "VALUE"};
    ResultTable out = result_table_make(terminal, titles, COUNT_OF(titles), TITLES_ALWAYS);
    for (size_t i = 0; i < report->findings.count; i++) {
        const CheckFinding *finding = &report->findings.items[i];
        for (size_t r = 0; r < finding->first.count; r++) {
            result_table_number(&out, (int64_t)i + 1);
            result_table_text(&out, finding->table);
            result_table_text(&out, finding->column);
            result_table_text(&out, finding->first.items[r].key);
            result_table_text(&out, finding->first.items[r].value);
        }
    }
    result_table_finish(&out);
}

static void print_findings(Terminal *terminal, const CheckReport *report)
{
    static const char *const titles[] = {"FINDING", "TABLE", "COLUMN", "ROWS", "CAUSE", "REMEDY"};
    bool any_rows = false;
    for (size_t i = 0; i < report->findings.count; i++)
        any_rows = any_rows || report->findings.items[i].rows > 0;
    if (any_rows) {
        print_rows(terminal, report);
        terminal_write(terminal, "\n");
    }
    ResultTable out = result_table_make(terminal, titles, COUNT_OF(titles), TITLES_ALWAYS);
    for (size_t i = 0; i < report->findings.count; i++) {
        const CheckFinding *finding = &report->findings.items[i];
        result_table_number(&out, (int64_t)i + 1);
        result_table_text(&out, finding->table);
        result_table_text(&out, finding->column);
        result_table_number(&out, finding->rows > 0 ? finding->rows : NO_NUMBER);
        result_table_text(&out, finding->cause);
        result_table_text(&out, finding->remedy);
    }
    result_table_finish(&out);
}

static bool check(Invocation *call, const CopyRequest *request, Error *error)
{
    Terminal *terminal = call->terminal;
    CheckReport report;
    Summary summary = {0};
    const bool ok = copy_check_run(call->ctx, request, &report, &summary, error);
    call->found = ok && report.findings.count > 0;
    if (call->found)
        print_findings(terminal, &report);
    for (size_t i = 0; ok && i < summary.notes.count; i++)
        terminal->log.message(terminal, SEVERITY_WARNING, summary.notes.items[i]);
    if (ok)
        log_notice(&terminal->log, MSG_CHECKED,
                   "%zu finding%s in %" PRId64 " row%s of %zu table%s. Nothing was written.",
                   report.findings.count, text_plural((int64_t)report.findings.count), report.rows,
                   text_plural(report.rows), report.tables, text_plural((int64_t)report.tables));
    summary_free(&summary);
    return ok;
}

bool check_copy(const Arguments *arguments, Error *error)
{
    const TableSelection table_selection = chosen_tables(arguments);
    const int ways = argument_flag(arguments, P_REPLACE) + argument_flag(arguments, P_APPEND) +
                     argument_flag(arguments, P_UPSERT);
    if (ways > 1 || (argument_flag(arguments, P_CHECK) && argument_flag(arguments, P_DRY_RUN))) {
        error_set(error, MSG_USAGE, "%s exclude each other",
                  ways > 1 ? "--replace, --append and --upsert" : "--check and --dry-run");
        return FAIL_ADVISING(error, "Give only one of them.");
    }
    return check_choice(&table_selection, error);
}

bool run_copy(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const bool append = argument_flag(arguments, P_APPEND);
    const bool upsert = argument_flag(arguments, P_UPSERT);
    const CopyRequest request = {.table_selection = chosen_tables(arguments),
                                 .may_have_rows = append || upsert || argument_flag(arguments, P_REPLACE),
                                 .loading = append   ? LOAD_APPEND
                                            : upsert ? LOAD_UPSERT
                                                     : LOAD_REPLACE,
                                 .data_only = argument_flag(arguments, P_DATA_ONLY)};
    const bool checks = argument_flag(arguments, P_CHECK);
    if (!check_copy(arguments, error))
        return false;
    Summary summary = {0};
    return checks ? check(call, &request, error)
                  : finish_with_summary(call, &summary, copy_run(call->ctx, &request, &summary, error));
}
