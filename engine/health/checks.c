#include "engine/health/checks.h"

#include "base/clock.h"
#include "engine/capture/capture.h"
#include "engine/capture/inspect.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/commands/grant.h"
#include "engine/commands/list.h"
#include "engine/lease.h"
#include "engine/mapping/member_plan.h"

#include <inttypes.h>
#include <unistd.h>

/* One server: its version, its control tables, and what the login may do there. */

bool check_table_rights(Session *session, const Name *table, unsigned rights, bool triggers,
                        Diagnostics *diagnostics, Error *error)
{
    const CheckupOps *checkup = session->dialect->checkup;
    log_progress(session->log, (Progress){0});
    return log_may_continue(session->log, error) &&
           (!checkup || !checkup->check_table ||
            checkup->check_table(session, table, rights, triggers, diagnostics, error));
}

static bool identify(Session *session, Diagnostics *diagnostics, const char **login, Error *error)
{
    const CheckupOps *checkup = session->dialect->checkup;
    const char *file = session->address.file;
    Rows facts;
    *login = "";
    if (!checkup) {
        diagnostics_pass(diagnostics, "%s answers", session->connection.product);
        diagnostics_note(diagnostics, MSG_NOT_CHECKED, NULL,
                         "dpr reaches it as a generic server, and cannot check the login's rights");
        return true;
    }
    if (!session_query(session, diagnostics->arena, &facts, error, "%s", checkup->identify))
        return false;
    *login = rows_text(&facts, 0, 1);
    diagnostics_pass(diagnostics, "%s %s%s%s%s", session->connection.product, rows_text(&facts, 0, 0),
                     **login ? ", as " : "", *login,
                     file && access(file, F_OK) != 0 ? "; the file is yet to be created" : "");
    return true;
}

/* Where dpr can grant them, one command mends them all, so they are one problem. */
static void report_control_rights(const Session *session, const char *login, const Diagnostics *lacks,
                                  Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const RightOps *rights = session->dialect->rights;
    if (lacks->count > 0 && rights && rights->grant) {
        diagnostics_problem(
            diagnostics, MSG_RIGHT_MISSING,
            arena_format(arena, "As the owner of the control tables, run: dpr grant %s apply --server SERVER",
                         text_shell_word(arena, login)),
            "%s%s, which Apply needs", lacks->items[0].message,
            lacks->count > 1 ? arena_format(arena, " and rights on %zu more", lacks->count - 1) : "");
        return;
    }
    for (size_t i = 0; i < lacks->count; i++)
        diagnostics_add(diagnostics, &lacks->items[i]);
}

static bool check_control_tables(Session *session, const char *login, Diagnostics *diagnostics, Error *error)
{
    Arena *arena = diagnostics->arena;
    Diagnostics lacks = {.arena = arena, .subject = diagnostics->subject};
    TextList missing = {0};
    for (const ControlTable *const *table = control_tables; *table; table++) {
        const Name name = session_control_name(session, (*table)->name, arena);
        bool exists = false;
        if (!store_has(session, (*table)->since))
            continue;
        if (!session->dialect->schema->exists(session, &name, &exists, error) ||
            (exists && !check_table_rights(session, &name, authority_needs(AUTHORITY_APPLY, (*table)->name),
                                           false, &lacks, error)))
            return false;
        if (!exists)
            texts_add(arena, &missing, (*table)->name);
    }
    report_control_rights(session, login, &lacks, diagnostics);
    if (missing.count > 0)
        diagnostics_problem(diagnostics, MSG_DAMAGED_CONTROL,
                            "Restore what is missing from a backup, or set the replication up anew.",
                            "%s lacks the control table%s %s", session->address.label,
                            text_plural((int64_t)missing.count), texts_join(arena, &missing, ", "));
    else if (lacks.count == 0)
        diagnostics_pass(diagnostics, "its control tables are complete");
    return true;
}

static bool check_duties(Session *session, const ServerCase *server, bool is_prepared,
                         Diagnostics *diagnostics, Error *error)
{
    const CheckupOps *checkup = session->dialect->checkup;
    const bool is_future = server->is_future_source || server->is_future_target;
    const size_t before = diagnostics->raised;
    const unsigned duties = (!is_prepared && (is_future || server->is_named) ? DUTY_PREPARE : 0U) |
                            (server->is_future_source ? DUTY_CAPTURE : 0U) |
                            (server->is_future_target ? DUTY_CREATE : 0U);
    if (checkup && !checkup->check_server(session, duties, diagnostics, error))
        return false;
    if (checkup && duties && diagnostics->raised == before)
        diagnostics_pass(diagnostics, "dpr may create %s there",
                         server->is_future_target ? "tables" : "its control tables");
    if (is_future && session->address.password_dropped)
        diagnostics_note(diagnostics, MSG_PASSWORD_NOT_KEPT,
                         "For 'dpr apply' and 'dpr status', put it into dpr.conf.",
                         "a password in a server's name serves only the command that it is typed in");
    if (!is_prepared && server->is_named && !is_future)
        diagnostics_note(diagnostics, MSG_NOT_SET_UP,
                         "'dpr replicate' creates them, and keeps its sets at the target.",
                         "it has no control tables");
    return true;
}

bool check_server(Context *ctx, const ServerCase *server, Diagnostics *diagnostics, Error *error)
{
    const OpenMode mode =
        server->is_future_target && !server->is_future_source ? OPEN_OR_PRETEND : OPEN_EXISTING;
    const ServerRow *row = NULL;
    const char *login = NULL;
    Session *session = NULL;
    Registrations registered = {0};
    if (!context_open(ctx, server->name, mode, &session, error) ||
        !identify(session, diagnostics, &login, error) ||
        !catalog_find(session, diagnostics->arena, &row, error) ||
        !check_duties(session, server, row != NULL, diagnostics, error))
        return false;
    if (row && (!check_control_tables(session, login, diagnostics, error) ||
                !check_capture(ctx, session, server, diagnostics, error)))
        return false;
    return !server->is_future_source ||
           ((!row || registrations_read(session, diagnostics->arena, &registered, error)) &&
            check_capturable(session, &registered, diagnostics, error));
}

/* A source: its triggers, the changes that it keeps, and for whom. */

/* Longer than a daily set keeps changes waiting, and well within the usual retention limit. */
#define USUAL_ABSENCE (2 * DAY)

typedef struct SourceCheck {
    Session *source;
    const char *server; /* as a word of a command */
    Diagnostics *diagnostics;
    Arena *arena;
    Registrations registrations;
    RegistrationExts extensions;
    size_t sound; /* tables whose triggers are in order */
    int64_t kept; /* changes */
} SourceCheck;

void note_caveats(const Session *source, Diagnostics *diagnostics)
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
    /* No renewal would help where the server or the table can have no triggers. */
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
            "%s on %s has the triggers of an earlier release", table, source->address.label);
    if (gap)
        diagnostics_problem(
            check->diagnostics, MSG_CAPTURE_STALE,
            arena_format(check->arena,
                         "Apply's next cycle renews the triggers, and loads its copies again if it must. "
                         "Where Apply's login may not, run as the table's owner: dpr capture %s --once",
                         check->server),
            "changes of %s on %s may not all be captured: %s", table, source->address.label, gap);
    check->sound += state->storage.name && !gap;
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
    if (check->sound == 0)
        return true;
    diagnostics_pass(check->diagnostics,
                     "the triggers of %zu table%s are in order, and %" PRId64 " change%s kept", check->sound,
                     text_plural((int64_t)check->sound), check->kept, check->kept == 1 ? " is" : "s are");
    note_caveats(check->source, check->diagnostics);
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
    if (texts_find(&server->known->control_ids, set->control_id) != NOT_FOUND &&
        texts_find(&server->known->sets, identity) == NOT_FOUND)
        diagnostics_problem(check->diagnostics, MSG_DEAD_SUBSCRIBER, arena_format(arena, "Run: %s", removal),
                            "%s keeps changes for the set %s/%s, which %s no longer has", server->label,
                            set->qualifier, set->name, control);
    else if (texts_find(&server->known->active, identity) == NOT_FOUND && listed->backlog > 0 &&
             listed->lag > (server->most_lag == NO_NUMBER ? USUAL_ABSENCE : server->most_lag))
        diagnostics_problem(
            check->diagnostics, MSG_DEAD_SUBSCRIBER,
            arena_format(arena, "Have its Apply run it. If it is gone for good, run: %s", removal),
            "%s has kept %" PRId64 " change%s for the set %s/%s of %s, the oldest for %s", server->label,
            listed->backlog, text_plural(listed->backlog), set->qualifier, set->name, control,
            clock_format_duration(listed->lag, arena));
}

static bool check_readers(Context *ctx, const SourceCheck *check, const ServerCase *server, Error *error)
{
    ListedSubscribers subscribers;
    const LeaseRow *capture = NULL;
    if (!admin_list_subscribers(ctx, server->name, &subscribers, error) ||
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

bool check_capture(Context *ctx, Session *session, const ServerCase *server, Diagnostics *diagnostics,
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

/* A future source: which of its tables could be captured. */

static bool check_candidate(Session *source, const Name *name, Diagnostics *diagnostics, TextList *keyless,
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

bool check_capturable(Session *session, const Registrations *registered, Diagnostics *diagnostics,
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
            !check_candidate(session, &each->name, diagnostics, &keyless, error))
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

/* One set: how it stands, and whether each member still fits its source and its target. */

static const char *set_command(const SetCase *set, const char *words, Arena *arena)
{
    return command_for_set(words, set->report.set, set->control_label, arena);
}

static const char *apply_command(const SetCase *set, Arena *arena)
{
    return command_to_apply(set->report.set, set->control_label, arena);
}

void check_set_record(const SetCase *set, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const SetRow *row = set->report.set;
    const char *skipping = row->blocked_row ? arena_format(arena, ". To pass over that change instead: %s",
                                                           set_command(set, "set skip", arena))
                                            : "";
    if (row->activate == ACTIVATE_OFF)
        diagnostics_note(diagnostics, MSG_INACTIVE,
                         arena_format(arena, "To let it run: %s", set_command(set, "set activate", arena)),
                         "it is inactive");
    else if (row->status == STATUS_FAILED)
        diagnostics_problem(
            diagnostics, MSG_SET_STOPPED,
            arena_format(arena,
                         "Mend the cause. A running Apply then goes on by itself; else run: %s --once%s",
                         apply_command(set, arena), skipping),
            "the last cycle of %s/%s failed: %s", row->qualifier, row->name,
            row->last_error ? row->last_error : "no reason was recorded");
    else if (!set->report.apply)
        diagnostics_note(diagnostics, MSG_NOT_RUNNING,
                         arena_format(arena, "To start one: %s", apply_command(set, arena)),
                         "no Apply is running it");
}

static void report_kept(const SetCase *set, int64_t count, MessageId id, const char *noun,
                        Diagnostics *diagnostics)
{
    if (count > 0)
        diagnostics_problem(diagnostics, id,
                            arena_format(diagnostics->arena, "To see, retry or dismiss: dpr conflicts %s",
                                         text_shell_word(diagnostics->arena, set->control_label)),
                            "%s/%s keeps %" PRId64 " %s%s", set->report.set->qualifier, set->report.set->name,
                            count, noun, text_plural(count));
}

static void check_standing(const SetCase *set, const Subscription *subscription, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const SetRow *row = set->report.set;
    SetReport report = set->report;
    report.source = status_ask(subscription->source, SERVER_SOURCE, set->control_id, &report, arena);
    report.target = status_ask(subscription->target, SERVER_TARGET, set->control_id, &report, arena);
    status_conclude(&(StatusReport){.sets = {&report, 1}});
    const Health health = status_health(&report, set->most_lag);
    const char *failure = report.source.error ? report.source.error : report.target.error;
    if (failure)
        diagnostics_problem(
            diagnostics, MSG_NOT_CHECKED,
            arena_format(
                arena,
                "Mend that cause. If the source was restored or registered anew, load the targets again: %s",
                set_command(set, "set refresh", arena)),
            "the backlog of %s/%s cannot be counted: %s", row->qualifier, row->name, failure);
    else if (health == HEALTH_LATE)
        diagnostics_problem(diagnostics, MSG_UNHEALTHY,
                            report.apply
                                ? "Look in its Apply's log, and for locks at its target."
                                : arena_format(arena, "Start its Apply: %s", apply_command(set, arena)),
                            "a change has waited for %s in %s/%s", clock_format_duration(report.lag, arena),
                            row->qualifier, row->name);
    else if (health == HEALTH_SILENT && report.apply)
        diagnostics_problem(
            diagnostics, MSG_UNHEALTHY,
            arena_format(arena, "Start another, which takes over: %s", apply_command(set, arena)),
            "the Apply of %s has not been seen for %s", row->qualifier,
            clock_format_duration(clock_now() - report.last_seen, arena));
    else if (health != HEALTH_STOPPED)
        diagnostics_pass(diagnostics, "%" PRId64 " change%s waiting", report.source.waiting,
                         report.source.waiting == 1 ? " is" : "s are");
    report_kept(set, report.source.kept, MSG_REJECTED, "conflict", diagnostics);
    report_kept(set, report.target.kept, MSG_SKIPPED, "skipped row", diagnostics);
}

static bool check_missing_target(const SetCase *set, Session *target, const Member *member,
                                 Diagnostics *diagnostics, Error *error)
{
    Arena *arena = diagnostics->arena;
    const CheckupOps *checkup = target->dialect->checkup;
    const char *table = session_show(target, &member->target, arena);
    const bool creates = member->create_target != CREATION_NONE;
    if (creates && member->state == MEMBER_NEW)
        return !checkup || !text_equal(member->target.schema, target->default_schema) ||
               checkup->check_server(target, DUTY_CREATE, diagnostics, error);
    diagnostics_problem(
        diagnostics, MSG_TARGET_MISSING,
        arena_format(arena, "%s: %s --table %s",
                     creates ? "To have it created and loaded, run" : "Create it, and have it loaded with",
                     set_command(set, "set refresh", arena), text_shell_word(arena, table)),
        "the target table %s is missing from %s", table, target->address.label);
    return true;
}

/* Adds a note in the place of a problem, for a member that follows its source's schema. */
static bool will_follow(const SetCase *set, const Member *member, Diagnostics *diagnostics)
{
    if (set->report.set->added_by != ADDED_BY_REPLICATE || !member->all_columns)
        return false;
    diagnostics_note(
        diagnostics, MSG_NOT_CHECKED, "Run the doctor again after the set's next cycle, which follows that.",
        "the member %s was not checked, as its source was altered or dropped", member->target.name);
    return true;
}

static bool check_member(const SetCase *set, const Subscription *subscription, const MemberRows *rows,
                         Diagnostics *diagnostics, Error *error)
{
    const Member *member = &rows->member;
    MemberPlan plan;
    bool has_source = false;
    if (member->state == MEMBER_DISABLED) {
        diagnostics_note(diagnostics, MSG_NOT_CHECKED, NULL, "the member %s is disabled",
                         member->target.name);
        return true;
    }
    if (!subscription->source->dialect->schema->exists(subscription->source, &member->source, &has_source,
                                                       error))
        return false;
    if (!has_source && will_follow(set, member, diagnostics))
        return true;
    if (!has_source) {
        diagnostics_problem(diagnostics, MSG_NO_TABLE,
                            "Bring it back, or remove the member with 'dpr member remove'.",
                            "the member %s of %s/%s has lost its source table %s", member->target.name,
                            member->qualifier, member->set_name, member->source.name);
        return true;
    }
    if (!member_plan_stored(subscription, rows, diagnostics->arena, &plan, error)) {
        if (error->id != MSG_NO_COLUMN || !will_follow(set, member, diagnostics))
            return false;
        error_clear(error);
        return true;
    }
    const Mapping *mapping = &plan.mapping;
    if (!mapping->to)
        return check_missing_target(set, subscription->target, member, diagnostics, error);
    return check_table_rights(subscription->target, &member->target, RIGHT_WRITE, false, diagnostics,
                              error) &&
           mapping_check_own_columns(mapping, error);
}

bool check_set(Context *ctx, const SetCase *set, Diagnostics *diagnostics, Error *error)
{
    const SetRow *row = set->report.set;
    const Members *members = &set->report.members;
    Subscription subscription = {
        .ctx = ctx, .key = {set->control_id, row->qualifier, row->name}, .set = *row};
    MemberColumns columns;
    if (!context_open(ctx, set->control, OPEN_EXISTING, &subscription.control, error) ||
        !member_columns_read(subscription.control, row, diagnostics->arena, &columns, error) ||
        !subscription_open_source(&subscription, error) || !subscription_open_target(&subscription, error))
        return false;
    check_standing(set, &subscription, diagnostics);

    size_t fit = 0;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = &members->items[i];
        const size_t before = diagnostics->raised;
        log_progress(ctx->log, (Progress){0});
        if (!log_may_continue(ctx->log, error))
            return false;
        if (!check_member(set, &subscription, &(MemberRows){*member, member_columns_of(&columns, member)},
                          diagnostics, error)) {
            if (error->kind == ERROR_CONNECTION)
                return false;
            diagnostics_take_error(diagnostics, DIAGNOSTIC_PROBLEM, error);
        }
        fit += diagnostics->raised == before;
    }
    if (members->count == 0)
        diagnostics_note(diagnostics, MSG_NOT_SET_UP, "Add some with 'dpr member add'.", "it has no members");
    else if (fit > 0)
        diagnostics_pass(diagnostics, "source and target agree for %zu of its %zu member%s", fit,
                         members->count, text_plural((int64_t)members->count));
    return true;
}
