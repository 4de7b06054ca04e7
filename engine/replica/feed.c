#include "engine/replica/feed.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>

static Session *session_of(const Feed *feed)
{
    return feed->side == SIDE_MASTER ? feed->subscription->source : feed->subscription->target;
}

static Mapping choose_mapping(const Feed *feed, Arena *arena)
{
    Mapping mapping = feed->side == SIDE_MASTER ? *feed->pair->down : feed->pair->up;
    const size_t count = mapping.columns.count;
    mapping.where = feed->in_slice ? mapping.where : NULL;
    mapping.columns.items =
        memcpy(ARENA_ARRAY(arena, Mapped, count), mapping.columns.items, count * sizeof(Mapped));
    for (size_t i = 0; feed->keys_only && i < count; i++)
        if (!mapping.columns.items[i].is_key)
            mapping.columns.items[i].sql = "NULL";
    return mapping;
}

/* With a condition, the changes that meet it, whatever their units. */
static bool read_images(const Feed *feed, Range range, const char *condition, Error *error)
{
    Session *session = session_of(feed);
    Arena arena = {0};
    Source source = feed->side == SIDE_MASTER ? feed->pair->lane->plan->member.source : feed->pair->changes;
    Transfer transfer = {.mapping = choose_mapping(feed, &arena)};
    const Lane lane = {.feed = &source, .transfer = &transfer};
    const Fetch fetch = {&(Job){.workspace = feed->subscription->workspace}, session, &lane, range};
    source.only = arena_format(
        &arena, "%s AND %s", condition ? condition : "1 = 1",
        feed->whose == WHOSE_ANY ? "1 = 1" : set_key_other_origin(session, &feed->subscription->key, &arena));

    const bool own_transaction = !session_in_transaction(session);
    bool ok = !own_transaction || session_begin(session, ACCESS_READ, error);
    if (ok) {
        ok = (condition ? images_read_kept : images_read)(&fetch, feed->visit, feed->context, error);
        ok = own_transaction ? session_end(session, ok, error) : ok;
    }
    arena_free(&arena);
    return ok;
}

bool feed_read(const Feed *feed, Range range, Error *error)
{
    return range.after >= range.through || read_images(feed, range, NULL, error);
}

/* Without horizons, a change that a pass takes meanwhile is missed by the first reading and found by the
 * second. One that is not sequenced yet comes again at the next call. */
static bool read_around_pass(const Feed *feed, int64_t synchpoint, const char **horizon, Arena *arena,
                             Error *error)
{
    Session *session = session_of(feed);
    const Pass *head = NULL;
    Sql unsequenced = session_sql(session);
    session->dialect->capture->add_between(&unsequenced, NULL, NULL);
    if (!read_images(feed, (Range){0}, sql_finish(&unsequenced, arena), error) ||
        !pass_read_head(session, arena, &head, error))
        return false;
    if (*horizon && !integer_parse(*horizon, strlen(*horizon), &synchpoint))
        return FAIL(error, MSG_INTERNAL, "%s is no synchpoint", *horizon);
    *horizon = head ? arena_format(arena, "%" PRId64, head->synchpoint) : NULL;
    return !head || feed_read(feed, (Range){synchpoint, head->synchpoint}, error);
}

/* The head is read before the horizon, so no change falls between the two readings. */
bool feed_read_since(const Feed *feed, int64_t synchpoint, const char **horizon, Arena *arena, Error *error)
{
    Session *session = session_of(feed);
    const CaptureOps *capture = session->dialect->capture;
    const Pass *head = NULL;
    if (capture->gather_unit)
        return read_around_pass(feed, synchpoint, horizon, arena, error);
    if (!*horizon && !(pass_read_head(session, arena, &head, error) &&
                       (!head || feed_read(feed, (Range){synchpoint, head->synchpoint}, error))))
        return false;
    const char *from = head ? head->horizon : *horizon;
    if (!session_query_text(session, arena, horizon, error, "%s", capture->horizon))
        return false;
    if (!from || !*horizon || text_equal(from, *horizon))
        return true;
    Sql between = session_sql(session);
    capture->add_between(&between, from, *horizon);
    const bool ok = read_images(feed, (Range){0}, sql_text(&between), error);
    sql_free(&between);
    return ok;
}

bool feed_read_own(const Feed *feed, Error *error)
{
    return read_images(feed, (Range){0}, session_of(feed)->dialect->capture->own_changes, error);
}
