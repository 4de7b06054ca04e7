#include "engine/setup/fence.h"

#include "base/datetime.h"
#include "dialects/fence.h"

#define RETRY_PAUSE (200 * MILLISECOND)

enum {
    MAX_ATTEMPTS = 50
};

bool fence_install(Session *session, const NameList *tables, const Session *successor, Error *error)
{
    Arena arena = {0};
    const char *when = instant_text(&arena, clock_now() / SECOND * SECOND);
    bool ok = true;
    for (size_t i = 0; ok && i < tables->count; i++) {
        Table *table = NULL;
        const char *name = tables->items[i].name;
        const char *message = arena_format(
            &arena,
            "%s The table %s takes no writes since the cutover to %s at %s. 'dpr unfence' allows them again.",
            message_code(MSG_FENCED), name, successor->address.label, when);
        ok = session_describe(session, &tables->items[i], &arena, &table, error) &&
             (table->kind == TABLE_VIEW || table->kind == TABLE_EXTERNAL ||
              session->dialect->fence->install(session, table, message, error) ||
              FAIL_IN(error, "cannot fence the table %s", name));
    }
    arena_free(&arena);
    return ok;
}

bool fence_find(Session *session, const NameList *tables, Arena *arena, NameList *fenced, Error *error)
{
    TextList schemas = {0};
    NameList all = {0};
    *fenced = (NameList){0};
    for (size_t i = 0; session->dialect->fence && i < tables->count; i++) {
        const Name *table = &tables->items[i];
        if (texts_find(&schemas, table->schema) == NOT_FOUND) {
            texts_add(arena, &schemas, table->schema);
            if (!session->dialect->fence->list(session, table->schema, arena, &all, error))
                return false;
        }
        if (names_find(&all, table) != NOT_FOUND)
            *LIST_PUSH(arena, *fenced) = *table;
    }
    return true;
}

static bool remove_one(Session *session, const Name *table, Error *error)
{
    for (int attempt = 1;; attempt++) {
        if (session_begin(session, ACCESS_WRITE, error) &&
            session_end(session, session->dialect->fence->remove(session, table, error), error))
            return true;
        if (error->kind != ERROR_BUSY || attempt == MAX_ATTEMPTS)
            return FAIL_IN(error, "cannot lift the fence of %s", table->name);
        error_clear(error);
        log_pause(session->log, RETRY_PAUSE);
        if (!log_may_continue(session->log, error))
            return false;
    }
}

bool fence_remove(Session *session, const NameList *fenced, Error *error)
{
    for (size_t i = 0; i < fenced->count; i++)
        if (!remove_one(session, &fenced->items[i], error))
            return false;
    return true;
}
