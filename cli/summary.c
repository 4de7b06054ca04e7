/* The table with which a command that moves rows closes. */
#include "cli/grid.h"
#include "cli/handlers.h"

static void add_row_counts(Grid *grid, const RowCounts *row_counts, bool with_reworked)
{
    grid_number(grid, row_counts->inserted);
    grid_number(grid, row_counts->updated);
    grid_number(grid, row_counts->deleted);
    if (with_reworked)
        grid_number(grid, row_counts->reworked);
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
    Grid grid = grid_make(terminal, titles, COUNT_OF(titles) - !with_reworked, TITLES_ALWAYS);
    for (size_t i = 0; i < summary->tables.count; i++) {
        const TableSummary *table = &summary->tables.items[i];
        if (!was_written(table))
            continue;
        grid_text(&grid, table->source);
        grid_text(&grid, table->target);
        grid_text(&grid, table->loaded ? "loaded" : "changed");
        add_row_counts(&grid, &table->row_counts, with_reworked);
    }
    if (written > 1 && terminal->out.is_terminal) {
        grid_text(&grid, "");
        grid_text(&grid, "");
        grid_text(&grid, "in all");
        add_row_counts(&grid, &total, with_reworked);
    }
    grid_finish(&grid);
    return true;
}

bool close_with(Invocation *call, Summary *summary, bool ok)
{
    Terminal *terminal = call->terminal;
    call->found = call->found || (summary->rejected > 0 && !terminal->following);
    const bool with_tables =
        !terminal->quiet && !call->ctx->dry_run && terminal->journal.format != JOURNAL_JSON;
    if (with_tables && !print_tables(terminal, summary) && ok && !terminal->following)
        log_notice(&terminal->log, MSG_NOTHING_WRITTEN, "No rows had to be written.");
    for (size_t i = 0; (ok || summary->tables.count > 0) && i < summary->notes.count; i++)
        terminal->log.message(terminal, SEVERITY_WARNING, summary->notes.items[i]);
    terminal_flush(terminal);
    summary_free(summary);
    return ok;
}
