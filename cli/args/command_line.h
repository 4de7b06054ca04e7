/* Parses a command line, in either spelling, into a command and its arguments. */
#ifndef DPR_CLI_ARGS_COMMAND_LINE_H
#define DPR_CLI_ARGS_COMMAND_LINE_H

#include "cli/args/arguments.h"

/* `words` excludes the program's name. With --help among them, the result is 'dpr help COMMAND'. */
MUST_CHECK bool command_line_parse(const TextList *words, Arena *arena, Arguments *arguments, Error *error);

/* Says why command_find() found nothing in these words. Returns false. */
bool command_line_refuse_command(const TextList *words, Arena *arena, Error *error);

#endif
