/* The fixture of one scenario: its scratch folders, its environment, its memory and its failure. */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The current folder becomes an empty one, beside ../home, ../tmp and ../output. */
void fixture_begin(void);
void fixture_end(void);

/* Undoes something when the scenario ends, passed or not; the latest first. Each thread has its own list,
 * so one that a scenario starts must call fixture_end itself. */
void at_end(void (*undo)(void *), void *argument);

/* For a long scenario: undoes what has been added since the mark, memory included. */
const void *fixture_mark(void);
void fixture_release(const void *mark);

_Noreturn void give_up(const char *format, ...) PRINTF_LIKE;

/* Zeroed memory and strings that last until the scenario ends. */
void *allocate(size_t size);
char *text(const char *format, ...) PRINTF_LIKE;

typedef struct {
    FILE *out;
    char *data;
    size_t size;
} Builder;

Builder *builder_open(void);
char *builder_close(Builder *builder);

/* The absolute name of a file, given relative to the scenario's folder. */
const char *scratch(const char *name);
void append_file(const char *path, const char *content);
const char *read_file(const char *path);
/* Its last lines, of at most so many bytes. */
const char *read_file_end(const char *path, size_t most);
bool file_exists(const char *path);
/* The files in the scenario's folder and its TMPDIR, without those that come and go with a connection. */
const char *list_files(void);

/* Sets a variable for this scenario's children; NULL removes it. */
void set_env(const char *name, const char *value);

/* Polls until the condition holds, and fails only after a time that means "never". */
#define eventually(condition)                                                                                \
    for (double since_ = seconds_now(); !(condition);)                                                       \
    keep_waiting(since_, #condition)

double seconds_now(void);
void keep_waiting(double since, const char *condition);

/* A repeatable sequence; DPR_TEST_SEED in the environment chooses another. */
typedef struct {
    uint64_t state;
} Random;

Random random_seeded(unsigned stream);
int random_below(Random *rng, int sides);

#endif
