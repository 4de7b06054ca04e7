/* A CL program while it is checked or run. cl_program.c leads through it, and cl_commands.c does each
 * command.
 */
#ifndef DPR_CLI_SCRIPT_CL_PROGRAM_H
#define DPR_CLI_SCRIPT_CL_PROGRAM_H

#include "cli/script/cl_source.h"
#include "cli/script/cl_variables.h"

typedef struct Program {
    Performer *performer;
    Variables variables;
    bool is_supposed; /* an EXEC is being checked, so CHGVAR changes nothing */
    ClItem jump;      /* the label that GOTO has asked for; it has no text otherwise */
    bool returned;
    bool escaped; /* SNDPGMMSG has ended it with a failure, which no MONMSG handles */
} Program;

/* The parameters of one of CL's own commands. */
enum {
    MOST_KEYWORDS = 10
};

typedef struct Signature {
    const char *keywords[MOST_KEYWORDS]; /* in the order of their positions */
    size_t required;
} Signature;

/* `values` gets a list for each keyword, which is empty where that is not given. */
MUST_CHECK bool program_bind(const ClCommand *command, const Signature *signature, Arena *arena,
                             ClList values[MOST_KEYWORDS], Error *error);
/* Any but PGM, ENDPGM, DCL and MONMSG. */
MUST_CHECK bool program_do(Program *program, const ClCommand *command, Arena *arena, Error *error);
MUST_CHECK bool program_declare(Program *program, const ClCommand *command, Arena *arena, Error *error);

#endif
