#include "engine/verify/rewind.h"

#include "engine/apply/markers.h"
#include "engine/replica/feed.h"

/* Of a map of keys. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

static void note_marker(Witness *witness, const Image *image)
{
    if (image->operation != OPERATION_TRUNCATE)
        witness_dismiss(witness, OUTCOME_NOT_IN_STEP, NOT_RECORDED);
    else if (witness_is_open(witness))
        witness_dismiss(witness, OUTCOME_PENDING, "its source has been truncated");
}

/* False for a marker. */
static bool note_change(Contest *contest, const Image *image)
{
    if (image_is_marker(image))
        note_marker(contest->subject->context, image);
    contest->subject->result.backlog += image->operation != OPERATION_UPDATE || image->sign == PLUS;
    return !image_is_marker(image);
}

static bool take_back(void *context, const Image *image, Error *error)
{
    Contest *contest = context;
    return !note_change(contest, image) ||
           contest_add(contest, image->row, image->sign == PLUS ? MINUS : PLUS, error);
}

static bool hold_staged(void *context, const Image *image, Error *error)
{
    Contest *contest = context;
    return !note_change(contest, image) || contest_hold(contest, image->row, true, error);
}

static bool hold_own(void *context, const Image *image, Error *error)
{
    Contest *contest = context;
    if (!image_is_marker(image))
        return contest_hold(contest, image->row, false, error);
    witness_dismiss(contest->subject->context, OUTCOME_PENDING,
                    "the replica's table was truncated or altered, which the next cycle must answer");
    return true;
}

static bool read_staged(Witness *witness, const Source *ccd, Contest *contest, Error *error)
{
    const Inquest *inquest = witness->inquest;
    const Lane lane = {.feed = ccd, .transfer = witness->subject.transfer};
    const Fetch fetch = {&(Job){.workspace = inquest->subscription.workspace}, inquest->subscription.source,
                         &lane, (Range){inquest->progress.synchpoint, INT64_MAX}};
    return images_read(&fetch, hold_staged, contest, error);
}

static bool read_captured(Witness *witness, Contest *contest, Error *error)
{
    const Pair pair = {.down = contest->mapping, .lane = &witness->lane};
    const Feed feed = {.subscription = &witness->inquest->subscription,
                       .pair = &pair,
                       .side = SIDE_MASTER,
                       .whose = WHOSE_ANY,
                       .in_slice = true,
                       .visit = take_back,
                       .context = contest};
    const char *horizon = NULL;
    return feed_read_since(&feed, witness->lane.from, &horizon, &contest->arena, error);
}

/* The keys that the replica's application has changed, and that the way down has not answered. */
static bool read_own(Witness *witness, ImageVisitor *visit, void *context, Arena *arena, Error *error)
{
    Pair pair;
    const Feed feed = {.subscription = &witness->inquest->subscription,
                       .pair = &pair,
                       .side = SIDE_REPLICA,
                       .whose = WHOSE_OTHERS,
                       .keys_only = true,
                       .visit = visit,
                       .context = context};
    const char *horizon = NULL;
    if (!pair_make(&witness->subject.transfer->mapping, arena, &pair, error))
        return false;
    pair.changes = witness->own;
    return feed_read_since(&feed, witness->own_from, &horizon, arena, error);
}

/* A replica's changes are read after its rows, so that even without a snapshot they account for all of them.
 */
bool rewind_contest(Contest *contest, Error *error)
{
    Witness *witness = contest->subject->context;
    const Inquest *inquest = witness->inquest;
    const Source *source = &witness->plan.member.source;
    const Source *ccd = source->kind == SOURCE_STAGED ? source : &witness->plan.ccd;
    if (source->kind != SOURCE_STATIC)
        contest->subject->result.synchpoint = inquest->progress.synchpoint;
    if (ccd->table && !read_staged(witness, ccd, contest, error))
        return false;
    if (!contest->mapping->keyed && contest->subject->result.backlog > 0 && witness_is_open(witness))
        witness_dismiss(witness, OUTCOME_PENDING, "it has no key, and the CCD that it reads has changed");
    return (source->kind != SOURCE_CAPTURED || read_captured(witness, contest, error)) &&
           (!witness->own.table || read_own(witness, hold_own, contest, &contest->arena, error)) &&
           progress_check(inquest->subscription.target, &inquest->progress, error);
}

typedef struct Race {
    const Mapping *mapping;
    NetRules rules;
    Buffer key;
    KeyMap written;
} Race;

static bool note_written(void *context, const DeltaRow *row, Error *error)
{
    Race *race = context;
    return keymap_put(&race->written, digest_of(row->key.data, row->key.size, 0), 1, error);
}

static bool check_unwritten(void *context, const Image *image, Error *error)
{
    Race *race = context;
    uint64_t written = 0;
    buffer_truncate(&race->key, 0);
    if (net_key(race->rules, image->row, race->mapping->to_types, &race->key) &&
        !keymap_get(&race->written, digest_of(race->key.data, race->key.size, 0), &written, error))
        return false;
    if (!written)
        return true;
    error_set(error, MSG_SQL, "a row of %s was changed while it was repaired", race->mapping->label);
    error->kind = ERROR_BUSY;
    return false;
}

/* The written rows are locked, so whoever changed one of them first has committed by now. */
bool rewind_check_unraced(Witness *witness, const Job *job, Error *error)
{
    const Transfer *transfer = witness->subject.transfer;
    if (!witness->own.table || delta_size(&transfer->delta) == 0)
        return true;
    Race race = {.mapping = &transfer->mapping,
                 .rules = comparison_rules(&transfer->mapping, job->arena),
                 .written = keymap_make(job->workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES)};
    const bool ok =
        delta_each(&transfer->delta, &job->spool, race.rules.width, ALL_KINDS, note_written, &race, error) &&
        read_own(witness, check_unwritten, &race, job->arena, error);
    keymap_free(&race.written);
    buffer_free(&race.key);
    return ok;
}
