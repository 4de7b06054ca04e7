#include "engine/admin/backlog.h"

#include "base/moment.h"
#include "catalog/server.h"
#include "catalog/source.h"

typedef struct Census {
    Session *source;
    const SetRow *set;
    Arena arena;
    const Pass *head;
    Horizons unsequenced;
    Registrations registrations;
    Interests interests;
    Backlog *backlog;
} Census;

/* `from` names the change table c. */
static bool count(Census *census, const char *from, Error *error)
{
    Rows rows;
    int64_t oldest = 0;
    Backlog *backlog = census->backlog;
    if (!session_query(census->source, &census->arena, &rows, error,
                       "SELECT count(*), CAST(min(c.IBMSNAP_LOGMARKER) AS TEXT) FROM %s", from))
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

static bool count_member(Census *census, const Member *member, Error *error)
{
    const Registration *registration = registrations_find(&census->registrations, &member->source);
    const Interest *interest = interests_find(&census->interests, &member->target);
    if (text_equal(member->state, MEMBER_DISABLED))
        return true;
    if (!registration || !interest)
        return FAIL(error, MSG_NO_SUBSCRIPTION, "%s no longer captures %s for this set",
                    census->source->address.label, member->source.name);
    if (!registration->changes.name || interest->synchpoint == NO_NUMBER)
        return true;

    const int64_t applied = census->set->position.synchpoint;
    const Range range = {applied > interest->synchpoint ? applied : interest->synchpoint,
                         census->head->synchpoint};
    return (registration->new_synchpoint <= range.after ||
            count(census, changes_from(census->source, &registration->changes, range, &census->arena),
                  error)) &&
           count_unsequenced(census, &registration->changes, error);
}

static bool fail_as_replaced(const Census *census, Error *error)
{
    return FAIL(error, MSG_SOURCE_REPLACED, "%s has been restored or replaced since the set last read it",
                census->source->address.label);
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
        !session_query(source, &census->arena, &now, error, "SELECT (%s), (%s)", capture->horizon,
                       capture->incarnation))
        return false;
    if (!census->head || !rows_text(&now, 0, 0) ||
        !text_equal(census->head->incarnation, rows_text(&now, 0, 1)) ||
        census->head->synchpoint < census->set->reported.synchpoint)
        return fail_as_replaced(census, error);
    census->unsequenced = (Horizons){census->head->horizon, rows_text(&now, 0, 0)};
    return registrations_read(source, &census->arena, &census->registrations, error) &&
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
    bool ok = read_source(&census, &(SetKey){control_id, set->qualifier, set->name}, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = count_member(&census, &members->items[i], error);
    session_rollback(source);
    arena_free(&census.arena);
    return ok;
}
