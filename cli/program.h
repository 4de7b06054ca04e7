/* One run of dpr: reads the command line, runs the command, prints its error, and chooses the exit status. */
#ifndef DPR_CLI_PROGRAM_H
#define DPR_CLI_PROGRAM_H

#include "base/error.h"
#include "base/text.h"

typedef enum ExitStatus {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_MALFORMED,
    EXIT_FOUND
} ExitStatus;

ExitStatus program_run(const TextList *words);

#endif
