#include "engine/write/target_triggers.h"

#include "catalog/rows.h"
#include "dialects/definitions.h"
#include "dialects/statements.h"
#include "engine/write/trigger_check.h"

#include <string.h>

/* The triggers of some table writes' tables. A view also stands for the tables behind it. */
typedef struct Survey {
    Session *target;
    Arena *arena;
    NameList tables;
    Mappings owners; /* for each of the tables */
    UserTriggers all;
    UserTriggers skipped;
    UserTriggers firing;
} Survey;

static bool may_have_triggers(const Table *table)
{
    return table && (table->triggers.count > 0 || table->kind == TABLE_VIEW);
}

static bool add_tables(Survey *survey, const Mapping *mapping, Error *error)
{
    const Table *table = mapping->to;
    ViewSources sources = {0};
    if (table->kind == TABLE_VIEW && !survey->target->dialect->capture->view_sources(
                                         survey->target, table, survey->arena, &sources, error))
        return false;
    *LIST_PUSH(survey->arena, sources.tables) = table->name;
    for (size_t i = 0; i < sources.tables.count; i++) {
        *LIST_PUSH(survey->arena, survey->tables) = sources.tables.items[i];
        *LIST_PUSH(survey->arena, survey->owners) = mapping;
    }
    return true;
}

/* Blanks and comments do not count, as a dump may drop them. */
static bool same_text(const char *a, const char *b, TokenRules rules)
{
    for (Token x = token_first(a, rules), y = token_first(b, rules);; x = token_next(x), y = token_next(y)) {
        if (x.kind == TOKEN_END || y.kind == TOKEN_END)
            return x.kind == y.kind;
        if (x.end - x.start != y.end - y.start || memcmp(x.start, y.start, (size_t)(x.end - x.start)) != 0)
            return false;
    }
}

static bool mentions(const char *text, const char *name, TokenRules rules, Arena *arena)
{
    for (Token token = token_first(text ? text : "", rules); token.kind != TOKEN_END;
         token = token_next(token))
        if (token.kind != TOKEN_SYMBOL && text_equal_fold(token_value(token, arena), name))
            return true;
    return false;
}

/* What the source's trigger has put into a column that is not replicated does not arrive. */
static bool names_unreplicated_column(const Survey *survey, const Mapping *mapping,
                                      const UserTrigger *trigger)
{
    const TokenRules rules = survey->target->dialect->token_rules;
    for (size_t c = 0; c < mapping->to->columns.count; c++) {
        const Column *column = &mapping->to->columns.items[c];
        bool arrives = column->generated || !table_column(mapping->from, column->name);
        for (size_t i = 0; !arrives && i < mapping->row_desc.width; i++)
            arrives = mapping->row_desc.columns[i].column == column;
        if (!arrives && (mentions(trigger->body, column->name, rules, survey->arena) ||
                         mentions(trigger->event, column->name, rules, survey->arena)))
            return true;
    }
    return false;
}

/* Where the login may not read a body, the names must do. */
static bool same_trigger(const UserTrigger *a, const UserTrigger *b, TokenRules rules)
{
    return same_text(a->event, b->event, rules) && (!a->body || !b->body ? text_equal(a->name, b->name)
                                                    : a->opaque          ? text_equal(a->body, b->body)
                                                                : same_text(a->body, b->body, rules));
}

static bool has_run_at_source(const Survey *survey, const UserTrigger *trigger, const UserTriggers *at_source)
{
    for (size_t i = 0; i < at_source->count; i++)
        if (at_source->items[i].asked == trigger->asked &&
            same_trigger(trigger, &at_source->items[i], survey->target->dialect->token_rules))
            return !names_unreplicated_column(survey, survey->owners.items[trigger->asked], trigger);
    return false;
}

static bool read_source_triggers(const Survey *survey, UserTriggers *triggers, Error *error)
{
    Session *source = survey->owners.items[0]->source;
    NameList tables = {0};
    for (size_t i = 0; i < survey->owners.count; i++) {
        const Mapping *mapping = survey->owners.items[i];
        if (mapping->is_query)
            return true;
        *LIST_PUSH(survey->arena, tables) = mapping->from->name;
    }
    return source->dialect != survey->target->dialect ||
           source->dialect->triggers->read(source, &tables, survey->arena, triggers, error);
}

static bool survey_triggers(Survey *survey, TriggerMode mode, Error *error)
{
    UserTriggers at_source = {0};
    if (survey->tables.count == 0)
        return true;
    if (!survey->target->dialect->triggers->read(survey->target, &survey->tables, survey->arena, &survey->all,
                                                 error) ||
        ((mode == TRIGGERS_UNSET || mode == TRIGGERS_AUTO) && survey->all.count > 0 &&
         !read_source_triggers(survey, &at_source, error)))
        return false;
    for (size_t i = 0; i < survey->all.count; i++) {
        const UserTrigger *trigger = &survey->all.items[i];
        const bool skipped = !trigger->writes_view &&
                             (mode == TRIGGERS_SKIP || has_run_at_source(survey, trigger, &at_source));
        UserTriggers *list = skipped ? &survey->skipped : &survey->firing;
        *LIST_PUSH(survey->arena, *list) = *trigger;
    }
    return true;
}

static bool are_skippable(const TriggerOps *ops, const UserTriggers *triggers, const UserTrigger **unready)
{
    for (size_t i = 0; ops->make_skippable && i < triggers->count; i++) {
        *unready = &triggers->items[i];
        if (!triggers->items[i].state)
            return false;
    }
    return true;
}

/* The second look finds the triggers that were created again from what a killed command had saved. */
bool target_triggers_prepare(Session *target, Mappings mappings, TriggerMode mode, Error *error)
{
    const TriggerOps *ops = target->dialect->triggers;
    if (!ops || !ops->make_skippable || mode == TRIGGERS_FIRE || target->dry_run)
        return true;
    Arena arena = {0};
    Survey tables = {.target = target, .arena = &arena};
    const UserTrigger *unready = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < mappings.count; i++)
        ok = !may_have_triggers(mappings.items[i]->to) || add_tables(&tables, mappings.items[i], error);
    for (int look = 0; ok && look < 2; look++) {
        Survey survey = tables;
        ok = survey_triggers(&survey, mode, error);
        if (!ok || are_skippable(ops, &survey.skipped, &unready))
            break;
        ok = ops->make_skippable(target, &survey.skipped, &arena, error);
    }
    arena_free(&arena);
    return ok;
}

bool target_triggers_check_rights(Session *target, const NameList *tables, Error *error)
{
    const TriggerOps *ops = target->dialect->triggers;
    return !ops || !ops->check_rights || target->dry_run || tables->count == 0 ||
           ops->check_rights(target, tables, error);
}

bool target_triggers_restore(Session *target, const NameList *tables, Error *error)
{
    const TriggerOps *ops = target->dialect->triggers;
    return !ops || !ops->restore || target->dry_run || ops->restore(target, tables, error);
}

bool target_triggers_restore_after(Session *target, Mappings mappings, bool ok, Error *error)
{
    Arena arena = {0};
    Error later = {0};
    Error *own = ok ? error : &later;
    const TriggerOps *ops = target->dialect->triggers;
    Survey survey = {.target = target, .arena = &arena};
    bool restored = true;
    for (size_t i = 0; ops && ops->restore && restored && i < mappings.count; i++)
        restored = !may_have_triggers(mappings.items[i]->to) || add_tables(&survey, mappings.items[i], own);
    restored = restored && target_triggers_restore(target, &survey.tables, own);
    error_clear(&later);
    arena_free(&arena);
    return ok && restored;
}

static bool has_work(const TableWrite *table_write)
{
    return table_write->load || table_write->truncated || table_write->rekeys ||
           delta_size(&table_write->delta) > 0;
}

static bool follows_parent(const ForeignKey *key)
{
    return action_changes_rows(key->on_delete) || action_changes_rows(key->on_update);
}

/* By the write set itself, or by a foreign key's action. */
static bool may_be_written(const WriteSet *write_set, const TableWrite *table_write)
{
    const ForeignKeyList *keys = &table_write->mapping->to->foreign_keys;
    bool written = has_work(table_write);
    for (size_t i = 0; !written && i < keys->count; i++) {
        const TableWrite *parent = write_set_find_target(write_set, &keys->items[i].parent);
        written = follows_parent(&keys->items[i]) && parent && has_work(parent);
    }
    return written;
}

/* Whether the writes can change a replicated value of the table, also through a partition, a view or a
 * foreign key's action. */
static bool reaches(const Survey *survey, const TriggerWrites *writes, const TableWrite *table_write)
{
    const Mapping *mapping = table_write->mapping;
    const Table *table = mapping->to;
    TextList columns = {0};
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        texts_add(survey->arena, &columns, mapping->row_desc.columns[i].column->name);
    bool reached = trigger_writes_reach(writes, table->name.name, &columns);
    for (size_t i = 0; i < table->partitions.count; i++)
        reached = reached || trigger_writes_reach(writes, table->partitions.items[i].name, &columns);
    for (size_t i = 0; i < table->parents.count; i++)
        reached = reached || trigger_writes_reach(writes, table->parents.items[i].name, &columns);
    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        const ForeignKey *key = &table->foreign_keys.items[i];
        reached = reached || (follows_parent(key) &&
                              trigger_writes_reach(writes, key->parent.name, &key->parent_columns));
    }
    return reached || (table->kind == TABLE_VIEW && writes->count > 0);
}

static const char *show_trigger(const Survey *survey, const UserTrigger *trigger,
                                const TableWrite *table_write)
{
    return table_write && name_equal(&trigger->table, &table_write->mapping->to->name)
               ? trigger->name
               : arena_format(survey->arena, "%s of %s", trigger->name,
                              session_show(survey->target, &trigger->table, survey->arena));
}

/* A table that is about to be created cannot be checked, as it may be filled on another connection. */
static bool check_not_written(const Survey *survey, const TriggerWrites *writes, const Mapping *missing,
                              Error *error)
{
    for (size_t i = 0; i < survey->firing.count; i++) {
        TriggerWrites named = writes[i];
        named.anything = false;
        if (!trigger_writes_reach(&named, missing->target_name.name, &(TextList){0}))
            continue;
        error_set(error, MSG_TARGET_TRIGGER,
                  "table %s is still to be created, and the target's trigger %s writes it", missing->label,
                  show_trigger(survey, &survey->firing.items[i], NULL));
        return FAIL_ADVISING(error, "Create the table first, or give --target-triggers skip or fire.");
    }
    return true;
}

static bool start_check(WriteSet *write_set, const Survey *survey, const TriggerWrites *writes,
                        TableWrite *table_write, Error *error)
{
    TextList suspects = {0};
    bool all_rows = false;
    if (!table_write->mapping->to)
        return check_not_written(survey, writes, table_write->mapping, error);
    for (size_t i = 0; i < survey->firing.count; i++) {
        const UserTrigger *trigger = &survey->firing.items[i];
        const bool reached = reaches(survey, &writes[i], table_write);
        if (reached ||
            (trigger->precedes_write && survey->owners.items[trigger->asked] == table_write->mapping))
            texts_add(write_set->arena, &suspects, show_trigger(survey, trigger, table_write));
        all_rows = all_rows || (reached && write_set->trigger_scope == CHECK_ALL_ROWS);
    }
    return suspects.count == 0 || trigger_check_start(write_set, table_write, &suspects, all_rows, error);
}

static bool start_checks(WriteSet *write_set, const Survey *survey, const TableWrites *members, Error *error)
{
    TriggerWrites *writes = ARENA_ARRAY(write_set->arena, TriggerWrites, survey->firing.count);
    for (size_t i = 0; i < survey->firing.count; i++)
        if (!trigger_writes_find(write_set->target, &survey->firing.items[i], write_set->arena, &writes[i],
                                 error))
            return false;
    for (size_t i = 0; i < members->count; i++)
        if (!start_check(write_set, survey, writes, members->items[i], error))
            return false;
    return true;
}

static bool finish_checks(WriteSet *write_set, const TableWrites *members, Error *error)
{
    const TriggerOps *ops = write_set->target->dialect->triggers;
    bool deferred_ran = !ops->run_deferred;
    for (size_t i = 0; i < members->count; i++) {
        if (!members->items[i]->check)
            continue;
        write_set->failed_table = members->items[i];
        if ((!deferred_ran && !ops->run_deferred(write_set->target, error)) ||
            !trigger_check_finish(write_set, members->items[i], error))
            return false;
        deferred_ran = true;
    }
    write_set->failed_table = NULL;
    return true;
}

static bool check_keys(Session *target, const ForeignKeyList *keys, Arena *arena, Error *error)
{
    for (size_t i = 0; i < keys->count; i++) {
        bool broken = false;
        if (!statement_find_orphan(target, &keys->items[i], "=", &broken, error))
            return false;
        if (broken) {
            error_set(error, MSG_SQL, "rows of %s would break %s", keys->items[i].child.name,
                      definition_show_foreign_key(&keys->items[i], arena));
            error->kind = ERROR_FOREIGN_KEY;
            return false;
        }
    }
    return true;
}

static bool check_foreign_keys(const WriteSet *write_set, Error *error)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const Table *table = write_set->writes.items[i]->mapping->to;
        if (has_work(write_set->writes.items[i]) &&
            !(check_keys(write_set->target, &table->foreign_keys, write_set->arena, error) &&
              check_keys(write_set->target, &table->referenced_by, write_set->arena, error)))
            return false;
    }
    return true;
}

static bool write_skipping(WriteSet *write_set, TriggerSkip *skip, WriteFunction *write, Error *error)
{
    Session *target = write_set->target;
    const TriggerOps *ops = target->dialect->triggers;
    if (skip->triggers.count == 0)
        return write(write_set, error);
    if (!session_begin(target, ACCESS_WRITE, error))
        return false;
    if (session_end(target,
                    ops->skip(target, skip, write_set->arena, error) && write(write_set, error) &&
                        ops->resume(target, skip, error),
                    error))
        return !skip->skips_foreign_keys || check_foreign_keys(write_set, error);
    if (ops->forget_skip)
        ops->forget_skip(target, skip);
    return false;
}

static bool fail_as_changed(const Session *target, const UserTrigger *trigger, Error *error)
{
    error_set(error, MSG_SQL, "%s: the triggers of %s were changed while it was written",
              target->address.label, trigger->table.name);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

/* The written tables are locked by now, so a trigger that has fired is still there. */
static bool check_unchanged(Session *target, const NameList *tables, const UserTriggers *known, Arena *arena,
                            Error *error)
{
    UserTriggers now = {0};
    if (tables->count > 0 && !target->dialect->triggers->read(target, tables, arena, &now, error))
        return false;
    for (size_t i = 0; i < now.count; i++) {
        const UserTrigger *a = &now.items[i];
        const UserTrigger *b = i < known->count ? &known->items[i] : NULL;
        if (!b || !text_equal(a->name, b->name) || !text_equal(a->event, b->event) ||
            !text_equal(a->body, b->body) || !text_equal(a->state, b->state))
            return fail_as_changed(target, a, error);
    }
    return true;
}

/* A row that the server refuses may be one that a trigger has written, to this table or to another. */
static void name_firing_triggers(const Survey *survey, Error *error)
{
    TextList names = {0};
    for (size_t i = 0; error->id == MSG_SQL && error_is_caused_by_rows(error) && i < survey->firing.count;
         i++)
        texts_add(survey->arena, &names, show_trigger(survey, &survey->firing.items[i], NULL));
    if (names.count > 0)
        buffer_format(&error->text, " (the target's triggers that fire: %s)",
                      texts_join(survey->arena, &names, ", "));
}

static void note_loaded_tables(WriteSet *write_set, const Survey *survey, const UserTriggers *triggers,
                               const char *fate)
{
    for (size_t t = 0; t < write_set->writes.count; t++) {
        TableWrite *table_write = write_set->writes.items[t];
        TextList names = {0};
        for (size_t i = 0; table_write->load && i < triggers->count; i++)
            if (survey->owners.items[triggers->items[i].asked] == table_write->mapping &&
                texts_find(&names, triggers->items[i].name) == NOT_FOUND)
                texts_add(write_set->arena, &names, triggers->items[i].name);
        if (names.count > 0)
            table_write_note(write_set, table_write, MSG_NOT_CARRIED,
                             "the target's own triggers %s for the rows that dpr writes: %s", fate,
                             texts_join(write_set->arena, &names, ", "));
    }
}

static bool write_surveyed(WriteSet *write_set, const Survey *survey, const NameList *plain,
                           WriteFunction *write, Error *error)
{
    const TriggerOps *ops = write_set->target->dialect->triggers;
    TriggerSkip skip = {.triggers = survey->skipped};
    TableWrites members = {0};
    const UserTrigger *unready = NULL;
    if (!are_skippable(ops, &skip.triggers, &unready))
        return fail_as_changed(write_set->target, unready, error);
    for (size_t i = 0; i < survey->tables.count; i++)
        *LIST_PUSH(write_set->arena, skip.tables) = survey->tables.items[i];
    for (size_t i = 0; i < plain->count; i++)
        *LIST_PUSH(write_set->arena, skip.tables) = plain->items[i];
    for (size_t i = 0; i < write_set->writes.count; i++)
        *LIST_PUSH(write_set->arena, members) = write_set->writes.items[i];
    for (size_t i = 0; i < write_set->other_members.count; i++) {
        if (write_set_find_target(write_set, &write_set->other_members.items[i]->target_name))
            continue;
        TableWrite *unwritten = ARENA_NEW(write_set->arena, TableWrite);
        unwritten->mapping = write_set->other_members.items[i];
        *LIST_PUSH(write_set->arena, members) = unwritten;
    }
    const bool checks = write_set->trigger_mode != TRIGGERS_FIRE && write_set->trigger_scope != CHECK_NO_ROWS;
    const bool ok = (!checks || start_checks(write_set, survey, &members, error)) &&
                    write_skipping(write_set, &skip, write, error) &&
                    finish_checks(write_set, &members, error);
    for (size_t i = 0; i < members.count; i++)
        trigger_check_free(members.items[i]);
    if (!ok)
        name_firing_triggers(survey, error);
    return ok;
}

bool target_triggers_write(WriteSet *write_set, WriteFunction *write, Error *error)
{
    Session *target = write_set->target;
    const TriggerOps *ops = target->dialect->triggers;
    const char *defer = target->dialect->rows->defer_constraints;
    Survey survey = {.target = target, .arena = write_set->arena};
    NameList plain = {0};
    for (size_t i = 0; ops && i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        if (!table_write->mapping->to || !may_be_written(write_set, table_write))
            continue;
        if (!may_have_triggers(table_write->mapping->to))
            *LIST_PUSH(write_set->arena, plain) = table_write->mapping->to->name;
        else if (!add_tables(&survey, table_write->mapping, error))
            return false;
    }
    if (!survey_triggers(&survey, write_set->trigger_mode, error))
        return false;
    note_loaded_tables(write_set, &survey, &survey.firing, "fire");
    note_loaded_tables(write_set, &survey, &survey.skipped, "are skipped");
    if (!ops || target->dry_run)
        return (!defer || session_execute(target, error, "%s", defer)) && write(write_set, error);

    NameList unchecked = plain;
    return ops->begin_writes(target, !write_set->is_copy, &unchecked, error) &&
           (survey.all.count > 0 ? write_surveyed(write_set, &survey, &plain, write, error)
                                 : write(write_set, error)) &&
           check_unchanged(target, &survey.tables, &survey.all, write_set->arena, error) &&
           check_unchanged(target, &unchecked, &(UserTriggers){0}, write_set->arena, error) &&
           (!ops->end_writes || ops->end_writes(target, error));
}
