#include "engine/setup/table_rules.h"

#include "engine/mapping/target_types.h"
#include "engine/sql/naming.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* The kind of the row that starts each rule. Its value is the TARGET_STRUCTURE, or 0. */
#define TABLE_RULE_KIND "REPLICATE"

typedef enum OptionType {
    OPTION_LIST,
    OPTION_TEXT,
    OPTION_FLAG,
    OPTION_SETTING
} OptionType;

static const struct {
    const char *kind;
    OptionType type;
    size_t offset;
} options[] = {
    {"TABLE", OPTION_LIST, offsetof(TableRule, table_selection.tables)},
    {"EXCLUDE", OPTION_LIST, offsetof(TableRule, table_selection.excluded)},
    {"COLUMN", OPTION_LIST, offsetof(TableRule, table_selection.columns)},
    {"CAST", OPTION_LIST, offsetof(TableRule, table_selection.casts)},
    {"RENAME", OPTION_LIST, offsetof(TableRule, table_selection.renames)},
    {"INTO", OPTION_TEXT, offsetof(TableRule, table_selection.into)},
    {"WHERE", OPTION_TEXT, offsetof(TableRule, table_selection.where)},
    {"TAG", OPTION_TEXT, offsetof(TableRule, table_selection.tag)},
    {"LOWER_NAMES", OPTION_FLAG, offsetof(TableRule, table_selection.lower_names)},
    {"HISTORY", OPTION_FLAG, offsetof(TableRule, history)},
    {"BEFORE_IMAGES", OPTION_FLAG, offsetof(TableRule, before_images)},
    {"DATA_ONLY", OPTION_FLAG, offsetof(TableRule, data_only)},
    {"ZERO_DATES", OPTION_SETTING, offsetof(TableRule, table_selection.zero_dates)},
    {"SKIP_BAD_ROWS", OPTION_SETTING, offsetof(TableRule, table_selection.skips)},
};

static const char *const note_kinds[NOTE_COUNT] = {[NOTE_OLD_NAME] = "FORMER",
                                                   [NOTE_NEW_NAME] = "MOVED",
                                                   [NOTE_ORPHANED_TARGET] = "LEFT",
                                                   [NOTE_REMOVED_MEMBER] = "WITHHELD"};

static void read_option(TableRule *rule, const ChoiceRow *row, Arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        void *field = (char *)rule + options[i].offset;
        if (!text_equal(options[i].kind, row->kind))
            continue;
        if (options[i].type == OPTION_LIST)
            texts_add(arena, field, row->value.name);
        else if (options[i].type == OPTION_TEXT)
            *(const char **)field = row->value.name;
        else if (options[i].type == OPTION_FLAG)
            *(bool *)field = true;
        else
            *(OptionState *)field = OPTION_ON;
    }
}

bool table_rules_read(const Subscription *subscription, Arena *arena, TableRules *table_rules, Error *error)
{
    ChoiceRows found;
    *table_rules = (TableRules){0};
    if (!choices_read(subscription->control, &subscription->key, arena, &found, error))
        return false;
    for (size_t i = 0; i < found.count; i++) {
        const ChoiceRow *row = &found.items[i];
        if (!row->value.name)
            continue;
        for (size_t note = 0; note < NOTE_COUNT; note++)
            if (text_equal(row->kind, note_kinds[note]))
                *LIST_PUSH(arena, table_rules->notes[note]) = row->value;
        if (text_equal(row->kind, TABLE_RULE_KIND)) {
            const TargetType *type = target_type(strtol(row->value.name, NULL, 10));
            *LIST_PUSH(arena, *table_rules) = (TableRule){.structure = type ? type->structure : 0};
        } else if (table_rules->count > 0) {
            read_option(&table_rules->items[table_rules->count - 1], row, arena);
        }
    }
    return true;
}

static void add_row(ChoiceRows *rows, const char *kind, Name value, Arena *arena)
{
    ChoiceRow *row = LIST_PUSH(arena, *rows);
    *row = (ChoiceRow){
        .whos_on_first = SOURCE_FIRST, .number = (int64_t)rows->count, .kind = kind, .value = value};
}

static void add_rule_rows(ChoiceRows *rows, const TableRule *rule, Arena *arena)
{
    add_row(rows, TABLE_RULE_KIND, (Name){NULL, arena_format(arena, "%d", (int)rule->structure)}, arena);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const void *field = (const char *)rule + options[i].offset;
        const TextList *list = options[i].type == OPTION_LIST ? field : NULL;
        for (size_t n = 0; list && n < list->count; n++)
            add_row(rows, options[i].kind, (Name){NULL, list->items[n]}, arena);
        if (options[i].type == OPTION_TEXT && *(const char *const *)field)
            add_row(rows, options[i].kind, (Name){NULL, *(const char *const *)field}, arena);
        if ((options[i].type == OPTION_FLAG && *(const bool *)field) ||
            (options[i].type == OPTION_SETTING && *(const OptionState *)field == OPTION_ON))
            add_row(rows, options[i].kind, (Name){NULL, flag_code(true)}, arena);
    }
}

static bool write_rows(const Subscription *subscription, const TableRules *table_rules, Arena *arena,
                       Error *error)
{
    const SetKey *key = &subscription->key;
    ChoiceRows rows = {0};
    for (size_t i = 0; i < table_rules->count; i++)
        add_rule_rows(&rows, &table_rules->items[i], arena);
    for (size_t note = 0; note < NOTE_COUNT; note++)
        for (size_t i = 0; i < table_rules->notes[note].count; i++)
            add_row(&rows, note_kinds[note], table_rules->notes[note].items[i], arena);
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i].qualifier = key->qualifier;
        rows.items[i].set_name = key->name;
    }
    return choices_write(subscription->control, key, &rows, error);
}

bool table_rules_store(const Subscription *subscription, const TableRule *items, size_t count, Error *error)
{
    Session *control = subscription->control;
    Arena arena = {0};
    TableRules table_rules = {0};
    if (!session_begin(control, ACCESS_WRITE, error))
        return false;
    bool ok = set_lock(control, &subscription->set, error) &&
              table_rules_read(subscription, &arena, &table_rules, error);
    table_rules.count = 0;
    table_rules.items = NULL;
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(&arena, table_rules) = items[i];
    ok = session_end(control, ok && write_rows(subscription, &table_rules, &arena, error), error);
    arena_free(&arena);
    return ok;
}

bool table_rules_set_note(const Subscription *subscription, TableNote note, const Name *table, bool holds,
                          Error *error)
{
    Session *control = subscription->control;
    Arena arena = {0};
    TableRules table_rules = {0};
    if (!session_begin(control, ACCESS_WRITE, error))
        return false;
    bool ok = set_lock(control, &subscription->set, error) &&
              table_rules_read(subscription, &arena, &table_rules, error);
    NameList *names = &table_rules.notes[note];
    const size_t at = names_find(names, table);
    if (at < names->count && !holds)
        names->items[at] = names->items[--names->count];
    if (at == NOT_FOUND && holds)
        *LIST_PUSH(&arena, *names) = *table;
    ok = session_end(
        control, ok && ((at != NOT_FOUND) == holds || write_rows(subscription, &table_rules, &arena, error)),
        error);
    arena_free(&arena);
    return ok;
}

bool table_rules_note_removed(const Subscription *subscription, const Member *member, Error *error)
{
    return subscription->set.added_by != ADDED_BY_REPLICATE ||
           (table_rules_set_note(subscription, NOTE_REMOVED_MEMBER, &member->source, true, error) &&
            table_rules_set_note(subscription, NOTE_ORPHANED_TARGET, &member->target, false, error));
}

static const char *show_rule(const TableRule *rule, Arena *arena)
{
    ChoiceRows rows = {0};
    Buffer text = {0};
    add_rule_rows(&rows, rule, arena);
    for (size_t i = 0; i < rows.count; i++)
        buffer_format(&text, "%s %s\n", rows.items[i].kind, rows.items[i].value.name);
    return buffer_finish(&text, arena);
}

static const char *show_tables(const TableRule *rule, Arena *arena)
{
    return rule->table_selection.tables.count > 0 ? texts_join(arena, &rule->table_selection.tables, "\n")
                                                  : "*";
}

bool table_rules_put(TableRules *table_rules, const TableRule *rule, Arena *arena)
{
    const TableRules old = *table_rules;
    table_rules->items = NULL;
    table_rules->count = 0;
    for (size_t i = 0; i < old.count; i++) {
        if (text_equal(show_rule(&old.items[i], arena), show_rule(rule, arena))) {
            *table_rules = old;
            return false;
        }
        if (!text_equal(show_tables(&old.items[i], arena), show_tables(rule, arena)))
            *LIST_PUSH(arena, *table_rules) = old.items[i];
    }
    *LIST_PUSH(arena, *table_rules) = *rule;
    return true;
}

bool table_rules_has_note(const TableRules *table_rules, TableNote note, const Name *table)
{
    return names_find(&table_rules->notes[note], table) != NOT_FOUND;
}

static bool is_glob(const char *entry)
{
    return strpbrk(entry, "*?[") && *entry != '"';
}

const char *table_rules_find_entry(const Session *source, const TextList *tables, const Name *table,
                                   Arena *arena)
{
    for (size_t i = 0; i < tables->count; i++) {
        const char *entry = tables->items[i];
        const Name typed =
            naming_parse(arena_copy(arena, entry, (size_t)(text_find_unquoted(entry, '=') - entry)), arena)
                .name;
        if (!is_glob(entry) && text_equal_fold(typed.name, table->name) &&
            (!source->dialect->syntax.has_schemas ||
             text_equal_fold(typed.schema ? typed.schema : source->default_schema, table->schema)))
            return entry;
    }
    return NULL;
}

static bool matches(const TableSelection *table_selection, const Subscription *subscription,
                    const Name *table, bool elsewhere, Arena *arena)
{
    const Session *source = subscription->source;
    for (size_t i = 0; i < table_selection->excluded.count; i++)
        if (table_selection_glob_matches(source, table_selection->excluded.items[i], table, arena))
            return false;
    if (table_rules_find_entry(source, &table_selection->tables, table, arena))
        return true;
    if (table_selection->into && same_database(source, subscription->target) &&
        text_equal_fold(table->schema, table_selection->into))
        return false;
    for (size_t i = 0; i < table_selection->tables.count; i++) {
        const char *entry = table_selection->tables.items[i];
        if (is_glob(entry) && table_selection_glob_matches(source, entry, table, arena) &&
            (!elsewhere || naming_parse(entry, arena).name.schema))
            return true;
    }
    return table_selection->tables.count == 0 && !elsewhere;
}

const TableRule *table_rules_find(const TableRules *table_rules, const Subscription *subscription,
                                  const Name *table, bool elsewhere, Arena *arena)
{
    for (size_t i = table_rules->count; i-- > 0;)
        if (matches(&table_rules->items[i].table_selection, subscription, table, elsewhere, arena))
            return &table_rules->items[i];
    return NULL;
}

/*
 * table_selection_assign_casts() assigns every cast before it fails for one that matches nothing, so its
 * error can be ignored.
 */
void table_rules_assign_casts(const TableRule *rule, const Session *source,
                              const SelectedTables *selected_tables, Arena *arena)
{
    Error unused = {0};
    if (!table_selection_assign_casts(source, &rule->table_selection.casts, selected_tables, arena, &unused))
        error_clear(&unused);
}

bool table_rules_route(const TableRule *rule, const Subscription *subscription, const Name *table,
                       Arena *arena, SelectedTables *selected_tables, Error *error)
{
    TableSelection table_selection = rule->table_selection;
    const char *entry = table_rules_find_entry(subscription->source, &table_selection.tables, table, arena);
    entry = entry ? entry : sql_format(arena, &(SqlSyntax){0}, "%I.%I", table->schema, table->name);
    table_selection.tables = (TextList){&entry, 1};
    table_selection.casts = table_selection.renames = (TextList){0};
    if (!table_selection_resolve(subscription->source, subscription->target, &table_selection, arena,
                                 selected_tables, NULL, error))
        return false;
    table_rules_assign_casts(rule, subscription->source, selected_tables, arena);
    table_selection_assign_renames(subscription->source, subscription->target, &rule->table_selection.renames,
                                   selected_tables, arena);
    return true;
}
