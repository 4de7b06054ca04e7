#include "engine/commands/set.h"
#include "cli/args/schedule.h"
#include "cli/commands/handlers.h"
#include "cli/output/result_table.h"
#include "engine/commands/conflicts.h"
#include "engine/commands/manual_load.h"
#include "engine/commands/member.h"

#include <stdlib.h>

/* The commands that change sets and members. */

SetName named_set(const Arguments *arguments)
{
    return (SetName){.control = argument_text(arguments, P_CTLSVR),
                     .qualifier = argument_text(arguments, P_APYQUAL),
                     .name = argument_text(arguments, P_SETNAME)};
}

static RemovalOptions requested_removal(const Arguments *arguments)
{
    return (RemovalOptions){.members = argument_flag(arguments, P_RMVMBRS),
                            .drop_targets = argument_flag(arguments, P_DLTTGTTBL),
                            .unregister_targets = argument_flag(arguments, P_RMVREG)};
}

static const struct {
    const char *special;
    Structure structure;
} types[] = {{"*USERTABLE", STRUCTURE_USER_TABLE},
             {"*USERCOPY", STRUCTURE_USER_COPY},
             {"*POINTINTIME", STRUCTURE_POINT_IN_TIME},
             {"*CCD", STRUCTURE_CCD},
             {"*HISTORY", STRUCTURE_CCD},
             {"*BASEAGR", STRUCTURE_BASE_AGGREGATE},
             {"*CHANGEAGR", STRUCTURE_CHANGE_AGGREGATE},
             {"*REPLICA", STRUCTURE_REPLICA}};

const char *structure_special(Structure structure)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].structure == structure)
            return types[i].special;
    return NULL;
}

Structure requested_structure(const Arguments *arguments, ParameterId id)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (argument_is(arguments, id, types[i].special))
            return types[i].structure;
    return 0;
}

ResolvePolicy requested_resolution(const Arguments *arguments)
{
    return !arguments->given[P_RESOLVE]                    ? RESOLVE_UNSET
           : argument_is(arguments, P_RESOLVE, "*REPLICA") ? RESOLVE_REPLICA
           : argument_is(arguments, P_RESOLVE, "*MERGE")   ? RESOLVE_MERGE
                                                           : RESOLVE_MASTER;
}

static KeyChoice requested_key(const Arguments *arguments)
{
    return argument_is(arguments, P_KEYCOL, "*SRCTBL") ? KEY_OF_SOURCE
           : argument_is(arguments, P_KEYCOL, "*RRN")  ? KEY_RECORD_NUMBER
           : argument_is(arguments, P_KEYCOL, "*ROW")  ? KEY_WHOLE_ROW
           : argument_is(arguments, P_KEYCOL, "*NONE") ? KEY_NONE
                                                       : KEY_LISTED;
}

static MemberRequest requested_member(const Arguments *arguments)
{
    return (MemberRequest){.source_table = argument_text(arguments, P_SRCTBL),
                           .target_table = argument_text(arguments, P_TGTTBL),
                           .source = argument_text(arguments, P_SRCSVR),
                           .structure = requested_structure(arguments, P_TGTTYPE),
                           .key = requested_key(arguments),
                           .key_columns = argument_list(arguments, P_KEYCOL),
                           .create_target = argument_flag(arguments, P_CRTTGTTBL),
                           .alter_target = argument_flag(arguments, P_ALTER_TARGET),
                           .check_format = argument_flag(arguments, P_CHKFMT),
                           .no_columns = argument_is(arguments, P_COLUMN, "*NONE"),
                           .columns = argument_list(arguments, P_COLUMN),
                           .omitted = argument_list(arguments, P_OMITCOL),
                           .unique = argument_flag(arguments, P_UNIQUE),
                           .complete = argument_flag(arguments, P_COMPLETE),
                           .renamed = argument_pairs(arguments, P_TGTCOL),
                           .calculated = argument_pairs(arguments, P_CALCCOL),
                           .where = argument_plain(arguments, P_ROWSLT),
                           .group_by = argument_list(arguments, P_GROUPBY),
                           .key_change = argument_flag(arguments, P_TGTKEYCHG),
                           .add_registration = argument_flag(arguments, P_ADDREG),
                           .internal = argument_flag(arguments, P_INTERNAL)};
}

static bool requested_set(const Arguments *arguments, SetRequest *request, Error *error)
{
    *request = (SetRequest){.source = argument_text(arguments, P_SRCSVR),
                            .target = argument_text(arguments, P_TGTSVR),
                            .resolve = requested_resolution(arguments),
                            .target_triggers = requested_target_triggers(arguments),
                            .activation = argument_is(arguments, P_ACTIVATE, "*ONCE") ? ACTIVATE_ONCE
                                          : argument_flag(arguments, P_ACTIVATE)      ? ACTIVATE_ON
                                                                                      : ACTIVATE_OFF};
    return requested_schedule(arguments, &request->schedule, error);
}

static bool check_first_member(const Arguments *arguments, Error *error)
{
    if (!argument_text(arguments, P_SRCTBL) == !argument_text(arguments, P_TGTTBL))
        return true;
    error_set(error, MSG_USAGE, "a first member needs both %s and %s", argument_name(arguments, P_SRCTBL),
              argument_name(arguments, P_TGTTBL));
    return arguments_refuse(arguments, error);
}

bool check_member_add(const Arguments *arguments, Error *error)
{
    const MemberRequest member = requested_member(arguments);
    return member_request_check(&member, error);
}

bool check_set_alter(const Arguments *arguments, Error *error)
{
    return requested_set(arguments, &(SetRequest){0}, error);
}

bool check_set_add(const Arguments *arguments, Error *error)
{
    SetRequest request;
    Timing timing = timing_default();
    return check_first_member(arguments, error) && requested_set(arguments, &request, error) &&
           schedule_to_timing(&request.schedule, arguments->arena, &timing, error) &&
           (!argument_text(arguments, P_SRCTBL) || check_member_add(arguments, error));
}

bool run_set_add(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const SetName set = named_set(arguments);
    const MemberRequest member = requested_member(arguments);
    SetRequest request;
    if (!check_first_member(arguments, error) || !requested_set(arguments, &request, error))
        return false;
    request.first_member = member.source_table ? &member : NULL;
    return set_command_add(call->ctx, &set, &request, error);
}

bool run_set_alter(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    SetRequest request;
    return requested_set(call->arguments, &request, error) &&
           set_command_alter(call->ctx, &set, &request, call->arguments->given[P_ACTIVATE], error);
}

bool run_set_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const RemovalOptions removal = requested_removal(call->arguments);
    return set_command_remove(call->ctx, &set, &removal, error);
}

bool run_set_activate(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const SetRequest request = {.activation =
                                    argument_flag(call->arguments, P_ONCE) ? ACTIVATE_ONCE : ACTIVATE_ON};
    return set_command_alter(call->ctx, &set, &request, true, error);
}

bool run_set_deactivate(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return set_command_alter(call->ctx, &set, &(SetRequest){.activation = ACTIVATE_OFF}, true, error);
}

bool run_set_refresh(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const TextList tables = argument_list(call->arguments, P_REFRESH_TABLES);
    return set_command_refresh(call->ctx, &set, &tables, error);
}

bool run_set_skip(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return conflicts_command_skip(call->ctx, &set, error);
}

bool run_subscriber_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return subscriber_command_remove(call->ctx, argument_text(call->arguments, P_SRCSVR), &set, error);
}

bool run_member_add(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const MemberRequest member = requested_member(call->arguments);
    return member_command_add(call->ctx, &set, &member, error);
}

bool run_member_alter(Invocation *call, Error *error)
{
    static const unsigned parts[PARAMETER_COUNT] = {
        [P_KEYCOL] = PART_KEY,           [P_COLUMN] = PART_COLUMNS, [P_TGTCOL] = PART_RENAMED,
        [P_CALCCOL] = PART_CALCULATED,   [P_ROWSLT] = PART_WHERE,   [P_GROUPBY] = PART_GROUP_BY,
        [P_TGTKEYCHG] = PART_KEY_CHANGE, [P_ADDING] = PART_ADDED};
    const SetName set = named_set(call->arguments);
    const MemberRequest member = requested_member(call->arguments);
    return member_command_alter(call->ctx, &set, &member, arguments_given(call->arguments, parts), error);
}

bool run_member_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const RemovalOptions removal = requested_removal(call->arguments);
    return member_command_remove(call->ctx, &set, argument_text(call->arguments, P_TGTTBL), &removal, error);
}

bool run_load_begin(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return manual_load_begin(call->ctx, &set, error);
}

bool run_load_end(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return manual_load_end(call->ctx, &set, error);
}

/* ---- dpr statement add, remove and list ---- */

static const struct {
    StatementPlace code;
    const char *special;
    const char *word;
} places[] = {{AT_SOURCE, "*SOURCE", "source"},
              {BEFORE_CHANGES, "*BEFORE", "before"},
              {AFTER_CHANGES, "*AFTER", "after"}};

const char *statement_place(const SetStatement *statement)
{
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i].code == statement->when)
            return places[i].word;
    return NULL;
}

const char *statement_as_typed(const SetStatement *statement, Arena *arena)
{
    const bool lacks_verb =
        statement->how == RUN_AS_CALL && !token_is(token_first(statement->sql, TOKENS_DOLLARS), "CALL");
    return lacks_verb ? arena_format(arena, "CALL %s", statement->sql) : statement->sql;
}

static bool requested_statement(const Arguments *arguments, SetStatement *statement, Error *error)
{
    const ClItem states = {.list = arguments->values[P_STATES]};
    *statement = (SetStatement){.number = argument_number(arguments, P_NUMBER, NO_NUMBER),
                                .sql = argument_text(arguments, P_STATEMENT)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (argument_is(arguments, P_WHEN, places[i].special))
            statement->when = places[i].code;
    return requested_states(&states, arguments->arena, &statement->accepted, error);
}

bool check_statement_add(const Arguments *arguments, Error *error)
{
    return requested_statement(arguments, &(SetStatement){0}, error);
}

bool run_statement_add(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    SetStatement statement;
    return requested_statement(call->arguments, &statement, error) &&
           statement_command_add(call->ctx, &set, &statement, error);
}

bool run_statement_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const TextList typed = argument_list(call->arguments, P_NUMBER);
    int64_t *numbers = ARENA_ARRAY(call->arguments->arena, int64_t, typed.count);
    for (size_t i = 0; i < typed.count; i++)
        numbers[i] = strtoll(typed.items[i], NULL, 10);
    return statement_command_remove(call->ctx, &set, numbers, typed.count, error);
}

bool run_statement_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"NUMBER", "WHEN", "ACCEPTS", "STATEMENT"};
    const SetName set = named_set(call->arguments);
    SetStatements statements;
    if (!statement_command_list(call->ctx, &set, &statements, error))
        return false;
    ResultTable out = result_table_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < statements.count; i++) {
        result_table_number(&out, statements.items[i].number);
        result_table_text(&out, statement_place(&statements.items[i]));
        result_table_text(&out, statements.items[i].accepted);
        result_table_text(&out, statement_as_typed(&statements.items[i], call->arguments->arena));
    }
    result_table_finish(&out);
    return true;
}
