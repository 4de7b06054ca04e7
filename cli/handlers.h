/* What runs each command. A handler turns arguments into a request for engine/, and prints what comes back.
 */
#ifndef DPR_CLI_HANDLERS_H
#define DPR_CLI_HANDLERS_H

#include "cli/arguments.h"
#include "cli/terminal.h"
#include "engine/load/table_selection.h"
#include "engine/setup/replica.h"
#include "engine/setup/set.h"
#include "engine/summary.h"

struct Invocation {
    const Arguments *arguments;
    Terminal *terminal;
    Context *ctx;
    bool found; /* set by a command that ran to its end and found something */
};

/* replicate.c */
Handler run_replicate, run_unreplicate, run_cutover, run_unfence;
Check check_replicate;

/* choice.c */
Choice chosen_tables(const Arguments *arguments);
/* Fails for options that do not go together. */
MUST_CHECK bool check_choice(const Choice *choice, Error *error);

/* summary.c: a command that failed may still have committed something, and says so. Frees the summary;
 * returns `ok`. */
bool close_with(Invocation *call, Summary *summary, bool ok);

/* logging.c */
/* Where and how the options ask for it. If the command `follows`, a signal is now the way in which it ends
 * well. */
MUST_CHECK bool start_logging(const Invocation *call, bool follows, Error *error);
/* The same, where the terminal's journal has its file already. */
void begin_logging(const Invocation *call, bool follows);
bool logs_cycles(const Invocation *call);
/* A notice for each parameter that was given and has no effect. */
void note_ignored(const Invocation *call);

/* service.c */
Handler run_apply, run_stop, run_capture, run_stop_capture;
/* In upper case, with the login name for *USER or no value; NULL for any other special value. */
MUST_CHECK bool asked_qualifier(const Arguments *arguments, const char **qualifier, Error *error);

/* authority.c */
Handler run_grant, run_revoke;

/* register.c */
Handler run_init, run_uninit, run_register_add, run_register_alter, run_register_remove;
Check check_register_add;
ConflictLevel asked_level(const Arguments *arguments);
UnitChoice asked_units(const Arguments *arguments);

/* sets.c */
Handler run_set_add, run_set_alter, run_set_remove, run_set_activate, run_set_deactivate, run_set_refresh;
Handler run_member_add, run_member_alter, run_member_remove, run_load_begin, run_load_end;
Handler run_set_skip, run_subscriber_remove;
Check check_set_add, check_set_alter, check_member_add;
SetName named_set(const Arguments *arguments);
/* 0 where the parameter has no value. */
Structure asked_structure(const Arguments *arguments, ParameterId id);
/* The other way round; NULL for a code that means nothing. */
const char *structure_special(Structure structure);
/* A RESOLVE_ code, or NULL. */
ResolvePolicy asked_resolution(const Arguments *arguments);
/* A TARGET_TRIGGERS_ code, or NULL where the option is not given. */
TriggerMode asked_target_triggers(const Arguments *arguments);

/* lists.c */
Handler run_register_list, run_set_list, run_member_list, run_subscriber_list;

/* statements.c */
Handler run_statement_add, run_statement_remove, run_statement_list;
Check check_statement_add;
/* As --when and 'dpr statement add' take them. */
const char *statement_place(const SetStatement *statement);
const char *statement_as_typed(const SetStatement *statement, Arena *arena);

/* run.c and export.c */
Handler run_script, run_export;

/* help.c */
Handler run_help;

/* doctor.c, explain.c */
Handler run_doctor, run_explain;

/* monitor/monitor.c */
Handler run_monitor;

/* Each in the file of its name. */
Handler run_copy, run_verify, run_status, run_conflicts, run_sql;
Check check_copy;

#endif
