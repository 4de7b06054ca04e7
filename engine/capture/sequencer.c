#include "engine/capture/sequencer.h"

#include "base/clock.h"
#include "catalog/units.h"
#include "dialects/changes.h"
#include "engine/capture/restore.h"

enum {
    TOKEN_DIGITS = 16
};

/* The source as it is now, beside its last pass. */
typedef struct SequencerView {
    const Pass *head;
    const char *horizon;
    const char *incarnation;
    NameList tables; /* the change tables that were checked */
    NameList changed;
} SequencerView;

bool sequencer_begin(Session *source, Error *error)
{
    if (!session_begin(source, ACCESS_WRITE, error))
        return false;
    Arena arena = {0};
    const Table lock = {.name = session_control_name(source, LOCK_TABLE, &arena)};
    const bool locked = session_lock(source, &lock, LOCK_TO_SEQUENCE, error);
    arena_free(&arena);
    if (!locked)
        session_rollback(source);
    return locked;
}

/* The last pass is read first, so that the reader's snapshot is never older than it. */
static bool read_view(Session *source, Session *reader, Arena *arena, SequencerView *view, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    Rows now;
    *view = (SequencerView){0};
    if (!pass_read_head(source, arena, &view->head, error) ||
        !session_query(reader, arena, &now, error, "SELECT (%s), (%s) FROM %C", capture->horizon,
                       changes_incarnation(reader), SERVER_TABLE))
        return false;
    view->horizon = now.count > 0 ? rows_text(&now, 0, 0) : NULL;
    view->incarnation = now.count > 0 ? rows_text(&now, 0, 1) : NULL;
    if (view->horizon)
        return true;
    if (now.count == 0)
        return FAIL(error, MSG_DAMAGED_CONTROL, "%s: %s has lost its row", source->address.label,
                    SERVER_TABLE);
    error_set(error, MSG_DAMAGED_CONTROL,
              "%s: %s has lost its row, or its INTENTSEQ does not follow the last HORIZON of %s",
              source->address.label, COUNTER_TABLE, PASS_TABLE);
    return FAIL_ADVISING(
        error, "Mend it with 'dpr sql', and then run 'dpr set refresh' for each set of this source.");
}

static bool was_restored(const SequencerView *view)
{
    return view->head && !text_equal(view->head->incarnation, view->incarnation);
}

static bool list_change_tables(Session *source, bool only_existing, Arena *arena, NameList *tables,
                               Error *error)
{
    Registrations all;
    *tables = (NameList){0};
    if (!registrations_read(source, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        bool exists = all.items[i].changes.name != NULL;
        if (exists && only_existing &&
            !source->dialect->schema->exists(source, &all.items[i].changes, &exists, error))
            return false;
        if (exists)
            *LIST_PUSH(arena, *tables) = all.items[i].changes;
    }
    return true;
}

/* A change table that someone has dropped is a gap for its own members, and must not stop the others. */
static bool find_changed(Session *source, SequencerView *view, Arena *arena, Error *error)
{
    if (!view->head || text_equal(view->head->horizon, view->horizon))
        return true;
    const Horizons horizons = {view->head->horizon, view->horizon};
    const bool nested = session_in_transaction(source);
    NameList *tables = &view->tables;
    if (!list_change_tables(source, false, arena, tables, error) ||
        (nested && !session_begin(source, ACCESS_WRITE, error)))
        return false;
    const bool found = changes_find(source, tables, horizons, arena, &view->changed, error);
    if (nested ? session_end(source, found, error) : found)
        return true;
    return error->kind == ERROR_NO_TABLE && list_change_tables(source, true, arena, tables, error) &&
           changes_find(source, tables, horizons, arena, &view->changed, error);
}

static bool add_pass(Session *source, SequencerView *view, int64_t steps, const char *horizon, Arena *arena,
                     Error *error)
{
    Pass *pass = ARENA_NEW(arena, Pass);
    *pass = (Pass){.synchpoint = (view->head ? view->head->synchpoint : 0) + steps,
                   .synchtime = clock_now(),
                   .token = text_random(arena, TOKEN_DIGITS),
                   .horizon = horizon,
                   .incarnation = view->incarnation};
    view->head = pass;
    return pass_add(source, pass, &view->changed, error);
}

/* After a restore from a dump, the stored transaction numbers are those of another server, and mean nothing.
 */
static bool cold_start(Session *source, SequencerView *view, Arena *arena, Error *error)
{
    Registrations all;
    NameList tables;
    if (!registrations_read(source, arena, &all, error) ||
        !list_change_tables(source, true, arena, &tables, error) || !units_clear_rejections(source, error) ||
        !units_delete_through(source, INT64_MAX, error) || !passes_delete_before(source, INT64_MAX, error) ||
        !add_pass(source, view, 1, view->horizon, arena, error))
        return false;
    for (size_t i = 0; i < tables.count; i++)
        if (!session_execute(source, error, "DELETE FROM %T WHERE " IS_CHANGE, &tables.items[i]))
            return false;
    for (size_t i = 0; i < all.count; i++)
        if (!registration_set_oldest(source, &all.items[i].source, view->head->synchpoint, error))
            return false;
    return true;
}

static bool number_units(Session *source, Session *reader, SequencerView *view, Arena *arena, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    int64_t units = 1;
    if (!find_changed(source, view, arena, error))
        return false;
    if (!view->head || view->changed.count == 0)
        return true;
    const int64_t head = view->head->synchpoint;
    return (capture->transactions == TRANSACTIONS_UNKNOWN
                ? capture->gather_unit(source, reader, &view->tables, head + 1, arena, &view->changed, error)
                : changes_number(source, &view->changed, (Horizons){view->head->horizon, view->horizon}, head,
                                 &units, error)) &&
           (view->changed.count == 0 || add_pass(source, view, units, view->horizon, arena, error));
}

bool sequencer_pass_for(Session *source, Session *reader, Arena *arena, const Pass **head, Error *error)
{
    SequencerView view;
    if (!read_view(source, reader, arena, &view, error) ||
        !(was_restored(&view) ? cold_start(source, &view, arena, error)
                              : number_units(source, reader, &view, arena, error)))
        return false;
    *head = view.head;
    return !*head || prune_controls_start_waiting(source, *head, error);
}

bool sequencer_pass(Session *source, Arena *arena, const Pass **head, Error *error)
{
    SequencerView view;
    int64_t waiting = 0;
    if (!read_view(source, source, arena, &view, error) ||
        !prune_controls_count_waiting(source, &waiting, error) ||
        (!was_restored(&view) && !find_changed(source, &view, arena, error)))
        return false;
    *head = view.head;
    if (!was_restored(&view) && view.changed.count == 0 && waiting == 0)
        return true;
    return (!was_restored(&view) || restore_await_database(source, error)) &&
           sequencer_begin(source, error) &&
           session_end(source, sequencer_pass_for(source, source, arena, head, error), error);
}

bool sequencer_mark(Session *source, Arena *arena, const Pass **head, Error *error)
{
    SequencerView view;
    if (!read_view(source, source, arena, &view, error))
        return false;
    const bool ok =
        was_restored(&view)
            ? cold_start(source, &view, arena, error)
            : add_pass(source, &view, 1, view.head ? view.head->horizon : view.horizon, arena, error);
    *head = view.head;
    return ok;
}
