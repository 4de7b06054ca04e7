#include "engine/setup/member_definition.h"

#include "engine/setup/replica.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"

static TokenRules token_rules(const MemberDraft *draft)
{
    return draft->source.session->dialect->token_rules;
}

static bool check_source_suits_type(const MemberDraft *draft, const TargetType *type, Error *error)
{
    const SourceTable *source = &draft->source;
    const Member *member = &draft->rows.member;
    const char *table = source->table->name.name;
    if (type->structure == STRUCTURE_REPLICA && source->table->kind == TABLE_VIEW) {
        error_set(error, MSG_REPLICA_VIEW,
                  "%s is a view, so a replica's changes could not be sent back to it", table);
        return FAIL_ADVISING(error, "Make replicas of its tables, or a user copy of the view.");
    }
    if (member_has_history(member) && (source->kind == SOURCE_VIEW || source->kind == SOURCE_STATIC)) {
        error_set(error, MSG_SAME_TABLE,
                  "this %s is made of single changes, and those of %s are not captured", type->noun, table);
        return FAIL_ADVISING(
            error, "Choose a target that holds the current rows, or a source that is a table with triggers.");
    }
    if (source->kind != SOURCE_CCD || draft->origin.registration->complete || !member->complete)
        return true;
    error_set(error, MSG_SAME_TABLE,
              "the CCD %s is not complete, so no complete target can be loaded from it", table);
    return FAIL_ADVISING(error, "Choose an aggregate, or a CCD with COMPLETE(*NO).");
}

/*
 * Tells whether the source's column is one of dpr's own that *ALL leaves out. An aggregate's markers tell
 * its rows apart, so they are copied unless the target has its own.
 */
static bool is_overhead(const MemberDraft *draft, const TargetType *type, const char *name)
{
    const TargetType *own = target_type(draft->origin.registration->structure);
    return target_type_reserves(own, name) && (!own->aggregate || target_type_reserves(type, name));
}

static void add_source_column(MemberDraft *draft, const char *name)
{
    const Session *target = draft->subscription->target;
    const bool is_number = text_equal_fold(name, RRN_COLUMN);
    const ColumnKind type = is_number                                          ? COLUMN_RECORD_NUMBER
                            : source_table_column(&draft->source, name, false) ? COLUMN_AFTER
                                                                               : COLUMN_BEFORE;
    const bool is_own = is_number || text_starts_fold(name, "IBMSNAP_");
    member_rows_add(&draft->rows, type, name, is_own ? session_fold(target, name, draft->arena) : name,
                    draft->arena);
}

static bool has_column(const MemberDraft *draft, const char *expression)
{
    for (size_t i = 0; i < draft->rows.columns.count; i++)
        if (text_equal(draft->rows.columns.items[i].expression, expression))
            return true;
    return false;
}

static TextList offered_names(const MemberDraft *draft, bool with_before)
{
    TextList names = {0};
    for (size_t i = 0; i < draft->source.columns.count; i++)
        texts_add(draft->arena, &names, draft->source.columns.items[i].column->name);
    for (size_t i = 0; with_before && draft->source.before_images && i < draft->source.columns.count; i++)
        texts_add(draft->arena, &names, draft->source.columns.items[i].before);
    return names;
}

static bool mentions_record_number(const TextList *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (text_equal_fold(names->items[i], RRN_COLUMN))
            return true;
    return false;
}

static bool find_record_number(const MemberDraft *draft, const CapturedColumn **column, Error *error)
{
    const SourceTable *source = &draft->source;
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

static bool choose_columns(MemberDraft *draft, const TargetType *type, Error *error)
{
    const MemberRequest *request = draft->request;
    const SourceTable *source = &draft->source;
    const TextList offered = offered_names(draft, type->structure != STRUCTURE_BASE_AGGREGATE);
    const CapturedColumn *number = NULL;
    TextList chosen = {0};
    TextList omitted = {0};
    if ((request->key == KEY_RECORD_NUMBER || mentions_record_number(&request->key_columns) ||
         mentions_record_number(&request->columns)) &&
        !find_record_number(draft, &number, error))
        return false;
    if (!naming_find_columns(source->table->name.name, &offered, &request->columns, draft->arena, &chosen,
                             error) ||
        !naming_find_columns(source->table->name.name, &offered, &request->omitted, draft->arena, &omitted,
                             error))
        return false;
    for (size_t i = 0; i < source->columns.count && request->columns.count == 0 && !request->no_columns;
         i++) {
        const char *name = source->columns.items[i].column->name;
        if (table_column(source->table, name) && !is_overhead(draft, type, name) &&
            texts_find(&omitted, name) == NOT_FOUND)
            texts_add(draft->arena, &chosen, name);
    }
    if (omitted.count > 0 && chosen.count + request->calculated.count == 0)
        return FAIL(error, MSG_NO_COLUMNS, "the member leaves out every column of %s",
                    source->table->name.name);
    if (number && texts_find(&chosen, number->column->name) == NOT_FOUND)
        texts_add(draft->arena, &chosen, number->column->name);
    for (size_t i = 0; i < chosen.count; i++)
        add_source_column(draft, chosen.items[i]);
    return true;
}

static bool rename_columns(MemberDraft *draft, Error *error)
{
    const NamedTexts *renamed = &draft->request->renamed;
    TextList chosen = {0};
    TextList typed = {0};
    TextList found = {0};
    for (size_t i = 0; i < draft->rows.columns.count; i++)
        texts_add(draft->arena, &chosen, draft->rows.columns.items[i].expression);
    for (size_t i = 0; i < renamed->count; i++)
        texts_add(draft->arena, &typed, renamed->items[i].name);
    if (!naming_find_columns("the member", &chosen, &typed, draft->arena, &found, error))
        return false;
    for (size_t i = 0; i < found.count; i++)
        draft->rows.columns.items[texts_find(&chosen, found.items[i])].target_name =
            naming_column(draft->subscription->target, renamed->items[i].text, draft->arena);
    return true;
}

/* Returns the source column's name if the expression is only that name, and NULL otherwise. */
static const char *plain_column(const MemberDraft *draft, const char *sql)
{
    const TextList offered = offered_names(draft, false);
    const char *name = expression_as_name(sql, token_rules(draft), draft->arena);
    size_t index = NOT_FOUND;
    Error ambiguous = {0};
    const bool found = name && naming_match(&offered, name, &index, &ambiguous) && index < offered.count;
    error_clear(&ambiguous);
    return found ? offered.items[index] : NULL;
}

static bool is_calculated(const MemberDraft *draft, const char *sql, const char *name)
{
    const NamedTexts *calculated = &draft->request->calculated;
    for (size_t i = 0; i < calculated->count; i++)
        if (text_equal_fold(text_trim(draft->arena, calculated->items[i].text,
                                      value_string(calculated->items[i].text).size),
                            sql) ||
            text_equal_fold(
                naming_column(draft->subscription->target, calculated->items[i].name, draft->arena), name))
            return true;
    return false;
}

/*
 * Returns the GROUP BY list, and adds its columns to the member, so that each row says which group it is
 * for.
 */
static const char *add_grouping(MemberDraft *draft, const TargetType *type)
{
    const TextList *typed = &draft->request->group_by;
    TextList terms = {0};
    for (size_t i = 0; i < typed->count; i++) {
        const char *column = plain_column(draft, typed->items[i]);
        const bool is_operation = !column && type->structure == STRUCTURE_CHANGE_AGGREGATE &&
                                  text_equal_fold(typed->items[i], OPERATION_COLUMN);
        texts_add(draft->arena, &terms,
                  column ? session_format(draft->source.session, draft->arena, "%I", column)
                         : typed->items[i]);
        if (column && !has_column(draft, column) && !is_calculated(draft, typed->items[i], column))
            add_source_column(draft, column);
        if (is_operation && !is_calculated(draft, OPERATION_COLUMN, OPERATION_COLUMN))
            member_rows_add(&draft->rows, COLUMN_CALCULATED, OPERATION_COLUMN,
                            session_fold(draft->subscription->target, OPERATION_COLUMN, draft->arena),
                            draft->arena);
    }
    return terms.count > 0 ? texts_join(draft->arena, &terms, ", ") : NULL;
}

static void warn_of_subquery(MemberDraft *draft, const char *sql, const char *what)
{
    if (draft->source.kind != SOURCE_STATIC && draft->rows.member.structure != STRUCTURE_BASE_AGGREGATE &&
        expression_has_subquery(sql, token_rules(draft)))
        texts_add(draft->arena, &draft->warnings, what);
}

static bool try_expression(const MemberDraft *draft, bool of_changes, const char *sql, const char *tail,
                           Error *error)
{
    Session *session = draft->source.session;
    Probe query = row_query_probe(&draft->source, of_changes, draft->arena);
    Column column = {0};
    texts_add(draft->arena, &query.expressions, arena_format(draft->arena, "(%s\n)", sql));
    query.tail = tail;
    return session->dialect->schema->type_expressions(session, &query, draft->arena, &column, error);
}

static bool choose_rows(MemberDraft *draft, const TargetType *type, Predicates *predicates, Error *error)
{
    const bool of_changes = type->structure == STRUCTURE_CHANGE_AGGREGATE;
    const char *listed = add_grouping(draft, type);
    *predicates = predicates_split(draft->request->where, token_rules(draft), draft->arena);
    if (listed && predicates->group_by) {
        error_set(error, MSG_BAD_PREDICATE, "both GROUPBY and the row selection have a GROUP BY");
        return FAIL_ADVISING(error, "Leave one of them out.");
    }
    if (predicates->where &&
        !expression_check_predicate(draft->source.session,
                                    row_query_probe(&draft->source, of_changes, draft->arena),
                                    predicates->where, error))
        return false;
    if (predicates->where)
        warn_of_subquery(draft, predicates->where, "The row selection");

    const MessageId id = listed ? MSG_BAD_EXPRESSION : MSG_BAD_PREDICATE;
    const char *grouping = predicates->group_by = listed ? listed : predicates->group_by;
    const char *problem = grouping ? expression_find_problem(grouping, token_rules(draft)) : NULL;
    draft->rows.member.predicates =
        listed ? predicates_join(*predicates, draft->arena) : draft->request->where;
    return !grouping ||
           (problem ? FAIL(error, id, "%s", problem)
                    : try_expression(draft, of_changes, "count(*)",
                                     arena_format(draft->arena, "GROUP BY %s\n", grouping), error)) ||
           expression_fail(id, "grouping", grouping, error);
}

/*
 * No server allows a column function in a WHERE clause, so trying it there finds those that dpr does not
 * know by name.
 */
static bool is_aggregate(const MemberDraft *draft, bool of_changes, const char *sql)
{
    Session *session = draft->source.session;
    Error refusal = {0};
    bool refused = expression_has_column_function(sql, token_rules(draft));
    if (!refused && session_begin(session, ACCESS_READ, &refusal)) {
        refused = !try_expression(draft, of_changes, "1",
                                  arena_format(draft->arena, "WHERE (%s\n) IS NULL", sql), &refusal);
        session_rollback(session);
    }
    error_clear(&refusal);
    return refused;
}

static bool add_calculated(MemberDraft *draft, const TargetType *type, const NamedText *column,
                           const char *grouping, Error *error)
{
    const bool of_changes = type->structure != STRUCTURE_BASE_AGGREGATE;
    const char *problem = expression_find_problem(column->text, token_rules(draft));
    const char *tail = grouping ? arena_format(draft->arena, "GROUP BY %s\n", grouping) : "";
    if (problem ? FAIL(error, MSG_BAD_EXPRESSION, "%s", problem)
                : try_expression(draft, of_changes, column->text, tail, error)) {
        const bool function = is_aggregate(draft, of_changes, column->text);
        member_rows_add(&draft->rows, function ? COLUMN_FUNCTION : COLUMN_CALCULATED, column->text,
                        naming_column(draft->subscription->target, column->name, draft->arena), draft->arena);
        warn_of_subquery(draft, column->text, arena_format(draft->arena, "The column %s", column->name));
        if (!function || type->aggregate)
            return true;
        error_set(error, MSG_COLUMN_FUNCTION, "the calculated column %s does not give one value for each row",
                  column->name);
        return FAIL_ADVISING(error,
                             "A column function needs COLUMN(*NONE), and TGTTYPE(*BASEAGR) or (*CHANGEAGR).");
    }
    expression_fail(MSG_BAD_EXPRESSION, "expression", column->text, error);
    return FAIL_IN(error, "column %s", column->name);
}

/* Returns a source column that this column depends on and that is not in the GROUP BY, or NULL. */
static const char *find_ungrouped(const MemberDraft *draft, const MemberColumn *column, const char *grouping)
{
    const TokenRules rules = token_rules(draft);
    const bool calculated = column->type == COLUMN_CALCULATED;
    if (column->type == COLUMN_FUNCTION || (calculated && expression_has_subquery(column->expression, rules)))
        return NULL;
    TextList names = offered_names(draft, true);
    texts_add(draft->arena, &names, OPERATION_COLUMN);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if ((calculated ? expression_mentions(column->expression, rules, name)
                        : text_equal(column->expression, name)) &&
            !(grouping && expression_mentions(grouping, rules, name)))
            return name;
    }
    return NULL;
}

/*
 * Refuses an ungrouped column, because some engines would silently take its value from any row of the group.
 */
static bool check_grouped(const MemberDraft *draft, const char *grouping, Error *error)
{
    const MemberColumns *columns = &draft->rows.columns;
    bool grouped = grouping != NULL;
    for (size_t i = 0; i < columns->count; i++)
        grouped = grouped || columns->items[i].type == COLUMN_FUNCTION;
    for (size_t i = 0; grouped && i < columns->count; i++) {
        const char *name = find_ungrouped(draft, &columns->items[i], grouping);
        if (!name)
            continue;
        error_set(error, MSG_COLUMN_FUNCTION, "the column %s has no one value in a group of rows", name);
        return FAIL_ADVISING(error, "Group by it, or leave it out with COLUMN(*NONE).");
    }
    return true;
}

static bool check_names(const MemberDraft *draft, const TargetType *type, Error *error)
{
    const MemberColumns *columns = &draft->rows.columns;
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *column = &columns->items[i];
        const char *name = column->target_name;
        const bool reserved = target_type_reserves(type, name) ||
                              (type->structure == STRUCTURE_REPLICA &&
                               (text_starts_fold(name, "IBMSNAP") || text_starts_fold(name, "IBMQSQ")));
        if (reserved && text_equal_fold(column->expression, name) &&
            source_table_column(&draft->source, column->expression, false)) {
            error_set(error, MSG_RESERVED_COLUMN,
                      "the source table %s has a column %s, and a %s keeps that name for dpr",
                      draft->source.table->name.name, column->expression, type->noun);
            return FAIL_ADVISING(error, "Leave it out with COLUMN, or rename it with TGTCOL.");
        }
        bool taken = reserved;
        for (size_t j = 0; j < i; j++)
            taken = taken || naming_clash(draft->subscription->target, name, columns->items[j].target_name) ||
                    (text_equal_fold(name, columns->items[j].target_name) &&
                     !text_equal(name, column->expression));
        if (taken) {
            error_set(error, MSG_DUPLICATE_TARGET_COLUMN, "the target would have two columns named %s", name);
            return FAIL_ADVISING(error, "Give one of them another name.");
        }
    }
    return true;
}

static void init_member_row(MemberDraft *draft, const TargetType *type, const Name *target)
{
    const MemberRequest *request = draft->request;
    draft->rows = member_rows_make(&draft->subscription->set, &draft->source.table->name, target,
                                   request->create_target ? CREATION_BARE : CREATION_NONE);
    Member *member = &draft->rows.member;
    member->view_qualifier = draft->origin.registration->view_qualifier;
    member->structure = type->structure;
    member->condensed = type->aggregate   ? CONDENSED_AGGREGATE
                        : request->unique ? CONDENSED_YES
                                          : CONDENSED_NO;
    member->complete = !type->aggregate && request->complete && !request->internal;
    member->key_change = request->key_change;
    member->column_choice = request->columns.count == 0 && !request->no_columns && request->omitted.count == 0
                                ? COLUMNS_ALL
                                : COLUMNS_LISTED;
    if (member_has_history(member) && !member->complete)
        member->state = MEMBER_LOADED;
}

static bool is_plain(const MemberColumn *column)
{
    return column->type == COLUMN_AFTER || column->type == COLUMN_RECORD_NUMBER;
}

static MemberColumn *find_plain(const MemberDraft *draft, const char *source_name)
{
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        MemberColumn *column = &draft->rows.columns.items[i];
        if (is_plain(column) && text_equal(column->expression, source_name))
            return column;
    }
    return NULL;
}

/* Marks these columns as the key, but only if the member has all of them. */
static bool mark_all(const MemberDraft *draft, const TextList *source_names)
{
    for (size_t i = 0; i < source_names->count; i++)
        if (!find_plain(draft, source_names->items[i]))
            return false;
    for (size_t i = 0; i < source_names->count; i++)
        find_plain(draft, source_names->items[i])->is_key = true;
    return source_names->count > 0;
}

static bool mark_index(const MemberDraft *draft, const Index *index)
{
    const TextList columns =
        index && index->unique && index_is_plain(index) ? index_columns(index, draft->arena) : (TextList){0};
    return mark_all(draft, &columns);
}

static bool mark_source_key(const MemberDraft *draft)
{
    const Table *table = draft->source.table;
    if (draft->source.kind == SOURCE_CCD)
        return mark_all(draft, &draft->source.key);
    bool marked = mark_index(draft, table_key(table));
    for (size_t i = 0; !marked && i < table->indexes.count; i++)
        marked = mark_index(draft, &table->indexes.items[i]);
    return marked;
}

/* Marks a column of KEYCOL, which is looked up by its target name first, and then by its source name. */
static bool mark_listed(const MemberDraft *draft, const char *typed, Error *error)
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
    if (columns->items[index].is_key) {
        error_set(error, MSG_DUPLICATE_COLUMN, "the key names the column %s twice", typed);
        return FAIL_ADVISING(error, "Name it once.");
    }
    columns->items[index].is_key = true;
    return true;
}

static bool mark_key(const MemberDraft *draft, bool required, Error *error)
{
    const MemberRequest *request = draft->request;
    for (size_t i = 0; i < request->key_columns.count; i++)
        if (!mark_listed(draft, request->key_columns.items[i], error))
            return false;
    for (size_t i = 0; request->key == KEY_RECORD_NUMBER && i < draft->rows.columns.count; i++)
        if (draft->rows.columns.items[i].type == COLUMN_RECORD_NUMBER)
            draft->rows.columns.items[i].is_key = true;
    if (request->key != KEY_OF_SOURCE || mark_source_key(draft) || !required)
        return true;
    error_set(error, MSG_KEY_REQUIRED, "%s has no primary key or unique index among the member's columns",
              draft->source.table->name.name);
    return FAIL_ADVISING(error, "Name key columns with KEYCOL.%s",
                         request->structure == STRUCTURE_USER_COPY
                             ? " A user copy can also match whole rows, with KEYCOL(*ROW)."
                             : "");
}

/*
 * A target row is found by values calculated from the before image, so the calculation must give the same
 * result each time.
 */
static bool check_repeatable(const MemberDraft *draft, bool keyed, Error *error)
{
    const TokenRules rules = draft->source.session->dialect->token_rules;
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        const MemberColumn *column = &draft->rows.columns.items[i];
        if (is_plain(column) || (keyed && !column->is_key))
            continue;
        if (column->type == COLUMN_CALCULATED &&
            !row_query_names_change(&draft->source, column->expression) &&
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

/* A CCD records only the last state of each of its own keys, so a member that reads it needs the same key. */
static bool check_staged_key(const MemberDraft *draft, size_t key_size, Error *error)
{
    const TextList *own = &draft->source.key;
    bool same = key_size > 0 && (own->count == 0 || own->count == key_size);
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        const MemberColumn *column = &draft->rows.columns.items[i];
        if (column->is_key)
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

/* Adds the before images of the key columns, which TGTKEYCHG(*YES) needs. */
static bool add_old_keys(MemberDraft *draft, size_t key_size, Error *error)
{
    const size_t count = draft->rows.columns.count;
    const char *why = !draft->source.before_images ? "its source is not registered with IMAGE(*BOTH)"
                      : draft->origin.registration->update_as_pair
                          ? "its source is registered with UPDDELINS(*YES)"
                      : key_size == 0 ? "it has no key"
                                      : NULL;
    for (size_t i = 0; !why && i < count; i++) {
        const MemberColumn column = draft->rows.columns.items[i];
        if (!column.is_key)
            continue;
        if (!is_plain(&column)) {
            why = arena_format(draft->arena, "its key column %s is calculated", column.target_name);
            break;
        }
        const char *before = source_table_column(&draft->source, column.expression, false)->before;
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

/* Marks the columns that identify a row. */
static bool choose_key(MemberDraft *draft, Error *error)
{
    const Member *member = &draft->rows.member;
    const bool condensed = member->condensed == CONDENSED_YES;
    const bool aggregate = target_type(member->structure)->aggregate;
    const bool loaded_by_key =
        draft->source.kind == SOURCE_CCD && !draft->source.condensed && member->complete;
    size_t key_size = 0;
    if (!mark_key(draft, condensed || draft->request->internal, error))
        return false;
    for (size_t i = 0; i < draft->rows.columns.count; i++) {
        MemberColumn *column = &draft->rows.columns.items[i];
        column->is_key = !aggregate && column->is_key;
        key_size += column->is_key;
    }

    if (draft->source.kind == SOURCE_CCD && (condensed || (loaded_by_key && draft->source.key.count == 0)) &&
        !check_staged_key(draft, key_size, error))
        return false;
    if (draft->source.kind == SOURCE_CAPTURED && (condensed || key_size > 0) &&
        !check_repeatable(draft, key_size > 0, error))
        return false;
    return !draft->request->key_change || add_old_keys(draft, key_size, error);
}

bool member_define(MemberDraft *draft, const Name *target, Error *error)
{
    const TargetType *type = target_type(draft->request->structure);
    Predicates predicates;
    init_member_row(draft, type, target);
    if (!check_source_suits_type(draft, type, error) || !choose_columns(draft, type, error) ||
        !choose_rows(draft, type, &predicates, error) || !rename_columns(draft, error))
        return false;
    for (size_t i = 0; i < draft->request->calculated.count; i++)
        if (!add_calculated(draft, type, &draft->request->calculated.items[i], predicates.group_by, error))
            return false;
    if (!check_grouped(draft, predicates.group_by, error) || !check_names(draft, type, error) ||
        !choose_key(draft, error))
        return false;
    return member_plan(draft->subscription, &draft->rows, &draft->source, draft->arena, &draft->plan,
                       error) &&
           (type->structure != STRUCTURE_REPLICA ||
            replica_check_member(&draft->plan.mapping, draft->origin.registration, draft->origin.extension,
                                 error));
}
