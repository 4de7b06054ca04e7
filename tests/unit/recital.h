/* Runs a script with a performer that only writes down what it is given. */
#ifndef TESTS_UNIT_RECITAL_H
#define TESTS_UNIT_RECITAL_H

#include "tests/unit/unit.h"

#include "cli/script/script.h"

/*
 * Each command with its given values in the grammar's order, and each message's id, with "; " between them.
 * A command fails with ASN3254 where one of its values is "fails". The arguments end with NULL.
 */
const char *recite_bytes(const char *bytes, size_t size, const char *const *arguments);
void assert_recites(const char *text, const char *expected);
/* The check refuses it, with a message that holds `part`. */
void assert_script_refused(const char *text, const char *part);
const char *repeated(const char *text, size_t count);

#endif
