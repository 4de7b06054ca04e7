/* The coded columns of the control tables as enums, and the texts that are stored for them. */
#ifndef DPR_CATALOG_CODES_H
#define DPR_CATALOG_CODES_H

#include <stdbool.h>

enum {
    MOST_CODES = 8
};

/* The stored text for each value of an enum. A value without one is stored as NULL. */
typedef struct Codes {
    const char *text[MOST_CODES];
} Codes;

/* The stored text of a flag: "Y" or "N". */
const char *flag_code(bool flag);

/* ADDED_BY. 'dpr unreplicate' removes only what 'dpr replicate' added. */
typedef enum AddedBy {
    ADDED_BY_ADMIN = 1,
    ADDED_BY_REPLICATE,
    ADDED_BY_VIEW /* a registration that only registered views need */
} AddedBy;
extern const Codes added_by_codes;

/* A Y or N column in which NULL means that the question does not apply. */
typedef enum Answer {
    ANSWER_NONE,
    ANSWER_YES,
    ANSWER_NO
} Answer;
extern const Codes answer_codes;

/* Whether a table has at most one row for each key. */
typedef enum Condensed {
    CONDENSED_NONE,
    CONDENSED_YES,
    CONDENSED_NO,
    CONDENSED_AGGREGATE
} Condensed;
extern const Codes condensed_codes;

/* CAPTURE: where the changes of a source table are found. */
typedef enum CaptureKind {
    CAPTURE_TRIGGERS = 1,
    CAPTURE_VIEW, /* in the registrations of its tables */
    CAPTURE_CCD,  /* in the table itself, which is a CCD */
    CAPTURE_NOTHING
} CaptureKind;
extern const Codes capture_kind_codes;

/* SET_TYPE */
typedef enum SetType {
    READ_ONLY_SET = 1,
    TWO_WAY_SET
} SetType;
extern const Codes set_type_codes;

/*
 * WHOS_ON_FIRST. A replica's upload has rows with REPLICA_FIRST. They only mirror those of its download, and
 * Apply never reads them.
 */
typedef enum Direction {
    SOURCE_FIRST,
    REPLICA_FIRST
} Direction;
extern const Codes direction_codes;

/* TARGET_TRIGGERS: which of the target's own triggers fire. See engine/write/target_triggers.h. */
typedef enum TriggerMode {
    TRIGGERS_UNSET,
    TRIGGERS_AUTO, /* the default: triggers that the source lacks fire, and may change no replicated value */
    TRIGGERS_FIRE, /* all, whatever they change */
    TRIGGERS_SKIP  /* none, except those that make a view writable */
} TriggerMode;
extern const Codes trigger_mode_codes;

/* RESOLVE: who wins a conflict. */
typedef enum ResolvePolicy {
    RESOLVE_UNSET,
    RESOLVE_MASTER, /* the default */
    RESOLVE_REPLICA,
    RESOLVE_MERGE
} ResolvePolicy;
extern const Codes resolve_policy_codes;

/* ORDER_KIND: what an operator has asked for by editing a set's position. */
typedef enum OrderKind {
    ORDER_NONE,
    ORDER_REFRESH, /* a full refresh */
    ORDER_START    /* continue from another position, without a refresh */
} OrderKind;
extern const Codes order_kind_codes;

/* REFRESH_TYPE */
typedef enum RefreshType {
    TIMING_INTERVAL = 1,
    TIMING_EVENT,
    TIMING_BOTH
} RefreshType;
extern const Codes refresh_type_codes;

/* BEFORE_OR_AFTER */
typedef enum StatementPlace {
    AT_SOURCE = 1,
    BEFORE_CHANGES,
    AFTER_CHANGES
} StatementPlace;
extern const Codes statement_place_codes;

/* EI_OR_CALL */
typedef enum StatementForm {
    RUN_AS_SQL = 1,
    RUN_AS_CALL
} StatementForm;
extern const Codes statement_form_codes;

/* MEMBER_STATE */
typedef enum MemberStatus {
    MEMBER_NEW = 1,
    MEMBER_LOADED,
    MEMBER_IN_STEP,
    MEMBER_DISABLED
} MemberStatus;
extern const Codes member_status_codes;

/* CREATE_TARGET: what a load does about a missing target table. */
typedef enum Creation {
    CREATION_NONE,
    CREATION_BARE, /* columns and the key */
    CREATION_FULL  /* also indexes, defaults, checks, foreign keys and identities */
} Creation;
extern const Codes creation_codes;

/* COLUMN_CHOICE: how the user named a member's columns. It is unset where that was not recorded. */
typedef enum ColumnChoice {
    COLUMNS_UNSET,
    COLUMNS_ALL, /* COLUMN(*ALL) */
    COLUMNS_LISTED
} ColumnChoice;
extern const Codes column_choice_codes;

/* COL_TYPE */
typedef enum ColumnKind {
    COLUMN_UNKNOWN, /* any other code; planning the member refuses it */
    COLUMN_AFTER,
    COLUMN_BEFORE,
    COLUMN_CALCULATED,
    COLUMN_FUNCTION, /* calculated with a column function */
    COLUMN_OLD_KEY,  /* a before image that is used to find the row, and is not stored at the target */
    COLUMN_RECORD_NUMBER,
    COLUMN_TAG /* its EXPRESSION is the value itself, and never SQL */
} ColumnKind;
extern const Codes column_kind_codes;

/* CONFLICT_LEVEL. NULL is read as none. */
typedef enum ConflictLevel {
    CONFLICT_NONE,
    CONFLICT_STANDARD,
    CONFLICT_ENHANCED
} ConflictLevel;
extern const Codes conflict_level_codes;

#endif
