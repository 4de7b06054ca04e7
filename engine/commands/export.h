/* All that a control server's sets consist of, read back from their servers, as the steps that would make it
 * again. */
#ifndef DPR_ENGINE_COMMANDS_EXPORT_H
#define DPR_ENGINE_COMMANDS_EXPORT_H

#include "catalog/schedule.h"
#include "engine/capture/registration.h"
#include "engine/mapping/member_plan.h"
#include "engine/setup/table_rules.h"

/* A server under one of its names. */
typedef struct DeployedServer {
    const char *name;  /* as it is stored */
    const char *label; /* as it is typed; it holds no password */
    const char *role;  /* the first that it has: CONTROL, SOURCE or TARGET */
    const char *id;
    Session *session;
    int64_t retention_minutes; /* NO_NUMBER for the default */
    bool has_row_units;
} DeployedServer;

typedef struct DeployedSource {
    const DeployedServer *server;
    const Registration *registration;
    const RegistrationExt *extension; /* or NULL */
    RegistrationOptions options;      /* `changes` has only what the user has chosen */
    bool is_implied;                  /* a member brings it along */
    bool is_done;
} DeployedSource;

typedef struct DeployedSet {
    SetRow row;
    SetStatements statements;
    TableRules table_rules; /* only the table rules that say more than its members do */
    const DeployedServer *source;
    const DeployedServer *target;
    bool is_implied; /* 'dpr replicate' brings it along */
    bool is_done;
} DeployedSet;

typedef struct DeployedMember {
    MemberRows rows; /* without its tag */
    Tag tag;
    DeployedSet *set;
    const Table *table;         /* of its source; NULL where that is gone */
    DeployedSource *source;     /* NULL where its table is no longer registered */
    DeployedSource *registered; /* its target's registration; or NULL */
    bool has_all_columns;       /* those that *ALL would give it now */
    bool is_internal;
    bool registers_target; /* ADDREG */
    bool by_replicate;
    bool is_reshaped; /* since 'dpr replicate' made it */
    /* While the steps are put in order. */
    bool is_tried;
    bool is_gathered;
    bool is_done;
} DeployedMember;

typedef struct DeployedMembers {
    DeployedMember **items;
    size_t count;
} DeployedMembers;

typedef enum DeploymentStepKind {
    STEP_SOURCE,   /* adds it; or alters one that is implied, if it differs from that */
    STEP_SET,      /* likewise */
    STEP_MEMBER,   /* adds it; or alters one that is reshaped */
    STEP_REPLICATE /* members that one command can make */
} DeploymentStepKind;

typedef struct DeploymentStep {
    DeploymentStepKind kind;
    const DeployedSource *source;
    const DeployedSet *set;
    DeployedMembers members;
} DeploymentStep;

typedef struct Deployment {
    struct {
        DeployedServer **items; /* the control server is the first */
        size_t count;
    } servers;
    struct {
        DeployedSource **items;
        size_t count;
    } sources;
    struct {
        DeployedSet **items;
        size_t count;
    } sets;
    DeployedMembers members;
    struct {
        DeploymentStep *items;
        size_t count;
    } steps;
} Deployment;

/*
 * Of one qualifier, or of all where that is NULL. Registrations that only other sets read are left out. It
 * writes nothing, and fails where a server cannot be reached.
 */
MUST_CHECK bool deployment_read(Context *ctx, const char *control, const char *qualifier,
                                Deployment *deployment, Error *error);

/* deployment_trace.c: says of each member, set and source how it came to be. */
MUST_CHECK bool deployment_trace(const Deployment *deployment, Arena *arena, Error *error);
/* deployment_order.c: fills in the steps, each after those that it needs. */
void deployment_order(Deployment *deployment, Arena *arena);
/* The source columns that 'dpr replicate' is to be given; none for all. */
TextList deployed_columns(const DeployedMember *member, Arena *arena);

#endif
