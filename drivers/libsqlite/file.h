/* Checks, creates and sets the permissions of a database file, for either transport. */
#ifndef DPR_DRIVERS_LIBSQLITE_FILE_H
#define DPR_DRIVERS_LIBSQLITE_FILE_H

#include "drivers/product.h"

/* `path` becomes what SQLite is to open: the file, or memory in its place. */
MUST_CHECK bool sqlite_file_prepare(const char *file, OpenMode mode, const char **path, bool *exists,
                                    Error *error);

/* Creates an empty file that only those can open who can open all the sources. Keeps one that exists. */
MUST_CHECK bool sqlite_file_create(const char *file, const TextList *sources, Error *error);
/* Whether the file gives its group or others a permission that the source does not. */
bool sqlite_file_is_more_open(const char *file, const char *source);
/* Takes from an existing file the permissions that the source lacks, unless it is another user's. */
MUST_CHECK bool sqlite_file_restrict(const char *file, const char *source, Error *error);

/* Adds the library's version to an error that says that it cannot read a schema. */
void sqlite_file_explain_schema(Error *error);

#endif
