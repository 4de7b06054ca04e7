/* ENDDPRAPY and ENDDPRCAP. They go through the database, so they reach a process on any machine. */
#ifndef DPR_ENGINE_ADMIN_STOP_H
#define DPR_ENGINE_ADMIN_STOP_H

#include "engine/workspace.h"

/* With `wait`, each returns once the process has ended. A NULL server is *LOCAL. */
MUST_CHECK bool admin_stop_apply(Workspace *workspace, const char *control, const char *qualifier, bool wait,
                                 Error *error);
MUST_CHECK bool admin_stop_capture(Workspace *workspace, const char *source, bool wait, Error *error);

#endif
