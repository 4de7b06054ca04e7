#include "engine/capture/registry.h"

#include "engine/capture/lineage.h"
#include "engine/capture/registration_options.h"
#include "engine/mapping/target_types.h"

bool registry_read(Session *session, const SetKey *set, Arena *arena, Registry *registry, Error *error)
{
    return registrations_read(session, arena, &registry->registrations, error) &&
           extensions_read(session, arena, &registry->extensions, error) &&
           prune_controls_read(session, set, arena, &registry->prune_controls, error);
}

Registered registry_find(const Registry *registry, const Name *table)
{
    return (Registered){registrations_find(&registry->registrations, table),
                        extensions_find(&registry->extensions, table)};
}

SourceKind registered_kind(Registered origin)
{
    const CaptureKind capture = origin.extension->capture;
    return capture == CAPTURE_VIEW             ? SOURCE_VIEW
           : capture == CAPTURE_CCD            ? SOURCE_CCD
           : origin.registration->changes.name ? SOURCE_CAPTURED
                                               : SOURCE_STATIC;
}

bool registered_read(Session *session, const Name *table, Arena *arena, Registered *origin, Error *error)
{
    Registrations registrations;
    RegistrationExts extensions;
    if (!registrations_read(session, arena, &registrations, error) ||
        !extensions_read(session, arena, &extensions, error))
        return false;
    *origin = (Registered){registrations_find(&registrations, table), extensions_find(&extensions, table)};
    return (origin->registration && origin->extension) ||
           FAIL(error, MSG_NOT_REGISTERED, "%s is not registered on %s", table->name, session->address.label);
}

static Name copy_name(const Name *name, Arena *arena)
{
    return (Name){arena_text(arena, name->schema), arena_text(arena, name->name)};
}

/* A unique index on the metadata columns identifies changes, not rows, so it is no key here. */
static TextList find_ccd_key(const Table *table, const RegistrationExt *extension, Arena *arena)
{
    if (extension->key_columns)
        return name_list_unpack(extension->key_columns, arena);
    const Index *index = table_key(table);
    const TextList key = index ? index_columns(index, arena) : (TextList){0};
    for (size_t i = 0; i < key.count; i++)
        if (target_type_reserves(target_type(STRUCTURE_CCD), key.items[i]))
            return (TextList){0};
    return key;
}

/* A dropped column has the name and the type that the change table has for it. */
static bool describe_dropped(SourceTable *source, const RegistrationExt *extension, Arena *arena,
                             Error *error)
{
    Session *session = source->session;
    const Lineage lineage = lineage_unpack(extension->lineage, arena);
    Table *changes = NULL;
    if (lineage.dropped.count > 0 &&
        !session->dialect->schema->describe(session, &source->changes_in, arena, &changes, error))
        return false;
    for (size_t i = 0; changes && i < lineage.dropped.count; i++) {
        const LineageColumn *dropped = &lineage.dropped.items[i];
        const Column *column = table_column(changes, lineage_dropped_name(session, dropped, false, arena));
        if (column)
            *LIST_PUSH(arena, source->dropped) =
                (CapturedColumn){.column = column,
                                 .after = column->name,
                                 .before = lineage_dropped_name(session, dropped, true, arena)};
    }
    return true;
}

bool source_describe(Session *session, Registered origin, Arena *arena, SourceTable *source, Error *error)
{
    const Registration *registration = origin.registration;
    Table *table = NULL;
    if (registration->structure != STRUCTURE_USER_TABLE && !target_type(registration->structure)) {
        error_set(error, MSG_INTERNAL, "the registration of %s has a SOURCE_STRUCTURE that dpr does not know",
                  registration->source.name);
        return FAIL_ADVISING(error, "Mend the row in %s, or register the table again.", REGISTER_TABLE);
    }
    if (!session_describe(session, &registration->source, arena, &table, error))
        return false;

    *source =
        (SourceTable){.session = session,
                      .kind = registered_kind(origin),
                      .table = table,
                      .columns = registration_columns(session, table, registration, origin.extension, arena),
                      .condensed = registration->condensed == CONDENSED_YES,
                      .plain_through = origin.extension->plain_through,
                      .changes_in = copy_name(&registration->changes, arena)};
    source->before_images = source->kind == SOURCE_CAPTURED && registration->before_prefix;
    if (source->kind == SOURCE_CCD) {
        source->changes_in = table->name;
        source->key = find_ccd_key(table, origin.extension, arena);
    }
    return source->kind != SOURCE_CAPTURED || describe_dropped(source, origin.extension, arena, error);
}

bool source_describe_ccd(const SourceTable *source, Registered origin, Arena *arena, SourceTable *ccd,
                         Error *error)
{
    Table *table = NULL;
    if (!session_describe(source->session, &origin.registration->ccd, arena, &table, error))
        return FAIL_IN(error, "the internal CCD of %s", source->table->name.name);
    *ccd = (SourceTable){.session = source->session,
                         .kind = SOURCE_CCD,
                         .table = source->table,
                         .condensed = origin.registration->ccd_condensed == CONDENSED_YES,
                         .changes_in = table->name,
                         .key = name_list_unpack(origin.extension->key_columns, arena)};
    for (size_t i = 0; i < source->columns.count; i++) {
        const Column *column = source->columns.items[i].column;
        for (size_t c = 0; c < table->columns.count; c++) {
            const char *name = table->columns.items[c].name;
            if (text_equal(name, column->name) ||
                (!table_column(table, column->name) && text_equal_fold(name, column->name)))
                *LIST_PUSH(arena, ccd->columns) =
                    (CapturedColumn){.column = column, .after = name, .origin = name};
        }
    }
    return true;
}

bool member_plan_stored(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                        MemberPlan *plan, Error *error)
{
    Registered origin;
    SourceTable source;
    return registered_read(subscription->source, &rows->member.source, arena, &origin, error) &&
           source_describe(subscription->source, origin, arena, &source, error) &&
           member_plan(subscription, rows, &source, arena, plan, error) &&
           mapping_bind_existing(&plan->mapping, arena, error);
}

bool registration_has_triggers(const Registration *registration)
{
    return registration->changes.name != NULL;
}

bool registration_changed_since(const Registration *registration, int64_t position)
{
    return registration->new_synchpoint > position;
}

int64_t registration_oldest_position(const Registration *registration)
{
    return registration->structure == STRUCTURE_CCD ? registration->ccd_old_synchpoint
                                                    : registration->old_synchpoint;
}

bool registered_needs_load(Registered origin, int64_t position)
{
    return position < origin.registration->old_synchpoint || position < origin.extension->rewrite_synchpoint;
}

bool registered_view_changed_since(Registered view, const Registrations *all, int64_t position)
{
    Arena arena = {0};
    const NameList tables = registration_base_tables(view.extension, &arena);
    bool changed = tables.count == 0 || view.registration->old_synchpoint > position;
    for (size_t i = 0; i < tables.count; i++) {
        const Registration *table = registrations_find(all, &tables.items[i]);
        changed = changed || !table || table->new_synchpoint > position || table->old_synchpoint > position;
    }
    arena_free(&arena);
    return changed;
}

NameList registrations_change_storage(const Registrations *all, Arena *arena)
{
    NameList tables = {0};
    for (size_t i = 0; i < all->count; i++)
        if (registration_has_triggers(&all->items[i]))
            *LIST_PUSH(arena, tables) = all->items[i].changes;
    return tables;
}
