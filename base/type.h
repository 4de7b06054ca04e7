/*
 * The engine-neutral types. Each dialect maps its types to and from these, so a new engine needs one mapping
 * rather than one for each other engine.
 */
#ifndef DPR_BASE_TYPE_H
#define DPR_BASE_TYPE_H

#include <stdbool.h>

typedef enum TypeKind {
    TYPE_ANY, /* each value has its own class */
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_DECIMAL,
    TYPE_FLOAT,
    TYPE_TEXT,
    TYPE_BYTES,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_INSTANT,
    TYPE_UUID,
    TYPE_JSON,
    TYPE_OTHER /* enums, arrays, intervals and the rest travel in their engine's text form */
} TypeKind;

/* A Type with only its kind set is the widest type of that kind. */
typedef struct Type {
    TypeKind kind;
    int bytes;          /* integer, float: where fewer than 8 */
    int length;         /* text: the most characters */
    int precision;      /* decimal: the most digits. Integer: 20 where it may pass 2^63, as text */
    int scale;          /* decimal with a precision, float that is rounded to them: digits after the point */
    int dropped_digits; /* times: 6 minus the number of fractional digits that are kept */
    bool padded;        /* text: filled with blanks, which do not count */
    bool normalised;    /* json: kept as a document, not as text */
    bool is_hint;       /* the engine does not enforce the type: the column may hold anything */
    /* text: the engine's name for its character set, where some stored values may not convert to Unicode */
    const char *encoding;
} Type;

#endif
