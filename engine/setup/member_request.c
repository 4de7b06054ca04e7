#include "engine/setup/member_request.h"

#include "base/token.h"
#include "engine/mapping/target_types.h"
#include "engine/sql/expression.h"

/*
 * The token rules for SQL whose engine is not known yet. Whatever they misread is checked again on the
 * server.
 */
#define ANY_RULES TOKENS_DOLLARS

static bool refuse(Error *error, MessageId id, const TargetType *type, const char *what, const char *advice)
{
    error_set(error, id, "a %s cannot have %s", type->noun, what);
    return FAIL_ADVISING(error, "%s", advice);
}

static bool check_replica(const MemberRequest *request, const TargetType *type, Error *error)
{
    static const char advice[] = "It has its source's columns as they are.";
    if (request->no_columns || request->columns.count + request->omitted.count > 0)
        return refuse(error, MSG_REPLICA_COLUMNS, type, "another COLUMN than *ALL", advice);
    if (request->calculated.count > 0)
        return refuse(error, MSG_REPLICA_CALCULATED, type, "CALCCOL", advice);
    return request->renamed.count == 0 || refuse(error, MSG_REPLICA_RENAMED, type, "TGTCOL", advice);
}

static bool check_key(const MemberRequest *request, const TargetType *type, Error *error)
{
    static const char advice[] = "Name other key columns, or choose TGTTYPE(*POINTINTIME) or (*CCD).";
    if (type->always_unique && !request->unique)
        return refuse(error, type->not_unique, type, "UNIQUE(*NO)",
                      "For several rows under one key, choose TGTTYPE(*CCD).");
    if (request->key == KEY_RECORD_NUMBER && !type->takes_record_numbers)
        return refuse(error, MSG_RRN_TYPE, type, "KEYCOL(*RRN)", advice);
    for (size_t i = 0; i < request->key_columns.count && !type->takes_record_numbers; i++)
        if (text_equal_fold(request->key_columns.items[i], RRN_COLUMN))
            return refuse(error, MSG_RRN_KEY_TYPE, type, "KEYCOL(" RRN_COLUMN ")", advice);
    if (request->key == KEY_NONE && type->always_unique)
        return refuse(error, MSG_KEY_NONE, type, "KEYCOL(*NONE)",
                      "Name its key columns. A user copy can match whole rows, with KEYCOL(*ROW).");

    const bool keyless = request->key == KEY_NONE || request->key == KEY_WHOLE_ROW;
    if (!keyless || type->aggregate || !request->unique || type->structure == STRUCTURE_USER_COPY)
        return true;
    error_set(error, MSG_KEY_REQUIRED, "a %s with one row for each key needs key columns", type->noun);
    return FAIL_ADVISING(error, "Name them with KEYCOL.%s",
                         type->always_unique ? "" : " A history table, with UNIQUE(*NO), needs none.");
}

static bool check_repeats(const TextList *names, const char *keyword, Error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        if (texts_find(names, names->items[i]) == i)
            continue;
        error_set(error, MSG_DUPLICATE_COLUMN, "%s names the column %s twice", keyword, names->items[i]);
        return FAIL_ADVISING(error, "Name it once.");
    }
    return true;
}

static bool check_new_names(const MemberRequest *request, Error *error)
{
    Arena arena = {0};
    TextList names = {0};
    for (size_t i = 0; i < request->renamed.count; i++)
        texts_add(&arena, &names, request->renamed.items[i].text);
    for (size_t i = 0; i < request->calculated.count; i++)
        texts_add(&arena, &names, request->calculated.items[i].name);
    const bool ok = check_repeats(&names, "the target", error);
    if (!ok)
        error->id = MSG_DUPLICATE_TARGET_COLUMN;
    arena_free(&arena);
    return ok;
}

static bool is_grouped(const MemberRequest *request)
{
    Arena arena = {0};
    const bool grouped =
        request->group_by.count > 0 || predicates_split(request->where, ANY_RULES, &arena).group_by;
    arena_free(&arena);
    return grouped;
}

static bool check_columns(const MemberRequest *request, const TargetType *type, Error *error)
{
    if (request->omitted.count > 0 && (request->no_columns || request->columns.count > 0))
        return FAIL(error, MSG_USAGE, "a member either lists its columns, or lists those that it leaves out");
    if (request->no_columns && request->renamed.count > 0) {
        error_set(error, MSG_CANNOT_RENAME, "with COLUMN(*NONE) there is no column %s to rename",
                  request->renamed.items[0].name);
        return FAIL_ADVISING(error, "Leave TGTCOL out. CALCCOL gives its columns their names.");
    }
    if (request->no_columns && request->calculated.count == 0) {
        error_set(error, MSG_NO_COLUMNS,
                  "with COLUMN(*NONE) and no CALCCOL, the target would have no columns");
        return FAIL_ADVISING(error, "Name columns, or calculate some.");
    }
    const bool may_aggregate =
        type->aggregate && (request->no_columns || (request->columns.count > 0 && is_grouped(request)));
    for (size_t i = 0; i < request->calculated.count && !may_aggregate; i++) {
        const NamedText *column = &request->calculated.items[i];
        if (!expression_has_column_function(column->text, ANY_RULES))
            continue;
        error_set(error, MSG_COLUMN_FUNCTION, "the calculated column %s uses a column function",
                  column->name);
        return FAIL_ADVISING(error, "That needs COLUMN(*NONE), and TGTTYPE(*BASEAGR) or (*CHANGEAGR).");
    }
    return check_repeats(&request->columns, "COLUMN", error) &&
           check_repeats(&request->key_columns, "KEYCOL", error) && check_new_names(request, error);
}

static bool check_options(const MemberRequest *request, const TargetType *type, Error *error)
{
    static const char for_ccd[] = "That is for TGTTYPE(*CCD).";
    if (!request->complete && type->structure != STRUCTURE_CCD && !type->aggregate)
        return refuse(error, MSG_NOT_FOR_TYPE, type, "COMPLETE(*NO)", for_ccd);
    if (request->internal && type->structure != STRUCTURE_CCD)
        return refuse(error, MSG_NOT_FOR_TYPE, type, "INTERNAL(*YES)", for_ccd);
    if (!type->aggregate && is_grouped(request))
        return refuse(error, request->group_by.count > 0 ? MSG_NOT_FOR_TYPE : MSG_BAD_PREDICATE, type,
                      "a GROUP BY", "That is for TGTTYPE(*BASEAGR) and (*CHANGEAGR).");
    if (request->key_change && type->aggregate)
        return refuse(error, MSG_KEY_CHANGE, type, "TGTKEYCHG(*YES)", "It has no key that could change.");
    if (!request->internal || !(request->where || request->renamed.count > 0 || request->add_registration))
        return true;
    error_set(error, MSG_INTERNAL_CCD, "an internal CCD cannot have ROWSLT, TGTCOL or ADDREG(*YES)");
    return FAIL_ADVISING(error,
                         "It stands in for the change table, so it has all rows and columns as they are.");
}

bool member_request_check(const MemberRequest *request, Error *error)
{
    const TargetType *type = target_type(request->structure);
    if (!type)
        return FAIL(error, MSG_INTERNAL, "there is no type of target with the code %d",
                    (int)request->structure);
    return check_key(request, type, error) &&
           (type->structure != STRUCTURE_REPLICA || check_replica(request, type, error)) &&
           check_columns(request, type, error) && check_options(request, type, error);
}
