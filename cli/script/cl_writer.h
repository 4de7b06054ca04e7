/* Writes the commands of a CL script, so that they are read back with the very same values. */
#ifndef DPR_CLI_SCRIPT_CL_WRITER_H
#define DPR_CLI_SCRIPT_CL_WRITER_H

#include "cli/args/arguments.h"

/* A zeroed ClWriter with an arena is ready. */
typedef struct ClWriter {
    Arena *arena;
    Buffer text;
    const Command *command; /* the command that is being written */
    size_t start;           /* that command's offset in the text */
    size_t empty_size;      /* the command is dropped if the text still has this size at its end; or 0 */
    size_t column;
    bool is_in_cl; /* it has a name in CL, and does not need DPR */
} ClWriter;

/* A text as one value: in apostrophes unless it is plain, and with control characters in hexadecimal. */
const char *cl_spell(const char *text, Arena *arena);

/* Start a command: a built-in one of CL by name, or one of dpr's. Each ends the previous command. */
void cl_begin_named(ClWriter *writer, const char *name);
void cl_begin(ClWriter *writer, CommandId id);
void cl_end(ClWriter *writer);
/* The current command is dropped unless it gets another parameter. */
void cl_expect_more(ClWriter *writer);
/* Adds a word without quoting it. */
void cl_put_word(ClWriter *writer, const char *word);

/* These write a parameter in the command's spelling. Positional ones must be written in order. */
void cl_put_spelled(ClWriter *writer, ParameterId id, const char *spelled);
/* These write nothing for NULL or an empty list. */
void cl_put(ClWriter *writer, ParameterId id, const char *text);
void cl_put_list(ClWriter *writer, ParameterId id, const TextList *texts);
void cl_put_pairs(ClWriter *writer, ParameterId id, const NamedTexts *pairs);
/* These write nothing for NULL or the parameter's default. */
void cl_put_special(ClWriter *writer, ParameterId id, const char *special);
void cl_put_flag(ClWriter *writer, ParameterId id, bool on);

#endif
