/* Counts what has really happened in all of the program's runs. */
#ifndef TESTS_CHAOS_COUNTERS_H
#define TESTS_CHAOS_COUNTERS_H

/* `group` is a literal. */
void counters_add(const char *group, const char *what, long long count);
/* One line for each count: the group, the number and what it counts, with tabs between them. */
void counters_print(void);

#endif
