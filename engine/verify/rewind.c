#include "engine/verify/rewind.h"

#include "engine/apply/markers.h"
#include "engine/replica/feed.h"

/* Of a map of keys. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

static void note_marker(Candidate *candidate, const Image *image)
{
    if (image->operation != OPERATION_TRUNCATE)
        candidate_set_aside(candidate, OUTCOME_NOT_IN_STEP, NOT_RECORDED);
    else if (candidate_is_open(candidate))
        candidate_set_aside(candidate, OUTCOME_PENDING, "its source has been truncated");
}

/* False for a marker. */
static bool note_change(Diff *diff, const Image *image)
{
    if (image_is_marker(image))
        note_marker(diff->subject->context, image);
    diff->subject->result.backlog += image->operation != OPERATION_UPDATE || image->sign == PLUS;
    return !image_is_marker(image);
}

static bool take_back(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    return !note_change(diff, image) || diff_add(diff, image->row, image->sign == PLUS ? MINUS : PLUS, error);
}

static bool hold_staged(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    return !note_change(diff, image) || diff_hold(diff, image->row, true, error);
}

static bool hold_own(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    if (!image_is_marker(image))
        return diff_hold(diff, image->row, false, error);
    candidate_set_aside(diff->subject->context, OUTCOME_PENDING,
                        "the replica's table was truncated or altered, which the next cycle must answer");
    return true;
}

static bool read_staged(Candidate *candidate, const Source *ccd, Diff *diff, Error *error)
{
    const Attempt *attempt = candidate->attempt;
    const Lane lane = {.feed = ccd, .transfer = candidate->subject.transfer};
    const Fetch fetch = {&(Job){.workspace = attempt->subscription.workspace}, attempt->subscription.source,
                         &lane, (Range){attempt->progress.synchpoint, INT64_MAX}};
    return images_read(&fetch, hold_staged, diff, error);
}

static bool read_captured(Candidate *candidate, Diff *diff, Error *error)
{
    const Pair pair = {.down = diff->mapping, .lane = &candidate->lane};
    const Feed feed = {.subscription = &candidate->attempt->subscription,
                       .pair = &pair,
                       .side = SIDE_MASTER,
                       .whose = WHOSE_ANY,
                       .in_slice = true,
                       .visit = take_back,
                       .context = diff};
    const char *horizon = NULL;
    return feed_read_since(&feed, candidate->lane.from, &horizon, &diff->arena, error);
}

/* The keys that the replica's application has changed, and that the way down has not answered. */
static bool read_own(Candidate *candidate, ImageVisitor *visit, void *context, Arena *arena, Error *error)
{
    Pair pair;
    const Feed feed = {.subscription = &candidate->attempt->subscription,
                       .pair = &pair,
                       .side = SIDE_REPLICA,
                       .whose = WHOSE_OTHERS,
                       .keys_only = true,
                       .visit = visit,
                       .context = context};
    const char *horizon = NULL;
    if (!pair_make(&candidate->subject.transfer->mapping, arena, &pair, error))
        return false;
    pair.changes = candidate->own;
    return feed_read_since(&feed, candidate->own_from, &horizon, arena, error);
}

/* A replica's changes are read after its rows, so that even without a snapshot they account for all of them.
 */
bool rewind_diff(Diff *diff, Error *error)
{
    Candidate *candidate = diff->subject->context;
    const Attempt *attempt = candidate->attempt;
    const Source *source = &candidate->plan.member.source;
    const Source *ccd = source->kind == SOURCE_STAGED ? source : &candidate->plan.ccd;
    if (source->kind != SOURCE_STATIC)
        diff->subject->result.synchpoint = attempt->progress.synchpoint;
    if (ccd->table && !read_staged(candidate, ccd, diff, error))
        return false;
    if (!diff->mapping->keyed && diff->subject->result.backlog > 0 && candidate_is_open(candidate))
        candidate_set_aside(candidate, OUTCOME_PENDING,
                            "it has no key, and the CCD that it reads has changed");
    return (source->kind != SOURCE_CAPTURED || read_captured(candidate, diff, error)) &&
           (!candidate->own.table || read_own(candidate, hold_own, diff, &diff->arena, error)) &&
           progress_check(attempt->subscription.target, &attempt->progress, error);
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
bool rewind_check_unraced(Candidate *candidate, const Job *job, Error *error)
{
    const Transfer *transfer = candidate->subject.transfer;
    if (!candidate->own.table || delta_size(&transfer->delta) == 0)
        return true;
    Race race = {.mapping = &transfer->mapping,
                 .rules = comparison_rules(&transfer->mapping, job->arena),
                 .written = keymap_make(job->workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES)};
    const bool ok =
        delta_each(&transfer->delta, &job->spool, race.rules.width, ALL_KINDS, note_written, &race, error) &&
        read_own(candidate, check_unwritten, &race, job->arena, error);
    keymap_free(&race.written);
    buffer_free(&race.key);
    return ok;
}
