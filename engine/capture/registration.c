#include "engine/capture/registration.h"

#include "base/clock.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"
#include "engine/naming.h"

#include <string.h>

/* Room in a change table's name for the suffixes of the objects that are named after it. */
enum {
    SUFFIX_ROOM = 16
};

#define PATIENCE (30 * SECOND)
#define RETRY_PAUSE (200 * MILLISECOND)

typedef struct Task Task;
struct Task {
    bool (*run)(Task *task, Error *error);
    Session *source;
    const Name *table;
    const RegistrationOptions *options;
    const Extension *stale;
    const char *statement;
    int64_t start;

    /* Read under the lock. */
    Arena arena;
    Registrations all;
    const Registration *registration;
    const Extension *extension;
};

bool registration_check(const Session *source, const Table *table, Error *error)
{
    const char *why = !source->dialect->capture   ? "dpr cannot capture on this engine"
                      : table->kind == TABLE_VIEW ? "it is a view"
                      : table->columns.count == 0 ? "it has no columns"
                                                  : table->uncapturable;
    if (!why)
        return true;
    error_set(error, MSG_CANNOT_CAPTURE, "the changes of %s cannot be captured: %s", table->name.name, why);
    return FAIL_ADVISING(error, "Leave it out, or copy it with 'dpr copy'.");
}

static bool read_state(Task *task, Error *error)
{
    Extensions extensions;
    if (!registrations_read(task->source, &task->arena, &task->all, error) ||
        !extensions_read(task->source, &task->arena, &extensions, error))
        return false;
    task->registration = registrations_find(&task->all, task->table);
    task->extension = extensions_find(&extensions, task->table);
    return true;
}

static bool run_patiently(Task *task, Error *error)
{
    const int64_t deadline = clock_ticks() + PATIENCE;
    Session *source = task->source;
    for (;;) {
        const bool ok = sequencer_begin(source, error) &&
                        session_end(source, read_state(task, error) && task->run(task, error), error);
        arena_free(&task->arena);
        if (ok || error->kind != ERROR_BUSY)
            return ok;
        if (clock_ticks() > deadline) {
            error_prefix(error, "%s stayed in use for %d seconds", task->table->name,
                         (int)(PATIENCE / SECOND));
            return FAIL_ADVISING(error, "End the long transaction that uses it, and try again.");
        }
        log_pause(source->log, RETRY_PAUSE);
        if (!log_may_continue(source->log, error))
            return false;
    }
}

/* The second description is read under the lock, where nobody can alter the table any more. */
static bool lock_and_describe(Task *task, Table **table, Error *error)
{
    return session_describe(task->source, task->table, &task->arena, table, error) &&
           registration_check(task->source, *table, error) &&
           session_lock(task->source, *table, LOCK_TO_CAPTURE, error) &&
           session_describe(task->source, task->table, &task->arena, table, error);
}

/* The table's lock has waited for its writers, so every later change is captured, and comes after the mark.
 */
static bool install(Task *task, Registration registration, const char *added_by, Error *error)
{
    Session *source = task->source;
    Table *table = NULL;
    const Pass *mark = NULL;
    if (!lock_and_describe(task, &table, error))
        return false;
    const CapturedColumns columns = changes_name_columns(source, table, &task->arena);
    const Capture capture = {table->name, registration.changes};
    Extension extension = {.source = table->name, .added_by = added_by};
    if (!source->dialect->capture->install(source, table, &registration.changes, &columns, error) ||
        !shapes_read(source, &capture, 1, &task->arena, &extension.shape, error) ||
        !sequencer_mark(source, &task->arena, &mark, error))
        return false;

    task->start = registration.old_synchpoint = mark->synchpoint;
    registration.new_synchpoint = NO_NUMBER;
    return store_replace(source, &register_table, &registration, error) &&
           store_replace(source, &extension_table, &extension, error);
}

static bool name_change_table(Task *task, Name *changes, Error *error)
{
    Arena *arena = &task->arena;
    char *plain = arena_format(arena, "IBMSNAP_CD_%s", task->table->name);
    for (char *c = plain; *c; c++)
        if (!char_is_word(*c))
            *c = '_';
    NameList taken = {0};
    for (size_t i = 0; i < task->all.count; i++)
        *LIST_PUSH(arena, taken) = task->all.items[i].changes;
    *changes = session_control_name(task->source, plain, arena);
    return naming_invent(task->source, changes->schema, changes->name, SUFFIX_ROOM, &taken, arena,
                         &changes->name, error);
}

static bool add(Task *task, Error *error)
{
    if (task->registration) {
        error_set(error, MSG_ALREADY_REGISTERED, "%s is registered already on %s", task->table->name,
                  task->source->address.label);
        return FAIL_ADVISING(error, "Add it to a set with 'dpr member add'.");
    }
    Registration registration = {.source = *task->table,
                                 .global_record = NO,
                                 .structure = STRUCTURE_USER_TABLE,
                                 .condensed = YES,
                                 .complete = YES,
                                 .disable_refresh = task->options->disable_refresh,
                                 .synchpoint = NO_NUMBER,
                                 .synchtime = NO_NUMBER,
                                 .description = task->options->description,
                                 .state = "A"};
    return name_change_table(task, &registration.changes, error) &&
           install(task, registration, task->options->added_by, error);
}

static bool take_off(Task *task, Error *error)
{
    if (!task->registration)
        return FAIL(error, MSG_NOT_REGISTERED, "%s is not registered on %s", task->table->name,
                    task->source->address.label);
    return !task->registration->changes.name ||
           task->source->dialect->capture->remove(task->source, &task->registration->changes, error);
}

static bool renew(Task *task, Error *error)
{
    if (task->stale && task->extension && !text_equal(task->extension->shape, task->stale->shape))
        return true;
    return take_off(task, error) &&
           (!task->statement || session_execute(task->source, error, "%s", task->statement)) &&
           install(task, *task->registration, task->extension ? task->extension->added_by : ADDED_BY_ADMIN,
                   error);
}

static bool remove_all(Task *task, Error *error)
{
    return take_off(task, error) && store_delete(task->source, &register_table, task->registration, error) &&
           store_delete(task->source, &extension_table, &(Extension){.source = *task->table}, error);
}

bool registration_add(Session *source, const Name *table, const RegistrationOptions *options, int64_t *start,
                      Error *error)
{
    Task task = {.run = add, .source = source, .table = table, .options = options};
    const bool ok = run_patiently(&task, error);
    *start = task.start;
    return ok;
}

bool registration_renew(Session *source, const Extension *stale, Error *error)
{
    return run_patiently(&(Task){.run = renew, .source = source, .table = &stale->source, .stale = stale},
                         error);
}

bool registration_run_without(Session *source, const Name *table, const char *statement, Error *error)
{
    return run_patiently(&(Task){.run = renew, .source = source, .table = table, .statement = statement},
                         error);
}

bool registration_remove(Session *source, const Name *table, Error *error)
{
    return run_patiently(&(Task){.run = remove_all, .source = source, .table = table}, error);
}
