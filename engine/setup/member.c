#include "engine/setup/member.h"

#include "catalog/schedule.h"
#include "catalog/source.h"
#include "engine/capture/capture.h"
#include "engine/capture/plain_capture.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/setup/member_target.h"
#include "engine/setup/replica.h"
#include "engine/setup/sources.h"
#include "engine/sql/naming.h"

static bool check_source_server(const Subscription *subscription, const char *typed, Error *error)
{
    Session *named = subscription->source;
    if (typed && !context_open(subscription->ctx, typed, OPEN_EXISTING, &named, error))
        return false;
    if (same_database(named, subscription->source))
        return true;
    error_set(error, MSG_OTHER_SOURCE, "the set %s reads %s, and not %s",
              subscription_label(subscription, &subscription->ctx->arena),
              subscription->source->address.label, named->address.label);
    return FAIL_ADVISING(error, "Put this member into a set of its own.");
}

static bool resolve_target(const MemberDraft *draft, const Members *members, Name *target, Error *error)
{
    const Subscription *subscription = draft->subscription;
    const TypedName typed = naming_parse(draft->request->target_table, draft->arena);
    NameList existing;
    if (!naming_list(subscription->target, draft->arena, &existing, error))
        return false;
    for (size_t i = 0; i < members->count; i++)
        if (names_find(&existing, &members->items[i].target) == NOT_FOUND)
            *LIST_PUSH(draft->arena, existing) = members->items[i].target;
    if (!naming_place(subscription->target, &existing, &typed, draft->arena, target, error))
        return false;

    const char *label = session_show(subscription->target, target, draft->arena);
    if (same_database(subscription->source, subscription->target) &&
        name_equal(&draft->source.table->name, target)) {
        error_set(error, MSG_SAME_TABLE, "%s would be its own target", label);
        return FAIL_ADVISING(error, "Choose another target table.");
    }
    if (!members_find(members, target))
        return true;
    error_set(error, MSG_MEMBER_EXISTS, "the set %s has a member with the target table %s already",
              subscription_label(subscription, draft->arena), label);
    return FAIL_ADVISING(error,
                         "Choose another target table, or change that member with 'dpr member alter'.");
}

bool member_draft_make(const Subscription *subscription, const MemberRequest *request, MemberDraft *draft,
                       Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const Registration *registration = NULL;
    Members members;
    Name target;
    *draft = (MemberDraft){.subscription = subscription, .request = request, .arena = arena};
    return check_source_server(subscription, request->source, error) &&
           sources_find_registration(subscription->source, request->source_table, arena, &registration,
                                     error) &&
           registered_read(subscription->source, &registration->source, arena, &draft->origin, error) &&
           source_describe(subscription->source, draft->origin, arena, &draft->source, error) &&
           members_read(subscription->control, &subscription->set, arena, &members, error) &&
           resolve_target(draft, &members, &target, error) &&
           cascade_check(draft, &members, &target, error) && member_define(draft, &target, error) &&
           replica_check_other_members(&draft->rows.member, &members, error) &&
           cascade_choose_ccd(draft, &members, error);
}

bool member_draft_store(Subscription *subscription, void *context, Error *error)
{
    MemberDraft *draft = context;
    const Member *member = &draft->rows.member;
    const PlainNeed need = {member->source, member->target,
                            plain_capture_suits(member, &draft->plan.mapping)};
    return member_rows_store(subscription->control, &draft->rows, error) &&
           member_target_prepare(draft, error) &&
           subscription_store_at_source(subscription, &(Members){&draft->rows.member, 1}, error) &&
           (need.is_plain || plain_capture_fit(subscription->source, &subscription->key, &need, 1,
                                               &draft->new_triggers, error)) &&
           replica_store_member(subscription, &draft->rows.member, draft->plan.mapping.to != NULL, error) &&
           cascade_register(draft, &draft->registered, error);
}

/* New triggers need a new checksum, which must not wait for the next cycle. */
static void announce_new_triggers(const MemberDraft *draft)
{
    Session *source = draft->subscription->source;
    Error error = {0};
    if (!capture_take_checksum(source, &draft->rows.member.source, &error))
        log_error(source->log, SEVERITY_WARNING, &error);
    error_clear(&error);
    plain_capture_announce_limits(source);
}

void member_draft_warn(const MemberDraft *draft)
{
    if (draft->new_triggers)
        announce_new_triggers(draft);
    for (size_t i = 0; i < draft->warnings.count; i++)
        log_warning(draft->subscription->ctx->log, MSG_SUBQUERY,
                    "%s holds a subquery. It is evaluated when a row of %s changes, and not when the "
                    "subquery's own tables do.",
                    draft->warnings.items[i], draft->source.table->name.name);
}

static void announce_replica(const MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    replica_announce(subscription, &draft->source.table, 1);
    if (draft->origin.registration->conflict_level == CONFLICT_NONE)
        log_warning(subscription->ctx->log, MSG_OVERRULED,
                    "%s is registered with CONFLICT(*NONE), so a replica's change replaces the master's row, "
                    "which 'dpr conflicts' then keeps. "
                    "'dpr register alter' takes --conflict standard.",
                    draft->source.table->name.name);
}

/*
 * A member that is never loaded takes changes from this catch-up on. If that fails, it starts at the next
 * one.
 */
void member_draft_announce(const MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    const Log *log = subscription->ctx->log;
    const char *target = draft->plan.mapping.label;
    const bool loads = draft->rows.member.state == MEMBER_NEW;
    Error error = {0};
    if (!loads && !capture_catch_up(subscription->source, NULL, &error))
        log_error(log, SEVERITY_WARNING, &error);
    error_clear(&error);

    log_notice(log, MSG_MEMBER_ADDED, "%s is a member of the set %s. %s", target,
               subscription_label(subscription, draft->arena),
               loads ? "Apply loads it in its next cycle."
                     : "It gets the changes that are made from now on.");
    if ((draft->rows.member.structure == STRUCTURE_BASE_AGGREGATE || draft->source.kind == SOURCE_STATIC) &&
        subscription->set.timing.type == TIMING_INTERVAL &&
        span_length(subscription->set.timing.interval) == NO_NUMBER)
        log_notice(log, MSG_SET_CHANGED,
                   "%s is read whole at each cycle, so a running Apply now runs its set, with all members, "
                   "once a day. For another interval, run: %s --interval 1h",
                   target, subscription_command(subscription, "set alter", draft->arena));
    sources_announce_writes(subscription, &draft->rows.member);
    if (draft->rows.member.structure == STRUCTURE_REPLICA)
        announce_replica(draft);
    else if (draft->registered)
        log_notice(log, MSG_REGISTERED, "%s is registered on %s.", target,
                   subscription->target->address.label);
    else if (draft->request->add_registration)
        log_warning(log, MSG_TARGET_NOT_REGISTERED,
                    "%s is not registered, because %s. 'dpr register add' registers any table.", target,
                    draft->plan.mapping.to ? "it is a user copy" : "it does not exist");
    member_draft_warn(draft);
}

void member_start_waiting(Session *source)
{
    Error ignored = {0};
    if (!capture_start_waiting_members(source, &ignored))
        error_clear(&ignored);
}

/* A set has one position, so all its sources must number their changes in the same sequence. */
static bool check_same_numbering(const MemberDraft *draft, const Members *others, Error *error)
{
    const bool staged = draft->source.kind == SOURCE_CCD;
    const char *feeder = draft->origin.extension->fed_by;
    RegistrationExts extensions;
    if (!extensions_read(draft->source.session, draft->arena, &extensions, error))
        return false;
    for (size_t i = 0; i < others->count; i++) {
        const RegistrationExt *other = extensions_find(&extensions, &others->items[i].source);
        if (!other || ((other->capture == CAPTURE_CCD) == staged &&
                       (!staged || !feeder || !other->fed_by || text_equal(other->fed_by, feeder))))
            continue;
        error_set(error, MSG_OTHER_SOURCE,
                  "the changes of %s are numbered apart from those of %s, which the set reads already",
                  draft->source.table->name.name, other->source.name);
        return FAIL_ADVISING(error, "A CCD shares a set only with CCDs that the same set fills. Put this "
                                    "member into a set of its own.");
    }
    return true;
}

static bool check_unregistered(const MemberDraft *draft, const Name *target, Error *error)
{
    Registrations all;
    if (!registrations_read(draft->subscription->target, draft->arena, &all, error))
        return false;
    const Registration *present = registrations_find(&all, target);
    if (!present)
        return true;
    const TargetType *wanted = target_type(draft->request->structure);
    const TargetType *type = target_type(present->structure);
    if (type == wanted || (!type && wanted->structure == STRUCTURE_USER_COPY))
        error_set(error, MSG_ALREADY_REGISTERED, "the target table %s is registered already", target->name);
    else
        error_set(error, MSG_REGISTERED_OTHERWISE,
                  "the target table %s is registered as a %s, and the member is a %s", target->name,
                  type ? type->noun : "user table", wanted->noun);
    return FAIL_ADVISING(error, "Leave ADDREG out, or remove that registration first.");
}

bool cascade_check(const MemberDraft *draft, const Members *others, const Name *target, Error *error)
{
    const MemberRequest *request = draft->request;
    return check_same_numbering(draft, others, error) &&
           (!request->add_registration || request->structure == STRUCTURE_REPLICA ||
            check_unregistered(draft, target, error));
}

static TextList key_columns(const MemberDraft *draft, bool at_target)
{
    const Mapping *mapping = &draft->plan.mapping;
    TextList key = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(draft->arena, &key,
                      at_target ? mapping->columns.items[i].target_name
                                : mapping->columns.items[i].from->name);
    return key;
}

static bool check_internal(const MemberDraft *draft, Error *error)
{
    const SourceTable *source = &draft->source;
    const Name *present = &draft->origin.registration->ccd;
    const char *why =
        !same_database(source->session, draft->subscription->target)
            ? "the set's target server is not its source server"
        : source->kind != SOURCE_CAPTURED      ? "its source is no table with triggers"
        : key_columns(draft, false).count == 0 ? "it has no key"
        : present->name && !name_equal(present, &draft->rows.member.target)
            ? arena_format(draft->arena, "its source has the internal CCD %s already", present->name)
            : NULL;
    for (size_t i = 0; !why && i < source->columns.count; i++) {
        const char *name = source->columns.items[i].column->name;
        if (table_column(source->table, name) && mapping_find(&draft->plan.mapping, name) == NOT_FOUND)
            why = arena_format(draft->arena, "it lacks the column %s", name);
    }
    if (!why)
        return true;
    error_set(error, MSG_INTERNAL_CCD, "%s cannot be an internal CCD: %s", draft->rows.member.target.name,
              why);
    return FAIL_ADVISING(error, "Without INTERNAL(*YES) it is a CCD like any other.");
}

/* A CCD has only the last state of each key and no before images, so the member must need no more. */
static bool can_use_ccd(const MemberDraft *draft)
{
    const Mapping *mapping = &draft->plan.mapping;
    const TextList own = key_columns(draft, false);
    const TextList theirs = name_list_unpack(draft->origin.extension->key_columns, draft->arena);
    bool can = draft->origin.registration->ccd.name && mapping->keeps == KEEP_CURRENT &&
               draft->rows.member.structure != STRUCTURE_REPLICA && !draft->request->key_change &&
               own.count == theirs.count;
    for (size_t i = 0; can && i < own.count; i++)
        can = texts_find(&theirs, own.items[i]) != NOT_FOUND;
    for (size_t i = 0; can && i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        can = mapped->fill != FILL_BEFORE_IMAGE &&
              (mapped->sql || table_column(mapping->from, mapped->from->name));
    }
    return can;
}

/*
 * The set must be able to stop at the position that the CCD has reached, and must not be the set that fills
 * it.
 */
bool cascade_choose_ccd(MemberDraft *draft, const Members *others, Error *error)
{
    const char *feeder = draft->origin.extension->fed_by;
    const char *self = subscription_identity(draft->subscription, draft->arena);
    RegistrationExts extensions;
    if (draft->request->internal)
        return check_internal(draft, error);
    if (!can_use_ccd(draft))
        return true;
    if (!extensions_read(draft->source.session, draft->arena, &extensions, error))
        return false;
    bool reads = !text_equal(feeder, self);
    for (size_t i = 0; reads && i < others->count; i++) {
        const Member *member = &others->items[i];
        const RegistrationExt *other = extensions_find(&extensions, &member->source);
        reads = other && other->capture == CAPTURE_TRIGGERS &&
                member->structure != STRUCTURE_BASE_AGGREGATE && !text_equal(other->fed_by, self) &&
                (!member->reads_ccd || text_equal(other->fed_by, feeder));
    }
    draft->rows.member.reads_ccd = reads;
    return true;
}

bool cascade_register(const MemberDraft *draft, bool *registered, Error *error)
{
    const Subscription *subscription = draft->subscription;
    const Member *member = &draft->rows.member;
    const char *self = subscription_identity(subscription, draft->arena);
    const bool is_ccd = member->structure == STRUCTURE_CCD;
    *registered = draft->request->add_registration && member->structure != STRUCTURE_USER_COPY &&
                  member->structure != STRUCTURE_REPLICA && draft->plan.mapping.to;
    if (draft->request->internal) {
        const TextList key = key_columns(draft, false);
        return registration_attach_ccd(subscription->source, member,
                                       name_list_pack(subscription->source, &key, draft->arena), self, error);
    }
    const RegistrationOptions options = {.structure = (Structure)member->structure,
                                         .uncondensed = member->condensed != CONDENSED_YES,
                                         .incomplete = !member->complete,
                                         .key_columns = is_ccd ? key_columns(draft, true) : (TextList){0},
                                         .fed_by = is_ccd ? self : NULL,
                                         .added_by = ADDED_BY_ADMIN};
    int64_t start = 0;
    return !*registered || registration_add(subscription->target, &member->target, &options, &start, error);
}
