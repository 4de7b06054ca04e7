#include "engine/health/doctor.h"

#include "catalog/source.h"
#include "engine/health/checks.h"
#include "engine/health/status.h"
#include "engine/health/timed_task.h"
#include "engine/sql/naming.h"

#include <unistd.h>

typedef struct ControlServer {
    const char *name;
    TimedTask *timed_task; /* owns the memory of `status` */
    StatusReport status;
} ControlServer;

typedef struct Doctor {
    const DoctorRequest *request;
    const char *qualifier;
    const Log *log;
    Diagnostics *diagnostics;
    TimedTask *root; /* never runs; it holds the addresses, and all that the tasks share */
    Arena *arena;    /* the arena of `root` */
    KnownSets *known;
    struct {
        ServerCheck *items;
        size_t count;
    } servers;
    struct {
        ControlServer **items;
        size_t count;
    } controls;
    TextList unreachable;
} Doctor;

/* The check of one server, or of one set if `server` has no name. */
typedef struct CheckTask {
    ServerCheck server;
    SetCheck set;
    Diagnostics diagnostics;
} CheckTask;

static const char *server_subject(const Doctor *doctor, const char *label)
{
    return arena_format(doctor->arena, "Server %s", label);
}

static ServerCheck *add_server(Doctor *doctor, const char *name, const char *label)
{
    for (size_t i = 0; i < doctor->servers.count; i++)
        if (text_equal(doctor->servers.items[i].name, name))
            return &doctor->servers.items[i];
    ServerCheck *server = LIST_PUSH(doctor->arena, doctor->servers);
    *server = (ServerCheck){.name = arena_text(doctor->arena, name),
                            .label = arena_text(doctor->arena, label),
                            .max_lag = doctor->request->max_lag,
                            .known = doctor->known};
    return server;
}

/* Returns NULL if there is nothing to check. The typed name may hold a password, so it is never shown. */
static ServerCheck *add_typed(Doctor *doctor, const char *typed)
{
    Address address;
    Error error = {0};
    doctor->diagnostics->subject = "Servers";
    if (!context_resolve(timed_task_context(doctor->root), typed, &address, &error)) {
        diagnostics_take_error(doctor->diagnostics, DIAGNOSTIC_PROBLEM, &error);
        return NULL;
    }
    if (!typed && address.is_fallback_local && access(address.file, F_OK) != 0) {
        diagnostics_note(doctor->diagnostics, MSG_NOT_SET_UP,
                         "Name a control server, or check two servers beforehand with --source and --target.",
                         "no server was named, and there is no %s", address.label);
        return NULL;
    }
    ServerCheck *server = add_server(doctor, address.name, address.label);
    server->is_needed = true;
    return server;
}

/* A name that does not resolve is added anyway. Its check then reports the error. */
static void add_stored(Doctor *doctor, const char *name, const SetReport *report)
{
    Address address;
    Error ignored = {0};
    const bool resolved = context_resolve(timed_task_context(doctor->root), name, &address, &ignored);
    ServerCheck *server = add_server(doctor, name, resolved ? address.label : name);
    const bool inactive = report->set->activate == ACTIVATE_OFF;
    server->is_needed = server->is_needed || !(inactive || (report->apply && !report->error));
    error_clear(&ignored);
}

static bool is_asked_for(const Doctor *doctor, const SetReport *report)
{
    return !doctor->qualifier || text_equal(report->set->qualifier, doctor->qualifier);
}

static void add_sets(Doctor *doctor, const StatusReport *status)
{
    Arena *arena = doctor->arena;
    texts_add(arena, &doctor->known->control_ids, arena_text(arena, status->control_id));
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        const SetRow *set = report->set;
        const char *identity =
            set_key_identity(&(SetKey){status->control_id, set->qualifier, set->name}, arena);
        texts_add(arena, &doctor->known->sets, identity);
        if (set->activate != ACTIVATE_OFF)
            texts_add(arena, &doctor->known->active, identity);
        if (is_asked_for(doctor, report)) {
            add_stored(doctor, set->source_server, report);
            add_stored(doctor, set->target_server, report);
        }
    }
}

static bool read_control(Context *ctx, void *task, Error *error)
{
    ControlServer *control = task;
    return status_read(ctx, control->name, &control->status, error);
}

static void add_control(Doctor *doctor, const char *typed)
{
    ServerCheck *server = add_typed(doctor, typed);
    Error error = {0};
    if (!server || server->is_named)
        return;
    server->is_named = true;
    ControlServer *control = ARENA_NEW(doctor->arena, ControlServer);
    *control = (ControlServer){.name = server->name,
                               .timed_task =
                                   timed_task_make(doctor->root, timed_task_context(doctor->root)->limits)};
    timed_task_start(control->timed_task, read_control, control);
    if (timed_task_await(control->timed_task, server->label, doctor->request->timeout, doctor->log, &error)) {
        *LIST_PUSH(doctor->arena, doctor->controls) = control;
        add_sets(doctor, &control->status);
        return;
    }
    timed_task_abandon(control->timed_task);
    if (error.id == MSG_NO_ANSWER || error.kind == ERROR_CONNECTION)
        texts_add(doctor->arena, &doctor->unreachable, server->name);
    /* The server's own check tells what is missing. */
    doctor->diagnostics->subject = server_subject(doctor, server->label);
    if (error.id != MSG_NO_SET_TABLE && !(error.id == MSG_NO_FILE && server->is_planned_target))
        diagnostics_take_error(doctor->diagnostics, DIAGNOSTIC_PROBLEM, &error);
    error_clear(&error);
}

static bool run_check(Context *ctx, void *task, Error *error)
{
    CheckTask *check = task;
    return check->server.name ? check_server(ctx, &check->server, &check->diagnostics, error)
                              : check_set(ctx, &check->set, &check->diagnostics, error);
}

/*
 * Runs the check as a timed task, so that no server can hang the doctor. Returns whether it finished. A
 * failure is reported with `grade`.
 */
static bool run_timed_check(Doctor *doctor, TimedTask *parent, const CheckTask *given, const char *label,
                            DiagnosticLevel level)
{
    TimedTask *timed_task = timed_task_make(parent, timed_task_context(parent)->limits);
    CheckTask *check = ARENA_NEW(doctor->arena, CheckTask);
    Error error = {0};
    *check = *given;
    check->diagnostics = (Diagnostics){.arena = &timed_task_context(timed_task)->arena,
                                       .subject = doctor->diagnostics->subject};
    timed_task_start(timed_task, run_check, check);
    const bool ok = timed_task_await(timed_task, label, doctor->request->timeout, doctor->log, &error);
    const size_t count = timed_task_is_done(timed_task) ? check->diagnostics.count : 0;
    for (size_t i = 0; i < count; i++)
        diagnostics_add(doctor->diagnostics, &check->diagnostics.items[i]);
    if (!ok)
        diagnostics_take_error(doctor->diagnostics, count > 0 ? DIAGNOSTIC_PROBLEM : level, &error);
    timed_task_abandon(timed_task);
    return ok;
}

static bool is_reachable(const Doctor *doctor, const char *name)
{
    return texts_find(&doctor->unreachable, name) == NOT_FOUND;
}

static void check_servers(Doctor *doctor)
{
    for (size_t i = 0; i < doctor->servers.count && !log_stop_requested(doctor->log); i++) {
        const ServerCheck *server = &doctor->servers.items[i];
        doctor->diagnostics->subject = server_subject(doctor, server->label);
        if (is_reachable(doctor, server->name) &&
            !run_timed_check(doctor, doctor->root, &(CheckTask){.server = *server}, server->label,
                             server->is_needed ? DIAGNOSTIC_PROBLEM : DIAGNOSTIC_NOTE))
            texts_add(doctor->arena, &doctor->unreachable, server->name);
    }
}

/* Returns the number of sets that it has checked. */
static size_t check_sets(Doctor *doctor, const ControlServer *control)
{
    const StatusReport *status = &control->status;
    size_t count = 0;
    for (size_t i = 0; i < status->sets.count && !log_stop_requested(doctor->log); i++) {
        const SetCheck set = {control->name, status->control, status->control_id, status->sets.items[i],
                              doctor->request->max_lag};
        const SetRow *row = set.report.set;
        if (!is_asked_for(doctor, &set.report))
            continue;
        const char *name = arena_format(doctor->arena, "%s/%s", row->qualifier, row->name);
        count++;
        doctor->diagnostics->subject =
            arena_format(doctor->arena, "Set %s%s%s", name, doctor->controls.count > 1 ? " of " : "",
                         doctor->controls.count > 1 ? status->control : "");
        check_set_row(&set, doctor->diagnostics);
        if (is_reachable(doctor, row->source_server) && is_reachable(doctor, row->target_server))
            run_timed_check(doctor, control->timed_task, &(CheckTask){.set = set},
                            arena_format(doctor->arena, "a server of the set %s", name), DIAGNOSTIC_PROBLEM);
        else
            diagnostics_note(doctor->diagnostics, MSG_NOT_CHECKED, NULL,
                             "its members were not checked, for want of one of its servers");
    }
    return count;
}

static void add_servers(Doctor *doctor)
{
    const DoctorRequest *request = doctor->request;
    ServerCheck *source = request->source ? add_typed(doctor, request->source) : NULL;
    if (source)
        source->is_planned_source = true;
    ServerCheck *target = request->target ? add_typed(doctor, request->target) : NULL;
    if (target)
        target->is_planned_target = true;
    for (size_t i = 0; i < request->servers.count; i++)
        add_control(doctor, request->servers.items[i]);
    if (request->servers.count == 0 && !request->source && !request->target)
        add_control(doctor, NULL);
}

bool doctor_examine(Context *ctx, const DoctorRequest *request, Diagnostics *diagnostics, Error *error)
{
    Doctor doctor = {.request = request, .log = ctx->log, .diagnostics = diagnostics};
    size_t sets = 0;
    if (request->qualifier && !naming_qualifier("Apply qualifier", request->qualifier, diagnostics->arena,
                                                &doctor.qualifier, error))
        return false;
    products_check_installation(diagnostics);
    doctor.root = timed_task_make(NULL, ctx->limits);
    doctor.arena = &timed_task_context(doctor.root)->arena;
    doctor.known = ARENA_NEW(doctor.arena, KnownSets);
    add_servers(&doctor);
    check_servers(&doctor);
    for (size_t i = 0; i < doctor.controls.count; i++) {
        sets += check_sets(&doctor, doctor.controls.items[i]);
        timed_task_abandon(doctor.controls.items[i]->timed_task);
    }
    diagnostics->subject = "Sets";
    if (doctor.qualifier && sets == 0)
        diagnostics_problem(diagnostics, MSG_NO_SETS, "'dpr set list' shows those of a control server.",
                            "no set with the qualifier %s was found", doctor.qualifier);
    timed_task_abandon(doctor.root);
    return log_may_continue(ctx->log, error);
}
