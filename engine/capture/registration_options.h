/* The options of a registration: whether they suit a table, and how the control tables store them. */
#ifndef DPR_ENGINE_CAPTURE_REGISTRATION_OPTIONS_H
#define DPR_ENGINE_CAPTURE_REGISTRATION_OPTIONS_H

#include "catalog/source.h"
#include "dialects/changes.h"

/*
 * With all fields zero except `added_by`, every column of a user table is captured. Names are as the server
 * spells them.
 */
typedef struct RegistrationOptions {
    Structure structure; /* 0 for a user table. A CCD gets no triggers. */
    bool uncondensed;
    bool incomplete;
    bool refresh_only; /* CAPCOL(*NONE) */
    TextList columns;  /* empty for all */
    bool record_numbers;
    const char *before_prefix; /* NULL for IMAGE(*AFTER) */
    bool update_as_pair;
    bool changes_only;
    Name changes;         /* either part may be NULL, and is then chosen */
    TextList key_columns; /* of a CCD */
    const char *fed_by;
    bool disable_refresh;
    bool for_histories; /* a new registration will have members other than plain copies */
    ConflictLevel conflict;
    const char *description;
    AddedBy added_by;
} RegistrationOptions;

/* A registration's two rows. */
typedef struct RegistrationRows {
    Registration registration;
    RegistrationExt extension;
} RegistrationRows;

/* How a table with these options is captured. */
CaptureKind options_capture(const RegistrationOptions *options, const Table *table);
/* Whether the change table gets a row for every change of the table, which a view state. */
bool options_capture_all_changes(const RegistrationOptions *options);
/* Why triggers would miss some of the table's changes; NULL where they would not. */
const char *options_find_obstacle(const Session *source, const Table *table);
/* Asks the server for the obstacles that the table's description does not show. */
MUST_CHECK bool options_check_server(Session *source, const Table *table, Error *error);

/* The checks that need no server. */
MUST_CHECK bool options_check_alone(const RegistrationOptions *options, Error *error);
/* All the checks that need no control table, except those of a view's tables. */
MUST_CHECK bool options_check(const Session *source, const Table *table, const RegistrationOptions *options,
                              Error *error);

RegistrationRows options_blank_rows(const Name *table);
/* Stores the options in the rows. Leaves their positions, change table name and internal CCD as they are. */
void options_write(const Session *source, const Table *table, const RegistrationOptions *options,
                   Arena *arena, RegistrationRows *rows);
/* `extension` may be NULL, where someone has deleted that row. */
RegistrationOptions options_read(const Registration *registration, const RegistrationExt *extension,
                                 Arena *arena);

/* ---- What a registration offers to members ---- */

/*
 * The captured columns that the table still has, in the table's order, and then the record number where the
 * engine's own is captured. A source without triggers offers its columns under their own names, and `before`
 * is NULL.
 */
CapturedColumns registration_columns(const Session *source, const Table *table,
                                     const Registration *registration, const RegistrationExt *extension,
                                     Arena *arena);
/* Every table that a registered view reads, through other views too. Each is registered with triggers. */
NameList registration_base_tables(const RegistrationExt *extension, Arena *arena);
/* Finds one of IBM's metadata columns, in any letter case; NULL where the table lacks it. */
const Column *overhead_find_column(const Table *table, const char *name);

/* ---- The lists of names in IBMSNAP_REG_EXT. NULL is the empty list. ---- */
const char *name_list_pack(const Session *source, const TextList *names, Arena *arena);
TextList name_list_unpack(const char *packed, Arena *arena);
const char *table_list_pack(const Session *source, const NameList *tables, Arena *arena);

/* The parts of the change table's name that the user has chosen, with CDLIB and CDNAME. The others are NULL.
 */
Name options_chosen_change_table(const Session *source, const Registration *registration, Arena *arena);

#endif
