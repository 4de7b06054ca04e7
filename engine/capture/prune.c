#include "engine/capture/prune.h"

#include "base/clock.h"
#include "base/keymap.h"
#include "catalog/units.h"
#include "engine/capture/sequencer.h"

/* Where pruning holds up all other writers, it commits after about this long, and begins again. */
#define LONGEST_SLICE (100 * MILLISECOND)

enum {
    FIRST_STEP_CHANGES = 64
};

typedef struct PruneState {
    const Pass *head;
    Registrations registrations;
    PruneControls prune_controls;
    Subscribers subscribers;
    int64_t deadline; /* of this slice, by clock_ticks() */
    bool is_unfinished;
    int64_t expired; /* the units up to here are past the retention limit */
} PruneState;

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool read_needs(Session *source, Arena *arena, PruneState *state, Error *error)
{
    int64_t first_kept = 0;
    int64_t retention = 0;
    if (!session_query_integer(source, &retention, error, "SELECT min(RETENTION_LIMIT) FROM %C",
                               PARAMETER_TABLE))
        return false;
    /* An operator may have left it out, or disabled the limit with any large number. */
    retention = retention <= 0 ? DEFAULT_RETENTION_MINUTES : smaller(retention, clock_now() / MINUTE);
    if (!pass_read_head(source, arena, &state->head, error) ||
        !registrations_read(source, arena, &state->registrations, error) ||
        !prune_controls_read(source, NULL, arena, &state->prune_controls, error) ||
        !subscribers_read(source, NULL, arena, &state->subscribers, error) ||
        !units_find_first_since(source, clock_now() - retention * MINUTE, &first_kept, error))
        return false;
    /*
     * A refresh takes a synchpoint and makes no unit, so the synchpoint before the first kept unit need not
     * be old.
     */
    return session_query_integer(source, &state->expired, error,
                                 "SELECT max(IBMSNAP_COMMITSEQ) FROM %C WHERE IBMSNAP_COMMITSEQ < %q",
                                 UNITS_TABLE, first_kept > 0 ? first_kept : INT64_MAX);
}

/* A CCD has its own synchpoints, which say nothing about this server's passes. */
static bool uses_passes(const PruneState *state, const PruneControl *prune_control)
{
    const Registration *registration = registrations_find(&state->registrations, &prune_control->source);
    return registration && registration->structure != STRUCTURE_CCD;
}

/* A member that was never loaded needs nothing. One that waits for its start will get the head or later. */
static int64_t position_of(const PruneState *state, const PruneControl *prune_control)
{
    if (prune_control->synchpoint == NO_NUMBER || prune_control->synchpoint == 0 ||
        !uses_passes(state, prune_control))
        return INT64_MAX;
    for (size_t i = 0; prune_control->joined && i < state->subscribers.count; i++) {
        const Subscriber *subscriber = &state->subscribers.items[i];
        if (set_key_equal(&subscriber->set, &prune_control->set) &&
            subscriber->synchpoint > prune_control->synchpoint)
            return subscriber->synchpoint;
    }
    return prune_control->synchpoint;
}

/*
 * The retention limit discards only what a refresh can bring back. A target that is a user table is a
 * replica's master.
 */
static bool may_expire(const PruneControl *prune_control)
{
    return prune_control->target_structure != STRUCTURE_USER_TABLE &&
           prune_control->target_structure != STRUCTURE_CCD &&
           prune_control->target_structure != STRUCTURE_CHANGE_AGGREGATE;
}

static int64_t needed_after(const PruneState *state, const Registration *registration)
{
    int64_t floor = state->head->synchpoint;
    for (size_t i = 0; i < state->prune_controls.count; i++) {
        const PruneControl *prune_control = &state->prune_controls.items[i];
        if (!name_equal(&prune_control->source, &registration->source) ||
            prune_control->target_structure == STRUCTURE_BASE_AGGREGATE ||
            (registration->ccd.name && prune_control->reads_ccd))
            continue;
        const int64_t position = position_of(state, prune_control);
        floor = smaller(floor,
                        may_expire(prune_control) && position < state->expired ? state->expired : position);
    }
    return floor;
}

/* How far the change table can be pruned, or 0 where that would remove nothing. */
static int64_t prunable(const PruneState *state, const Registration *registration)
{
    const int64_t through = smaller(needed_after(state, registration), registration->new_synchpoint);
    return registration->changes.name && through > registration->old_synchpoint ? through : 0;
}

/* Each set's own pass is kept, because its token tells the set that the source has not been restored. */
static int64_t oldest_needed_pass(const PruneState *state)
{
    int64_t oldest = state->head->synchpoint;
    for (size_t i = 0; i < state->prune_controls.count; i++) {
        const PruneControl *prune_control = &state->prune_controls.items[i];
        oldest = smaller(oldest, position_of(state, prune_control));
        for (size_t s = 0; s < state->subscribers.count && uses_passes(state, prune_control); s++) {
            const Subscriber *subscriber = &state->subscribers.items[s];
            if (subscriber->synchpoint > 0 && set_key_equal(&subscriber->set, &prune_control->set))
                oldest = smaller(oldest, subscriber->synchpoint);
        }
    }
    return oldest;
}

/* Rows may be of any size, so the steps start small. `through` becomes how far they have come. */
static bool prune_in_steps(Session *source, const PruneState *state, const Name *changes, int64_t *through,
                           Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    for (int64_t count = FIRST_STEP_CHANGES;; count *= 2) {
        int64_t end = 0;
        if (capture->counter && !capture->counter->find_nth_change(source, changes, count, &end, error))
            return false;
        end = end > 0 ? smaller(end, *through) : *through;
        if (!capture->prune(source, changes, end, state->head->horizon, error))
            return false;
        if (end == *through || clock_ticks() > state->deadline) {
            *through = end;
            return true;
        }
    }
}

static bool prune_table(Session *source, PruneState *state, const Registration *registration, int64_t through,
                        Error *error)
{
    bool exists = false;
    int64_t reached = through;
    if (!source->dialect->schema->exists(source, &registration->changes, &exists, error) ||
        (exists && !prune_in_steps(source, state, &registration->changes, &reached, error)))
        return false;
    state->is_unfinished = reached < through || clock_ticks() > state->deadline;
    return registration_set_oldest(source, &registration->source, reached, error);
}

/* Units are deleted only with all their changes, because changes are found through them. */
static bool prune(Session *source, PruneState *state, Error *error)
{
    int64_t units_through = state->head->synchpoint;
    state->deadline = source->dialect->capture->counter ? clock_ticks() + LONGEST_SLICE : INT64_MAX;
    for (size_t i = 0; i < state->registrations.count; i++) {
        const Registration *registration = &state->registrations.items[i];
        const int64_t through = prunable(state, registration);
        if (through > 0 && !prune_table(source, state, registration, through, error))
            return false;
        if (state->is_unfinished)
            return true;
        const int64_t floor = needed_after(state, registration);
        if (floor < registration->new_synchpoint)
            units_through = smaller(units_through, floor);
    }
    return units_delete_through(source, units_through, error) &&
           passes_delete_before(source, oldest_needed_pass(state), error) &&
           (oldest_needed_pass(state) >= units_through ||
            passes_thin_before(source, smaller(state->expired, units_through), error));
}

static bool has_work(const PruneState *state)
{
    for (size_t i = 0; state->head && i < state->registrations.count; i++)
        if (prunable(state, &state->registrations.items[i]) > 0)
            return true;
    return false;
}

static int64_t holders_mark(const Session *source)
{
    const Value database = value_string(source->database);
    return (int64_t)(digest_of(database.data, database.size, 0).low >> 1);
}

/* A pooled session shows its marks only while it is in a transaction. */
bool prune_hold(Session *holder, Error *error)
{
    return holder->dialect->mark_session(holder, holders_mark(holder), error) &&
           (!holder->pooled || session_begin(holder, ACCESS_WRITE, error));
}

bool prune_is_held(Session *source, bool *is_held, Error *error)
{
    *is_held = false;
    return !source->dialect->is_marked ||
           source->dialect->is_marked(source, holders_mark(source), is_held, error);
}

bool prune_changes(Session *source, Error *error)
{
    Arena arena = {0};
    PruneState state = {0};
    bool is_held = false;
    bool ok = read_needs(source, &arena, &state, error) &&
              (!has_work(&state) || prune_is_held(source, &is_held, error));
    /* A refresh records its position under the same lock, so the second read misses no reader. */
    for (bool more = ok && !is_held && has_work(&state); more; more = ok && state.is_unfinished) {
        arena_reset(&arena);
        state = (PruneState){0};
        ok = log_may_continue(source->log, error) && sequencer_begin(source, error) &&
             session_end(source,
                         read_needs(source, &arena, &state, error) &&
                             (!state.head || prune(source, &state, error)),
                         error);
    }
    arena_free(&arena);
    return ok || FAIL_IN(error, "pruning");
}
