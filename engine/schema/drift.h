/* How a member's source table has moved away from what the member was made to fit. Nothing is written. */
#ifndef DPR_ENGINE_SCHEMA_DRIFT_H
#define DPR_ENGINE_SCHEMA_DRIFT_H

#include "engine/capture/lineage.h"
#include "engine/member/plan.h"

/* One source column that the member carries, or is to. */
typedef struct Shift {
    const char *was;      /* its name at the source; NULL where it is new */
    const Column *from;   /* as it is there now; NULL where it is gone */
    const char *old_name; /* the target's column that holds its values; NULL where it is new */
    const char *name;     /* the one that is to hold them */
    const char *cast;
    bool is_key;
} Shift;

typedef struct Drift {
    const Subscription *subscription;
    Arena *arena;
    MemberRows rows;
    Source source;
    Lineage earlier; /* empty where the member has none */
    Lineage now;
    const char *label; /* of the target table */
    Table *to;         /* NULL where that is missing */
    struct {
        Shift *items;
        size_t count;
    } shifts;
    TextList renames; /* the rules of --rename that its table is under */
    TextList news;    /* for the user */
} Drift;

/* With no source, and no shifts yet. */
MUST_CHECK bool drift_start(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                            Drift *drift, Error *error);
/* Gives a shift to each of the member's plain columns. Fails as ERROR_BUSY where the table was altered again.
 */
MUST_CHECK bool drift_find(Drift *drift, Origin origin, Error *error);
MUST_CHECK bool drift_describe_target(Drift *drift, Error *error);

/* By its name as a mapping would match it; or NULL. */
Column *drift_target_column(const Drift *drift, const Table *table, const char *name);
/* The target's name for a source column, where dpr chooses it. */
const char *drift_spell(const Drift *drift, const char *name);
/* What a source column of the earlier lineage is called now; NULL where it is gone. */
const char *drift_new_name(const Drift *drift, const char *was);
bool drift_carries(const Drift *drift, const Column *from);
bool shift_is_renamed(const Shift *shift);
/* Whether the target's table is dpr's to alter. */
bool drift_may_alter(const Drift *drift);
void drift_tell(Drift *drift, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
