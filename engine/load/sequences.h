/* Carries a source's sequences to a target: their definitions, their values and the defaults that name them.
 */
#ifndef DPR_ENGINE_LOAD_SEQUENCES_H
#define DPR_ENGINE_LOAD_SEQUENCES_H

#include "dialects/sequences.h"
#include "engine/mapping/mapping.h"

typedef struct SequencePair {
    Sequence from;
    Sequence to;  /* the same, under its name at the target */
    bool creates; /* where the target lacks it */
} SequencePair;

typedef struct SequencePairs {
    SequencePair *items;
    size_t count;
} SequencePairs;

/* A table and its target. A sequence goes to the schema that the table has gone to. */
typedef struct TableMove {
    Name from;
    Name to;
    bool lower_names;
} TableMove;

typedef struct TableMoves {
    TableMove *items;
    size_t count;
} TableMoves;

/* Which sequences are created where the target lacks them. The others are only advanced where it has them. */
typedef enum SequenceCreation {
    CREATE_NO_SEQUENCE,
    CREATE_UNOWNED_SEQUENCES, /* the table exists, and has counters of its own for the others */
    CREATE_ALL_SEQUENCES
} SequenceCreation;

/*
 * Adds the sequences that the mapped columns own or draw from. One that merely numbers a single column is
 * left out where an identity takes its place at the target.
 */
MUST_CHECK bool sequences_of_table(const Mapping *mapping, bool lower_names, SequenceCreation creation,
                                   Arena *arena, SequencePairs *pairs, Error *error);
/* Adds the sequences that belong to no table, which applications call by name. */
MUST_CHECK bool sequences_of_no_table(Session *source, Session *target, const TableMoves *moves,
                                      SequenceCreation creation, Arena *arena, SequencePairs *pairs,
                                      Error *error);

/* The column's default in the target's SQL; NULL where it names none of them, or cannot be translated. */
const char *sequences_translate_default(const SequencePairs *pairs, const Column *column, bool same_engine,
                                        Arena *arena);

/* Makes each sequence go on at the target from its value at the source. None is set back. One that cannot be
 * read or set is an error if `must_carry`, and otherwise a message in `notes`. */
MUST_CHECK bool sequences_carry(Session *source, Session *target, const SequencePairs *pairs, bool must_carry,
                                Arena *arena, TextList *notes, Error *error);

/* Moves each sequence that a plain default of the table draws from past that column's values. */
MUST_CHECK bool sequences_advance_by_rows(Session *session, const Table *table, Arena *arena, Error *error);
/* The names of the sequences whose last value no column of these tables shows. */
MUST_CHECK bool sequences_beyond_rows(Session *session, const NameList *tables, Arena *arena, TextList *names,
                                      Error *error);

#endif
