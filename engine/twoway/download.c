#include "engine/twoway/download.h"

#include "catalog/conflicts.h"
#include "engine/apply/refresh.h"
#include "engine/capture/capture.h"
#include "engine/capture/source.h"
#include "engine/load/load.h"
#include "engine/setup/replica.h"
#include "engine/twoway/conflict_log.h"

#include <stdlib.h>

/* ---- The keys that are due, and their rows ---- */

typedef struct DownloadKeys {
    ReplicaSync *sync;
    KeyMap due;   /* the keys that are to get the master's row, of all pairs */
    Spool wanted; /* the master's rows for them, with the replica's types */
    Spool probes; /* the forms in which the replica may have those keys now */
    struct {
        SpoolRange wanted;
        SpoolRange probes;
    } * ranges;    /* for each pair */
    KeyMap unsent; /* keys to skip, because they have changes that wait for upload */
} DownloadKeys;

/* The roles in which a key is entered in `seen`, so that it is handled once in each. */
typedef enum KeyRole {
    AS_SOUGHT,
    AS_PROBE,
    AS_WANTED,
    AS_PRESENT,
    AS_EXACT_KEY
} KeyRole;

/* Looks up one pair's due keys, at the master or at the replica. */
typedef struct KeyLookup KeyLookup;
struct KeyLookup {
    DownloadKeys *keys;
    const Pair *pair;
    KeyMap seen;
    Arena arena; /* of the current row */
    Buffer packed;
    Value *row;

    Spool sought; /* the keys to look up */
    Lookup lookup;
    MatchVisitor *found;
    Net *net;
    DeltaOutput output;
};

static DownloadKeys download_keys_make(ReplicaSync *sync)
{
    DownloadKeys keys = {.sync = sync};
    keys.due = keys.unsent = replica_sync_new_map(sync);
    keys.wanted = keys.probes = replica_sync_new_spool(sync);
    keys.ranges = arena_array(&sync->arena, sync->pairs.count, sizeof *keys.ranges);
    return keys;
}

static void download_keys_free(DownloadKeys *keys)
{
    keymap_free(&keys->due);
    keymap_free(&keys->unsent);
    spool_free(&keys->wanted);
    spool_free(&keys->probes);
}

static KeyLookup key_lookup_make(DownloadKeys *keys, size_t index)
{
    const Pair *pair = &keys->sync->pairs.items[index];
    return (KeyLookup){.keys = keys,
                       .pair = pair,
                       .seen = replica_sync_new_map(keys->sync),
                       .row = memory_zeroed(2 * pair->width, sizeof(Value)),
                       .sought = replica_sync_new_spool(keys->sync)};
}

static void key_lookup_free(KeyLookup *search)
{
    keymap_free(&search->seen);
    arena_free(&search->arena);
    buffer_free(&search->packed);
    free(search->row);
    spool_free(&search->sought);
    net_free(search->net);
}

static bool spool_once(KeyLookup *search, Spool *spool, Digest key, KeyRole role, const Value *row,
                       Error *error)
{
    bool is_new = false;
    if (!keymap_add(&search->seen, digest_derive(key, role), &is_new, error))
        return false;
    buffer_truncate(&search->packed, 0);
    values_pack(&search->packed, row, is_new ? search->pair->width : 0);
    return !is_new || spool_add(spool, (Record){search->packed.data, search->packed.size}, error);
}

/* Looks the spooled rows up by their keys, a batch at a time. */
static bool look_up_all(KeyLookup *search, const Spool *spool, SpoolRange range, Error *error)
{
    const size_t width = search->pair->width;
    SpoolReader reader = spool_read(spool, range);
    Batch batch = batch_make(width, search->lookup.limits);
    Value *row = memory_zeroed(width, sizeof(Value));
    bool ok = true;
    for (Record record = {"", 0}; ok && record.data && (ok = spool_next(&reader, &record, error));) {
        if (record.data) {
            values_unpack(record.data, row, width);
            batch_add_copy(&batch, row);
        }
        if (record.data && !batch_is_full(&batch))
            continue;
        ok = log_may_continue(search->keys->sync->subscription->ctx->log, error) &&
             lookup_rows(search->lookup, &batch.rows, search->found, search, error);
        batch_clear(&batch);
    }
    free(row);
    batch_free(&batch);
    spool_reader_free(&reader);
    return ok;
}

static bool queue_master_key(KeyLookup *search, const Value *master_key, Error *error)
{
    return spool_once(search, &search->sought, pair_hash_key_bytes(search->pair, master_key), AS_SOUGHT,
                      master_key, error);
}

static bool note_key(KeyLookup *search, PairSide side, const Image *image, Error *error)
{
    const Pair *pair = search->pair;
    Value *fitted = search->row;
    Value *back = search->row + pair->width;
    Digest identity;
    if (image_is_marker(image))
        return table_write_fail_gap(
            pair->state->table_write,
            image->operation == OPERATION_TRUNCATE ? "the master's table was truncated" : NOT_RECORDED,
            error);
    if (!pair_identify(pair, side, image->row, &identity))
        return table_write_fail_gap(pair->state->table_write, "a row has a NULL in its key", error);

    arena_reset(&search->arena);
    const Value *probe = side == SIDE_REPLICA                                              ? image->row
                         : mapping_fit_key(pair->down, image->row, fitted, &search->arena) ? fitted
                                                                                           : NULL;
    return keymap_put(&search->keys->due, identity, 1, error) &&
           (side == SIDE_REPLICA || queue_master_key(search, image->row, error)) &&
           (!probe || (spool_once(search, &search->keys->probes, pair_hash_key_bytes(pair, probe), AS_PROBE,
                                  probe, error) &&
                       (!mapping_fit_key(&pair->up, probe, back, &search->arena) ||
                        queue_master_key(search, back, error))));
}

static bool note_changed(void *search, const Image *image, Error *error)
{
    return note_key(search, SIDE_MASTER, image, error);
}

static bool note_sent(void *search, const Image *image, Error *error)
{
    return note_key(search, SIDE_REPLICA, image, error);
}

/* A row whose key is equal only by the master's collation is downloaded too, which does no harm. */
static bool note_wanted(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)same_key;
    KeyLookup *search = context;
    const Pair *pair = search->pair;
    Digest identity;
    arena_reset(&search->arena);
    pair_identify(pair, SIDE_MASTER, found, &identity);
    return pair_check_key(pair, found, error) &&
           mapping_fit(pair->down, found, search->row, &search->arena, error) &&
           keymap_put(&search->keys->due, identity, 1, error) &&
           spool_once(search, &search->keys->wanted, identity, AS_WANTED, search->row, error);
}

/*
 * The member's predicate as a filter for the lookup. It is evaluated in the member's own FROM clause, as in a
 * load.
 */
static const char *predicate_filter(const Pair *pair, Arena *arena)
{
    const Selection slice = mapping_select_source(pair->down, arena);
    Sql sql = session_sql(pair->down->source);
    sql_add(&sql, "WHERE EXISTS (SELECT 1 FROM (SELECT ");
    for (size_t i = 0, n = 0; i < pair->width; i++)
        if (pair->keys.columns[i].is_key)
            sql_add_item(&sql, n++, ", ", "%s AS c%z", slice.fields.items[i].sql, i);
    sql_add(&sql, " FROM %s) AS slice WHERE ", slice.from);
    for (size_t i = 0, n = 0; i < pair->width; i++)
        if (pair->keys.columns[i].is_key)
            sql_add_item(&sql, n++, " AND ", "slice.c%z = t.%I", i, pair->up.columns.items[i].target_name);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

/*
 * Reads the pair's due rows in the reader's snapshot, which is at `through`. Fails with MSG_GAP where the
 * table needs a load.
 */
static bool fetch_master_rows(DownloadKeys *keys, size_t index, Session *reader, int64_t through,
                              Error *error)
{
    ReplicaSync *sync = keys->sync;
    KeyLookup search = key_lookup_make(keys, index);
    const Pair *pair = search.pair;
    ChangeScan changed = replica_sync_scan_master(sync, pair, note_changed, &search);
    changed.keys_only = true;
    ChangeScan sent = replica_sync_scan_replica(sync, pair, note_sent, &search);
    sent.keys_only = true;
    search.lookup = (Lookup){reader, &pair->up, sync->subscription->ctx->limits.batch,
                             .filter = pair->down->where ? predicate_filter(pair, &sync->arena) : NULL};
    search.found = note_wanted;

    keys->ranges[index].wanted.start = spool_size(&keys->wanted);
    keys->ranges[index].probes.start = spool_size(&keys->probes);
    const bool ok =
        (!cycle_member_has_changes(sync->cycle, pair->state, through) ||
         change_scan_range(&changed, (Range){pair->state->from, through}, error)) &&
        change_scan_range(&sent,
                          replica_sync_range(pair, sync->cycle->progress.settled, sync->uploaded.synchpoint),
                          error) &&
        look_up_all(&search, &search.sought, (SpoolRange){0, spool_size(&search.sought)}, error);
    keys->ranges[index].wanted.end = spool_size(&keys->wanted);
    keys->ranges[index].probes.end = spool_size(&keys->probes);
    key_lookup_free(&search);
    return ok;
}

static bool has_due_keys(const DownloadKeys *keys, size_t index)
{
    return keys->ranges[index].probes.start < keys->ranges[index].probes.end;
}

static bool note_unsent(void *context, const Image *image, Error *error)
{
    const KeyLookup *search = context;
    Digest identity;
    return image_is_marker(image) || !pair_identify(search->pair, SIDE_REPLICA, image->row, &identity) ||
           keymap_put(&search->keys->unsent, identity, 1, error);
}

/* Adds to `unsent` the keys that the replica's application has changed and committed by now. */
static bool read_unsent_keys(DownloadKeys *keys, size_t index, Error *error)
{
    ReplicaSync *sync = keys->sync;
    KeyLookup search = {.keys = keys, .pair = &sync->pairs.items[index]};
    ChangeScan scan = replica_sync_scan_replica(sync, search.pair, note_unsent, &search);
    scan.keys_only = true;
    const char *bookmark = NULL;
    return search.pair->captured.start == NO_NUMBER ||
           change_scan_since(&scan, replica_sync_range(search.pair, sync->uploaded.synchpoint, 0).after,
                             &bookmark, &sync->arena, error);
}

static bool is_due(const KeyLookup *search, const Value *row, Digest *identity, bool *has_work, Error *error)
{
    uint64_t due = 0;
    uint64_t unsent = 0;
    pair_identify(search->pair, SIDE_REPLICA, row, identity);
    const bool ok = keymap_get(&search->keys->due, *identity, &due, error) &&
                    keymap_get(&search->keys->unsent, *identity, &unsent, error);
    *has_work = due && !unsent;
    return ok;
}

/* The key is looked up in the master's form first, so any further row with an equal key is deleted. */
static bool note_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)same_key;
    KeyLookup *search = context;
    const Mapping *mapping = search->output.mapping;
    Digest identity;
    bool has_work = false;
    bool is_new = false;
    bool is_first = false;
    if (!is_due(search, found, &identity, &has_work, error) ||
        (has_work &&
         !keymap_add(&search->seen, digest_derive(pair_hash_key_bytes(search->pair, found), AS_EXACT_KEY),
                     &is_new, error)) ||
        (is_new && !keymap_add(&search->seen, digest_derive(identity, AS_PRESENT), &is_first, error)))
        return false;
    if (!is_new || is_first)
        return !is_new || net_add(search->net, found, mapping->to_types, MINUS, error);
    buffer_truncate(&search->packed, 0);
    net_key(search->pair->keys, found, mapping->to_types, &search->packed);
    return delta_add(search->output.delta, search->output.spool, mapping,
                     &(DeltaRow){DELTA_DELETE, {search->packed.data, search->packed.size}, 1, NULL, found},
                     error);
}

/*
 * Queues the spooled rows' keys for lookup at the replica, each form once. Wanted rows are also added to the
 * net.
 */
static bool queue_keys(KeyLookup *search, const Spool *spool, SpoolRange range, Error *error)
{
    const bool wanted = spool == &search->keys->wanted;
    const Pair *pair = search->pair;
    SpoolReader reader = spool_read(spool, range);
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        Digest identity;
        bool has_work = false;
        values_unpack(record.data, search->row, pair->width);
        ok = is_due(search, search->row, &identity, &has_work, error) &&
             (!has_work || !wanted || net_add(search->net, search->row, pair->down->to_types, PLUS, error));
        for (size_t i = 0; i < pair->width; i++)
            search->row[i] = pair->keys.columns[i].is_key ? search->row[i] : (Value){0};
        ok = ok && (!has_work || spool_once(search, &search->sought, pair_hash_key_bytes(pair, search->row),
                                            AS_SOUGHT, search->row, error));
    }
    spool_reader_free(&reader);
    return ok;
}

/* Fills `delta` with the changes that give the replica the master's rows for the due keys. */
static bool compare_due_keys(DownloadKeys *keys, size_t index, WriteSet *write_set,
                             const TableWrite *table_write, Delta *delta, Error *error)
{
    KeyLookup search = key_lookup_make(keys, index);
    search.lookup = table_write_lookup(write_set, table_write, false);
    search.output = (DeltaOutput){delta, &write_set->spool, table_write->mapping, table_write->rejects,
                                  table_write->filter};
    search.found = note_present;
    search.net = net_new(mapping_rules(table_write->mapping, NET_MERGE, write_set->arena),
                         write_set->ctx->limits.sort_bytes);
    *delta = (Delta){0};
    const bool ok =
        queue_keys(&search, &keys->wanted, keys->ranges[index].wanted, error) &&
        queue_keys(&search, &keys->probes, keys->ranges[index].probes, error) &&
        look_up_all(&search, &search.sought, (SpoolRange){0, spool_size(&search.sought)}, error) &&
        delta_fill(search.output, search.net, INPUT_FITTED_ROWS, error);
    key_lookup_free(&search);
    return ok;
}

/* ---- Checks before the commit ---- */

typedef struct DownloadCheck {
    DownloadKeys *keys;
    const Pair *pair;
    Arena *arena;
    const char *triggers;
} DownloadCheck;

static bool check_not_changed(void *context, const DeltaRow *row, Error *error)
{
    const DownloadCheck *check = context;
    Digest identity;
    uint64_t unsent = 0;
    pair_identify(check->pair, SIDE_REPLICA, row->after ? row->after : row->before, &identity);
    if (!keymap_get(&check->keys->unsent, identity, &unsent, error))
        return false;
    if (!unsent)
        return true;
    error_set(error, MSG_CONCURRENT_WRITE, "a row of %s was changed while it was written",
              check->pair->down->label);
    error->kind = ERROR_BUSY;
    return false;
}

/*
 * Fails as ERROR_BUSY where the application has meanwhile changed a row that the download wrote. The written
 * rows are locked, so whoever changed one of them first has committed by now.
 */
static bool check_concurrent_writes(DownloadKeys *keys, Block *block, Error *error)
{
    const Pairs *pairs = &keys->sync->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        DownloadCheck check = {.keys = keys, .pair = &pairs->items[i]};
        const Delta *delta = &check.pair->state->table_write->delta;
        if (delta_size(delta) > 0 && !(read_unsent_keys(keys, i, error) &&
                                       delta_each(delta, &block->write_set.spool, check.pair->width,
                                                  ALL_KINDS, check_not_changed, &check, error)))
            return false;
    }
    return true;
}

static bool fail_trigger(const DownloadCheck *check, const Value *row, Error *error)
{
    error_set(error, MSG_REPLICA_TRIGGER,
              "table %s, row %s: a trigger at the replica has made it differ from the master's (%s)",
              check->pair->down->label, mapping_show_key(check->pair->down, row, check->arena),
              check->triggers);
    return FAIL_ADVISING(error, "Have the trigger do nothing while Apply writes, or drop it: the master's "
                                "rows arrive with its effects.");
}

static bool fail_for_difference(void *check, const DeltaRow *row, Error *error)
{
    return fail_trigger(check, row->after ? row->after : row->before, error);
}

static bool check_due(void *context, const Image *image, Error *error)
{
    const DownloadCheck *check = context;
    Digest identity;
    uint64_t due = 0;
    uint64_t unsent = 0;
    pair_identify(check->pair, SIDE_REPLICA, image->row, &identity);
    return keymap_get(&check->keys->due, identity, &due, error) &&
           keymap_get(&check->keys->unsent, identity, &unsent, error) &&
           ((due && !unsent) || fail_trigger(check, image->row, error));
}

/* Lists the triggers of the replica's tables that were written; NULL where those have none. */
static const char *list_triggers(const Pairs *pairs, Arena *arena)
{
    TextList names = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        const Mapping *down = pairs->items[i].down;
        if (down->to->triggers.count > 0 &&
            row_counts_total(&pairs->items[i].state->table_write->row_counts) > 0)
            texts_add(
                arena, &names,
                arena_format(arena, "%s has %s", down->label, texts_join(arena, &down->to->triggers, ", ")));
    }
    return names.count > 0 ? texts_join(arena, &names, "; ") : NULL;
}

/*
 * Fails with MSG_REPLICA_TRIGGER where a trigger has changed a written row, or any other. Call it while the
 * origin is still set.
 */
static bool check_trigger_effects(DownloadKeys *keys, Block *block, Error *error)
{
    const ReplicaSync *sync = keys->sync;
    DownloadCheck check = {
        .keys = keys, .arena = &block->arena, .triggers = list_triggers(&sync->pairs, &block->arena)};
    for (size_t i = 0; check.triggers && i < sync->pairs.count; i++) {
        check.pair = &sync->pairs.items[i];
        ChangeScan scan = replica_sync_scan_replica(sync, check.pair, check_due, &check);
        scan.keys_only = true;
        scan.except = NULL;
        TableWrite *table_write = check.pair->state->table_write;
        Delta differences = {0};
        block->write_set.failed_table = table_write;
        if (!(table_write->load
                  ? table_load_find_differences(&block->write_set, table_write, &differences, error)
                  : compare_due_keys(keys, i, &block->write_set, table_write, &differences, error) &&
                        (check.pair->captured.start == NO_NUMBER || change_scan_own(&scan, error))) ||
            !delta_each(&differences, &block->write_set.spool, check.pair->width, ALL_KINDS,
                        fail_for_difference, &check, error))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

static bool check_key(void *pair, Value *row, Error *error)
{
    return pair_check_key(pair, row, error);
}

/* Runs pair_check_key() on every row of the tables that were loaded. */
static bool check_loaded_keys(Block *block, Error *error)
{
    const WriteSet *write_set = &block->write_set;
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const Mapping *down = write_set->writes.items[i]->mapping;
        if (!write_set->writes.items[i]->load || down->distinct_key)
            continue;
        Pair pair;
        if (!pair_make(down, write_set->arena, &pair, error) ||
            !table_load_each_row(write_set, down, check_key, &pair, error))
            return false;
    }
    return true;
}

/* ---- The download as a block ---- */

typedef struct Download {
    ReplicaSync *sync;
    DownloadKeys keys;
    bool locked;
} Download;

static bool fetch(void *context, Block *block, Error *error)
{
    Download *download = context;
    const Pairs *pairs = &download->sync->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        block->write_set.failed_table = pairs->items[i].state->table_write;
        if (!block->write_set.failed_table->load &&
            !fetch_master_rows(&download->keys, i, block->write_set.reader, block->progress.synchpoint,
                               error))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

static bool compare(Download *download, Block *block, Error *error)
{
    const Pairs *pairs = &download->sync->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        TableWrite *table_write = pairs->items[i].state->table_write;
        block->write_set.failed_table = table_write;
        /* A replica that is in use may generate its keys from a range of its own. */
        table_write->keeps_counters = pairs->items[i].state->source->joined;
        if (has_due_keys(&download->keys, i) &&
            !((download->locked || read_unsent_keys(&download->keys, i, error)) &&
              compare_due_keys(&download->keys, i, &block->write_set, table_write, &table_write->delta,
                               error)))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

static bool mark_rejected(void *replica, const Conflict *conflict, Error *error)
{
    return capture_mark_rejected(replica, conflict->synchpoint, (Rejection)conflict->code, error);
}

static bool is_captured(const Pairs *pairs, const MemberState *state)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i].state == state)
            return pairs->items[i].captured.start != NO_NUMBER;
    return false;
}

/*
 * A new table gets its capture triggers in the transaction that loads it, after the rows where the engine
 * allows.
 */
static bool capture_new_tables(const ReplicaSync *sync, Error *error)
{
    const Cycle *cycle = sync->cycle;
    for (size_t i = 0; i < cycle->members.count; i++)
        if (!is_captured(&sync->pairs, &cycle->members.items[i]) &&
            !replica_register_table(cycle->subscription, cycle->members.items[i].member, true, error))
            return false;
    return true;
}

/* A replica must not differ from its master, so the advice does not offer to let triggers change it. */
static bool load_replica(WriteSet *write_set, Error *error)
{
    write_set->trigger_scope = CHECK_WRITTEN_ROWS;
    if (load_run(write_set, error))
        return true;
    if (error->id != MSG_TARGET_TRIGGER)
        return false;
    error->id = MSG_REPLICA_TRIGGER;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(error, "Give --target-triggers skip, or drop that trigger at the replica.");
}

static bool write_rows(void *context, Block *block, Error *error)
{
    Download *download = context;
    ReplicaSync *sync = download->sync;
    Session *replica = sync->replica;
    const int64_t settled = sync->cycle->progress.settled;
    const bool may_race = !download->locked && !replica->dialect->single_writer;
    const bool captures_first = replica->dialect->schema->finishes_first;
    if ((captures_first && !(load_create(&block->write_set, error) && capture_new_tables(sync, error))) ||
        (sync->gap && !conflict_log_differences(sync, block->write_set.reader, error)))
        return false;
    return capture_set_origin(replica, &sync->subscription->key, error) && compare(download, block, error) &&
           load_replica(&block->write_set, error) &&
           (!may_race || check_concurrent_writes(&download->keys, block, error)) &&
           (replica->dry_run ||
            (check_trigger_effects(&download->keys, block, error) && check_loaded_keys(block, error))) &&
           capture_set_origin(replica, NULL, error) && (captures_first || capture_new_tables(sync, error)) &&
           (sync->rejected == 0 || conflicts_each(sync->master, &sync->subscription->key,
                                                  settled > 0 ? settled : 0, mark_rejected, replica, error));
}

bool download_changes(ReplicaSync *sync, Block *block, bool locked, Error *error)
{
    /*
     * Where DDL commits, it also releases table locks. Locking has then only waited for the writers that were
     * active.
     */
    Download download = {sync, download_keys_make(sync), locked && !sync->replica->dialect->ddl_commits};
    const BlockMethod method = {fetch, write_rows, &download};
    block->method = &method;
    block->progress.settled = sync->gap ? sync->source.newest : sync->uploaded.synchpoint;
    const bool ok = refresh_write(sync->cycle, block, error);
    block->method = NULL;
    download_keys_free(&download.keys);
    return ok;
}
