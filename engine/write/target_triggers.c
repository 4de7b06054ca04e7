#include "engine/write/target_triggers.h"

#include "dialects/definitions.h"
#include "dialects/statements.h"
#include "dialects/user_triggers.h"
#include "engine/sql/script.h"
#include "engine/write/trigger_check.h"

#include <string.h>

/* ---- Which triggers fire ---- */

/* The triggers of some target tables, split into those that are skipped and those that fire. */
typedef struct TriggerPlan {
    Session *target;
    Arena *arena;
    NameList tables; /* with the tables behind each view */
    Mappings owners; /* the mapping of each of the tables */
    UserTriggers all;
    UserTriggers skipped;
    UserTriggers firing;
} TriggerPlan;

static bool may_have_triggers(const Table *table)
{
    return table && (table->triggers.count > 0 || table->kind == TABLE_VIEW);
}

static bool add_tables(TriggerPlan *plan, const Mapping *mapping, Error *error)
{
    const Table *table = mapping->to;
    ViewSources sources = {0};
    if (table->kind == TABLE_VIEW &&
        !plan->target->dialect->schema->view_sources(plan->target, table, plan->arena, &sources, error))
        return false;
    *LIST_PUSH(plan->arena, sources.tables) = table->name;
    for (size_t i = 0; i < sources.tables.count; i++) {
        *LIST_PUSH(plan->arena, plan->tables) = sources.tables.items[i];
        *LIST_PUSH(plan->arena, plan->owners) = mapping;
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
static bool names_unreplicated_column(const TriggerPlan *plan, const Mapping *mapping,
                                      const UserTrigger *trigger)
{
    const TokenRules rules = plan->target->dialect->token_rules;
    for (size_t c = 0; c < mapping->to->columns.count; c++) {
        const Column *column = &mapping->to->columns.items[c];
        bool arrives = column->generated || !table_column(mapping->from, column->name);
        for (size_t i = 0; !arrives && i < mapping->row_desc.width; i++)
            arrives = mapping->row_desc.columns[i].column == column;
        if (!arrives && (mentions(trigger->body, column->name, rules, plan->arena) ||
                         mentions(trigger->event, column->name, rules, plan->arena)))
            return true;
    }
    return false;
}

/* Where the login may not read a body, the triggers' names are compared instead. */
static bool same_trigger(const UserTrigger *a, const UserTrigger *b, TokenRules rules)
{
    return same_text(a->event, b->event, rules) && (!a->body || !b->body ? text_equal(a->name, b->name)
                                                    : a->opaque          ? text_equal(a->body, b->body)
                                                                : same_text(a->body, b->body, rules));
}

static bool has_run_at_source(const TriggerPlan *plan, const UserTrigger *trigger,
                              const UserTriggers *at_source)
{
    for (size_t i = 0; i < at_source->count; i++)
        if (at_source->items[i].asked == trigger->asked &&
            same_trigger(trigger, &at_source->items[i], plan->target->dialect->token_rules))
            return !names_unreplicated_column(plan, plan->owners.items[trigger->asked], trigger);
    return false;
}

static bool read_source_triggers(const TriggerPlan *plan, UserTriggers *triggers, Error *error)
{
    Session *source = plan->owners.items[0]->source;
    NameList tables = {0};
    for (size_t i = 0; i < plan->owners.count; i++) {
        const Mapping *mapping = plan->owners.items[i];
        if (mapping->is_query)
            return true;
        *LIST_PUSH(plan->arena, tables) = mapping->from->name;
    }
    return source->dialect != plan->target->dialect ||
           source->dialect->triggers->read(source, &tables, plan->arena, triggers, error);
}

static bool classify_triggers(TriggerPlan *plan, TriggerMode mode, Error *error)
{
    UserTriggers at_source = {0};
    if (plan->tables.count == 0)
        return true;
    if (!plan->target->dialect->triggers->read(plan->target, &plan->tables, plan->arena, &plan->all, error) ||
        ((mode == TRIGGERS_UNSET || mode == TRIGGERS_AUTO) && plan->all.count > 0 &&
         !read_source_triggers(plan, &at_source, error)))
        return false;
    for (size_t i = 0; i < plan->all.count; i++) {
        const UserTrigger *trigger = &plan->all.items[i];
        const bool skipped =
            !trigger->writes_view && (mode == TRIGGERS_SKIP || has_run_at_source(plan, trigger, &at_source));
        UserTriggers *list = skipped ? &plan->skipped : &plan->firing;
        *LIST_PUSH(plan->arena, *list) = *trigger;
    }
    return true;
}

static bool are_skippable(const TriggerOps *ops, const UserTriggers *triggers, const UserTrigger **unprepared)
{
    for (size_t i = 0; ops->make_skippable && i < triggers->count; i++) {
        *unprepared = &triggers->items[i];
        if (!triggers->items[i].state)
            return false;
    }
    return true;
}

/* The second round finds the triggers that were recreated from what a killed command had saved. */
bool target_triggers_prepare(Session *target, Mappings mappings, TriggerMode mode, Error *error)
{
    const TriggerOps *ops = target->dialect->triggers;
    if (!ops || !ops->make_skippable || mode == TRIGGERS_FIRE || target->dry_run)
        return true;
    Arena arena = {0};
    TriggerPlan tables = {.target = target, .arena = &arena};
    const UserTrigger *unprepared = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < mappings.count; i++)
        ok = !may_have_triggers(mappings.items[i]->to) || add_tables(&tables, mappings.items[i], error);
    for (int round = 0; ok && round < 2; round++) {
        TriggerPlan plan = tables;
        ok = classify_triggers(&plan, mode, error);
        if (!ok || are_skippable(ops, &plan.skipped, &unprepared))
            break;
        ok = ops->make_skippable(target, &plan.skipped, &arena, error);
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
    TriggerPlan plan = {.target = target, .arena = &arena};
    bool restored = true;
    for (size_t i = 0; ops && ops->restore && restored && i < mappings.count; i++)
        restored = !may_have_triggers(mappings.items[i]->to) || add_tables(&plan, mappings.items[i], own);
    restored = restored && target_triggers_restore(target, &plan.tables, own);
    error_clear(&later);
    arena_free(&arena);
    return ok && restored;
}

/* ---- Which tables a trigger may write, by its text; this errs on the side of too many ---- */

/* The names are in lower case, and without their schemas. */
typedef struct TriggerWrite {
    const char *table;
    TextList columns; /* those that an UPDATE sets; empty for any other write */
} TriggerWrite;

typedef struct TriggerWrites {
    TriggerWrite *items;
    size_t count;
    bool anything; /* some code could not be read, or builds its statements as it runs */
} TriggerWrites;

typedef struct CodeSearch {
    Session *session;
    Arena *arena;
    TriggerWrites *writes;
    TextList routines;   /* every name that may be a routine's */
    TextList procedures; /* the names that follow CALL */
    TextList tables;
} CodeSearch;

static bool is_name(Token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
}

static const char *add_name(const CodeSearch *search, TextList *names, Token token)
{
    const char *name = text_lower(search->arena, token_value(token, search->arena));
    if (texts_find(names, name) == NOT_FOUND)
        texts_add(search->arena, names, name);
    return name;
}

static bool ends_statement(Token token)
{
    return token.kind == TOKEN_END || token_is(token, ";");
}

static void add_write(CodeSearch *search, Token table, TextList columns)
{
    *LIST_PUSH(search->arena, *search->writes) =
        (TriggerWrite){add_name(search, &search->tables, table), columns};
}

/* Collects the columns that an UPDATE sets: every name between SET, or a comma, and the next equals sign. */
static TextList read_assignments(const CodeSearch *search, Token at)
{
    TextList columns = {0};
    bool in_value = false;
    for (; !ends_statement(at) && !token_is(at, "WHERE"); at = token_next(at)) {
        if (token_is(at, "=") || token_is(at, ","))
            in_value = token_is(at, "=");
        else if (in_value)
            at = token_closing(at);
        else if (is_name(at) || at.kind == TOKEN_STRING)
            add_name(search, &columns, at);
    }
    return columns;
}

/* Each name in the clause that follows the verb counts as a table, since a join can be written too. Some
 * engines take a string for a name. */
static void read_write(CodeSearch *search, Token verb)
{
    const bool updates = token_is(verb, "UPDATE");
    const bool adds = token_is_among(verb, "INSERT REPLACE MERGE COPY");
    const char *ends = updates ? "SET" : adds ? "SELECT VALUES SET USING" : "WHERE";
    const Token first = token_next(verb);
    Token end = first;
    for (int depth = 0; !ends_statement(end) && !(adds && token_is(end, "(")); end = token_next(end)) {
        depth += token_is(end, "(") - token_is(end, ")");
        if (depth <= 0 && token_is_among(end, ends))
            break;
    }
    const TextList columns =
        updates && token_is(end, "SET") ? read_assignments(search, token_next(end)) : (TextList){0};
    /* UPDATE OR REPLACE can delete rows. Its second word is read as a verb of its own. */
    for (Token at = first; at.start < end.start; at = token_next(at))
        if (is_name(at) || at.kind == TOKEN_STRING)
            add_write(search, at, columns);
}

static void read_code(CodeSearch *search, const StoredCode *code)
{
    if (!code->text) {
        search->writes->anything = true;
        return;
    }
    Token before = {0};
    for (Token at = token_first(code->text, search->session->dialect->token_rules); at.kind != TOKEN_END;
         before = at, at = token_next(at)) {
        if (code->is_view && is_name(at))
            add_write(search, at, (TextList){0});
        else if (token_is(at, "EXECUTE"))
            search->writes->anything = true;
        else if (token_is_among(at, "INSERT REPLACE MERGE COPY UPDATE DELETE TRUNCATE"))
            read_write(search, at);
        if (is_name(at) && token_is(token_next(at), "("))
            add_name(search, &search->routines, at);
        if (before.start && token_is(before, "CALL")) {
            const Token name = token_is(token_next(at), ".") ? token_next(token_next(at)) : at;
            add_name(search, &search->routines, name);
            add_name(search, &search->procedures, name);
        }
    }
}

static TextList texts_from(const TextList *texts, size_t first)
{
    return first < texts->count ? (TextList){texts->items + first, texts->count - first} : (TextList){0};
}

/* Follows the routines that the trigger calls, the views that it writes, and the triggers that it fires. */
static bool find_trigger_writes(Session *session, const UserTrigger *trigger, Arena *arena,
                                TriggerWrites *writes, Error *error)
{
    CodeSearch search = {.session = session, .arena = arena, .writes = writes};
    TextList found = {0};
    read_code(&search, &(StoredCode){.text = trigger->opaque ? NULL : trigger->body});
    for (size_t routines = 0, tables = 0;
         !writes->anything && (routines < search.routines.count || tables < search.tables.count);) {
        const TextList new_routines = texts_from(&search.routines, routines);
        const TextList new_tables = texts_from(&search.tables, tables);
        StoredCodeList code = {0};
        routines = search.routines.count;
        tables = search.tables.count;
        if (!session->dialect->triggers->read_code(session, &new_routines, &new_tables, arena, &code, error))
            return false;
        for (size_t i = 0; i < code.count; i++) {
            texts_add(arena, &found, code.items[i].name);
            read_code(&search, &code.items[i]);
        }
    }
    for (size_t i = 0; i < search.procedures.count; i++)
        writes->anything = writes->anything || texts_find(&found, search.procedures.items[i]) == NOT_FOUND;
    return true;
}

static bool sets_any(const TriggerWrite *write, const TextList *columns)
{
    for (size_t w = 0; w < write->columns.count; w++)
        for (size_t c = 0; c < columns->count; c++)
            if (text_equal_fold(write->columns.items[w], columns->items[c]))
                return true;
    return false;
}

/* Whether the writes may add or delete rows of the table, or change one of these columns. */
static bool writes_reach(const TriggerWrites *writes, const char *table, const TextList *columns)
{
    for (size_t i = 0; i < writes->count; i++) {
        const TriggerWrite *write = &writes->items[i];
        if (text_equal_fold(write->table, table) && (write->columns.count == 0 || sets_any(write, columns)))
            return true;
    }
    return writes->anything;
}

/* ---- Writing ---- */

static bool has_work(const TableWrite *table_write)
{
    return table_write->load || table_write->truncated || table_write->rekeys ||
           delta_size(&table_write->delta) > 0;
}

static bool follows_parent(const ForeignKey *key)
{
    return action_changes_rows(key->on_delete) || action_changes_rows(key->on_update);
}

/* Whether the write set, or the action of a foreign key, may write the table. */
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
static bool reaches(const TriggerPlan *plan, const TriggerWrites *writes, const TableWrite *table_write)
{
    const Mapping *mapping = table_write->mapping;
    const Table *table = mapping->to;
    TextList columns = {0};
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        texts_add(plan->arena, &columns, mapping->row_desc.columns[i].column->name);
    bool reached = writes_reach(writes, table->name.name, &columns);
    for (size_t i = 0; i < table->partitions.count; i++)
        reached = reached || writes_reach(writes, table->partitions.items[i].name, &columns);
    for (size_t i = 0; i < table->parents.count; i++)
        reached = reached || writes_reach(writes, table->parents.items[i].name, &columns);
    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        const ForeignKey *key = &table->foreign_keys.items[i];
        reached =
            reached || (follows_parent(key) && writes_reach(writes, key->parent.name, &key->parent_columns));
    }
    return reached || (table->kind == TABLE_VIEW && writes->count > 0);
}

static const char *show_trigger(const TriggerPlan *plan, const UserTrigger *trigger,
                                const TableWrite *table_write)
{
    return table_write && name_equal(&trigger->table, &table_write->mapping->to->name)
               ? trigger->name
               : arena_format(plan->arena, "%s of %s", trigger->name,
                              session_show(plan->target, &trigger->table, plan->arena));
}

/* A table that is about to be created cannot be checked, as it may be filled on another connection. */
static bool check_not_written(const TriggerPlan *plan, const TriggerWrites *writes, const Mapping *missing,
                              Error *error)
{
    for (size_t i = 0; i < plan->firing.count; i++) {
        TriggerWrites named = writes[i];
        named.anything = false;
        if (!writes_reach(&named, missing->target_name.name, &(TextList){0}))
            continue;
        error_set(error, MSG_TARGET_TRIGGER,
                  "table %s is still to be created, and the target's trigger %s writes it", missing->label,
                  show_trigger(plan, &plan->firing.items[i], NULL));
        return FAIL_ADVISING(error, "Create the table first, or give --target-triggers skip or fire.");
    }
    return true;
}

static bool start_check(WriteSet *write_set, const TriggerPlan *plan, const TriggerWrites *writes,
                        TableWrite *table_write, Error *error)
{
    TextList names = {0};
    bool all_rows = false;
    if (!table_write->mapping->to)
        return check_not_written(plan, writes, table_write->mapping, error);
    for (size_t i = 0; i < plan->firing.count; i++) {
        const UserTrigger *trigger = &plan->firing.items[i];
        const bool reached = reaches(plan, &writes[i], table_write);
        if (reached ||
            (trigger->precedes_write && plan->owners.items[trigger->asked] == table_write->mapping))
            texts_add(write_set->arena, &names, show_trigger(plan, trigger, table_write));
        all_rows = all_rows || (reached && write_set->trigger_scope == CHECK_ALL_ROWS);
    }
    return names.count == 0 || trigger_check_start(write_set, table_write, &names, all_rows, error);
}

static bool start_checks(WriteSet *write_set, const TriggerPlan *plan, const TableWrites *members,
                         Error *error)
{
    TriggerWrites *writes = ARENA_ARRAY(write_set->arena, TriggerWrites, plan->firing.count);
    for (size_t i = 0; i < plan->firing.count; i++)
        if (!find_trigger_writes(write_set->target, &plan->firing.items[i], write_set->arena, &writes[i],
                                 error))
            return false;
    for (size_t i = 0; i < members->count; i++)
        if (!start_check(write_set, plan, writes, members->items[i], error))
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
            error_set(error, MSG_FOREIGN_KEY, "rows of %s would break %s", keys->items[i].child.name,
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
    error_set(error, MSG_TABLE_ALTERED, "%s: the triggers of %s were changed while it was written",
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
static void name_firing_triggers(const TriggerPlan *plan, Error *error)
{
    TextList names = {0};
    for (size_t i = 0;
         error_is_sql_failure(error) && error_is_caused_by_rows(error) && i < plan->firing.count; i++)
        texts_add(plan->arena, &names, show_trigger(plan, &plan->firing.items[i], NULL));
    if (names.count > 0)
        buffer_format(&error->text, " (the target's triggers that fire: %s)",
                      texts_join(plan->arena, &names, ", "));
}

static void note_loaded_tables(WriteSet *write_set, const TriggerPlan *plan, const UserTriggers *triggers,
                               const char *outcome)
{
    for (size_t t = 0; t < write_set->writes.count; t++) {
        TableWrite *table_write = write_set->writes.items[t];
        TextList names = {0};
        for (size_t i = 0; table_write->load && i < triggers->count; i++)
            if (plan->owners.items[triggers->items[i].asked] == table_write->mapping &&
                texts_find(&names, triggers->items[i].name) == NOT_FOUND)
                texts_add(write_set->arena, &names, triggers->items[i].name);
        if (names.count > 0)
            table_write_note(write_set, table_write, MSG_NOT_CARRIED,
                             "the target's own triggers %s for the rows that dpr writes: %s", outcome,
                             texts_join(write_set->arena, &names, ", "));
    }
}

static bool write_with_triggers(WriteSet *write_set, const TriggerPlan *plan,
                                const NameList *without_triggers, WriteFunction *write, Error *error)
{
    const TriggerOps *ops = write_set->target->dialect->triggers;
    TriggerSkip skip = {.triggers = plan->skipped};
    TableWrites members = {0};
    const UserTrigger *unprepared = NULL;
    if (!are_skippable(ops, &skip.triggers, &unprepared))
        return fail_as_changed(write_set->target, unprepared, error);
    for (size_t i = 0; i < plan->tables.count; i++)
        *LIST_PUSH(write_set->arena, skip.tables) = plan->tables.items[i];
    for (size_t i = 0; i < without_triggers->count; i++)
        *LIST_PUSH(write_set->arena, skip.tables) = without_triggers->items[i];
    for (size_t i = 0; i < write_set->writes.count; i++)
        *LIST_PUSH(write_set->arena, members) = write_set->writes.items[i];
    for (size_t i = 0; i < write_set->other_members.count; i++) {
        if (write_set_find_target(write_set, &write_set->other_members.items[i]->target_name))
            continue;
        /* An empty write, which holds the check of a table that only a trigger could change. */
        TableWrite *unwritten = ARENA_NEW(write_set->arena, TableWrite);
        unwritten->mapping = write_set->other_members.items[i];
        *LIST_PUSH(write_set->arena, members) = unwritten;
    }
    const bool checks = write_set->trigger_mode != TRIGGERS_FIRE && write_set->trigger_scope != CHECK_NO_ROWS;
    const bool ok = (!checks || start_checks(write_set, plan, &members, error)) &&
                    write_skipping(write_set, &skip, write, error) &&
                    finish_checks(write_set, &members, error);
    for (size_t i = 0; i < members.count; i++)
        trigger_check_free(members.items[i]);
    if (!ok)
        name_firing_triggers(plan, error);
    return ok;
}

bool target_triggers_write(WriteSet *write_set, WriteFunction *write, Error *error)
{
    Session *target = write_set->target;
    const TriggerOps *ops = target->dialect->triggers;
    const char *defer = target->dialect->rows->defer_constraints;
    TriggerPlan plan = {.target = target, .arena = write_set->arena};
    NameList without_triggers = {0};
    for (size_t i = 0; ops && i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        if (!table_write->mapping->to || !may_be_written(write_set, table_write))
            continue;
        if (!may_have_triggers(table_write->mapping->to))
            *LIST_PUSH(write_set->arena, without_triggers) = table_write->mapping->to->name;
        else if (!add_tables(&plan, table_write->mapping, error))
            return false;
    }
    if (!classify_triggers(&plan, write_set->trigger_mode, error))
        return false;
    note_loaded_tables(write_set, &plan, &plan.firing, "fire");
    note_loaded_tables(write_set, &plan, &plan.skipped, "are skipped");
    if (!ops || target->dry_run)
        return (!defer || session_execute(target, error, "%s", defer)) && write(write_set, error);

    NameList unchecked = without_triggers;
    return ops->begin_writes(target, !write_set->is_copy, &unchecked, error) &&
           (plan.all.count > 0 ? write_with_triggers(write_set, &plan, &without_triggers, write, error)
                               : write(write_set, error)) &&
           check_unchanged(target, &plan.tables, &plan.all, write_set->arena, error) &&
           check_unchanged(target, &unchecked, &(UserTriggers){0}, write_set->arena, error) &&
           (!ops->end_writes || ops->end_writes(target, error));
}
