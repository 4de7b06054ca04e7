/*
 * The encoding in which a whole database keeps its text, where that is not UTF-8. dpr converts by itself,
 * because a server substitutes some characters and fails on others without naming the row.
 *
 * A character is converted only if it would come back as the same bytes. Any other stays inside the UTF-8 as
 * a raw character: a marker that UTF-8 never uses, the encoding's number, and the stored bytes. Such a text
 * is invalid UTF-8, so only a database of the same encoding takes it.
 *
 * A NULL ServerEncoding means UTF-8.
 */
#ifndef DPR_BASE_ENCODING_H
#define DPR_BASE_ENCODING_H

#include "base/type.h"
#include "base/value.h"

enum {
    ENCODING_LEAD_BYTES = 128
};

/* Both forms are their bytes as a number, the first byte being the most significant. */
typedef struct Character {
    uint64_t stored;
    uint64_t unicode; /* one or two characters in UTF-8 */
    bool exact;       /* its Unicode converts back to the stored bytes */
} Character;

typedef struct CharacterList {
    Character *items;
    size_t count;
} CharacterList;

/* ASCII is itself, and every byte of any other character is beyond ASCII. */
typedef struct ServerEncoding {
    const char *name;
    int number;    /* below 128, and the same on every server */
    bool is_bytes; /* no encoding at all: any bytes are stored as they come, and lengths count bytes */
    bool is_exact; /* whatever it can store is an exact character */
    unsigned char sizes[ENCODING_LEAD_BYTES]; /* of a character, by its first byte less 128 */
    CharacterList by_stored;                  /* those beyond ASCII that have a Unicode form */
    CharacterList by_unicode;                 /* the exact ones among them */
} ServerEncoding;

/* Sorts `by_stored`, and fills `by_unicode` in. */
void encoding_index(ServerEncoding *encoding, Arena *arena);

bool encoding_equal(const ServerEncoding *a, const ServerEncoding *b);
/* Whether text in this encoding must be converted to and from UTF-8. */
bool encoding_converts(const ServerEncoding *encoding);

/* Converts from the database's encoding to UTF-8. ASCII text is returned as it is. */
Value encoding_decode(const ServerEncoding *encoding, Value stored, Arena *arena);
/* Converts to the database's encoding. Returns NULL, or a reason that completes "the value ...". */
MUST_CHECK const char *encoding_encode(const ServerEncoding *encoding, Value *text, Arena *arena);

/*
 * Returns such a reason if a column of a database in `to` would not keep a text from one in `from` unchanged.
 */
MUST_CHECK const char *encoding_check(const ServerEncoding *from, const ServerEncoding *to,
                                      const Type *column, const Value *text, Arena *arena);

/* A text that has raw characters becomes its stored bytes. Any other value stays as it is. */
Value encoding_show(const ServerEncoding *encoding, Value text, Arena *arena);
/* Raw characters become their nearest Unicode, or U+FFFD. */
Value encoding_approximate(const ServerEncoding *encoding, Value text, Arena *arena);
/* Whatever the encoding lacks becomes a question mark. */
Value encoding_substitute(const ServerEncoding *encoding, Value text, Arena *arena);
/* Whatever the encoding lacks is written as JSON would escape it, so a JSON document keeps its meaning. */
const char *encoding_escape(const ServerEncoding *encoding, const char *text, Arena *arena);

#endif
