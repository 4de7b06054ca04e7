/* What runs each command. A handler turns arguments into a request for engine/, and prints what comes back.
 */
#ifndef DPR_CLI_HANDLERS_H
#define DPR_CLI_HANDLERS_H

#include "cli/arguments.h"
#include "cli/terminal.h"
#include "engine/load/routes.h"

struct Invocation {
    const Arguments *arguments;
    Terminal *terminal;
    Workspace *workspace;
    bool found; /* set by a command that ran to its end and found something */
};

/* everyday.c */
Handler run_copy, run_replicate, run_unreplicate, run_apply;
Choice chosen_tables(const Arguments *arguments);
/* From now on a signal is the way in which the command ends well. */
void start_following(const Invocation *call);

/* register.c */
Handler run_init, run_register_add, run_register_alter, run_register_remove, run_capture;

/* admin.c */
Handler run_set_add, run_set_alter, run_set_remove, run_set_activate, run_set_deactivate, run_set_refresh;
Handler run_member_add, run_member_alter, run_member_remove, run_load_begin, run_load_end;
/* 0 where the parameter has no value. */
Structure asked_structure(const Arguments *arguments, ParameterId id);

/* lists.c */
Handler run_register_list, run_set_list, run_member_list;

/* help.c */
Handler run_help, run_explain;

/* Each in the file of its name. */
Handler run_verify, run_status, run_sql;

#endif
