/* dpr init (CRTDPRTBL) and dpr uninit: create and drop a server's control tables. A NULL server is *LOCAL. */
#ifndef DPR_ENGINE_COMMANDS_INIT_H
#define DPR_ENGINE_COMMANDS_INIT_H

#include "engine/setup/replica.h"

/* Also upgrades control tables of an earlier format. */
MUST_CHECK bool init_command_create(Context *ctx, const char *server, UnitChoice units, Error *error);
/* Fails while anything uses the control tables. */
MUST_CHECK bool init_command_drop(Context *ctx, const char *server, Error *error);

#endif
