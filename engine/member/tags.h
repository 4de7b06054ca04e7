/* Members' tags in the control tables, and which slices of a target table are taken. */
#ifndef DPR_ENGINE_MEMBER_TAGS_H
#define DPR_ENGINE_MEMBER_TAGS_H

#include "engine/load/mapping.h"
#include "engine/subscription.h"

/* The COL_TYPE of a tag, whose EXPRESSION is the value itself and never SQL. */
#define COLUMN_TAG "T"

/* The first among these rows, or none. */
Tag tags_find(const MemberColumns *columns);
MemberColumns tags_leave_out(const MemberColumns *columns, Arena *arena);

/* The tags of all sets on the control server that write to the database with this identity. */
MUST_CHECK bool tags_read(Session *control, const char *target_id, Arena *arena, MemberColumns *tags,
                          Error *error);
Tag tags_of_set(const MemberColumns *tags, const SetRow *set);
/* Fails where the mapping would reach rows that belong to one of these tags. */
MUST_CHECK bool tags_check_free(const MemberColumns *tags, const Mapping *mapping, Arena *arena,
                                Error *error);

#endif
