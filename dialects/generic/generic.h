/*
 * The generic dialect's internal interface. The dialect serves any ODBC driver, from what the driver reports
 * of its database. Its SQL uses no LIMIT, no VALUES list, no AS before a table's alias and no upsert.
 */
#ifndef DPR_DIALECTS_GENERIC_GENERIC_H
#define DPR_DIALECTS_GENERIC_GENERIC_H

#include "dialects/session.h"
#include "drivers/odbc/metadata.h"

/* How values must be selected so that the driver changes none. */
typedef enum ReadMethod {
    READ_PLAIN,           /* as they are, once a trial has shown that floats stay exact */
    READ_WITH_CASTS,      /* dates and times as the server's own text */
    READ_AS_MYSQL,        /* as bytes, through the expressions of the MariaDB dialect */
    READ_BY_STORAGE_CLASS /* each with its storage class, which its column's type does not tell */
} ReadMethod;

/* quirks.c: what dpr knows of a product and cannot ask through ODBC. Any field may be unset. */
typedef struct Quirks {
    const char *prefix; /* of the product's name, as SQL_DBMS_NAME gives it */
    const char *settings[6];
    const char *schema_query;   /* gives the default schema */
    const char *system_schemas; /* each with a blank before and after it */
    Savepoints savepoints;
    const char *snapshot_query; /* gives 1 where this database allows a snapshot */
    const char *long_text;      /* the type to use instead of the driver's first choice */
    const char *long_bytes;
    const char *table_options; /* of a new table, where the server's defaults could lose or refuse rows */
    const char *timestamp;     /* a type with microseconds, where the driver lists none */
    /* Corrects what the driver has said of the columns, from the server's own catalog. */
    bool (*correct_columns)(Session *session, Table *table, Arena *arena, Error *error);
    /* As in SchemaOps. */
    bool (*describe_for_copy)(Session *session, Session *target, Table *table, Arena *arena, Error *error);
    const char *primary_key_query; /* gives the key's columns in order; %L is the table's name */
    Isolation snapshot;
    ReadMethod read_method;
    bool long_text_compares;
    bool arrays;                 /* parameter arrays work, which some drivers claim wrongly */
    bool ddl_commits;            /* DDL commits, although the driver says otherwise */
    bool indexes_in_tables;      /* an index belongs to its table, so DROP INDEX names both */
    bool exact_text;             /* two texts are equal only where their bytes are */
    bool national_literals;      /* a literal beyond ASCII needs an N before it */
    bool coarse_datetime;        /* DATETIME counts in 300ths of a second, and SMALLDATETIME in minutes */
    bool has_identity_insert;    /* an identity takes values only after SET IDENTITY_INSERT */
    bool mysql_defaults;         /* a default time needs a precision, and a default long text parentheses */
    bool joins_equal_types_only; /* as in SchemaOps */
    bool clock_is_utc;           /* CURRENT_TIMESTAMP is not wall-clock time */
    bool decimal_floats;         /* FLOAT is a decimal type */
} Quirks;

const Quirks *generic_quirks(const char *name);
void generic_classify(Error *error);

/* The DDL work that the end of the open transaction must do, on an engine where DDL commits. */
typedef struct PendingDdl {
    Arena arena;
    TextList created;      /* new tables, quoted, to drop after a rollback */
    TextList after_commit; /* statements to run after the commit */
    Session *ddl_session;
} PendingDdl;

/* Each session has its own copy of the Dialect, filled in with its server's capabilities. */
typedef struct GenericDialect {
    Dialect dialect;
    SchemaOps schema;
    PendingDdl pending;
    const Quirks *quirks;
    SqlFormats formats;
    DriverInfo driver_info;
    DriverTypes types;
    bool has_snapshot;
    bool warned;
    bool rounds_doubles; /* the driver rounds them when it reads */
    bool rounds_singles;
} GenericDialect;

static inline GenericDialect *generic_of(const Session *session)
{
    return (GenericDialect *)session->dialect;
}

/* ---- dialect.c ---- */

/* Warns, once for each session, if the server offers no snapshot to read from. */
void generic_warn_if_no_snapshot(const Session *session);
bool generic_check_writable(const Session *session, Error *error);

/* ---- types.c ---- */

typedef enum GenericTrait {
    TRAIT_NO_EMPTY = 1, /* an empty value would be stored as NULL */
    TRAIT_TICKS = 2,
    TRAIT_MINUTES = 4,
    TRAIT_LONG = 8,     /* a long type, which cannot be compared or indexed */
    TRAIT_FLOATING = 16 /* a decimal is stored as a float, unless it is an integer */
} GenericTrait;
void generic_read_type(const Session *session, const DriverType *type, Column *column, Arena *arena);
void generic_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
/* For a column that must be compared or indexed: text or bytes of at most this length, or the server's most.
 */
void generic_declare_short(const Session *session, Column *column, int64_t length, Arena *arena);
const char *generic_fit(const Column *column, const Type *from, Value *value, Arena *arena);

/* ---- describe.c ---- */

bool generic_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool generic_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);
bool generic_exists(Session *session, const Name *name, bool *exists, Error *error);
/* Two texts that change with the table's columns and with its keys. NULL if there is no such table. */
bool generic_definition_texts(Session *session, const Name *name, Arena *arena, const char **columns,
                              const char **keys, Error *error);

bool generic_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                TextList *objects, Error *error);

/* ---- mysql.c ---- */

bool generic_correct_mysql_columns(Session *session, Table *table, Arena *arena, Error *error);
/* Reads the defaults exactly, and lists the attributes of columns and indexes that ODBC does not report. */
bool generic_describe_mysql_for_copy(Session *session, Session *target, Table *table, Arena *arena,
                                     Error *error);

/* ---- defaults.c ---- */

void generic_read_default(const char *sql, Column *column, Arena *arena);
/* The column's default as portable SQL; NULL if there is none. */
const char *generic_default_sql(const Session *session, const Column *column, Arena *arena);

/* ---- rows.c ---- */

/* Whether = is sure to find a value of the column. */
bool generic_is_searchable(const Column *column);

extern const SessionOps generic_committing_ddl;
extern const SchemaOps generic_schema;
extern const RowOps generic_rows;
extern const CaptureOps generic_capture;
extern const Codec generic_codec;

#endif
