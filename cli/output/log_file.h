/* The log of a long-running command, as text or JSON, with one line for each event. */
#ifndef DPR_CLI_OUTPUT_LOG_FILE_H
#define DPR_CLI_OUTPUT_LOG_FILE_H

#include "base/log.h"

typedef enum LogFormat {
    LOG_FORMAT_NONE, /* no log: messages are printed as by any other command */
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON
} LogFormat;

typedef struct LogFile {
    LogFormat format;
    int descriptor;
} LogFile;

/* `message` starts with its id. */
void log_file_write(const LogFile *log_file, Severity severity, const char *message);

/* Opens a log file for appending. `created` is set if it did not exist. */
MUST_CHECK bool log_file_open(const char *path, int *descriptor, bool *created, Error *error);
/* The file for a log of this name in the user's state folder, which is created where it is missing. */
MUST_CHECK bool log_file_default_path(const char *name, Arena *arena, const char **path, Error *error);

#endif
