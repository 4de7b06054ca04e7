/* The user's own triggers on the tables that dpr writes: listing them, and keeping chosen ones from firing.
 */
#ifndef DPR_DIALECTS_USER_TRIGGERS_H
#define DPR_DIALECTS_USER_TRIGGERS_H

#include "dialects/dialect.h"

/* A trigger or rule that fires for this session's inserts, updates or deletes. Never one of dpr's own. */
typedef struct UserTrigger {
    size_t asked; /* the position, among the tables asked for, of the one whose writes fire it */
    Name table;   /* that table, or a partition of it */
    const char *name;
    const char *event; /* when it fires, without its own name or its table's */
    const char *body;  /* NULL where the login may not read it */
    const char *state; /* the dialect's own; NULL until `make_skippable`, where there is that */
    bool is_rule;
    bool precedes_write; /* it runs before the write, so it can alter the row or leave it out */
    bool writes_view;    /* the view cannot be written without it */
    bool opaque;         /* the body is not SQL */
} UserTrigger;

typedef struct UserTriggers {
    UserTrigger *items;
    size_t count;
} UserTriggers;

/* The body of a routine or trigger, or the query of a view. */
typedef struct StoredCode {
    const char *name; /* in lower case */
    const char *text; /* NULL where it is not SQL, or the login may not read it */
    bool is_view;
} StoredCode;

typedef struct StoredCodeList {
    StoredCode *items;
    size_t count;
} StoredCodeList;

/* Triggers that do not fire between TriggerOps' `skip` and `resume`. */
typedef struct TriggerSkip {
    UserTriggers triggers;
    NameList tables;         /* all that will be written */
    bool by_session;         /* set by `skip`: a setting of the session has done it */
    bool skips_foreign_keys; /* set by `skip`: the caller must check those of the tables */
} TriggerSkip;

struct TriggerOps {
    /* Lists the triggers of these tables, in a stable order. */
    bool (*read)(Session *session, const NameList *tables, Arena *arena, UserTriggers *triggers,
                 Error *error);
    /* The routines with these names, and the triggers, rules and queries of these tables and views. The names
     * are in lower case, and stand for every schema. */
    bool (*read_code)(Session *session, const TextList *routines, const TextList *tables, Arena *arena,
                      StoredCodeList *code, Error *error);

    /* A condition for use in a trigger. It holds only for writes that `begin_writes` has marked. */
    const char *is_marked;
    /*
     * Call it before a transaction's writes of replicated rows, in the place of RowOps' defer_constraints.
     * The mark lasts until `end_writes`, or else at least for the transaction. The engine may also check that
     * the tables in `plain` have no triggers, and keep them from getting any. It then fails as ERROR_BUSY if
     * one has a trigger, and otherwise empties the list.
     */
    bool (*begin_writes)(Session *session, bool mark, NameList *plain, Error *error);
    bool (*end_writes)(Session *session, Error *error); /* optional */
    /* Optional: runs the triggers that wait for the commit. */
    bool (*run_deferred)(Session *session, Error *error);

    /*
     * Optional, for an engine that can only skip a trigger whose body has been given a condition. The first
     * adds it to these triggers, and the second takes it off all triggers of these tables. Both commit at
     * once, and need a session whose transaction has not used the tables. Other sessions' writes fire the
     * triggers throughout.
     */
    bool (*make_skippable)(Session *session, UserTriggers *triggers, Arena *arena, Error *error);
    bool (*restore)(Session *session, const NameList *tables, Error *error);
    /* Fails where the login lacks a right that `make_skippable` needs for a trigger of these tables. */
    bool (*check_rights)(Session *session, const NameList *tables, Error *error);

    /*
     * Both belong to one level of a transaction, and no other session sees a difference. Where the writes in
     * between fail, that level is rolled back and `forget_skip` is called instead of `resume`.
     */
    bool (*skip)(Session *session, TriggerSkip *skip, Arena *arena, Error *error);
    bool (*resume)(Session *session, const TriggerSkip *skip, Error *error);
    void (*forget_skip)(Session *session, const TriggerSkip *skip); /* optional */
};

/* Where `is_marked` needs a table, it has this name and one integer column. Whoever uses the condition
 * creates the table, and drops it again. */
#define TRIGGER_MARK_TABLE "IBMSNAP_FENCE_MARK"

extern const TriggerOps sqlite_triggers;
extern const TriggerOps postgresql_triggers;
extern const TriggerOps mariadb_triggers;

/* Adds the texts as literals, with commas. An empty list gives NULL. */
void triggers_add_literals(Sql *sql, const TextList *texts);
/* Runs and frees a query whose columns are those of a StoredCode. */
MUST_CHECK bool triggers_query_code(Session *session, Sql *sql, Arena *arena, StoredCodeList *code,
                                    Error *error);

#endif
