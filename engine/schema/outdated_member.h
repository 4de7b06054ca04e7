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
/* Whether dpr changes the types of the target's columns itself. Otherwise the check above warns. */
bool outdated_member_may_retype(const SchemaDiff *diff);

/* ---- Members that were added with COLUMN(*ALL), and whose source has had new columns since ---- */

typedef struct LackingMember {
    const char *text;    /* as in "the member orders lacks its source's column note"; NULL if it lacks none */
    const char *command; /* that adds the columns */
} LackingMember;

typedef struct LackingMembers {
    LackingMember *items;
    size_t count;
} LackingMembers;

/* Where the choice was not recorded, a member that has every column of its lineage counts as such a one. */
bool outdated_member_wants_all(const SetRow *set, const MemberRows *rows, Arena *arena);
/* Records that choice if it is not recorded yet. Call it before the member's lineage is replaced. */
MUST_CHECK bool outdated_member_record_choice(SchemaDiff *diff, Error *error);
/* `warned` keeps a warning from being repeated. */
void outdated_member_warn(const Subscription *subscription, const MemberRows *rows, const SourceTable *source,
                          Arena *arena, TextList *warned);
/* Describes the sources of such members. `control` is the control server's label. */
MUST_CHECK bool outdated_members_find(Session *source, const SetRow *set, const char *control,
                                      const Members *members, const MemberColumns *columns, Arena *arena,
                                      LackingMembers *lacking, Error *error);
/* As outdated_member_warn(), for a whole set whose source is open. */
MUST_CHECK bool outdated_members_warn(const Subscription *subscription, Error *error);

#endif
