#include "engine/apply/goal.h"

#include "engine/capture/registration_options.h"

void goal_set(Cycle *cycle)
{
    const Registration *slowest = NULL;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if ((cycle->external || state->plan->ccd.table) &&
            (!slowest || state->origin.registration->synchpoint < slowest->synchpoint))
            slowest = state->origin.registration;
    }
    cycle->goal = slowest ? slowest->synchpoint : cycle->head->synchpoint;
    if (cycle->external && slowest) {
        Pass *head = ARENA_NEW(&cycle->arena, Pass);
        *head = (Pass){.synchpoint = slowest->synchpoint, .synchtime = slowest->synchtime};
        cycle->head = head;
    }
}

bool goal_view_has_changed(const MemberState *state, const Registrations *all)
{
    Arena arena = {0};
    const NameList tables = registration_base_tables(state->origin.extension, &arena);
    bool changed = tables.count == 0 || state->origin.registration->old_synchpoint > state->from;
    for (size_t i = 0; i < tables.count; i++) {
        const Registration *table = registrations_find(all, &tables.items[i]);
        changed =
            changed || !table || table->new_synchpoint > state->from || table->old_synchpoint > state->from;
    }
    arena_free(&arena);
    return changed;
}

bool goal_read_registrations(Cycle *cycle, Session *session, Error *error)
{
    Registrations all;
    if (!registrations_read(session, &cycle->arena, &all, error))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        const Registration *now = registrations_find(&all, &state->member->source);
        state->origin.registration = now ? now : state->origin.registration;
        if (registered_kind(state->origin) == SOURCE_VIEW && !state->refresh &&
            goal_view_has_changed(state, &all))
            state->recompute = true;
    }
    return true;
}

static bool fail_moved(Error *error)
{
    error_set(error, MSG_SQL, "a CCD that the set reads was reset while the cycle started");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

bool goal_update(Cycle *cycle, Session *session, Error *error)
{
    const int64_t before = cycle->goal;
    if (!goal_read_registrations(cycle, session, error))
        return false;
    goal_set(cycle);
    return cycle->goal >= before || fail_moved(error);
}

bool goal_find_pass(Cycle *cycle, int64_t synchpoint, const Pass **pass, Error *error)
{
    *pass = cycle->head;
    return cycle->external || synchpoint == cycle->head->synchpoint ||
           (pass_read_containing(cycle->subscription->source, synchpoint, &cycle->arena, pass, error) &&
            (*pass || fail_moved(error)));
}
