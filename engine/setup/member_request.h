/* A member as the user asks for it with ADDDPRSUBM or 'dpr member add'. Names are as they were typed. */
#ifndef DPR_ENGINE_SETUP_MEMBER_REQUEST_H
#define DPR_ENGINE_SETUP_MEMBER_REQUEST_H

#include "base/error.h"
#include "catalog/rows.h"

/* The values of KEYCOL. */
typedef enum KeyChoice {
    KEY_OF_SOURCE, /* *SRCTBL */
    KEY_LISTED,
    KEY_WHOLE_ROW,     /* *ROW */
    KEY_RECORD_NUMBER, /* *RRN */
    KEY_NONE           /* *NONE */
} KeyChoice;

typedef struct NamedText {
    const char *name;
    const char *text;
} NamedText;

typedef struct NamedTexts {
    NamedText *items;
    size_t count;
} NamedTexts;

typedef struct MemberRequest {
    const char *source_table;
    const char *target_table;
    const char *source; /* NULL for the set's own source server */
    Structure structure;
    KeyChoice key;
    TextList key_columns;
    bool create_target;
    bool check_format;
    bool alter_target; /* missing columns are added even without `create_target` */
    bool no_columns;   /* COLUMN(*NONE) */
    TextList columns;  /* empty for all */
    TextList omitted;  /* columns to leave out of all */
    bool unique;
    bool complete;
    NamedTexts renamed;    /* TGTCOL: a column and its new name */
    NamedTexts calculated; /* CALCCOL: a new column and its expression */
    const char *where;     /* NULL for all rows; may end in GROUP BY */
    TextList group_by;
    bool key_change;
    bool add_registration;
    bool internal;
} MemberRequest;

/* The parts of a request that 'dpr member alter' can change, as bits. */
typedef enum MemberPart {
    PART_KEY = 1 << 0,
    PART_COLUMNS = 1 << 1,
    PART_RENAMED = 1 << 2,
    PART_CALCULATED = 1 << 3,
    PART_WHERE = 1 << 4,
    PART_GROUP_BY = 1 << 5,
    PART_KEY_CHANGE = 1 << 6,
    PART_ADDED = 1 << 7 /* the given columns, new names and calculated columns are added */
} MemberPart;

/* Makes the checks that need no server. */
MUST_CHECK bool member_request_check(const MemberRequest *request, Error *error);

#endif
