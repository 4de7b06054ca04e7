#include "engine/schema/follow_columns.h"

#include "engine/capture/lineage.h"
#include "engine/capture/registration.h"
#include "engine/load/table_selection.h"
#include "engine/load/target_table.h"
#include "engine/schema/alter_target.h"
#include "engine/schema/ddl.h"
#include "engine/schema/outdated_member.h"
#include "engine/schema/schema_diff.h"
#include "engine/setup/table_rules.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"

#include <string.h>

static bool is_replica(const SchemaDiff *diff)
{
    return diff->rows.member.structure == STRUCTURE_REPLICA;
}

static bool is_name_free(const SchemaDiff *diff, const ColumnChange *asker, const char *name)
{
    const Session *target = diff->subscription->target;
    const Tag tag = member_tags_find(&diff->rows.columns);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (change != asker && change->from && change->name && naming_clash(target, change->name, name))
            return false;
    }
    return strlen(name) <= target->dialect->longest_name && !naming_is_system_column(target, name) &&
           !(tag.column && text_equal_fold(tag.column, name)) &&
           !target_type_reserves(target_type(diff->rows.member.structure), name);
}

/*
 * Chooses the target names of renamed columns. A tagged target or a replica keeps the old name, which other
 * sources or its application still use, unless someone has renamed the column there too.
 */
static void name_renamed_columns(SchemaDiff *diff)
{
    const bool keeps_names =
        !schema_diff_may_alter(diff) || is_replica(diff) || member_tags_find(&diff->rows.columns).column;
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (schema_diff_is_rename(change) &&
            !(keeps_names && schema_diff_target_column(diff, diff->to, change->old_name)))
            change->name = NULL;
    }
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (!change->from) {
            schema_diff_add_notice(diff, "%s is gone at the source, and stays here with its old values",
                                   change->old_name);
            continue;
        }
        const char *wanted = schema_diff_target_name(diff, change->from->name);
        if (!change->name)
            change->name = is_name_free(diff, change, wanted) ? wanted : change->old_name;
        if (schema_diff_is_rename(change) && text_equal(change->name, wanted))
            schema_diff_add_notice(diff, "%s is now called %s", schema_diff_target_name(diff, change->was),
                                   change->name);
        else if (schema_diff_is_rename(change))
            schema_diff_add_notice(diff, "%s keeps its name, and is %s at the source", change->name,
                                   change->from->name);
    }
}

static bool add_new_columns(SchemaDiff *diff, Error *error)
{
    SelectedTable selected = {.from = diff->source.table};
    TableRules table_rules;
    if (!table_rules_read(diff->subscription, diff->arena, &table_rules, error))
        return false;
    const TableRule *rule =
        table_rules_find(&table_rules, diff->subscription, &selected.from->name, false, diff->arena);
    if (rule && !is_replica(diff))
        table_rules_assign_casts(rule, diff->source.session, &(SelectedTables){&selected, 1}, diff->arena);
    for (size_t i = 0; i < selected.from->columns.count; i++) {
        const Column *from = &selected.from->columns.items[i];
        const char *name = schema_diff_target_name(diff, from->name);
        if (schema_diff_has_column(diff, from) || !source_table_column(&diff->source, from->name, false))
            continue;
        if (!naming_check_column(diff->subscription->target, &selected.from->name, from->name, name, error))
            return false;
        if (is_name_free(diff, NULL, name) &&
            (!diff->to || schema_diff_may_alter(diff) || schema_diff_target_column(diff, diff->to, name)))
            *LIST_PUSH(diff->arena, diff->changes) = (ColumnChange){
                .from = from,
                .name = name,
                .cast = selected.casts ? cast_show_type(&selected.casts[i], diff->arena) : NULL};
    }
    return true;
}

/*
 * Tells whether the member's key still identifies a row. A key that the source never enforced was the user's
 * choice, and stays.
 */
static bool keeps_key(const SchemaDiff *diff)
{
    TextList was = {0};
    TextList now = {0};
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (change->is_key && !change->from)
            return false;
        if (change->is_key)
            texts_add(diff->arena, &now, change->from->name);
    }
    if (now.count == 0 || table_is_unique_on(diff->source.table, &now))
        return true;
    /* The lineage lists the key's columns in index order, which the target's index has too. */
    const Index *index = diff->to ? table_key(diff->to) : NULL;
    for (size_t t = 0; t < (index ? index->terms.count : 1); t++)
        for (size_t i = 0; i < diff->changes.count; i++)
            if (diff->changes.items[i].is_key &&
                (!index || text_equal_fold(index->terms.items[t].column, diff->changes.items[i].old_name)))
                texts_add(diff->arena, &was, diff->changes.items[i].was);
    return !lineage_has_rule(&diff->earlier, RULE_UNIQUE, &was);
}

static bool choose_key(SchemaDiff *diff, Error *error)
{
    const Member *member = &diff->rows.member;
    const Index *index = table_key(diff->source.table);
    TextList key = {0};
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (index && change->from && index_has_column(index, change->from->name))
            texts_add(diff->arena, &key, change->name);
    }
    if (!index || key.count < index_columns(index, diff->arena).count)
        key.count = 0;
    for (size_t i = 0; i < diff->changes.count; i++)
        diff->changes.items[i].is_key =
            diff->changes.items[i].from && texts_find(&key, diff->changes.items[i].name) != NOT_FOUND;
    schema_diff_add_notice(diff, "its rows are matched by %s",
                           key.count > 0 ? texts_join(diff->arena, &key, ", ") : "all their values");
    if (key.count > 0 || member->structure == STRUCTURE_USER_COPY || member->condensed == CONDENSED_NO)
        return true;
    error_set(error, MSG_MEMBER_OUTDATED, "%s has lost its key, and a %s needs one", member->source.name,
              target_type(member->structure)->noun);
    return FAIL_ADVISING(error, "Give it a key again, or run: %s",
                         subscription_member_command(diff->subscription, "remove", member, diff->arena));
}

/*
 * Fails with MSG_REPLICA_OUTDATED if the replica's table needs DDL. The replica has changes of its own,
 * recorded with the old columns, so it is altered only in a requested refresh, which sends those and renews
 * the triggers.
 */
static bool check_replica_unaltered(const SchemaDiff *diff, Error *error)
{
    SchemaDiff trial = *diff;
    DdlRunner asker = {.target = diff->subscription->target, .arena = diff->arena, .collect_only = true};
    trial.notices = (TextList){0};
    if (!alter_target_all(&trial, &asker, error))
        return false;
    if (asker.statements.count == 0)
        return true;
    for (size_t i = 0; i < diff->changes.count; i++)
        if (!diff->changes.items[i].was)
            schema_diff_add_notice(&trial, "%s is new", diff->changes.items[i].name);
        else if (!diff->changes.items[i].from)
            schema_diff_add_notice(&trial, "%s is gone", diff->changes.items[i].was);
    error_set(error, MSG_REPLICA_OUTDATED,
              "the master's table %s was altered, and its replica must be too%s%s",
              diff->rows.member.source.name, trial.notices.count > 0 ? ": " : "",
              texts_join(diff->arena, &trial.notices, "; "));
    return FAIL_ADVISING(error, "To alter it, send its changes and load it anew, run: %s",
                         subscription_command(diff->subscription, "set refresh", diff->arena));
}

/*
 * Takes out of the diff the new columns that the replica's own registration, `captured`, does not record
 * yet. They join the member in the next cycle.
 *
 * Values that the replica's application has already written into such a column were never sent, and the load
 * would overwrite them. Restarting the capture makes that a gap, whose refresh keeps those rows as a
 * conflict.
 */
static bool defer_replica_columns(SchemaDiff *diff, const RegistrationExt *captured, bool *deferred,
                                  Error *error)
{
    Session *replica = diff->subscription->target;
    const Lineage lineage = lineage_unpack(captured->lineage, diff->arena);
    size_t kept = 0;
    int64_t written = 0;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        const Column *column = schema_diff_target_column(diff, diff->to, change->name);
        if (!change->was && !(column && lineage_find(&lineage, column->name)))
            continue;
        if (!change->was && !written &&
            !session_query_first(replica, &written, error, "SELECT 1 FROM %T WHERE %s", &diff->to->name,
                                 schema_diff_non_default_condition(replica, column, diff->arena)))
            return false;
        diff->changes.items[kept++] = *change;
    }
    *deferred = kept < diff->changes.count;
    diff->changes.count = kept;
    return !written || registration_renew(replica, captured, error);
}

static bool alter_target(FollowColumns *follow, SchemaDiff *diff, Error *error)
{
    Session *target = diff->subscription->target;
    DdlRunner ddl = {.target = target, .arena = diff->arena};
    RegistrationExts own = {0};
    bool deferred = false;
    if (is_replica(diff) && !extensions_read(target, diff->arena, &own, error))
        return false;
    const RegistrationExt *captured = diff->to ? extensions_find(&own, &diff->rows.member.target) : NULL;
    if ((captured && !follow->refresh_requested && !check_replica_unaltered(diff, error)) ||
        !alter_target_all(diff, &ddl, error) ||
        (captured && !defer_replica_columns(diff, captured, &deferred, error)))
        return false;
    follow->shown = follow->shown || (target->dry_run && ddl.statements.count > 0);
    follow->unfinished = follow->unfinished || deferred;
    return true;
}

static MemberRows build_member_rows(const SchemaDiff *diff)
{
    const Tag tag = member_tags_find(&diff->rows.columns);
    MemberRows rows = {.member = diff->rows.member};
    if (tag.column)
        member_rows_add(&rows, COLUMN_TAG, tag.value, tag.column, diff->arena);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (!change->from)
            continue;
        MemberColumn *row =
            member_rows_add(&rows, COLUMN_AFTER, change->from->name, change->name, diff->arena);
        row->cast = change->cast;
        row->is_key = change->is_key;
        if (tag.column && change->is_key)
            rows.columns.items[0].is_key = true;
    }
    return rows;
}

/* Stores nothing if another Apply has followed the change first, or if an operator has altered the member. */
static bool store_rows(const SchemaDiff *diff, MemberRows *rows, bool reloads, Error *error)
{
    const Subscription *subscription = diff->subscription;
    const Member *old = &diff->rows.member;
    Members members;
    if (!set_lock(subscription->control, &subscription->set, error) ||
        !members_read(subscription->control, &subscription->set, diff->arena, &members, error))
        return false;
    const Member *stored = members_find(&members, &old->target);
    if (!stored || !text_equal(stored->lineage, old->lineage) || !stored->all_columns ||
        !text_equal(stored->predicates, old->predicates) || stored->state == MEMBER_DISABLED)
        return true;
    rows->member.state = reloads ? MEMBER_NEW : stored->state;
    rows->member.ticket = reloads ? NULL : stored->ticket;
    rows->member.skips = stored->skips;
    return member_rows_store(subscription->control, rows, error);
}

static bool check_predicate(const SchemaDiff *diff, const char *where, Error *error)
{
    if (!where || expression_check_predicate(
                      diff->source.session, row_query_probe(&diff->source, false, diff->arena), where, error))
        return true;
    if (error->id != MSG_BAD_PREDICATE)
        return false;
    error->id = MSG_MEMBER_OUTDATED;
    buffer_truncate(&error->advice, 0);
    error_prefix(error, "the source of %s has changed", diff->label);
    return FAIL_ADVISING(
        error, "Give another in the place of *ALL, or take all rows with: %s --where '*ALL'",
        subscription_member_command(diff->subscription, "alter", &diff->rows.member, diff->arena));
}

/*
 * Returns the row selection with the new column names. One with a subquery is left alone, because a name in
 * it may be another table's.
 */
static const char *follow_predicate(const SchemaDiff *diff)
{
    const char *where = diff->rows.member.predicates;
    const char *renamed = where && !expression_has_subquery(where, diff->source.session->dialect->token_rules)
                              ? outdated_member_rewrite_sql(diff, where)
                              : NULL;
    return renamed ? renamed : where;
}

/*
 * Stores the member's new columns. A keyless target's row index covers the old columns, so it is dropped,
 * and the load builds it again.
 */
static bool update_member(FollowColumns *follow, SchemaDiff *diff, const char *lineage, bool rekeyed,
                          Error *error)
{
    Session *control = diff->subscription->control;
    MemberRows rows = build_member_rows(diff);
    bool needs_load = rekeyed;
    bool differs = rekeyed || !text_equal(lineage, diff->rows.member.lineage);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        needs_load = needs_load || !change->was;
        if (!change->was)
            schema_diff_add_notice(diff, "%s is new", change->name);
    }
    const bool resized = needs_load || rows.columns.count != diff->rows.columns.count;
    Error predicate_error = {0};
    rows.member.predicates = follow_predicate(diff);
    /* A member without a lineage is checked again in each cycle, until its row selection is fixed. */
    const bool fits = check_predicate(diff, rows.member.predicates, &predicate_error);
    rows.member.lineage = fits ? lineage : NULL;
    differs = differs || resized;
    bool ok =
        !differs ||
        ((!resized || !diff->to ||
          target_table_drop_row_index(diff->subscription->target, diff->to, error)) &&
         session_begin(control, ACCESS_WRITE, error) &&
         session_end(control, store_rows(diff, &rows, needs_load && !member_has_history(&rows.member), error),
                     error));
    if (ok && diff->notices.count > 0)
        log_notice(control->log, MSG_SCHEMA_FOLLOWED, "%s follows its source: %s.", diff->label,
                   texts_join(diff->arena, &diff->notices, "; "));
    follow->changed = follow->changed || differs;
    if (ok && !fits)
        error_move(error, &predicate_error);
    error_clear(&predicate_error);
    return ok && fits;
}

static bool break_rename_cycle(FollowColumns *follow, SchemaDiff *diff, bool *broken, Error *error)
{
    Session *control = diff->subscription->control;
    DdlRunner ddl = {.target = diff->subscription->target, .arena = diff->arena};
    if (!schema_diff_may_alter(diff) || ddl.target->dry_run)
        return true;
    if (!alter_target_break_rename_cycle(diff, &ddl, broken, error))
        return false;
    follow->changed = follow->changed || *broken;
    return !*broken || (session_begin(control, ACCESS_WRITE, error) &&
                        session_end(control, store_rows(diff, &diff->rows, false, error), error));
}

static bool follow_member(FollowColumns *follow, const MemberRows *rows, Registered origin, Arena *arena,
                          Error *error)
{
    const char *lineage = origin.extension->lineage;
    SchemaDiff diff;
    if (!schema_diff_start(follow->subscription, rows, arena, &diff, error) ||
        !schema_diff_find(&diff, origin, error))
        return false;
    if (!rows->member.all_columns)
        return outdated_member_check(&diff, error) &&
               member_write_lineage(follow->subscription->control, &rows->member, lineage, error);
    bool broken = false;
    name_renamed_columns(&diff);
    if (!break_rename_cycle(follow, &diff, &broken, error))
        return false;
    if (broken)
        return true;
    if (!add_new_columns(&diff, error))
        return false;
    const bool rekeys = !keeps_key(&diff);
    return (!rekeys || choose_key(&diff, error)) && alter_target(follow, &diff, error) &&
           (follow->shown || update_member(follow, &diff, lineage, rekeys, error));
}

static bool columns_match(const MemberRows *rows, const char *packed, Arena *arena)
{
    const Lineage lineage = lineage_unpack(packed, arena);
    size_t found = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (rows->columns.items[i].type != COLUMN_AFTER)
            continue;
        if (!lineage_find(&lineage, rows->columns.items[i].expression))
            return false;
        found++;
    }
    return found == lineage.count || !rows->member.all_columns;
}

bool follow_columns(FollowColumns *follow, const MemberRows *rows, Registered origin, Error *error)
{
    const Member *member = &rows->member;
    const char *lineage = origin.extension->lineage;
    const bool takes_all = member->all_columns;
    const bool same = text_equal(member->lineage, lineage);
    if (!lineage || (same && !(takes_all && follow->thorough)))
        return true;
    Arena arena = {0};
    const bool is_fresh = !member->lineage && !(takes_all && member->predicates);
    bool ok = true;
    if (!(same || is_fresh) || !columns_match(rows, lineage, &arena))
        ok = follow_member(follow, rows, origin, &arena, error);
    else if (is_fresh && !follow->subscription->ctx->dry_run)
        ok = member_write_lineage(follow->subscription->control, member, lineage, error);
    arena_free(&arena);
    return ok;
}
