/* A registered view has no triggers. It rests on the registrations of the tables that it reads. */
#ifndef DPR_ENGINE_CAPTURE_VIEWS_H
#define DPR_ENGINE_CAPTURE_VIEWS_H

#include "engine/capture/installer.h"

/* Fails with MSG_CANNOT_CAPTURE where the view could change without a trigger seeing it. */
MUST_CHECK bool views_find_tables(Session *source, const Table *view, Arena *arena, NameList *tables,
                                  Error *error);
/* A registered view that reads the table; NULL where none does. */
const Name *views_find_reader(const Extensions *all, const Name *table, Arena *arena);

/* These need the sequencing lock. The first registers those that are not. */
MUST_CHECK bool views_hold_tables(Session *source, const Name *view, const NameList *tables, Arena *arena,
                                  Error *error);
/* Removes those that were registered for views, and that no view or member reads any more. */
MUST_CHECK bool views_release_tables(Session *source, const NameList *tables, Arena *arena, Error *error);

#endif
