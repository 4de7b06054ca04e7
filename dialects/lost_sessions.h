/*
 * A session whose connection broke may live on at its server, with its transaction and its locks. So each
 * session is marked, and the process's next one with that database and login ends those that were lost.
 */
#ifndef DPR_DIALECTS_LOST_SESSIONS_H
#define DPR_DIALECTS_LOST_SESSIONS_H

#include "dialects/session.h"

/* For a session that has just started. */
MUST_CHECK bool lost_sessions_end(Session *session, Error *error);
/* For one that is closed. */
void lost_sessions_add(const Session *session);

#endif
