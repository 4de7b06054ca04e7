#include "engine/admin/registrations.h"

#include "engine/capture/registration.h"
#include "engine/naming.h"

bool admin_init(Workspace *workspace, const char *server, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    if (!workspace_open(workspace, server, OPEN_OR_CREATE, &session, error) ||
        !workspace_prepare(workspace, session, ADDED_BY_ADMIN, &row, error) ||
        !session_begin(session, ACCESS_WRITE, error) ||
        !session_end(session, catalog_create(session, ADDED_BY_ADMIN, error), error))
        return false;
    log_notice(workspace->log, MSG_CONTROL_READY, "%s has its control tables.", session->address.label);
    return true;
}

void admin_announce_triggers(const Session *source, size_t tables)
{
    const char *caveats = source->dialect->capture->caveats(source);
    log_notice(source->log, MSG_SOURCE_CAVEAT, "%zu table%s of %s got triggers that record each change.%s%s",
               tables, text_plural((int64_t)tables), source->address.label, caveats ? " " : "",
               caveats ? caveats : "");
}

bool admin_register(Workspace *workspace, const RegisterRequest *request, Error *error)
{
    Arena *arena = &workspace->arena;
    const TypedName typed = naming_parse(request->table, arena);
    const RegistrationOptions options = {request->disable_refresh, request->description, ADDED_BY_ADMIN};
    Session *source = NULL;
    const ServerRow *server = NULL;
    NameList names;
    size_t index = NOT_FOUND;
    Table *table = NULL;
    int64_t start = 0;
    if (!workspace_open(workspace, request->source, OPEN_EXISTING, &source, error) ||
        !naming_list(source, arena, &names, error) ||
        !naming_require(source, &names, &typed, &index, error) ||
        !session_describe(source, &names.items[index], arena, &table, error) ||
        !registration_check(source, table, error) ||
        !workspace_prepare(workspace, source, ADDED_BY_ADMIN, &server, error) ||
        !registration_add(source, &table->name, &options, &start, error))
        return false;
    log_notice(workspace->log, MSG_REGISTERED, "%s is registered on %s.",
               session_show(source, &table->name, arena), source->address.label);
    admin_announce_triggers(source, 1);
    return true;
}

static void warn_of_subscribers(const Session *source, const Interests *interests, const Name *table)
{
    for (size_t i = 0; i < interests->count; i++) {
        const Interest *interest = &interests->items[i];
        if (name_equal(&interest->source, table))
            log_warning(source->log, MSG_STILL_SUBSCRIBED,
                        "The set %s/%s on %s still reads %s, and will stop. Remove its member %s.",
                        interest->set.qualifier, interest->set.name, interest->control_server, table->name,
                        interest->target.name);
    }
}

/* The table itself may have been dropped, so the name is looked for among the registrations. */
bool admin_unregister(Workspace *workspace, const char *server, const char *table, Error *error)
{
    Arena *arena = &workspace->arena;
    Session *source = NULL;
    const ServerRow *row = NULL;
    if (!workspace_open(workspace, server, OPEN_EXISTING, &source, error) ||
        !catalog_find(source, arena, &row, error))
        return false;
    if (!row) {
        error_set(error, MSG_NO_REGISTER_TO_REMOVE, "%s has no table %s, so %s is not registered there",
                  source->address.label, REGISTER_TABLE, table);
        return FAIL_ADVISING(error, "Check the source server's name.");
    }

    const Registration *registration = NULL;
    Interests interests;
    if (!admin_find_registration(source, table, arena, &registration, error) ||
        !interests_read(source, NULL, arena, &interests, error) ||
        !registration_remove(source, &registration->source, error))
        return false;
    warn_of_subscribers(source, &interests, &registration->source);
    log_notice(workspace->log, MSG_REMOVED, "%s is no longer registered on %s.",
               session_show(source, &registration->source, arena), source->address.label);
    return true;
}

bool admin_find_registration(Session *source, const char *table, Arena *arena,
                             const Registration **registration, Error *error)
{
    const TypedName typed = naming_parse(table, arena);
    Registrations all;
    NameList names = {0};
    size_t index = NOT_FOUND;
    if (!registrations_read(source, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        *LIST_PUSH(arena, names) = all.items[i].source;
    if (!naming_find(source, &names, &typed, &index, error))
        return false;
    if (index == NOT_FOUND) {
        error_set(error, MSG_NOT_REGISTERED, "%s is not registered on %s", table, source->address.label);
        return FAIL_ADVISING(error,
                             "'dpr register list' shows what is, and 'dpr register add' registers a table.");
    }
    *registration = &all.items[index];
    return true;
}
