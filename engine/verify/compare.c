#include "engine/verify/compare.h"

#include "base/convert.h"
#include "catalog/progress.h"
#include "catalog/source.h"
#include "engine/load/load.h"
#include "engine/load/skip_file.h"
#include "engine/reader.h"
#include "engine/verify/findings.h"
#include "engine/write/rejects.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A diff has two spools and two maps beside its sorter. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

/* Both sides' readers. Only the source's, which is on the caller's thread, shows their progress. */
typedef struct Race {
    atomic_bool failed;
    atomic_llong done;
    Progress progress;
} Race;

typedef struct SetRunner {
    Race *race;
    ReadRequest reading;
    Diff *diff;
    bool of_source;
    bool ok;
    bool called_off; /* for the other's failure */
    Error error;
} SetRunner;

/* The result lasts until the next call. */
static const Value *coerce(Diff *diff, const Value *row)
{
    if (!diff->coerced)
        return row;
    arena_reset(&diff->row_arena);
    for (size_t i = 0; i < diff->rules.width; i++) {
        diff->coerced[i] = row[i];
        comparison_coerce(diff->mapping, i, &diff->coerced[i], &diff->row_arena);
    }
    return diff->coerced;
}

bool diff_add(Diff *diff, const Value *row, Sign sign, Error *error)
{
    return row_bag_add(&diff->source, coerce(diff, row), sign, error);
}

static bool add_batch(void *context, Batch *batch, Error *error)
{
    SetRunner *runner = context;
    Race *race = runner->race;
    runner->called_off = atomic_load(&race->failed);
    if (runner->called_off)
        return FAIL(error, MSG_INTERRUPTED, "the other side could not be read");
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!(runner->of_source ? diff_add(runner->diff, rows_at(&batch->rows, r), PLUS, error)
                                : row_bag_add(&runner->diff->target, rows_at(&batch->rows, r), PLUS, error)))
            return false;
    atomic_fetch_add(&race->done, (long long)batch->rows.count);
    if (runner->of_source) {
        race->progress.done = atomic_load(&race->done);
        log_progress(runner->diff->setup->ctx->log, race->progress);
    }
    return true;
}

static void *run_side(void *argument)
{
    SetRunner *runner = argument;
    runner->reading.consume = add_batch;
    runner->reading.context = runner;
    runner->ok = reader_run(&runner->reading, &runner->error);
    if (!runner->ok)
        atomic_store(&runner->race->failed, true);
    return NULL;
}

static bool read_sides(Diff *diff, Error *error)
{
    const DiffSetup *setup = diff->setup;
    const BatchLimits limits = setup->ctx->limits.batch;
    const Selection from = mapping_select_source(diff->mapping, &diff->arena);
    const Selection to = mapping_select_target(diff->mapping, &diff->arena);
    Race race = {.progress = {.activity = "comparing", .table = diff->mapping->label}};
    SetRunner source = {.race = &race,
                        .reading = {.session = setup->reader, .selection = &from, .limits = limits},
                        .diff = diff,
                        .of_source = true};
    SetRunner target = {.race = &race,
                        .reading = {.session = setup->target, .selection = &to, .limits = limits},
                        .diff = diff};
    if (!load_estimate(setup->reader, diff->mapping, &race.progress.expected, error))
        return false;
    race.progress.expected *= 2;

    pthread_t thread;
    const bool beside =
        setup->reader != setup->target && pthread_create(&thread, NULL, run_side, &target) == 0;
    run_side(&source);
    if (beside)
        pthread_join(thread, NULL);
    else if (source.ok)
        run_side(&target);

    if (!source.ok || !target.ok)
        error_move(error, !source.ok && !source.called_off ? &source.error : &target.error);
    error_clear(&source.error);
    error_clear(&target.error);
    return source.ok && target.ok;
}

/* False where the row is its own key. */
static bool digest_key(Diff *diff, const Value *row, const Type *types, Digest *digest)
{
    buffer_truncate(&diff->key, 0);
    const bool keyed = net_key(diff->rules, row, types, &diff->key);
    *digest = digest_of(diff->key.data, diff->key.size, 0);
    return keyed;
}

bool diff_hold(Diff *diff, const Value *row, bool of_source, Error *error)
{
    const Type *types = of_source ? diff->source.types : diff->target.types;
    Digest key;
    return !digest_key(diff, of_source ? coerce(diff, row) : row, types, &key) ||
           keymap_put(&diff->held, key, 1, error);
}

static bool add_unmatched(void *context, const RowMultiset *bag, const Value *row, Sign sign, Error *error)
{
    Diff *diff = context;
    Digest key;
    uint64_t wanted = !diff->by_rows;
    if (diff->by_rows && digest_key(diff, row, bag->types, &key) &&
        !keymap_get(&diff->crowded, key, &wanted, error))
        return false;
    return log_may_continue(diff->setup->ctx->log, error) &&
           (!wanted || net_add(diff->net, row, bag->types, bag == &diff->source ? sign : MINUS, error));
}

static bool fill_net(Diff *diff, NetRules rules, Error *error)
{
    net_free(diff->net);
    diff->net = net_new(rules, diff->setup->ctx->limits.sort_bytes);
    return row_bag_each_unmatched(&diff->source, &diff->target, add_unmatched, diff, error) &&
           row_bag_each_unmatched(&diff->target, &diff->source, add_unmatched, diff, error);
}

bool diff_open(Diff *diff, const DiffSetup *setup, ComparedTable *subject, Error *error)
{
    const Mapping *mapping = subject->mapping;
    const size_t memory = setup->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES;
    *diff = (Diff){.setup = setup, .subject = subject, .mapping = mapping};
    diff->rules = comparison_rules(mapping, &diff->arena);
    diff->source = row_bag_make(diff->rules, mapping->from_types, memory);
    diff->target = row_bag_make(diff->rules, mapping->to_types, memory);
    diff->held = diff->crowded = keymap_make(memory);
    for (size_t i = 0; !diff->coerced && i < diff->rules.width; i++)
        if (comparison_coerces(mapping, i))
            diff->coerced = ARENA_ARRAY(&diff->arena, Value, diff->rules.width);
    if (!read_sides(diff, error) || (setup->adjust && !setup->adjust(diff, error)))
        return false;
    if (subject->result.outcome != OUTCOME_EQUAL)
        return true;
    subject->result.mapping = mapping;
    subject->result.source_rows = diff->source.rows;
    return row_bags_agree(&diff->source, &diff->target) || fill_net(diff, diff->rules, error);
}

/* A net gives one row of each side for a key. Where more are left, they are told apart as whole rows. */
static bool turn_to_rows(Diff *diff, Error *error)
{
    NetColumn *columns = ARENA_ARRAY(&diff->arena, NetColumn, diff->rules.width);
    for (size_t i = 0; i < diff->rules.width; i++) {
        columns[i] = diff->rules.columns[i];
        columns[i].is_key = false;
    }
    diff->by_rows = true;
    return fill_net(diff, (NetRules){columns, diff->rules.width}, error);
}

/* Takes from the change what is no difference, or not yet one. */
static bool sift(Diff *diff, NetChange *change, Error *error)
{
    Comparison *result = &diff->subject->result;
    const Digest key = digest_of(change->key.data, change->key.size, 0);
    uint64_t held = 0;
    int64_t omitted = 0;
    if (!change->whole && !keymap_get(&diff->held, key, &held, error))
        return false;
    if (held || (!change->whole && (change->pluses > 1 || change->minuses > 1))) {
        result->unsettled += held != 0;
        change->pluses = change->minuses = 0;
        return held || keymap_put(&diff->crowded, key, 1, error);
    }
    if (!omissions_cover(&diff->setup->omissions, diff->mapping, change, &omitted, error))
        return false;
    result->skipped += omitted;
    change->pluses -= change->after ? omitted : 0;
    change->minuses -= change->before ? omitted : 0;
    return true;
}

static bool note(Diff *diff, const NetChange *change, Error *error)
{
    const Difference difference = {.kind = !change->before ? DIFFERENCE_MISSING
                                           : change->after ? DIFFERENCE_CHANGED
                                                           : DIFFERENCE_EXTRA,
                                   .rows = change->after ? change->pluses : change->minuses,
                                   .source = change->after,
                                   .target = change->before};
    return findings_add(diff->setup->findings, &diff->subject->result, &difference, error);
}

bool diff_next(Diff *diff, NetChange *change, Error *error)
{
    *change = (NetChange){0};
    while (diff->net) {
        if (!log_may_continue(diff->setup->ctx->log, error) || !net_next(diff->net, change, error))
            return false;
        if (!change->key.data && (diff->by_rows || diff->crowded.count == 0))
            return true;
        if (!(change->key.data ? change->pluses + change->minuses == 0 || sift(diff, change, error)
                               : turn_to_rows(diff, error)))
            return false;
        if (change->pluses + change->minuses > 0)
            return note(diff, change, error);
    }
    return true;
}

void diff_close(Diff *diff)
{
    net_free(diff->net);
    row_bag_free(&diff->source);
    row_bag_free(&diff->target);
    keymap_free(&diff->held);
    keymap_free(&diff->crowded);
    buffer_free(&diff->key);
    arena_free(&diff->row_arena);
    arena_free(&diff->arena);
}

bool diff_run(const DiffSetup *setup, ComparedTable *subject, Error *error)
{
    Diff diff;
    NetChange change = {.key = {"", 0}};
    bool ok = diff_open(&diff, setup, subject, error);
    while (ok && change.key.data)
        ok = diff_next(&diff, &change, error);
    diff_close(&diff);
    return ok || FAIL_IN(error, "table %s", subject->result.table);
}

Mappings compared_mappings(const ComparedTables *subjects, Arena *arena)
{
    Mappings mappings = {0};
    for (size_t i = 0; i < subjects->count; i++)
        *LIST_PUSH(arena, mappings) = subjects->items[i]->mapping;
    return mappings;
}

enum {
    BUCKETS = 1 << 12 /* more would leave fewer rows to sort, but their sums would not stay in the cache */
};

/* A record is this, and then the packed row. */
typedef struct Head {
    uint16_t bucket;
    int16_t sign;
} Head;

RowMultiset row_bag_make(NetRules rules, const Type *types, size_t memory_limit)
{
    RowMultiset bag = {.rules = rules,
                       .types = types,
                       .exact = true,
                       .sums = memory_zeroed(BUCKETS, sizeof(Digest)),
                       .spool = spool_make(memory_limit)};
    for (size_t i = 0; i < rules.width; i++)
        bag.exact = bag.exact && rules.columns[i].image_as.kind == TYPE_ANY && !rules.columns[i].passive;
    return bag;
}

static Digest hash_canonical(RowMultiset *bag, const Value *row)
{
    buffer_truncate(&bag->image, 0);
    for (size_t i = 0; i < bag->rules.width; i++)
        if (!bag->rules.columns[i].passive)
            convert_pack_canonical(&bag->image, &bag->types[i], &bag->rules.columns[i].image_as, &row[i],
                                   &bag->arena);
    arena_reset(&bag->arena);
    return digest_of(bag->image.data, bag->image.size, 0);
}

bool row_bag_add(RowMultiset *bag, const Value *row, Sign sign, Error *error)
{
    Buffer *record = &bag->record;
    Head head = {.sign = (int16_t)sign};
    buffer_truncate(record, 0);
    buffer_append(record, &head, sizeof head);
    values_pack(record, row, bag->rules.width);
    const Digest hash = bag->exact ? digest_of(record->data + sizeof head, record->size - sizeof head, 0)
                                   : hash_canonical(bag, row);
    head.bucket = (uint16_t)(hash.low % BUCKETS);
    memcpy(record->data, &head, sizeof head);

    Digest *sum = &bag->sums[head.bucket];
    sum->high += sign == PLUS ? hash.high : -hash.high;
    sum->low += sign == PLUS ? hash.low : -hash.low;
    bag->rows += sign;
    return spool_add(&bag->spool, (Record){record->data, record->size}, error);
}

bool row_bags_agree(const RowMultiset *a, const RowMultiset *b)
{
    return memcmp(a->sums, b->sums, BUCKETS * sizeof(Digest)) == 0;
}

bool row_bag_each_unmatched(const RowMultiset *bag, const RowMultiset *other, RowMultisetVisitor *visit,
                            void *context, Error *error)
{
    Value *row = memory_zeroed(bag->rules.width, sizeof(Value));
    SpoolReader reader = spool_read(&bag->spool, (SpoolRange){0, spool_size(&bag->spool)});
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        Head head;
        memcpy(&head, record.data, sizeof head);
        if (memcmp(&bag->sums[head.bucket], &other->sums[head.bucket], sizeof(Digest)) == 0)
            continue;
        values_unpack(record.data + sizeof head, row, bag->rules.width);
        ok = visit(context, bag, row, (Sign)head.sign, error);
    }
    spool_reader_free(&reader);
    free(row);
    return ok;
}

void row_bag_free(RowMultiset *bag)
{
    free(bag->sums);
    spool_free(&bag->spool);
    buffer_free(&bag->record);
    buffer_free(&bag->image);
    arena_free(&bag->arena);
}

enum {
    OMISSIONS_SHARE_OF_SORT_BYTES = 4
};

typedef struct Collector {
    Omissions *omissions;
    Mappings mappings;
    Error *error;
    bool ok;
} Collector;

/* What a row is known by. A kept row may or may not have been fitted, so one of the source's always is. */
typedef struct Mark {
    Digest digest;
    bool fits;
    bool of_key;
} Mark;

Omissions omissions_make(const Context *ctx)
{
    return (Omissions){.copies = keymap_make(ctx->limits.sort_bytes / OMISSIONS_SHARE_OF_SORT_BYTES)};
}

void omissions_free(Omissions *omissions)
{
    keymap_free(&omissions->copies);
}

/* `sign` is what the target was to do with the row. */
static Mark mark_row(const Omissions *omissions, const Mapping *mapping, const Value *row, bool of_source,
                     Sign sign)
{
    Arena arena = {0};
    Buffer packed = {0};
    const NetRules rules = mapping_rules(mapping, NET_VERIFY, &arena);
    Mark mark = {.fits = true,
                 .of_key = (omissions->by_key || sign == MINUS) &&
                           net_key(rules, row, of_source ? mapping->from_types : mapping->to_types, &packed)};
    if (!mark.of_key)
        buffer_truncate(&packed, 0);
    for (size_t i = 0; i < rules.width; i++) {
        Value value = row[i];
        if (mapping->columns.items[i].fill != FILL_VALUE)
            continue;
        if (of_source)
            comparison_coerce(mapping, i, &value, &arena);
        if (of_source && mapping_fit_value(mapping, i, &value, &arena))
            mark.fits = false;
        convert_to_canonical(&mapping->to_types[i], &rules.columns[i].image_as, &value, &arena);
        values_pack(&packed, &value, !mark.of_key);
    }
    buffer_add_char(&packed, (mark.of_key && omissions->by_key) || sign == PLUS ? '+' : '-');
    mark.digest =
        digest_of(packed.data, packed.size, digest_of(mapping->label, strlen(mapping->label), 0).low);
    buffer_free(&packed);
    arena_free(&arena);
    return mark;
}

static void collect_copies(Collector *c, const char *table, const char *image, int64_t copies)
{
    Arena arena = {0};
    for (size_t i = 0; c->ok && i < c->mappings.count; i++) {
        const Mapping *mapping = c->mappings.items[i];
        const Value *row =
            mapping->to && text_equal(mapping->label, table) ? row_image_read(mapping, image, &arena) : NULL;
        if (!row)
            continue;
        const Digest digest = mark_row(c->omissions, mapping, row, true, copies > 0 ? PLUS : MINUS).digest;
        uint64_t known = 0;
        c->ok = keymap_get(&c->omissions->copies, digest, &known, c->error) &&
                keymap_put(&c->omissions->copies, digest, known + (uint64_t)(copies > 0 ? copies : -copies),
                           c->error);
    }
    arena_free(&arena);
}

bool omissions_read(Omissions *omissions, Session *target, const SetKey *set, Mappings mappings, Error *error)
{
    Arena arena = {0};
    const ServerRow *server = NULL;
    SkipList found = {0};
    Collector collector = {omissions, mappings, error, true};
    omissions->by_key = set != NULL;
    collector.ok = (set || catalog_find(target, &arena, &server, error)) &&
                   ((!set && !server) || skipped_read(target, set, &arena, &found, error));
    const Skipped *skipped = found.items;
    for (size_t i = 0; collector.ok && i < found.count; i++)
        if (skipped[i].image && skipped[i].copies != NO_NUMBER)
            collect_copies(&collector, session_show(target, &skipped[i].target, &arena), skipped[i].image,
                           skipped[i].copies);
    arena_free(&arena);
    return collector.ok;
}

/* The file does not say how many equal rows a line stands for. */
static void collect_line(void *collector, const char *table, const char *image)
{
    collect_copies(collector, table, image, INT32_MAX);
}

bool omissions_read_file(Omissions *omissions, const char *file, Mappings mappings, Error *error)
{
    Collector collector = {omissions, mappings, error, true};
    return skip_file_read(file, collect_line, &collector, error) && collector.ok;
}

bool omissions_cover(const Omissions *omissions, const Mapping *mapping, const NetChange *change,
                     int64_t *rows, Error *error)
{
    const int64_t all = change->after ? change->pluses : change->minuses;
    uint64_t kept = 0;
    *rows = 0;
    if (omissions->copies.count == 0 && !mapping->skips)
        return true;
    const Mark mark = change->after ? mark_row(omissions, mapping, change->after, true, PLUS)
                                    : mark_row(omissions, mapping, change->before, false, MINUS);
    if (!keymap_get(&omissions->copies, mark.digest, &kept, error))
        return false;
    *rows = (mapping->skips && !mark.fits) || kept > (uint64_t)all ? all : (int64_t)kept;
    return true;
}
