/* Temporary files. They have no name, so a killed process leaves nothing behind. */
#ifndef DPR_BASE_TEMP_FILE_H
#define DPR_BASE_TEMP_FILE_H

#include "base/error.h"

MUST_CHECK bool temp_file_open(int *file, Error *error);
MUST_CHECK bool temp_file_write(int file, uint64_t offset, const void *data, size_t size, Error *error);
/* What lies beyond the end of the file reads as zeros. */
MUST_CHECK bool temp_file_read(int file, uint64_t offset, void *data, size_t size, Error *error);

#endif
