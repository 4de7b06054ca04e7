/* The commands that change registrations, sets and members. */
#include "cli/handlers.h"
#include "engine/admin/registrations.h"
#include "engine/admin/sets.h"

bool run_init(Invocation *call, Error *error)
{
    return admin_init(call->workspace, argument_text(call->arguments, P_SERVER), error);
}

bool run_register_add(Invocation *call, Error *error)
{
    const RegisterRequest request = {.source = argument_text(call->arguments, P_SRCSVR),
                                     .table = argument_text(call->arguments, P_SRCTBL),
                                     .disable_refresh = !argument_flag(call->arguments, P_REFRESH),
                                     .description = argument_text(call->arguments, P_TEXT)};
    return admin_register(call->workspace, &request, error);
}

bool run_register_remove(Invocation *call, Error *error)
{
    return admin_unregister(call->workspace, argument_text(call->arguments, P_SRCSVR),
                            argument_text(call->arguments, P_SRCTBL), error);
}

static SetName named_set(const Arguments *arguments)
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

static MemberRequest asked_member(const Arguments *arguments)
{
    return (MemberRequest){.source_table = argument_text(arguments, P_SRCTBL),
                           .target_table = argument_text(arguments, P_TGTTBL),
                           .source = argument_text(arguments, P_SRCSVR),
                           .key = argument_is(arguments, P_KEYCOL, "*SRCTBL") ? KEY_OF_SOURCE
                                  : argument_is(arguments, P_KEYCOL, "*ROW")  ? KEY_WHOLE_ROW
                                  : argument_is(arguments, P_KEYCOL, "*NONE") ? KEY_NONE
                                                                              : KEY_LISTED,
                           .key_columns = argument_list(arguments, P_KEYCOL),
                           .create_target = argument_flag(arguments, P_CRTTGTTBL)};
}

bool run_set_add(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const SetName set = named_set(arguments);
    const MemberRequest member = asked_member(arguments);
    if (!member.source_table != !member.target_table) {
        error_set(error, MSG_USAGE, "a first member needs both %s and %s", argument_name(arguments, P_SRCTBL),
                  argument_name(arguments, P_TGTTBL));
        return arguments_refuse(arguments, error);
    }
    const SetRequest request = {.source = argument_text(arguments, P_SRCSVR),
                                .target = argument_text(arguments, P_TGTSVR),
                                .activate = argument_flag(arguments, P_ACTIVATE),
                                .first_member = member.source_table ? &member : NULL};
    return admin_add_set(call->workspace, &set, &request, error);
}

bool run_set_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const Removal removal = asked_removal(call->arguments);
    return admin_remove_set(call->workspace, &set, &removal, error);
}

bool run_set_activate(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_activate_set(call->workspace, &set, true, error);
}

bool run_set_deactivate(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    return admin_activate_set(call->workspace, &set, false, error);
}

bool run_set_refresh(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const TextList tables = argument_list(call->arguments, P_REFRESH_TABLES);
    return admin_refresh_set(call->workspace, &set, &tables, error);
}

bool run_member_add(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const MemberRequest member = asked_member(call->arguments);
    return admin_add_member(call->workspace, &set, &member, error);
}

bool run_member_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const Removal removal = asked_removal(call->arguments);
    return admin_remove_member(call->workspace, &set, argument_text(call->arguments, P_TGTTBL), &removal,
                               error);
}
