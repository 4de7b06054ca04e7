/* Taking a value from one neutral type to another: exactly, or not at all. */
#ifndef DPR_BASE_CONVERT_H
#define DPR_BASE_CONVERT_H

#include "base/type.h"
#include "base/value.h"

/*
 * Turns a value of a column of type `from` into one of type `to`. Returns NULL where nothing was lost.
 * Otherwise the value is untouched, and the result completes the sentence "the value ...". NULL always
 * converts.
 */
MUST_CHECK const char *convert_value(const Type *from, const Type *to, Value *value, Arena *arena);

/* The type in which the values of two columns are compared. */
Type convert_common_type(const Type *source, const Type *target);

/*
 * Gives the one spelling that all equal values of type `common` share, so that identity decides equality and
 * no collation does. A value that is none of that type stays as it is.
 */
void convert_to_canonical(const Type *from, const Type *common, Value *value, Arena *arena);
/* Appends bytes that two values share only if they have one canonical spelling, without the cost of spelling
 * it. They are for hashes, and cannot be unpacked. */
void convert_pack_canonical(Buffer *out, const Type *from, const Type *common, const Value *value,
                            Arena *arena);

#endif
