#include "engine/schema/surgeon.h"

#include "dialects/definitions.h"

static const char *command_for(const Surgeon *surgeon, const TextList *statements)
{
    Arena *arena = surgeon->arena;
    return arena_format(arena, "dpr sql %s %s", text_shell_word(arena, surgeon->target->address.label),
                        text_shell_word(arena, texts_join(arena, statements, "; ")));
}

const char *surgeon_command(const Surgeon *surgeon)
{
    return command_for(surgeon, &surgeon->statements);
}

static TextList list_statements(const Surgeon *surgeon, const Revision *revision)
{
    Arena *arena = surgeon->arena;
    const bool as_one = revision->steps.count > 1 && !surgeon->target->dialect->ddl_commits;
    TextList all = {0};
    for (size_t i = 0; i < revision->before.count; i++)
        texts_add(arena, &all, revision->before.items[i]);
    if (as_one)
        texts_add(arena, &all, "BEGIN");
    for (size_t i = 0; i < revision->steps.count; i++)
        if (!revision->steps.items[i].unless)
            texts_add(arena, &all, revision->steps.items[i].sql);
    if (as_one)
        texts_add(arena, &all, "COMMIT");
    return all;
}

/* Steps that build a table anew would undo what a rival has done since it was described. */
static bool check_unaltered(const Surgeon *surgeon, const Table *table, Error *error)
{
    Table *now = NULL;
    if (!session_describe(surgeon->target, &table->name, surgeon->arena, &now, error))
        return false;
    bool same = now->columns.count == table->columns.count;
    for (size_t i = 0; same && i < now->columns.count; i++)
        same = text_equal(now->columns.items[i].name, table->columns.items[i].name) &&
               !revision_changes(&table->columns.items[i], &now->columns.items[i]);
    if (!same) {
        error_set(error, MSG_SQL, "someone else has just altered it");
        error->kind = ERROR_BUSY;
    }
    return same;
}

static bool take_steps(const Surgeon *surgeon, const Table *table, const StepList *steps, Error *error)
{
    Session *target = surgeon->target;
    const bool in_transaction = !target->dialect->ddl_commits;
    if (in_transaction && !session_begin(target, ACCESS_WRITE, error))
        return false;
    bool ok = !table || check_unaltered(surgeon, table, error);
    for (size_t i = 0; ok && i < steps->count; i++)
        ok = session_take_step(target, &steps->items[i], error);
    return in_transaction ? session_end(target, ok, error) : ok;
}

static bool run_each(Session *target, const TextList *statements, Error *error)
{
    for (size_t i = 0; i < statements->count; i++)
        if (!session_execute_intrusive(target, error, "%s", statements->items[i]))
            return false;
    return true;
}

static bool operate(Surgeon *surgeon, const Name *name, const Table *table, const Revision *revision,
                    Error *error)
{
    Session *target = surgeon->target;
    const TextList statements = list_statements(surgeon, revision);
    for (size_t i = 0; i < statements.count; i++)
        texts_add(surgeon->arena, &surgeon->statements, statements.items[i]);
    if (surgeon->only_asks || statements.count == 0)
        return true;
    if (target->rehearsing)
        return run_each(target, &statements, error);

    Error later = {0};
    bool ok =
        run_each(target, &revision->before, error) && take_steps(surgeon, table, &revision->steps, error);
    ok = run_each(target, &revision->after, ok ? error : &later) && ok;
    error_clear(&later);
    if (ok || error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED)
        return ok;
    error->id = MSG_TARGET_NOT_ALTERED;
    error_prefix(error, "the table %s could not be altered to follow its source",
                 session_show(target, name, surgeon->arena));
    return error->kind != ERROR_BUSY &&
           FAIL_ADVISING(error, "Mend that, and as its owner run: %s", command_for(surgeon, &statements));
}

bool surgeon_revise(Surgeon *surgeon, const Table *table, const Table *revised, Error *error)
{
    Session *target = surgeon->target;
    Revision revision = {0};
    return target->dialect->schema->revise(target, table, revised, surgeon->arena, &revision, error) &&
           operate(surgeon, &table->name, table, &revision, error);
}

bool surgeon_run(Surgeon *surgeon, const Name *table, const char *sql, Error *error)
{
    Revision revision = {0};
    revision_add_step(&revision, sql, surgeon->arena);
    return operate(surgeon, table, NULL, &revision, error);
}

bool surgeon_untie(Surgeon *surgeon, const Name *child, const Name *parent, const TextList *columns,
                   Error *error)
{
    Session *target = surgeon->target;
    Arena *arena = surgeon->arena;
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
    if (!surgeon_revise(surgeon, table, revised, error))
        return false;
    for (size_t i = 0; !surgeon->only_asks && !target->rehearsing && i < dropped.count; i++)
        log_notice(target->log, MSG_SCHEMA_FOLLOWED, "%s no longer has %s, which could not be kept true.",
                   session_show(target, child, arena), dropped.items[i]);
    return true;
}
