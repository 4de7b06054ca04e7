/* Writes the commands of a CL script, so that they are read back with the very same values. */
#ifndef DPR_CLI_SCRIPT_CL_WRITER_H
#define DPR_CLI_SCRIPT_CL_WRITER_H

#include "cli/arguments.h"

/* A zeroed ClWriter with an arena is ready. */
typedef struct ClWriter {
    Arena *arena;
    Buffer text;
    const Command *command; /* that is being written */
    size_t start;           /* of that, in the text */
    size_t needless;        /* the size of the text at which that would do nothing; or 0 */
    size_t column;
    bool is_in_cl; /* it has a name in CL, and does not need DPR */
} ClWriter;

/* A text as one value: in apostrophes unless it is plain, and with control characters in hexadecimal. */
const char *cl_spell(const char *text, Arena *arena);

/* A command of CL's own, or one of dpr's. Each ends the one before. */
void cl_begin_named(ClWriter *writer, const char *name);
void cl_begin(ClWriter *writer, CommandId id);
void cl_end(ClWriter *writer);
/* The command is taken back unless it gets a further parameter. */
void cl_expect_more(ClWriter *writer);
/* As it is. */
void cl_put_word(ClWriter *writer, const char *word);

/* These spell a parameter as the command takes it. Those without an option must come in their order. */
void cl_put_spelled(ClWriter *writer, ParameterId id, const char *spelled);
/* Nothing for NULL, or for an empty list. */
void cl_put(ClWriter *writer, ParameterId id, const char *text);
void cl_put_list(ClWriter *writer, ParameterId id, const TextList *texts);
void cl_put_pairs(ClWriter *writer, ParameterId id, const NamedTexts *pairs);
/* Nothing where it is the parameter's fallback, or NULL. */
void cl_put_special(ClWriter *writer, ParameterId id, const char *special);
void cl_put_flag(ClWriter *writer, ParameterId id, bool on);

#endif
