/* dpr status, as a table or as JSON, once or with --watch. */
#include "cli/args/duration.h"
#include "cli/args/schedule.h"
#include "cli/commands/handlers.h"
#include "cli/commands/process.h"
#include "cli/output/display.h"
#include "cli/output/result_table.h"
#include "cli/output/set_status.h"
#include "engine/health/poller.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEFAULT_INTERVAL (2 * SECOND)
#define CLEAR_SCREEN "\033[H\033[J"

enum {
    DEFAULT_ROWS = 24,
    DEFAULT_COLUMNS = 80,
    /* Screen rows taken by the heading, a blank line, the titles, two "more" lines and the cursor. */
    FIXED_ROWS = 6
};

static void add_kept(TextList *lines, const SetRow *set, int64_t count, const char *noun, const char *control,
                     Arena *arena)
{
    if (count > 0)
        texts_add(arena, lines,
                  arena_format(arena, "%s %s keeps %" PRId64 " %s%s: dpr conflicts %s", set->qualifier,
                               set->name, count, noun, text_plural(count), text_shell_word(arena, control)));
}

static void add_problems(TextList *all, const SetReport *report, const char *control, Arena *arena)
{
    const Remedies remedies = remedies_for(report, control, arena);
    const char *name = arena_format(arena, "%s %s", report->set->qualifier, report->set->name);
    const int64_t unsent = report->target.waiting;
    TextList lines = {0};
    if (unsent > 0)
        texts_add(arena, &lines,
                  arena_format(arena, "%s has %" PRId64 " change%s of the replica to send.", name, unsent,
                               text_plural(unsent)));
    add_kept(&lines, report->set, report->source.kept, "conflict", control, arena);
    add_kept(&lines, report->set, report->target.kept, "skipped row", control, arena);
    for (size_t i = 0; i < report->source.lacking.count; i++)
        texts_add(arena, &lines,
                  arena_format(arena, "In %s, %s. To add that, run: %s", name,
                               report->source.lacking.items[i].text,
                               report->source.lacking.items[i].command));
    if (report->error)
        texts_add(arena, &lines, arena_format(arena, "%s failed: %s", name, report->error));
    for (size_t i = 0; i < remedies.count; i++)
        texts_add(arena, &lines,
                  arena_format(arena, "  %s: %s", remedies.items[i].purpose, remedies.items[i].command));
    if (report->source.error)
        texts_add(arena, &lines,
                  arena_format(arena, "%s has an unknown backlog: %s", name, report->source.error));
    if (report->target.error)
        texts_add(
            arena, &lines,
            arena_format(arena, "%s has a target that cannot be asked: %s", name, report->target.error));

    if (lines.count > 0)
        texts_add(arena, all, "");
    for (size_t i = 0; i < lines.count; i++)
        texts_add(arena, all, lines.items[i]);
}

/* The lines below the table. They include late and silent sets unless `max_lag` is NO_NUMBER. */
static TextList list_problems(const StatusReport *status, int64_t max_lag, Arena *arena)
{
    TextList lines = {0};
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        const Health health = max_lag == NO_NUMBER ? HEALTH_GOOD : status_health(report, max_lag);
        const size_t before = lines.count;
        add_problems(&lines, report, status->control, arena);
        if (health != HEALTH_LATE && health != HEALTH_SILENT)
            continue;
        if (lines.count == before)
            texts_add(arena, &lines, "");
        texts_add(arena, &lines, health_text(report, health, arena));
    }
    return lines;
}

static void add_first_cells(ResultTable *out, const SetReport *report, Arena *arena)
{
    result_table_text(out, report->set->qualifier);
    result_table_text(out, report->set->name);
    result_table_text(out, state_word(report->state));
    result_table_number(out, report->source.waiting);
    result_table_text(out, duration_rough(report->lag, arena));
}

static void print_table(Terminal *terminal, const StatusReport *status, Arena *arena)
{
    static const char *const titles[] = {"QUALIFIER",  "SET",          "STATE",     "BACKLOG", "LAG",
                                         "SYNCHPOINT", "LAST SUCCESS", "LAST SEEN", "APPLY",   "TIMING"};
    ResultTable out = result_table_make(terminal, titles, COUNT_OF(titles), TITLES_ALWAYS);
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        add_first_cells(&out, report, arena);
        result_table_number(&out, report->set->position.synchpoint);
        result_table_time(&out, report->set->position.last_success);
        result_table_text(&out, ago_text(report->last_seen, arena));
        result_table_text(&out, apply_text(report->apply, arena));
        result_table_text(&out, timing_text(&report->set->timing, arena));
    }
    result_table_finish(&out);
}

static void print_text(Terminal *terminal, const StatusReport *status, int64_t max_lag, Arena *arena)
{
    const TextList problems = list_problems(status, max_lag, arena);
    print_table(terminal, status, arena);
    for (size_t i = 0; i < problems.count; i++)
        terminal_line(terminal, "%s", problems.items[i]);
}

/* ---- --watch ---- */

static struct winsize screen_size(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        size = (struct winsize){.ws_row = DEFAULT_ROWS, .ws_col = DEFAULT_COLUMNS};
    return size;
}

static size_t rows_taken(const char *line, size_t columns)
{
    Buffer shown = {0};
    display_escape(&shown, line, strlen(line), ESCAPE_LINE);
    const size_t width = display_width(buffer_text(&shown));
    buffer_free(&shown);
    return width > columns ? (width + columns - 1) / columns : 1;
}

/* How many of the lines fit. The rows that they take are subtracted. */
static size_t fit_lines(const TextList *lines, size_t columns, size_t *rows)
{
    size_t count = 0;
    for (; count < lines->count && rows_taken(lines->items[count], columns) <= *rows; count++)
        *rows -= rows_taken(lines->items[count], columns);
    return count;
}

/*
 * The output must not scroll, because the worst set is at the top. If both are too long, the table and the
 * lines below it get half of the screen each.
 */
static void print_screen(Terminal *terminal, const char *heading, const StatusReport *status, int64_t max_lag,
                         Arena *arena)
{
    static const char *const titles[] = {"QUALIFIER", "SET", "STATE", "BACKLOG", "LAG", "APPLY SEEN"};
    const struct winsize size = screen_size();
    const TextList problems = list_problems(status, max_lag, arena);
    const size_t fixed = FIXED_ROWS + rows_taken(heading, size.ws_col) - 1;
    const size_t room = size.ws_row > fixed ? size.ws_row - fixed : 1;
    const size_t table_rows = status->sets.count < (room + 1) / 2 ? status->sets.count : (room + 1) / 2;
    size_t spare = room - table_rows;
    const size_t lines = fit_lines(&problems, size.ws_col, &spare);
    const size_t sets = status->sets.count < table_rows + spare ? status->sets.count : table_rows + spare;

    ResultTable out = result_table_make(terminal, titles, COUNT_OF(titles), TITLES_ALWAYS);
    for (size_t i = 0; i < sets; i++) {
        const SetReport *report = &status->sets.items[i];
        add_first_cells(&out, report, arena);
        result_table_text(&out, report->apply ? ago_text(report->last_seen, arena) : "not running");
    }
    result_table_finish(&out);
    if (sets < status->sets.count)
        terminal_line(terminal, "... and %zu more", status->sets.count - sets);
    for (size_t i = 0; i < lines; i++)
        terminal_line(terminal, "%s", problems.items[i]);
    if (lines < problems.count)
        terminal_line(terminal, "... 'dpr status' tells the rest");
}

/* `failure` is NULL after a successful poll. */
static void print_poll(Terminal *terminal, const Poller *poller, const char *failure, int64_t max_lag,
                       Arena *arena)
{
    const bool redraws = terminal->out.is_terminal && !text_equal(getenv("TERM"), "dumb");
    const char *heading = arena_format(arena, "%s at %s", poller->control, time_text(clock_now(), arena));
    terminal_write(terminal, redraws ? CLEAR_SCREEN : "");
    terminal_line(terminal, "%s", heading);
    terminal_write(terminal, redraws ? "\n" : "");
    if (failure)
        terminal_line(terminal, "%s", failure);
    else if (poller->status.sets.count == 0)
        terminal_line(terminal, "It has no subscription sets.");
    else if (redraws)
        print_screen(terminal, heading, &poller->status, max_lag, arena);
    else
        print_text(terminal, &poller->status, max_lag, arena);
    terminal_write(terminal, redraws ? "" : "\n");
}

static bool print_poll_as_json(Terminal *terminal, const Poller *poller, const char *failure, int64_t max_lag,
                               Arena *arena, Error *error)
{
    const JsonField fields[] = {
        {"time", time_json(clock_now(), arena)},
        {"error", text_json(failure)},
        {"sets", failure ? json_null() : sets_json(&poller->status, max_lag, arena)},
    };
    return terminal_json(terminal, object_json(fields, COUNT_OF(fields)), true, error);
}

static bool watch(const Invocation *call, Poller *poller, int64_t max_lag, Error *error)
{
    Terminal *terminal = call->terminal;
    Arena arena = {0};
    bool ok = true;
    signals_expect_stop();
    while (ok) {
        const char *failure = poller_poll(poller, error) ? NULL : error_describe(error, &arena);
        error_clear(error);
        if (log_stop_requested(&terminal->log))
            break;
        if (argument_flag(call->arguments, P_JSON))
            ok = print_poll_as_json(terminal, poller, failure, max_lag, &arena, error);
        else
            print_poll(terminal, poller, failure, max_lag, &arena);
        terminal_flush(terminal);
        arena_reset(&arena);
        ok = ok && terminal_check(terminal, error);
        if (ok)
            log_pause(&terminal->log, argument_number(call->arguments, P_POLL_INTERVAL, DEFAULT_INTERVAL));
    }
    arena_free(&arena);
    return ok;
}

/* ---- Once ---- */

static bool report_once(Invocation *call, Poller *poller, int64_t max_lag, Error *error)
{
    Arena *arena = call->arguments->arena;
    const StatusReport *status = &poller->status;
    if (!poller_poll(poller, error))
        return false;
    if (argument_flag(call->arguments, P_JSON)) {
        if (!terminal_json_member(call->terminal, "sets", sets_json(status, max_lag, arena), error))
            return false;
    } else if (status->sets.count > 0) {
        print_text(call->terminal, status, NO_NUMBER, arena);
    } else {
        log_notice(&call->terminal->log, MSG_NO_SETS, "%s has no subscription sets.", status->control);
    }
    for (size_t i = 0; max_lag != NO_NUMBER && i < status->sets.count; i++) {
        const Health health = status_health(&status->sets.items[i], max_lag);
        if (health == HEALTH_GOOD)
            continue;
        call->found = true;
        log_warning(&call->terminal->log, MSG_UNHEALTHY, "%s",
                    health_text(&status->sets.items[i], health, arena));
    }
    return true;
}

bool run_status(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const int64_t max_lag = argument_number(arguments, P_MAX_LAG, NO_NUMBER);
    const bool watches = argument_flag(arguments, P_WATCH);
    Poller poller;
    if (arguments->given[P_POLL_INTERVAL] && !watches) {
        error_set(error, MSG_USAGE, "--interval needs --watch");
        return arguments_refuse(arguments, error);
    }
    if (!poller_open(&poller, call->ctx, argument_text(arguments, P_CTLSVR),
                     argument_number(arguments, P_TIMEOUT, DEFAULT_SERVER_TIMEOUT), error))
        return false;
    poller.finds_lacking = true;
    const bool ok =
        watches ? watch(call, &poller, max_lag, error) : report_once(call, &poller, max_lag, error);
    poller_close(&poller);
    return ok;
}
