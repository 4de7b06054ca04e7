/* dpr verify: its two forms, and the messages that follow its findings. */
#include "engine/verify/verify.h"

#include "cli/findings.h"
#include "cli/handlers.h"

#include <inttypes.h>

enum {
    USUALLY_LISTED = 100 /* differences of one table */
};

static bool check_form(const Arguments *arguments, Error *error)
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

static bool run(Invocation *call, Findings *findings, Error *error)
{
    const Arguments *arguments = call->arguments;
    const bool repair = argument_flag(arguments, P_REPAIR);
    const Choice tables = chosen_tables(arguments);
    const SetChoice sets = {.control = argument_text(arguments, P_CTLSVR),
                            .qualifier = argument_text(arguments, P_APYQUAL),
                            .set = argument_text(arguments, P_SETNAME),
                            .tables = argument_list(arguments, P_REFRESH_TABLES),
                            .target_triggers = tables.target_triggers,
                            .skips = argument_flag(arguments, P_SKIP_BAD_ROWS)};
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
    if (!check_form(arguments, error))
        return false;
    Findings findings = findings_make(argument_is(arguments, P_LIMIT, "*ALL")
                                          ? INT64_MAX
                                          : argument_number(arguments, P_LIMIT, USUALLY_LISTED));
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
