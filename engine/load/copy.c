#include "engine/load/copy.h"

#include "engine/load/load.h"
#include "engine/load/snapshot.h"

/* The tables are locked before they are found empty, so that two jobs cannot both find them so. One that
 * other sources share stays open to them. */
static bool plan(Job *job, Session *source, const CopyRequest *request, const RouteList *routes, Error *error)
{
    const TargetRules rules = {request->replace, request->data_only,
                               "Add --replace to swap its rows for the source's."};
    for (size_t i = 0; i < routes->count; i++) {
        Transfer *transfer = NULL;
        if (!route_plan(source, job->target, &routes->items[i], request->choice.lower_names, true, job->arena,
                        &transfer, error))
            return false;
        const Mapping *mapping = &transfer->mapping;
        if ((mapping->to && !mapping->slice &&
             !session_lock(job->target, mapping->to, LOCK_TO_LOAD, error)) ||
            !route_check_target(mapping, rules, error))
            return false;
        *LIST_PUSH(job->arena, job->transfers) = transfer;
    }
    return true;
}

/* The descriptions are older than the locks. Reading by an outdated one could leave a column out. */
static bool check_unaltered(Job *job, const RouteList *routes, Error *error)
{
    for (size_t i = 0; i < routes->count; i++) {
        const Table *planned = routes->items[i].from;
        Table *now = NULL;
        if (!session_describe(job->reader, &planned->name, job->arena, &now, error))
            return false;
        bool same = now->columns.count == planned->columns.count;
        for (size_t c = 0; same && c < now->columns.count; c++) {
            same = text_equal(now->columns.items[c].name, planned->columns.items[c].name) &&
                   text_equal(now->columns.items[c].declared, planned->columns.items[c].declared);
            planned->columns.items[c].counter = now->columns.items[c].counter;
        }
        if (!same) {
            error_set(error, MSG_SQL, "%s on %s was altered while the copy started", planned->name.name,
                      job->reader->address.label);
            return FAIL_ADVISING(error, "Run the command again.");
        }
    }
    return true;
}

static bool read_and_write(Job *job, Session *source, const RouteList *routes, Error *error)
{
    job->reader = source;
    if (source == job->target && !workspace_open_reader(job->workspace, source, &job->reader, error))
        return false;
    bool ok = snapshot_begin(job->reader, &job->transfers, error);
    if (ok) {
        ok = check_unaltered(job, routes, error) && load_run(job, error);
        ok = session_end(job->reader, ok, error);
    }
    workspace_close_reader(source, job->reader);
    return ok;
}

bool copy_run(Workspace *workspace, const CopyRequest *request, Summary *summary, Error *error)
{
    Session *source = NULL;
    Session *target = NULL;
    RouteList routes;
    if (!workspace_open(workspace, request->choice.source, OPEN_EXISTING, &source, error) ||
        !workspace_open(workspace, request->choice.target,
                        request->data_only ? OPEN_EXISTING : OPEN_OR_CREATE, &target, error) ||
        !routes_choose(source, target, &request->choice, &workspace->arena, &routes, summary, error) ||
        !session_begin(target, ACCESS_WRITE, error))
        return false;

    Job job = job_make(workspace, target, &workspace->arena);
    job.protect_outside = true;
    const bool ok = session_end(
        target, plan(&job, source, request, &routes, error) && read_and_write(&job, source, &routes, error),
        error);
    if (ok)
        job_summarise(&job, summary);
    job_free(&job);
    return ok;
}
