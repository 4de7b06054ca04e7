#include "engine/schema/ddl.h"

#include "base/clock.h"
#include "dialects/definitions.h"
#include "dialects/revision.h"

#define LOCK_PATIENCE (3 * SECOND)
#define LOCK_PAUSE (200 * MILLISECOND)

static const char *command_for(const DdlRunner *ddl, const TextList *statements)
{
    Arena *arena = ddl->arena;
    return arena_format(arena, "dpr sql %s %s", text_shell_word(arena, ddl->target->address.label),
                        text_shell_word(arena, texts_join(arena, statements, "; ")));
}

const char *ddl_command(const DdlRunner *ddl)
{
    return command_for(ddl, &ddl->statements);
}

bool ddl_list_step(Session *target, const Step *step, Arena *arena, TextList *prepared, TextList *statements,
                   Error *error)
{
    int64_t needless = 0;
    if (!step->sql || (step->unless && (!prepared || texts_find(prepared, step->unless) != NOT_FOUND)))
        return true;
    if (step->unless && !session_query_integer(target, &needless, error, "%s", step->unless))
        return false;
    if (step->unless)
        texts_add(arena, prepared, step->unless);
    if (!needless)
        texts_add(arena, statements, step->sql);
    return true;
}

static void add_all(Arena *arena, TextList *to, const TextList *statements)
{
    for (size_t i = 0; i < statements->count; i++)
        texts_add(arena, to, statements->items[i]);
}

static bool list_transaction(const DdlRunner *ddl, const StepList *steps, TextList *all, Error *error)
{
    TextList listed = {0};
    for (size_t i = 0; i < steps->count; i++)
        if (!ddl_list_step(ddl->target, &steps->items[i], ddl->arena, ddl->prepared, &listed, error))
            return false;
    const bool is_needed = listed.count > 1 && !ddl->target->dialect->ddl_commits;
    if (is_needed)
        texts_add(ddl->arena, all, "BEGIN");
    add_all(ddl->arena, all, &listed);
    if (is_needed)
        texts_add(ddl->arena, all, "COMMIT");
    return true;
}

static bool list_statements(const DdlRunner *ddl, const Revision *revision, TextList *all, Error *error)
{
    if (ddl->prepared && revision->script.count > 0) {
        add_all(ddl->arena, all, &revision->script);
        return true;
    }
    add_all(ddl->arena, all, &revision->before);
    if (!list_transaction(ddl, &revision->steps, all, error) ||
        !list_transaction(ddl, &revision->validation, all, error))
        return false;
    add_all(ddl->arena, all, &revision->after);
    return true;
}

/*
 * Steps that rebuild a table would undo what another process has altered since it was described, so this
 * checks that nothing was.
 */
static bool check_unaltered(const DdlRunner *ddl, const Table *table, Error *error)
{
    Table *now = NULL;
    if (!session_describe(ddl->target, &table->name, ddl->arena, &now, error))
        return false;
    bool same = now->columns.count == table->columns.count && now->indexes.count == table->indexes.count &&
                now->checks.count == table->checks.count;
    for (size_t i = 0; same && i < now->columns.count; i++)
        same = text_equal(now->columns.items[i].name, table->columns.items[i].name) &&
               !revision_changes(&table->columns.items[i], &now->columns.items[i]);
    if (!same) {
        error_set(error, MSG_TABLE_ALTERED, "someone else has just altered it");
        error->kind = ERROR_BUSY;
    }
    return same;
}

static bool run_each(Session *target, const TextList *statements, Error *error)
{
    for (size_t i = 0; i < statements->count; i++)
        if (!session_execute_intrusive(target, error, "%s", statements->items[i]))
            return false;
    return true;
}

/*
 * A step waits for its lock only briefly, so it is tried again, with pauses for the readers that have queued.
 * The more work a failure would undo, the longer that goes on.
 */
static bool take_step(Session *target, const Step *step, int64_t began, Error *error)
{
    const bool nests = session_in_transaction(target);
    const int64_t deadline = clock_ticks() + LOCK_PATIENCE + (clock_ticks() - began);
    while (!(nests ? session_begin(target, ACCESS_WRITE, error) &&
                         session_end(target, session_take_step(target, step, error), error)
                   : session_take_step(target, step, error))) {
        if (error->kind != ERROR_BUSY || clock_ticks() >= deadline)
            return false;
        error_clear(error);
        log_pause(target->log, LOCK_PAUSE);
        if (!log_may_continue(target->log, error))
            return false;
    }
    return true;
}

static bool run_steps(const DdlRunner *ddl, const Table *table, const Revision *revision,
                      const StepList *steps, Error *error)
{
    Session *target = ddl->target;
    const bool in_transaction = !target->dialect->ddl_commits;
    const int64_t began = clock_ticks();
    if (steps->count == 0)
        return true;
    if (in_transaction && !session_begin(target, ACCESS_WRITE, error))
        return false;
    bool ok = run_each(target, &revision->limits, error) && (!table || check_unaltered(ddl, table, error));
    for (size_t i = 0; ok && i < steps->count; i++)
        ok = take_step(target, &steps->items[i], began, error);
    return in_transaction ? session_end(target, ok, error) : ok;
}

/* If the undoing fails too, its error counts, so that the caller does not take the table for unchanged. */
static bool validate(const DdlRunner *ddl, const Revision *revision, Error *error)
{
    Error undoing = {0};
    if (run_steps(ddl, NULL, revision, &revision->validation, error))
        return true;
    if (!run_steps(ddl, NULL, revision, &revision->undo, &undoing))
        error_move(error, &undoing);
    return false;
}

static bool run_revision(DdlRunner *ddl, const Name *name, const Table *table, const Revision *revision,
                         Error *error)
{
    Session *target = ddl->target;
    TextList statements = {0};
    if (!list_statements(ddl, revision, &statements, error))
        return false;
    add_all(ddl->arena, &ddl->statements, &statements);
    if (ddl->collect_only || statements.count == 0)
        return true;
    if (target->dry_run)
        return run_each(target, &statements, error);

    Error later = {0};
    bool ok = run_each(target, &revision->before, error) &&
              run_steps(ddl, table, revision, &revision->steps, error) && validate(ddl, revision, error);
    ok = run_each(target, &revision->after, ok ? error : &later) && ok;
    error_clear(&later);
    if (ok || error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED)
        return ok;
    error->id = MSG_TARGET_NOT_ALTERED;
    error_prefix(error, "the table %s could not be altered to follow its source",
                 session_show(target, name, ddl->arena));
    return error->kind != ERROR_BUSY &&
           FAIL_ADVISING(error, "Mend that, and as its owner run: %s", command_for(ddl, &statements));
}

bool ddl_revise(DdlRunner *ddl, const Table *table, const Table *revised, Error *error)
{
    Session *target = ddl->target;
    Revision revision = {0};
    return target->dialect->schema->revise(target, table, revised, ddl->arena, &revision, error) &&
           run_revision(ddl, &table->name, table, &revision, error);
}

bool ddl_run(DdlRunner *ddl, const Name *table, const char *sql, Error *error)
{
    Revision revision = {0};
    revision_add_step(&revision, sql, ddl->arena);
    return run_revision(ddl, table, NULL, &revision, error);
}

bool ddl_drop_foreign_keys(DdlRunner *ddl, const Name *child, const Name *parent, const TextList *columns,
                           Error *error)
{
    Session *target = ddl->target;
    Arena *arena = ddl->arena;
    Table *table = NULL;
    TextList dropped = {0};
    if (!session_describe(target, child, arena, &table, error))
        return false;
    Table *revised = revision_start(table, arena);
    for (size_t i = revised->foreign_keys.count; i-- > 0;) {
        const ForeignKey *key = &revised->foreign_keys.items[i];
        if (!name_equal(&key->parent, parent) ||
            (columns &&
             !text_equal(texts_join(arena, columns, "\n"), texts_join(arena, &key->parent_columns, "\n"))))
            continue;
        texts_add(arena, &dropped, definition_show_foreign_key(key, arena));
        revision_drop_foreign_key(revised, i);
    }
    if (!ddl_revise(ddl, table, revised, error))
        return false;
    for (size_t i = 0; !ddl->collect_only && !target->dry_run && i < dropped.count; i++)
        log_notice(target->log, MSG_SCHEMA_FOLLOWED, "%s no longer has %s, which could not be kept true.",
                   session_show(target, child, arena), dropped.items[i]);
    return true;
}
