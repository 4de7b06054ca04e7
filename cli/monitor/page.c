#include "cli/monitor/page.h"

#include "catalog/schedule.h"
#include "cli/args/duration.h"
#include "cli/args/schedule.h"
#include "cli/monitor/view.h"
#include "cli/output/display.h"
#include "cli/output/set_status.h"

#include <inttypes.h>
#include <string.h>

/* ---- The page's CSS and JavaScript: lines, and then NULL ---- */

static const char *const page_style[] = {
    ":root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #656d76; --rule: #e4e7eb;",
    "  --bad: #c62828; --poor: #a35c00; --busy: #1f66c1; --good: #1a7f45; --odd: #7349c2 }",
    "@media (prefers-color-scheme: dark) {",
    "  :root { --paper: #14171c; --ink: #e3e7ec; --faint: #939ca8; --rule: #2a3038;",
    "    --bad: #ff7b72; --poor: #e3a93c; --busy: #6cb2ff; --good: #56c982; --odd: #bd9cff } }",
    ".stopped, .alarm { --tone: var(--bad) }",
    ".late, .silent, mark { --tone: var(--poor) }",
    ".unknown { --tone: var(--odd) }",
    ".behind, .new { --tone: var(--busy) }",
    ".current { --tone: var(--good) }",
    ".inactive { --tone: var(--faint) }",
    "* { box-sizing: border-box }",
    "[hidden] { display: none !important }",
    "body { max-width: 84rem; margin: auto; padding: 0 1.5rem; background: var(--paper);",
    "  color: var(--ink); font: 14px/1.35 system-ui, sans-serif; font-variant-numeric: tabular-nums }",
    "header { display: flex; gap: .75rem; align-items: center; min-height: 3.25rem;",
    "  border-bottom: 1px solid var(--rule) }",
    "header b { font-size: 1.1rem }",
    "header span { flex: 1; color: var(--faint); overflow-wrap: anywhere }",
    "input, button { font: inherit; color: inherit; background: none; border: 1px solid var(--rule);",
    "  border-radius: 6px; padding: .3rem .65rem }",
    "input { width: min(14rem, 35vw) }",
    "section, nav { display: flex; flex-wrap: wrap; gap: .5rem; align-items: center }",
    "section { justify-content: space-between; margin: 1.1rem 0 .7rem }",
    "h1 { margin: 0; font-size: 1.4rem }",
    "button { cursor: pointer }",
    "button b, .state, .notes b, .stale h1 { color: var(--tone, var(--bad)) }",
    "button[aria-pressed=true] { border-color: var(--tone) }",
    ".state, mark, .alarm, button[aria-pressed=true] {",
    "  background: color-mix(in srgb, var(--tone) 12%, var(--paper)) }",
    ".state, mark { display: inline-block; padding: .1rem .5rem; border-radius: 4px; font-weight: 600 }",
    ".state { width: 5.8rem; padding-inline: 0; text-align: center }",
    "mark { color: var(--tone) }",
    ".alarm { padding: .7rem 1rem; border-left: 3px solid var(--tone); overflow-wrap: anywhere }",
    ".stale table, #gone:not([hidden]) + main { filter: grayscale(1); opacity: .6 }",
    "table { width: 100%; border-collapse: collapse }",
    "th, td { padding: .4rem .6rem; text-align: left; white-space: nowrap }",
    "tr > :first-child { width: 1%; padding-left: 0 }",
    "thead th { position: sticky; top: 0; z-index: 1; background: var(--paper); color: var(--faint);",
    "  font-size: 12px; font-weight: 500; box-shadow: inset 0 -1px var(--rule) }",
    "tbody { border-bottom: 1px solid var(--rule) }",
    "tbody th, td b, .lag { font-weight: 600 }",
    "small { display: block; font-size: 12px; font-weight: 400 }",
    "small, .faint, .servers i, footer, footer a, #nothing { color: var(--faint) }",
    ".number { text-align: right }",
    ".servers { width: 38%; max-width: 0; font-size: 13px }",
    ".servers span { display: block; overflow: hidden; text-overflow: ellipsis }",
    ".servers i { font-style: normal }",
    ".lost { text-decoration: underline dotted var(--tone) }",
    "svg { display: block; width: 160px; height: 24px; overflow: visible }",
    "path { fill: none; stroke: var(--tone); stroke-width: 1.5; stroke-linecap: round;",
    "  stroke-linejoin: round }",
    ".notes td { padding-top: 0; white-space: normal; overflow-wrap: anywhere; font-size: 13px }",
    ".notes p { margin: 0 0 .2rem }",
    "summary { width: fit-content; color: var(--faint); cursor: pointer }",
    "code { padding: 0 .25rem; border-radius: 3px; background: var(--rule); user-select: all }",
    "footer { margin: 1rem 0; font-size: 12px }",
    "@media (max-width: 60rem) { .apply { display: none } }",
    "@media (max-width: 48rem) {",
    "  body { padding: 0 .75rem }",
    "  thead { display: none }",
    "  table, tbody, .notes td { display: block }",
    "  tr { display: flex; flex-wrap: wrap; align-items: center }",
    "  tr > :first-child { width: auto }",
    "  tbody th { flex: 1 }",
    "  .servers { order: 1; width: 100%; max-width: none; padding: 0 0 .4rem }",
    "  .plot, .plot + .number, .number:has(> span.faint), .notes td:empty { display: none }",
    "  .notes td { padding-left: 0 } }",
    NULL,
};

static const char *const page_script[] = {
    "const one = (selector, root = document) => root.querySelector(selector);",
    "const all = (selector, root = document) => [...root.querySelectorAll(selector)];",
    "const search = one('input');",
    "let chosen = null;",
    "",
    "function filter() {",
    "  const words = search.value.toLowerCase().split(/\\s+/);",
    "  if (!all('button').some(button => button.className === chosen)) chosen = null;",
    "  for (const button of all('button'))",
    "    button.setAttribute('aria-pressed', button.className === chosen);",
    "  for (const set of all('tbody')) {",
    "    const text = set.textContent.toLowerCase();",
    "    const matches = words.every(word => text.includes(word));",
    "    set.hidden = !matches || (chosen !== null && set.className !== chosen);",
    "  }",
    "  if (one('#nothing')) one('#nothing').hidden = all('tbody').some(set => !set.hidden);",
    "}",
    "",
    "function show(fresh) {",
    "  const opened = all('details[open]').map(each => each.closest('tbody').dataset.set);",
    "  const focused = one('button:focus')?.className;",
    "  for (const each of all('details', fresh))",
    "    each.open = opened.includes(each.closest('tbody').dataset.set);",
    "  one('main').replaceWith(one('main', fresh));",
    "  document.title = one('h1').textContent + ' \\u00b7 dpr';",
    "  filter();",
    "  if (focused) one('button.' + focused)?.focus({preventScroll: true});",
    "}",
    "",
    "async function refresh() {",
    "  try {",
    "    const reply = await fetch(location.href, {signal: AbortSignal.timeout(10000)});",
    "    if (!reply.ok) throw new Error(reply.statusText);",
    "    const main = (await reply.text()).match(/<main[^]*?<\\/main>/)[0];",
    "    const fresh = new DOMParser().parseFromString(main, 'text/html');",
    "    // Somebody may be copying a command.",
    "    if (getSelection().isCollapsed || !document.hasFocus()) show(fresh);",
    "    one('#gone').hidden = true;",
    "  } catch {",
    "    one('#gone').hidden = false;",
    "    document.title = 'The monitor does not answer';",
    "  }",
    "  wait();",
    "}",
    "",
    "const wait = () => setTimeout(refresh, Math.max(1000, one('main').dataset.pause));",
    "search.hidden = false;",
    "search.addEventListener('input', filter);",
    "document.addEventListener('click', event => {",
    "  const button = event.target.closest('button');",
    "  if (!button) return;",
    "  chosen = button.className === chosen ? null : button.className;",
    "  filter();",
    "});",
    "wait();",
    NULL,
};

/* ---- The HTML ---- */

enum {
    PLOT_WIDTH = 160,
    PLOT_HEIGHT = 24,
    /* Sets are sorted by rank, worst first. A rank is a bad Health, or one of these. */
    RANK_UNKNOWN = HEALTH_GOOD,
    RANK_NOTED,
    RANK_PLAIN,
    RANKS
};

/* The least height of a plot's scale, so that a normal lag of under a second polls flat. */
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
    const Health health = status_health(report, page->view->max_lag);
    return health == HEALTH_GOOD ? state_word(report->state) : health_word(health);
}

static int rank_of(const Page *page, const SetReport *report)
{
    const Health health = status_health(report, page->view->max_lag);
    if (health != HEALTH_GOOD)
        return (int)health;
    if (report->state == SET_UNKNOWN)
        return RANK_UNKNOWN;
    const bool noted =
        report->source.kept > 0 || report->target.kept > 0 || report->source.error || report->target.error;
    return noted && report->state != SET_INACTIVE ? RANK_NOTED : RANK_PLAIN;
}

/* ---- One set ---- */

/* Each run of known lags is a separate line. A single point shows as a dot. */
static void add_path(const Page *page, const int64_t *lags, int64_t scale)
{
    const size_t polls = page->view->trends.polls;
    const double step = (double)PLOT_WIDTH / (double)(polls > 1 ? polls - 1 : 1);
    for (size_t i = 0; i < polls; i++) {
        const bool starts = i == 0 || lags[i - 1] == NO_NUMBER;
        const bool level = !starts && i + 1 < polls && lags[i - 1] == lags[i] && lags[i + 1] == lags[i];
        if (lags[i] != NO_NUMBER && !level)
            buffer_format(page->out, "%c%.1f %.1f%s", starts ? 'M' : 'L',
                          PLOT_WIDTH - (double)(polls - 1 - i) * step,
                          PLOT_HEIGHT * (1 - (double)lags[i] / (double)scale), starts ? "h0" : "");
    }
}

static void add_lag(const Page *page, const SetReport *report)
{
    const Trends *trends = &page->view->trends;
    const int64_t *lags = trends_lags(trends, report->set);
    int64_t peak = NO_NUMBER;
    for (size_t i = 0; lags && i < trends->polls; i++)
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

/* A SQLite file's stored name includes its host. That is left out if the monitor has just read the file. */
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

static void add_totals(const Page *page)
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
        add_totals(page);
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
