/* grant and revoke. */
#include "engine/commands/grant.h"

#include "cli/handlers.h"

static Grantees asked_grantees(const Arguments *arguments)
{
    return (Grantees){argument_text(arguments, P_SERVER), argument_list(arguments, P_USER)};
}

bool run_grant(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    GrantRequest request = {.grantees = asked_grantees(arguments),
                            .authority = argument_is(arguments, P_AUT, "*REGISTRAR")    ? AUTHORITY_REGISTRAR
                                         : argument_is(arguments, P_AUT, "*SUBSCRIBER") ? AUTHORITY_SUBSCRIBER
                                         : argument_is(arguments, P_AUT, "*CAPTURE")    ? AUTHORITY_CAPTURE
                                                                                        : AUTHORITY_APPLY,
                            .control = argument_text(arguments, P_CTLSVR)};
    return asked_qualifier(arguments, &request.qualifier, error) && admin_grant(call->ctx, &request, error);
}

bool run_revoke(Invocation *call, Error *error)
{
    const Grantees grantees = asked_grantees(call->arguments);
    return admin_revoke(call->ctx, &grantees, error);
}
