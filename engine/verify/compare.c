#include "engine/verify/compare.h"

#include "base/convert.h"
#include "catalog/progress.h"
#include "engine/load/skip_file.h"
#include "engine/load/table_load.h"
#include "engine/reader.h"
#include "engine/write/rejects.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A diff has two spools and two maps beside its sorter. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

/* ---- The rows of one side ---- */

enum {
    BUCKETS = 1 << 12 /* more would leave fewer rows to sort, but their sums would not stay in the cache */
};

/* Precedes each packed row in the spool. */
typedef struct RecordHeader {
    uint16_t bucket;
    int16_t sign;
} RecordHeader;

static RowMultiset multiset_make(NetRules rules, const Type *types, size_t memory_limit)
{
    RowMultiset multiset = {.rules = rules,
                            .types = types,
                            .exact = true,
                            .sums = memory_zeroed(BUCKETS, sizeof(Digest)),
                            .spool = spool_make(memory_limit)};
    for (size_t i = 0; i < rules.width; i++)
        multiset.exact =
            multiset.exact && rules.columns[i].image_as.kind == TYPE_ANY && !rules.columns[i].passive;
    return multiset;
}

static Digest hash_canonical(RowMultiset *multiset, const Value *row)
{
    buffer_truncate(&multiset->image, 0);
    for (size_t i = 0; i < multiset->rules.width; i++)
        if (!multiset->rules.columns[i].passive)
            convert_pack_canonical(&multiset->image, &multiset->types[i],
                                   &multiset->rules.columns[i].image_as, &row[i], &multiset->arena);
    arena_reset(&multiset->arena);
    return digest_of(multiset->image.data, multiset->image.size, 0);
}

static bool multiset_add(RowMultiset *multiset, const Value *row, Sign sign, Error *error)
{
    Buffer *record = &multiset->record;
    RecordHeader head = {.sign = (int16_t)sign};
    buffer_truncate(record, 0);
    buffer_append(record, &head, sizeof head);
    values_pack(record, row, multiset->rules.width);
    const Digest hash = multiset->exact ? digest_of(record->data + sizeof head, record->size - sizeof head, 0)
                                        : hash_canonical(multiset, row);
    head.bucket = (uint16_t)(hash.low % BUCKETS);
    memcpy(record->data, &head, sizeof head);

    Digest *sum = &multiset->sums[head.bucket];
    sum->high += sign == PLUS ? hash.high : -hash.high;
    sum->low += sign == PLUS ? hash.low : -hash.low;
    multiset->rows += sign;
    return spool_add(&multiset->spool, (Record){record->data, record->size}, error);
}

static bool multisets_agree(const RowMultiset *a, const RowMultiset *b)
{
    return memcmp(a->sums, b->sums, BUCKETS * sizeof(Digest)) == 0;
}

/* The row is valid until the visitor returns. */
typedef bool RowMultisetVisitor(void *context, const RowMultiset *multiset, const Value *row, Sign sign,
                                Error *error);

/* Visits every row that `other` lacks, with all its duplicates, and possibly some more. */
static bool multiset_each_unmatched(const RowMultiset *multiset, const RowMultiset *other,
                                    RowMultisetVisitor *visit, void *context, Error *error)
{
    Value *row = memory_zeroed(multiset->rules.width, sizeof(Value));
    SpoolReader reader = spool_read(&multiset->spool, (SpoolRange){0, spool_size(&multiset->spool)});
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        RecordHeader head;
        memcpy(&head, record.data, sizeof head);
        if (memcmp(&multiset->sums[head.bucket], &other->sums[head.bucket], sizeof(Digest)) == 0)
            continue;
        values_unpack(record.data + sizeof head, row, multiset->rules.width);
        ok = visit(context, multiset, row, (Sign)head.sign, error);
    }
    spool_reader_free(&reader);
    free(row);
    return ok;
}

static void multiset_free(RowMultiset *multiset)
{
    free(multiset->sums);
    spool_free(&multiset->spool);
    buffer_free(&multiset->record);
    buffer_free(&multiset->image);
    arena_free(&multiset->arena);
}

enum {
    KNOWN_SKIPS_SHARE_OF_SORT_BYTES = 4
};

typedef struct SkipCollector {
    KnownSkips *known_skips;
    Mappings mappings;
    Error *error;
    bool ok;
} SkipCollector;

/*
 * What a skipped row is recognised by. A stored row may or may not have been converted to the target's types,
 * so a source row is always converted first.
 */
typedef struct SkipKey {
    Digest digest;
    bool fits;
    bool of_key;
} SkipKey;

KnownSkips known_skips_make(const Context *ctx)
{
    return (KnownSkips){.copies = keymap_make(ctx->limits.sort_bytes / KNOWN_SKIPS_SHARE_OF_SORT_BYTES)};
}

void known_skips_free(KnownSkips *known_skips)
{
    keymap_free(&known_skips->copies);
}

/* `sign` is what the target was to do with the row. */
static SkipKey skip_key_of(const KnownSkips *known_skips, const Mapping *mapping, const Value *row,
                           bool of_source, Sign sign)
{
    Arena arena = {0};
    Buffer packed = {0};
    const NetRules rules = mapping_rules(mapping, NET_VERIFY, &arena);
    SkipKey mark = {.fits = true,
                    .of_key =
                        (known_skips->by_key || sign == MINUS) &&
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
    buffer_add_char(&packed, (mark.of_key && known_skips->by_key) || sign == PLUS ? '+' : '-');
    mark.digest =
        digest_of(packed.data, packed.size, digest_of(mapping->label, strlen(mapping->label), 0).low);
    buffer_free(&packed);
    arena_free(&arena);
    return mark;
}

static void collect_copies(SkipCollector *c, const char *table, const char *image, int64_t copies)
{
    Arena arena = {0};
    for (size_t i = 0; c->ok && i < c->mappings.count; i++) {
        const Mapping *mapping = c->mappings.items[i];
        const Value *row =
            mapping->to && text_equal(mapping->label, table) ? row_image_read(mapping, image, &arena) : NULL;
        if (!row)
            continue;
        const Digest digest =
            skip_key_of(c->known_skips, mapping, row, true, copies > 0 ? PLUS : MINUS).digest;
        uint64_t known = 0;
        c->ok = keymap_get(&c->known_skips->copies, digest, &known, c->error) &&
                keymap_put(&c->known_skips->copies, digest, known + (uint64_t)(copies > 0 ? copies : -copies),
                           c->error);
    }
    arena_free(&arena);
}

bool known_skips_read(KnownSkips *known_skips, Session *target, const SetKey *set, Mappings mappings,
                      Error *error)
{
    Arena arena = {0};
    const ServerRow *server = NULL;
    SkipList found = {0};
    SkipCollector collector = {known_skips, mappings, error, true};
    known_skips->by_key = set != NULL;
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

/* The file does not say how many equal rows a line stands for, so it covers all of them. */
static void collect_line(void *collector, const char *table, const char *image)
{
    collect_copies(collector, table, image, INT32_MAX);
}

bool known_skips_read_file(KnownSkips *known_skips, const char *file, Mappings mappings, Error *error)
{
    SkipCollector collector = {known_skips, mappings, error, true};
    return skip_file_read(file, collect_line, &collector, error) && collector.ok;
}

/* How many of the change's rows were skipped on purpose. */
static bool known_skips_cover(const KnownSkips *known_skips, const Mapping *mapping, const NetChange *change,
                              int64_t *rows, Error *error)
{
    const int64_t all = change->after ? change->pluses : change->minuses;
    uint64_t kept = 0;
    *rows = 0;
    if (known_skips->copies.count == 0 && !mapping->skips)
        return true;
    const SkipKey mark = change->after ? skip_key_of(known_skips, mapping, change->after, true, PLUS)
                                       : skip_key_of(known_skips, mapping, change->before, false, MINUS);
    if (!keymap_get(&known_skips->copies, mark.digest, &kept, error))
        return false;
    *rows = (mapping->skips && !mark.fits) || kept > (uint64_t)all ? all : (int64_t)kept;
    return true;
}

/* ---- The comparison ---- */

/*
 * What the readers of both sides share. Only the source's reader, on the caller's thread, reports progress.
 */
typedef struct ReadProgress {
    atomic_bool failed;
    atomic_llong done;
    Progress progress;
} ReadProgress;

typedef struct SideReader {
    ReadProgress *shared;
    ReadRequest reading;
    Diff *diff;
    bool of_source;
    bool ok;
    bool cancelled; /* because the other side failed */
    Error error;
} SideReader;

/* The result is valid until the next call. */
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
    return multiset_add(&diff->source, coerce(diff, row), sign, error);
}

static bool add_batch(void *context, Batch *batch, Error *error)
{
    SideReader *side = context;
    ReadProgress *shared = side->shared;
    side->cancelled = atomic_load(&shared->failed);
    if (side->cancelled)
        return FAIL(error, MSG_INTERRUPTED, "the other side could not be read");
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!(side->of_source ? diff_add(side->diff, rows_at(&batch->rows, r), PLUS, error)
                              : multiset_add(&side->diff->target, rows_at(&batch->rows, r), PLUS, error)))
            return false;
    atomic_fetch_add(&shared->done, (long long)batch->rows.count);
    if (side->of_source) {
        shared->progress.done = atomic_load(&shared->done);
        log_progress(side->diff->setup->ctx->log, shared->progress);
    }
    return true;
}

static void *run_side(void *argument)
{
    SideReader *side = argument;
    side->reading.consume = add_batch;
    side->reading.context = side;
    side->ok = reader_run(&side->reading, &side->error);
    if (!side->ok)
        atomic_store(&side->shared->failed, true);
    return NULL;
}

static bool read_sides(Diff *diff, Error *error)
{
    const DiffSetup *setup = diff->setup;
    const BatchLimits limits = setup->ctx->limits.batch;
    const Selection from = mapping_select_source(diff->mapping, &diff->arena);
    const Selection to = mapping_select_target(diff->mapping, &diff->arena);
    ReadProgress shared = {.progress = {.activity = "comparing", .table = diff->mapping->label}};
    SideReader source = {.shared = &shared,
                         .reading = {.session = setup->reader, .selection = &from, .limits = limits},
                         .diff = diff,
                         .of_source = true};
    SideReader target = {.shared = &shared,
                         .reading = {.session = setup->target, .selection = &to, .limits = limits},
                         .diff = diff};
    if (!table_load_estimate(setup->reader, diff->mapping, &shared.progress.expected, error))
        return false;
    shared.progress.expected *= 2;

    pthread_t thread;
    const bool beside =
        setup->reader != setup->target && pthread_create(&thread, NULL, run_side, &target) == 0;
    run_side(&source);
    if (beside)
        pthread_join(thread, NULL);
    else if (source.ok)
        run_side(&target);

    if (!source.ok || !target.ok)
        error_move(error, !source.ok && !source.cancelled ? &source.error : &target.error);
    error_clear(&source.error);
    error_clear(&target.error);
    return source.ok && target.ok;
}

static bool read_one_side(Diff *diff, bool of_source, Error *error)
{
    const DiffSetup *setup = diff->setup;
    Arena arena = {0};
    const Selection selection =
        (of_source ? mapping_select_source : mapping_select_target)(diff->mapping, &arena);
    ReadProgress shared = {.done = diff->source.rows + diff->target.rows,
                           .progress = {.activity = "comparing",
                                        .table = diff->mapping->label,
                                        .expected = 2 * diff->target.rows}};
    SideReader side = {.shared = &shared,
                       .reading = {.session = of_source ? setup->reader : setup->target,
                                   .selection = &selection,
                                   .limits = setup->ctx->limits.batch},
                       .diff = diff,
                       .of_source = of_source};
    run_side(&side);
    if (!side.ok)
        error_move(error, &side.error);
    arena_free(&arena);
    return side.ok;
}

bool diff_read_source(Diff *diff, Error *error)
{
    return read_one_side(diff, true, error) && (!diff->setup->adjust || diff->setup->adjust(diff, error));
}

bool diff_read_target(Diff *diff, Error *error)
{
    return read_one_side(diff, false, error) &&
           (!diff->setup->adjust_target || diff->setup->adjust_target(diff, error));
}

DiffCheckpoint diff_checkpoint(const Diff *diff, Arena *arena)
{
    const RowMultiset *source = &diff->source;
    return (DiffCheckpoint){
        memcpy(ARENA_ARRAY(arena, Digest, BUCKETS), source->sums, BUCKETS * sizeof(Digest)),
        spool_size(&source->spool), source->rows, diff->compared->result};
}

void diff_go_back(Diff *diff, const DiffCheckpoint *checkpoint)
{
    memcpy(diff->source.sums, checkpoint->sums, BUCKETS * sizeof(Digest));
    spool_truncate(&diff->source.spool, checkpoint->spool_size);
    diff->source.rows = checkpoint->rows;
    diff->compared->result = checkpoint->result;
}

/* False where the row has no usable key, so that all its values identify it. */
static bool digest_key(Diff *diff, const Value *row, const Type *types, Digest *digest)
{
    buffer_truncate(&diff->key, 0);
    const bool keyed = net_key(diff->rules, row, types, &diff->key);
    *digest = digest_of(diff->key.data, diff->key.size, 0);
    return keyed;
}

bool diff_ignore_key(Diff *diff, const Value *row, bool of_source, Error *error)
{
    const Type *types = of_source ? diff->source.types : diff->target.types;
    Digest key;
    return !digest_key(diff, of_source ? coerce(diff, row) : row, types, &key) ||
           keymap_put(&diff->ignored, key, 1, error);
}

static bool add_unmatched(void *context, const RowMultiset *multiset, const Value *row, Sign sign,
                          Error *error)
{
    Diff *diff = context;
    Digest key;
    uint64_t wanted = !diff->by_rows;
    if (diff->by_rows && digest_key(diff, row, multiset->types, &key) &&
        !keymap_get(&diff->duplicate_keys, key, &wanted, error))
        return false;
    return log_may_continue(diff->setup->ctx->log, error) &&
           (!wanted ||
            net_add(diff->net, row, multiset->types, multiset == &diff->source ? sign : MINUS, error));
}

static bool fill_net(Diff *diff, NetRules rules, Error *error)
{
    net_free(diff->net);
    diff->net = net_new(rules, diff->setup->ctx->limits.sort_bytes);
    return multiset_each_unmatched(&diff->source, &diff->target, add_unmatched, diff, error) &&
           multiset_each_unmatched(&diff->target, &diff->source, add_unmatched, diff, error);
}

void diff_start(Diff *diff, const DiffSetup *setup, ComparedTable *compared)
{
    const Mapping *mapping = compared->mapping;
    const size_t memory = setup->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES;
    *diff = (Diff){.setup = setup, .compared = compared, .mapping = mapping};
    diff->rules = comparison_rules(mapping, &diff->arena);
    diff->source = multiset_make(diff->rules, mapping->from_types, memory);
    diff->target = multiset_make(diff->rules, mapping->to_types, memory);
    diff->ignored = diff->duplicate_keys = keymap_make(memory);
    for (size_t i = 0; !diff->coerced && i < diff->rules.width; i++)
        if (comparison_coerces(mapping, i))
            diff->coerced = ARENA_ARRAY(&diff->arena, Value, diff->rules.width);
}

bool diff_match(Diff *diff, Error *error)
{
    Comparison *result = &diff->compared->result;
    if (result->outcome != OUTCOME_EQUAL)
        return true;
    result->mapping = diff->mapping;
    result->source_rows = diff->source.rows;
    return multisets_agree(&diff->source, &diff->target) || fill_net(diff, diff->rules, error);
}

bool diff_open(Diff *diff, const DiffSetup *setup, ComparedTable *compared, Error *error)
{
    diff_start(diff, setup, compared);
    const bool read = setup->read_source
                          ? diff_read_target(diff, error) && setup->read_source(diff, error)
                          : read_sides(diff, error) && (!setup->adjust || setup->adjust(diff, error)) &&
                                (!setup->adjust_target || setup->adjust_target(diff, error));
    return read && diff_match(diff, error);
}

/* A net gives one row of each side for a key. So keys with more rows are compared again, as whole rows. */
static bool compare_whole_rows(Diff *diff, Error *error)
{
    NetColumn *columns = ARENA_ARRAY(&diff->arena, NetColumn, diff->rules.width);
    for (size_t i = 0; i < diff->rules.width; i++) {
        columns[i] = diff->rules.columns[i];
        columns[i].is_key = false;
    }
    diff->by_rows = true;
    return fill_net(diff, (NetRules){columns, diff->rules.width}, error);
}

/*
 * Removes from the change what is ignored or was skipped, and defers a key with several rows to the second
 * phase.
 */
static bool filter_change(Diff *diff, NetChange *change, Error *error)
{
    Comparison *result = &diff->compared->result;
    const Digest key = digest_of(change->key.data, change->key.size, 0);
    uint64_t ignored = 0;
    int64_t omitted = 0;
    if (!change->keyless && !keymap_get(&diff->ignored, key, &ignored, error))
        return false;
    if (ignored || (!change->keyless && (change->pluses > 1 || change->minuses > 1))) {
        result->unsettled += ignored != 0;
        change->pluses = change->minuses = 0;
        return ignored || keymap_put(&diff->duplicate_keys, key, 1, error);
    }
    if (!known_skips_cover(&diff->setup->known_skips, diff->mapping, change, &omitted, error))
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
    return findings_add(diff->setup->findings, &diff->compared->result, &difference, error);
}

bool diff_next(Diff *diff, NetChange *change, Error *error)
{
    *change = (NetChange){0};
    while (diff->net) {
        if (!log_may_continue(diff->setup->ctx->log, error) || !net_next(diff->net, change, error))
            return false;
        if (!change->key.data && (diff->by_rows || diff->duplicate_keys.count == 0))
            return true;
        if (!(change->key.data ? change->pluses + change->minuses == 0 || filter_change(diff, change, error)
                               : compare_whole_rows(diff, error)))
            return false;
        if (change->pluses + change->minuses > 0)
            return note(diff, change, error);
    }
    return true;
}

void diff_close(Diff *diff)
{
    net_free(diff->net);
    multiset_free(&diff->source);
    multiset_free(&diff->target);
    keymap_free(&diff->ignored);
    keymap_free(&diff->duplicate_keys);
    buffer_free(&diff->key);
    arena_free(&diff->row_arena);
    arena_free(&diff->arena);
}

bool diff_note_all(Diff *diff, Error *error)
{
    for (NetChange change; diff_next(diff, &change, error);)
        if (!change.key.data)
            return true;
    return false;
}

bool diff_run(const DiffSetup *setup, ComparedTable *compared, Error *error)
{
    Diff diff;
    const bool ok = diff_open(&diff, setup, compared, error) && diff_note_all(&diff, error);
    diff_close(&diff);
    return ok || FAIL_IN(error, "table %s", compared->result.table);
}

Mappings compared_mappings(const ComparedTables *tables, Arena *arena)
{
    Mappings mappings = {0};
    for (size_t i = 0; i < tables->count; i++)
        *LIST_PUSH(arena, mappings) = tables->items[i]->mapping;
    return mappings;
}
