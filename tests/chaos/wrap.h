/* The linker's --wrap=name sends other files' calls of `name` to __wrap_name, and __real_name to the
 * original. */
#ifndef TESTS_CHAOS_WRAP_H
#define TESTS_CHAOS_WRAP_H

/* Both get the product's own type, so a change of that fails to compile. */
#define WRAPPED(name) __typeof__(name) __wrap_##name, __real_##name

#endif
