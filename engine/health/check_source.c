/* The doctor's checks of a source: its triggers, the changes that it keeps, and its subscribers. */
#include "engine/health/checks.h"

#include "catalog/lease.h"
#include "dialects/rights.h"
#include "engine/capture/capture.h"
#include "engine/capture/inspect.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/health/status.h"
#include "engine/lease.h"

#include <inttypes.h>

/*
 * How long a subscriber may leave changes unread: longer than a daily set does, and well within the default
 * retention.
 */
#define DEFAULT_MAX_ABSENCE (2 * DAY)

typedef struct SourceCheck {
    Session *source;
    const char *server; /* its name, quoted for the shell */
    Diagnostics *diagnostics;
    Arena *arena;
    Registrations registrations;
    RegistrationExts extensions;
    size_t healthy; /* tables whose triggers are in order */
    int64_t kept;   /* the number of changes that the source keeps */
} SourceCheck;

static void note_caveats(const Session *source, Diagnostics *diagnostics)
{
    const char *caveats = capture_caveats(source);
    if (caveats)
        diagnostics_note(diagnostics, MSG_SOURCE_CAVEAT, NULL, "%s", caveats);
}

static bool count_changes(SourceCheck *check, const CaptureState *state, Error *error)
{
    const size_t before = check->diagnostics->raised;
    int64_t count = 0;
    if (!check_table_rights(check->source, &state->storage, RIGHT_READ | RIGHT_DELETE, false,
                            check->diagnostics, error) ||
        (check->diagnostics->raised == before && !inspect_count_changes(check->source, state, &count, error)))
        return false;
    check->kept += count;
    return true;
}

static bool check_registration(SourceCheck *check, const Name *name, const CaptureState *state, Error *error)
{
    Session *source = check->source;
    const RegistrationExt *stored = extensions_find(&check->extensions, name);
    const char *table = session_show(source, name, check->arena);
    const char *removal = arena_format(check->arena, "dpr register remove %s --source %s",
                                       text_shell_word(check->arena, table), check->server);
    if (state->is_missing) {
        diagnostics_problem(
            check->diagnostics, MSG_NO_TABLE,
            arena_format(check->arena, "%s back, or remove its members and run: %s",
                         stored && stored->added_by == ADDED_BY_REPLICATE
                             ? "The next cycle of a replication follows that by itself. Else bring it"
                             : "Bring it",
                         removal),
            "the registered table %s of %s was dropped or renamed", table, source->address.label);
        return true;
    }
    if (!stored) {
        diagnostics_problem(check->diagnostics, MSG_DAMAGED_CONTROL,
                            arena_format(check->arena, "Register it anew, after: %s", removal),
                            "%s has no row in " EXTENSION_TABLE " on %s", table, source->address.label);
        return true;
    }
    /* Renewing the triggers would not help if the server or the table cannot have any. */
    if (state->storage.name && !options_check_server(source, &(Table){.name = *name}, error)) {
        if (error->id != MSG_CANNOT_CAPTURE)
            return false;
        diagnostics_take_error(check->diagnostics, DIAGNOSTIC_PROBLEM, error);
        return true;
    }
    const char *gap = state->gap;
    if (state->needs_upgrade)
        diagnostics_note(
            check->diagnostics, MSG_CAPTURE_STALE,
            arena_format(
                check->arena,
                "Apply's next cycle replaces them without a refresh, and so does: dpr capture %s --once",
                check->server),
            "%s on %s has outdated triggers, such as those of an earlier release", table,
            source->address.label);
    if (gap)
        diagnostics_problem(
            check->diagnostics, MSG_CAPTURE_STALE,
            arena_format(check->arena,
                         "Apply's next cycle renews the triggers, and loads its copies again if it must. "
                         "Where Apply's login may not, run as the table's owner: dpr capture %s --once",
                         check->server),
            "changes of %s on %s may not all be captured: %s", table, source->address.label, gap);
    check->healthy += state->storage.name && !gap;
    return check_table_rights(source, name, RIGHT_READ, false, check->diagnostics, error) &&
           (gap || !state->storage.name || count_changes(check, state, error));
}

static bool check_registrations(SourceCheck *check, Error *error)
{
    CaptureState *states = NULL;
    if (!inspect_registrations(check->source, &check->registrations, &check->extensions, check->arena,
                               &states, error))
        return false;
    for (size_t i = 0; i < check->registrations.count; i++)
        if (!check_registration(check, &check->registrations.items[i].source, &states[i], error))
            return false;
    if (check->healthy == 0)
        return true;
    diagnostics_pass(check->diagnostics,
                     "the triggers of %zu table%s are in order, and %" PRId64 " change%s kept",
                     check->healthy, text_plural((int64_t)check->healthy), check->kept,
                     check->kept == 1 ? " is" : "s are");
    note_caveats(check->source, check->diagnostics);
    TextList limits = {0};
    if (!capture_list_limits(check->source, check->diagnostics->arena, &limits, error))
        return false;
    for (size_t i = 0; i < limits.count; i++)
        diagnostics_note(check->diagnostics, MSG_SOURCE_CAVEAT, NULL, "%s", limits.items[i]);
    return true;
}

/*
 * Reports a subscriber that no longer reads. An active set of an examined control server is left to
 * check_set().
 */
static void check_subscriber(const SourceCheck *check, const ServerCheck *server,
                             const ListedSubscriber *listed)
{
    Arena *arena = check->arena;
    const SetKey *set = &listed->subscriber->set;
    const char *identity = set_key_identity(set, arena);
    const char *control = listed->subscriber->control_server;
    const char *removal = arena_format(
        arena, "dpr subscriber remove %s %s --source %s --control %s", text_shell_word(arena, set->qualifier),
        text_shell_word(arena, set->name), check->server, text_shell_word(arena, set->control_id));
    if (texts_find(&server->known->control_ids, set->control_id) != NOT_FOUND &&
        texts_find(&server->known->sets, identity) == NOT_FOUND)
        diagnostics_problem(check->diagnostics, MSG_DEAD_SUBSCRIBER, arena_format(arena, "Run: %s", removal),
                            "%s keeps changes for the set %s/%s, which %s no longer has", server->label,
                            set->qualifier, set->name, control);
    else if (texts_find(&server->known->active, identity) == NOT_FOUND && listed->backlog > 0 &&
             listed->lag > (server->max_lag == NO_NUMBER ? DEFAULT_MAX_ABSENCE : server->max_lag))
        diagnostics_problem(
            check->diagnostics, MSG_DEAD_SUBSCRIBER,
            arena_format(arena, "Have its Apply run it. If it is gone for good, run: %s", removal),
            "%s has kept %" PRId64 " change%s for the set %s/%s of %s, the oldest for %s", server->label,
            listed->backlog, text_plural(listed->backlog), set->qualifier, set->name, control,
            clock_format_duration(listed->lag, arena));
}

static bool check_readers(Context *ctx, const SourceCheck *check, const ServerCheck *server, Error *error)
{
    ListedSubscribers subscribers;
    const LeaseRow *capture = NULL;
    if (!subscribers_list(ctx, server->name, &subscribers, error) ||
        !lease_row_read(check->source, CAPTURE_QUALIFIER, check->arena, &capture, error))
        return false;
    for (size_t i = 0; i < subscribers.count; i++)
        check_subscriber(check, server, &subscribers.items[i]);
    if (subscribers.count == 0 && check->kept > 0 && !lease_may_be_held(capture))
        diagnostics_problem(check->diagnostics, MSG_UNREAD,
                            arena_format(check->arena,
                                         "Add a set, or take the triggers off with 'dpr register remove', or "
                                         "prune with: dpr capture %s --once",
                                         check->server),
                            "no set reads %s, and nothing prunes the changes that pile up there",
                            server->label);
    return true;
}

bool check_source(Context *ctx, Session *session, const ServerCheck *server, Diagnostics *diagnostics,
                  Error *error)
{
    SourceCheck check = {.source = session,
                         .server = text_shell_word(diagnostics->arena, server->label),
                         .diagnostics = diagnostics,
                         .arena = diagnostics->arena};
    return (registrations_read(session, check.arena, &check.registrations, error) &&
            extensions_read(session, check.arena, &check.extensions, error) &&
            check_registrations(&check, error) && check_readers(ctx, &check, server, error));
}

static bool check_table(Session *source, const Name *name, Diagnostics *diagnostics, TextList *keyless,
                        Error *error)
{
    const size_t before = diagnostics->raised;
    Table *table = NULL;
    if (!check_table_rights(source, name, RIGHT_READ, true, diagnostics, error))
        return false;
    if (diagnostics->raised > before)
        return true;
    if (!session_describe(source, name, diagnostics->arena, &table, error) ||
        !registration_check(source, table, error))
        diagnostics_take_error(diagnostics, DIAGNOSTIC_PROBLEM, error);
    else if (!table_key(table))
        texts_add(diagnostics->arena, keyless, session_show(source, name, diagnostics->arena));
    return true;
}

bool check_source_tables(Session *session, const Registrations *registered, Diagnostics *diagnostics,
                         Error *error)
{
    Listing listing = {0};
    TextList keyless = {0};
    size_t all = 0;
    size_t fit = 0;
    if (!capture_is_supported(session)) {
        diagnostics_note(diagnostics, MSG_CANNOT_CAPTURE,
                         "Use 'dpr copy', or members that are loaded in full at each cycle.",
                         "dpr cannot capture the changes of a generic server");
        return true;
    }
    if (!session->dialect->schema->list(session, diagnostics->arena, &listing, error))
        return false;
    for (size_t i = 0; i < listing.count; i++) {
        const Listed *each = &listing.items[i];
        const size_t before = diagnostics->raised;
        if (each->kind == TABLE_VIEW || each->kind == TABLE_PARTITION ||
            (listing.spans_databases && !text_equal(each->name.schema, session->default_schema)))
            continue;
        if (!registrations_find(registered, &each->name) &&
            !check_table(session, &each->name, diagnostics, &keyless, error))
            return false;
        all++;
        fit += diagnostics->raised == before;
    }
    if (all == 0)
        diagnostics_note(diagnostics, MSG_NO_TABLE, "Check that it is the right database.",
                         "this login sees no tables there");
    else if (fit > 0)
        diagnostics_pass(diagnostics, "the changes of %zu of its %zu table%s can be captured", fit, all,
                         text_plural((int64_t)all));
    if (keyless.count > 0)
        diagnostics_note(
            diagnostics, MSG_NO_TABLE_KEY,
            "Their rows are matched by all columns, which is slower, and they cannot have replicas.",
            "these tables have no key: %s", texts_join(diagnostics->arena, &keyless, ", "));
    if (registered->count == 0)
        note_caveats(session, diagnostics);
    return true;
}
