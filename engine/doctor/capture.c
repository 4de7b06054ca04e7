/* A source: its triggers, the changes that it keeps, and for whom. */
#include "dialects/changes.h"
#include "engine/admin/subscribers.h"
#include "engine/capture/options.h"
#include "engine/capture/shape.h"
#include "engine/doctor/checks.h"
#include "engine/lease.h"

#include <inttypes.h>

/* Longer than a daily set keeps changes waiting, and well within the usual retention limit. */
#define USUAL_ABSENCE (2 * DAY)

typedef struct SourceCheck {
    Session *source;
    const char *server; /* as a word of a command */
    Remarks *remarks;
    Arena *arena;
    Registrations registrations;
    Extensions extensions;
    size_t sound; /* tables whose triggers are in order */
    int64_t kept; /* changes */
} SourceCheck;

void note_caveats(const Session *source, Remarks *remarks)
{
    const char *caveats = source->dialect->capture->caveats(source);
    if (caveats)
        remarks_note(remarks, MSG_SOURCE_CAVEAT, NULL, "%s", caveats);
}

static bool count_changes(SourceCheck *check, const Name *changes, Error *error)
{
    const size_t before = check->remarks->raised;
    int64_t count = 0;
    if (!check_table_rights(check->source, changes, RIGHT_READ | RIGHT_DELETE, false, check->remarks,
                            error) ||
        (check->remarks->raised == before &&
         !session_query_integer(check->source, &count, error, "SELECT count(*) FROM %T WHERE " IS_CHANGE,
                                changes)))
        return false;
    check->kept += count;
    return true;
}

static bool check_registration(SourceCheck *check, const Capture *capture, const char *shape, Error *error)
{
    Session *source = check->source;
    const Extension *stored = extensions_find(&check->extensions, &capture->source);
    const char *table = session_show(source, &capture->source, check->arena);
    const char *removal = arena_format(check->arena, "dpr register remove %s --source %s",
                                       text_shell_word(check->arena, table), check->server);
    if (!shape) {
        remarks_problem(
            check->remarks, MSG_NO_TABLE,
            arena_format(check->arena, "%s back, or remove its members and run: %s",
                         stored && text_equal(stored->added_by, ADDED_BY_REPLICATE)
                             ? "The next cycle of a replication follows that by itself. Else bring it"
                             : "Bring it",
                         removal),
            "the registered table %s of %s was dropped or renamed", table, source->address.label);
        return true;
    }
    if (!stored) {
        remarks_problem(check->remarks, MSG_DAMAGED_CONTROL,
                        arena_format(check->arena, "Register it anew, after: %s", removal),
                        "%s has no row in " EXTENSION_TABLE " on %s", table, source->address.label);
        return true;
    }
    /* No renewal would help where the server or the table can have no triggers. */
    if (capture->changes.name && !options_check_server(source, &(Table){.name = capture->source}, error)) {
        if (error->id != MSG_CANNOT_CAPTURE)
            return false;
        remarks_take_error(check->remarks, GRADE_PROBLEM, error);
        return true;
    }
    const char *gap = capture->changes.name ? shape_find_gap(stored->shape, shape) : NULL;
    if (!gap && shape_needs_upgrade(shape))
        remarks_note(
            check->remarks, MSG_CAPTURE_STALE,
            arena_format(
                check->arena,
                "Apply's next cycle replaces them without a refresh, and so does: dpr capture %s --once",
                check->server),
            "%s on %s has the triggers of an earlier release", table, source->address.label);
    if (gap)
        remarks_problem(
            check->remarks, MSG_CAPTURE_STALE,
            arena_format(check->arena,
                         "Apply's next cycle renews the triggers, and loads its copies again if it must. "
                         "Where Apply's login may not, run as the table's owner: dpr capture %s --once",
                         check->server),
            "changes of %s on %s may not all be captured: %s", table, source->address.label, gap);
    check->sound += capture->changes.name && !gap;
    return check_table_rights(source, &capture->source, RIGHT_READ, false, check->remarks, error) &&
           (gap || !capture->changes.name || count_changes(check, &capture->changes, error));
}

static bool check_registrations(SourceCheck *check, Error *error)
{
    const size_t count = check->registrations.count;
    Capture *captures = ARENA_ARRAY(check->arena, Capture, count);
    const char **shapes = ARENA_ARRAY(check->arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        captures[i] = (Capture){check->registrations.items[i].source, check->registrations.items[i].changes};
    if (!shapes_read(check->source, captures, count, check->arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!check_registration(check, &captures[i], shapes[i], error))
            return false;
    if (check->sound == 0)
        return true;
    remarks_pass(check->remarks, "the triggers of %zu table%s are in order, and %" PRId64 " change%s kept",
                 check->sound, text_plural((int64_t)check->sound), check->kept,
                 check->kept == 1 ? " is" : "s are");
    note_caveats(check->source, check->remarks);
    return true;
}

/* An active set of a control server that is being examined gets a check of its own. */
static void check_subscriber(const SourceCheck *check, const ServerCase *server,
                             const ListedSubscriber *listed)
{
    Arena *arena = check->arena;
    const SetKey *set = &listed->subscriber->set;
    const char *identity = set_key_identity(set, arena);
    const char *control = listed->subscriber->control_server;
    const char *removal = arena_format(
        arena, "dpr subscriber remove %s %s --source %s --control %s", text_shell_word(arena, set->qualifier),
        text_shell_word(arena, set->name), check->server, text_shell_word(arena, set->control_id));
    if (texts_find(&server->roster->control_ids, set->control_id) != NOT_FOUND &&
        texts_find(&server->roster->sets, identity) == NOT_FOUND)
        remarks_problem(check->remarks, MSG_DEAD_SUBSCRIBER, arena_format(arena, "Run: %s", removal),
                        "%s keeps changes for the set %s/%s, which %s no longer has", server->label,
                        set->qualifier, set->name, control);
    else if (texts_find(&server->roster->active, identity) == NOT_FOUND && listed->backlog > 0 &&
             listed->lag > (server->most_lag == NO_NUMBER ? USUAL_ABSENCE : server->most_lag))
        remarks_problem(
            check->remarks, MSG_DEAD_SUBSCRIBER,
            arena_format(arena, "Have its Apply run it. If it is gone for good, run: %s", removal),
            "%s has kept %" PRId64 " change%s for the set %s/%s of %s, the oldest for %s", server->label,
            listed->backlog, text_plural(listed->backlog), set->qualifier, set->name, control,
            clock_rough(listed->lag, arena));
}

static bool check_readers(Workspace *workspace, const SourceCheck *check, const ServerCase *server,
                          Error *error)
{
    ListedSubscribers subscribers;
    const LeaseRow *capture = NULL;
    if (!admin_list_subscribers(workspace, server->name, &subscribers, error) ||
        !lease_row_read(check->source, CAPTURE_QUALIFIER, check->arena, &capture, error))
        return false;
    for (size_t i = 0; i < subscribers.count; i++)
        check_subscriber(check, server, &subscribers.items[i]);
    if (subscribers.count == 0 && check->kept > 0 && !lease_may_be_held(capture))
        remarks_problem(check->remarks, MSG_UNREAD,
                        arena_format(check->arena,
                                     "Add a set, or take the triggers off with 'dpr register remove', or "
                                     "prune with: dpr capture %s --once",
                                     check->server),
                        "no set reads %s, and nothing prunes the changes that pile up there", server->label);
    return true;
}

bool check_capture(Workspace *workspace, Session *session, const ServerCase *server, Remarks *remarks,
                   Error *error)
{
    SourceCheck check = {.source = session,
                         .server = text_shell_word(remarks->arena, server->label),
                         .remarks = remarks,
                         .arena = remarks->arena};
    return !session->dialect->capture ||
           (registrations_read(session, check.arena, &check.registrations, error) &&
            extensions_read(session, check.arena, &check.extensions, error) &&
            check_registrations(&check, error) && check_readers(workspace, &check, server, error));
}
