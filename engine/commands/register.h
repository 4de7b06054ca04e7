/*
 * dpr register add, alter and remove (ADDDPRREG and RMVDPRREG). Names are as the user typed them, and a NULL
 * server is *LOCAL.
 */
#ifndef DPR_ENGINE_COMMANDS_REGISTER_H
#define DPR_ENGINE_COMMANDS_REGISTER_H

#include "engine/context.h"

/* A request with nothing but `table` captures every column of a user table. */
typedef struct RegisterRequest {
    const char *source;
    const char *table;
    Structure structure;        /* SRCTYPE; 0 for a user table */
    bool uncondensed;           /* CONDENSED(*NO) */
    bool aggregated;            /* CONDENSED(*AGGREGATE) */
    bool incomplete;            /* COMPLETE(*NO) */
    bool refresh_only;          /* CAPCOL(*NONE) */
    TextList columns;           /* CAPCOL; empty for all */
    bool record_numbers;        /* CAPRRN(*YES) */
    bool before_images;         /* IMAGE(*BOTH) */
    const char *prefix;         /* PREFIX; NULL for *DEFAULT, empty for *NULL */
    bool update_as_pair;        /* UPDDELINS(*YES) */
    bool changes_only;          /* GENCDROW(*REGCOLCHG) */
    const char *changes_schema; /* CDLIB; NULL for the default */
    const char *changes_table;  /* CDNAME; NULL for the default */
    bool disable_refresh;       /* REFRESH(*NO) */
    ConflictLevel conflict;
    const char *description; /* TEXT; NULL for none */
} RegisterRequest;

/* The parts of a request that 'dpr register alter' can change, as bits. */
typedef enum RegisterPart {
    REGISTER_REFRESH = 1 << 0,
    REGISTER_TEXT = 1 << 1,
    REGISTER_IMAGE = 1 << 2,
    REGISTER_PREFIX = 1 << 3,
    REGISTER_COLUMNS = 1 << 4, /* `columns` and `refresh_only` */
    REGISTER_RECORD_NUMBERS = 1 << 5,
    REGISTER_UPDATE_AS_PAIR = 1 << 6,
    REGISTER_CHANGES_ONLY = 1 << 7,
    REGISTER_CONFLICT = 1 << 8,
    REGISTER_ADDED = 1 << 9 /* the given columns are added to those that are captured */
} RegisterPart;

/* Makes those checks of register_command_add() that need no server. */
MUST_CHECK bool register_command_check(const RegisterRequest *request, Error *error);
MUST_CHECK bool register_command_add(Context *ctx, const RegisterRequest *request, Error *error);
/* Changes only the RegisterPart bits in `given`. */
MUST_CHECK bool register_command_alter(Context *ctx, const RegisterRequest *request, unsigned given,
                                       Error *error);
MUST_CHECK bool register_command_remove(Context *ctx, const char *server, const char *table, Error *error);

#endif
