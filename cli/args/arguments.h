/*
 * The values of one command's parameters, checked against the grammar. A command has two spellings that give
 * the same Arguments: words (dpr set add --qual Q) and IBM's control language, CL (ADDDPRSUB APYQUAL(Q)).
 */
#ifndef DPR_CLI_ARGS_ARGUMENTS_H
#define DPR_CLI_ARGS_ARGUMENTS_H

#include "cli/args/cl.h"
#include "cli/args/grammar.h"
#include "engine/setup/member_request.h"

typedef struct Arguments {
    Arena *arena;
    const Command *command;
    bool in_cl;
    ClList values[PARAMETER_COUNT]; /* special values are spelled as in the grammar */
    bool given[PARAMETER_COUNT];
    ClList *last_statement; /* the SQL statement that a following --accept applies to */
    const Parameter
        *with_password; /* one that takes no server, and was given a server's name with a password */
} Arguments;

/* Finds the mistakes in a command that need no server, so that a script can be checked before it runs. */
typedef bool Check(const Arguments *arguments, Error *error);

/* Sets `with_password` where the text calls for it. Call it before the text is split into values. */
void arguments_note_password(Arguments *arguments, const Parameter *parameter, const char *text);
/* Every failure is MSG_USAGE. A list may be given in several parts. */
MUST_CHECK bool arguments_add(Arguments *arguments, const Parameter *parameter, const ClItem *value,
                              Error *error);
/* Adds the parameters that cl_read() has parsed. */
MUST_CHECK bool arguments_add_cl(Arguments *arguments, const ClList *parameters, Error *error);
/*
 * Checks that nothing required is missing and that an alter alters something, and fills in the defaults. It
 * refuses a misplaced password, which would otherwise be split into names, shown and stored.
 */
MUST_CHECK bool arguments_complete(Arguments *arguments, Error *error);

/* ORs together bits[id] for each parameter that was given. */
unsigned arguments_given(const Arguments *arguments, const unsigned bits[PARAMETER_COUNT]);

/* Names for messages, in the spelling that the user typed. */
const char *arguments_command_name(const Arguments *arguments);
const char *argument_name(const Arguments *arguments, ParameterId id);
/* Shortens what the user typed for a message, and leaves out any password in it. */
const char *argument_excerpt(const char *typed, Arena *arena);
/* Adds "See 'dpr help COMMAND'" as the error's advice. Returns false. */
bool arguments_refuse(const Arguments *arguments, Error *error);

/* NULL if the parameter has no value, or is *NONE. */
const char *argument_text(const Arguments *arguments, ParameterId id);
/* As argument_text(), but NULL for every special value. */
const char *argument_plain(const Arguments *arguments, ParameterId id);
int64_t argument_number(const Arguments *arguments, ParameterId id, int64_t otherwise);
bool argument_is(const Arguments *arguments, ParameterId id, const char *special);
bool argument_flag(const Arguments *arguments, ParameterId id);
/* Empty if the parameter has a special value. */
TextList argument_list(const Arguments *arguments, ParameterId id);
NamedTexts argument_pairs(const Arguments *arguments, ParameterId id);

#endif
