#include "engine/load/relay.h"

#include "engine/load/flow.h"

typedef struct Watch {
    const Log *log;
    Progress progress;
} Watch;

static bool report(void *context, int64_t rows, Error *error)
{
    Watch *watch = context;
    watch->progress.done = rows;
    log_progress(watch->log, watch->progress);
    return log_may_continue(watch->log, error);
}

bool relay_try(Job *job, Transfer *transfer, bool *relayed, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    Session *target = job->target;
    const RowOps *ops = target->dialect->rows;
    *relayed = false;
    if (!ops->relay || job->workspace->rehearsal || !mapping_is_exact(mapping) || mapping->rejects ||
        mapping->tag.column || transfer->check)
        return true;

    const Selection selection = mapping_select_source(mapping, job->arena);
    Watch watch = {target->log, {.activity = "loading", .table = mapping->label}};
    const Relay relay = {job->reader, &selection, &mapping->layout, report, &watch};
    if (!ops->can_relay(target, &relay))
        return true;
    if (!load_estimate(job->reader, mapping, &watch.progress.expected, error) || !report(&watch, 0, error) ||
        !session_begin(target, ACCESS_WRITE, error))
        return false;

    int64_t rows = 0;
    *relayed = session_end(target, ops->relay(target, &relay, &rows, error), error);
    if (*relayed) {
        transfer->tally = (Tally){.inserted = rows};
        return report(&watch, rows, error);
    }
    if (job->reader->connection.failed)
        return false;
    if (!error_blames_rows(error))
        return error->id != MSG_INTERRUPTED && FAIL_IN(error, "table %s", mapping->label);
    error_clear(error);
    return true;
}
