#include "engine/load/parallel.h"

#include "base/clock.h"
#include "dialects/parallel.h"
#include "engine/load/table_load.h"
#include "engine/load/target_table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define PAUSE (2 * MILLISECOND)

enum {
    PAUSES_BETWEEN_REPORTS = 50,
    SMALLEST_PART = 8 /* a smaller table than `parallel_bytes` divided by this is not worth a worker */
};

typedef enum TaskState {
    TASK_PENDING,
    TASK_LOADED,
    TASK_FAILED
} TaskState;

typedef struct LoadTask {
    TableWrite *table_write;
    int64_t bytes;
    atomic_llong rows_done;
    _Atomic TaskState state;

    /* Only the worker uses the rest, until the task is no longer pending. */
    Arena arena;
    Mapping *mapping; /* to the table in its hidden schema */
    Table *design;
    const TableWrite *loaded; /* what the worker has written */
} LoadTask;

typedef struct LoadWorker {
    ParallelLoad *parallel;
    pthread_t thread;
    Log log;
    Context ctx;
    Session *reader;
    Session *target;
    LoadTask *task;
} LoadWorker;

struct ParallelLoad {
    WriteSet *write_set;
    const char *snapshot; /* NULL where the rows are staged */
    LoadTask *tasks;      /* the largest first */
    size_t task_count;
    atomic_size_t next_task;
    LoadWorker *workers;
    size_t worker_count;
    atomic_size_t working;
    atomic_bool halt;
};

/* ---- A worker ---- */

static void note_progress(void *context, const Progress *progress)
{
    const LoadWorker *worker = context;
    atomic_store(&worker->task->rows_done, progress->done);
}

static bool load_task(LoadWorker *worker, LoadTask *task, Error *error)
{
    WriteSet write_set = write_set_make(&worker->ctx, worker->target, &task->arena);
    write_set.reader = task->mapping->source = worker->reader;
    task->mapping->target = worker->target;
    TableWrite *table_write = write_set_add(&write_set, task->mapping);
    table_write->load = true;
    table_write->table_design = task->design;
    task->loaded = table_write;
    worker->task = task;
    if (!session_begin(write_set.target, ACCESS_WRITE, error))
        return false;
    const bool ok = write_set.target->dialect->parallel->join(write_set.target, NULL, error) &&
                    target_table_create_designed(&write_set, table_write, error) &&
                    table_load_insert_all(&write_set, table_write, error) &&
                    target_table_finish(&write_set, table_write, PHASE_INDEXES, error);
    write_set_free(&write_set);
    return session_end(write_set.target, ok, error);
}

static bool connect_worker(LoadWorker *worker, Error *error)
{
    const ParallelLoad *parallel = worker->parallel;
    const WriteSet *write_set = parallel->write_set;
    return context_open_second(&worker->ctx, write_set->reader, &worker->reader, error) &&
           context_open_second(&worker->ctx, write_set->target, &worker->target, error) &&
           (!parallel->snapshot ||
            (session_begin(worker->reader, ACCESS_READ, error) &&
             lock_watch_join(write_set->watch, worker->reader, error) &&
             worker->reader->dialect->parallel->join(worker->reader, parallel->snapshot, error)));
}

/* One failure ends a worker, as its read of the snapshot may have failed with it. */
static void *work(void *argument)
{
    LoadWorker *worker = argument;
    ParallelLoad *parallel = worker->parallel;
    Error error = {0};
    for (bool ok = connect_worker(worker, &error); ok && log_may_continue(&worker->log, &error);) {
        const size_t index = atomic_fetch_add(&parallel->next_task, 1);
        if (index >= parallel->task_count)
            break;
        ok = load_task(worker, &parallel->tasks[index], &error);
        atomic_store(&parallel->tasks[index].state, ok ? TASK_LOADED : TASK_FAILED);
    }
    error_clear(&error);
    lock_watch_leave(parallel->write_set->watch, worker->reader);
    session_close(worker->reader);
    session_close(worker->target);
    atomic_fetch_sub(&parallel->working, 1);
    return NULL;
}

/* ---- The write set's side ---- */

/* The types and functions that a table needs may have been made by the write set's transaction, which no
 * other can see into. */
static bool can_load_hidden(const TableWrite *table_write)
{
    return table_write->table_design && table_write->load && table_write->table_design->types.count == 0 &&
           table_write->table_design->prerequisites.count == 0 && !table_write->mapping->is_query &&
           !table_write->mapping->tag.column;
}

/* Skipping bad rows rules workers out, because a skipped row makes orphans of rows in other tables. */
static bool can_use_workers(const WriteSet *write_set, const TableWrites *eligible)
{
    bool can = eligible->count > 1 && write_set->ctx->limits.load_connections > 1 &&
               write_set->reader->dialect->parallel && write_set->reader != write_set->target &&
               (eligible->items[0]->mapping->staged || write_set->reader->connection.depth == 1) &&
               !write_set->reader->pooled && !write_set->target->pooled;
    for (size_t i = 0; can && i < write_set->writes.count; i++)
        can = !write_set->writes.items[i]->rejects;
    return can;
}

static int by_size(const void *left, const void *right)
{
    const LoadTask *a = left;
    const LoadTask *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Leaves no tasks unless there is enough to do beside the largest. */
static bool choose_tasks(ParallelLoad *parallel, const TableWrites *eligible, Error *error)
{
    const WriteSet *write_set = parallel->write_set;
    const int64_t enough = write_set->ctx->limits.parallel_bytes;
    NameList names = {0};
    for (size_t i = 0; i < eligible->count; i++)
        *LIST_PUSH(write_set->arena, names) = eligible->items[i]->mapping->from->name;
    int64_t *bytes = ARENA_ARRAY(write_set->arena, int64_t, names.count);
    if (!write_set->reader->dialect->parallel->estimate_sizes(write_set->reader, &names, bytes, error))
        return false;

    int64_t total = 0;
    parallel->tasks = ARENA_ARRAY(write_set->arena, LoadTask, names.count);
    for (size_t i = 0; i < names.count; i++) {
        if (bytes[i] < enough / SMALLEST_PART)
            continue;
        LoadTask *task = &parallel->tasks[parallel->task_count++];
        task->table_write = eligible->items[i];
        task->bytes = bytes[i];
        total += bytes[i];
    }
    qsort(parallel->tasks, parallel->task_count, sizeof(LoadTask), by_size);
    if (total - parallel->tasks[0].bytes < enough)
        parallel->task_count = 0;
    return true;
}

static void design_hidden_table(LoadTask *task, const char *schema)
{
    task->mapping = mapping_copy(task->table_write->mapping, &task->arena);
    task->design = ARENA_NEW(&task->arena, Table);
    *task->design = *task->table_write->table_design;
    task->design->name.schema = task->mapping->target_name.schema = schema;
}

/* The workers share the memory that one load may take. */
static void start_workers(ParallelLoad *parallel)
{
    const WriteSet *write_set = parallel->write_set;
    const Log *log = write_set->ctx->log;
    const size_t most = write_set->ctx->limits.load_connections;
    const size_t count = parallel->task_count < most ? parallel->task_count : most;
    parallel->workers = ARENA_ARRAY(write_set->arena, LoadWorker, count);
    for (; parallel->worker_count < count; parallel->worker_count++) {
        LoadWorker *worker = &parallel->workers[parallel->worker_count];
        worker->parallel = parallel;
        worker->log = (Log){.context = worker,
                            .progress = log->progress ? note_progress : NULL,
                            .stop = log->stop,
                            .halt = &parallel->halt};
        worker->ctx =
            (Context){.log = &worker->log, .limits = write_set->ctx->limits, .mark = write_set->ctx->mark};
        worker->ctx.limits.batch.bytes /= count;
        atomic_fetch_add(&parallel->working, 1);
        if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
            atomic_fetch_sub(&parallel->working, 1);
            return;
        }
    }
}

static TableWrites without_tasks(const ParallelLoad *parallel, const TableWrites *writes)
{
    TableWrites rest = {0};
    for (size_t i = 0; i < writes->count; i++) {
        bool taken = false;
        for (size_t t = 0; !taken && t < parallel->task_count; t++)
            taken = parallel->tasks[t].table_write == writes->items[i];
        if (!taken)
            *LIST_PUSH(parallel->write_set->arena, rest) = writes->items[i];
    }
    return rest;
}

/* Drops the hidden tables that ended transactions have left behind. Errors are ignored. */
static void drop_hidden_tables(Session *target)
{
    Error ignored = {0};
    if (!session_begin(target, ACCESS_WRITE, &ignored) ||
        !session_end(target, target->dialect->parallel->sweep(target, &ignored), &ignored))
        error_clear(&ignored);
}

bool parallel_start(WriteSet *write_set, TableWrites *writes, ParallelLoad **started, Error *error)
{
    const ParallelOps *ops = write_set->target->dialect->parallel;
    TableWrites eligible = {0};
    for (size_t i = 0; i < writes->count; i++)
        if (can_load_hidden(writes->items[i]))
            *LIST_PUSH(write_set->arena, eligible) = writes->items[i];
    if (!ops || eligible.count == 0 || write_set->ctx->dry_run)
        return true;
    drop_hidden_tables(write_set->target);
    if (!can_use_workers(write_set, &eligible))
        return true;

    ParallelLoad *parallel = ARENA_NEW(write_set->arena, ParallelLoad);
    const char *prefix = NULL;
    parallel->write_set = write_set;
    if (!choose_tasks(parallel, &eligible, error) ||
        (parallel->task_count > 0 && !ops->reserve(write_set->target, write_set->arena, &prefix, error)))
        return false;
    if (!prefix)
        return true;
    if (!eligible.items[0]->mapping->staged &&
        !write_set->reader->dialect->parallel->share_snapshot(write_set->reader, write_set->arena,
                                                              &parallel->snapshot, error))
        return false;
    for (size_t i = 0; i < parallel->task_count; i++)
        design_hidden_table(&parallel->tasks[i], arena_format(write_set->arena, "%s%zu", prefix, i));
    *writes = without_tasks(parallel, writes);
    write_set->clean_up = drop_hidden_tables;
    start_workers(parallel);
    *started = parallel;
    return true;
}

/* A task stays pending where no worker is left to take it. */
static bool await_task(const ParallelLoad *parallel, const LoadTask *task, Error *error)
{
    const Log *log = parallel->write_set->target->log;
    const Mapping *mapping = task->table_write->mapping;
    for (size_t pauses = 0; atomic_load(&task->state) == TASK_PENDING && atomic_load(&parallel->working) > 0;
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
static bool move_in(WriteSet *write_set, const LoadTask *task, bool *moved, Error *error)
{
    Session *target = write_set->target;
    TableWrite *table_write = task->table_write;
    const TableWrite *loaded = task->loaded;
    if (!session_begin(target, ACCESS_WRITE, error))
        return false;
    *moved = session_end(target,
                         target->dialect->parallel->move_in(target, loaded->mapping->target_name.schema,
                                                            &table_write->mapping->to->name, error),
                         error);
    if (!*moved) {
        if (target->connection.failed)
            return false;
        error_clear(error);
        return true;
    }
    table_write->row_counts = loaded->row_counts;
    for (size_t i = 0; i < loaded->notes.count; i++)
        texts_add(write_set->arena, &table_write->notes,
                  arena_text(write_set->arena, loaded->notes.items[i]));
    log_progress(target->log, (Progress){"indexing", table_write->mapping->label, loaded->row_counts.inserted,
                                         loaded->row_counts.inserted});
    return target_table_rebind(write_set, table_write, error);
}

bool parallel_collect(ParallelLoad *parallel, TableWrites *returned, Error *error)
{
    for (size_t i = 0; parallel && i < parallel->task_count; i++) {
        const LoadTask *task = &parallel->tasks[i];
        bool moved = false;
        parallel->write_set->failed_table = task->table_write;
        if (!await_task(parallel, task, error) ||
            (atomic_load(&task->state) == TASK_LOADED && !move_in(parallel->write_set, task, &moved, error)))
            return false;
        if (!moved && parallel->snapshot && !session_may_read_on(parallel->write_set->reader, error))
            return false;
        if (!moved)
            *LIST_PUSH(parallel->write_set->arena, *returned) = task->table_write;
    }
    return true;
}

void parallel_stop(ParallelLoad *parallel)
{
    if (!parallel)
        return;
    atomic_store(&parallel->halt, true);
    for (size_t i = 0; i < parallel->worker_count; i++)
        pthread_join(parallel->workers[i].thread, NULL);
    for (size_t i = 0; i < parallel->task_count; i++)
        arena_free(&parallel->tasks[i].arena);
}
