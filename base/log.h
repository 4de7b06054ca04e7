/* How the lower layers tell the user what is happening without printing, and learn that they should stop. */
#ifndef DPR_BASE_LOG_H
#define DPR_BASE_LOG_H

#include "base/error.h"

#include <stdatomic.h>

typedef enum Severity {
    SEVERITY_NOTICE,
    SEVERITY_WARNING,
    SEVERITY_ERROR
} Severity;

typedef struct Progress {
    const char *activity; /* "loading", "comparing" */
    const char *table;
    int64_t done;
    int64_t expected; /* an estimate; 0 where there is none */
} Progress;

/* Any of the functions may be NULL. */
typedef struct Log {
    void *context;
    void (*message)(void *context, Severity severity, const char *line);
    void (*progress)(void *context, const Progress *progress);
    void (*statement)(void *context, const char *server, const char *sql); /* prints a dry run's SQL */
    void (*started)(void *context); /* a long-running command has connected to its servers */
    const atomic_bool *stop;
    const atomic_bool *halt; /* like `stop`, but for one part of the process */
} Log;

void log_notice(const Log *log, MessageId id, const char *format, ...) PRINTF_LIKE(3, 4);
void log_warning(const Log *log, MessageId id, const char *format, ...) PRINTF_LIKE(3, 4);
/* For an error that does not end the command. */
void log_error(const Log *log, Severity severity, const Error *error);
void log_progress(const Log *log, Progress progress);

bool log_stop_requested(const Log *log);
/* Fails with MSG_INTERRUPTED once the user has asked to stop. */
MUST_CHECK bool log_may_continue(const Log *log, Error *error);
/* Sleeps, and wakes early for a request to stop. */
void log_pause(const Log *log, int64_t microseconds);

#endif
