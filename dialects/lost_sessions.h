/*
 * A session whose connection broke may live on at its server, with its transaction and its locks. So each
 * session is marked, and the process's next session with that database and login ends the lost ones.
 */
#ifndef DPR_DIALECTS_LOST_SESSIONS_H
#define DPR_DIALECTS_LOST_SESSIONS_H

#include "dialects/session.h"

/* Call it on a session that has just started. It ends the lost ones, and marks this one. */
MUST_CHECK bool lost_sessions_end(Session *session, Error *error);
/* Call it on a session that is being closed. It remembers the session if its connection was lost. */
void lost_sessions_add(const Session *session);

#endif
