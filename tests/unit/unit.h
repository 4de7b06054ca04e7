/* The one header of a unit test. Each file of UNIT_TESTs in unit_sources runs as a cmocka group of its own;
 * DPR_TEST runs the tests whose name holds its text. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include "base/error.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(name)                                                                                      \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        unit_add(__FILE__, #name, name);                                                                     \
    }                                                                                                        \
    static void name(void)

void unit_add(const char *file, const char *name, void (*body)(void));

/* Empty when a test starts, and released when it ends, passed or not. */
extern Arena *const unit_arena;
extern Error *const unit_error;

/* Every test gets the same sequence; DPR_TEST_SEED in the environment chooses another. */
uint64_t unit_random(void);
size_t unit_random_below(size_t limit);

#endif
