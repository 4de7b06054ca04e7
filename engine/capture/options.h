/* The options of a registration: whether they suit a table, and how the control tables hold them. */
#ifndef DPR_ENGINE_CAPTURE_OPTIONS_H
#define DPR_ENGINE_CAPTURE_OPTIONS_H

#include "engine/capture/registration.h"

/* A registration's two rows. */
typedef struct Entry {
    Registration registration;
    Extension extension;
} Entry;

/* One of the CAPTURE_ codes. */
const char *options_capture(const RegistrationOptions *options, const Table *table);
/* Whether the change table gets a row for every change of the table, which a view needs. */
bool options_see_everything(const RegistrationOptions *options);
/* Why triggers would miss some of the table's changes; NULL where they would not. */
const char *options_find_obstacle(const Session *source, const Table *table);
/* Asks the server for the obstacles that the table's description does not show. */
MUST_CHECK bool options_check_server(Session *source, const Table *table, Error *error);

/* The checks that need no server. */
MUST_CHECK bool options_check_alone(const RegistrationOptions *options, Error *error);
/* All the checks that need no control table, but for those of a view's tables. */
MUST_CHECK bool options_check(const Session *source, const Table *table, const RegistrationOptions *options,
                              Error *error);

Entry options_blank_entry(const Name *table);
/* Leaves the rest of the entry as it is: positions, the change table's name and the internal CCD. */
void options_write(const Session *source, const Table *table, const RegistrationOptions *options,
                   Arena *arena, Entry *entry);
/* `extension` may be NULL, where someone has deleted that row. */
RegistrationOptions options_read(const Registration *registration, const Extension *extension, Arena *arena);

#endif
