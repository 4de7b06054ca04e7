/* Leaving exactness because the user asks for it: what --cast and --zero-dates do to a value. */
#ifndef DPR_BASE_CAST_H
#define DPR_BASE_CAST_H

#include "base/encoding.h"

/* A zeroed Cast leaves every value as it is. */
typedef struct Cast {
    Type type;       /* TYPE_ANY where the type stays */
    bool zero_dates; /* become NULL */
} Cast;

/* The types that a value can be cast to, for messages. */
extern const char cast_type_names[];

/* From a name such as boolean or decimal(10,2), in any letter case. */
MUST_CHECK bool cast_parse_type(const char *text, Type *type);
/* What cast_parse_type() reads; NULL for a type that nothing can be cast to. */
const char *cast_show_type(const Type *type, Arena *arena);

bool cast_changes_type(const Cast *cast);
/* A date, a timestamp or an instant. */
bool type_has_date(const Type *type);
/* Text that starts as an ISO date does, with 00 for its month or its day. */
bool value_is_zero_date(const Value *value);

/*
 * Makes a value of a column of type `from` the nearest one of the cast's type: numbers are rounded, text and
 * times are cut. A value that has no meaning there, or is out of range, stays as it is, and convert_value()
 * then refuses it.
 */
void cast_value(const Cast *cast, const Type *from, Value *value, Arena *arena);
/* As cast_value(), between databases in these encodings. Text gets the nearest characters that both have. */
void cast_between(const Cast *cast, const Type *from, const ServerEncoding *source,
                  const ServerEncoding *target, Value *value, Arena *arena);

#endif
