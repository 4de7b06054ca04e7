/* dpr export: puts the steps of a deployment into the words of a CL script. */
#ifndef DPR_CLI_EXPORT_H
#define DPR_CLI_EXPORT_H

#include "cli/script/cl_writer.h"
#include "engine/commands/export.h"

typedef struct Export {
    const Deployment *deployment;
    ClWriter *writer;
    Arena *arena;
    TextList servers; /* as the script spells each of the deployment's */
} Export;

void export_put_server(const Export *export, ParameterId id, const DeployedServer *server);
void export_put_control(const Export *export);
/* In double quotes, unless the server would make just that of it anyway. */
const char *export_name(const DeployedServer *server, const char *name, Arena *arena);
TextList export_names(const DeployedServer *server, const TextList *names, Arena *arena);
/* Without the default schema, which may be another where the script is run. */
const char *export_table(const DeployedServer *server, const Name *table, Arena *arena);
bool export_is_at_home(const DeployedServer *server, const Name *table);
const char *export_level(ConflictLevel level);
void export_put_set(const Export *export, const DeployedSet *set);

/* export_members.c */
void export_member(const Export *export, const DeployedMember *member);
void export_replication(const Export *export, const DeployedMembers *members);
void export_table_rule(const Export *export, const DeployedSet *set, const TableRule *table_rule);

#endif
