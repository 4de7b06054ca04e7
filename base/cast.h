/* Lossy conversions that the user has asked for with --cast and --zero-dates. */
#ifndef DPR_BASE_CAST_H
#define DPR_BASE_CAST_H

#include "base/encoding.h"

/* A zeroed Cast leaves every value as it is. */
typedef struct Cast {
    Type type;       /* TYPE_ANY where the type stays */
    bool zero_dates; /* dates such as 0000-00-00 become NULL */
} Cast;

/* The types that a value can be cast to, for messages. */
extern const char cast_type_names[];

/* Parses a type name such as boolean or decimal(10,2), in any letter case. */
MUST_CHECK bool cast_parse_type(const char *text, Type *type);
/* The type's name as cast_parse_type() accepts it. NULL for a type that nothing can be cast to. */
const char *cast_show_type(const Type *type, Arena *arena);

bool cast_changes_type(const Cast *cast);
/* True for dates, and for timestamps with or without a time zone. */
bool type_has_date(const Type *type);
/* True for text that starts with an ISO date whose month or day is 00. */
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
