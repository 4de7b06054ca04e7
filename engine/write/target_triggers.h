/*
 * Decides which of the target's own triggers fire for a write set's writes, and sees that those which do
 * change no replicated value.
 *
 * By default a trigger is skipped where the source's table has one with the same definition, for the rows
 * arrive with its work done. The others fire, and the tables that they can change are checked.
 */
#ifndef DPR_ENGINE_WRITE_TARGET_TRIGGERS_H
#define DPR_ENGINE_WRITE_TARGET_TRIGGERS_H

#include "engine/write/write_set.h"

/*
 * Gets these bound table writes' triggers ready to be skipped, where the engine must alter them for that.
 * Call it before the target's transaction uses their tables.
 */
MUST_CHECK bool target_triggers_prepare(Session *target, Mappings mappings, TriggerMode mode, Error *error);
/* Fails where that would, for all triggers of these tables, for want of a right. Changes none of them. */
MUST_CHECK bool target_triggers_check_rights(Session *target, const NameList *tables, Error *error);
/* Gives the triggers of these tables their own definitions back. Likewise before a transaction uses them. */
MUST_CHECK bool target_triggers_restore(Session *target, const NameList *tables, Error *error);

/* The same for a command that has ended with `ok` and `error`, which stands if it is one. */
MUST_CHECK bool target_triggers_restore_after(Session *target, Mappings mappings, bool ok, Error *error);

typedef bool WriteFunction(WriteSet *write_set, Error *error);
/* Defers constraints and calls `write`. After a failure the caller must roll back. */
MUST_CHECK bool target_triggers_write(WriteSet *write_set, WriteFunction *write, Error *error);

#endif
