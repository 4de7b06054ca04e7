/*
 * The commands and their parameters, as tables that drive parsing in both spellings, checks and help. The
 * rows are in commands.def and parameters.def. A new parameter is one line there and one in its handler.
 */
#ifndef DPR_CLI_ARGS_GRAMMAR_H
#define DPR_CLI_ARGS_GRAMMAR_H

#include "base/error.h"
#include "base/text.h"

typedef enum ParameterId {
    NO_PARAMETER,
#define PARAMETER(id, ...) P_##id,
#define VARIANT(id, ...)
#include "cli/parameters.def"
#undef PARAMETER
#undef VARIANT
    PARAMETER_COUNT
} ParameterId;

typedef enum CommandId {
#define COMMAND(id, ...) COMMAND_##id,
#include "cli/commands.def"
#undef COMMAND
    COMMAND_COUNT
} CommandId;

typedef enum ParameterKind {
    KIND_NAME,      /* anything but an empty text */
    KIND_TEXT,      /* anything */
    KIND_SQL,       /* as a name, but a comma within its parentheses or strings does not end it */
    KIND_NUMBER,    /* an integer from 0 to `highest` */
    KIND_PAIR,      /* (name text) in CL, and name=text in words */
    KIND_DURATION,  /* see duration.h; its value is a number of microseconds */
    KIND_STATEMENT, /* ('sql' server (states)) in CL; its handler reads the list */
    KIND_ANY,       /* any CL value, for a parameter that has no effect */
    KIND_CHOICE,    /* one of its special values, with or without the star */
    KIND_FLAG       /* two special values, the default first. In words --option is *YES, --no-option *NO */
} ParameterKind;

#define UNLIMITED SIZE_MAX

typedef struct Parameter {
    ParameterId id;
    ParameterKind kind;
    uint64_t commands;   /* one bit for each CommandId */
    uint64_t altered_by; /* commands that change the stored setting only if the parameter is given */
    const char *keyword; /* in CL; or NULL */
    const char *other_keyword;
    const char *option;        /* in words, without the dashes; or NULL */
    const char *value;         /* what help calls its value */
    const char *specials;      /* such as "*ALL *NONE"; none can be combined with other values */
    const char *synonyms;      /* in words: spelling=*SPECIAL, with blanks between them */
    const char *default_value; /* the special value that applies if it is left out; or NULL */
    const char *help;          /* for a flag, describes the value that is not the default */
    size_t most;               /* the most values in a list; 0 if it is not a list */
    size_t longest;            /* the most characters in a value; 0 for no limit */
    int64_t highest;
    int64_t unit;  /* of a duration given as a bare number; in words, only seconds may be bare */
    bool positive; /* of a duration: it cannot be 0 */
    bool any_sign; /* of a number: the command refuses a negative one with a message of its own */
    bool ignored;  /* it is accepted with a notice, for which `help` gives the reason */
    bool commas;   /* in words, one argument may hold several values */
    char letter;   /* of a flag's short option */
} Parameter;

enum {
    MOST_POSITIONS = 10
};

typedef struct Command {
    const char *words;
    const char *cl; /* or NULL */
    /* Each ends with NO_PARAMETER. In words, a list that comes last takes all the arguments that are left. */
    ParameterId positions[MOST_POSITIONS + 1];
    ParameterId cl_positions[MOST_POSITIONS + 1]; /* where CL has another order */
    size_t required;                              /* how many of `positions` are required */
    const char *heading;                          /* in help, above this command and those after it */
    const char *summary;
    const char *example;
    const char *cl_example; /* the parameters, without the command's name */
} Command;

extern const Command commands[COMMAND_COUNT];

/* The command that the words start with, or NULL. `used` becomes the number of words in its name. */
const Command *command_find(const TextList *words, size_t *used, bool *in_cl);
/* The second words of the commands that start with this one, such as "set". */
TextList command_verbs(const char *noun, Arena *arena);
const ParameterId *command_positions(const Command *command, bool in_cl);
/* The parameter's index among the positional ones, or NOT_FOUND. */
size_t command_position_of(const Command *command, ParameterId id, bool in_cl);
/* In CL, a parameter with a default is never required. */
bool command_requires(const Command *command, ParameterId id, bool in_cl);

/* The command's first parameter after `previous`, which may be NULL; NULL after its last. */
const Parameter *parameter_next(const Command *command, const Parameter *previous);
const Parameter *parameter_of(const Command *command, ParameterId id);
/* Of a flag: whether it is on unless --no-option is given. */
bool parameter_is_on(const Parameter *parameter);
bool parameter_is_altered(const Command *command, const Parameter *parameter);
/* The special value that `spelling` is a synonym for, or else `spelling` itself. */
const char *parameter_synonym(const Parameter *parameter, const char *spelling, Arena *arena);
/* The parameter's special values, as they are typed in CL or in words. */
TextList parameter_specials(const Parameter *parameter, bool in_cl, Arena *arena);
/* As parameter_specials(), plus in words their synonyms. */
TextList parameter_spellings(const Parameter *parameter, bool in_cl, Arena *arena);
/* The command's options, with their dashes. A flag has its --no- form too where that changes something. */
TextList command_options(const Command *command, Arena *arena);

#endif
