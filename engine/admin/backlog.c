#include "engine/admin/backlog.h"

#include "base/moment.h"
#include "catalog/progress.h"
#include "catalog/server.h"
#include "engine/capture/offer.h"

typedef struct Census {
    Session *source;
    const SetRow *set;
    Arena arena;
    const Pass *head;
    Horizons unsequenced;
    Registrations registrations;
    Extensions extensions;
    Interests interests;
    const char *counted; /* a condition on the changes */
    Backlog *backlog;
} Census;

static bool fail_as_replaced(const Census *census, Error *error)
{
    return FAIL(error, MSG_SOURCE_REPLACED, "%s has been restored or replaced since the set last read it",
                census->source->address.label);
}

/* `from` names the change table c. */
static bool count(Census *census, const char *from, Error *error)
{
    Rows rows;
    int64_t oldest = 0;
    Backlog *backlog = census->backlog;
    if (!session_query(census->source, &census->arena, &rows, error,
                       "SELECT count(*), CAST(min(c.IBMSNAP_LOGMARKER) AS TEXT) FROM %s AND %s", from,
                       census->counted))
        return false;
    backlog->changes += rows_integer(&rows, 0, 0);
    const char *time = rows_text(&rows, 0, 1);
    if (time && instant_parse(time, &oldest) && (backlog->oldest == NO_NUMBER || oldest < backlog->oldest))
        backlog->oldest = oldest;
    return true;
}

static bool count_unsequenced(Census *census, const Name *changes, Error *error)
{
    if (text_equal(census->unsequenced.from, census->unsequenced.to))
        return true;
    Sql from = session_sql(census->source);
    sql_add(&from, "%T AS c WHERE ", changes);
    census->source->dialect->capture->add_between(&from, census->unsequenced.from, census->unsequenced.to);
    return count(census, sql_finish(&from, &census->arena), error);
}

static bool count_captured(Census *census, const Registration *registration, int64_t after, Error *error)
{
    const Range range = {after, census->head->synchpoint};
    if (!registration || !registration->changes.name)
        return true;
    return (registration->new_synchpoint <= after ||
            count(census, changes_from(census->source, &registration->changes, range, &census->arena),
                  error)) &&
           count_unsequenced(census, &registration->changes, error);
}

static bool count_staged(Census *census, const Name *ccd, int64_t after, Error *error)
{
    return count(
        census,
        session_format(census->source, &census->arena, "%T AS c WHERE c.IBMSNAP_COMMITSEQ > %q", ccd, after),
        error);
}

/* A view holds no changes back, so some that it has not seen may be pruned. It is still behind by at least
 * one. */
static bool count_view(Census *census, const Extension *view, int64_t after, Error *error)
{
    const NameList tables = offer_base_tables(view, &census->arena);
    for (size_t i = 0; i < tables.count; i++) {
        const Registration *table = registrations_find(&census->registrations, &tables.items[i]);
        const int64_t before = census->backlog->changes;
        if (!count_captured(census, table, after, error))
            return false;
        census->backlog->changes +=
            census->backlog->changes == before && table && table->new_synchpoint > after;
    }
    return true;
}

static bool count_member(Census *census, const Member *member, Error *error)
{
    const Registration *registration = registrations_find(&census->registrations, &member->source);
    const Extension *extension = extensions_find(&census->extensions, &member->source);
    const Interest *interest = interests_find(&census->interests, &member->target);
    if (text_equal(member->state, MEMBER_DISABLED) || member->structure == STRUCTURE_BASE_AGGREGATE)
        return true;
    if (!registration || !extension || !interest)
        return FAIL(error, MSG_NO_SUBSCRIPTION, "%s no longer captures %s for this set",
                    census->source->address.label, member->source.name);
    if (interest->synchpoint == NO_NUMBER)
        return true;

    const int64_t applied = census->set->position.synchpoint;
    const int64_t after = applied > interest->synchpoint ? applied : interest->synchpoint;
    if (text_equal(extension->capture, CAPTURE_STAGED))
        return count_staged(census, &member->source, after, error);
    if (census->head->synchpoint < census->set->reported.synchpoint)
        return fail_as_replaced(census, error);
    if (text_equal(extension->capture, CAPTURE_VIEW))
        return count_view(census, extension, after, error);
    if (!text_equal(member->reads_ccd, YES) || !registration->ccd.name || registration->synchpoint <= after)
        return count_captured(census, registration, after, error);
    return count_staged(census, &registration->ccd, after, error) &&
           count_captured(census, registration, registration->synchpoint, error);
}

static bool read_source(Census *census, const SetKey *key, Error *error)
{
    Session *source = census->source;
    const CaptureOps *capture = source->dialect->capture;
    const ServerRow *server = NULL;
    Rows now;
    if (!catalog_find(source, &census->arena, &server, error))
        return false;
    if (!capture || !server || !text_equal(server->id, census->set->source_id))
        return fail_as_replaced(census, error);
    if (!pass_read_head(source, &census->arena, &census->head, error) ||
        !session_query(source, &census->arena, &now, error, "SELECT (%s), (%s) FROM %C", capture->horizon,
                       capture->incarnation, SERVER_TABLE))
        return false;
    if (!census->head || !rows_text(&now, 0, 0) ||
        !text_equal(census->head->incarnation, rows_text(&now, 0, 1)))
        return fail_as_replaced(census, error);
    census->unsequenced = (Horizons){census->head->horizon, rows_text(&now, 0, 0)};
    return registrations_read(source, &census->arena, &census->registrations, error) &&
           extensions_read(source, &census->arena, &census->extensions, error) &&
           interests_read(source, key, &census->arena, &census->interests, error);
}

bool backlog_measure(Session *source, const char *control_id, const SetRow *set, const Members *members,
                     Backlog *backlog, Error *error)
{
    *backlog = (Backlog){0, NO_NUMBER};
    if (members->count == 0)
        return true;
    if (!session_begin(source, ACCESS_READ, error))
        return false;
    Census census = {.source = source, .set = set, .backlog = backlog};
    const SetKey key = {control_id, set->qualifier, set->name};
    /* On the way up, what Apply has written at the replica is no change. */
    census.counted = members->items[0].structure == STRUCTURE_USER_TABLE
                         ? set_key_other_origin(source, &key, &census.arena)
                         : "1 = 1";
    bool ok = read_source(&census, &key, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = count_member(&census, &members->items[i], error);
    session_rollback(source);
    arena_free(&census.arena);
    return ok;
}

bool backlog_measure_replica(Session *replica, const char *control_id, const SetRow *set, Backlog *backlog,
                             Error *error)
{
    const SetKey key = {control_id, set->qualifier, set->name};
    Arena arena = {0};
    ProgressRow down = {0};
    Interests interests = {0};
    Members members = {0};
    bool ok = progress_read(replica, &key, &arena, &down, error) &&
              interests_read(replica, &key, &arena, &interests, error);
    for (size_t i = 0; i < interests.count; i++)
        *LIST_PUSH(&arena, members) = (Member){.source = interests.items[i].source,
                                               .target = interests.items[i].target,
                                               .structure = STRUCTURE_USER_TABLE};
    const SetRow up = {.qualifier = set->qualifier,
                       .name = set->name,
                       .position.synchpoint = down.settled,
                       .reported.synchpoint = NO_NUMBER,
                       .source_id = set->target_id};
    ok = ok && backlog_measure(replica, control_id, &up, &members, backlog, error);
    arena_free(&arena);
    return ok;
}
