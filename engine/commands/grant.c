#include "engine/commands/grant.h"

#include "catalog/control.h"
#include "catalog/source.h"
#include "dialects/rights.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/sql/naming.h"

static const struct {
    const char *name;
    const char *limit;
} authorities[] = {
    [AUTHORITY_REGISTRAR] = {"*REGISTRAR", "Only a table's owner can put triggers on it."},
    [AUTHORITY_SUBSCRIBER] =
        {"*SUBSCRIBER", "Adding a member also takes the rights to read its source and to create its target."},
    [AUTHORITY_CAPTURE] = {"*CAPTURE", "Only a table's owner can renew its triggers after an ALTER TABLE."},
    [AUTHORITY_APPLY] = {"*APPLY",
                         "Grant it again after adding sources or targets. Only a table's owner can renew "
                         "its triggers after an ALTER TABLE, with 'dpr capture --once'."},
};

typedef struct Grantor {
    Context *ctx;
    Arena *arena;
    Session *session;
    const RightOps *rights; /* NULL where the engine has no users */
    const ServerRow *server;
    TextList users; /* as the server spells them; a NULL is everybody */
    Registrations registrations;
    NameList sources;
    NameList targets;
} Grantor;

static bool find_users(Grantor *grantor, const TextList *typed, Error *error)
{
    TextList known = {0};
    if (typed->count == 0)
        texts_add(grantor->arena, &grantor->users, NULL);
    if (!grantor->rights->list_users(grantor->session, grantor->arena, &known, error))
        return false;
    for (size_t i = 0; i < typed->count; i++) {
        size_t index = NOT_FOUND;
        if (!naming_match_column(&known, typed->items[i], &index, error))
            return false;
        if (index == NOT_FOUND) {
            error_set(error, MSG_NO_USER, "%s has no user %s", grantor->session->address.label,
                      typed->items[i]);
            return FAIL_ADVISING(error, "Create the role first; *PUBLIC stands for everybody.");
        }
        texts_add(grantor->arena, &grantor->users, known.items[index]);
    }
    return true;
}

static bool open_grantor(Context *ctx, const Grantees *grantees, Grantor *grantor, Error *error)
{
    *grantor = (Grantor){.ctx = ctx, .arena = &ctx->arena};
    if (!context_open(ctx, grantees->server, OPEN_EXISTING, &grantor->session, error))
        return false;
    const char *label = grantor->session->address.label;
    grantor->rights = grantor->session->dialect->rights;
    if (!grantor->rights) {
        log_notice(ctx->log, MSG_NO_EFFECT, "%s has no users: its file permissions decide who may use it.",
                   label);
        return true;
    }
    if (!catalog_find(grantor->session, grantor->arena, &grantor->server, error))
        return false;
    if (!grantor->server) {
        error_set(error, MSG_NO_REGISTER_TABLE, "%s has no control tables", label);
        return FAIL_ADVISING(error, "Create them with 'dpr init'.");
    }
    return find_users(grantor, &grantees->users, error) &&
           registrations_read(grantor->session, grantor->arena, &grantor->registrations, error);
}

static bool advise_owner(MessageId id, Error *error)
{
    if (error->kind != ERROR_PERMISSION)
        return false;
    error->id = id;
    return FAIL_ADVISING(error, "Run the command as the owner.");
}

static const char *users_text(const Grantor *grantor)
{
    return grantor->users.items[0] ? texts_join(grantor->arena, &grantor->users, ", ") : "*PUBLIC";
}

static void add_once(Arena *arena, NameList *names, const Name *name)
{
    if (name->name && names_find(names, name) == NOT_FOUND)
        *LIST_PUSH(arena, *names) = *name;
}

static bool find_sources(Grantor *grantor, const char *qualifier, Error *error)
{
    PruneControls prune_controls;
    RegistrationExts extensions;
    if (!prune_controls_read(grantor->session, NULL, grantor->arena, &prune_controls, error) ||
        !extensions_read(grantor->session, grantor->arena, &extensions, error))
        return false;
    for (size_t r = 0; r < grantor->registrations.count; r++) {
        const Registration *registration = &grantor->registrations.items[r];
        const RegistrationExt *extension = extensions_find(&extensions, &registration->source);
        bool is_read = !qualifier;
        for (size_t i = 0; i < prune_controls.count; i++) {
            const PruneControl *prune_control = &prune_controls.items[i];
            if (!name_equal(&prune_control->source, &registration->source) ||
                (qualifier && !text_equal(prune_control->set.qualifier, qualifier)))
                continue;
            is_read = true;
            /* Apply writes the replicas' changes to the master's table. */
            if (prune_control->target_structure == STRUCTURE_REPLICA)
                add_once(grantor->arena, &grantor->targets, &registration->source);
        }
        if (!is_read)
            continue;
        const NameList base_tables =
            extension ? registration_base_tables(extension, grantor->arena) : (NameList){0};
        add_once(grantor->arena, &grantor->sources, &registration->source);
        add_once(grantor->arena, &grantor->sources, &registration->ccd);
        for (size_t i = 0; i < base_tables.count; i++)
            add_once(grantor->arena, &grantor->sources, &base_tables.items[i]);
    }
    return true;
}

static bool find_targets(Grantor *grantor, const char *typed, const char *qualifier, Error *error)
{
    Session *control = grantor->session;
    const ServerRow *server = NULL;
    Sets sets;
    if ((typed && !context_open(grantor->ctx, typed, OPEN_EXISTING, &control, error)) ||
        !catalog_find(control, grantor->arena, &server, error))
        return false;
    if (!server)
        return FAIL(error, MSG_NO_SET_TABLE, "%s has no table %s, and so no sets", control->address.label,
                    SET_TABLE);
    if (!sets_read(control, qualifier, NULL, grantor->arena, &sets, error))
        return false;
    for (size_t s = 0; s < sets.count; s++) {
        Members members = {0};
        if (text_equal(sets.items[s].target_id, grantor->server->id) &&
            !members_read(control, &sets.items[s], grantor->arena, &members, error))
            return false;
        for (size_t i = 0; i < members.count; i++)
            add_once(grantor->arena, &grantor->targets, &members.items[i].target);
    }
    return true;
}

static bool grant_each(const Grantor *grantor, const char *user, const NameList *tables, unsigned rights,
                       Error *error)
{
    for (size_t i = 0; i < tables->count; i++)
        if (!grantor->rights->grant(grantor->session, user, &tables->items[i], rights, error))
            return advise_owner(MSG_TABLE_NOT_GRANTABLE, error);
    return true;
}

static bool grant_to(const Grantor *grantor, const char *user, Authority authority, Error *error)
{
    const NameList changes = registrations_change_storage(&grantor->registrations, grantor->arena);
    bool ok = grantor->rights->grant_later_changes(grantor->session, user, error);
    for (size_t i = 0; ok && authority_control_table(i); i++) {
        const Name table = session_control_name(grantor->session, authority_control_table(i), grantor->arena);
        const unsigned rights = authority_needs(authority, authority_control_table(i));
        ok = !rights || grantor->rights->grant(grantor->session, user, &table, rights, error);
    }
    return (ok || advise_owner(MSG_CONTROL_NOT_GRANTABLE, error)) &&
           grant_each(grantor, user, &changes, RIGHT_READ | RIGHT_DELETE, error) &&
           grant_each(grantor, user, &grantor->sources, RIGHT_READ, error) &&
           grant_each(grantor, user, &grantor->targets, RIGHT_WRITE, error);
}

static void announce_grant(const Grantor *grantor, const GrantRequest *request)
{
    const size_t sources = grantor->sources.count;
    const size_t targets = grantor->targets.count;
    const char *tables =
        request->authority != AUTHORITY_APPLY
            ? ""
            : arena_format(
                  grantor->arena, ", to read %zu source%s and write %zu target%s%s", sources,
                  text_plural((int64_t)sources), targets, text_plural((int64_t)targets),
                  targets > 0 || request->control ? "" : " (--control finds those of another server's sets)");
    log_notice(grantor->ctx->log, MSG_RIGHTS, "The authority %s on %s is granted to %s%s. %s",
               authorities[request->authority].name, grantor->session->address.label, users_text(grantor),
               tables, authorities[request->authority].limit);
}

bool grant_command_add(Context *ctx, const GrantRequest *request, Error *error)
{
    const char *qualifier = NULL;
    Grantor grantor;
    if (request->qualifier && request->authority != AUTHORITY_APPLY) {
        error_set(error, MSG_QUALIFIER_NOT_ALLOWED, "the authority %s holds for every Apply qualifier",
                  authorities[request->authority].name);
        return FAIL_ADVISING(error, "Leave the qualifier out.");
    }
    if (request->qualifier &&
        !naming_qualifier("Apply qualifier", request->qualifier, &ctx->arena, &qualifier, error))
        return false;
    if (!open_grantor(ctx, &request->grantees, &grantor, error))
        return advise_owner(MSG_CONTROL_NOT_GRANTABLE, error);
    if (!grantor.rights)
        return true;
    if (request->authority == AUTHORITY_APPLY &&
        !(find_sources(&grantor, qualifier, error) &&
          find_targets(&grantor, request->control, qualifier, error)))
        return advise_owner(MSG_CONTROL_NOT_GRANTABLE, error);

    if (!session_begin(grantor.session, ACCESS_WRITE, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < grantor.users.count; i++)
        ok = grant_to(&grantor, grantor.users.items[i], request->authority, error);
    if (!session_end(grantor.session, ok, error))
        return false;
    announce_grant(&grantor, request);
    return true;
}

static bool revoke_from(const Grantor *grantor, const char *user, Error *error)
{
    Session *session = grantor->session;
    const Name first = session_control_name(session, SERVER_TABLE, grantor->arena);
    const NameList changes = registrations_change_storage(&grantor->registrations, grantor->arena);
    const char *owner = NULL;
    if (!grantor->rights->read_owner(session, &first, grantor->arena, &owner, error))
        return false;
    if (user && text_equal(owner, user))
        return FAIL(error, MSG_CONTROL_NOT_REVOCABLE,
                    "%s owns the control tables on %s, and keeps every right", user, session->address.label);

    bool ok = grantor->rights->revoke_control_schema(session, user, error);
    for (size_t i = 0; ok && authority_control_table(i); i++) {
        const Name table = session_control_name(session, authority_control_table(i), grantor->arena);
        ok = grantor->rights->revoke(session, user, &table, error);
    }
    if (!ok)
        return advise_owner(MSG_CONTROL_NOT_REVOCABLE, error);

    /* A change table that another user owns must not keep the rest from being revoked. */
    for (size_t i = 0; i < changes.count; i++) {
        if (grantor->rights->revoke(session, user, &changes.items[i], error))
            continue;
        if (error->kind != ERROR_PERMISSION)
            return false;
        error->id = MSG_TABLE_NOT_REVOCABLE;
        error_advise(error, "Its owner can revoke the rights that remain on it.");
        log_error(grantor->ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}

bool grant_command_revoke(Context *ctx, const Grantees *grantees, Error *error)
{
    Grantor grantor;
    if (!open_grantor(ctx, grantees, &grantor, error))
        return advise_owner(MSG_CONTROL_NOT_REVOCABLE, error);
    if (!grantor.rights)
        return true;
    if (!session_begin(grantor.session, ACCESS_WRITE, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < grantor.users.count; i++)
        ok = revoke_from(&grantor, grantor.users.items[i], error);
    if (!session_end(grantor.session, ok, error))
        return false;
    log_notice(ctx->log, MSG_RIGHTS,
               "The rights of %s on the control tables and change tables of %s are revoked. Those on sources "
               "and targets stay.",
               users_text(&grantor), grantor.session->address.label);
    return true;
}
