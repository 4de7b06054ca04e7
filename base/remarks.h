/* The results of dpr doctor's checks, in order. */
#ifndef DPR_BASE_REMARKS_H
#define DPR_BASE_REMARKS_H

#include "base/error.h"

typedef enum Grade {
    GRADE_PASSED,
    GRADE_NOTE, /* worth knowing, and no fault */
    GRADE_PROBLEM,
    GRADES
} Grade;

typedef struct Remark {
    Grade grade;
    MessageId id;
    const char *subject; /* such as "Drivers" or "Set Q/MAIN" */
    const char *message; /* without its full stop */
    const char *remedy; /* whole sentences, or one that ends in a command; NULL only where it is no problem */
} Remark;

typedef struct Remarks {
    Arena *arena;
    const char *subject; /* given to the items that are added next */
    Remark *items;
    size_t count;
    size_t raised; /* the number of items added, including duplicates */
} Remarks;

/* Copies the item. A problem with the same message as an earlier one is dropped, whatever its subject. */
void remarks_add(Remarks *remarks, const Remark *remark);
void remarks_pass(Remarks *remarks, const char *format, ...) PRINTF_LIKE(2, 3);
void remarks_note(Remarks *remarks, MessageId id, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4, 5);
void remarks_problem(Remarks *remarks, MessageId id, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Leaves the error clear. */
void remarks_take_error(Remarks *remarks, Grade grade, Error *error);
size_t remarks_count(const Remarks *remarks, Grade grade);

#endif
