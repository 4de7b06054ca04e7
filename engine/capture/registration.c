#include "engine/capture/registration.h"

#include "base/clock.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/sequencer.h"
#include "engine/sql/naming.h"

#define PATIENCE (30 * SECOND)
#define RETRY_PAUSE (200 * MILLISECOND)

typedef struct Task Task;
struct Task {
    bool (*run)(Task *task, const RegisteredTable *site, Error *error);
    Session *source;
    const Name *table;
    const RegistrationOptions *options;
    const RegistrationExt *stale;
    const char *statement;
    const Name *new_name;
    int64_t start;
    bool restarted;
};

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

static bool run_patiently(Task *task, Error *error)
{
    const int64_t deadline = clock_ticks() + PATIENCE;
    Session *source = task->source;
    for (;;) {
        Arena arena = {0};
        RegisteredTable site;
        const bool ok = sequencer_begin(source, error) &&
                        session_end(source,
                                    registered_table_read(source, task->table, &arena, &site, error) &&
                                        task->run(task, &site, error),
                                    error);
        arena_free(&arena);
        if (ok || error->kind != ERROR_BUSY)
            return ok;
        if (clock_ticks() > deadline) {
            error_prefix(error, "%s stayed in use for %d seconds", task->table->name,
                         (int)(PATIENCE / SECOND));
            return FAIL_ADVISING(error, "End the long transaction that uses it, and try again.");
        }
        error_clear(error);
        log_pause(source->log, RETRY_PAUSE);
        if (!log_may_continue(source->log, error))
            return false;
    }
}

static bool release_former_tables(const RegisteredTable *site, Error *error)
{
    const NameList former =
        site->extension ? registration_base_tables(site->extension, site->arena) : (NameList){0};
    return views_release_tables(site->source, &former, site->arena, error);
}

/* A view's tables come first, so that the view's own mark is the last. */
static bool establish(Task *task, const RegisteredTable *site, const RegistrationOptions *options,
                      bool altering, Error *error)
{
    Table *table = NULL;
    NameList tables;
    return session_describe(site->source, &site->table, site->arena, &table, error) &&
           find_base_tables(site->source, table, options, site->arena, &tables, error) &&
           views_hold_tables(site->source, &site->table, &tables, site->arena, error) &&
           (altering ? install_alter(site, options, &tables, &task->restarted, error)
                     : install_start(site, options, &tables, error)) &&
           release_former_tables(site, error);
}

static bool check_options(const RegisteredTable *site, const RegistrationOptions *options, Error *error)
{
    const Name *view = views_find_reader(&site->extensions, &site->table, site->arena);
    Table *table = NULL;
    if (!session_describe(site->source, &site->table, site->arena, &table, error) ||
        !options_check(site->source, table, options, error))
        return false;
    if (!view || options_see_everything(options))
        return true;
    error_set(error, MSG_NEEDED_BY_VIEW,
              "the registered view %s reads %s, and would miss the changes that these options leave out",
              view->name, site->table.name);
    return FAIL_ADVISING(
        error, "Keep triggers on the table with GENCDROW(*ALLCHG), or remove the view's registration first.");
}

static bool require_registration(const RegisteredTable *site, Error *error)
{
    return site->registration || FAIL(error, MSG_NOT_REGISTERED, "%s is not registered on %s",
                                      site->table.name, site->source->address.label);
}

static bool is_for_views(const RegisteredTable *site)
{
    return site->extension && site->extension->added_by == ADDED_BY_VIEW;
}

static bool add(Task *task, const RegisteredTable *site, Error *error)
{
    const Pass *head = NULL;
    if (site->registration && !is_for_views(site)) {
        error_set(error, MSG_ALREADY_REGISTERED, "%s is registered already on %s", task->table->name,
                  task->source->address.label);
        return FAIL_ADVISING(error, "Add it to a set with 'dpr member add'.");
    }
    /* The changes that a table has when it is taken over may lack columns, so they come before the start. */
    if (!check_options(site, task->options, error) ||
        !establish(task, site, task->options, site->registration != NULL, error) ||
        !(site->registration ? sequencer_pass_for(task->source, task->source, site->arena, &head, error)
                             : pass_read_head(task->source, site->arena, &head, error)))
        return false;
    task->start = head ? head->synchpoint : 0;
    return true;
}

static bool alter(Task *task, const RegisteredTable *site, Error *error)
{
    return require_registration(site, error) && check_options(site, task->options, error) &&
           establish(task, site, task->options, true, error);
}

/* A list of captured columns goes on under their new names, and what the old triggers tell of renames is put
 * on record while they stand. */
static bool follow_renames(const RegisteredTable *site, RegistrationExt *traced, Error *error)
{
    const Lineage earlier = lineage_unpack(traced->lineage, site->arena);
    const TextList chosen = name_list_unpack(traced->columns, site->arena);
    Table *table = NULL;
    Lineage now;
    if (!session_describe(site->source, &site->table, site->arena, &table, error) ||
        !install_read_lineage(site, table, &now, error))
        return false;
    for (size_t i = 0; i < chosen.count; i++) {
        const LineageColumn *strand = lineage_follow(&earlier, &now, chosen.items[i]);
        chosen.items[i] = strand ? strand->name : chosen.items[i];
    }
    traced->columns = name_list_pack(site->source, &chosen, site->arena);
    traced->lineage = lineage_pack(&now, site->arena);
    return true;
}

static bool renew(Task *task, const RegisteredTable *site, Error *error)
{
    if (task->stale && site->extension && !text_equal(site->extension->shape, task->stale->shape))
        return true;
    if (!require_registration(site, error))
        return false;
    RegisteredTable traced = *site;
    RegistrationExt extension = site->extension ? *site->extension : (RegistrationExt){0};
    if (extension.lineage && (extension.columns || task->statement)) {
        if (!follow_renames(site, &extension, error))
            return false;
        traced.extension = &extension;
    }
    const RegistrationOptions options = options_read(site->registration, traced.extension, site->arena);
    if (task->statement &&
        (!install_drop_triggers(site, error) || !session_execute(task->source, error, "%s", task->statement)))
        return false;
    return establish(task, &traced, &options, false, error);
}

static bool upgrade(Task *task, const RegisteredTable *site, Error *error)
{
    (void)task;
    return !site->registration || !site->extension || install_upgrade(site, error);
}

static bool move(Task *task, const RegisteredTable *site, Error *error)
{
    return !site->registration || !site->extension || registrations_find(&site->all, task->new_name) ||
           install_move(site, task->new_name, error);
}

static bool remove_all(Task *task, const RegisteredTable *site, Error *error)
{
    bool needed = false;
    if (!require_registration(site, error) ||
        (site->extension && views_find_reader(&site->extensions, &site->table, site->arena) &&
         !task->source->dialect->schema->exists(task->source, &site->table, &needed, error)))
        return false;
    if (!needed || !site->extension)
        return install_remove(site, error) && release_former_tables(site, error);
    RegistrationExt handed_over = *site->extension;
    handed_over.added_by = ADDED_BY_VIEW;
    return store_replace(task->source, &extension_table, &handed_over, error);
}

bool registration_add(Session *source, const Name *table, const RegistrationOptions *options, int64_t *start,
                      Error *error)
{
    Task task = {.run = add, .source = source, .table = table, .options = options};
    const bool ok = run_patiently(&task, error);
    *start = task.start;
    return ok;
}

bool registration_alter(Session *source, const Name *table, const RegistrationOptions *options,
                        bool *restarted, Error *error)
{
    Task task = {.run = alter, .source = source, .table = table, .options = options};
    const bool ok = run_patiently(&task, error);
    *restarted = task.restarted;
    return ok;
}

bool registration_renew(Session *source, const RegistrationExt *stale, Error *error)
{
    return run_patiently(&(Task){.run = renew, .source = source, .table = &stale->source, .stale = stale},
                         error);
}

bool registration_upgrade(Session *source, const Name *table, Error *error)
{
    if (source->dry_run || run_patiently(&(Task){.run = upgrade, .source = source, .table = table}, error))
        return true;
    error_prefix(error, "the triggers that an earlier release put on %s must be replaced", table->name);
    return error->kind == ERROR_PERMISSION &&
           FAIL_ADVISING(error, "Run 'dpr capture SERVER --once' as the table's owner.");
}

bool registration_run_without(Session *source, const Name *table, const char *statement, Error *error)
{
    return run_patiently(&(Task){.run = renew, .source = source, .table = table, .statement = statement},
                         error);
}

bool registration_move(Session *source, const Name *table, const Name *new_name, Error *error)
{
    return run_patiently(&(Task){.run = move, .source = source, .table = table, .new_name = new_name}, error);
}

bool registration_remove(Session *source, const Name *table, Error *error)
{
    return run_patiently(&(Task){.run = remove_all, .source = source, .table = table}, error);
}

static bool refuse(const Name *view, const char *why, Error *error)
{
    error_set(error, MSG_CANNOT_CAPTURE, "the changes of the view %s cannot be captured: %s", view->name,
              why);
    return FAIL_ADVISING(error, "With CAPCOL(*NONE) it is copied in full at each cycle.");
}

bool views_find_tables(Session *source, const Table *view, Arena *arena, NameList *tables, Error *error)
{
    ViewSources sources;
    NameList listed;
    if (!source->dialect->capture->view_sources(source, view, arena, &sources, error) ||
        !naming_list(source, arena, &listed, error))
        return false;
    if (sources.hidden)
        return refuse(&view->name, sources.hidden, error);
    for (size_t i = 0; i < sources.tables.count; i++) {
        const Name *name = &sources.tables.items[i];
        Table *table = NULL;
        if (!session_describe(source, name, arena, &table, error))
            return false;
        const char *why = names_find(&listed, name) == NOT_FOUND ? "it is no user table"
                                                                 : options_find_obstacle(source, table);
        if (why)
            return refuse(&view->name, arena_format(arena, "it reads %s, and %s", name->name, why), error);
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

static bool hold(const RegisteredTable *site, const Name *view, Error *error)
{
    if (!site->registration)
        return install_start(site, &(RegistrationOptions){.added_by = ADDED_BY_VIEW}, &(NameList){0}, error);
    const RegistrationOptions options = options_read(site->registration, site->extension, site->arena);
    /* The name was a view's when it was registered. */
    if (options_see_everything(&options) && !site->registration->changes.name)
        return install_start(site, &options, &(NameList){0}, error);
    if (options_see_everything(&options))
        return true;
    error_set(error, MSG_CANNOT_CAPTURE,
              "the changes of the view %s cannot be captured: it reads %s, whose registration does not "
              "record every change",
              view->name, site->table.name);
    return FAIL_ADVISING(error,
                         "Widen that with 'dpr register alter', or register the view with CAPCOL(*NONE).");
}

bool views_hold_tables(Session *source, const Name *view, const NameList *tables, Arena *arena, Error *error)
{
    for (size_t i = 0; i < tables->count; i++) {
        RegisteredTable site;
        if (!registered_table_read(source, &tables->items[i], arena, &site, error) ||
            !hold(&site, view, error))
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
        RegisteredTable site;
        if (!registered_table_read(source, &tables->items[t], arena, &site, error))
            return false;
        bool needless = site.registration && site.extension && site.extension->added_by == ADDED_BY_VIEW &&
                        !views_find_reader(&site.extensions, &site.table, arena);
        for (size_t i = 0; needless && i < prune_controls.count; i++)
            needless = !name_equal(&prune_controls.items[i].source, &site.table);
        if (needless && !install_remove(&site, error))
            return false;
    }
    return true;
}
