/* The monitor's page. It is complete without its script, which only filters it and keeps it fresh. */
#include "catalog/schedule.h"
#include "cli/display.h"
#include "cli/duration.h"
#include "cli/monitor/view.h"
#include "cli/standing.h"
#include "cli/timetable.h"

#include <inttypes.h>
#include <string.h>

enum {
    PLOT_WIDTH = 160,
    PLOT_HEIGHT = 24,
    /* A set's rank: a poor Health, or one of these. */
    RANK_UNKNOWN = HEALTH_GOOD,
    RANK_NOTED,
    RANK_PLAIN,
    RANKS
};

/* So that the usual fraction of a second does not look like a mountain. */
#define SMALLEST_SCALE (10 * SECOND)

typedef struct Page {
    Buffer *out;
    const View *view;
    const StatusReport *status;
    Arena *arena;
} Page;

/* Every name and message passes through here. The result is safe in an element and in a quoted attribute. */
static const char *html(const Page *page, const char *text)
{
    Buffer shown = {0};
    Buffer safe = {0};
    display_escape(&shown, text, strlen(text), ESCAPE_LINE);
    for (const char *c = buffer_text(&shown); *c; c++) {
        if (strchr("&<>\"'", *c))
            buffer_format(&safe, "&#%d;", *c);
        else
            buffer_add_char(&safe, *c);
    }
    buffer_free(&shown);
    return buffer_finish(&safe, page->arena);
}

static const char *count_text(const Page *page, int64_t count)
{
    if (count == NO_NUMBER)
        return "&ndash;";
    if (count < 1000)
        return arena_format(page->arena, "%" PRId64, count);
    return arena_format(page->arena, "%s,%03d", count_text(page, count / 1000), (int)(count % 1000));
}

static const char *condition_of(const Page *page, const SetReport *report)
{
    const Health health = status_health(report, page->view->most_lag);
    return health == HEALTH_GOOD ? state_word(report->state) : health_word(health);
}

static int rank_of(const Page *page, const SetReport *report)
{
    const Health health = status_health(report, page->view->most_lag);
    if (health != HEALTH_GOOD)
        return (int)health;
    if (report->state == SET_UNKNOWN)
        return RANK_UNKNOWN;
    const bool noted =
        report->source.kept > 0 || report->target.kept > 0 || report->source.error || report->target.error;
    return noted && report->state != SET_INACTIVE ? RANK_NOTED : RANK_PLAIN;
}

/* ---- One set ---- */

/* Each run of known lags is a line of its own. One of a single point shows as a dot. */
static void add_path(const Page *page, const int64_t *lags, int64_t scale)
{
    const size_t looks = page->view->trends.looks;
    const double step = (double)PLOT_WIDTH / (double)(looks > 1 ? looks - 1 : 1);
    for (size_t i = 0; i < looks; i++) {
        const bool starts = i == 0 || lags[i - 1] == NO_NUMBER;
        const bool level = !starts && i + 1 < looks && lags[i - 1] == lags[i] && lags[i + 1] == lags[i];
        if (lags[i] != NO_NUMBER && !level)
            buffer_format(page->out, "%c%.1f %.1f%s", starts ? 'M' : 'L',
                          PLOT_WIDTH - (double)(looks - 1 - i) * step,
                          PLOT_HEIGHT * (1 - (double)lags[i] / (double)scale), starts ? "h0" : "");
    }
}

static void add_lag(const Page *page, const SetReport *report)
{
    const Trends *trends = &page->view->trends;
    const int64_t *lags = trends_lags(trends, report->set);
    int64_t peak = NO_NUMBER;
    for (size_t i = 0; lags && i < trends->looks; i++)
        peak = lags[i] > peak ? lags[i] : peak;
    buffer_format(page->out, "<td class=number><span class=%s>%s</span>",
                  report->lag < SECOND ? "faint" : "lag",
                  report->lag == NO_NUMBER ? "&ndash;" : duration_rough(report->lag, page->arena));
    if (peak >= SECOND && peak / SECOND > report->lag / SECOND)
        buffer_format(page->out, "<small>peak %s</small>", duration_rough(peak, page->arena));
    buffer_add(page->out, "<td class=plot>");
    if (peak == NO_NUMBER)
        return;
    buffer_format(page->out, "<svg viewBox=\"0 0 %d %d\" role=img aria-label=\"lag, at most %s\"><path d=\"",
                  PLOT_WIDTH, PLOT_HEIGHT, duration_rough(peak, page->arena));
    add_path(page, lags, peak > SMALLEST_SCALE ? peak : SMALLEST_SCALE);
    buffer_add(page->out, "\"/></svg>");
}

/* A file's stored name holds its host, which says nothing where the monitor has just read the file. */
static void add_server(const Page *page, const char *mark, const char *name, const ServerStatus *reading)
{
    const char *path =
        text_starts(name, "sqlite://") && !reading->error ? strchr(name + strlen("sqlite://"), '/') : NULL;
    buffer_format(page->out, "<span%s title=\"%s\"><i>%s</i>%s</span>", reading->error ? " class=lost" : "",
                  html(page, name), mark, html(page, path ? path : name));
}

static void add_kept(const Page *page, const SetReport *report)
{
    const int64_t conflicts = report->source.kept;
    const int64_t skipped = report->target.kept;
    const bool unknown = report->target.error || (report->source.error && report->set->type == TWO_WAY_SET);
    buffer_add(page->out, "<td class=number>");
    if (conflicts > 0)
        buffer_format(page->out, "<mark>%s conflict%s</mark>", count_text(page, conflicts),
                      text_plural(conflicts));
    if (skipped > 0)
        buffer_format(page->out, "<mark>%s skipped</mark>", count_text(page, skipped));
    if (conflicts <= 0 && skipped <= 0)
        buffer_format(page->out, "<span class=faint>%s</span>", unknown ? "&ndash;" : "0");
}

static void add_cells(const Page *page, const SetReport *report)
{
    const SetRow *set = report->set;
    const bool two_way = set->type == TWO_WAY_SET;
    const int64_t members = (int64_t)report->members.count;
    buffer_format(page->out,
                  "<tr><td><span class=state>%s</span><th scope=row>%s/%s<small>%" PRId64 " table%s",
                  condition_of(page, report), html(page, set->qualifier), html(page, set->name), members,
                  text_plural(members));
    if (span_length(set->timing.interval) != NO_NUMBER || set->timing.event)
        buffer_format(page->out, ", %s", html(page, timing_text(&set->timing, page->arena)));
    buffer_add(page->out, "</small><td class=servers>");
    add_server(page, "", set->source_server, &report->source);
    add_server(page, two_way ? "&harr; " : "&rarr; ", set->target_server, &report->target);
    add_lag(page, report);
    buffer_format(page->out, "<td class=\"number%s\">%s", report->source.waiting > 0 ? "" : " faint",
                  count_text(page, report->source.waiting));
    if (report->target.waiting > 0)
        buffer_format(page->out, "<small>%s unsent</small>", count_text(page, report->target.waiting));
    add_kept(page, report);
    buffer_format(page->out, "<td class=apply title=\"%s\">%s<small>%s %s</small>",
                  html(page, apply_text(report->apply, page->arena)),
                  report->apply ? "running" : "not running", report->last_seen == NO_NUMBER ? "has" : "seen",
                  report->last_seen == NO_NUMBER ? "never run" : ago_text(report->last_seen, page->arena));
}

static void add_note(const Page *page, const char *label, const char *message)
{
    if (message)
        buffer_format(page->out, "<p><b>%s</b> %s", label, html(page, message));
}

static void add_notes(const Page *page, const SetReport *report)
{
    const Remedies remedies = remedies_for(report, page->status->control, page->arena);
    if (!report->error && !report->source.error && !report->target.error)
        return;
    buffer_add(page->out, "<tr class=notes><td><td colspan=7>");
    add_note(page, "Last error", report->error);
    add_note(page, "Source", report->source.error);
    add_note(page, "Target", report->target.error);
    if (remedies.count == 0)
        return;
    buffer_add(page->out, "<details><summary>What to do</summary>");
    for (size_t i = 0; i < remedies.count; i++)
        buffer_format(page->out, "<p>%s: <code>%s</code>", html(page, remedies.items[i].purpose),
                      html(page, remedies.items[i].command));
    buffer_add(page->out, "</details>");
}

/* ---- All sets ---- */

static void add_table(const Page *page)
{
    const Trends *trends = &page->view->trends;
    buffer_format(
        page->out,
        "<table><thead><tr><th>State<th>Set<th>Source and target<th class=number>Lag<th class=plot>Last %s"
        "<th class=number>Backlog<th class=number>Conflicts<th class=apply>Apply</thead>\n",
        duration_rough(page->view->time - trends->times[0], page->arena));
    bool *shown = ARENA_ARRAY(page->arena, bool, page->status->sets.count);
    for (int rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0; i < page->status->sets.count; i++) {
            const SetReport *report = &page->status->sets.items[i];
            if (shown[i] || rank_of(page, report) > rank)
                continue;
            shown[i] = true;
            buffer_format(page->out, "<tbody class=%s data-set=\"%s/%s\">", condition_of(page, report),
                          html(page, report->set->qualifier), html(page, report->set->name));
            add_cells(page, report);
            add_notes(page, report);
            buffer_add(page->out, "</tbody>\n");
        }
    }
    buffer_add(page->out, "</table>\n<p id=nothing hidden>No set matches.</p>\n");
}

static void add_row_counts(const Page *page, const char *condition)
{
    size_t count = 0;
    for (size_t i = 0; i < page->status->sets.count; i++)
        count += text_equal(condition_of(page, &page->status->sets.items[i]), condition);
    if (count > 0)
        buffer_format(page->out, "<button class=%s aria-pressed=false><b>%zu</b> %s</button>", condition,
                      count, condition);
}

static void add_tallies(const Page *page)
{
    buffer_add(page->out, "<nav>");
    for (Health health = HEALTH_STOPPED; health < HEALTH_GOOD; health++)
        add_row_counts(page, health_word(health));
    for (SetState state = SET_UNKNOWN; state < SET_STATES; state++)
        add_row_counts(page, state_word(state));
    buffer_add(page->out, "</nav>");
}

static const char *headline(const Page *page)
{
    const size_t all = page->status->sets.count;
    size_t ranked[RANKS] = {0};
    for (size_t i = 0; i < all; i++)
        ranked[rank_of(page, &page->status->sets.items[i])]++;
    const size_t troubled = all - ranked[RANK_PLAIN];
    if (page->view->failure)
        return "The control server cannot be read";
    if (all == 0)
        return "No subscription sets";
    if (all == 1)
        return troubled ? "The set needs a look" : "The set is well";
    if (troubled == 0)
        return arena_format(page->arena, "%s sets are well",
                            all == 2 ? "Both" : arena_format(page->arena, "All %zu", all));
    return arena_format(page->arena, "%zu of %zu sets need%s a look", troubled, all,
                        troubled == 1 ? "s" : "");
}

static void add_main(const Page *page)
{
    const View *view = page->view;
    buffer_format(page->out, "<main%s data-pause=%" PRId64 "><section><h1>%s</h1>",
                  view->failure ? " class=stale" : "", view->interval / MILLISECOND, headline(page));
    if (!view->failure)
        add_tallies(page);
    buffer_add(page->out, "</section>\n");
    if (view->failure) {
        buffer_format(page->out, "<p class=alarm>%s", html(page, view->failure));
        if (page->status->sets.count > 0)
            buffer_format(page->out, "<br><b>The sets below are as they were %s.</b>",
                          ago_text(view->poller->seen_at, page->arena));
        buffer_add(page->out, "</p>\n");
    }
    if (page->status->sets.count > 0)
        add_table(page);
    buffer_format(page->out,
                  "<footer>As of %s, and every %s &middot; <a href=metrics>metrics</a> &middot; <a "
                  "href=healthz>health</a>"
                  " &middot; dpr " PACKAGE_VERSION "</footer></main>\n",
                  time_text(view->time, page->arena), duration_exact(view->interval, page->arena));
}

static void add_asset(Buffer *out, const char *element, const char *nonce, const char *const *lines)
{
    buffer_format(out, "<%s nonce=%s>\n", element, nonce);
    for (; *lines; lines++)
        buffer_format(out, "%s\n", *lines);
    buffer_format(out, "</%s>\n", element);
}

void page_write(Buffer *out, const View *view, const char *nonce, Arena *arena)
{
    const Page page = {out, view, &view->poller->status, arena};
    buffer_format(
        out,
        "<!doctype html>\n<html lang=en><meta charset=utf-8>"
        "<meta name=viewport content=\"width=device-width, initial-scale=1\"><link rel=icon href=\"data:,\">"
        "<title>%s &middot; dpr</title>\n<noscript><meta http-equiv=refresh content=%" PRId64
        "></noscript>\n",
        headline(&page), view->interval / SECOND + 1);
    add_asset(out, "style", nonce, page_style);
    buffer_format(out,
                  "<header><b>dpr</b><span>%s</span><input type=search placeholder=Filter "
                  "aria-label=\"Filter the sets\" hidden></header>\n"
                  "<p class=alarm id=gone role=alert hidden>The monitor does not answer, so this page is out "
                  "of date.</p>\n",
                  html(&page, view->poller->control));
    add_main(&page);
    add_asset(out, "script", nonce, page_script);
}
