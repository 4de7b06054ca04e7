/*
 * Waits while a dump is being restored into the source.
 *
 * A restore drops a table's triggers and the table, creates the table, fills it, and only then creates its
 * keys and the triggers, often with a commit after each step. Triggers that dpr made in between would make
 * the restore fail, and a load would copy a table that is half there.
 *
 * No engine says that a restore is running. It is inferred from missing triggers and from the sessions that
 * the dialect reports. Only a restore program is waited for without a limit: any other wait ends once nothing
 * has moved for a while.
 */
#ifndef DPR_ENGINE_CAPTURE_RESTORE_H
#define DPR_ENGINE_CAPTURE_RESTORE_H

#include "catalog/source.h"

typedef struct RestoreWatch {
    Session *source;
    const Capture *captures;
    size_t count;
    bool continuous; /* missing triggers are waited for briefly even where no session explains them */
} RestoreWatch;

/*
 * Returns once no restore seems to be running. It asks the server nothing unless one of the present `shapes`
 * shows a missing table or other triggers, and does not wait twice for tables that have stayed as they were.
 * After it has `waited`, all that was read from the source must be read again.
 */
MUST_CHECK bool restore_await_tables(const RestoreWatch *watch, const RegistrationExts *stored,
                                     const char *const *shapes, bool *waited, Error *error);
/* The same for a source whose control tables have come from a dump. */
MUST_CHECK bool restore_await_database(Session *source, Error *error);
/* Does not wait. */
MUST_CHECK bool restore_is_running(Session *source, bool *running, Error *error);

#endif
