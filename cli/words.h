/* From the words of a command line, in either spelling, to a command and its arguments. */
#ifndef DPR_CLI_WORDS_H
#define DPR_CLI_WORDS_H

#include "cli/arguments.h"

/* Without the program's own name. Where --help is among them, they become those of 'dpr help COMMAND'. */
MUST_CHECK bool words_parse(const TextList *words, Arena *arena, Arguments *arguments, Error *error);

/* Says why command_find() found nothing in these words. Returns false. */
bool words_refuse_command(const TextList *words, Arena *arena, Error *error);

#endif
