#include "engine/load/copy.h"

#include "engine/load/database_settings.h"
#include "engine/load/load.h"
#include "engine/load/rejects.h"
#include "engine/load/skipfile.h"
#include "engine/load/snapshot.h"
#include "engine/load/target_triggers.h"
#include "engine/load/turns.h"

#include <inttypes.h>
#include <unistd.h>

bool copy_plan(const Job *job, Session *source, const CopyRequest *request, const Route *route,
               Transfer **transfer, Error *error)
{
    const bool ok = route_plan(source, job->target, route, request->choice.lower_names, true, job->arena,
                               transfer, error);
    (*transfer)->loading = request->loading;
    (*transfer)->mapping.command = "dpr copy";
    return ok;
}

/* Without a key that the target enforces, a second upsert would add every row again. */
static bool check_key(const Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    if (transfer->loading != LOADING_UPSERT && !mapping->key_is_asked)
        return true;
    Arena arena = {0};
    const TextList key = mapping_key(mapping, &arena);
    const bool ok = key.count > 0 && (!mapping->to || table_is_unique_on(mapping->to, &key));
    if (!ok && key.count > 0) {
        error_set(error, MSG_NO_KEY, "the table %s has no unique index on %s", mapping->label,
                  texts_join(&arena, &key, ", "));
        error_advise(error, "Create one, or name another key.");
    } else if (!ok) {
        error_set(error, MSG_NO_KEY,
                  "--upsert needs a key to match rows by, and %s has none among the copied columns",
                  mapping->label);
        error_advise(error,
                     mapping->to
                         ? "Name the columns of a unique index with --key, or use --append or --replace."
                         : "Name one with --key, or use --append or --replace.");
    }
    arena_free(&arena);
    return ok;
}

bool copy_check_target(const CopyRequest *request, const Transfer *transfer, Error *error)
{
    const TargetRules rules = {
        request->may_have_rows, request->data_only,
        "Add --replace to swap its rows for the source's, --append to add them, or --upsert to "
        "add and update."};
    return route_check_target(&transfer->mapping, rules, error) && check_key(transfer, error);
}

/* The tables are locked before they are found empty, so that nobody can fill them in between. One that
 * other sources share stays open to them. */
static bool plan(Job *job, Session *source, const CopyRequest *request, const RouteList *routes, Error *error)
{
    for (size_t i = 0; i < routes->count; i++) {
        Transfer *transfer = NULL;
        if (!copy_plan(job, source, request, &routes->items[i], &transfer, error))
            return false;
        *LIST_PUSH(job->arena, job->transfers) = transfer;
    }
    if (!target_triggers_prepare(job->target, &job->transfers, job->trigger_mode, error))
        return false;
    for (size_t i = 0; i < job->transfers.count; i++) {
        const Transfer *transfer = job->transfers.items[i];
        const Mapping *mapping = &transfer->mapping;
        if ((mapping->to && !mapping->slice &&
             !session_lock(job->target, mapping->to, LOCK_TO_LOAD, error)) ||
            !copy_check_target(request, transfer, error))
            return false;
    }
    job_allow_rejects(job);
    return true;
}

/* The descriptions are older than the locks. Reading by an outdated one could leave a column out. */
static bool check_unaltered(Job *job, const RouteList *routes, Error *error)
{
    for (size_t i = 0; i < routes->count; i++) {
        const Table *planned = routes->items[i].from;
        Table *now = NULL;
        if (routes->items[i].frame)
            continue;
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

static void note_skipped(const Job *job, const char *file)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        const int64_t count = rejects_count(job->transfers.items[i]->mapping.rejects);
        if (count > 0)
            transfer_note(job, job->transfers.items[i], MSG_ROWS_SKIPPED,
                          "%" PRId64 " row%s skipped. Each is in %s, with its reason", count,
                          count == 1 ? " was" : "s were", file);
    }
}

/* The skipped rows are on the disk before the others commit. Where the connection is lost, they may have. */
bool copy_run(Workspace *workspace, const CopyRequest *request, Summary *summary, Error *error)
{
    Session *source = NULL;
    Session *target = NULL;
    RouteList routes;
    if (!skipfile_check_name(request->choice.skipped_file, error) ||
        !workspace_open(workspace, request->choice.source, OPEN_EXISTING, &source, error) ||
        !workspace_open(workspace, request->choice.target,
                        request->data_only ? OPEN_EXISTING : OPEN_OR_CREATE, &target, error) ||
        !routes_choose(source, target, &request->choice, &workspace->arena, &routes, summary, error) ||
        !database_settings_prepare(source, target, summary, error) ||
        !turns_begin(target, &routes, &workspace->arena, error))
        return false;

    Job job = job_make(workspace, target, &workspace->arena);
    job.protect_outside = job.is_copy = true;
    job.trigger_mode = trigger_mode_of(request->choice.target_triggers);
    const char *file = NULL;
    TextList notes = {0};
    const bool ok = session_end(target,
                                plan(&job, source, request, &routes, error) &&
                                    read_and_write(&job, source, &routes, error) &&
                                    database_settings_copy_version(source, target, summary, error) &&
                                    routes_carry_sequences(source, target, &request->choice, &routes,
                                                           request->data_only, job.arena, &notes, error) &&
                                    skipfile_write(&job, request->choice.skipped_file, &file, error),
                                error);
    if (ok) {
        note_skipped(&job, file);
        job_summarise(&job, summary);
        summary_note_all(summary, &notes);
    } else if (file && error->kind != ERROR_CONNECTION) {
        unlink(file);
    }
    job_free(&job);
    return target_triggers_restore_after(target, &job.transfers, ok, error);
}
