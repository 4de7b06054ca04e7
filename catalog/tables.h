/* The columns of each control table. Creating, reading and writing a table all use this one description. */
#ifndef DPR_CATALOG_TABLES_H
#define DPR_CATALOG_TABLES_H

#include "catalog/rows.h"

#define SERVER_TABLE "IBMSNAP_SERVER"
#define LOCK_TABLE "IBMSNAP_CAPENQ"
#define REGISTER_TABLE "IBMSNAP_REGISTER"
#define EXTENSION_TABLE "IBMSNAP_REG_EXT"
#define PASS_TABLE "IBMSNAP_PASS"
#define PRUNE_CONTROL_TABLE "IBMSNAP_PRUNCNTL"
#define SUBSCRIBER_TABLE "IBMSNAP_PRUNE_SET"
#define SET_TABLE "IBMSNAP_SUBS_SET"
#define MEMBER_TABLE "IBMSNAP_SUBS_MEMBR"
#define COLUMN_TABLE "IBMSNAP_SUBS_COLS"
#define CHOICE_TABLE "IBMSNAP_SUBS_CHOICE"
#define STATEMENT_TABLE "IBMSNAP_SUBS_STMTS"
#define EVENT_TABLE "IBMSNAP_SUBS_EVENT"
#define LEASE_TABLE "IBMSNAP_APPENQ"
#define PARAMETER_TABLE "IBMSNAP_CAPPARMS"
#define SKIPPED_TABLE "IBMSNAP_SKIPPED"
#define TRAIL_TABLE "IBMSNAP_APPLYTRAIL"
#define PROGRESS_TABLE "IBMSNAP_PROGRESS"
#define CONFLICT_TABLE "IBMSNAP_CONFLICTS"
#define CONFLICT_ROW_TABLE "IBMSNAP_CONFLICT_ROWS"

typedef enum ControlType {
    CONTROL_TEXT,
    CONTROL_NUMBER,
    CONTROL_TIME
} ControlType;
/* How a row's struct holds a column. A plain field is a text, or an int64_t for a number or a time. */
typedef enum FieldKind {
    FIELD_PLAIN,
    FIELD_BOOL,
    FIELD_ENUM
} FieldKind;

typedef enum ControlRole {
    ROLE_OPTIONAL,
    ROLE_REQUIRED,
    ROLE_KEY
} ControlRole;

/* What a column may hold. A number with none of these is a count or a synchpoint, and so not negative. */
typedef struct Domain {
    FieldKind field;
    const char *allowed; /* numbers or flags, with a blank between them; or NULL for any */
    const Codes *codes;  /* of an enum that is stored as text */
    bool takes_unknown;  /* any other text is read as the enum's 0 */
    bool is_copied_name; /* a server name copied from a set's row, so any password in it is hidden */
    bool is_report; /* a message or a JSON document, which may quote what the database's encoding lacks */
    bool is_signed;
    bool is_clamped; /* any number is accepted, because its readers limit it */
} Domain;

typedef struct ControlColumn {
    const char *name;
    ControlType type;
    ControlRole role;
    size_t offset; /* in the row's struct */
    Domain domain;
    int64_t since; /* the format that added it; 0 for the first */
} ControlColumn;

typedef struct ControlTable {
    const char *name;
    const ControlColumn *columns;
    size_t count;
    size_t row_size; /* 0 for a table that is never read as structs */
    int64_t since;   /* the format that added it; 0 for the first */
} ControlTable;

extern const ControlTable server_table;
extern const ControlTable register_table;
extern const ControlTable extension_table;
extern const ControlTable pass_table;
extern const ControlTable prune_control_table;
extern const ControlTable subscriber_table;
extern const ControlTable set_table;
extern const ControlTable member_table;
extern const ControlTable column_table;
extern const ControlTable choice_table;
extern const ControlTable statement_table;
extern const ControlTable event_table;
extern const ControlTable lease_table;
extern const ControlTable parameter_table;
extern const ControlTable skipped_table;
extern const ControlTable trail_table;
extern const ControlTable progress_table;
extern const ControlTable conflict_table;
extern const ControlTable conflict_row_table;

/* Ends with NULL. */
extern const ControlTable *const control_tables[];

#endif
