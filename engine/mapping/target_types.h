/* The types of target table, as one table that checks, table design and Apply all go by. */
#ifndef DPR_ENGINE_MAPPING_TARGET_TYPES_H
#define DPR_ENGINE_MAPPING_TARGET_TYPES_H

#include "catalog/rows.h"
#include "engine/mapping/mapping.h"

#define UNIT_COLUMN "IBMSNAP_COMMITSEQ"
#define SEQUENCE_COLUMN "IBMSNAP_INTENTSEQ"
#define OPERATION_COLUMN "IBMSNAP_OPERATION"
#define TIME_COLUMN "IBMSNAP_LOGMARKER"

/* A column that dpr adds to a target. */
typedef struct Overhead {
    const char *name;
    Fill fill;
    const char *gather; /* the column function that gives it for a group of changes */
} Overhead;

enum {
    MOST_OVERHEAD = 4
};

typedef struct TargetType {
    const char *noun;
    Structure structure;
    MessageId not_unique;                 /* for UNIQUE(*NO), where it is always unique */
    Overhead overhead[MOST_OVERHEAD + 1]; /* ends with an empty one */
    bool always_unique;
    bool takes_record_numbers;
    bool aggregate;
} TargetType;

/* NULL for a user table, and for a code that means nothing. */
const TargetType *target_type(int64_t structure);
/* In any letter case. `type` may be NULL. */
bool target_type_reserves(const TargetType *type, const char *column);
/* A column for the value, of one of this server's types. */
Column overhead_column(const Session *session, const char *name, Fill fill, Arena *arena);

Retention member_retention(const Member *member);
/* Whether its target holds something that no load could bring back. */
bool member_has_history(const Member *member);

#endif
