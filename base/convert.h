/* Converts a value from one neutral type to another, and refuses if anything would be lost. */
#ifndef DPR_BASE_CONVERT_H
#define DPR_BASE_CONVERT_H

#include "base/type.h"
#include "base/value.h"

#define UNCONVERTED_TEXT "does not convert exactly from its character set to Unicode"

/*
 * Text that has no exact form in Unicode travels as bytes: those that the source has stored, in the type's
 * encoding or else in UTF-8. Only a column of that engine and encoding can take them.
 */
static inline bool value_is_unconverted(const Type *type, const Value *value)
{
    return value->class == VALUE_BYTES && (type->kind == TYPE_TEXT || type->kind == TYPE_JSON) &&
           !type->is_hint;
}

/*
 * Turns a value of a column of type `from` into one of type `to`. Returns NULL where nothing was lost.
 * Otherwise the value is untouched, and the result completes the sentence "the value ...". NULL always
 * converts.
 */
MUST_CHECK const char *convert_value(const Type *from, const Type *to, Value *value, Arena *arena);

/* The type in which the values of two columns are compared. */
Type convert_common_type(const Type *source, const Type *target);

/*
 * Rewrites the value in the canonical form of type `common`, so that equal values have equal bytes and no
 * collation is involved. A value that does not convert to that type stays as it is.
 */
void convert_to_canonical(const Type *from, const Type *common, Value *value, Arena *arena);
/*
 * Appends bytes that are equal for two values only if their canonical forms are, more cheaply than
 * convert_to_canonical(). They are for hashing, and cannot be unpacked.
 */
void convert_pack_canonical(Buffer *out, const Type *from, const Type *common, const Value *value,
                            Arena *arena);

#endif
