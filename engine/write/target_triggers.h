/*
 * Decides which of the target's own triggers fire when dpr writes, and checks that those which fire change no
 * replicated value.
 *
 * By default a trigger is skipped if the source table has one with the same definition, because the rows
 * arrive with its work done. The others fire, and the tables that they can change are checked (see
 * trigger_check.h).
 */
#ifndef DPR_ENGINE_WRITE_TARGET_TRIGGERS_H
#define DPR_ENGINE_WRITE_TARGET_TRIGGERS_H

#include "engine/write/write_set.h"

/* Alters the triggers that are to be skipped, on an engine that needs that. The mappings must be bound. Call
 * it before the target's transaction uses their tables. */
MUST_CHECK bool target_triggers_prepare(Session *target, Mappings mappings, TriggerMode mode, Error *error);
/* Fails if the login lacks a right that target_triggers_prepare() would need for any trigger of these tables.
 * It changes nothing. */
MUST_CHECK bool target_triggers_check_rights(Session *target, const NameList *tables, Error *error);
/* Undoes target_triggers_prepare(). Call it before a transaction uses the tables. */
MUST_CHECK bool target_triggers_restore(Session *target, const NameList *tables, Error *error);

/* The same at the end of a command whose result is `ok`. If the command has failed, its error is kept. */
MUST_CHECK bool target_triggers_restore_after(Session *target, Mappings mappings, bool ok, Error *error);

typedef bool WriteFunction(WriteSet *write_set, Error *error);
/* Defers constraints and calls `write`. After a failure the caller must roll back. */
MUST_CHECK bool target_triggers_write(WriteSet *write_set, WriteFunction *write, Error *error);

#endif
