#include "engine/schema/replica_table.h"

#include "engine/capture/registration.h"
#include "engine/schema/renames.h"
#include "engine/schema/reshape.h"

bool replica_table_check(const Drift *drift, Error *error)
{
    Drift trial = *drift;
    Ddl asker = {.target = drift->subscription->target, .arena = drift->arena, .only_asks = true};
    trial.news = (TextList){0};
    if (!reshape_all(&trial, &asker, error))
        return false;
    if (asker.statements.count == 0)
        return true;
    for (size_t i = 0; i < drift->shifts.count; i++)
        if (!drift->shifts.items[i].was)
            drift_tell(&trial, "%s is new", drift->shifts.items[i].name);
        else if (!drift->shifts.items[i].from)
            drift_tell(&trial, "%s is gone", drift->shifts.items[i].was);
    error_set(error, MSG_REPLICA_OUTDATED,
              "the master's table %s was altered, and its replica must be too%s%s",
              drift->rows.member.source.name, trial.news.count > 0 ? ": " : "",
              texts_join(drift->arena, &trial.news, "; "));
    return FAIL_ADVISING(error, "To alter it, send its changes and load it anew, run: %s",
                         subscription_command(drift->subscription, "set refresh", drift->arena));
}

/*
 * What the replica's application has written into a column of its own was never sent, and the load would
 * overwrite it. Starting the capture anew makes that a gap, whose refresh keeps the rows as a conflict.
 */
bool replica_table_hold_back(Drift *drift, const Extension *captured, bool *held, Error *error)
{
    Session *replica = drift->subscription->target;
    const Lineage lineage = lineage_unpack(captured->lineage, drift->arena);
    size_t kept = 0;
    int64_t written = 0;
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        const Column *column = drift_target_column(drift, drift->to, shift->name);
        if (!shift->was && !(column && lineage_find(&lineage, column->name)))
            continue;
        if (!shift->was && !written &&
            !session_query_first(replica, &written, error, "SELECT 1 FROM %T WHERE %s", &drift->to->name,
                                 renames_telling_rows(replica, column, drift->arena)))
            return false;
        drift->shifts.items[kept++] = *shift;
    }
    *held = kept < drift->shifts.count;
    drift->shifts.count = kept;
    return !written || registration_renew(replica, captured, error);
}
