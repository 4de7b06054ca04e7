/* The types of target table (user copy, CCD, aggregate and so on), and the columns that dpr adds to each. */
#ifndef DPR_ENGINE_MAPPING_TARGET_TYPES_H
#define DPR_ENGINE_MAPPING_TARGET_TYPES_H

#include "catalog/rows.h"
#include "engine/mapping/mapping.h"

#define UNIT_COLUMN "IBMSNAP_COMMITSEQ"
#define SEQUENCE_COLUMN "IBMSNAP_INTENTSEQ"
#define OPERATION_COLUMN "IBMSNAP_OPERATION"
#define TIME_COLUMN "IBMSNAP_LOGMARKER"

/* A column that dpr adds to a target table. IBM calls it an overhead column. */
typedef struct Overhead {
    const char *name;
    Fill fill;
    const char *group_function; /* the aggregate function that gives it for a group of changes */
} Overhead;

enum {
    MOST_OVERHEAD = 4
};

typedef struct TargetType {
    const char *noun;
    Structure structure;
    MessageId not_unique; /* the message that refuses UNIQUE(*NO), where `always_unique` is set */
    Overhead overhead[MOST_OVERHEAD + 1]; /* ends with an empty one */
    bool always_unique;
    bool takes_record_numbers;
    bool aggregate;
} TargetType;

/* NULL for a user table, and for a code that means nothing. */
const TargetType *target_type(int64_t structure);
/* Whether an overhead column of the type has this name, in any letter case. `type` may be NULL. */
bool target_type_reserves(const TargetType *type, const char *column);
/* Describes an overhead column in this server's types. */
Column overhead_column(const Session *session, const char *name, Fill fill, Arena *arena);

Retention member_retention(const Member *member);
/* Whether the member's target holds rows that a full refresh could not bring back. */
bool member_has_history(const Member *member);

#endif
