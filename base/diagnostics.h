/* The results of dpr doctor's checks, in order. */
#ifndef DPR_BASE_DIAGNOSTICS_H
#define DPR_BASE_DIAGNOSTICS_H

#include "base/error.h"

typedef enum DiagnosticLevel {
    DIAGNOSTIC_PASSED,
    DIAGNOSTIC_NOTE, /* worth knowing, and no fault */
    DIAGNOSTIC_PROBLEM,
    DIAGNOSTIC_LEVELS
} DiagnosticLevel;

typedef struct Diagnostic {
    DiagnosticLevel level;
    MessageId id;
    const char *subject; /* such as "Drivers" or "Set Q/MAIN" */
    const char *message; /* without its full stop */
    const char *remedy; /* whole sentences, or one that ends in a command; NULL only where it is no problem */
} Diagnostic;

typedef struct Diagnostics {
    Arena *arena;
    const char *subject; /* given to the items that are added next */
    Diagnostic *items;
    size_t count;
    size_t raised; /* the number of items added, including duplicates */
} Diagnostics;

/* Copies the item. A problem with the same message as an earlier one is dropped, whatever its subject. */
void diagnostics_add(Diagnostics *diagnostics, const Diagnostic *diagnostic);
void diagnostics_pass(Diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2, 3);
void diagnostics_note(Diagnostics *diagnostics, MessageId id, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4, 5);
void diagnostics_problem(Diagnostics *diagnostics, MessageId id, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Leaves the error clear. */
void diagnostics_take_error(Diagnostics *diagnostics, DiagnosticLevel level, Error *error);
size_t diagnostics_count(const Diagnostics *diagnostics, DiagnosticLevel level);

#endif
