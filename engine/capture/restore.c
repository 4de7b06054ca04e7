#include "engine/capture/restore.h"

#include "base/clock.h"
#include "engine/capture/shape.h"

#include <xxhash.h>

#define POLL_INTERVAL (100 * MILLISECOND)

/* How long a restore may make no progress before it counts as ended. */
#define SHORT_WAIT (2 * SECOND)
#define WAIT_FOR_TABLE (10 * SECOND)
#define WAIT_FOR_TRIGGERS MINUTE

/* What one look at the source has shown. */
typedef struct Observation {
    RestoreSigns signs;
    bool table_missing;
    uint64_t shapes;     /* a hash */
    const char *session; /* one that may be restoring; or NULL */
    uint64_t progress;   /* a hash of the last statements of those */
    bool busy;
} Observation;

static uint64_t add_to_hash(uint64_t hash, const char *text)
{
    const Value value = value_string(text ? text : "");
    return XXH3_64bits_withSeed(value.data, value.size, hash);
}

static bool read_signs(const RestoreWatch *watch, Arena *arena, RestoreSigns *signs, Error *error)
{
    const CaptureOps *capture = watch->source->dialect->capture;
    *signs = (RestoreSigns){0};
    return !capture->find_restore ||
           capture->find_restore(watch->source, watch->captures, watch->count, arena, signs, error);
}

/* A table whose triggers are found under another name was renamed, and is not missing. */
static bool observe(const RestoreWatch *watch, Arena *arena, Observation *seen, Error *error)
{
    Session *source = watch->source;
    const CaptureOps *capture = source->dialect->capture;
    const char **shapes = ARENA_ARRAY(arena, const char *, watch->count);
    *seen = (Observation){0};
    if (!shapes_read(source, watch->captures, watch->count, arena, shapes, error) ||
        !read_signs(watch, arena, &seen->signs, error))
        return false;
    for (size_t i = 0; i < watch->count; i++) {
        const Capture *each = &watch->captures[i];
        TriggerLocation location = {0};
        seen->shapes = add_to_hash(add_to_hash(seen->shapes, each->source.name), shapes[i]);
        if (shapes[i] && capture->find_restore)
            continue;
        if (!capture->locate(source, &each->changes, arena, &location, error))
            return false;
        if (!location.table.name)
            *(shapes[i] ? &seen->signs.triggers_missing : &seen->table_missing) = true;
    }
    return true;
}

/*
 * A client that has connected since the first look did not cause what was seen then. A restore program is the
 * exception, because it may work through one connection after another.
 */
static void weigh_sessions(const RestoreWatch *watch, const TextList *suspects, Observation *seen)
{
    for (size_t i = 0; i < seen->signs.sessions.count; i++) {
        const RestoreSession *each = &seen->signs.sessions.items[i];
        if (!each->is_restore_program && texts_find(suspects, each->name) == NOT_FOUND)
            continue;
        const bool busy = each->is_restore_program ||
                          (each->loading && (seen->signs.triggers_missing || watch->count == 0));
        seen->session = busy || !seen->session ? each->name : seen->session;
        seen->busy = seen->busy || busy;
        if (each->last_statement)
            seen->progress ^= add_to_hash(0, each->last_statement);
    }
}

static int64_t longest_pause(const RestoreWatch *watch, const Observation *seen)
{
    if (!seen->session)
        return watch->continuous && seen->signs.triggers_missing ? SHORT_WAIT : 0;
    if (seen->signs.triggers_missing)
        return WAIT_FOR_TRIGGERS;
    if (seen->table_missing || watch->count == 0)
        return WAIT_FOR_TABLE;
    return seen->progress != 0 ? SHORT_WAIT : 0;
}

/* `current` is NULL for a table that is gone. */
static bool restore_may_explain(const char *stored, const char *current)
{
    /* A new partition changes the triggers too. */
    return !current || (!shape_same_part(stored, current, SHAPE_TRIGGERS) &&
                        (shape_same_part(stored, current, SHAPE_PARTITIONS) ||
                         !shape_same_part(stored, current, SHAPE_COLUMNS)));
}

typedef struct Wait {
    Arena arena;
    TextList suspects; /* the sessions of the first look */
    uint64_t state;
    int64_t moved_at;
    int64_t busy_at;
    bool announced;
} Wait;

static bool goes_on(const RestoreWatch *watch, Wait *wait, Observation *seen)
{
    const int64_t now = clock_ticks();
    for (size_t i = 0; wait->moved_at == 0 && i < seen->signs.sessions.count; i++)
        texts_add(&wait->arena, &wait->suspects,
                  arena_text(&wait->arena, seen->signs.sessions.items[i].name));
    weigh_sessions(watch, &wait->suspects, seen);
    if (wait->moved_at == 0 || seen->busy || wait->state != (seen->shapes ^ seen->progress))
        wait->moved_at = now;
    wait->state = seen->shapes ^ seen->progress;
    wait->busy_at = seen->busy ? now : wait->busy_at;
    if (now - wait->moved_at >= longest_pause(watch, seen) &&
        (wait->busy_at == 0 || now - wait->busy_at >= SHORT_WAIT / 2))
        return false;
    if (seen->session && !wait->announced)
        log_notice(watch->source->log, MSG_RESTORING,
                   "%s seems to be restoring a dump into %s, so dpr waits.", seen->session,
                   watch->source->address.label);
    wait->announced = wait->announced || seen->session;
    return true;
}

static bool await_end(const RestoreWatch *watch, bool *waited, Error *error)
{
    Session *source = watch->source;
    Wait wait = {0};
    bool ok = true;
    *waited = false;
    for (bool waiting = !session_in_transaction(source); waiting;) {
        Arena arena = {0};
        Observation seen;
        ok = log_may_continue(source->log, error) && observe(watch, &arena, &seen, error);
        const bool is_known = ok && !*waited && watch->count > 0 && seen.shapes == source->settled_shapes;
        waiting = ok && !is_known && goes_on(watch, &wait, &seen);
        if (ok && !waiting && watch->count > 0)
            source->settled_shapes = seen.shapes;
        arena_free(&arena);
        *waited = *waited || waiting;
        log_pause(source->log, waiting ? POLL_INTERVAL : 0);
    }
    arena_free(&wait.arena);
    return ok;
}

bool restore_await_tables(const RestoreWatch *watch, const RegistrationExts *stored,
                          const char *const *shapes, bool *waited, Error *error)
{
    Arena arena = {0};
    Capture *suspect = ARENA_ARRAY(&arena, Capture, watch->count);
    RestoreWatch narrowed = {watch->source, suspect, 0, watch->continuous};
    for (size_t i = 0; i < watch->count; i++) {
        const Capture *capture = &watch->captures[i];
        const RegistrationExt *extension = extensions_find(stored, &capture->source);
        if (extension && capture->changes.name && restore_may_explain(extension->shape, shapes[i]))
            suspect[narrowed.count++] = *capture;
    }
    *waited = false;
    const bool ok = narrowed.count == 0 || await_end(&narrowed, waited, error);
    arena_free(&arena);
    return ok;
}

bool restore_await_database(Session *source, Error *error)
{
    bool waited = false;
    return await_end(&(RestoreWatch){.source = source}, &waited, error);
}

bool restore_is_running(Session *source, bool *running, Error *error)
{
    Arena arena = {0};
    RestoreSigns signs;
    const bool ok = read_signs(&(RestoreWatch){.source = source}, &arena, &signs, error);
    *running = false;
    for (size_t i = 0; i < signs.sessions.count; i++)
        *running = *running || signs.sessions.items[i].is_restore_program || signs.sessions.items[i].loading;
    arena_free(&arena);
    return ok;
}
