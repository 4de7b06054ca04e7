/* Runs a script with an executor that only records the commands, and compares that trace. */
#ifndef TESTS_UNIT_SCRIPT_TRACE_H
#define TESTS_UNIT_SCRIPT_TRACE_H

#include "tests/unit/unit.h"

#include "cli/commands/handlers.h"
#include "cli/script/script.h"

/*
 * Each command with its given values in the grammar's order, and each message's id, with "; " between them.
 * A command fails with ASN3254 where one of its values is "fails". The arguments end with NULL.
 */
const char *trace_script(const char *bytes, size_t size, const char *const *arguments);
void assert_trace(const char *text, const char *expected);
/* The check refuses it, with a message that holds `part`. */
void assert_script_refused(const char *text, const char *part);
const char *repeated(const char *text, size_t count);

#endif
