#include "engine/capture/registration.h"

#include "base/clock.h"
#include "catalog/server.h"
#include "catalog/units.h"
#include "dialects/changes.h"
#include "engine/capture/install.h"
#include "engine/capture/reshape.h"
#include "engine/capture/sequencer.h"
#include "engine/sql/naming.h"

#define BUSY_TIMEOUT (30 * SECOND)
#define LONGEST_BATCH (250 * MILLISECOND)
#define RETRY_PAUSE (200 * MILLISECOND)

typedef struct RegistrationTask RegistrationTask;
struct RegistrationTask {
    bool (*run)(RegistrationTask *task, const RegisteredTable *registered, Error *error);
    Session *source;
    const Name *table;
    const RegistrationOptions *options;
    const RegistrationExt *stale;
    bool plain;
    bool *changed;
    const Name *new_name;
    int64_t start;
    size_t following; /* how many more tables follow `table` in its array, and may be added with it */
    size_t added;
    bool restarted;
    Arena *arena; /* for the cause in `outcome` */
    Outcome *outcome;
};

/* ---- Views. A registered view has no triggers, and relies on the registrations of its tables. ---- */

static bool refuse_view(const Name *view, const char *why, Error *error)
{
    error_set(error, MSG_CANNOT_CAPTURE, "the changes of the view %s cannot be captured: %s", view->name,
              why);
    return FAIL_ADVISING(error, "With CAPCOL(*NONE) it is copied in full at each cycle.");
}

/* Fails with MSG_CANNOT_CAPTURE where the view could change without a trigger seeing it. */
static bool views_find_tables(Session *source, const Table *view, Arena *arena, NameList *tables,
                              Error *error)
{
    ViewSources sources;
    NameList listed;
    if (!source->dialect->schema->view_sources(source, view, arena, &sources, error) ||
        !naming_list(source, arena, &listed, error))
        return false;
    if (sources.hidden)
        return refuse_view(&view->name, sources.hidden, error);
    for (size_t i = 0; i < sources.tables.count; i++) {
        const Name *name = &sources.tables.items[i];
        Table *table = NULL;
        if (!session_describe(source, name, arena, &table, error))
            return false;
        const char *why = names_find(&listed, name) == NOT_FOUND ? "it is no user table"
                                                                 : options_find_obstacle(source, table);
        if (why)
            return refuse_view(&view->name, arena_format(arena, "it reads %s, and %s", name->name, why),
                               error);
    }
    *tables = sources.tables;
    return true;
}

const Name *views_find_reader(const RegistrationExts *all, const Name *table, Arena *arena)
{
    for (size_t i = 0; i < all->count; i++) {
        const NameList tables = registration_base_tables(&all->items[i], arena);
        if (names_find(&tables, table) != NOT_FOUND)
            return &all->items[i].source;
    }
    return NULL;
}

static bool register_for_view(const RegisteredTable *registered, const Name *view, Error *error)
{
    if (!registered->registration)
        return install_start(registered, &(RegistrationOptions){.added_by = ADDED_BY_VIEW}, &(NameList){0},
                             error);
    const RegistrationOptions options =
        options_read(registered->registration, registered->extension, registered->arena);
    /* The table has no triggers where its name was that of a view when it was registered. */
    if (options_capture_all_changes(&options) && !registered->registration->changes.name)
        return install_start(registered, &options, &(NameList){0}, error);
    if (options_capture_all_changes(&options))
        return true;
    error_set(error, MSG_CANNOT_CAPTURE,
              "the changes of the view %s cannot be captured: it reads %s, whose registration does not "
              "record every change",
              view->name, registered->table.name);
    return FAIL_ADVISING(error,
                         "Widen that with 'dpr register alter', or register the view with CAPCOL(*NONE).");
}

/* Registers those of the view's tables that are not registered yet. Needs the sequencing lock. */
static bool views_register_tables(Session *source, const Name *view, const NameList *tables, Arena *arena,
                                  Error *error)
{
    for (size_t i = 0; i < tables->count; i++) {
        RegisteredTable registered;
        if (!registered_table_read(source, &tables->items[i], arena, &registered, error) ||
            !register_for_view(&registered, view, error))
            return false;
    }
    return true;
}

bool views_release_tables(Session *source, const NameList *tables, Arena *arena, Error *error)
{
    PruneControls prune_controls = {0};
    if (tables->count > 0 && !prune_controls_read(source, NULL, arena, &prune_controls, error))
        return false;
    for (size_t t = 0; t < tables->count; t++) {
        RegisteredTable registered;
        if (!registered_table_read(source, &tables->items[t], arena, &registered, error))
            return false;
        bool needless = registered.registration && registered.extension &&
                        registered.extension->added_by == ADDED_BY_VIEW &&
                        !views_find_reader(&registered.extensions, &registered.table, arena);
        for (size_t i = 0; needless && i < prune_controls.count; i++)
            needless = !name_equal(&prune_controls.items[i].source, &registered.table);
        if (needless && !install_remove(&registered, error))
            return false;
    }
    return true;
}

/* ---- Tables and views ---- */

bool registration_check(Session *source, const Table *table, Error *error)
{
    const char *why = options_find_obstacle(source, table);
    if (!why)
        return options_check_server(source, table, error);
    error_set(error, MSG_CANNOT_CAPTURE, "the changes of %s cannot be captured: %s", table->name.name, why);
    return FAIL_ADVISING(error, "Leave it out, or use 'dpr copy'. Registered with CAPCOL(*NONE), it can be a "
                                "member that is copied in full at each cycle.");
}

static bool find_base_tables(Session *source, const Table *table, const RegistrationOptions *options,
                             Arena *arena, NameList *tables, Error *error)
{
    *tables = (NameList){0};
    return options_capture(options, table) != CAPTURE_VIEW ||
           views_find_tables(source, table, arena, tables, error);
}

bool registration_check_options(Session *source, const Table *table, const RegistrationOptions *options,
                                Error *error)
{
    Arena arena = {0};
    NameList tables;
    const bool ok =
        options_check(source, table, options, error) &&
        (options_capture(options, table) != CAPTURE_TRIGGERS || options_check_server(source, table, error)) &&
        find_base_tables(source, table, options, &arena, &tables, error);
    arena_free(&arena);
    return ok;
}

static bool run_with_retries(RegistrationTask *task, Error *error)
{
    const int64_t deadline = clock_ticks() + BUSY_TIMEOUT;
    Session *source = task->source;
    for (;;) {
        Arena arena = {0};
        RegisteredTable registered;
        const bool ok = sequencer_begin(source, error) &&
                        session_end(source,
                                    registered_table_read(source, task->table, &arena, &registered, error) &&
                                        task->run(task, &registered, error),
                                    error);
        arena_free(&arena);
        if (ok || error->kind != ERROR_BUSY)
            return ok;
        if (clock_ticks() > deadline) {
            error_prefix(error, "%s stayed in use for %d seconds", task->table->name,
                         (int)(BUSY_TIMEOUT / SECOND));
            return FAIL_ADVISING(error, "End the long transaction that uses it, and try again.");
        }
        error_clear(error);
        log_pause(source->log, RETRY_PAUSE);
        if (!log_may_continue(source->log, error))
            return false;
    }
}

static bool release_former_tables(const RegisteredTable *registered, Error *error)
{
    const NameList former = registered->extension
                                ? registration_base_tables(registered->extension, registered->arena)
                                : (NameList){0};
    return views_release_tables(registered->source, &former, registered->arena, error);
}

/* A view's tables are registered first, so that the view's start position is the latest. */
static bool install_with_views(RegistrationTask *task, const RegisteredTable *registered,
                               const RegistrationOptions *options, bool altering, Error *error)
{
    Table *table = NULL;
    NameList tables;
    return session_describe(registered->source, &registered->table, registered->arena, &table, error) &&
           find_base_tables(registered->source, table, options, registered->arena, &tables, error) &&
           views_register_tables(registered->source, &registered->table, &tables, registered->arena, error) &&
           (altering ? install_alter(registered, options, &tables, &task->restarted, error)
                     : install_start(registered, options, &tables, error)) &&
           release_former_tables(registered, error);
}

static bool check_options(const RegisteredTable *registered, const RegistrationOptions *options, Error *error)
{
    const Name *view = views_find_reader(&registered->extensions, &registered->table, registered->arena);
    Table *table = NULL;
    if (!session_describe(registered->source, &registered->table, registered->arena, &table, error) ||
        !options_check(registered->source, table, options, error))
        return false;
    if (!view || options_capture_all_changes(options))
        return true;
    error_set(error, MSG_NEEDED_BY_VIEW,
              "the registered view %s reads %s, and would miss the changes that these options leave out",
              view->name, registered->table.name);
    return FAIL_ADVISING(
        error, "Keep triggers on the table with GENCDROW(*ALLCHG), or remove the view's registration first.");
}

static bool require_registration(const RegisteredTable *registered, Error *error)
{
    return registered->registration || FAIL(error, MSG_NOT_REGISTERED, "%s is not registered on %s",
                                            registered->table.name, registered->source->address.label);
}

static bool is_for_views(const RegisteredTable *registered)
{
    return registered->extension && registered->extension->added_by == ADDED_BY_VIEW;
}

static bool add(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    const Pass *head = NULL;
    if (registered->registration && !is_for_views(registered)) {
        error_set(error, MSG_ALREADY_REGISTERED, "%s is registered already on %s", task->table->name,
                  task->source->address.label);
        return FAIL_ADVISING(error, "Add it to a set with 'dpr member add'.");
    }
    /*
     * The changes captured before a registration is taken over may lack columns, so the start comes after
     * them.
     */
    if (!check_options(registered, task->options, error) ||
        !install_with_views(task, registered, task->options, registered->registration != NULL, error) ||
        !(registered->registration
              ? sequencer_pass_for(task->source, task->source, registered->arena, &head, error)
              : pass_read_head(task->source, registered->arena, &head, error)))
        return false;
    task->start = head ? head->synchpoint : 0;
    return true;
}

/*
 * Where one writer locks everything anyway, and every commit makes the application read the schema again,
 * several new tables share a transaction. Such a table does not depend on the control rows of the others.
 */
static bool add_batch(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    const int64_t deadline = clock_ticks() + LONGEST_BATCH;
    Session *source = task->source;
    bool ok = add(task, registered, error);
    for (task->added = 1; ok && task->added <= task->following; task->added++) {
        const Name *table = &task->table[task->added];
        if (!source->dialect->single_writer || clock_ticks() > deadline ||
            registrations_find(&registered->all, table))
            break;
        Arena arena = {0};
        const RegisteredTable next = {source, &arena, *table, registered->all, registered->extensions,
                                      NULL,   NULL};
        ok = add(task, &next, error);
        arena_free(&arena);
    }
    return ok;
}

static bool alter(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    return require_registration(registered, error) && check_options(registered, task->options, error) &&
           install_with_views(task, registered, task->options, true, error);
}

/*
 * Updates the list of captured columns to their new names, and records the renames while the old triggers
 * still show them.
 */
static bool follow_renames(const RegisteredTable *registered, RegistrationExt *traced, Error *error)
{
    const Lineage earlier = lineage_unpack(traced->lineage, registered->arena);
    const TextList chosen = name_list_unpack(traced->columns, registered->arena);
    Table *table = NULL;
    Lineage now;
    if (!session_describe(registered->source, &registered->table, registered->arena, &table, error) ||
        !install_read_lineage(registered, table, &now, error))
        return false;
    for (size_t i = 0; i < chosen.count; i++) {
        const LineageColumn *column = lineage_follow(&earlier, &now, chosen.items[i]);
        chosen.items[i] = column ? column->name : chosen.items[i];
    }
    traced->columns = name_list_pack(registered->source, &chosen, registered->arena);
    traced->lineage = lineage_pack(&now, registered->arena);
    return true;
}

static bool renew(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    if (task->stale && registered->extension && !text_equal(registered->extension->shape, task->stale->shape))
        return true;
    if (!require_registration(registered, error))
        return false;
    RegisteredTable traced = *registered;
    RegistrationExt extension = registered->extension ? *registered->extension : (RegistrationExt){0};
    if (extension.lineage && extension.columns) {
        if (!follow_renames(registered, &extension, error))
            return false;
        traced.extension = &extension;
    }
    const RegistrationOptions options =
        options_read(registered->registration, traced.extension, registered->arena);
    return install_with_views(task, &traced, &options, false, error);
}

/* After a gap its locks are given back, because a renewal takes a stronger one (see `lock_out_readers`). */
static bool try_reshape(const RegisteredTable *registered, Outcome *outcome, Error *error)
{
    Session *source = registered->source;
    if (!source->dialect->capture || !source->dialect->capture->lock_out_readers)
        return reshape_start(registered, outcome, error);
    if (!session_begin(source, ACCESS_WRITE, error))
        return false;
    const bool ok = reshape_start(registered, outcome, error);
    if (ok && outcome->kind != OUTCOME_GAP)
        return session_end(source, true, error);
    session_rollback(source);
    return ok;
}

static bool follow(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    const RegistrationExt *stored = registered->extension;
    Outcome outcome = {0};
    *task->outcome = outcome;
    if (stored && (!text_equal(stored->shape, task->stale->shape) || stored->unsettled != NO_NUMBER))
        return true;
    if (!require_registration(registered, error) || !try_reshape(registered, &outcome, error))
        return false;
    *task->outcome = outcome;
    task->outcome->cause = arena_text(task->arena, outcome.cause);
    return outcome.kind != OUTCOME_GAP || renew(task, registered, error);
}

static bool settle(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    const char *gap = NULL;
    if (!registered->registration || !registered->extension || registered->extension->unsettled == NO_NUMBER)
        return true;
    if (!reshape_settle(registered, &gap, error))
        return false;
    if (gap)
        *task->outcome = (Outcome){.kind = OUTCOME_GAP, .cause = arena_text(task->arena, gap)};
    return !gap || renew(task, registered, error);
}

static bool upgrade(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    (void)task;
    return !registered->registration || !registered->extension || install_upgrade(registered, error);
}

static bool offer_before_images(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    (void)task;
    if (!require_registration(registered, error))
        return false;
    if (registered->registration->before_prefix || !registered->registration->changes.name ||
        !registered->extension)
        return true;
    RegistrationRows rows = {*registered->registration, *registered->extension};
    rows.registration.before_prefix = DEFAULT_PREFIX;
    return install_save(registered, &rows, error);
}

static bool set_plain(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    return !registered->registration || !registered->extension ||
           install_set_plain(registered, task->plain, task->changed, error);
}

static bool move(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    return !registered->registration || !registered->extension ||
           registrations_find(&registered->all, task->new_name) ||
           install_move(registered, task->new_name, error);
}

static bool remove_all(RegistrationTask *task, const RegisteredTable *registered, Error *error)
{
    bool needed = false;
    if (!require_registration(registered, error) ||
        (registered->extension &&
         views_find_reader(&registered->extensions, &registered->table, registered->arena) &&
         !task->source->dialect->schema->exists(task->source, &registered->table, &needed, error)))
        return false;
    if (!needed || !registered->extension)
        return install_remove(registered, error) && release_former_tables(registered, error);
    RegistrationExt handed_over = *registered->extension;
    handed_over.added_by = ADDED_BY_VIEW;
    return store_replace(task->source, &extension_table, &handed_over, error);
}

bool registration_add(Session *source, const Name *table, const RegistrationOptions *options, int64_t *start,
                      Error *error)
{
    RegistrationTask task = {.run = add, .source = source, .table = table, .options = options};
    const bool ok = run_with_retries(&task, error);
    *start = task.start;
    return ok;
}

bool registration_add_all(Session *source, const NameList *tables, const RegistrationOptions *options,
                          Arena *arena, NameList *added, Error *error)
{
    for (size_t i = 0; i < tables->count;) {
        RegistrationTask task = {.run = add_batch,
                                 .source = source,
                                 .table = &tables->items[i],
                                 .options = options,
                                 .following = tables->count - i - 1};
        if (!log_may_continue(source->log, error))
            return false;
        if (run_with_retries(&task, error)) {
            for (size_t n = 0; n < task.added; n++)
                *LIST_PUSH(arena, *added) = tables->items[i++];
        } else if (error->id == MSG_ALREADY_REGISTERED) {
            error_clear(error);
            i++;
        } else {
            return false;
        }
    }
    return true;
}

bool registration_alter(Session *source, const Name *table, const RegistrationOptions *options,
                        bool *restarted, Error *error)
{
    RegistrationTask task = {.run = alter, .source = source, .table = table, .options = options};
    Arena arena = {0};
    Outcome outcome = {0};
    const bool ok = registration_settle(source, table, &arena, &outcome, error) &&
                    run_with_retries(&task, error) &&
                    registration_settle(source, table, &arena, &outcome, error);
    *restarted = task.restarted || outcome.kind == OUTCOME_GAP;
    arena_free(&arena);
    return ok;
}

bool registration_renew(Session *source, const RegistrationExt *stale, Error *error)
{
    return run_with_retries(
        &(RegistrationTask){.run = renew, .source = source, .table = &stale->source, .stale = stale}, error);
}

bool registration_settle(Session *source, const Name *table, Arena *arena, Outcome *outcome, Error *error)
{
    return run_with_retries(
        &(RegistrationTask){
            .run = settle, .source = source, .table = table, .arena = arena, .outcome = outcome},
        error);
}

bool registration_follow(Session *source, const RegistrationExt *stale, Arena *arena, Outcome *outcome,
                         Error *error)
{
    RegistrationTask task = {.run = follow,
                             .source = source,
                             .table = &stale->source,
                             .stale = stale,
                             .arena = arena,
                             .outcome = outcome};
    return (source->dry_run || catalog_upgrade(source, error)) && run_with_retries(&task, error) &&
           (!outcome->unsettled || registration_settle(source, &stale->source, arena, outcome, error));
}

bool registration_upgrade(Session *source, const Name *table, Error *error)
{
    if (source->dry_run ||
        (catalog_upgrade(source, error) &&
         run_with_retries(&(RegistrationTask){.run = upgrade, .source = source, .table = table}, error)))
        return true;
    error_prefix(error, "the outdated triggers of %s must be replaced", table->name);
    return error->kind == ERROR_PERMISSION &&
           FAIL_ADVISING(error, "Run 'dpr capture SERVER --once' as the table's owner.");
}

bool registration_set_plain(Session *source, const Name *table, bool plain, bool *changed, Error *error)
{
    RegistrationTask task = {.run = set_plain, .source = source, .table = table, .plain = plain};
    task.changed = changed;
    return run_with_retries(&task, error);
}

bool registration_offer_before_images(Session *source, const Name *table, Error *error)
{
    return run_with_retries(&(RegistrationTask){.run = offer_before_images, .source = source, .table = table},
                            error);
}

bool registration_move(Session *source, const Name *table, const Name *new_name, Error *error)
{
    return run_with_retries(
        &(RegistrationTask){.run = move, .source = source, .table = table, .new_name = new_name}, error);
}

bool registration_remove(Session *source, const Name *table, Error *error)
{
    return run_with_retries(&(RegistrationTask){.run = remove_all, .source = source, .table = table}, error);
}
