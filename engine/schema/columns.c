#include "engine/schema/columns.h"

#include "engine/expression.h"
#include "engine/load/builder.h"
#include "engine/naming.h"
#include "engine/schema/outdated.h"
#include "engine/schema/remit.h"
#include "engine/schema/replica_table.h"
#include "engine/schema/reshape.h"

#include <string.h>

static bool is_replica(const Drift *drift)
{
    return drift->rows.member.structure == STRUCTURE_REPLICA;
}

static bool is_name_free(const Drift *drift, const Shift *asker, const char *name)
{
    const Session *target = drift->subscription->target;
    const Tag tag = tags_find(&drift->rows.columns);
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (shift != asker && shift->from && shift->name && naming_clash(target, shift->name, name))
            return false;
    }
    return strlen(name) <= target->dialect->longest_name && !naming_is_system_column(target, name) &&
           !(tag.column && text_equal_fold(tag.column, name)) &&
           !target_type_reserves(target_type(drift->rows.member.structure), name);
}

/* Other sources, or a replica's application, still use the old name, unless someone has changed it there too.
 */
static void name_renamed(Drift *drift)
{
    const bool keeps_names =
        !drift_may_alter(drift) || is_replica(drift) || tags_find(&drift->rows.columns).column;
    for (size_t i = 0; i < drift->shifts.count; i++) {
        Shift *shift = &drift->shifts.items[i];
        if (shift_is_renamed(shift) &&
            !(keeps_names && drift_target_column(drift, drift->to, shift->old_name)))
            shift->name = NULL;
    }
    for (size_t i = 0; i < drift->shifts.count; i++) {
        Shift *shift = &drift->shifts.items[i];
        if (!shift->from) {
            drift_tell(drift, "%s is gone at the source, and stays here with its old values",
                       shift->old_name);
            continue;
        }
        const char *wanted = drift_spell(drift, shift->from->name);
        if (!shift->name)
            shift->name = is_name_free(drift, shift, wanted) ? wanted : shift->old_name;
        if (shift_is_renamed(shift) && text_equal(shift->name, wanted))
            drift_tell(drift, "%s is now called %s", drift_spell(drift, shift->was), shift->name);
        else if (shift_is_renamed(shift))
            drift_tell(drift, "%s keeps its name, and is %s at the source", shift->name, shift->from->name);
    }
}

static bool add_new_columns(Drift *drift, Error *error)
{
    Route route = {.from = drift->source.table};
    Remit remit;
    if (!remit_read(drift->subscription, drift->arena, &remit, error))
        return false;
    const Mandate *mandate = remit_find(&remit, drift->subscription, &route.from->name, false, drift->arena);
    if (mandate && !is_replica(drift))
        remit_cast(mandate, drift->source.session, &(RouteList){&route, 1}, drift->arena);
    for (size_t i = 0; i < route.from->columns.count; i++) {
        const Column *from = &route.from->columns.items[i];
        const char *name = drift_spell(drift, from->name);
        if (drift_carries(drift, from) || !source_column(&drift->source, from->name, false))
            continue;
        if (!naming_check_column(drift->subscription->target, &route.from->name, from->name, name, error))
            return false;
        if (is_name_free(drift, NULL, name) &&
            (!drift->to || drift_may_alter(drift) || drift_target_column(drift, drift->to, name)))
            *LIST_PUSH(drift->arena, drift->shifts) =
                (Shift){.from = from,
                        .name = name,
                        .cast = route.casts ? cast_show_type(&route.casts[i], drift->arena) : NULL};
    }
    return true;
}

/* A key that the source never enforced is the user's business. */
static bool keeps_key(const Drift *drift)
{
    TextList was = {0};
    TextList now = {0};
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (shift->is_key && !shift->from)
            return false;
        if (shift->is_key)
            texts_add(drift->arena, &now, shift->from->name);
    }
    if (now.count == 0 || table_is_unique_on(drift->source.table, &now))
        return true;
    /* The rule has the columns in the order of the index, which the target's has too. */
    const Index *index = drift->to ? table_key(drift->to) : NULL;
    for (size_t t = 0; t < (index ? index->terms.count : 1); t++)
        for (size_t i = 0; i < drift->shifts.count; i++)
            if (drift->shifts.items[i].is_key &&
                (!index || text_equal_fold(index->terms.items[t].column, drift->shifts.items[i].old_name)))
                texts_add(drift->arena, &was, drift->shifts.items[i].was);
    return !lineage_has_rule(&drift->earlier, RULE_UNIQUE, &was);
}

static bool choose_key(Drift *drift, Error *error)
{
    const Member *member = &drift->rows.member;
    const Index *index = table_key(drift->source.table);
    TextList key = {0};
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (index && shift->from && index_has_column(index, shift->from->name))
            texts_add(drift->arena, &key, shift->name);
    }
    if (!index || key.count < index_columns(index, drift->arena).count)
        key.count = 0;
    for (size_t i = 0; i < drift->shifts.count; i++)
        drift->shifts.items[i].is_key =
            drift->shifts.items[i].from && texts_find(&key, drift->shifts.items[i].name) != NOT_FOUND;
    drift_tell(drift, "its rows are matched by %s",
               key.count > 0 ? texts_join(drift->arena, &key, ", ") : "all their values");
    if (key.count > 0 || member->structure == STRUCTURE_USER_COPY || text_equal(member->condensed, NO))
        return true;
    error_set(error, MSG_MEMBER_OUTDATED, "%s has lost its key, and a %s needs one", member->source.name,
              target_type(member->structure)->noun);
    return FAIL_ADVISING(error, "Give it a key again, or run: %s",
                         subscription_member_command(drift->subscription, "remove", member, drift->arena));
}

static bool alter_target(Fitting *fitting, Drift *drift, Error *error)
{
    Session *target = drift->subscription->target;
    Ddl ddl = {.target = target, .arena = drift->arena};
    Extensions own = {0};
    bool held = false;
    if (is_replica(drift) && !extensions_read(target, drift->arena, &own, error))
        return false;
    const Extension *captured = drift->to ? extensions_find(&own, &drift->rows.member.target) : NULL;
    if ((captured && !fitting->refresh_ordered && !replica_table_check(drift, error)) ||
        !reshape_all(drift, &ddl, error) ||
        (captured && !replica_table_hold_back(drift, captured, &held, error)))
        return false;
    fitting->shown = fitting->shown || (target->rehearsing && ddl.statements.count > 0);
    fitting->unfinished = fitting->unfinished || held;
    return true;
}

static MemberRows draw_rows(const Drift *drift)
{
    const Tag tag = tags_find(&drift->rows.columns);
    MemberRows rows = {.member = drift->rows.member};
    if (tag.column)
        member_rows_add(&rows, COLUMN_TAG, tag.value, tag.column, drift->arena);
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (!shift->from)
            continue;
        MemberColumn *row =
            member_rows_add(&rows, COLUMN_AFTER, shift->from->name, shift->name, drift->arena);
        row->cast = shift->cast;
        row->is_key = shift->is_key ? YES : NO;
        if (tag.column && shift->is_key)
            rows.columns.items[0].is_key = YES;
    }
    return rows;
}

/* A rival may have been first, and an operator may have changed the member. */
static bool store_rows(const Drift *drift, MemberRows *rows, bool reloads, Error *error)
{
    const Subscription *subscription = drift->subscription;
    const Member *old = &drift->rows.member;
    Members members;
    if (!set_lock(subscription->control, &subscription->set, error) ||
        !members_read(subscription->control, &subscription->set, drift->arena, &members, error))
        return false;
    const Member *stored = members_find(&members, &old->target);
    if (!stored || !text_equal(stored->lineage, old->lineage) || !text_equal(stored->all_columns, YES) ||
        !text_equal(stored->predicates, old->predicates) || text_equal(stored->state, MEMBER_DISABLED))
        return true;
    rows->member.state = reloads ? MEMBER_NEW : stored->state;
    rows->member.ticket = reloads ? NULL : stored->ticket;
    rows->member.skips = stored->skips;
    return member_rows_store(subscription->control, rows, error);
}

static bool check_predicate(const Drift *drift, const char *where, Error *error)
{
    if (!where || expression_check_predicate(drift->source.session,
                                             frame_probe(&drift->source, false, drift->arena), where, error))
        return true;
    if (error->id != MSG_BAD_PREDICATE)
        return false;
    error->id = MSG_MEMBER_OUTDATED;
    buffer_truncate(&error->advice, 0);
    error_prefix(error, "the source of %s has changed", drift->label);
    return FAIL_ADVISING(
        error, "Give another in the place of *ALL, or take all rows with: %s --where '*ALL'",
        subscription_member_command(drift->subscription, "alter", &drift->rows.member, drift->arena));
}

/* A name in a subquery may be another table's. */
static const char *follow_predicate(const Drift *drift)
{
    const char *where = drift->rows.member.predicates;
    const char *renamed =
        where && !expression_has_subquery(where, drift->source.session->dialect->token_rules)
            ? outdated_rename_in(drift, where)
            : NULL;
    return renamed ? renamed : where;
}

/* The index that finds rows without a key is on the columns as they were. The load builds it again. */
static bool commit(Fitting *fitting, Drift *drift, const char *lineage, bool rekeyed, Error *error)
{
    Session *control = drift->subscription->control;
    MemberRows rows = draw_rows(drift);
    bool gains = rekeyed;
    bool differs = rekeyed || !text_equal(lineage, drift->rows.member.lineage);
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        gains = gains || !shift->was;
        if (!shift->was)
            drift_tell(drift, "%s is new", shift->name);
    }
    const bool resized = gains || rows.columns.count != drift->rows.columns.count;
    Error unfit = {0};
    rows.member.predicates = follow_predicate(drift);
    /* Without a lineage, the member is looked at again until its rows have been mended. */
    const bool fits = check_predicate(drift, rows.member.predicates, &unfit);
    rows.member.lineage = fits ? lineage : NULL;
    differs = differs || resized;
    bool ok =
        !differs ||
        ((!resized || !drift->to || builder_drop_row_index(drift->subscription->target, drift->to, error)) &&
         session_begin(control, ACCESS_WRITE, error) &&
         session_end(control, store_rows(drift, &rows, gains && !member_has_history(&rows.member), error),
                     error));
    if (ok && drift->news.count > 0)
        log_notice(control->log, MSG_SCHEMA_FOLLOWED, "%s follows its source: %s.", drift->label,
                   texts_join(drift->arena, &drift->news, "; "));
    fitting->changed = fitting->changed || differs;
    if (ok && !fits)
        error_move(error, &unfit);
    error_clear(&unfit);
    return ok && fits;
}

static bool break_ring(Fitting *fitting, Drift *drift, bool *broken, Error *error)
{
    Session *control = drift->subscription->control;
    Ddl ddl = {.target = drift->subscription->target, .arena = drift->arena};
    if (!drift_may_alter(drift) || ddl.target->rehearsing)
        return true;
    if (!reshape_break_ring(drift, &ddl, broken, error))
        return false;
    fitting->changed = fitting->changed || *broken;
    return !*broken || (session_begin(control, ACCESS_WRITE, error) &&
                        session_end(control, store_rows(drift, &drift->rows, false, error), error));
}

static bool follow(Fitting *fitting, const MemberRows *rows, Origin origin, Arena *arena, Error *error)
{
    const char *lineage = origin.extension->lineage;
    Drift drift;
    if (!drift_start(fitting->subscription, rows, arena, &drift, error) || !drift_find(&drift, origin, error))
        return false;
    if (!text_equal(rows->member.all_columns, YES))
        return outdated_check_member(&drift, error) &&
               member_write_lineage(fitting->subscription->control, &rows->member, lineage, error);
    bool broken = false;
    name_renamed(&drift);
    if (!break_ring(fitting, &drift, &broken, error))
        return false;
    if (broken)
        return true;
    if (!add_new_columns(&drift, error))
        return false;
    const bool rekeys = !keeps_key(&drift);
    return (!rekeys || choose_key(&drift, error)) && alter_target(fitting, &drift, error) &&
           (fitting->shown || commit(fitting, &drift, lineage, rekeys, error));
}

static bool has_its_columns(const MemberRows *rows, const char *packed, Arena *arena)
{
    const Lineage lineage = lineage_unpack(packed, arena);
    size_t found = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!text_equal(rows->columns.items[i].type, COLUMN_AFTER))
            continue;
        if (!lineage_find(&lineage, rows->columns.items[i].expression))
            return false;
        found++;
    }
    return found == lineage.count || !text_equal(rows->member.all_columns, YES);
}

bool columns_follow(Fitting *fitting, const MemberRows *rows, Origin origin, Error *error)
{
    const Member *member = &rows->member;
    const char *lineage = origin.extension->lineage;
    const bool takes_all = text_equal(member->all_columns, YES);
    const bool same = text_equal(member->lineage, lineage);
    if (!lineage || (same && !(takes_all && fitting->thorough)))
        return true;
    Arena arena = {0};
    const bool is_fresh = !member->lineage && !(takes_all && member->predicates);
    bool ok = true;
    if (!(same || is_fresh) || !has_its_columns(rows, lineage, &arena))
        ok = follow(fitting, rows, origin, &arena, error);
    else if (is_fresh && !fitting->subscription->workspace->rehearsal)
        ok = member_write_lineage(fitting->subscription->control, member, lineage, error);
    arena_free(&arena);
    return ok;
}
