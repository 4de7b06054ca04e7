#include "engine/commands/register.h"

#include "catalog/source.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/capture/source.h"
#include "engine/setup/sources.h"
#include "engine/sql/naming.h"

static bool check_attributes(const RegisterRequest *request, Error *error)
{
    const bool ccd = request->structure == STRUCTURE_CCD;
    const bool aggregate =
        request->structure == STRUCTURE_BASE_AGGREGATE || request->structure == STRUCTURE_CHANGE_AGGREGATE;
    const char *why = request->uncondensed && !ccd        ? "only a CCD can have CONDENSED(*NO)"
                      : request->aggregated && !aggregate ? "only an aggregate can have CONDENSED(*AGGREGATE)"
                      : request->incomplete && !ccd && !aggregate
                          ? "only a CCD or an aggregate can have COMPLETE(*NO)"
                          : NULL;
    if (!why)
        return true;
    error_set(error, MSG_SOURCE_ATTRIBUTES, "%s", why);
    return FAIL_ADVISING(error, "Check SRCTYPE.");
}

static bool apply_image_options(const RegisterRequest *request, unsigned given, RegistrationOptions *options,
                                Error *error)
{
    const bool both = given & REGISTER_IMAGE ? request->before_images : options->before_prefix != NULL;
    const char *prefix = given & REGISTER_PREFIX ? request->prefix : options->before_prefix;
    options->before_prefix = !both ? NULL : prefix ? prefix : DEFAULT_PREFIX;
    if (both || !(given & REGISTER_PREFIX) || !prefix || !*prefix)
        return true;
    error_set(error, MSG_BAD_PREFIX, "PREFIX names the before images, and IMAGE(*AFTER) offers none");
    return FAIL_ADVISING(error, "Add IMAGE(*BOTH).");
}

/*
 * Applies the given parts, except names, which need the server. CAPCOL(*NONE) silently turns off the options
 * that need triggers.
 */
static bool apply_options(const RegisterRequest *request, unsigned given, RegistrationOptions *options,
                          Error *error)
{
    if (given & REGISTER_COLUMNS)
        options->refresh_only = request->refresh_only;
    if (options->refresh_only) {
        options->before_prefix = NULL;
        options->record_numbers = options->update_as_pair = options->changes_only = false;
    }
    if (given & REGISTER_REFRESH)
        options->disable_refresh = request->disable_refresh;
    if (given & REGISTER_CONFLICT)
        options->conflict = request->conflict;
    if (given & REGISTER_TEXT)
        options->description = request->description;
    if (given & REGISTER_RECORD_NUMBERS)
        options->record_numbers = request->record_numbers;
    if (given & REGISTER_UPDATE_AS_PAIR)
        options->update_as_pair = request->update_as_pair;
    if (given & REGISTER_CHANGES_ONLY)
        options->changes_only = request->changes_only;
    return apply_image_options(request, given, options, error) && options_check_alone(options, error);
}

static bool find_columns(const Table *table, const TextList *typed, Arena *arena, TextList *columns,
                         Error *error)
{
    const TextList names = naming_columns_of(table, arena);
    *columns = (TextList){0};
    return naming_find_columns(table->name.name, &names, typed, arena, columns, error);
}

/* CDLIB is ignored on an engine without schemas, like the library in any other name. */
static Name change_table_name(const Session *source, const RegisterRequest *request, Arena *arena)
{
    const char *schema = source->dialect->syntax.has_schemas ? request->changes_schema : NULL;
    return (Name){schema ? naming_column(source, schema, arena) : NULL,
                  request->changes_table ? naming_column(source, request->changes_table, arena) : NULL};
}

static bool count_triggered(Session *source, Arena *arena, size_t *count, Error *error)
{
    Registrations all;
    *count = 0;
    if (!registrations_read(source, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        *count += registration_has_triggers(&all.items[i]);
    return true;
}

static bool announce_since(Session *source, size_t before, Arena *arena, Error *error)
{
    size_t now = 0;
    if (!count_triggered(source, arena, &now, error))
        return false;
    if (now > before)
        sources_announce_triggers(source, now - before);
    return true;
}

bool register_command_check(const RegisterRequest *request, Error *error)
{
    return check_attributes(request, error) &&
           apply_options(request, ~0U, &(RegistrationOptions){.structure = request->structure}, error);
}

bool register_command_add(Context *ctx, const RegisterRequest *request, Error *error)
{
    Arena *arena = &ctx->arena;
    const TypedName typed = naming_parse(request->table, arena);
    RegistrationOptions options = {.structure = request->structure,
                                   .uncondensed = request->uncondensed,
                                   .incomplete = request->incomplete,
                                   .added_by = ADDED_BY_ADMIN};
    Session *source = NULL;
    NameList names;
    size_t index = NOT_FOUND;
    Table *table = NULL;
    if (!check_attributes(request, error) || !apply_options(request, ~0U, &options, error) ||
        !context_open_source(ctx, request->source, &source, error) ||
        !naming_list(source, arena, &names, error) ||
        !naming_require(source, &names, &typed, &index, error) ||
        !session_describe(source, &names.items[index], arena, &table, error) ||
        !find_columns(table, &request->columns, arena, &options.columns, error))
        return false;

    const ServerRow *server = NULL;
    size_t triggered = 0;
    int64_t start = 0;
    options.changes = change_table_name(source, request, arena);
    if (!registration_check_options(source, table, &options, error) ||
        !(context_prepare(ctx, source, ADDED_BY_ADMIN, &server, error) ||
          store_fail(&register_table, error)) ||
        !count_triggered(source, arena, &triggered, error) ||
        !registration_add(source, &table->name, &options, &start, error))
        return false;
    log_notice(ctx->log, MSG_REGISTERED, "%s is registered on %s.", session_show(source, &table->name, arena),
               source->address.label);
    return announce_since(source, triggered, arena, error);
}

static bool offers_less(const RegistrationOptions *old, const RegistrationOptions *now)
{
    bool less = (old->before_prefix && !text_equal(old->before_prefix, now->before_prefix)) ||
                (old->record_numbers && !now->record_numbers) ||
                (now->columns.count > 0 && old->columns.count == 0);
    for (size_t i = 0; now->columns.count > 0 && i < old->columns.count; i++)
        less = less || texts_find(&now->columns, old->columns.items[i]) == NOT_FOUND;
    return less;
}

/* Adds the columns that are captured already to `columns`. A registration of all columns stays one. */
static void keep_columns(const RegistrationOptions *old, Arena *arena, TextList *columns)
{
    TextList all = {0};
    for (size_t i = 0; i < old->columns.count; i++)
        texts_add(arena, &all, old->columns.items[i]);
    for (size_t i = 0; (old->columns.count > 0 || old->refresh_only) && i < columns->count; i++)
        if (texts_find(&all, columns->items[i]) == NOT_FOUND)
            texts_add(arena, &all, columns->items[i]);
    if (columns->count > 0)
        *columns = all;
}

static bool is_read(const PruneControls *prune_controls, const Name *table)
{
    for (size_t i = 0; i < prune_controls->count; i++)
        if (name_equal(&prune_controls->items[i].source, table))
            return true;
    return false;
}

static bool open_registered(Context *ctx, const char *server, const char *table, MessageId if_none,
                            Session **source, const Registration **registration, Error *error)
{
    const ServerRow *row = NULL;
    if (!context_open(ctx, server, OPEN_EXISTING, source, error))
        return false;
    if (!catalog_find(*source, &ctx->arena, &row, error))
        return store_fail(&register_table, error);
    if (row)
        return sources_find_registration(*source, table, &ctx->arena, registration, error);
    error_set(error, if_none, "%s has no table %s, so %s is not registered there", (*source)->address.label,
              REGISTER_TABLE, table);
    return FAIL_ADVISING(error, "Check the source server's name.");
}

bool register_command_alter(Context *ctx, const RegisterRequest *request, unsigned given, Error *error)
{
    Arena *arena = &ctx->arena;
    Session *source = NULL;
    const Registration *registration = NULL;
    RegistrationExts extensions;
    PruneControls prune_controls;
    Table *table = NULL;
    size_t triggered = 0;
    if (!open_registered(ctx, request->source, request->table, MSG_NO_REGISTER_TABLE, &source, &registration,
                         error) ||
        !extensions_read(source, arena, &extensions, error) ||
        !prune_controls_read(source, NULL, arena, &prune_controls, error) ||
        !count_triggered(source, arena, &triggered, error) ||
        !session_describe(source, &registration->source, arena, &table, error))
        return false;

    const RegistrationOptions old =
        options_read(registration, extensions_find(&extensions, &table->name), arena);
    const char *shown = session_show(source, &table->name, arena);
    RegistrationOptions options = old;
    bool restarted = false;
    if (!apply_options(request, given, &options, error) ||
        (given & REGISTER_COLUMNS && !find_columns(table, &request->columns, arena, &options.columns, error)))
        return false;
    if (given & REGISTER_ADDED)
        keep_columns(&old, arena, &options.columns);
    if (!registration_alter(source, &table->name, &options, &restarted, error))
        return false;

    log_notice(ctx->log, MSG_REGISTRATION_CHANGED, "The registration of %s on %s is altered.", shown,
               source->address.label);
    if (is_read(&prune_controls, &table->name) && restarted)
        log_warning(ctx->log, MSG_CAPTURE_RENEWED,
                    "Capture of %s was started anew, so its members need a full refresh.", shown);
    if (is_read(&prune_controls, &table->name) && offers_less(&old, &options))
        log_warning(ctx->log, MSG_LESS_OFFERED,
                    "%s may now offer fewer columns. A member that uses one of the others will stop.", shown);
    return announce_since(source, triggered, arena, error);
}

static void warn_of_subscribers(const Session *source, const PruneControls *prune_controls, const Name *table)
{
    for (size_t i = 0; i < prune_controls->count; i++) {
        const PruneControl *prune_control = &prune_controls->items[i];
        if (name_equal(&prune_control->source, table))
            log_warning(source->log, MSG_STILL_SUBSCRIBED,
                        "The set %s/%s on %s still reads %s, and will stop. Remove its member %s.",
                        prune_control->set.qualifier, prune_control->set.name, prune_control->control_server,
                        table->name, prune_control->target.name);
    }
}

/* The table itself may have been dropped, so the name is looked up among the registrations. */
bool register_command_remove(Context *ctx, const char *server, const char *table, Error *error)
{
    Arena *arena = &ctx->arena;
    Session *source = NULL;
    const Registration *registration = NULL;
    PruneControls prune_controls;
    RegistrationExts extensions;
    bool exists = false;
    if (!open_registered(ctx, server, table, MSG_NO_REGISTER_TO_REMOVE, &source, &registration, error) ||
        !prune_controls_read(source, NULL, arena, &prune_controls, error) ||
        !extensions_read(source, arena, &extensions, error) ||
        !source->dialect->schema->exists(source, &registration->source, &exists, error))
        return false;

    const char *shown = session_show(source, &registration->source, arena);
    const Name *view = exists ? views_find_reader(&extensions, &registration->source, arena) : NULL;
    if (view) {
        error_set(error, MSG_NEEDED_BY_VIEW, "the registered view %s reads %s, and would miss its changes",
                  session_show(source, view, arena), shown);
        return FAIL_ADVISING(error, "Remove the view's registration first.");
    }
    if (!registration_remove(source, &registration->source, error))
        return false;
    warn_of_subscribers(source, &prune_controls, &registration->source);
    log_notice(ctx->log, MSG_REMOVED, "%s is no longer registered on %s.", shown, source->address.label);
    return true;
}
