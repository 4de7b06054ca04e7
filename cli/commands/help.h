/* dpr help: the help pages, the man page and bash completion, all generated from the grammar. */
#ifndef DPR_CLI_COMMANDS_HELP_H
#define DPR_CLI_COMMANDS_HELP_H

#include "cli/args/arguments.h"

extern const char help_servers[];
extern const char help_statuses[];

const char *help_usage(const Command *command, bool in_cl, Arena *arena);
/* Each parameter's term, and its description. */
NamedTexts help_entries(const Command *command, bool in_cl, Arena *arena);
const char *help_example(const Command *command, bool in_cl, Arena *arena);

/* Adds dpr(1), in roff. */
void help_add_manual(Buffer *page, Arena *arena);
/* Adds the completion script for bash. */
void help_add_completion(Buffer *script, Arena *arena);

#endif
