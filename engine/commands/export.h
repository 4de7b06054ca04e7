/*
 * dpr export: reads a control server's sets, with their members and registrations, and orders them as the
 * steps that would create them again. cli/commands/export.c prints the steps as a script.
 */
#ifndef DPR_ENGINE_COMMANDS_EXPORT_H
#define DPR_ENGINE_COMMANDS_EXPORT_H

#include "catalog/schedule.h"
#include "engine/capture/registration_options.h"
#include "engine/mapping/member_plan.h"
#include "engine/setup/table_rules.h"

/* A server under one of its names. */
typedef struct ExportedServer {
    const char *name;  /* the name in the control tables */
    const char *label; /* the name to type; it holds no password */
    const char *role;  /* its first role: CONTROL, SOURCE or TARGET */
    const char *id;
    Session *session;
    int64_t retention_minutes; /* NO_NUMBER for the default */
    bool has_row_units;
} ExportedServer;

typedef struct ExportedSource {
    const ExportedServer *server;
    const Registration *registration;
    const RegistrationExt *extension; /* or NULL */
    RegistrationOptions options;      /* `changes` has only what the user has chosen */
    bool is_implied;                  /* adding one of the members creates it */
    bool is_done;
} ExportedSource;

typedef struct ExportedSet {
    SetRow row;
    SetStatements statements;
    TableRules table_rules; /* only the rules that also match future tables or columns */
    const ExportedServer *source;
    const ExportedServer *target;
    bool is_implied; /* 'dpr replicate' creates it */
    bool is_done;
} ExportedSet;

typedef struct ExportedMember {
    MemberRows rows; /* without its tag */
    Tag tag;
    ExportedSet *set;
    const Table *table;         /* its source table; NULL if that is gone */
    ExportedSource *source;     /* NULL where its table is no longer registered */
    ExportedSource *registered; /* its target's registration; or NULL */
    bool has_all_columns;       /* it has the columns that *ALL would give it now */
    bool is_internal;
    bool registers_target; /* ADDREG */
    bool by_replicate;
    bool is_altered; /* 'dpr member alter' has changed it since 'dpr replicate' */
    /* These are used while the steps are put in order. */
    bool is_tried;
    bool is_grouped;
    bool is_done;
} ExportedMember;

typedef struct ExportedMembers {
    ExportedMember **items;
    size_t count;
} ExportedMembers;

typedef enum ExportStepKind {
    STEP_SOURCE,   /* adds the registration, or alters an implied one that differs */
    STEP_SET,      /* the same for a set */
    STEP_MEMBER,   /* adds the member, or alters one that has `is_altered` */
    STEP_REPLICATE /* adds several members with one 'dpr replicate' */
} ExportStepKind;

typedef struct ExportStep {
    ExportStepKind kind;
    const ExportedSource *source;
    const ExportedSet *set;
    ExportedMembers members;
} ExportStep;

typedef struct ExportPlan {
    struct {
        ExportedServer **items; /* the control server is the first */
        size_t count;
    } servers;
    struct {
        ExportedSource **items;
        size_t count;
    } sources;
    struct {
        ExportedSet **items;
        size_t count;
    } sets;
    ExportedMembers members;
    struct {
        ExportStep *items;
        size_t count;
    } steps;
} ExportPlan;

/*
 * Reads the sets of one qualifier, or all sets if that is NULL. It leaves out registrations that only other
 * sets read. It writes nothing, and fails if a server cannot be reached.
 */
MUST_CHECK bool export_read(Context *ctx, const char *control, const char *qualifier, ExportPlan *export,
                            Error *error);
/* Returns the source columns to give 'dpr replicate' for this member. An empty list means all columns. */
TextList export_member_columns(const ExportedMember *member, Arena *arena);

#endif
