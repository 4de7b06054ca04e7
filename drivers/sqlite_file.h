/* What must happen before SQLite opens a file, over either transport. */
#ifndef DPR_DRIVERS_SQLITE_FILE_H
#define DPR_DRIVERS_SQLITE_FILE_H

#include "drivers/transport.h"

/* `path` becomes what SQLite is to open: the file, or memory in its place. */
MUST_CHECK bool sqlite_file_prepare(const char *file, OpenMode mode, const char **path, bool *exists,
                                    Error *error);

#endif
