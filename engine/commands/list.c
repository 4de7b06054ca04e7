#include "engine/commands/list.h"

#include "base/clock.h"
#include "engine/capture/backlog.h"
#include "engine/capture/capture.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/mapping/target_types.h"
#include "engine/sql/naming.h"

#include <stdlib.h>
#include <string.h>

/* `session` becomes NULL where the server has no control tables. */
static bool open_catalog(Context *ctx, const char *name, MessageId if_none, Session **session, Error *error)
{
    const ServerRow *server = NULL;
    if (!context_open(ctx, name, OPEN_EXISTING, session, error) ||
        !catalog_find(*session, &ctx->arena, &server, error))
        return false;
    if (!server) {
        log_notice(ctx->log, if_none, "%s has no control tables, so there is nothing to list.",
                   (*session)->address.label);
        *session = NULL;
    }
    return true;
}

static const char *kind_of(const Registration *registration, const RegistrationExt *extension)
{
    const TargetType *type = target_type(registration->structure);
    if (type)
        return type->noun;
    if (registration->view_qualifier > 0)
        return "view";
    return extension && extension->added_by == ADDED_BY_VIEW ? "table of a view" : "table";
}

static const char *options_of(const Registration *registration, const RegistrationExt *extension,
                              Arena *arena)
{
    const RegistrationOptions options = options_read(registration, extension, arena);
    const bool ccd = options.structure == STRUCTURE_CCD;
    const char *prefix = options.before_prefix;
    const struct {
        bool set;
        const char *words;
    } all[] = {
        {options.refresh_only, "CAPCOL(*NONE)"},
        {options.columns.count > 0,
         arena_format(arena, "CAPCOL(%s)", texts_join(arena, &options.columns, " "))},
        {options.record_numbers, "CAPRRN(*YES)"},
        {prefix != NULL, "IMAGE(*BOTH)"},
        {prefix && !text_equal(prefix, DEFAULT_PREFIX),
         arena_format(arena, "PREFIX(%s)", prefix ? prefix : "")},
        {options.update_as_pair, "UPDDELINS(*YES)"},
        {options.changes_only, "GENCDROW(*REGCOLCHG)"},
        {ccd && options.uncondensed, "CONDENSED(*NO)"},
        {ccd && options.incomplete, "COMPLETE(*NO)"},
    };
    TextList words = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].set)
            texts_add(arena, &words, all[i].words);
    return words.count > 0 ? texts_join(arena, &words, " ") : NULL;
}

bool admin_list_registrations(Context *ctx, const char *source, ListedRegistrations *listed, Error *error)
{
    Arena *arena = &ctx->arena;
    Session *session = NULL;
    Registry registry = {0};
    *listed = (ListedRegistrations){0};
    if (!open_catalog(ctx, source, MSG_NO_REGISTER_TABLE, &session, error) ||
        (session && !registry_read(session, NULL, arena, &registry, error)))
        return false;
    for (size_t i = 0; i < registry.registrations.count; i++) {
        ListedRegistration *line = LIST_PUSH(arena, *listed);
        const RegistrationExt *extension =
            extensions_find(&registry.extensions, &registry.registrations.items[i].source);
        line->registration = &registry.registrations.items[i];
        line->kind = kind_of(line->registration, extension);
        line->options = options_of(line->registration, extension, arena);
        for (size_t n = 0; n < registry.prune_controls.count; n++)
            line->members +=
                name_equal(&registry.prune_controls.items[n].source, &registry.registrations.items[i].source);
    }
    return true;
}

static bool read_sets(Context *ctx, const SetName *pattern, Session **control, ListedSets *listed,
                      Error *error)
{
    Arena *arena = &ctx->arena;
    const char *qualifier = NULL;
    const char *name = NULL;
    Sets sets = {0};
    *listed = (ListedSets){0};
    if ((pattern->qualifier &&
         !naming_qualifier("Apply qualifier", pattern->qualifier, arena, &qualifier, error)) ||
        (pattern->name && !naming_qualifier("set name", pattern->name, arena, &name, error)) ||
        !open_catalog(ctx, pattern->control, MSG_NO_SET_TABLE, control, error) ||
        (*control && !sets_read(*control, qualifier, name, arena, &sets, error)))
        return false;
    for (size_t i = 0; i < sets.count; i++) {
        ListedSet *line = LIST_PUSH(arena, *listed);
        line->set = &sets.items[i];
        if (!members_read(*control, line->set, arena, &line->members, error))
            return false;
    }
    return true;
}

bool admin_list_sets(Context *ctx, const SetName *pattern, ListedSets *listed, Error *error)
{
    Session *control = NULL;
    return read_sets(ctx, pattern, &control, listed, error);
}

static TextList key_of(const MemberColumns *all, const Member *member, Arena *arena)
{
    const MemberColumns own = member_columns_of(all, member);
    TextList key = {0};
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].is_key)
            texts_add(arena, &key, own.items[i].target_name);
    return key;
}

static const char *type_of(const Member *member, Arena *arena)
{
    const TargetType *type = target_type(member->structure);
    if (member->structure != STRUCTURE_CCD)
        return type ? type->noun : "unknown";
    return arena_format(arena, "%s%s%s", member->complete ? "" : "noncomplete ",
                        member->condensed == CONDENSED_YES ? "" : "noncondensed ", type->noun);
}

bool admin_list_members(Context *ctx, const SetName *pattern, ListedMembers *listed, Error *error)
{
    Arena *arena = &ctx->arena;
    Session *control = NULL;
    ListedSets sets;
    *listed = (ListedMembers){0};
    if (!read_sets(ctx, pattern, &control, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++) {
        const Members *members = &sets.items[i].members;
        MemberColumns columns;
        if (!member_columns_read(control, sets.items[i].set, arena, &columns, error))
            return false;
        for (size_t n = 0; n < members->count; n++)
            *LIST_PUSH(arena, *listed) =
                (ListedMember){&members->items[n], type_of(&members->items[n], arena),
                               key_of(&columns, &members->items[n], arena)};
    }
    return true;
}

typedef struct Roll {
    Session *source;
    const ServerRow *server;
    Subscribers all;
} Roll;

static int by_name(const void *left, const void *right)
{
    const SetKey *a = &((const Subscriber *)left)->set;
    const SetKey *b = &((const Subscriber *)right)->set;
    const int by_qualifier = strcmp(a->qualifier, b->qualifier);
    const int by_set = by_qualifier ? by_qualifier : strcmp(a->name, b->name);
    return by_set ? by_set : strcmp(a->control_id, b->control_id);
}

static bool read_roll(Context *ctx, const char *source, Roll *roll, Error *error)
{
    *roll = (Roll){0};
    if (!context_open(ctx, source, OPEN_EXISTING, &roll->source, error) ||
        !catalog_find(roll->source, &ctx->arena, &roll->server, error) ||
        (roll->server && !subscribers_read(roll->source, NULL, &ctx->arena, &roll->all, error)))
        return false;
    if (roll->all.count > 1)
        qsort(roll->all.items, roll->all.count, sizeof(Subscriber), by_name);
    return true;
}

static bool measure(const Roll *roll, ListedSubscriber *line, Error *error)
{
    Backlog backlog;
    if (!backlog_measure_subscriber(roll->source, roll->server->id, &line->subscriber->set,
                                    line->subscriber->synchpoint, NULL, &backlog, error))
        return false;
    line->backlog = backlog.changes;
    line->lag = backlog_lag(&backlog);
    return true;
}

bool admin_list_subscribers(Context *ctx, const char *source, ListedSubscribers *listed, Error *error)
{
    Roll roll;
    *listed = (ListedSubscribers){0};
    if (!read_roll(ctx, source, &roll, error))
        return false;
    if (!roll.server) {
        log_notice(ctx->log, MSG_NO_REGISTER_TABLE, "%s has no control tables, so there is nothing to list.",
                   roll.source->address.label);
        return true;
    }
    for (size_t i = 0; i < roll.all.count; i++) {
        const Subscriber *subscriber = &roll.all.items[i];
        ListedSubscriber *line = LIST_PUSH(&ctx->arena, *listed);
        *line = (ListedSubscriber){subscriber, NO_NUMBER, NO_NUMBER};
        if (measure(&roll, line, error))
            continue;
        error_prefix(error, "set %s/%s", subscriber->set.qualifier, subscriber->set.name);
        log_error(ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}

static bool is_controlled_by(const Subscriber *subscriber, const char *typed, Arena *arena)
{
    Address address;
    Error no_name = {0};
    const bool matches =
        !typed ||
        (strlen(typed) >= SUBSCRIBER_ID_DIGITS && text_starts_fold(subscriber->set.control_id, typed)) ||
        text_equal(subscriber->control_server, typed) ||
        (products_resolve_address(typed, arena, &address, &no_name) &&
         text_equal(subscriber->control_server, address.name));
    error_clear(&no_name);
    return matches;
}

static bool choose(const Roll *roll, const SetName *set, Arena *arena, const Subscriber **chosen,
                   Error *error)
{
    const char *qualifier = NULL;
    const char *name = NULL;
    TextList candidates = {0};
    if (!naming_qualifier("Apply qualifier", set->qualifier, arena, &qualifier, error) ||
        !naming_qualifier("set name", set->name, arena, &name, error))
        return false;
    for (size_t i = 0; i < roll->all.count; i++) {
        const Subscriber *each = &roll->all.items[i];
        if (!text_equal(each->set.qualifier, qualifier) || !text_equal(each->set.name, name) ||
            !is_controlled_by(each, set->control, arena))
            continue;
        *chosen = each;
        texts_add(arena, &candidates,
                  arena_format(arena, "%s (%s)", each->control_server, each->set.control_id));
    }
    if (candidates.count == 1)
        return true;
    if (candidates.count == 0) {
        error_set(error, MSG_NO_SUBSCRIBER, "%s keeps no changes for a set %s/%s%s",
                  roll->source->address.label, qualifier, name,
                  set->control ? " of that control server" : "");
        return FAIL_ADVISING(error, "'dpr subscriber list' shows for which it does.");
    }
    error_set(error, MSG_NO_SUBSCRIBER, "several control servers have a set %s/%s: %s", qualifier, name,
              texts_join(arena, &candidates, ", "));
    return FAIL_ADVISING(error, "Choose one with --control, by its name or its id.");
}

bool admin_remove_subscriber(Context *ctx, const char *source, const SetName *set, Error *error)
{
    Arena *arena = &ctx->arena;
    Roll roll;
    const Subscriber *gone = NULL;
    int64_t newest = 0;
    if (!read_roll(ctx, source, &roll, error) || !choose(&roll, set, arena, &gone, error) ||
        !capture_catch_up(roll.source, &newest, error) || !capture_lock(roll.source, error) ||
        !session_end(roll.source,
                     subscriber_delete(roll.source, &gone->set, error) && capture_prune(roll.source, error),
                     error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "%s keeps no more changes for the set %s/%s of %s.",
               roll.source->address.label, gone->set.qualifier, gone->set.name, gone->control_server);
    if (roll.all.count == 1 && newest > 0)
        log_warning(ctx->log, MSG_UNREAD,
                    "No set reads this source now, and its triggers still capture. Take them off with 'dpr "
                    "register remove', or let 'dpr capture' prune what they write.");
    return true;
}
