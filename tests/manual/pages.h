/* The manual as the tests in this folder read it. They are unit tests, which hold it against dpr's own
 * tables. */
#ifndef TESTS_MANUAL_PAGES_H
#define TESTS_MANUAL_PAGES_H

#include "base/text.h"
#include "tests/unit/unit.h"

/* Names are relative to the top of the source tree. */
const char *project_path(const char *name);
const char *read_page(const char *name);
TextList list_files(const char *pattern);
/* The README, and all of docs/. */
TextList list_pages(void);
TextList split_lines(const char *text);

/* Whether the text holds the name, with nothing of a longer name on either side. */
bool has_name(const char *text, const char *name);

/* A test says each of its findings, and fails at its end. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
void assert_no_complaint(void);

#endif
