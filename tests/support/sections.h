/* The files in tests/applications, which hold the SQL of the applications that some scenarios imitate.
 *
 * "== KIND NAME" starts a section. Each line after it is one statement, or a command if it starts with a dot.
 * An indented line continues the line before it, and a line that starts with -- is a comment. */
#ifndef TESTS_SUPPORT_SECTIONS_H
#define TESTS_SUPPORT_SECTIONS_H

#include "tests/support/engine.h"

typedef struct {
    const char *name;
    const char **lines;
    size_t count;
} Section;

typedef struct {
    Section *items;
    size_t count;
} Sections;

/* The sections of one kind, from APPLICATION.txt and then from APPLICATION-ENGINE.txt. */
Sections sections_read(const char *application, const Engine *engine, const char *kind);
/* What follows the prefix, or NULL if the line does not start with it. */
const char *after_prefix(const char *line, const char *prefix);

#endif
