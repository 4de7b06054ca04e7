/* The commands that work on a source alone: its control tables and its registrations. */
#include "engine/commands/register.h"
#include "cli/commands/handlers.h"
#include "engine/commands/init.h"

ConflictLevel requested_level(const Arguments *arguments)
{
    return argument_is(arguments, P_CONFLICT, "*ENHANCED")   ? CONFLICT_ENHANCED
           : argument_is(arguments, P_CONFLICT, "*STANDARD") ? CONFLICT_STANDARD
                                                             : CONFLICT_NONE;
}

UnitChoice requested_units(const Arguments *arguments)
{
    return !arguments->given[P_UNITS]                ? UNITS_AS_THEY_ARE
           : argument_is(arguments, P_UNITS, "*ROW") ? UNITS_ROWS
                                                     : UNITS_MARKED;
}

bool run_init(Invocation *call, Error *error)
{
    return init_command_create(call->ctx, argument_text(call->arguments, P_SERVER),
                               requested_units(call->arguments), error);
}

bool run_uninit(Invocation *call, Error *error)
{
    return init_command_drop(call->ctx, argument_text(call->arguments, P_SERVER), error);
}

static RegisterRequest requested_registration(const Arguments *arguments)
{
    return (RegisterRequest){
        .source = argument_text(arguments, P_SRCSVR),
        .table = argument_text(arguments, P_SRCTBL),
        .structure = requested_structure(arguments, P_SRCTYPE),
        .uncondensed = argument_is(arguments, P_CONDENSED, "*NO"),
        .aggregated = argument_is(arguments, P_CONDENSED, "*AGGREGATE"),
        .incomplete = argument_is(arguments, P_SOURCE_COMPLETE, "*NO"),
        .refresh_only = argument_is(arguments, P_CAPCOL, "*NONE"),
        .columns = argument_list(arguments, P_CAPCOL),
        .record_numbers = argument_flag(arguments, P_CAPRRN),
        .before_images = argument_is(arguments, P_IMAGE, "*BOTH"),
        .prefix = argument_is(arguments, P_PREFIX, "*NULL") ? "" : argument_plain(arguments, P_PREFIX),
        .update_as_pair = argument_flag(arguments, P_UPDDELINS),
        .changes_only = argument_is(arguments, P_GENCDROW, "*REGCOLCHG"),
        .changes_schema = argument_plain(arguments, P_CDLIB),
        .changes_table = argument_plain(arguments, P_CDNAME),
        .disable_refresh = !argument_flag(arguments, P_REFRESH),
        .conflict = requested_level(arguments),
        .description = argument_text(arguments, P_TEXT)};
}

bool check_register_add(const Arguments *arguments, Error *error)
{
    const RegisterRequest request = requested_registration(arguments);
    return register_command_check(&request, error);
}

bool run_register_add(Invocation *call, Error *error)
{
    const RegisterRequest request = requested_registration(call->arguments);
    return register_command_add(call->ctx, &request, error);
}

bool run_register_alter(Invocation *call, Error *error)
{
    static const unsigned parts[PARAMETER_COUNT] = {[P_REFRESH] = REGISTER_REFRESH,
                                                    [P_TEXT] = REGISTER_TEXT,
                                                    [P_IMAGE] = REGISTER_IMAGE,
                                                    [P_PREFIX] = REGISTER_PREFIX,
                                                    [P_CAPCOL] = REGISTER_COLUMNS,
                                                    [P_CAPRRN] = REGISTER_RECORD_NUMBERS,
                                                    [P_UPDDELINS] = REGISTER_UPDATE_AS_PAIR,
                                                    [P_GENCDROW] = REGISTER_CHANGES_ONLY,
                                                    [P_CONFLICT] = REGISTER_CONFLICT,
                                                    [P_ADDING] = REGISTER_ADDED};
    const RegisterRequest request = requested_registration(call->arguments);
    return register_command_alter(call->ctx, &request, arguments_given(call->arguments, parts), error);
}

bool run_register_remove(Invocation *call, Error *error)
{
    return register_command_remove(call->ctx, argument_text(call->arguments, P_SRCSVR),
                                   argument_text(call->arguments, P_SRCTBL), error);
}
