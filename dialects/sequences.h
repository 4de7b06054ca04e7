/* Sequences, for the engines that have them as objects of their own. The counter of an identity is not one.
 */
#ifndef DPR_DIALECTS_SEQUENCES_H
#define DPR_DIALECTS_SEQUENCES_H

#include "dialects/session.h"

typedef struct Sequence {
    Name name;
    const char *reference; /* as an expression names it, in the engine's own SQL */
    const char *call;      /* the expression that gives its next value */
    int bytes;             /* of its integer type */
    int64_t start;
    int64_t increment;
    int64_t minimum;
    int64_t maximum;
    int64_t cache;
    bool cycles;

    bool readable; /* the login may read the two below */
    int64_t value;
    bool is_called; /* `value` has been given out; otherwise it comes next */

    /* These two are about the table that the sequence was listed for. */
    TextList columns;  /* the columns whose defaults name it */
    const char *owner; /* the column that it is dropped with; or NULL */
} Sequence;

typedef struct SequenceList {
    Sequence *items;
    size_t count;
} SequenceList;

struct SequenceOps {
    /* Lists the sequences that the table's defaults name or its columns own. With NULL, lists those of no
     * table. */
    bool (*list)(Session *session, const Name *table, Arena *arena, SequenceList *sequences, Error *error);
    /* `sequence` becomes NULL where there is none of that name, in any letter case. */
    bool (*find)(Session *session, const Name *name, Arena *arena, Sequence **sequence, Error *error);
    /* Fills in `reference` and `call` from the name. */
    void (*spell)(const Session *session, Sequence *sequence, Arena *arena);
    /* The statement that creates it. */
    const char *(*define)(const Session *session, const Sequence *sequence, Arena *arena);
    /* A rollback drops it again. */
    bool (*create)(Session *session, const Sequence *sequence, Error *error);
    /* Gives it `value` and `is_called`. A rollback does not undo that. */
    bool (*set)(Session *session, const Sequence *sequence, Error *error);
    /* Optional: the property by which a table's column owns the sequence. */
    Property (*ownership)(const Session *session, const Sequence *sequence, const char *column, Arena *arena);
};

#endif
