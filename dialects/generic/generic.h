/*
 * What the files of the generic dialect share. It serves any ODBC driver, from what the driver says of its
 * database, in SQL that has no LIMIT, no list of VALUES, no AS before a table's alias and no upsert.
 */
#ifndef DPR_DIALECTS_GENERIC_GENERIC_H
#define DPR_DIALECTS_GENERIC_GENERIC_H

#include "dialects/session.h"
#include "drivers/odbc/metadata.h"

/* How values must be selected so that the driver changes none. */
typedef enum Reading {
    READING_PLAIN,   /* as they are, once a trial has shown that floats stay exact */
    READING_CASTS,   /* dates and times as the server's own text */
    READING_MYSQL,   /* as bytes, through the expressions of the MariaDB dialect */
    READING_BY_CLASS /* each with its storage class, which its column's type does not tell */
} Reading;

/* products.c: what ODBC has no question for. Any part may be missing. */
typedef struct Quirks {
    const char *prefix; /* of its name for itself */
    const char *settings[6];
    const char *schema_query;   /* gives the default schema */
    const char *system_schemas; /* with a blank on each side of each */
    Savepoints savepoints;
    const char *snapshot_query; /* gives 1 where this database allows a snapshot */
    const char *long_text;      /* in the place of the driver's first choice */
    const char *long_bytes;
    const char *table_options; /* of a new table, where the server's defaults could lose or refuse rows */
    const char *timestamp;     /* one that keeps microseconds, where the driver lists none */
    /* Corrects what the driver has said of the columns, from the server's own catalog. */
    bool (*correct_columns)(Session *session, Table *table, Arena *arena, Error *error);
    /* As in SchemaOps. */
    bool (*describe_for_copy)(Session *session, Session *target, Table *table, Arena *arena, Error *error);
    const char *primary_key_query; /* gives its columns in order; the table's name is its %L */
    Isolation snapshot;
    Reading reading;
    bool long_text_compares;
    bool arrays;            /* of parameters are read rightly, which not every driver does that claims so */
    bool ddl_commits;       /* though its driver denies it */
    bool indexes_in_tables; /* so DROP INDEX names the table */
    bool exact_text;        /* two texts are equal only where their bytes are */
    bool national_literals; /* a literal beyond ASCII needs an N before it */
    bool coarse_datetime;   /* DATETIME counts in 300ths of a second, and SMALLDATETIME in minutes */
    bool guards_identity;   /* an identity takes values only after SET IDENTITY_INSERT */
    bool mysql_defaults;    /* a clock needs digits, and a long text parentheses */
    bool joins_equal_types_only; /* as in SchemaOps */
    bool clock_is_utc;           /* CURRENT_TIMESTAMP is not wall-clock time */
    bool decimal_floats;         /* FLOAT is a decimal type */
} Quirks;

const Quirks *generic_quirks(const char *name);
void generic_classify(Error *error);

/* What the end of the open transaction must see to, where definitions commit. */
typedef struct Pending {
    Arena arena;
    TextList created; /* tables, as SQL */
    TextList later;   /* statements */
    Session *aside;
} Pending;

/* Each session has a Dialect of its own, which holds its server's facts. */
typedef struct Generic {
    Dialect dialect;
    SchemaOps schema;
    Pending pending;
    const Quirks *product;
    SqlFormats formats;
    DriverInfo facts;
    DriverTypes types;
    bool has_snapshot;
    bool warned;
    bool rounds_doubles; /* the driver does, as it reads them */
    bool rounds_singles;
} Generic;

static inline Generic *generic_of(const Session *session)
{
    return (Generic *)session->dialect;
}

/* dialect.c */
/* Says once that the tables are not read at one moment, where that is so. */
void generic_warn_of_reading(const Session *session);
bool generic_check_writable(const Session *session, Error *error);

/* types.c */
typedef enum Trait {
    TRAIT_NO_EMPTY = 1, /* an empty value would be stored as NULL */
    TRAIT_TICKS = 2,
    TRAIT_MINUTES = 4,
    TRAIT_LONG = 8,     /* it cannot be compared */
    TRAIT_FLOATING = 16 /* a decimal is stored as a float, unless it is an integer */
} Trait;
void generic_read_type(const Session *session, const DriverType *type, Column *column, Arena *arena);
void generic_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
/* For a column that must be compared or indexed: text or bytes of at most this length, or the server's most.
 */
void generic_declare_short(const Session *session, Column *column, int64_t length, Arena *arena);
const char *generic_fit(const Column *column, const Type *from, Value *value, Arena *arena);

/* describe.c */
bool generic_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool generic_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);
bool generic_exists(Session *session, const Name *name, bool *exists, Error *error);
/* Texts that change with the table's columns, and with its keys. NULL where there is no such table. */
bool generic_outline(Session *session, const Name *name, Arena *arena, const char **columns,
                     const char **keys, Error *error);

bool generic_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                TextList *objects, Error *error);

/* mysql.c */
bool generic_correct_mysql_columns(Session *session, Table *table, Arena *arena, Error *error);
/* Reads the defaults exactly, and lists the attributes of columns and indexes that ODBC does not report. */
bool generic_describe_mysql_for_copy(Session *session, Session *target, Table *table, Arena *arena,
                                     Error *error);

/* defaults.c */
void generic_read_default(const char *sql, Column *column, Arena *arena);
/* NULL where no portable SQL says it. */
const char *generic_spell_default(const Session *session, const Column *column, Arena *arena);

/* rows.c */

bool generic_insert(Session *session, const RowDesc *row_desc, const Rows *rows, Error *error);

/* removal.c */
/* Whether = is sure to find a value of the column. */
bool generic_is_searched(const Column *column);
bool generic_remove(Session *session, const RowDesc *row_desc, const Rows *rows, int64_t *removed,
                    Error *error);

extern const SessionOps generic_committing_ddl;
extern const SchemaOps generic_schema;
extern const RowOps generic_rows;
extern const CaptureOps generic_capture;
extern const Codec generic_codec;

#endif
