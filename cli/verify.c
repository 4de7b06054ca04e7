/* dpr verify: the keys that differ as they are found, then a line for each table. */
#include "engine/verify/verify.h"

#include "cli/grid.h"
#include "cli/handlers.h"

#include <inttypes.h>

enum {
    MOST_LISTED = 100 /* keys of one table */
};

typedef struct Findings {
    Invocation *call;
    Grid keys;
    int64_t keys_seen; /* of the table that is being compared */
    struct {
        Comparison *items;
        size_t count;
    } tables;
} Findings;

static void print_difference(void *context, const char *table, DifferenceKind kind, const char *key,
                             int64_t rows)
{
    static const char *const titles[] = {"TABLE", "AT THE TARGET", "ROWS", "KEY"};
    static const char *const kinds[] = {
        [DIFFERENCE_MISSING] = "missing", [DIFFERENCE_EXTRA] = "extra", [DIFFERENCE_CHANGED] = "different"};
    Findings *findings = context;
    if (findings->keys_seen++ == 0)
        findings->keys = grid_make(findings->call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    if (findings->keys_seen > MOST_LISTED)
        return;
    grid_text(&findings->keys, table);
    grid_text(&findings->keys, kinds[kind]);
    grid_number(&findings->keys, rows);
    grid_text(&findings->keys, key);
}

static bool differs(const Comparison *comparison)
{
    bool any = comparison->table_missing;
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
        any = any || comparison->counts[kind] > 0;
    return any;
}

static void note_comparison(void *context, const Comparison *comparison)
{
    Findings *findings = context;
    Invocation *call = findings->call;
    Comparison *kept = LIST_PUSH(call->arguments->arena, findings->tables);
    *kept = *comparison;
    kept->table = arena_text(call->arguments->arena, comparison->table);
    call->found = call->found || differs(comparison);

    grid_finish(&findings->keys);
    if (findings->keys_seen > MOST_LISTED)
        log_warning(&call->terminal->log, MSG_DIFFERENT,
                    "%s: only the first %d of %" PRId64 " differences are listed.", comparison->table,
                    MOST_LISTED, findings->keys_seen);
    if (findings->keys_seen > 0)
        terminal_write(call->terminal, "\n");
    findings->keys_seen = 0;
}

/* Returns how many tables differ. With --quiet, only those are shown. */
static size_t print_tables(const Findings *findings)
{
    static const char *const titles[] = {"TABLE", "RESULT",    "SOURCE ROWS", "MISSING",
                                         "EXTRA", "DIFFERENT", "SKIPPED"};
    const bool with_skipped = argument_flag(findings->call->arguments, P_SKIP_BAD_ROWS);
    Terminal *terminal = findings->call->terminal;
    size_t differing = 0;
    if (terminal->quiet && !findings->call->found)
        return 0;
    Grid grid = grid_make(terminal, titles, COUNT_OF(titles) - !with_skipped, TITLES_ALWAYS);
    for (size_t i = 0; i < findings->tables.count; i++) {
        const Comparison *table = &findings->tables.items[i];
        differing += differs(table);
        if (terminal->quiet && !differs(table))
            continue;
        grid_text(&grid, table->table);
        grid_text(&grid, table->table_missing ? "no target" : differs(table) ? "differs" : "equal");
        grid_number(&grid, table->table_missing ? NO_NUMBER : table->source_rows);
        for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
            grid_number(&grid, table->table_missing ? NO_NUMBER : table->counts[kind]);
        if (with_skipped)
            grid_number(&grid, table->table_missing ? NO_NUMBER : table->skipped);
    }
    grid_finish(&grid);
    return differing;
}

bool run_verify(Invocation *call, Error *error)
{
    const Choice choice = chosen_tables(call->arguments);
    Findings findings = {.call = call};
    const bool ok = check_choice(&choice, error) &&
                    verify_run(call->workspace, &choice,
                               &(Verifier){&findings, print_difference, note_comparison}, error);
    grid_finish(&findings.keys);
    if (!ok)
        return false;
    const size_t differing = print_tables(&findings);
    if (differing > 0)
        log_notice(&call->terminal->log, MSG_DIFFERENT,
                   "%zu of %zu table%s differ%s. Where changes are pending, apply them and verify again.",
                   differing, findings.tables.count, text_plural((int64_t)findings.tables.count),
                   differing == 1 ? "s" : "");
    return true;
}
