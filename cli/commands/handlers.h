/* The command handlers. Each turns arguments into a request for engine/, and prints the result. */
#ifndef DPR_CLI_COMMANDS_HANDLERS_H
#define DPR_CLI_COMMANDS_HANDLERS_H

#include "cli/args/arguments.h"
#include "cli/output/terminal.h"
#include "engine/load/table_selection.h"
#include "engine/setup/replica.h"
#include "engine/setup/set.h"
#include "engine/summary.h"
#include "engine/verify/verify.h"

typedef struct Invocation {
    const Arguments *arguments;
    Terminal *terminal;
    Context *ctx;
    bool found; /* the command succeeded and found something, such as differences: exit status 3 */
} Invocation;

typedef bool Handler(Invocation *call, Error *error);

/* These call the handler and the check that commands.def names for the command. */
MUST_CHECK bool command_run(Invocation *call, Error *error);
MUST_CHECK bool command_check(const Arguments *arguments, Error *error);

/* Prints what was committed, even after a failure. Frees the summary, and returns `ok`. */
bool finish_with_summary(Invocation *call, Summary *summary, bool ok);
/* Prints a notice for each parameter that was given and has no effect. */
void note_ignored(const Invocation *call);

TableSelection chosen_tables(const Arguments *arguments);
/* Fails for options that do not go together. */
MUST_CHECK bool check_choice(const TableSelection *table_selection, Error *error);
/* The value of --target-triggers, if it is given. */
TriggerMode requested_target_triggers(const Arguments *arguments);

/* replicate.c */
Handler run_replicate, run_unreplicate, run_cutover, run_unfence;
Check check_replicate;

/* service.c */
Handler run_apply, run_stop, run_capture, run_stop_capture;
/* In upper case, with the login name for *USER or no value; NULL for any other special value. */
MUST_CHECK bool requested_qualifier(const Arguments *arguments, const char **qualifier, Error *error);

/* register.c */
Handler run_init, run_uninit, run_register_add, run_register_alter, run_register_remove;
Check check_register_add;
ConflictLevel requested_level(const Arguments *arguments);
UnitChoice requested_units(const Arguments *arguments);

/* set.c */
Handler run_set_add, run_set_alter, run_set_remove, run_set_activate, run_set_deactivate, run_set_refresh;
Handler run_member_add, run_member_alter, run_member_remove, run_load_begin, run_load_end;
Handler run_set_skip, run_subscriber_remove, run_statement_add, run_statement_remove, run_statement_list;
Check check_set_add, check_set_alter, check_member_add, check_statement_add;
SetName named_set(const Arguments *arguments);
/* 0 if the parameter has no value. */
Structure requested_structure(const Arguments *arguments, ParameterId id);
/* The special value for a structure, such as *CCD. NULL for an unknown one. */
const char *structure_special(Structure structure);
/* The value of --resolve, if it is given. */
ResolvePolicy requested_resolution(const Arguments *arguments);
/* A statement's time and text, as 'dpr statement add' takes them. */
const char *statement_place(const SetStatement *statement);
const char *statement_as_typed(const SetStatement *statement, Arena *arena);

/* verify.c */
/* Fails unless the command has either two servers or --qual, each with its own options. */
MUST_CHECK bool check_tables_or_sets(const Arguments *arguments, Error *error);
SetChoice chosen_sets(const Arguments *arguments);

/* list.c */
Handler run_register_list, run_set_list, run_member_list, run_subscriber_list;

/* grant.c */
Handler run_grant, run_revoke;

/* run.c */
Handler run_script;

/* ../monitor/monitor.c */
Handler run_monitor;

/* Each is in the file of its name. */
Handler run_copy, run_verify, run_diff, run_status, run_conflicts, run_sql, run_export, run_help, run_doctor,
    run_explain;
Check check_copy;

#endif
