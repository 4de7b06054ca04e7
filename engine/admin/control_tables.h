/* dpr init (CRTDPRTBL) and dpr uninit. A NULL server is *LOCAL. */
#ifndef DPR_ENGINE_ADMIN_CONTROL_TABLES_H
#define DPR_ENGINE_ADMIN_CONTROL_TABLES_H

#include "engine/admin/two_way.h"

MUST_CHECK bool admin_init(Workspace *workspace, const char *server, UnitChoice units, Error *error);
/* Drops the control tables, and fails while anything uses them. */
MUST_CHECK bool admin_uninit(Workspace *workspace, const char *server, Error *error);

#endif
