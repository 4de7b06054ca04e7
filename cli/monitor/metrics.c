#include "cli/monitor/metrics.h"

#include "base/number.h"
#include "cli/output/display.h"
#include "cli/output/set_status.h"

#include <string.h>

typedef enum Gauge {
    GAUGE_HEALTHY,
    GAUGE_LAG,
    GAUGE_BACKLOG,
    GAUGE_UNSENT,
    GAUGE_CONFLICTS,
    GAUGE_SKIPPED,
    GAUGE_MEMBERS,
    GAUGE_SYNCHPOINT,
    GAUGE_LAST_SUCCESS,
    GAUGE_LAST_SEEN,
    GAUGE_RUNNING,
    GAUGE_SOURCE_UP,
    GAUGE_TARGET_UP,
    GAUGES
} Gauge;

typedef struct Metric {
    const char *name; /* one that ends in _seconds is given its value in microseconds */
    const char *help;
} Metric;

static const Metric gauges[GAUGES] = {
    [GAUGE_HEALTHY] = {"dpr_set_healthy", "0 if the set is stopped, late or silent, as /healthz judges it."},
    [GAUGE_LAG] = {"dpr_set_lag_seconds", "Age of the oldest change that waits."},
    [GAUGE_BACKLOG] = {"dpr_set_backlog_changes", "Changes that are captured at the source and not applied."},
    [GAUGE_UNSENT] = {"dpr_set_unsent_changes", "Changes that wait at a replica."},
    [GAUGE_CONFLICTS] = {"dpr_set_conflicts", "Conflicts that the master of a replica keeps."},
    [GAUGE_SKIPPED] = {"dpr_set_skipped_rows", "Skipped rows that the target keeps."},
    [GAUGE_MEMBERS] = {"dpr_set_members", "Members of the set."},
    [GAUGE_SYNCHPOINT] = {"dpr_set_synchpoint", "How far the target has got."},
    [GAUGE_LAST_SUCCESS] = {"dpr_set_last_success_timestamp_seconds", "When the last good cycle ran."},
    [GAUGE_LAST_SEEN] = {"dpr_set_last_seen_timestamp_seconds",
                         "When an Apply last ran the set, or said that it was alive."},
    [GAUGE_RUNNING] = {"dpr_set_apply_running", "1 if an Apply holds the set's qualifier."},
    [GAUGE_SOURCE_UP] = {"dpr_set_source_up", "1 if the monitor could ask the source about the set."},
    [GAUGE_TARGET_UP] = {"dpr_set_target_up", "1 if the monitor could ask the target about the set."},
};

static int64_t read_gauge(const View *view, const SetReport *report, Gauge gauge)
{
    const int64_t values[GAUGES] = {
        [GAUGE_HEALTHY] = status_health(report, view->max_lag) == HEALTH_GOOD,
        [GAUGE_LAG] = report->lag,
        [GAUGE_BACKLOG] = report->source.waiting,
        [GAUGE_UNSENT] = report->target.waiting,
        [GAUGE_CONFLICTS] = report->source.kept,
        [GAUGE_SKIPPED] = report->target.kept,
        [GAUGE_MEMBERS] = (int64_t)report->members.count,
        [GAUGE_SYNCHPOINT] = report->set->position.synchpoint,
        [GAUGE_LAST_SUCCESS] = report->set->position.last_success,
        [GAUGE_LAST_SEEN] = report->last_seen,
        [GAUGE_RUNNING] = report->apply != NULL,
        [GAUGE_SOURCE_UP] = !report->source.error,
        [GAUGE_TARGET_UP] = !report->target.error,
    };
    return values[gauge];
}

/* A label is UTF-8. Text that is not, or has control characters, is written as dpr prints it in a pipe. */
static void add_label(Buffer *labels, const char *name, const char *value)
{
    Buffer shown = {0};
    display_escape(&shown, value, strlen(value), ESCAPE_FIELD);
    buffer_separate(labels, ",");
    buffer_format(labels, "%s=\"", name);
    for (const char *c = buffer_text(&shown); *c; c++) {
        const bool doubled = c[0] == '\\' && c[1] == '\\';
        buffer_add(labels, *c == '"' || *c == '\\' ? "\\" : "");
        buffer_add_char(labels, *c);
        c += doubled;
    }
    buffer_add_char(labels, '"');
    buffer_free(&shown);
}

static Buffer set_labels(const SetRow *set)
{
    Buffer labels = {0};
    add_label(&labels, "qualifier", set->qualifier);
    add_label(&labels, "set", set->name);
    return labels;
}

static void add_heading(Buffer *out, const Metric *metric)
{
    buffer_format(out, "# HELP %s %s\n# TYPE %s gauge\n", metric->name, metric->help, metric->name);
}

/* Frees the labels. */
static void add_sample(Buffer *out, const Metric *metric, Buffer labels, int64_t value)
{
    if (value != NO_NUMBER) {
        buffer_add(out, metric->name);
        if (labels.size > 0)
            buffer_format(out, "{%s}", buffer_text(&labels));
        buffer_add_char(out, ' ');
        if (text_ends_fold(metric->name, "_seconds"))
            buffer_format(out, "%.3f", (double)value / (double)SECOND);
        else
            integer_format(out, value);
        buffer_add_char(out, '\n');
    }
    buffer_free(&labels);
}

static void add_single(Buffer *out, Metric metric, Buffer labels, int64_t value)
{
    add_heading(out, &metric);
    add_sample(out, &metric, labels, value);
}

static void add_sets(Buffer *out, const View *view)
{
    static const Metric info = {"dpr_set_info", "Always 1; its labels name the set's servers."};
    static const Metric states = {"dpr_set_state",
                                  "1 for the state that the set is in, and 0 for the others."};
    const SetReport *sets = view->poller->status.sets.items;
    const size_t count = view->poller->status.sets.count;
    add_single(out, (Metric){"dpr_sets", "Subscription sets of the control server."}, (Buffer){0},
               (int64_t)count);
    add_heading(out, &info);
    for (size_t i = 0; i < count; i++) {
        Buffer labels = set_labels(sets[i].set);
        add_label(&labels, "source", sets[i].set->source_server);
        add_label(&labels, "target", sets[i].set->target_server);
        add_sample(out, &info, labels, 1);
    }
    add_heading(out, &states);
    for (size_t i = 0; i < count; i++) {
        for (SetState state = SET_STOPPED; state < SET_STATES; state++) {
            Buffer labels = set_labels(sets[i].set);
            add_label(&labels, "state", state_word(state));
            add_sample(out, &states, labels, sets[i].state == state);
        }
    }
    for (Gauge gauge = GAUGE_HEALTHY; gauge < GAUGES; gauge++) {
        add_heading(out, &gauges[gauge]);
        for (size_t i = 0; i < count; i++)
            add_sample(out, &gauges[gauge], set_labels(sets[i].set), read_gauge(view, &sets[i], gauge));
    }
}

void metrics_write(Buffer *out, const View *view)
{
    Buffer version = {0};
    add_label(&version, "version", PACKAGE_VERSION);
    add_single(out, (Metric){"dpr_build_info", "Always 1; its label is dpr's version."}, version, 1);
    add_single(out, (Metric){"dpr_control_up", "1 if the last look could read the control server."},
               (Buffer){0}, !view->failure);
    add_single(out, (Metric){"dpr_poll_timestamp_seconds", "When the last look ended."}, (Buffer){0},
               view->time);
    add_single(out, (Metric){"dpr_poll_duration_seconds", "How long it took."}, (Buffer){0}, view->took);
    if (!view->failure)
        add_sets(out, view);
}

static void add_line(Buffer *out, const char *line)
{
    display_escape(out, line, strlen(line), ESCAPE_LINE);
    buffer_add_char(out, '\n');
}

bool health_write(Buffer *out, const View *view, Arena *arena)
{
    const StatusReport *status = &view->poller->status;
    if (view->failure)
        add_line(out, arena_format(arena, "The control server cannot be read: %s", view->failure));
    for (size_t i = 0; !view->failure && i < status->sets.count; i++) {
        const Health health = status_health(&status->sets.items[i], view->max_lag);
        if (health != HEALTH_GOOD)
            add_line(out, health_text(&status->sets.items[i], health, arena));
    }
    const bool healthy = out->size == 0;
    if (healthy)
        add_line(out, "ok");
    return healthy;
}
