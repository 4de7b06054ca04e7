#include "engine/setup/member.h"

#include "catalog/schedule.h"
#include "catalog/staging.h"
#include "engine/capture/capture.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/commands/register.h"
#include "engine/load/column_types.h"
#include "engine/load/create_table.h"
#include "engine/load/table_design.h"
#include "engine/setup/removal.h"
#include "engine/setup/replica.h"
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

static bool place_target(const MemberDraft *draft, const Members *members, Name *target, Error *error)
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

bool admin_draft_member(const Subscription *subscription, const MemberRequest *request, MemberDraft *draft,
                        Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const Registration *registration = NULL;
    Members members;
    Name target;
    *draft = (MemberDraft){.subscription = subscription, .request = request, .arena = arena};
    return check_source_server(subscription, request->source, error) &&
           admin_find_registration(subscription->source, request->source_table, arena, &registration,
                                   error) &&
           registered_read(subscription->source, &registration->source, arena, &draft->origin, error) &&
           source_describe(subscription->source, draft->origin, arena, &draft->source, error) &&
           members_read(subscription->control, &subscription->set, arena, &members, error) &&
           place_target(draft, &members, &target, error) && cascade_check(draft, &members, &target, error) &&
           definition_draw(draft, &target, error) &&
           two_way_check_company(&draft->rows.member, &members, error) &&
           cascade_settle(draft, &members, error);
}

bool admin_store_member(Subscription *subscription, void *context, Error *error)
{
    MemberDraft *draft = context;
    return member_rows_store(subscription->control, &draft->rows, error) &&
           subscription_store_at_source(subscription, &(Members){&draft->rows.member, 1}, error) &&
           member_prepare_target(draft, error) &&
           two_way_store(subscription, &draft->rows.member, draft->plan.mapping.to != NULL, error) &&
           cascade_register(draft, &draft->registered, error);
}

void admin_warn_of_member(const MemberDraft *draft)
{
    for (size_t i = 0; i < draft->warnings.count; i++)
        log_warning(draft->subscription->ctx->log, MSG_SUBQUERY,
                    "%s holds a subquery. It is evaluated when a row of %s changes, and not when the "
                    "subquery's own tables do.",
                    draft->warnings.items[i], draft->source.table->name.name);
}

static void announce_replica(const MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    two_way_announce(subscription, &draft->source.table, 1);
    if (draft->origin.registration->conflict_level == CONFLICT_NONE)
        log_warning(subscription->ctx->log, MSG_OVERRULED,
                    "%s is registered with CONFLICT(*NONE), so a replica's change replaces the master's row, "
                    "which 'dpr conflicts' then keeps. "
                    "'dpr register alter' takes --conflict standard.",
                    draft->source.table->name.name);
}

/* A member that is never loaded takes the changes from this pass on. If it fails, the next one serves. */
void admin_announce_member(const MemberDraft *draft)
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
    if (draft->rows.member.structure == STRUCTURE_REPLICA)
        announce_replica(draft);
    else if (draft->registered)
        log_notice(log, MSG_REGISTERED, "%s is registered on %s.", target,
                   subscription->target->address.label);
    else if (draft->request->add_registration)
        log_warning(log, MSG_TARGET_NOT_REGISTERED,
                    "%s is not registered, because %s. 'dpr register add' registers any table.", target,
                    draft->plan.mapping.to ? "it is a user copy" : "it does not exist");
    admin_warn_of_member(draft);
}

void admin_start_waiting_members(Session *source)
{
    Error ignored = {0};
    if (!capture_start_waiting_members(source, &ignored))
        error_clear(&ignored);
}

bool admin_add_member(Context *ctx, const SetName *set, const MemberRequest *request, Error *error)
{
    Subscription subscription;
    MemberDraft draft;
    if (!member_request_check(request, error) || !subscription_find(ctx, set, &subscription, error) ||
        !subscription_open_source(&subscription, error) || !subscription_open_target(&subscription, error))
        return false;
    if (!admin_draft_member(&subscription, request, &draft, error)) {
        if (error->id == MSG_MEMBER_EXISTS)
            admin_start_waiting_members(subscription.source);
        return false;
    }
    if (!subscription_change(&subscription, admin_store_member, &draft, error))
        return false;
    admin_announce_member(&draft);
    return true;
}

bool admin_remove_member(Context *ctx, const SetName *set, const char *target_table, const Removal *removal,
                         Error *error)
{
    Subscription subscription;
    Members members;
    const Member *found = NULL;
    if (!subscription_find(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &members, error) ||
        !removal_reach(&subscription, removal, error) || !two_way_check_removal(&subscription, error) ||
        !subscription_find_member(&subscription, &members, target_table, &found, error) ||
        !two_way_check_unsent(&subscription, &found->target, removal->drop_targets, error))
        return false;
    Member member = *found;
    Removal for_good = *removal;
    for_good.withholds = true;
    if (!removal_run(&subscription, &(Members){&member, 1}, false, &for_good, error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "%s is no longer a member of the set %s.", member.target.name,
               subscription_label(&subscription, &ctx->arena));
    return true;
}

static bool is_number(TypeKind kind)
{
    return kind >= TYPE_BOOLEAN && kind <= TYPE_FLOAT;
}

static bool is_datetime(TypeKind kind)
{
    return kind >= TYPE_DATE && kind <= TYPE_INSTANT;
}

/* Where types are hints, moments and the like are kept as text, so such text may be anything but a number. */
static bool kinds_clash(const Type *from, const Type *to)
{
    if (from->kind == to->kind || from->kind == TYPE_ANY || to->kind == TYPE_ANY || to->kind == TYPE_TEXT ||
        to->kind == TYPE_OTHER || (to->is_hint && to->kind == TYPE_BYTES))
        return from->kind == TYPE_BYTES && to->kind == TYPE_TEXT && !to->is_hint;
    if (is_number(from->kind) || is_number(to->kind))
        return !is_number(from->kind) || !is_number(to->kind);
    if (is_datetime(from->kind) && is_datetime(to->kind))
        return (from->kind == TYPE_TIME) != (to->kind == TYPE_TIME);
    return !(from->kind == TYPE_TEXT && (from->is_hint || to->is_hint));
}

/* Only where the source's own limit says so. A value that turns out too large is refused when it comes. */
static bool is_narrower(const Type *from, const Type *to)
{
    if (from->kind != to->kind || from->is_hint || to->is_hint)
        return false;
    if (from->kind == TYPE_DECIMAL)
        return from->precision > 0 && to->precision > 0 &&
               (to->scale < from->scale || to->precision - to->scale < from->precision - from->scale);
    return (to->length > 0 && to->length < from->length) || (to->bytes > 0 && to->bytes < from->bytes);
}

static bool needs_value(const Table *table, const Column *column)
{
    return table->triggers.count == 0 && column->not_null && column->default_kind == DEFAULT_NONE &&
           !column->generated && column->identity == IDENTITY_NONE;
}

static bool find_column(const Table *table, const char *name, Arena *arena, size_t *index, Error *error)
{
    const TextList names = naming_columns_of(table, arena);
    return naming_match(&names, name, index, error);
}

static bool check_format(const Mapping *mapping, const Table *to, Arena *arena, Error *error)
{
    bool *written = ARENA_ARRAY(arena, bool, to->columns.count);
    TextList faults = {0};
    bool lacks = false;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        size_t index = NOT_FOUND;
        if (!find_column(to, mapped->target_name, arena, &index, error))
            return false;
        if (index == NOT_FOUND) {
            texts_add(arena, &faults, arena_format(arena, "%s is missing", mapped->target_name));
            lacks = true;
            continue;
        }
        const Column *column = &to->columns.items[index];
        written[index] = true;
        if (!mapped_is_cast(mapped) && (kinds_clash(&mapped->from->type, &column->type) ||
                                        is_narrower(&mapped->from->type, &column->type)))
            texts_add(arena, &faults,
                      arena_format(arena, "%s is %s, and is to hold %s", column->name, column->declared,
                                   mapped->from->declared));
    }
    for (size_t i = 0; i < to->columns.count; i++)
        if (!written[i] && needs_value(to, &to->columns.items[i]))
            texts_add(arena, &faults,
                      arena_format(arena, "%s gets no value, and is NOT NULL without a default",
                                   to->columns.items[i].name));
    if (faults.count == 0)
        return true;
    error_set(error, lacks ? MSG_TARGET_COLUMNS : MSG_TARGET_MISMATCH,
              "the table %s does not suit the member: %s", mapping->label, texts_join(arena, &faults, "; "));
    return FAIL_ADVISING(error, "Alter the table or the member. CHKFMT(*NO) skips this check.");
}

static bool check_kind(const Mapping *mapping, const Table *to, Arena *arena, Error *error)
{
    const TextList key = mapping_key(mapping, arena);
    if (to->kind == TABLE_VIEW && mapping->keeps == KEEP_CURRENT && key.count == 0) {
        error_set(error, MSG_KEY_REQUIRED, "%s is a view, whose rows can be matched only by a key",
                  mapping->label);
        return FAIL_ADVISING(error, "Name key columns with KEYCOL.");
    }
    TextList identity = {0};
    for (size_t i = 0; mapping->keeps == KEEP_ALL && i < mapping->columns.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(arena, &identity, mapping->columns.items[i].target_name);
    if (identity.count == 0 || !table_is_unique_on(to, &identity))
        return true;
    error_set(error, MSG_TARGET_MISMATCH,
              "the table %s does not suit the member: %s is unique, and a history has a row for each change",
              mapping->label, texts_join(arena, &identity, ", "));
    return FAIL_ADVISING(error, "Drop that index, or choose UNIQUE(*YES).");
}

/* The rows come later, so the source is looked at now for values that its declared types do not hold. */
static bool choose_types(const WriteSet *write_set, const Mapping *mapping, Type **types, Error *error)
{
    bool widened = false;
    *types = column_types_declared(mapping, write_set->arena);
    return !column_types_need_scan(mapping, false) ||
           column_types_scan(write_set, mapping, *types, &widened, error);
}

static bool create_table(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Type *types = NULL;
    return table_design_check_names(table_write->mapping, error) &&
           choose_types(write_set, table_write->mapping, &types, error) &&
           target_table_create(write_set, table_write, types, error) &&
           target_table_finish(write_set, table_write, PHASE_INDEXES, error);
}

static WriteSet start_write_set(MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    WriteSet write_set = write_set_make(subscription->ctx, subscription->target, draft->arena);
    write_set.reader = subscription->source;
    write_set.kept_in_step = true;
    write_set_add(&write_set, &draft->plan.mapping);
    return write_set;
}

static bool prepare(MemberDraft *draft, WriteSet *write_set, Error *error)
{
    TableWrite *table_write = write_set->writes.items[0];
    const Mapping *mapping = table_write->mapping;
    Table *to = NULL;
    if (!write_set->target->dialect->schema->describe(write_set->target, &mapping->target_name, draft->arena,
                                                      &to, error))
        return false;
    if (!to)
        return table_write->mapping->creation == CREATION_NONE ||
               (create_table(write_set, table_write, error) &&
                target_table_ensure_index(write_set, table_write, error));
    if (draft->request->check_format &&
        !(check_format(mapping, to, draft->arena, error) && check_kind(mapping, to, draft->arena, error)))
        return false;
    if (table_write_bind(write_set, table_write, to, error))
        return target_table_ensure_index(write_set, table_write, error);
    if (error->id != MSG_TARGET_COLUMNS || draft->request->check_format)
        return false;
    error_clear(error);
    return true;
}

bool member_prepare_target(MemberDraft *draft, Error *error)
{
    WriteSet write_set = start_write_set(draft);
    const bool ok = prepare(draft, &write_set, error);
    draft->plan.mapping = *write_set.writes.items[0]->mapping;
    write_set_free(&write_set);
    return ok;
}

/* The old name of a column that was renamed: it held the same, and the member no longer writes it. */
static const char *find_old_name(const MemberDraft *draft, const MemberColumn *column,
                                 const MemberColumns *old)
{
    for (size_t i = 0; i < old->count; i++) {
        bool retired =
            text_equal(old->items[i].expression, column->expression) && old->items[i].type == column->type;
        for (size_t j = 0; retired && j < draft->rows.columns.count; j++)
            retired = !text_equal_fold(draft->rows.columns.items[j].target_name, old->items[i].target_name);
        if (retired)
            return old->items[i].target_name;
    }
    return NULL;
}

static bool extend(MemberDraft *draft, const WriteSet *write_set, const Table *to, const MemberColumns *old,
                   Error *error)
{
    const Mapping *mapping = &draft->plan.mapping;
    Type *types = NULL;
    for (size_t i = 0; i < mapping->columns.count && i < draft->rows.columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        const char *old_name = find_old_name(draft, &draft->rows.columns.items[i], old);
        size_t index = NOT_FOUND;
        if (!find_column(to, mapped->target_name, draft->arena, &index, error))
            return false;
        if (index != NOT_FOUND || mapped->fill > FILL_BEFORE_IMAGE)
            continue;
        if (old_name && table_column(to, old_name)) {
            if (!session_execute(write_set->target, error, write_set->target->dialect->formats->rename_column,
                                 &to->name, old_name, mapped->target_name))
                return false;
            continue;
        }

        Column column = *mapped->from;
        if (!types && !choose_types(write_set, mapping, &types, error))
            return false;
        if (mapping->source->dialect != write_set->target->dialect)
            write_set->target->dialect->schema->declare(write_set->target, &column, &types[i], draft->arena);
        if (!naming_check_length(write_set->target, "column", mapped->target_name, error) ||
            !session_execute(write_set->target, error, write_set->target->dialect->formats->add_column,
                             &to->name, mapped->target_name, column.declared))
            return false;
    }
    return true;
}

bool member_extend_target(MemberDraft *draft, const MemberColumns *old, Error *error)
{
    WriteSet write_set = start_write_set(draft);
    const Mapping *mapping = &draft->plan.mapping;
    Table *to = NULL;
    const bool ok = write_set.target->dialect->schema->describe(write_set.target, &mapping->target_name,
                                                                draft->arena, &to, error) &&
                    (!to || to->kind == TABLE_VIEW || mapping->creation == CREATION_NONE ||
                     extend(draft, &write_set, to, old, error));
    write_set_free(&write_set);
    return ok;
}

static bool check_numbers(const MemberDraft *draft, const Members *others, Error *error)
{
    const bool staged = draft->source.kind == SOURCE_STAGED;
    const char *feeder = draft->origin.extension->fed_by;
    RegistrationExts extensions;
    if (!extensions_read(draft->source.session, draft->arena, &extensions, error))
        return false;
    for (size_t i = 0; i < others->count; i++) {
        const RegistrationExt *other = extensions_find(&extensions, &others->items[i].source);
        if (!other || ((other->capture == CAPTURE_STAGED) == staged &&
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
    return check_numbers(draft, others, error) &&
           (!request->add_registration || request->structure == STRUCTURE_REPLICA ||
            check_unregistered(draft, target, error));
}

static TextList key_of(const MemberDraft *draft, bool at_target)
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
        : source->kind != SOURCE_CAPTURED ? "its source is no table with triggers"
        : key_of(draft, false).count == 0 ? "it has no key"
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

/* A CCD says what became of each of its keys, and nothing of before images. */
static bool can_use_ccd(const MemberDraft *draft)
{
    const Mapping *mapping = &draft->plan.mapping;
    const TextList own = key_of(draft, false);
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

/* Its set must be able to stop where the CCD has got to, and must not be waiting for itself. */
bool cascade_settle(MemberDraft *draft, const Members *others, Error *error)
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
        const TextList key = key_of(draft, false);
        return staging_attach(subscription->source, member,
                              name_list_pack(subscription->source, &key, draft->arena), self, error);
    }
    const RegistrationOptions options = {.structure = (Structure)member->structure,
                                         .uncondensed = member->condensed != CONDENSED_YES,
                                         .incomplete = !member->complete,
                                         .key_columns = is_ccd ? key_of(draft, true) : (TextList){0},
                                         .fed_by = is_ccd ? self : NULL,
                                         .added_by = ADDED_BY_ADMIN};
    int64_t start = 0;
    return !*registered || registration_add(subscription->target, &member->target, &options, &start, error);
}
