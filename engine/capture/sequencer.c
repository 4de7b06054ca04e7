#include "engine/capture/sequencer.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "catalog/server.h"
#include "catalog/units.h"
#include "dialects/changes.h"
#include "engine/capture/restore.h"

#include <inttypes.h>
#include <string.h>

enum {
    TOKEN_DIGITS = 16
};

/* Where changes are counted, a pass's token goes on with this and the identity of the pass's last change. */
#define LAST_CHANGE_SEPARATOR '/'

/* The source as it is now, beside its last pass. */
typedef struct SequencerView {
    const Pass *head;
    const char *horizon;
    const char *incarnation;
    NameList tables; /* the change tables that were checked */
    NameList changed;
} SequencerView;

/* The release that wrote format 1 numbers units in another way, and is kept out by the newer format. */
static bool upgrade_to_count(Session *source, Error *error)
{
    return !source->dialect->capture || !source->dialect->capture->counter || catalog_upgrade(source, error);
}

bool sequencer_begin(Session *source, Error *error)
{
    if (!upgrade_to_count(source, error) || !session_begin(source, ACCESS_WRITE, error))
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
        (nested && !session_begin(source, ACCESS_READ, error)))
        return false;
    const bool found = changes_find(source, tables, horizons, arena, &view->changed, error);
    if (nested ? session_end(source, found, error) : found)
        return true;
    return error->kind == ERROR_NO_TABLE && list_change_tables(source, true, arena, tables, error) &&
           changes_find(source, tables, horizons, arena, &view->changed, error);
}

/* `time` becomes NO_NUMBER where the change is gone. */
static bool read_change_time(Session *source, const Name *changes, int64_t number, int64_t *time,
                             Error *error)
{
    Arena arena = {0};
    const char *text = NULL;
    bool exists = false;
    const bool ok =
        source->dialect->schema->exists(source, changes, &exists, error) &&
        (!exists ||
         session_query_text(source, &arena, &text, error, "SELECT %s FROM %T WHERE IBMSNAP_INTENTSEQ = %q",
                            store_as_text(source, "IBMSNAP_LOGMARKER", &arena), changes, number));
    if (!text || !instant_parse(text, time))
        *time = NO_NUMBER;
    arena_free(&arena);
    return ok;
}

/* The end of the token for a pass that ends at this change. It is empty where none of the tables has it. */
static bool identify_change(Session *source, const NameList *tables, int64_t number, Arena *arena,
                            const char **identity, Error *error)
{
    int64_t time = NO_NUMBER;
    for (size_t i = 0; time == NO_NUMBER && i < tables->count; i++)
        if (!read_change_time(source, &tables->items[i], number, &time, error))
            return false;
    *identity = time == NO_NUMBER
                    ? ""
                    : arena_format(arena, "%c%" PRId64 "@%" PRId64, LAST_CHANGE_SEPARATOR, number, time);
    return true;
}

static bool add_pass(Session *source, SequencerView *view, int64_t steps, const char *horizon, Arena *arena,
                     Error *error)
{
    const char *last_change = "";
    if (changes_are_counted(source) && view->head && !text_equal(view->head->horizon, horizon) &&
        !identify_change(source, &view->changed, changes_horizon_number(horizon), arena, &last_change, error))
        return false;
    Pass *pass = ARENA_NEW(arena, Pass);
    *pass = (Pass){.synchpoint = (view->head ? view->head->synchpoint : 0) + steps,
                   .synchtime = clock_now(),
                   .token = arena_format(arena, "%s%s", text_random(arena, TOKEN_DIGITS), last_change),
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

/* Where changes are counted, those of a dropped change table have taken their synchpoints too. */
static bool has_new_units(const Session *source, const SequencerView *view)
{
    return view->changed.count > 0 ||
           (view->head && changes_are_counted(source) && !text_equal(view->head->horizon, view->horizon));
}

/*
 * A load's reader goes on for long, and must not keep its locks on the change tables of tables that it does
 * not read. Rolling back to a savepoint frees them, and leaves the snapshot that it has taken before.
 */
static bool gather_unit(Session *source, Session *reader, SequencerView *view, Arena *arena, Error *error)
{
    if (reader != source && !session_begin(reader, ACCESS_READ, error))
        return false;
    const bool ok = source->dialect->capture->gather_unit(
        source, reader, &view->tables, view->head->synchpoint + 1, arena, &view->changed, error);
    if (reader != source)
        session_rollback(reader);
    return ok;
}

static bool number_units(Session *source, Session *reader, SequencerView *view, Arena *arena, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    int64_t units = 1;
    if (!upgrade_to_count(source, error) || !find_changed(source, view, arena, error))
        return false;
    if (!view->head || !has_new_units(source, view))
        return true;
    const int64_t head = view->head->synchpoint;
    return (capture->transactions == TRANSACTIONS_UNKNOWN
                ? gather_unit(source, reader, view, arena, error)
                : changes_number(source, &view->changed, (Horizons){view->head->horizon, view->horizon}, head,
                                 &units, error)) &&
           (!has_new_units(source, view) || add_pass(source, view, units, view->horizon, arena, error));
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
    if (!was_restored(&view) && !has_new_units(source, &view) && waiting == 0)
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
            : (!source->dialect->capture->counter || number_units(source, source, &view, arena, error)) &&
                  add_pass(source, &view, 1, view.head ? view.head->horizon : view.horizon, arena, error);
    *head = view.head;
    return ok;
}

/* ---- Synchpoints that no pass has stored ---- */

bool sequencer_prepare_preview(Session *source, Error *error)
{
    Arena arena = {0};
    SequencerView view;
    int64_t waiting = 0;
    const bool ok =
        upgrade_to_count(source, error) && read_view(source, source, &arena, &view, error) &&
        prune_controls_count_waiting(source, &waiting, error) &&
        ((waiting == 0 && !was_restored(&view)) || sequencer_pass(source, &arena, &view.head, error));
    arena_free(&arena);
    return ok;
}

static int64_t number_at(const Pass *head, int64_t synchpoint)
{
    return changes_horizon_number(head->horizon) + (synchpoint - head->synchpoint);
}

static int64_t synchpoint_at(const Pass *head, int64_t number)
{
    return head->synchpoint + (number - changes_horizon_number(head->horizon));
}

const char *sequencer_horizon_after(const Session *source, const Pass *head, int64_t synchpoint, Arena *arena)
{
    return changes_are_counted(source) && synchpoint > head->synchpoint
               ? arena_format(arena, "%" PRId64, number_at(head, synchpoint))
               : head->horizon;
}

int64_t sequencer_newest(const Session *source, const Pass *head, const char *horizon)
{
    return changes_are_counted(source) ? synchpoint_at(head, changes_horizon_number(horizon))
                                       : head->synchpoint;
}

bool sequencer_preview(Session *session, Registrations *all, Arena *arena, const Pass **head, int64_t *newest,
                       Error *error)
{
    SequencerView view;
    if (!read_view(session, session, arena, &view, error) || !find_changed(session, &view, arena, error))
        return false;
    *head = view.head;
    *newest = view.head ? sequencer_newest(session, view.head, view.horizon) : 0;
    for (size_t i = 0; view.head && i < all->count; i++) {
        Registration *registration = &all->items[i];
        int64_t last = 0;
        if (!registration->changes.name || names_find(&view.changed, &registration->changes) == NOT_FOUND)
            continue;
        if (!session_query_integer(session, &last, error,
                                   "SELECT max(IBMSNAP_INTENTSEQ) FROM %T WHERE IBMSNAP_INTENTSEQ <= %q",
                                   &registration->changes, changes_horizon_number(view.horizon)))
            return false;
        registration->new_synchpoint = synchpoint_at(view.head, last);
    }
    return true;
}

/*
 * A source that is restored to between the head and this change keeps the head's token. So the mark also
 * names the change table, and the change is recognised by its time.
 */
bool sequencer_locate_change(Session *source, const Pass *head, const Name *changes, int64_t synchpoint,
                             Arena *arena, ProgressRow *progress, Error *error)
{
    int64_t time = NO_NUMBER;
    if (!read_change_time(source, changes, number_at(head, synchpoint), &time, error))
        return false;
    if (time == NO_NUMBER)
        return true;
    progress->synchpoint = synchpoint;
    progress->synchtime = time;
    progress->mark = (SourceMark){head->incarnation, head->synchpoint,
                                  arena_format(arena, "%s %s", head->token, changes->name)};
    return true;
}

/* A change that pruning or new triggers have discarded says nothing either way. */
static bool has_change(Session *source, const Pass *pass, const char *table, const ProgressRow *progress,
                       Arena *arena, bool *has, Error *error)
{
    Registrations all;
    int64_t time = NO_NUMBER;
    if (!registrations_read(source, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        const Registration *registration = &all.items[i];
        bool exists = false;
        if (!text_equal(registration->changes.name, table) ||
            registration->old_synchpoint >= progress->synchpoint)
            continue;
        if (!source->dialect->schema->exists(source, &registration->changes, &exists, error) ||
            !read_change_time(source, &registration->changes, number_at(pass, progress->synchpoint), &time,
                              error))
            return false;
        *has = !exists || time == progress->synchtime;
    }
    return true;
}

static bool is_acknowledged(Session *source, const ProgressRow *progress, Arena *arena, bool *is,
                            Error *error)
{
    Subscribers own;
    if (!subscribers_read(source, &progress->set, arena, &own, error))
        return false;
    *is = own.count > 0 && own.items[0].synchpoint == progress->synchpoint &&
          own.items[0].synchtime == progress->synchtime;
    return true;
}

static bool has_previewed(Session *source, const ProgressRow *progress, const char *table, Arena *arena,
                          bool *has, Error *error)
{
    const Pass *pass = NULL;
    if (!pass_read_containing(source, progress->mark.pass, arena, &pass, error))
        return false;
    *has = pass && text_equal(progress->mark.token, arena_format(arena, "%s %s", pass->token, table));
    return !*has || has_change(source, pass, table, progress, arena, has, error);
}

/* A copy of the source that was made just before a pass was stored lacks that pass, but has its changes. */
static bool has_changes_of_pass(Session *source, const SourceMark *mark, const char *last_change,
                                Arena *arena, bool *has, Error *error)
{
    const Pass *pass = NULL;
    const char *found = NULL;
    NameList tables;
    if (!pass_read_containing(source, mark->pass, arena, &pass, error) ||
        (!pass && !pass_read_head(source, arena, &pass, error)))
        return false;
    *has = pass && pass->synchpoint == mark->pass &&
           text_equal(strchr(pass->token, LAST_CHANGE_SEPARATOR), last_change);
    if (*has || !pass)
        return true;
    if (!list_change_tables(source, false, arena, &tables, error) ||
        !identify_change(source, &tables, number_at(pass, mark->pass), arena, &found, error))
        return false;
    *has = text_equal(found, last_change);
    return true;
}

/* Once the set has acknowledged its synchpoint, the change and the pass before it may be pruned. */
static bool has_history_by_change(Session *source, const ProgressRow *progress, Arena *arena, bool *has,
                                  Error *error)
{
    const char *token = progress->mark.token;
    const char *space = strchr(token, ' ');
    return is_acknowledged(source, progress, arena, has, error) &&
           (*has || (space ? has_previewed(source, progress, space + 1, arena, has, error)
                           : has_changes_of_pass(source, &progress->mark,
                                                 strchr(token, LAST_CHANGE_SEPARATOR), arena, has, error)));
}

bool sequencer_has_history(Session *source, const ProgressRow *progress, Arena *arena, bool *has,
                           Error *error)
{
    const char *token = progress->mark.token;
    const Pass *pass = NULL;
    if (!pass_read_containing(source, progress->mark.pass, arena, &pass, error))
        return false;
    *has = pass && text_equal(pass->token, token);
    if (*has || !token || !changes_are_counted(source) ||
        (!strchr(token, ' ') && !strchr(token, LAST_CHANGE_SEPARATOR)))
        return true;
    return session_begin(source, ACCESS_READ, error) &&
           session_end(source, has_history_by_change(source, progress, arena, has, error), error);
}
