/* Cuts a CL file into its commands: joins continued lines, and drops comments. */
#ifndef DPR_CLI_SCRIPT_CL_SOURCE_H
#define DPR_CLI_SCRIPT_CL_SOURCE_H

#include "cli/script/script.h"

typedef struct ClCommand {
    const char *label; /* in upper case; or NULL */
    const char *name;  /* in upper case, without its library; NULL where a label stands alone */
    ClList parameters;
    Location location;
} ClCommand;

typedef struct ClSource {
    const char *at;
    Location location;
} ClSource;

ClSource cl_source_start(const ScriptText *script);
/* Resets the arena. At the end of the file, the command has neither a label nor a name. */
MUST_CHECK bool cl_source_next(ClSource *source, Arena *arena, ClCommand *command, Error *error);
/* Builds a command from items that start with its name, as those of EXEC do. */
MUST_CHECK bool cl_command_make(ClList items, Arena *arena, ClCommand *command, Error *error);

#endif
