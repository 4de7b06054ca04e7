/* The file in which a copy keeps the rows that it has skipped: a JSON object on each line. */
#ifndef DPR_ENGINE_LOAD_SKIP_FILE_H
#define DPR_ENGINE_LOAD_SKIP_FILE_H

#include "engine/write/write_set.h"

/* Fails where a file of this name exists, or could not be created. NULL passes. */
MUST_CHECK bool skip_file_check_name(const char *path, Error *error);
/* Creates the file and syncs it to disk. If no row was skipped, there is no file and `written` stays NULL.
 * With a NULL path the file gets a new name in the current folder. */
MUST_CHECK bool skip_file_write(const WriteSet *write_set, const char *path, const char **written,
                                Error *error);

/* `image` is as row_image_write() gives it. */
typedef void SkippedVisitor(void *context, const char *table, const char *image);
MUST_CHECK bool skip_file_read(const char *path, SkippedVisitor *visit, void *context, Error *error);

#endif
