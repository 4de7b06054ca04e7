/* The commands that change sets and members. */
#include "cli/handlers.h"
#include "cli/timetable.h"
#include "engine/commands/conflicts.h"
#include "engine/commands/list.h"
#include "engine/commands/manual_load.h"
#include "engine/commands/set.h"

SetName named_set(const Arguments *arguments)
{
    return (SetName){.control = argument_text(arguments, P_CTLSVR),
                     .qualifier = argument_text(arguments, P_APYQUAL),
                     .name = argument_text(arguments, P_SETNAME)};
}

static Removal asked_removal(const Arguments *arguments)
{
    return (Removal){.members = argument_flag(arguments, P_RMVMBRS),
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

Structure asked_structure(const Arguments *arguments, ParameterId id)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (argument_is(arguments, id, types[i].special))
            return types[i].structure;
    return 0;
}

ResolvePolicy asked_resolution(const Arguments *arguments)
{
    return !arguments->given[P_RESOLVE]                    ? RESOLVE_UNSET
           : argument_is(arguments, P_RESOLVE, "*REPLICA") ? RESOLVE_REPLICA
           : argument_is(arguments, P_RESOLVE, "*MERGE")   ? RESOLVE_MERGE
                                                           : RESOLVE_MASTER;
}

static KeyChoice asked_key(const Arguments *arguments)
{
    return argument_is(arguments, P_KEYCOL, "*SRCTBL") ? KEY_OF_SOURCE
           : argument_is(arguments, P_KEYCOL, "*RRN")  ? KEY_RECORD_NUMBER
           : argument_is(arguments, P_KEYCOL, "*ROW")  ? KEY_WHOLE_ROW
           : argument_is(arguments, P_KEYCOL, "*NONE") ? KEY_NONE
                                                       : KEY_LISTED;
}

static MemberRequest asked_member(const Arguments *arguments)
{
    return (MemberRequest){.source_table = argument_text(arguments, P_SRCTBL),
                           .target_table = argument_text(arguments, P_TGTTBL),
                           .source = argument_text(arguments, P_SRCSVR),
                           .structure = asked_structure(arguments, P_TGTTYPE),
                           .key = asked_key(arguments),
                           .key_columns = argument_list(arguments, P_KEYCOL),
                           .create_target = argument_flag(arguments, P_CRTTGTTBL),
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

static bool asked_set(const Arguments *arguments, SetRequest *request, Error *error)
{
    *request = (SetRequest){.source = argument_text(arguments, P_SRCSVR),
                            .target = argument_text(arguments, P_TGTSVR),
                            .resolve = asked_resolution(arguments),
                            .target_triggers = asked_target_triggers(arguments),
                            .activation = argument_is(arguments, P_ACTIVATE, "*ONCE") ? ACTIVATE_ONCE
                                          : argument_flag(arguments, P_ACTIVATE)      ? ACTIVATE_ON
                                                                                      : ACTIVATE_OFF};
    return asked_schedule(arguments, &request->schedule, error);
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
    const MemberRequest member = asked_member(arguments);
    return member_request_check(&member, error);
}

bool check_set_alter(const Arguments *arguments, Error *error)
{
    return asked_set(arguments, &(SetRequest){0}, error);
}

bool check_set_add(const Arguments *arguments, Error *error)
{
    SetRequest request;
    Timing timing = timing_default();
    return check_first_member(arguments, error) && asked_set(arguments, &request, error) &&
           schedule_settle(&request.schedule, arguments->arena, &timing, error) &&
           (!argument_text(arguments, P_SRCTBL) || check_member_add(arguments, error));
}

bool run_set_add(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const SetName set = named_set(arguments);
    const MemberRequest member = asked_member(arguments);
    SetRequest request;
    if (!check_first_member(arguments, error) || !asked_set(arguments, &request, error))
        return false;
    request.first_member = member.source_table ? &member : NULL;
    return admin_add_set(call->ctx, &set, &request, error);
}

bool run_set_alter(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    SetRequest request;
    return asked_set(call->arguments, &request, error) &&
           admin_alter_set(call->ctx, &set, &request, call->arguments->given[P_ACTIVATE], error);
}

bool run_set_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const Removal removal = asked_removal(call->arguments);
    return admin_remove_set(call->ctx, &set, &removal, error);
}

bool run_set_activate(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const SetRequest request = {.activation =
                                    argument_flag(call->arguments, P_ONCE) ? ACTIVATE_ONCE : ACTIVATE_ON};
    return admin_alter_set(call->ctx, &set, &request, true, error);
}

bool run_set_deactivate(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_alter_set(call->ctx, &set, &(SetRequest){.activation = ACTIVATE_OFF}, true, error);
}

bool run_set_refresh(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const TextList tables = argument_list(call->arguments, P_REFRESH_TABLES);
    return admin_refresh_set(call->ctx, &set, &tables, error);
}

bool run_set_skip(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_skip(call->ctx, &set, error);
}

bool run_subscriber_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_remove_subscriber(call->ctx, argument_text(call->arguments, P_SRCSVR), &set, error);
}

bool run_member_add(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const MemberRequest member = asked_member(call->arguments);
    return admin_add_member(call->ctx, &set, &member, error);
}

bool run_member_alter(Invocation *call, Error *error)
{
    static const unsigned parts[PARAMETER_COUNT] = {
        [P_KEYCOL] = PART_KEY,           [P_COLUMN] = PART_COLUMNS, [P_TGTCOL] = PART_RENAMED,
        [P_CALCCOL] = PART_CALCULATED,   [P_ROWSLT] = PART_WHERE,   [P_GROUPBY] = PART_GROUP_BY,
        [P_TGTKEYCHG] = PART_KEY_CHANGE, [P_ADDING] = PART_ADDED};
    const SetName set = named_set(call->arguments);
    const MemberRequest member = asked_member(call->arguments);
    return admin_alter_member(call->ctx, &set, &member, arguments_given(call->arguments, parts), error);
}

bool run_member_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const Removal removal = asked_removal(call->arguments);
    return admin_remove_member(call->ctx, &set, argument_text(call->arguments, P_TGTTBL), &removal, error);
}

bool run_load_begin(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_begin_load(call->ctx, &set, error);
}

bool run_load_end(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_end_load(call->ctx, &set, error);
}
