/* The options by which copy, replicate and verify choose tables, rows and columns. */
#include "cli/handlers.h"

static Setting setting_of(const Arguments *arguments, ParameterId id, const char *on)
{
    return !arguments->given[id] ? SETTING_UNSAID : argument_is(arguments, id, on) ? SETTING_ON : SETTING_OFF;
}

TriggerMode asked_target_triggers(const Arguments *arguments)
{
    return !arguments->given[P_TGTTRG]                 ? TRIGGERS_UNSET
           : argument_is(arguments, P_TGTTRG, "*FIRE") ? TRIGGERS_FIRE
           : argument_is(arguments, P_TGTTRG, "*SKIP") ? TRIGGERS_SKIP
                                                       : TRIGGERS_AUTO;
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
                    .renames = argument_list(arguments, P_RENAME),
                    .zero_dates = setting_of(arguments, P_ZERO_DATES, "*NULL"),
                    .skips = setting_of(arguments, P_SKIP_BAD_ROWS, "*YES"),
                    .target_triggers = asked_target_triggers(arguments),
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
