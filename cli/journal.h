/* The log of a command that runs for long: one line for each event. */
#ifndef DPR_CLI_JOURNAL_H
#define DPR_CLI_JOURNAL_H

#include "base/log.h"

typedef enum JournalFormat {
    JOURNAL_NONE, /* messages are for a person, as those of any other command */
    JOURNAL_TEXT,
    JOURNAL_JSON
} JournalFormat;

typedef struct Journal {
    JournalFormat format;
    int descriptor;
} Journal;

/* `message` starts with its id. */
void journal_write(const Journal *journal, Severity severity, const char *message);

/* Opens it for appending. `created` tells that there was no such file. */
MUST_CHECK bool journal_open(const char *path, int *descriptor, bool *created, Error *error);
/* The file for a log of this name in the user's state folder, which is created where it is missing. */
MUST_CHECK bool journal_default_path(const char *name, Arena *arena, const char **path, Error *error);

#endif
