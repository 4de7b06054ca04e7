#include "engine/schema/remit.h"

#include "engine/load/casts.h"
#include "engine/load/column_names.h"
#include "engine/member/types.h"
#include "engine/naming.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* Starts the rows of a mandate. Its value is the TARGET_STRUCTURE, or 0. */
#define MANDATE_KIND "REPLICATE"

typedef enum Holding {
    HOLDS_LIST,
    HOLDS_TEXT,
    HOLDS_FLAG,
    HOLDS_SETTING
} Holding;

static const struct {
    const char *kind;
    Holding holding;
    size_t offset;
} options[] = {
    {"TABLE", HOLDS_LIST, offsetof(Mandate, choice.tables)},
    {"EXCLUDE", HOLDS_LIST, offsetof(Mandate, choice.excluded)},
    {"COLUMN", HOLDS_LIST, offsetof(Mandate, choice.columns)},
    {"CAST", HOLDS_LIST, offsetof(Mandate, choice.casts)},
    {"RENAME", HOLDS_LIST, offsetof(Mandate, choice.renames)},
    {"INTO", HOLDS_TEXT, offsetof(Mandate, choice.into)},
    {"WHERE", HOLDS_TEXT, offsetof(Mandate, choice.where)},
    {"TAG", HOLDS_TEXT, offsetof(Mandate, choice.tag)},
    {"LOWER_NAMES", HOLDS_FLAG, offsetof(Mandate, choice.lower_names)},
    {"HISTORY", HOLDS_FLAG, offsetof(Mandate, history)},
    {"DATA_ONLY", HOLDS_FLAG, offsetof(Mandate, data_only)},
    {"ZERO_DATES", HOLDS_SETTING, offsetof(Mandate, choice.zero_dates)},
    {"SKIP_BAD_ROWS", HOLDS_SETTING, offsetof(Mandate, choice.skips)},
};

static const char *const note_kinds[NOTES] = {
    [NOTE_FORMER] = "FORMER", [NOTE_MOVED] = "MOVED", [NOTE_LEFT] = "LEFT", [NOTE_WITHHELD] = "WITHHELD"};

static void read_option(Mandate *mandate, const ChoiceRow *row, Arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        void *field = (char *)mandate + options[i].offset;
        if (!text_equal(options[i].kind, row->kind))
            continue;
        if (options[i].holding == HOLDS_LIST)
            texts_add(arena, field, row->value.name);
        else if (options[i].holding == HOLDS_TEXT)
            *(const char **)field = row->value.name;
        else if (options[i].holding == HOLDS_FLAG)
            *(bool *)field = true;
        else
            *(Setting *)field = SETTING_ON;
    }
}

bool remit_read(const Subscription *subscription, Arena *arena, Remit *remit, Error *error)
{
    ChoiceRows found;
    *remit = (Remit){0};
    if (!choices_read(subscription->control, &subscription->key, arena, &found, error))
        return false;
    for (size_t i = 0; i < found.count; i++) {
        const ChoiceRow *row = &found.items[i];
        if (!row->value.name)
            continue;
        for (size_t note = 0; note < NOTES; note++)
            if (text_equal(row->kind, note_kinds[note]))
                *LIST_PUSH(arena, remit->notes[note]) = row->value;
        if (text_equal(row->kind, MANDATE_KIND)) {
            const TargetType *type = target_type(strtol(row->value.name, NULL, 10));
            *LIST_PUSH(arena, *remit) = (Mandate){.structure = type ? type->structure : 0};
        } else if (remit->count > 0) {
            read_option(&remit->items[remit->count - 1], row, arena);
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

static void add_mandate(ChoiceRows *rows, const Mandate *mandate, Arena *arena)
{
    add_row(rows, MANDATE_KIND, (Name){NULL, arena_format(arena, "%d", (int)mandate->structure)}, arena);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const void *field = (const char *)mandate + options[i].offset;
        const TextList *list = options[i].holding == HOLDS_LIST ? field : NULL;
        for (size_t n = 0; list && n < list->count; n++)
            add_row(rows, options[i].kind, (Name){NULL, list->items[n]}, arena);
        if (options[i].holding == HOLDS_TEXT && *(const char *const *)field)
            add_row(rows, options[i].kind, (Name){NULL, *(const char *const *)field}, arena);
        if ((options[i].holding == HOLDS_FLAG && *(const bool *)field) ||
            (options[i].holding == HOLDS_SETTING && *(const Setting *)field == SETTING_ON))
            add_row(rows, options[i].kind, (Name){NULL, YES}, arena);
    }
}

static bool write_rows(const Subscription *subscription, const Remit *remit, Arena *arena, Error *error)
{
    const SetKey *key = &subscription->key;
    ChoiceRows rows = {0};
    for (size_t i = 0; i < remit->count; i++)
        add_mandate(&rows, &remit->items[i], arena);
    for (size_t note = 0; note < NOTES; note++)
        for (size_t i = 0; i < remit->notes[note].count; i++)
            add_row(&rows, note_kinds[note], remit->notes[note].items[i], arena);
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i].qualifier = key->qualifier;
        rows.items[i].set_name = key->name;
    }
    return choices_write(subscription->control, key, &rows, error);
}

bool remit_store(const Subscription *subscription, const Mandate *mandates, size_t count, Error *error)
{
    Session *control = subscription->control;
    Arena arena = {0};
    Remit remit = {0};
    if (!session_begin(control, ACCESS_WRITE, error))
        return false;
    bool ok = set_lock(control, &subscription->set, error) && remit_read(subscription, &arena, &remit, error);
    remit.count = 0;
    remit.items = NULL;
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(&arena, remit) = mandates[i];
    ok = session_end(control, ok && write_rows(subscription, &remit, &arena, error), error);
    arena_free(&arena);
    return ok;
}

bool remit_note(const Subscription *subscription, Note note, const Name *table, bool holds, Error *error)
{
    Session *control = subscription->control;
    Arena arena = {0};
    Remit remit = {0};
    if (!session_begin(control, ACCESS_WRITE, error))
        return false;
    bool ok = set_lock(control, &subscription->set, error) && remit_read(subscription, &arena, &remit, error);
    NameList *names = &remit.notes[note];
    const size_t at = names_find(names, table);
    if (at < names->count && !holds)
        names->items[at] = names->items[--names->count];
    if (at == NOT_FOUND && holds)
        *LIST_PUSH(&arena, *names) = *table;
    ok = session_end(control,
                     ok && ((at != NOT_FOUND) == holds || write_rows(subscription, &remit, &arena, error)),
                     error);
    arena_free(&arena);
    return ok;
}

bool remit_withhold(const Subscription *subscription, const Member *member, Error *error)
{
    return !text_equal(subscription->set.added_by, ADDED_BY_REPLICATE) ||
           (remit_note(subscription, NOTE_WITHHELD, &member->source, true, error) &&
            remit_note(subscription, NOTE_LEFT, &member->target, false, error));
}

static const char *show_mandate(const Mandate *mandate, Arena *arena)
{
    ChoiceRows rows = {0};
    Buffer text = {0};
    add_mandate(&rows, mandate, arena);
    for (size_t i = 0; i < rows.count; i++)
        buffer_format(&text, "%s %s\n", rows.items[i].kind, rows.items[i].value.name);
    return buffer_finish(&text, arena);
}

static const char *show_tables(const Mandate *mandate, Arena *arena)
{
    return mandate->choice.tables.count > 0 ? texts_join(arena, &mandate->choice.tables, "\n") : "*";
}

bool remit_amend(Remit *remit, const Mandate *mandate, Arena *arena)
{
    const Remit old = *remit;
    remit->items = NULL;
    remit->count = 0;
    for (size_t i = 0; i < old.count; i++) {
        if (text_equal(show_mandate(&old.items[i], arena), show_mandate(mandate, arena))) {
            *remit = old;
            return false;
        }
        if (!text_equal(show_tables(&old.items[i], arena), show_tables(mandate, arena)))
            *LIST_PUSH(arena, *remit) = old.items[i];
    }
    *LIST_PUSH(arena, *remit) = *mandate;
    return true;
}

bool remit_has_note(const Remit *remit, Note note, const Name *table)
{
    return names_find(&remit->notes[note], table) != NOT_FOUND;
}

static bool is_glob(const char *entry)
{
    return strpbrk(entry, "*?[") && *entry != '"';
}

const char *remit_find_entry(const Session *source, const TextList *tables, const Name *table, Arena *arena)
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

static bool takes(const Choice *choice, const Subscription *subscription, const Name *table, bool elsewhere,
                  Arena *arena)
{
    const Session *source = subscription->source;
    for (size_t i = 0; i < choice->excluded.count; i++)
        if (routes_glob_matches(source, choice->excluded.items[i], table, arena))
            return false;
    if (remit_find_entry(source, &choice->tables, table, arena))
        return true;
    if (choice->into && same_database(source, subscription->target) &&
        text_equal_fold(table->schema, choice->into))
        return false;
    for (size_t i = 0; i < choice->tables.count; i++) {
        const char *entry = choice->tables.items[i];
        if (is_glob(entry) && routes_glob_matches(source, entry, table, arena) &&
            (!elsewhere || naming_parse(entry, arena).name.schema))
            return true;
    }
    return choice->tables.count == 0 && !elsewhere;
}

const Mandate *remit_find(const Remit *remit, const Subscription *subscription, const Name *table,
                          bool elsewhere, Arena *arena)
{
    for (size_t i = remit->count; i-- > 0;)
        if (takes(&remit->items[i].choice, subscription, table, elsewhere, arena))
            return &remit->items[i];
    return NULL;
}

/* The casts are given before any is refused for being of no use. */
void remit_cast(const Mandate *mandate, const Session *source, const RouteList *routes, Arena *arena)
{
    Error unused = {0};
    if (!casts_assign(source, &mandate->choice.casts, routes, arena, &unused))
        error_clear(&unused);
}

bool remit_route(const Mandate *mandate, const Subscription *subscription, const Name *table, Arena *arena,
                 RouteList *routes, Error *error)
{
    Choice choice = mandate->choice;
    const char *entry = remit_find_entry(subscription->source, &choice.tables, table, arena);
    entry = entry ? entry : sql_format(arena, &(SqlSyntax){0}, "%I.%I", table->schema, table->name);
    choice.tables = (TextList){&entry, 1};
    choice.casts = choice.renames = (TextList){0};
    if (!routes_choose(subscription->source, subscription->target, &choice, arena, routes, NULL, error))
        return false;
    remit_cast(mandate, subscription->source, routes, arena);
    column_names_assign(subscription->source, subscription->target, &mandate->choice.renames, routes, arena);
    return true;
}
