/* Counts what has really happened in all of the program's runs. */
#ifndef TESTS_CHAOS_TALLY_H
#define TESTS_CHAOS_TALLY_H

/* `group` is a literal. */
void tally_add(const char *group, const char *what, long long count);
/* One line for each count: the group, the number and what it counts, with tabs between them. */
void tally_print(void);

#endif
