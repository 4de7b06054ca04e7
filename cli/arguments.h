/* The values of one command's parameters: checked against the grammar, and alike for both spellings. */
#ifndef DPR_CLI_ARGUMENTS_H
#define DPR_CLI_ARGUMENTS_H

#include "cli/cl.h"
#include "cli/grammar.h"
#include "engine/setup/member_request.h"

struct Arguments {
    Arena *arena;
    const Command *command;
    bool in_cl;
    ClList values[PARAMETER_COUNT]; /* special values are spelled as in the grammar */
    bool given[PARAMETER_COUNT];
    ClList *last_statement; /* that an option gave, and that --accept is for */
};

/* Every failure is MSG_USAGE. A list may be given in several parts. */
MUST_CHECK bool arguments_add(Arguments *arguments, const Parameter *parameter, const ClItem *value,
                              Error *error);
/* Takes what cl_read() has read. */
MUST_CHECK bool arguments_add_cl(Arguments *arguments, const ClList *parameters, Error *error);
/* Checks that nothing required is missing and that an alter alters something, and fills in the fallbacks. */
MUST_CHECK bool arguments_complete(Arguments *arguments, Error *error);

/* The union of the bits of those parameters that were given. */
unsigned arguments_given(const Arguments *arguments, const unsigned bits[PARAMETER_COUNT]);

/* For messages, in the user's spelling. */
const char *arguments_command_name(const Arguments *arguments);
const char *argument_name(const Arguments *arguments, ParameterId id);
/* What a message may repeat of something that was typed, which may be a server with its password. */
const char *argument_excerpt(const char *typed, Arena *arena);
/* Advises the command's help. Returns false. */
bool arguments_refuse(const Arguments *arguments, Error *error);

/* NULL where it has no value, or *NONE. */
const char *argument_text(const Arguments *arguments, ParameterId id);
/* NULL also where it has any other special value. */
const char *argument_plain(const Arguments *arguments, ParameterId id);
int64_t argument_number(const Arguments *arguments, ParameterId id, int64_t otherwise);
bool argument_is(const Arguments *arguments, ParameterId id, const char *special);
bool argument_flag(const Arguments *arguments, ParameterId id);
/* Empty where it has a special value. */
TextList argument_list(const Arguments *arguments, ParameterId id);
NamedTexts argument_pairs(const Arguments *arguments, ParameterId id);

#endif
