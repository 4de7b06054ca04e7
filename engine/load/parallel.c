#include "engine/load/parallel.h"

#include "base/clock.h"
#include "dialects/parallel.h"
#include "engine/load/builder.h"
#include "engine/load/flow.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define PAUSE (2 * MILLISECOND)

enum {
    PAUSES_BETWEEN_REPORTS = 50,
    SMALLEST_PART = 8 /* of `parallel_bytes` that is worth making a table twice */
};

typedef enum Outcome {
    OUTCOME_PENDING,
    OUTCOME_LOADED,
    OUTCOME_FAILED
} Outcome;

typedef struct Task {
    Transfer *transfer;
    int64_t bytes;
    atomic_llong rows_done;
    _Atomic Outcome outcome;

    /* Its worker's, while it is pending. */
    Arena arena;
    Transfer stand_in;
} Task;

typedef struct Worker {
    Crew *crew;
    pthread_t thread;
    Log log;
    Workspace workspace;
    Session *reader;
    Session *target;
    Task *task;
} Worker;

struct Crew {
    Job *job;
    const char *snapshot;
    Task *tasks; /* the largest first */
    size_t task_count;
    atomic_size_t next_task;
    Worker *workers;
    size_t worker_count;
    atomic_size_t working;
    atomic_bool halt;
};

/* ---- A worker ---- */

static void note_progress(void *context, const Progress *progress)
{
    const Worker *worker = context;
    atomic_store(&worker->task->rows_done, progress->done);
}

static bool load_task(Worker *worker, Task *task, Error *error)
{
    Transfer *transfer = &task->stand_in;
    Job job = job_make(&worker->workspace, worker->target, &task->arena);
    job.reader = transfer->mapping.source = worker->reader;
    transfer->mapping.target = worker->target;
    worker->task = task;
    if (!session_begin(job.target, ACCESS_WRITE, error))
        return false;
    const bool ok = job.target->dialect->parallel->join(job.target, NULL, error) &&
                    builder_create_as_drawn(&job, transfer, error) && flow_fill(&job, transfer, error) &&
                    builder_finish(&job, transfer, PHASE_INDEXES, error);
    job_free(&job);
    return session_end(job.target, ok, error);
}

static bool connect_worker(Worker *worker, Error *error)
{
    const Crew *crew = worker->crew;
    const Job *job = crew->job;
    return workspace_open_second(&worker->workspace, job->reader, &worker->reader, error) &&
           workspace_open_second(&worker->workspace, job->target, &worker->target, error) &&
           session_begin(worker->reader, ACCESS_READ, error) &&
           worker->reader->dialect->parallel->join(worker->reader, crew->snapshot, error);
}

/* One failure ends a worker, as its read of the snapshot may have failed with it. */
static void *work(void *argument)
{
    Worker *worker = argument;
    Crew *crew = worker->crew;
    Error error = {0};
    for (bool ok = connect_worker(worker, &error); ok && log_may_continue(&worker->log, &error);) {
        const size_t index = atomic_fetch_add(&crew->next_task, 1);
        if (index >= crew->task_count)
            break;
        ok = load_task(worker, &crew->tasks[index], &error);
        atomic_store(&crew->tasks[index].outcome, ok ? OUTCOME_LOADED : OUTCOME_FAILED);
    }
    error_clear(&error);
    session_close(worker->reader);
    session_close(worker->target);
    atomic_fetch_sub(&crew->working, 1);
    return NULL;
}

/* ---- The job's side ---- */

/* The types and functions that a table needs may have been made by the job's transaction, which no other can
 * see into. */
static bool can_stand_in(const Transfer *transfer)
{
    return transfer->blueprint && transfer->load && transfer->blueprint->types.count == 0 &&
           transfer->blueprint->prerequisites.count == 0 && !transfer->mapping.is_query &&
           !transfer->mapping.tag.column;
}

/* A row that is skipped makes orphans of rows in other tables. */
static bool can_work_apart(const Job *job, const TransferList *candidates)
{
    bool can = candidates->count > 1 && job->workspace->limits.load_connections > 1 &&
               job->reader->dialect->parallel && job->reader != job->target &&
               job->reader->connection.depth == 1;
    for (size_t i = 0; can && i < job->transfers.count; i++)
        can = !job->transfers.items[i]->mapping.rejects;
    return can;
}

static int by_size(const void *left, const void *right)
{
    const Task *a = left;
    const Task *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Leaves no tasks unless there is enough to do beside the largest. */
static bool choose_tasks(Crew *crew, const TransferList *candidates, Error *error)
{
    const Job *job = crew->job;
    const int64_t enough = job->workspace->limits.parallel_bytes;
    NameList names = {0};
    for (size_t i = 0; i < candidates->count; i++)
        *LIST_PUSH(job->arena, names) = candidates->items[i]->mapping.from->name;
    int64_t *bytes = ARENA_ARRAY(job->arena, int64_t, names.count);
    if (!job->reader->dialect->parallel->weigh(job->reader, &names, bytes, error))
        return false;

    int64_t total = 0;
    crew->tasks = ARENA_ARRAY(job->arena, Task, names.count);
    for (size_t i = 0; i < names.count; i++) {
        if (bytes[i] < enough / SMALLEST_PART)
            continue;
        Task *task = &crew->tasks[crew->task_count++];
        task->transfer = candidates->items[i];
        task->bytes = bytes[i];
        total += bytes[i];
    }
    qsort(crew->tasks, crew->task_count, sizeof(Task), by_size);
    if (total - crew->tasks[0].bytes < enough)
        crew->task_count = 0;
    return true;
}

static void draw_stand_in(Task *task, const char *schema)
{
    Transfer *copy = &task->stand_in;
    const Mapping *mapping = &task->transfer->mapping;
    *copy = *task->transfer;
    copy->notes = (TextList){0};
    copy->blueprint = ARENA_NEW(&task->arena, Table);
    *copy->blueprint = *task->transfer->blueprint;
    copy->blueprint->name.schema = copy->mapping.target_name.schema = schema;
    copy->mapping.columns.items = memcpy(ARENA_ARRAY(&task->arena, Mapped, mapping->columns.count),
                                         mapping->columns.items, mapping->columns.count * sizeof(Mapped));
}

/* The workers share the memory that one load may take. */
static void start_workers(Crew *crew)
{
    const Job *job = crew->job;
    const Log *log = job->workspace->log;
    const size_t most = job->workspace->limits.load_connections;
    const size_t count = crew->task_count < most ? crew->task_count : most;
    crew->workers = ARENA_ARRAY(job->arena, Worker, count);
    for (; crew->worker_count < count; crew->worker_count++) {
        Worker *worker = &crew->workers[crew->worker_count];
        worker->crew = crew;
        worker->log = (Log){.context = worker,
                            .progress = log->progress ? note_progress : NULL,
                            .stop = log->stop,
                            .halt = &crew->halt};
        worker->workspace =
            (Workspace){.log = &worker->log, .limits = job->workspace->limits, .mark = job->workspace->mark};
        worker->workspace.limits.batch.bytes /= count;
        atomic_fetch_add(&crew->working, 1);
        if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
            atomic_fetch_sub(&crew->working, 1);
            return;
        }
    }
}

static TransferList without_tasks(const Crew *crew, const TransferList *transfers)
{
    TransferList rest = {0};
    for (size_t i = 0; i < transfers->count; i++) {
        bool taken = false;
        for (size_t t = 0; !taken && t < crew->task_count; t++)
            taken = crew->tasks[t].transfer == transfers->items[i];
        if (!taken)
            *LIST_PUSH(crew->job->arena, rest) = transfers->items[i];
    }
    return rest;
}

bool parallel_start(Job *job, TransferList *transfers, Crew **started, Error *error)
{
    const ParallelOps *ops = job->target->dialect->parallel;
    TransferList candidates = {0};
    for (size_t i = 0; i < transfers->count; i++)
        if (can_stand_in(transfers->items[i]))
            *LIST_PUSH(job->arena, candidates) = transfers->items[i];
    if (!ops || candidates.count == 0 || job->workspace->rehearsal)
        return true;
    parallel_sweep(job->target);
    if (!can_work_apart(job, &candidates))
        return true;

    Crew *crew = ARENA_NEW(job->arena, Crew);
    const char *prefix = NULL;
    crew->job = job;
    if (!choose_tasks(crew, &candidates, error) ||
        (crew->task_count > 0 && !ops->reserve(job->target, job->arena, &prefix, error)))
        return false;
    if (!prefix)
        return true;
    if (!job->reader->dialect->parallel->share_snapshot(job->reader, job->arena, &crew->snapshot, error))
        return false;
    for (size_t i = 0; i < crew->task_count; i++)
        draw_stand_in(&crew->tasks[i], arena_format(job->arena, "%s%zu", prefix, i));
    *transfers = without_tasks(crew, transfers);
    job->has_stand_ins = true;
    start_workers(crew);
    *started = crew;
    return true;
}

/* A task stays pending where no worker is left to take it. */
static bool await_task(const Crew *crew, const Task *task, Error *error)
{
    const Log *log = crew->job->target->log;
    const Mapping *mapping = &task->transfer->mapping;
    for (size_t pauses = 0; atomic_load(&task->outcome) == OUTCOME_PENDING && atomic_load(&crew->working) > 0;
         pauses++) {
        if (!log_may_continue(log, error))
            return false;
        if (pauses % PAUSES_BETWEEN_REPORTS == 0)
            log_progress(log, (Progress){"loading", mapping->label, atomic_load(&task->rows_done),
                                         mapping->where ? 0 : mapping->from->estimated_rows});
        log_pause(log, PAUSE);
    }
    return true;
}

/* The name that the server gave an index or a sequence may be taken in the table's real schema. */
static bool move_in(Job *job, const Task *task, bool *moved, Error *error)
{
    Session *target = job->target;
    Transfer *transfer = task->transfer;
    const Transfer *loaded = &task->stand_in;
    if (!session_begin(target, ACCESS_WRITE, error))
        return false;
    *moved = session_end(target,
                         target->dialect->parallel->move_in(target, loaded->mapping.target_name.schema,
                                                            &transfer->mapping.to->name, error),
                         error);
    if (!*moved) {
        if (target->connection.failed)
            return false;
        error_clear(error);
        return true;
    }
    transfer->tally = loaded->tally;
    for (size_t i = 0; i < loaded->notes.count; i++)
        texts_add(job->arena, &transfer->notes, arena_text(job->arena, loaded->notes.items[i]));
    log_progress(target->log, (Progress){"indexing", transfer->mapping.label, loaded->tally.inserted,
                                         loaded->tally.inserted});
    return builder_bind_again(job, transfer, error);
}

bool parallel_collect(Crew *crew, TransferList *returned, Error *error)
{
    for (size_t i = 0; crew && i < crew->task_count; i++) {
        const Task *task = &crew->tasks[i];
        bool moved = false;
        crew->job->culprit = task->transfer;
        if (!await_task(crew, task, error) ||
            (atomic_load(&task->outcome) == OUTCOME_LOADED && !move_in(crew->job, task, &moved, error)))
            return false;
        if (!moved)
            *LIST_PUSH(crew->job->arena, *returned) = task->transfer;
    }
    return true;
}

void parallel_stop(Crew *crew)
{
    if (!crew)
        return;
    atomic_store(&crew->halt, true);
    for (size_t i = 0; i < crew->worker_count; i++)
        pthread_join(crew->workers[i].thread, NULL);
    for (size_t i = 0; i < crew->task_count; i++)
        arena_free(&crew->tasks[i].arena);
}

void parallel_sweep(Session *target)
{
    Error ignored = {0};
    if (!session_begin(target, ACCESS_WRITE, &ignored) ||
        !session_end(target, target->dialect->parallel->sweep(target, &ignored), &ignored))
        error_clear(&ignored);
}
