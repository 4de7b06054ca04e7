/*
 * Members whose columns the user has chosen. dpr never changes one by itself. When the source's columns
 * change, it stops the set, and prints the 'dpr member alter' command that would update the member.
 */
#ifndef DPR_ENGINE_SCHEMA_OUTDATED_MEMBER_H
#define DPR_ENGINE_SCHEMA_OUTDATED_MEMBER_H

#include "engine/schema/schema_diff.h"

/*
 * Fails with MSG_MEMBER_OUTDATED if the member names a column that was renamed or dropped. Warns if a source
 * column has become wider than the target's.
 */
MUST_CHECK bool outdated_member_check(SchemaDiff *diff, Error *error);
/* Returns the SQL with the source's new column names, or NULL if it names a dropped column. */
const char *outdated_member_rewrite_sql(const SchemaDiff *diff, const char *sql);
/*
 * Relaxes the constraints on target columns that are no longer written, because the source has dropped them
 * and `rows` leave them out. 'dpr member alter' calls it.
 */
MUST_CHECK bool outdated_member_relax_target(const Subscription *subscription, const MemberRows *old,
                                             const MemberRows *rows, const SourceTable *source, Error *error);

#endif
