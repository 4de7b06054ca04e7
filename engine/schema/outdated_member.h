/* A member whose columns, or rows, someone has chosen is never changed by dpr. It gets the command that
 * would. */
#ifndef DPR_ENGINE_SCHEMA_OUTDATED_MEMBER_H
#define DPR_ENGINE_SCHEMA_OUTDATED_MEMBER_H

#include "engine/schema/schema_diff.h"

/* Fails with MSG_MEMBER_OUTDATED where it names a column that was renamed or dropped. Warns of a wider type.
 */
MUST_CHECK bool outdated_check_member(SchemaDiff *diff, Error *error);
/* The SQL with the source's new names. NULL where it names a column that is gone. */
const char *outdated_rename_in(const SchemaDiff *diff, const char *sql);
/* For 'dpr member alter': lets the target do without the columns that the source has lost, and `rows` leave
 * out. */
MUST_CHECK bool outdated_retire_columns(const Subscription *subscription, const MemberRows *old,
                                        const MemberRows *rows, const SourceTable *source, Error *error);

#endif
