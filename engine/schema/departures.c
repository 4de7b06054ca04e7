#include "engine/schema/tables.h"

#include "catalog/progress.h"
#include "engine/admin/removal.h"
#include "engine/capture/registration.h"
#include "engine/capture/sequencer.h"
#include "engine/member/plan.h"
#include "engine/naming.h"
#include "engine/schema/ddl.h"

static bool is_followed(const Member *member)
{
    return text_equal(member->all_columns, YES);
}

static const char *show_source(const Census *census, const Name *table)
{
    return session_show(census->subscription->source, table, census->arena);
}

/* A row under the new key, beside the old one. */
static bool copy_interest(const Census *census, Session *server, const Name *key, const Name *new_key,
                          Error *error)
{
    Interests interests;
    if (!interests_read(server, &census->subscription->key, census->arena, &interests, error))
        return false;
    const Interest *old = interests_find(&interests, key);
    if (!old || name_equal(key, new_key))
        return true;
    Interest copy = *old;
    copy.target = *new_key;
    return session_begin(server, ACCESS_WRITE, error) &&
           session_end(server, store_replace(server, &interest_table, &copy, error), error);
}

static bool drop_interest(const Census *census, Session *server, const Name *key, Error *error)
{
    return store_delete(server, &interest_table,
                        &(Interest){.set = census->subscription->key, .target = *key}, error);
}

static bool store_moved(const Census *census, const Departure *departure, const Name *target, Error *error)
{
    const Subscription *subscription = census->subscription;
    Session *control = subscription->control;
    Members members;
    MemberColumns all;
    if (!set_lock(control, &subscription->set, error) ||
        !members_read(control, &subscription->set, census->arena, &members, error) ||
        !member_columns_read(control, &subscription->set, census->arena, &all, error))
        return false;
    const Member *old = members_find(&members, &departure->member->target);
    if (!old || !name_equal(&old->source, &departure->member->source))
        return true;
    MemberRows rows = {*old, member_columns_of(&all, old)};
    rows.member.source = departure->now;
    rows.member.target = *target;
    for (size_t i = 0; i < rows.columns.count; i++)
        rows.columns.items[i].target = *target;
    return member_delete(control, old, error) && member_rows_store(control, &rows, error) &&
           (census->remit.count == 0 || (remit_note(subscription, NOTE_FORMER, &old->source, true, error) &&
                                         remit_note(subscription, NOTE_MOVED, &departure->now, true, error)));
}

/* The rows by which the servers know the member are there under both names while the control server commits.
 */
static bool move_member(const Census *census, const Departure *departure, const Name *target, Error *error)
{
    const Subscription *subscription = census->subscription;
    const Member *member = departure->member;
    Session *control = subscription->control;
    const bool is_replica = member->structure == STRUCTURE_REPLICA;
    return copy_interest(census, subscription->source, &member->target, target, error) &&
           (!is_replica ||
            copy_interest(census, subscription->target, &member->source, &departure->now, error)) &&
           session_begin(control, ACCESS_WRITE, error) &&
           session_end(control, store_moved(census, departure, target, error), error) &&
           (name_equal(&member->target, target) ||
            drop_interest(census, subscription->source, &member->target, error)) &&
           (!is_replica || drop_interest(census, subscription->target, &member->source, error));
}

static bool move_registration(const Census *census, const Departure *departure, Error *error)
{
    return name_equal(&departure->registered, &departure->now) ||
           registration_move(census->subscription->source, &departure->registered, &departure->now, error);
}

/* Other sources, or a replica's application, still use the old name. One that the user has given stays too.
 */
static bool keeps_name(const Census *census, const Member *member, bool *keeps, Error *error)
{
    const Subscription *subscription = census->subscription;
    MemberColumns all;
    if (!member_columns_read(subscription->control, &subscription->set, census->arena, &all, error))
        return false;
    const MemberColumns columns = member_columns_of(&all, member);
    *keeps = tags_find(&columns).column || member->structure == STRUCTURE_REPLICA ||
             !text_equal_fold(member->target.name, member->source.name) ||
             text_equal(member->create_target, CREATE_NEVER) ||
             !subscription->target->dialect->schema->rename_table;
    return true;
}

static bool rename_target(const Census *census, const Departure *departure, Name *name, Error *error)
{
    Session *target = census->subscription->target;
    const SchemaOps *schema = target->dialect->schema;
    const Member *member = departure->member;
    const Name wanted = {member->target.schema, text_equal(member->lower_names, YES)
                                                    ? text_lower(census->arena, departure->now.name)
                                                    : departure->now.name};
    Ddl ddl = {.target = target, .arena = census->arena};
    bool keeps = false;
    bool has_old = false;
    bool has_new = false;
    *name = member->target;
    if (!keeps_name(census, member, &keeps, error) ||
        !schema->exists(target, &member->target, &has_old, error) ||
        !schema->exists(target, &wanted, &has_new, error))
        return false;
    if (members_find(&census->members, &wanted) ||
        value_string(wanted.name).size > target->dialect->longest_name ||
        (has_old ? keeps || has_new : keeps && !has_new))
        return true;
    *name = wanted;
    return (!has_old ||
            ddl_run(&ddl, &member->target,
                    schema->rename_table(target, &member->target, wanted.name, census->arena), error)) &&
           skipped_move(target, &census->subscription->key, &member->target, wanted.name, error);
}

static bool follow_rename(const Census *census, const Departure *departure, Error *error)
{
    const Subscription *subscription = census->subscription;
    const Member *member = departure->member;
    Name target;
    if (!move_registration(census, departure, error) || !rename_target(census, departure, &target, error) ||
        !move_member(census, departure, &target, error))
        return false;
    log_notice(subscription->workspace->log, MSG_SCHEMA_FOLLOWED,
               "The source table %s is now called %s, and its copy %s %s.",
               show_source(census, &member->source), show_source(census, &departure->now),
               name_equal(&target, &member->target) ? "keeps the name" : "is now called",
               session_show(subscription->target, &target, census->arena));
    return true;
}

static bool is_live(const Census *census, const Name *target)
{
    for (size_t i = 0; i < census->departures.count; i++)
        if (name_equal(&census->departures.items[i].member->target, target) &&
            !census->departures.items[i].now.name)
            return false;
    return members_find(&census->members, target) != NULL;
}

/* Rows that no longer change would keep those of other tables from changing, or be deleted along with them.
 */
static bool untie(const Census *census, const Member *member, Error *error)
{
    Session *target = census->subscription->target;
    Ddl ddl = {.target = target, .arena = census->arena};
    Table *table = NULL;
    if (!target->dialect->schema->revise || text_equal(member->create_target, CREATE_NEVER))
        return true;
    if (!target->dialect->schema->describe(target, &member->target, census->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < table->foreign_keys.count; i++) {
        const Name *parent = &table->foreign_keys.items[i].parent;
        if (!name_equal(parent, &table->name) && is_live(census, parent) &&
            !ddl_untie(&ddl, &table->name, parent, NULL, error))
            return false;
    }
    for (size_t i = 0; table && i < table->referenced_by.count; i++) {
        const Name *child = &table->referenced_by.items[i].child;
        if (!name_equal(child, &table->name) && is_live(census, child) &&
            !ddl_untie(&ddl, child, &table->name, NULL, error))
            return false;
    }
    return true;
}

/* The member goes last, so that until then the same is found again. */
static bool leave(const Census *census, const Departure *departure, Error *error)
{
    Subscription *subscription = census->subscription;
    Member member = *departure->member;
    Name table = departure->now.name ? departure->now : departure->registered;
    if (!untie(census, &member, error) ||
        !remit_note(subscription, NOTE_FORMER, &member.source, true, error) ||
        !remit_note(subscription, NOTE_LEFT, &member.target, !member_has_history(&member), error) ||
        (departure->now.name && !move_registration(census, departure, error)) ||
        !drop_interest(census, subscription->source, &member.target, error) ||
        !removal_release_sources(subscription->source, &(NameList){&table, 1}, error) ||
        !removal_run(subscription, &(Members){&member, 1}, false, &(Removal){0}, error))
        return false;
    log_warning(subscription->workspace->log, MSG_SOURCE_DROPPED,
                "The source table %s %s. %s stays as it is, and is no longer replicated.",
                show_source(census, &member.source),
                departure->now.name ? arena_format(census->arena, "is now called %s, which was not chosen",
                                                   show_source(census, &departure->now))
                                    : "was dropped",
                session_show(subscription->target, &member.target, census->arena));
    return true;
}

/* A table that was chosen by its name stays chosen under another. */
static bool stays_chosen(const Census *census, const Departure *departure)
{
    const Name *was = &departure->member->source;
    const Mandate *mandate = census_find_mandate(census, was);
    return !mandate ||
           remit_find_entry(census->subscription->source, &mandate->choice.tables, was, census->arena) ||
           census_find_mandate(census, &departure->now);
}

static bool refuse_loss(const Census *census, const Member *member, const char *why, Error *error)
{
    error_set(error, MSG_MEMBER_OUTDATED, "the source table %s is gone%s",
              show_source(census, &member->source), why);
    return FAIL_ADVISING(error, "Bring it back, or run: %s",
                         subscription_member_command(census->subscription, "remove", member, census->arena));
}

/* Any alteration of a member finds its source's new name. This one changes nothing else. */
static bool refuse_rename(const Census *census, const Departure *departure, Error *error)
{
    const Member *member = departure->member;
    error_set(error, MSG_MEMBER_OUTDATED, "the source table %s is now called %s",
              show_source(census, &member->source), show_source(census, &departure->now));
    return FAIL_ADVISING(error, "Undo that, or run: %s %s",
                         subscription_member_command(census->subscription, "alter", member, census->arena),
                         text_equal(member->key_change, YES) ? "--key-change" : "--no-key-change");
}

static bool follow(const Census *census, const Departure *departure, Error *error)
{
    const Subscription *subscription = census->subscription;
    const Member *member = departure->member;
    const Registration *registration = registrations_find(&census->registrations, &departure->registered);
    ProgressRow progress;
    const Pass *head = NULL;
    Registrations now;
    if (!is_followed(member))
        return departure->now.name ? refuse_rename(census, departure, error)
                                   : refuse_loss(census, member, "", error);
    if (departure->now.name && (member->structure == STRUCTURE_REPLICA || stays_chosen(census, departure)))
        return follow_rename(census, departure, error);
    if (member->structure == STRUCTURE_REPLICA)
        return refuse_loss(census, member, ", and its replica may have changes for it", error);
    if (!member_has_history(member) || !registration)
        return leave(census, departure, error);
    if (!sequencer_pass(subscription->source, census->arena, &head, error) ||
        !registrations_read(subscription->source, census->arena, &now, error) ||
        !progress_read(subscription->target, &subscription->key, census->arena, &progress, error))
        return false;
    registration = registrations_find(&now, &departure->registered);
    return registration && registration->new_synchpoint > progress.synchpoint
               ? refuse_loss(census, member, ", and its history lacks its last changes", error)
               : leave(census, departure, error);
}

bool departures_follow(const Census *census, Error *error)
{
    /* Tables that are gone come first, while the census still has the names of those that they are tied to.
     */
    for (size_t i = 0; i < census->departures.count; i++)
        if (!census->departures.items[i].now.name && !follow(census, &census->departures.items[i], error))
            return false;
    for (size_t i = 0; i < census->departures.count; i++)
        if (census->departures.items[i].now.name && !follow(census, &census->departures.items[i], error))
            return false;
    return true;
}

bool departures_pursue(Subscription *subscription, const Name *target, Error *error)
{
    Census census;
    if (!census_take(subscription, &subscription->workspace->arena, &census, error))
        return false;
    for (size_t i = 0; i < census.departures.count; i++) {
        const Departure *departure = &census.departures.items[i];
        if (departure->now.name && name_equal(&departure->member->target, target))
            return move_registration(&census, departure, error) &&
                   move_member(&census, departure, target, error);
    }
    return true;
}
