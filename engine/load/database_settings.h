/* Gives a target the settings that the source's database has as a whole, and lists those that it cannot. */
#ifndef DPR_ENGINE_LOAD_DATABASE_SETTINGS_H
#define DPR_ENGINE_LOAD_DATABASE_SETTINGS_H

#include "dialects/session.h"
#include "engine/summary.h"

/* Those that only an empty database can take. Before anything is written to it, and outside a transaction. */
MUST_CHECK bool database_settings_prepare(Session *source, Session *target, Summary *summary, Error *error);
/* The application's marks, such as the version of its schema. `summary` may be NULL. */
MUST_CHECK bool database_settings_copy_version(Session *source, Session *target, Summary *summary,
                                               Error *error);

#endif
