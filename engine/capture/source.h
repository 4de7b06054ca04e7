/*
 * The change source: where a set's changes come from. A cycle knows its source only through this interface.
 * methods.c lists the implementations, and is where a new capture method plugs in.
 *
 * A position is a synchpoint: a number that grows with the source's commits, not always by one, and that lies
 * between two transactions. Callers may compare, store and print it, and nothing else. Beside it the source
 * stores whatever it needs to recognise its own history, in the `mark` of the progress row.
 */
#ifndef DPR_ENGINE_CAPTURE_SOURCE_H
#define DPR_ENGINE_CAPTURE_SOURCE_H

#include "dialects/changes.h"
#include "dialects/cursor.h"
#include "engine/capture/registry.h"
#include "engine/context.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/source_table.h"
#include "engine/subscription.h"

/*
 * A captured change as row images: a plus for the row after it, and a minus for the row before it. An update
 * has both. A marker is a change of no single row: a truncation, or something that capture could not record.
 */

/* Causes of a gap, for messages. */
#define CHANGES_DISCARDED "its changes were pruned, or its capture was started anew"
#define NOT_RECORDED "its trigger met a change that it could not record"

/* A change's position in the source's order. */
typedef struct ChangePos {
    int64_t unit;     /* the synchpoint of its transaction */
    int64_t sequence; /* the two images of an update share it */
} ChangePos;

typedef struct Image {
    ChangePos pos;
    int64_t logged; /* the sequence number under which it was captured, before any reordering */
    Operation operation;
    Sign sign;
    const Value *row; /* with the source's types; a marker has only its metadata columns */
    bool is_guess;    /* the delete of a row that an insert may have replaced */
} Image;

/* A visitor must not use the source's session. */
typedef bool ImageVisitor(void *context, const Image *image, Error *error);

typedef enum ChangeOrder {
    ANY_ORDER,    /* enough for netting */
    SOURCE_ORDER, /* the images' positions tell the order in which each key was changed */
    KEY_ORDER     /* the same, and a key counts as one row even where the source does not enforce that */
} ChangeOrder;

/* Which changes of one table to read. The images have the mapping's columns, and meet its predicate. */
typedef struct ChangeRequest {
    Session *session; /* of the source, in a transaction */
    const SourceTable *table;
    const Mapping *mapping;
    Range range;
    ChangeOrder order;
    const Limits *limits;
    Arena *arena;
} ChangeRequest;

/* Whether an insert after this position may have replaced a row with its key, which no image shows. */
bool changes_may_lack_replaced(const SourceTable *table, int64_t after);

/* Rules that identify rows by their key at the source, even where the target has no key. */
NetRules image_identity(const Mapping *mapping, Arena *arena);
bool image_is_marker(const Image *image);
bool change_pos_is_after(ChangePos a, ChangePos b);
/* Appends a sort key for the source's order, in which an update's before image comes first. */
void image_pack_order(Buffer *key, const Image *image);
void image_pack(Buffer *out, const Image *image, size_t width);
/* `row` receives the values, which point into the packed bytes. */
Image image_unpack(const char *packed, Value *row, size_t width);
/*
 * The IBMSNAP_INTENTSEQ for a CCD target. One captured change may become a delete and an insert there, so
 * each has two numbers.
 */
int64_t image_intent(const SourceTable *table, int64_t sequence, Operation operation);

typedef struct SourceOps SourceOps;
typedef struct SourceState SourceState;

/* What the source knows of one member. */
typedef struct SourceMember {
    const Member *member;
    Registered registered;
    SourceKind kind;
    const char *schema_version; /* changes with the definition of its table */
    int64_t start; /* its changes are kept from here on; NO_NUMBER before its first load, 0 while it waits for
                      a start */
    bool joined;   /* it has been acknowledged as part of its set */
    bool reads_ccd; /* its changes come from a CCD, internal or not */
} SourceMember;

/* How the position at the target fits the source's history. */
typedef enum SourceHistory {
    HISTORY_INTACT,
    HISTORY_TARGET_BEHIND, /* the target was restored to before what the set has acknowledged */
    HISTORY_REPLACED       /* the source was restored or replaced */
} SourceHistory;

/* One set's source, for one cycle. source_open() in methods.h fills it in. */
typedef struct ChangeSource {
    const SourceOps *ops; /* NULL where the set has no member to run */
    const Subscription *subscription;
    Session *session;
    Arena *arena;
    struct {
        SourceMember *items; /* without the disabled ones */
        size_t count;
    } members;
    SourceHistory history;
    int64_t acknowledged; /* the last position that the source was told of */
    int64_t newest;       /* of its last commit */
    int64_t end;          /* up to where all members can be read; NO_NUMBER for a CCD that was never filled */
    bool reads_ccd;       /* some member does, so the backlog cannot be cut into blocks */

    bool only_shown; /* a dry run has shown how it would adapt a change table, which it now cannot read */

    /* After a failure of source_open(). */
    const Member *failed_member; /* or NULL */
    bool lacks_table;            /* a member's table is not where it was */

    SourceState *state; /* the implementation's own */
} ChangeSource;

/* Whether DDL can change values there in a way that only opening the source finds, and check_unaltered() not.
 */
bool source_hides_ddl(const ChangeSource *source);

/* Where the next block may end. */
typedef struct BlockLimits {
    Range backlog;
    int64_t changes;           /* about so many, unless the timing says otherwise */
    const Timing *timing;      /* the set's CMTCNT and MAXSYNCH */
    bool deferred_constraints; /* a source table has some, so the order of its commits must be certain where
                                  the block ends */
} BlockLimits;

/* A member whose changes after `from` have been read from `table`. */
typedef struct MemberRead {
    const SourceMember *member;
    const SourceTable *table;
    int64_t from;
    const char *gap; /* set where some of them may have been gone */
} MemberRead;

struct SourceOps {
    /* ---- The start of a cycle ---- */

    /* Whether the source still has the history that the progress row was written from. */
    bool (*has_history)(ChangeSource *source, const ProgressRow *progress, SourceHistory *history,
                        Error *error);
    /* The member's table, and the one that its changes are read from, which may be the same. */
    bool (*describe)(const ChangeSource *source, const SourceMember *member, Arena *arena, SourceTable *table,
                     SourceTable *changes, Error *error);
    /* Sets `end`, for a set that has applied all up to `position`. */
    bool (*find_end)(ChangeSource *source, int64_t position, Error *error);
    /* Sets `end` again, as `session` sees the source now. */
    bool (*update_end)(ChangeSource *source, Session *session, Error *error);
    /* Why the source cannot give all the member's changes after `from`; NULL where it can. */
    const char *(*find_gap)(const ChangeSource *source, const SourceMember *member, int64_t from);
    /* False where it surely has none after `from`. */
    bool (*has_changes)(const ChangeSource *source, const SourceMember *member, int64_t from);

    /* ---- Blocks. The first four may run on another thread, with a session of their own. ---- */

    /* The end of the next block. */
    bool (*cut_block)(const ChangeSource *source, Session *session, const BlockLimits *limits, int64_t *end,
                      Error *error);
    bool (*read)(const ChangeRequest *request, ImageVisitor *visit, void *context, Error *error);
    /* `incomplete`: a change was not recorded, and its own transaction did not empty the table afterwards. */
    bool (*find_markers)(const ChangeRequest *request, bool *truncated, bool *incomplete, Error *error);
    /* Has the server compute the mapping's column functions over the changes. */
    bool (*aggregate)(const ChangeRequest *request, RowVisitor *visit, void *context, Error *error);
    /*
     * The last position in the range that was committed by this time; the start of the range where none was.
     * Unless the set reads a CCD, the time may be NO_NUMBER, and the range may end at any number.
     */
    bool (*position_at)(const ChangeSource *source, Range range, int64_t time, int64_t *position,
                        Error *error);
    /* Moves the synchpoint, the time and the mark of a progress row to this position. */
    bool (*locate)(const ChangeSource *source, int64_t position, ProgressRow *progress, Error *error);
    /* After reading: finds the members whose changes may have been discarded meanwhile. */
    bool (*confirm)(const ChangeSource *source, MemberRead *reads, size_t count, Error *error);
    /* The target has committed this position, so the source may discard the changes up to it. */
    bool (*acknowledge)(ChangeSource *source, const ProgressRow *progress, Error *error);

    /* ---- Loads ---- */

    /*
     * Optional: comes before a load's first snapshot, with the members that are refreshed or have no start.
     * It may give them their starts already, and `set_start` then does nothing.
     */
    bool (*prepare_load)(ChangeSource *source, const SourceMember *const *members, size_t count,
                         Error *error);
    /* Begins a transaction on the source's own session, in which its position stands still. The caller ends
     * it. */
    bool (*hold_position)(ChangeSource *source, Error *error);
    /*
     * In that transaction: has `reader` take its snapshot, and sets `end` to the position of exactly that
     * snapshot. With `loads` it is a position that no earlier cycle had.
     */
    bool (*take_snapshot)(ChangeSource *source, Session *reader, bool loads, Error *error);
    /*
     * Fails with MSG_TABLE_ALTERED where `reader` finds DDL on a member's table that the source has yet to
     * judge. take_snapshot() fails so only where a plan is outdated.
     */
    bool (*check_unaltered)(const ChangeSource *source, Session *reader, Error *error);
    /* Keeps the member's changes from this position on. With `if_unset`, only where it has no start yet. */
    bool (*set_start)(const ChangeSource *source, const SourceMember *member, int64_t position, bool if_unset,
                      Error *error);
    /* For a load by another program, of a member of the kind SOURCE_CAPTURED: gives it a start from now on.
     */
    bool (*start_now)(ChangeSource *source, const SourceMember *member, int64_t *start, Error *error);
    /* After such loads: moves `newest` and `end` past all that has been committed. */
    bool (*catch_up)(ChangeSource *source, Error *error);
    /* After a load into a database that may share the source's server: that DDL was not the application's. */
    bool (*note_own_ddl)(const ChangeSource *source, const Session *target, Error *error);

    bool changes_are_rows; /* so during a load they are read in the load's own snapshot */
};

#endif
