/* What help says of a command, for the pages on the screen, the man page and completion alike. */
#ifndef DPR_CLI_HELP_H
#define DPR_CLI_HELP_H

#include "cli/arguments.h"

extern const char help_servers[];
extern const char help_statuses[];

const char *help_usage(const Command *command, bool in_cl, Arena *arena);
/* Each parameter's term, and its description. */
NamedTexts help_entries(const Command *command, bool in_cl, Arena *arena);
const char *help_example(const Command *command, bool in_cl, Arena *arena);

/* manual.c: dpr(1), in roff. */
void help_add_manual(Buffer *page, Arena *arena);
/* completion.c: a script for bash. */
void help_add_completion(Buffer *script, Arena *arena);

#endif
