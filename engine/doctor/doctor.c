/* Which servers and sets are checked, and in which order. Each check is an errand, so none can hang the
 * doctor. */
#include "engine/doctor/doctor.h"

#include "drivers/installation.h"
#include "engine/doctor/checks.h"
#include "engine/monitor/errand.h"
#include "engine/naming.h"

#include <unistd.h>

typedef struct Control {
    const char *name;
    Errand *errand; /* keeps the status */
    StatusReport status;
} Control;

typedef struct Doctor {
    const DoctorRequest *request;
    const char *qualifier;
    const Log *log;
    Remarks *remarks;
    Errand *root; /* never runs; it keeps the addresses, and all that errands share */
    Arena *arena; /* the root's */
    Roster *roster;
    struct {
        ServerCase *items;
        size_t count;
    } servers;
    struct {
        Control **items;
        size_t count;
    } controls;
    TextList unreachable;
} Doctor;

/* Of one server or of one set. */
typedef struct Check {
    ServerCase server;
    SetCase set;
    Remarks remarks;
} Check;

static const char *server_subject(const Doctor *doctor, const char *label)
{
    return arena_format(doctor->arena, "Server %s", label);
}

static ServerCase *add_server(Doctor *doctor, const char *name, const char *label)
{
    for (size_t i = 0; i < doctor->servers.count; i++)
        if (text_equal(doctor->servers.items[i].name, name))
            return &doctor->servers.items[i];
    ServerCase *server = LIST_PUSH(doctor->arena, doctor->servers);
    *server = (ServerCase){.name = arena_text(doctor->arena, name),
                           .label = arena_text(doctor->arena, label),
                           .most_lag = doctor->request->most_lag,
                           .roster = doctor->roster};
    return server;
}

/* NULL where there is nothing to check. What was typed may hold a password, so it is never shown. */
static ServerCase *add_typed(Doctor *doctor, const char *typed)
{
    Address address;
    Error error = {0};
    doctor->remarks->subject = "Servers";
    if (!workspace_resolve(errand_workspace(doctor->root), typed, &address, &error)) {
        remarks_take_error(doctor->remarks, GRADE_PROBLEM, &error);
        return NULL;
    }
    if (!typed && address.is_fallback_local && access(address.file, F_OK) != 0) {
        remarks_note(doctor->remarks, MSG_NOT_SET_UP,
                     "Name a control server, or check two servers beforehand with --source and --target.",
                     "no server was named, and there is no %s", address.label);
        return NULL;
    }
    ServerCase *server = add_server(doctor, address.name, address.label);
    server->is_needed = true;
    return server;
}

/* One that fails to resolve does so again in its check, which reports it. */
static void add_stored(Doctor *doctor, const char *name, const SetReport *report)
{
    Address address;
    Error ignored = {0};
    const bool resolved = workspace_resolve(errand_workspace(doctor->root), name, &address, &ignored);
    ServerCase *server = add_server(doctor, name, resolved ? address.label : name);
    const bool rests = report->set->activate == ACTIVATE_OFF;
    server->is_needed = server->is_needed || !(rests || (report->apply && !report->error));
    error_clear(&ignored);
}

static bool is_asked_for(const Doctor *doctor, const SetReport *report)
{
    return !doctor->qualifier || text_equal(report->set->qualifier, doctor->qualifier);
}

static void enrol_sets(Doctor *doctor, const StatusReport *status)
{
    Arena *arena = doctor->arena;
    texts_add(arena, &doctor->roster->control_ids, arena_text(arena, status->control_id));
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        const SetRow *set = report->set;
        const char *identity =
            set_key_identity(&(SetKey){status->control_id, set->qualifier, set->name}, arena);
        texts_add(arena, &doctor->roster->sets, identity);
        if (set->activate != ACTIVATE_OFF)
            texts_add(arena, &doctor->roster->active, identity);
        if (is_asked_for(doctor, report)) {
            add_stored(doctor, set->source_server, report);
            add_stored(doctor, set->target_server, report);
        }
    }
}

static bool read_control(Workspace *workspace, void *task, Error *error)
{
    Control *control = task;
    return status_read(workspace, control->name, &control->status, error);
}

static void add_control(Doctor *doctor, const char *typed)
{
    ServerCase *server = add_typed(doctor, typed);
    Error error = {0};
    if (!server || server->is_named)
        return;
    server->is_named = true;
    Control *control = ARENA_NEW(doctor->arena, Control);
    *control = (Control){.name = server->name,
                         .errand = errand_make(doctor->root, errand_workspace(doctor->root)->limits)};
    errand_start(control->errand, read_control, control);
    if (errand_await(control->errand, server->label, doctor->request->patience, doctor->log, &error)) {
        *LIST_PUSH(doctor->arena, doctor->controls) = control;
        enrol_sets(doctor, &control->status);
        return;
    }
    errand_drop(control->errand);
    if (error.id == MSG_NO_ANSWER || error.kind == ERROR_CONNECTION)
        texts_add(doctor->arena, &doctor->unreachable, server->name);
    /* The server's own check tells what is missing. */
    doctor->remarks->subject = server_subject(doctor, server->label);
    if (error.id != MSG_NO_SET_TABLE && !(error.id == MSG_NO_FILE && server->is_future_target))
        remarks_take_error(doctor->remarks, GRADE_PROBLEM, &error);
    error_clear(&error);
}

static bool run_check(Workspace *workspace, void *task, Error *error)
{
    Check *check = task;
    return check->server.name ? check_server(workspace, &check->server, &check->remarks, error)
                              : check_set(workspace, &check->set, &check->remarks, error);
}

/* Returns whether it ran to its end. `grade` is that of a failure. */
static bool send_check(Doctor *doctor, Errand *parent, const Check *given, const char *label, Grade grade)
{
    Errand *errand = errand_make(parent, errand_workspace(parent)->limits);
    Check *check = ARENA_NEW(doctor->arena, Check);
    Error error = {0};
    *check = *given;
    check->remarks =
        (Remarks){.arena = &errand_workspace(errand)->arena, .subject = doctor->remarks->subject};
    errand_start(errand, run_check, check);
    const bool ok = errand_await(errand, label, doctor->request->patience, doctor->log, &error);
    const size_t count = errand_is_over(errand) ? check->remarks.count : 0;
    for (size_t i = 0; i < count; i++)
        remarks_add(doctor->remarks, &check->remarks.items[i]);
    if (!ok)
        remarks_take_error(doctor->remarks, count > 0 ? GRADE_PROBLEM : grade, &error);
    errand_drop(errand);
    return ok;
}

static bool is_reachable(const Doctor *doctor, const char *name)
{
    return texts_find(&doctor->unreachable, name) == NOT_FOUND;
}

static void check_servers(Doctor *doctor)
{
    for (size_t i = 0; i < doctor->servers.count && !log_stop_requested(doctor->log); i++) {
        const ServerCase *server = &doctor->servers.items[i];
        doctor->remarks->subject = server_subject(doctor, server->label);
        if (is_reachable(doctor, server->name) &&
            !send_check(doctor, doctor->root, &(Check){.server = *server}, server->label,
                        server->is_needed ? GRADE_PROBLEM : GRADE_NOTE))
            texts_add(doctor->arena, &doctor->unreachable, server->name);
    }
}

/* Returns how many there were. */
static size_t check_sets(Doctor *doctor, const Control *control)
{
    const StatusReport *status = &control->status;
    size_t count = 0;
    for (size_t i = 0; i < status->sets.count && !log_stop_requested(doctor->log); i++) {
        const SetCase set = {control->name, status->control, status->control_id, status->sets.items[i],
                             doctor->request->most_lag};
        const SetRow *row = set.report.set;
        if (!is_asked_for(doctor, &set.report))
            continue;
        const char *name = arena_format(doctor->arena, "%s/%s", row->qualifier, row->name);
        count++;
        doctor->remarks->subject =
            arena_format(doctor->arena, "Set %s%s%s", name, doctor->controls.count > 1 ? " of " : "",
                         doctor->controls.count > 1 ? status->control : "");
        check_set_record(&set, doctor->remarks);
        if (is_reachable(doctor, row->source_server) && is_reachable(doctor, row->target_server))
            send_check(doctor, control->errand, &(Check){.set = set},
                       arena_format(doctor->arena, "a server of the set %s", name), GRADE_PROBLEM);
        else
            remarks_note(doctor->remarks, MSG_NOT_CHECKED, NULL,
                         "its members were not checked, for want of one of its servers");
    }
    return count;
}

static void add_servers(Doctor *doctor)
{
    const DoctorRequest *request = doctor->request;
    ServerCase *source = request->source ? add_typed(doctor, request->source) : NULL;
    if (source)
        source->is_future_source = true;
    ServerCase *target = request->target ? add_typed(doctor, request->target) : NULL;
    if (target)
        target->is_future_target = true;
    for (size_t i = 0; i < request->servers.count; i++)
        add_control(doctor, request->servers.items[i]);
    if (request->servers.count == 0 && !request->source && !request->target)
        add_control(doctor, NULL);
}

bool doctor_examine(Workspace *workspace, const DoctorRequest *request, Remarks *remarks, Error *error)
{
    Doctor doctor = {.request = request, .log = workspace->log, .remarks = remarks};
    size_t sets = 0;
    if (request->qualifier &&
        !naming_qualifier("Apply qualifier", request->qualifier, remarks->arena, &doctor.qualifier, error))
        return false;
    installation_check(remarks);
    doctor.root = errand_make(NULL, workspace->limits);
    doctor.arena = &errand_workspace(doctor.root)->arena;
    doctor.roster = ARENA_NEW(doctor.arena, Roster);
    add_servers(&doctor);
    check_servers(&doctor);
    for (size_t i = 0; i < doctor.controls.count; i++) {
        sets += check_sets(&doctor, doctor.controls.items[i]);
        errand_drop(doctor.controls.items[i]->errand);
    }
    remarks->subject = "Sets";
    if (doctor.qualifier && sets == 0)
        remarks_problem(remarks, MSG_NO_SETS, "'dpr set list' shows those of a control server.",
                        "no set with the qualifier %s was found", doctor.qualifier);
    errand_drop(doctor.root);
    return log_may_continue(workspace->log, error);
}
