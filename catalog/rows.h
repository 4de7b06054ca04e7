/*
 * The rows of the control tables as structs. Names and codes are IBM's where IBM has the column.
 * A NULL is a NULL pointer in text, and NO_NUMBER in numbers and times. Times are microseconds since 1970.
 */
#ifndef DPR_CATALOG_ROWS_H
#define DPR_CATALOG_ROWS_H

#include "base/table.h"

#define NO_NUMBER INT64_MIN

/* ADDED_BY. 'dpr unreplicate' removes only what 'dpr replicate' added. */
#define ADDED_BY_ADMIN "ADMIN"
#define ADDED_BY_REPLICATE "REPLICATE"
#define ADDED_BY_VIEW "VIEW" /* a registration that only registered views need */

#define YES "Y"
#define NO "N"
#define AGGREGATED "A" /* in the place of condensed or not */

typedef enum Structure {
    STRUCTURE_USER_TABLE = 1,
    STRUCTURE_CCD = 3,
    STRUCTURE_POINT_IN_TIME = 4,
    STRUCTURE_BASE_AGGREGATE = 5,
    STRUCTURE_CHANGE_AGGREGATE = 6,
    STRUCTURE_REPLICA = 7,
    STRUCTURE_USER_COPY = 8
} Structure;

/* The column that holds a row's relative record number. */
#define RRN_COLUMN "IBMQSQ_RRN"

/* ---- On every server ---- */

typedef struct ServerRow {
    int64_t format_version;
    const char *id;
    const char *added_by;
} ServerRow;

/* Which set a row on another server belongs to. Two control servers may use the same names. */
typedef struct SetKey {
    const char *control_id;
    const char *qualifier;
    const char *name;
} SetKey;

/* ---- At the source ---- */

/* CONFLICT_LEVEL holds these as a digit. */
typedef enum ConflictLevel {
    CONFLICT_NONE,
    CONFLICT_STANDARD,
    CONFLICT_ENHANCED
} ConflictLevel;

/* IBMSNAP_REGISTER. One more row, with blank names, shows how far sequencing has got. */
typedef struct Registration {
    Name source;
    int64_t view_qualifier;
    const char *global_record;
    int64_t structure;
    const char *condensed;
    const char *complete;
    Name changes;
    int64_t old_synchpoint; /* a reader needs a position of at least this */
    int64_t new_synchpoint; /* the change table has no sequenced row after this */
    int64_t disable_refresh;
    Name ccd;                   /* the table's internal CCD, if it has one */
    int64_t ccd_old_synchpoint; /* of that, or of a source that is itself a CCD: as old_synchpoint */
    int64_t synchpoint;         /* how far that CCD has been filled */
    int64_t synchtime;
    const char *ccd_condensed;
    const char *ccd_complete;
    const char *description;
    const char *before_prefix;  /* NULL unless members may name before images */
    const char *update_as_pair; /* YES or NO: an update is recorded as a delete and an insert */
    const char
        *changes_only; /* YES or NO: an update that leaves the captured columns alone is not recorded */
    const char *conflict_level;
    const char *state;
} Registration;

/* CAPTURE: where the changes of a source are found. */
#define CAPTURE_TRIGGERS "T"
#define CAPTURE_VIEW "V"   /* in the registrations of its tables */
#define CAPTURE_STAGED "C" /* in the table itself, which is a CCD */
#define CAPTURE_NOTHING "N"

/* IBMSNAP_REG_EXT: what dpr keeps beside IBM's columns. */
typedef struct RegistrationExt {
    Name source;
    const char *shape;   /* see engine/capture/shape.h */
    const char *lineage; /* see engine/capture/lineage.h; NULL without triggers */
    const char *added_by;
    const char *capture;
    /* Lists of names in double quotes. */
    const char *columns;     /* those that members may name; NULL for all */
    const char *base_tables; /* of a view */
    const char *key_columns; /* of a CCD, or of the table's internal CCD, where they are known */
    const char
        *withdrawn; /* columns that an alteration has stopped capturing, and that members may still name */
    const char *record_numbers; /* YES or NO: CAPRRN */
    const char *fed_by;         /* of either kind of CCD: the set that fills it, where that is known */
} RegistrationExt;

/* IBMSNAP_PASS. The newest is the head. */
typedef struct Pass {
    int64_t synchpoint; /* of its last unit */
    int64_t synchtime;
    const char *token; /* random, so that a restored source cannot come up with the same pass again */
    const char *horizon;
    const char *incarnation;
} Pass;

/* IBMSNAP_PRUNCNTL, for each member. */
typedef struct PruneControl {
    SetKey set;
    Name target;
    Name source;
    const char *control_server;
    const char *target_server;
    int64_t target_structure;
    int64_t
        synchpoint; /* where the member's changes begin; NULL before its first load; 0 asks for the head */
    int64_t synchtime;
    const char *joined;    /* YES once the set's position at the source counts for this member */
    const char *reads_ccd; /* as the member's */
} PruneControl;

/* IBMSNAP_PRUNE_SET, for each set. */
typedef struct Subscriber {
    SetKey set;
    const char *control_server;
    const char *target_server;
    int64_t synchpoint; /* everything up to here has been applied; 0 at first */
    int64_t synchtime;
} Subscriber;

/* IBMSNAP_CAPPARMS, which has one row. */
typedef struct CaptureParameters {
    int64_t retention_minutes;
} CaptureParameters;

enum {
    DEFAULT_RETENTION_MINUTES = 7 * 24 * 60
};

/* ---- At the control server ---- */

#define READ_ONLY_SET "R"
#define TWO_WAY_SET "U"

/* WHOS_ON_FIRST. The rows of a replica's way up only mirror those of its way down, and Apply never reads
 * them. */
#define SOURCE_FIRST "S"
#define REPLICA_FIRST "F"

/* TARGET_TRIGGERS: which of the target's own triggers fire. NULL is AUTO. */
#define TARGET_TRIGGERS_AUTO "AUTO"
#define TARGET_TRIGGERS_FIRE "FIRE"
#define TARGET_TRIGGERS_SKIP "SKIP"

/* RESOLVE: who wins a conflict. NULL is the master. */
#define RESOLVE_MASTER "MASTER"
#define RESOLVE_REPLICA "REPLICA"
#define RESOLVE_MERGE "MERGE"

typedef enum SetStatus {
    STATUS_FAILED = -1,
    STATUS_DONE = 0,
    STATUS_MORE_BLOCKS = 2
} SetStatus;
typedef enum Activation {
    ACTIVATE_OFF,
    ACTIVATE_ON,
    ACTIVATE_ONCE
} Activation;

/* ORDER_KIND */
#define ORDER_REFRESH "R"
#define ORDER_START "S"

/* REFRESH_TYPE */
#define TIMING_INTERVAL "R"
#define TIMING_EVENT "E"
#define TIMING_BOTH "B"

/* A length of time, as IBM's column of whole minutes and one for the rest. Both are NO_NUMBER where there is
 * none. */
typedef struct Span {
    int64_t minutes;
    int64_t milliseconds;
} Span;

/* When a set runs, and how a backlog is cut into transactions. */
typedef struct Timing {
    const char *type;
    Span interval; /* 0 is continuous; none leaves the choice to Apply */
    const char *event;
    int64_t
        commit_count; /* source transactions in a block; 0 for all of them; NO_NUMBER leaves it to Apply */
    Span block_span;  /* of commit time */
} Timing;

/* The three columns of a set that an operator may edit. */
typedef struct Position {
    int64_t synchpoint;
    int64_t synchtime;
    int64_t last_success;
} Position;

/* IBMSNAP_SUBS_SET */
typedef struct SetRow {
    const char *qualifier;
    const char *name;
    const char *whos_on_first;
    const char *type;
    int64_t activate;
    const char *source_server;
    const char *target_server;
    int64_t status;
    int64_t last_run;
    Position position;
    Position reported; /* what Apply last wrote to `position` */
    int64_t order_number;
    const char *order_kind; /* NULL once the order has been obeyed */
    int64_t order_synchpoint;
    const char *source_id;
    const char *target_id;
    Timing timing;
    int64_t last_event; /* the time of the last event that it has run for */
    int64_t statements; /* how many it has; they are ignored while this is 0 */
    const char *last_error;
    Name blocked_table;      /* the target of the row that the last cycle stopped at, where that is known */
    const char *blocked_row; /* as mapping_identify() gives it */
    const char *resolve;
    const char *target_triggers;
    const char *added_by;
} SetRow;

/* BEFORE_OR_AFTER */
#define AT_SOURCE "S"
#define BEFORE_CHANGES "B"
#define AFTER_CHANGES "A"
/* EI_OR_CALL */
#define RUN_AS_SQL "E"
#define RUN_AS_CALL "C"

/* IBMSNAP_SUBS_STMTS */
typedef struct SetStatement {
    const char *qualifier;
    const char *set_name;
    const char *whos_on_first;
    const char *when;
    int64_t number;
    const char *how;
    const char *sql;      /* for a call, the procedure's name */
    const char *accepted; /* SQLSTATEs, run together; or NULL */
} SetStatement;

/* IBMSNAP_SUBS_EVENT, which users fill. */
typedef struct Event {
    const char *name;
    int64_t time;
    int64_t end_synchpoint;
    int64_t end_of_period;
} Event;

/* IBMSNAP_APPENQ: who runs a qualifier. A source's Capture program has a row there too. */
#define CAPTURE_QUALIFIER "*CAPTURE"

typedef struct LeaseRow {
    const char *qualifier;
    const char *holder; /* a random token; NULL where nobody runs it */
    const char *host;
    int64_t process;
    int64_t heartbeat;
    const char *challenge; /* a standby's question, which the holder answers by clearing it */
    int64_t stops;         /* counts the requests to stop */
} LeaseRow;

/* MEMBER_STATE */
#define MEMBER_NEW "N"
#define MEMBER_LOADED "L"
#define MEMBER_IN_STEP "S"
#define MEMBER_DISABLED "D"

/* CREATE_TARGET: what a refresh does about a missing target table. */
#define CREATE_NEVER "N"
#define CREATE_BARE "K"
#define CREATE_FULL "Y"

/* IBMSNAP_SUBS_MEMBR */
typedef struct Member {
    const char *qualifier;
    const char *set_name;
    const char *whos_on_first;
    Name target;
    Name source;
    int64_t view_qualifier;
    const char *condensed;
    const char *complete;
    int64_t structure;
    const char *predicates;
    const char *state;
    const char *key_change;  /* YES or NO: TGTKEYCHG */
    const char *reads_ccd;   /* YES or NO: it takes its changes from its source's internal CCD */
    const char *all_columns; /* YES where 'dpr replicate' is to keep it to all columns of its source */
    const char *create_target;
    const char *lower_names;
    const char *zero_dates; /* YES where they become NULL */
    const char *skips;      /* YES where bad rows are left out, and kept as skipped changes */
    const char *ticket;  /* of a new or loaded member, from when Apply first sees it so until it is in step */
    const char *lineage; /* that of its source when Apply last found that it fits; or NULL */
} Member;

/* IBMSNAP_SUBS_COLS. A member without a key column is matched by whole rows. */
typedef struct MemberColumn {
    const char *qualifier;
    const char *set_name;
    const char *whos_on_first;
    Name target;
    const char *target_name;
    const char *type;
    const char *is_key;
    int64_t number;
    const char *expression; /* SQL for a calculated column; else the source column's name as it is */
    const char *cast;       /* a type as base/cast.h reads it; or NULL */
} MemberColumn;

/* COL_TYPE */
#define COLUMN_AFTER "A"
#define COLUMN_BEFORE "B"
#define COLUMN_CALCULATED "C"
#define COLUMN_FUNCTION "F" /* calculated with a column function */
#define COLUMN_OLD_KEY "P"  /* a before image that only finds the row, and is no column of the target */
#define COLUMN_RECORD_NUMBER "R"

/* IBMSNAP_SUBS_CHOICE: an option that 'dpr replicate' was given, or a note on one of the set's tables. */
typedef struct ChoiceRow {
    const char *qualifier;
    const char *set_name;
    const char *whos_on_first;
    int64_t number;
    const char *kind;
    Name value; /* only a table has a schema */
} ChoiceRow;

/* IBMSNAP_APPLYTRAIL */
typedef struct TrailRow {
    const char *qualifier;
    const char *set_name;
    const char *whos_on_first;
    const char *full_refresh;
    int64_t effective_members;
    int64_t inserted;
    int64_t deleted;
    int64_t updated;
    int64_t reworked;
    int64_t rejected;
    int64_t status;
    int64_t last_run;
    Position position;
    const char *source_server;
    Name source; /* of the member that failed */
    const char *target_server;
    Name target;
    int64_t end_time;
    const char *sqlstate;
    const char *message;
    const char *write_method;
    const char *refresh_reason;
    const char *load_exit; /* YES where the ASNLOAD exit loaded a member */
    const char *event;
} TrailRow;

/* ---- At the target ---- */

/* IBMSNAP_PROGRESS. It commits with the rows, and is the truth about where a set stands. */
typedef struct ProgressRow {
    SetKey set;
    int64_t version; /* counts the writes, for compare-and-set */
    int64_t synchpoint;
    int64_t synchtime;
    const char *source_id;
    const char *incarnation;
    int64_t pass; /* the one that the synchpoint belongs to */
    const char *pass_token;
    int64_t order_number; /* of the last order that was obeyed */
    const char *tickets;  /* of the members that have joined, and may not have been reported in step yet */
    int64_t last_event;   /* the time of the last event that the set has run for */
    int64_t settled; /* at a replica: up to where its own units have been answered by the master's values */
} ProgressRow;

/* IBMSNAP_SKIPPED: the changes that Apply has passed over. It commits with the progress row. */
typedef struct Skipped {
    SetKey set;
    Name target;
    const char *row; /* as mapping_identify() gives it; the id, where no operator has asked for the skip */
    const char *id;  /* short and random, for commands */
    int64_t time;
    const char *message; /* what the set had stopped with */
    /* NULL, or NO_NUMBER, until Apply has passed the change. */
    int64_t synchpoint;
    int64_t copies;    /* of the row that the target is to gain; below zero, to lose */
    const char *key;   /* for people */
    const char *image; /* JSON: the source's row, by the target's column names */
} Skipped;

/* ---- At the master of a replica ---- */

/* IBMSNAP_REJ_CODE */
typedef enum Rejection {
    REJECTION_NONE,
    REJECTION_CONFLICT,
    REJECTION_AFTER_CONFLICT,
    REJECTION_REFUSED,
    REJECTION_AFTER_REFUSED
} Rejection;

/* IBMSNAP_CONFLICTS: a unit of a replica that was rejected, or that has overruled the master. It commits with
 * the progress row of the way up. */
typedef struct Conflict {
    SetKey set;
    const char *id;
    int64_t sequence;   /* orders a set's conflicts */
    int64_t synchpoint; /* the replica's; NO_NUMBER where its numbering has started anew, or it is no unit */
    int64_t code;
    int64_t made; /* at the replica */
    int64_t found;
    const char *message;
} Conflict;

/* IBMSNAP_CONFLICT_ROWS. The images are JSON by the master's column names, or NULL for no row. */
typedef struct ConflictRow {
    const char *id;
    int64_t number;
    Name table;        /* the master's */
    const char *row;   /* a hash of the table and the key */
    const char *key;   /* for people */
    const char *clash; /* YES where this row is a cause, and not just in the same unit */
    const char *before;
    const char *replica;
    const char *master;
} ConflictRow;

#endif
