/*
 * The rows of the control tables as structs. Names and codes are IBM's where IBM has the column.
 * A NULL is a NULL pointer in text, and NO_NUMBER in numbers and times. Times are microseconds since 1970.
 */
#ifndef DPR_CATALOG_ROWS_H
#define DPR_CATALOG_ROWS_H

#include "base/table.h"
#include "catalog/codes.h"

#define NO_NUMBER INT64_MIN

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
    AddedBy added_by;
} ServerRow;

/* Which set a row on another server belongs to. Two control servers may use the same names. */
typedef struct SetKey {
    const char *control_id;
    const char *qualifier;
    const char *name;
} SetKey;

/* ---- At the source ---- */

/* IBMSNAP_REGISTER. One more row, the global record, has blank names and the source's newest synchpoint. */
typedef struct Registration {
    Name source;
    int64_t view_qualifier;
    bool global_record;
    int64_t structure;
    Condensed condensed;
    bool complete;
    Name changes;
    int64_t old_synchpoint; /* a reader needs a position of at least this */
    int64_t new_synchpoint; /* the change table has no sequenced row after this */
    bool disable_refresh;
    Name ccd;                   /* the table's internal CCD, if it has one */
    int64_t ccd_old_synchpoint; /* like old_synchpoint, for that CCD or for a source that is itself a CCD */
    int64_t synchpoint;         /* how far that CCD has been filled */
    int64_t synchtime;
    Condensed ccd_condensed;
    Answer ccd_complete;
    const char *description;
    const char *before_prefix; /* NULL unless members may name before images */
    bool update_as_pair;       /* an update is recorded as a delete and an insert */
    bool changes_only;         /* an update that leaves the captured columns alone is not recorded */
    ConflictLevel conflict_level;
    const char *state;
} Registration;

/* IBMSNAP_REG_EXT: what dpr keeps beside IBM's columns. */
typedef struct RegistrationExt {
    Name source;
    const char *shape;   /* see engine/capture/shape.h */
    const char *lineage; /* see engine/capture/lineage.h; NULL without triggers */
    AddedBy added_by;
    CaptureKind capture;
    /* Lists of names in double quotes. */
    const char *columns;        /* those that members may name; NULL for all */
    const char *base_tables;    /* of a view */
    const char *key_columns;    /* of a CCD, or of the table's internal CCD, where they are known */
    const char *withdrawn;      /* columns that are no longer captured, but that members may still name */
    bool record_numbers;        /* CAPRRN */
    const char *fed_by;         /* the set that fills the CCD, where that is known */
    int64_t rewrite_synchpoint; /* DDL may have changed values just before this; or NO_NUMBER */
    int64_t unsettled; /* unless NO_NUMBER, the changes may not be read; see engine/capture/reshape.h */
    /*
     * The last synchpoint that plain triggers have recorded (see Recording.plain): 0 for none, or
     * STILL_PLAIN. NO_NUMBER where the engine has only one kind of triggers, and for those of format 1.
     */
    int64_t plain_through;
} RegistrationExt;

/* IBMSNAP_PASS: one run of the sequencer; see units.h. The newest pass is called the head. */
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
    Structure target_structure;
    int64_t
        synchpoint; /* where its changes begin; NULL before the first load; 0 asks for the newest position */
    int64_t synchtime;
    bool joined;     /* the set's acknowledged position applies to this member too */
    bool reads_ccd;  /* a copy of Member.reads_ccd */
    bool plain_copy; /* see engine/capture/plain_capture.h */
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

typedef enum SetStatus {
    STATUS_FAILED = -1,
    STATUS_DONE = 0,
    STATUS_RUNNING = 1,
    STATUS_MORE_BLOCKS = 2
} SetStatus;
typedef enum Activation {
    ACTIVATE_OFF,
    ACTIVATE_ON,
    ACTIVATE_ONCE
} Activation;

/* A length of time, as IBM's column of whole minutes and one for the rest. Both are NO_NUMBER where there is
 * none. */
typedef struct Span {
    int64_t minutes;
    int64_t milliseconds;
} Span;

/* When a set runs, and how a backlog is cut into transactions. */
typedef struct Timing {
    RefreshType type;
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
    Direction whos_on_first;
    SetType type;
    Activation activate;
    const char *source_server;
    const char *target_server;
    SetStatus status;
    int64_t last_run;
    Position position;
    Position reported; /* what Apply last wrote to `position` */
    int64_t order_number;
    OrderKind order_kind; /* ORDER_NONE once Apply has carried out the request */
    int64_t order_synchpoint;
    const char *source_id;
    const char *target_id;
    Timing timing;
    int64_t last_event; /* the time of the last event that the set has run for */
    int64_t statements; /* how many SQL statements it has; they are ignored while this is 0 */
    const char *last_error;
    Name blocked_table;      /* the target of the row that the last cycle stopped at, where that is known */
    const char *blocked_row; /* as mapping_identify() gives it */
    ResolvePolicy resolve;
    TriggerMode target_triggers;
    AddedBy added_by;
} SetRow;

/* IBMSNAP_SUBS_STMTS */
typedef struct SetStatement {
    const char *qualifier;
    const char *set_name;
    Direction whos_on_first;
    StatementPlace when;
    int64_t number;
    StatementForm how;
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
    const char *challenge; /* written by a standby; a live holder answers by clearing it */
    int64_t stops;         /* counts the requests to stop */
} LeaseRow;

/* Member.constraints of a target that dpr found in place, until the first cycle has noted its source's. */
#define CONSTRAINTS_AS_FOUND "FOUND"

/* IBMSNAP_SUBS_MEMBR */
typedef struct Member {
    const char *qualifier;
    const char *set_name;
    Direction whos_on_first;
    Name target;
    Name source;
    int64_t view_qualifier;
    Condensed condensed;
    bool complete;
    Structure structure;
    const char *predicates;
    MemberStatus state;
    bool key_change;  /* TGTKEYCHG */
    bool reads_ccd;   /* it takes its changes from its source's internal CCD */
    bool all_columns; /* 'dpr replicate' keeps its columns equal to all of its source's */
    Creation create_target;
    bool lower_names;
    bool zero_dates;     /* zero dates become NULL */
    bool skips;          /* bad rows are left out, and kept as skipped changes */
    const char *ticket;  /* a random token that Apply gives a new or loaded member, until that is in step */
    const char *lineage; /* its source's lineage when Apply last checked the member; or NULL */
    const char *constraints; /* what of its source's indexes and constraints has been followed; or NULL */
    ColumnChoice column_choice;
} Member;

/* IBMSNAP_SUBS_COLS. A member without a key column is matched by whole rows. */
typedef struct MemberColumn {
    const char *qualifier;
    const char *set_name;
    Direction whos_on_first;
    Name target;
    const char *target_name;
    ColumnKind type;
    bool is_key;
    int64_t number;
    const char *expression; /* SQL for a calculated column; else the source column's name as it is */
    const char *cast;       /* a type as base/cast.h reads it; or NULL */
} MemberColumn;

/* IBMSNAP_SUBS_CHOICE: an option that 'dpr replicate' was given, or a note about one of the set's tables. */
typedef struct ChoiceRow {
    const char *qualifier;
    const char *set_name;
    Direction whos_on_first;
    int64_t number;
    const char *kind;
    Name value; /* only a table has a schema */
} ChoiceRow;

/* IBMSNAP_APPLYTRAIL */
typedef struct TrailRow {
    const char *qualifier;
    const char *set_name;
    Direction whos_on_first;
    Answer full_refresh;
    int64_t effective_members;
    int64_t inserted;
    int64_t deleted;
    int64_t updated;
    int64_t reworked;
    int64_t rejected;
    SetStatus status;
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
    Answer load_exit; /* the ASNLOAD exit loaded a member */
    const char *event;
} TrailRow;

/* ---- At the target ---- */

/* What a change source stores to recognise its own history. Only engine/capture looks inside. */
typedef struct SourceMark {
    const char *incarnation;
    int64_t pass;      /* the sequencing pass that the synchpoint belongs to */
    const char *token; /* of that pass */
} SourceMark;

/* IBMSNAP_PROGRESS. It commits with the rows, so it is the authority on a set's position. */
typedef struct ProgressRow {
    SetKey set;
    int64_t version; /* counts the writes, for compare-and-set */
    int64_t synchpoint;
    int64_t synchtime;
    const char *source_id;
    SourceMark mark;
    int64_t order_number; /* of the last operator's request that was carried out */
    const char *tickets;  /* of the members that have joined, and may not have been reported in step yet */
    int64_t last_event;   /* the time of the last event that the set has run for */
    int64_t settled; /* at a replica: its own changes up to here have been replaced by the master's rows */
} ProgressRow;

/* IBMSNAP_SKIPPED: the changes that Apply has skipped. They commit with the progress row. */
typedef struct Skipped {
    SetKey set;
    Name target;
    const char *row; /* as mapping_identify() gives it; the id, for a skip that no operator requested */
    const char *id;  /* short and random, for commands */
    int64_t time;
    const char *message; /* the error that the change caused */
    /* The rest is NULL, or NO_NUMBER, until Apply has skipped the change. */
    int64_t synchpoint;
    int64_t copies;    /* how many copies of the row the target was to gain; negative to lose */
    const char *key;   /* for display */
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

/*
 * IBMSNAP_CONFLICTS: a unit of a replica that was rejected, or that overwrote a change of the master. It
 * commits with the upload's progress row.
 */
typedef struct Conflict {
    SetKey set;
    const char *id;
    int64_t sequence;   /* orders a set's conflicts */
    int64_t synchpoint; /* the replica's; NO_NUMBER after its numbering restarted, or for a refresh */
    Rejection code;
    int64_t made; /* when the change was made at the replica */
    int64_t found;
    const char *message;
} Conflict;

/* IBMSNAP_CONFLICT_ROWS. The images are JSON by the master's column names, or NULL for no row. */
typedef struct ConflictRow {
    const char *id;
    int64_t number;
    Name table;      /* the master's */
    const char *row; /* a hash of the table and the key */
    const char *key; /* for display */
    bool clash;      /* this row caused the conflict, and was not just in the same unit */
    const char *before;
    const char *replica;
    const char *master;
} ConflictRow;

#endif
