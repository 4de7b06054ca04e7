/* Which of a member's columns tell its rows apart. */
#include "engine/admin/definition.h"

#include "engine/expression.h"
#include "engine/naming.h"

bool definition_find_record_number(const Draft *draft, const CapturedColumn **column, Error *error)
{
    const Source *source = &draft->source;
    for (size_t i = 0; i < source->columns.count; i++) {
        *column = &source->columns.items[i];
        if (text_equal_fold((*column)->column->name, RRN_COLUMN))
            return true;
    }
    const bool could_capture = draft->request->key == KEY_RECORD_NUMBER && source->kind == SOURCE_CAPTURED &&
                               draft->origin.registration->structure == STRUCTURE_USER_TABLE;
    error_set(error, could_capture ? MSG_RRN_NOT_CAPTURED : MSG_RRN_UNAVAILABLE,
              could_capture ? "the record numbers of %s are not captured"
                            : "%s has no column " RRN_COLUMN " on offer",
              source->table->name.name);
    return FAIL_ADVISING(
        error,
        "Register it with CAPRRN(*YES) where its engine numbers rows, or give it a column of that name.");
}

static bool is_plain(const MemberColumn *column)
{
    return text_equal(column->type, COLUMN_AFTER) || text_equal(column->type, COLUMN_RECORD_NUMBER);
}

static MemberColumn *find_plain(const Draft *draft, const char *source_name)
{
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        MemberColumn *column = &draft->rows.columns.items[i];
        if (is_plain(column) && text_equal(column->expression, source_name))
            return column;
    }
    return NULL;
}

/* Only where the member has them all. */
static bool mark_all(const Draft *draft, const TextList *source_names)
{
    for (size_t i = 0; i < source_names->count; i++)
        if (!find_plain(draft, source_names->items[i]))
            return false;
    for (size_t i = 0; i < source_names->count; i++)
        find_plain(draft, source_names->items[i])->is_key = YES;
    return source_names->count > 0;
}

static bool mark_index(const Draft *draft, const Index *index)
{
    const TextList columns =
        index && index->unique && index_is_plain(index) ? index_columns(index, draft->arena) : (TextList){0};
    return mark_all(draft, &columns);
}

static bool mark_source_key(const Draft *draft)
{
    const Table *table = draft->source.table;
    if (draft->source.kind == SOURCE_STAGED)
        return mark_all(draft, &draft->source.key);
    bool marked = mark_index(draft, table_key(table));
    for (size_t i = 0; !marked && i < table->indexes.count; i++)
        marked = mark_index(draft, &table->indexes.items[i]);
    return marked;
}

/* By its name at the target, else by that at the source. */
static bool mark_listed(const Draft *draft, const char *typed, Error *error)
{
    const MemberColumns *columns = &draft->rows.columns;
    TextList targets = {0};
    TextList sources = {0};
    size_t index = NOT_FOUND;
    for (size_t i = 0; i < columns->count; i++) {
        texts_add(draft->arena, &targets, columns->items[i].target_name);
        texts_add(draft->arena, &sources, is_plain(&columns->items[i]) ? columns->items[i].expression : NULL);
    }
    if (!naming_match_column(&targets, typed, &index, error) ||
        (index == NOT_FOUND && !naming_match_column(&sources, typed, &index, error)))
        return false;
    if (index == NOT_FOUND) {
        error_set(error, MSG_NO_COLUMN, "the key column %s is none of the member's columns", typed);
        return FAIL_ADVISING(error, "They are %s.", texts_join(draft->arena, &targets, ", "));
    }
    if (text_equal(columns->items[index].is_key, YES)) {
        error_set(error, MSG_DUPLICATE_COLUMN, "the key names the column %s twice", typed);
        return FAIL_ADVISING(error, "Name it once.");
    }
    columns->items[index].is_key = YES;
    return true;
}

static bool mark_key(const Draft *draft, bool required, Error *error)
{
    const MemberRequest *request = draft->request;
    for (size_t i = 0; i < request->key_columns.count; i++)
        if (!mark_listed(draft, request->key_columns.items[i], error))
            return false;
    for (size_t i = 0; request->key == KEY_RECORD_NUMBER && i < draft->rows.columns.count; i++)
        if (text_equal(draft->rows.columns.items[i].type, COLUMN_RECORD_NUMBER))
            draft->rows.columns.items[i].is_key = YES;
    if (request->key != KEY_OF_SOURCE || mark_source_key(draft) || !required)
        return true;
    error_set(error, MSG_KEY_REQUIRED, "%s has no primary key or unique index among the member's columns",
              draft->source.table->name.name);
    return FAIL_ADVISING(error, "Name key columns with KEYCOL.%s",
                         request->structure == STRUCTURE_USER_COPY
                             ? " A user copy can also match whole rows, with KEYCOL(*ROW)."
                             : "");
}

/* A row is found again by what is calculated from its before image, so that must come out as it did the first
 * time. */
static bool check_repeatable(const Draft *draft, bool keyed, Error *error)
{
    const TokenRules rules = draft->source.session->dialect->token_rules;
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        const MemberColumn *column = &draft->rows.columns.items[i];
        if (is_plain(column) || (keyed && !text_equal(column->is_key, YES)))
            continue;
        if (text_equal(column->type, COLUMN_CALCULATED) &&
            !frame_is_late(&draft->source, column->expression) &&
            !expression_is_volatile(column->expression, rules) &&
            !expression_has_subquery(column->expression, rules))
            continue;
        error_set(error, MSG_KEY_REQUIRED,
                  "the column %s does not follow from the row alone, so rows cannot be matched by it",
                  column->target_name);
        return FAIL_ADVISING(error, "Name other key columns with KEYCOL.");
    }
    return true;
}

/* A CCD says only what became of each of its own keys. */
static bool check_staged_key(const Draft *draft, size_t key_size, Error *error)
{
    const TextList *own = &draft->source.key;
    bool same = key_size > 0 && (own->count == 0 || own->count == key_size);
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        const MemberColumn *column = &draft->rows.columns.items[i];
        if (text_equal(column->is_key, YES))
            same = same && is_plain(column) &&
                   (own->count == 0 || texts_find(own, column->expression) != NOT_FOUND);
    }
    if (same)
        return true;
    error_set(error, MSG_KEY_REQUIRED, "%s is a CCD, which is applied by its own key",
              draft->source.table->name.name);
    return own->count > 0
               ? FAIL_ADVISING(error, "Give the member the key %s.", texts_join(draft->arena, own, ", "))
               : FAIL_ADVISING(error, "Name those columns with KEYCOL.");
}

static bool add_old_keys(Draft *draft, size_t key_size, Error *error)
{
    const size_t count = draft->rows.columns.count;
    const char *why = !draft->source.before_images ? "its source is not registered with IMAGE(*BOTH)"
                      : text_equal(draft->origin.registration->update_as_pair, YES)
                          ? "its source is registered with UPDDELINS(*YES)"
                      : key_size == 0 ? "it has no key"
                                      : NULL;
    for (size_t i = 0; !why && i < count; i++) {
        const MemberColumn column = draft->rows.columns.items[i];
        if (!text_equal(column.is_key, YES))
            continue;
        if (!is_plain(&column)) {
            why = arena_format(draft->arena, "its key column %s is calculated", column.target_name);
            break;
        }
        const char *before = source_column(&draft->source, column.expression, false)->before;
        bool listed = false;
        for (size_t j = 0; j < count; j++)
            listed = listed || text_equal(draft->rows.columns.items[j].target_name, before);
        if (!listed)
            member_rows_add(&draft->rows, COLUMN_OLD_KEY, before, before, draft->arena);
    }
    if (!why)
        return true;
    error_set(error, MSG_KEY_CHANGE, "the member cannot have TGTKEYCHG(*YES): %s", why);
    return FAIL_ADVISING(error, "Without it, a row whose key changes is deleted and inserted again.");
}

bool definition_choose_key(Draft *draft, Error *error)
{
    const Member *member = &draft->rows.member;
    const bool condensed = text_equal(member->condensed, YES);
    const bool aggregate = target_type(member->structure)->aggregate;
    const bool loaded_by_key =
        draft->source.kind == SOURCE_STAGED && !draft->source.condensed && text_equal(member->complete, YES);
    size_t key_size = 0;
    if (!mark_key(draft, condensed || draft->request->internal, error))
        return false;
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        MemberColumn *column = &draft->rows.columns.items[i];
        column->is_key = aggregate ? NO : column->is_key;
        key_size += text_equal(column->is_key, YES);
    }

    if (draft->source.kind == SOURCE_STAGED &&
        (condensed || (loaded_by_key && draft->source.key.count == 0)) &&
        !check_staged_key(draft, key_size, error))
        return false;
    if (draft->source.kind == SOURCE_CAPTURED && (condensed || key_size > 0) &&
        !check_repeatable(draft, key_size > 0, error))
        return false;
    return !draft->request->key_change || add_old_keys(draft, key_size, error);
}
