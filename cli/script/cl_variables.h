/* The variables of a CL program, and its concatenation operators. */
#ifndef DPR_CLI_SCRIPT_CL_VARIABLES_H
#define DPR_CLI_SCRIPT_CL_VARIABLES_H

#include "cli/script/script.h"

enum {
    MOST_VARIABLES = 1000,
    LONGEST_VALUE = 32767 /* characters */
};

typedef enum VariableType {
    VARIABLE_TEXT,
    VARIABLE_DECIMAL,
    VARIABLE_INTEGER,
    VARIABLE_LOGICAL
} VariableType;

typedef struct Variable {
    const char *name; /* in upper case, with its ampersand */
    VariableType type;
    size_t longest;
    bool has_value;
    Buffer value;
} Variable;

/* A zeroed Variables is empty. */
typedef struct Variables {
    Arena arena;
    Variable *items;
    size_t count;
} Variables;

/* Declares a variable from DCL's VAR, TYPE and LEN. `length` may be NULL. */
MUST_CHECK bool variables_declare(Variables *variables, const ClItem *name, const ClItem *type,
                                  const ClItem *length, Error *error);
/* NULL, with an error, where the item names none. */
Variable *variables_find(const Variables *variables, const ClItem *name, Error *error);
/* Whether the value suits the variable's type and length. Nothing is ever cut off or padded. */
MUST_CHECK bool variable_check(const Variable *variable, const char *value, Location location, Error *error);
MUST_CHECK bool variable_assign(Variable *variable, const char *value, Location location, Error *error);
/* Substitutes variables and evaluates *CAT, *BCAT and *TCAT, in nested lists too. */
MUST_CHECK bool variables_expand(const Variables *variables, const ClList *items, Arena *arena,
                                 ClList *expanded, Error *error);
void variables_free(Variables *variables);

#endif
