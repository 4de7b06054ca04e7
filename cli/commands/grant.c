/* dpr grant and dpr revoke. */
#include "engine/commands/grant.h"

#include "cli/commands/handlers.h"

static Grantees requested_grantees(const Arguments *arguments)
{
    return (Grantees){argument_text(arguments, P_SERVER), argument_list(arguments, P_USER)};
}

bool run_grant(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    GrantRequest request = {.grantees = requested_grantees(arguments),
                            .authority = argument_is(arguments, P_AUT, "*REGISTRAR")    ? AUTHORITY_REGISTRAR
                                         : argument_is(arguments, P_AUT, "*SUBSCRIBER") ? AUTHORITY_SUBSCRIBER
                                         : argument_is(arguments, P_AUT, "*CAPTURE")    ? AUTHORITY_CAPTURE
                                                                                        : AUTHORITY_APPLY,
                            .control = argument_text(arguments, P_CTLSVR)};
    return requested_qualifier(arguments, &request.qualifier, error) &&
           grant_command_add(call->ctx, &request, error);
}

bool run_revoke(Invocation *call, Error *error)
{
    const Grantees grantees = requested_grantees(call->arguments);
    return grant_command_revoke(call->ctx, &grantees, error);
}
