#include "engine/twoway/download.h"

#include "catalog/conflicts.h"
#include "engine/apply/refresh.h"
#include "engine/capture/capture.h"
#include "engine/capture/change.h"
#include "engine/load/load.h"
#include "engine/setup/replica.h"
#include "engine/twoway/conflict_log.h"
#include "engine/twoway/replica_sync.h"
#include "engine/write/writer.h"

#include <stdlib.h>

typedef struct Download {
    ReplicaSync *sync;
    DownloadKeys download_keys;
    bool held;
} Download;

static bool fetch(void *context, Block *block, Error *error)
{
    Download *down = context;
    const Pairs *pairs = &down->sync->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        block->write_set.failed_table = pairs->items[i].state->table_write;
        if (!block->write_set.failed_table->load &&
            !settle_fetch(&down->download_keys, i, block->write_set.reader, block->progress.synchpoint,
                          error))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

static bool compare(Download *down, Block *block, Error *error)
{
    const Pairs *pairs = &down->sync->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        TableWrite *table_write = pairs->items[i].state->table_write;
        block->write_set.failed_table = table_write;
        /* A replica that is in use may draw its keys from a range of its own. */
        table_write->keeps_counters = pairs->items[i].state->source->joined;
        if (settle_has_keys(&down->download_keys, i) &&
            !((down->held || settle_note_unsent(&down->download_keys, i, error)) &&
              settle_compare(&down->download_keys, i, &block->write_set, table_write, error)))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

static bool mark_unit(void *replica, const Conflict *conflict, Error *error)
{
    return capture_mark_rejected(replica, conflict->synchpoint, (Rejection)conflict->code, error);
}

static bool is_enrolled(const Pairs *pairs, const MemberState *state)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i].state == state)
            return pairs->items[i].captured.start != NO_NUMBER;
    return false;
}

/* A new table gets its triggers in the transaction of its rows, and after them where the engine allows. */
static bool enrol_loaded(const ReplicaSync *sync, Error *error)
{
    const Cycle *cycle = sync->cycle;
    for (size_t i = 0; i < cycle->members.count; i++)
        if (!is_enrolled(&sync->pairs, &cycle->members.items[i]) &&
            !replica_register_table(cycle->subscription, cycle->members.items[i].member, true, error))
            return false;
    return true;
}

/* A replica may never differ from its master, so the choice of letting triggers change it is not offered. */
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
    Download *down = context;
    ReplicaSync *sync = down->sync;
    Session *replica = sync->replica;
    const int64_t settled = sync->cycle->progress.settled;
    const bool may_race = !down->held && !replica->dialect->single_writer;
    const bool enrols_first = replica->dialect->schema->finishes_first;
    if ((enrols_first && !(load_create(&block->write_set, error) && enrol_loaded(sync, error))) ||
        (sync->gap && !conflict_log_differences(sync, block->write_set.reader, error)))
        return false;
    return capture_set_origin(replica, &sync->subscription->key, error) && compare(down, block, error) &&
           load_replica(&block->write_set, error) &&
           (!may_race || audit_races(&down->download_keys, block, error)) &&
           (replica->rehearsing ||
            (audit_triggers(&down->download_keys, block, error) && audit_loaded_keys(block, error))) &&
           capture_set_origin(replica, NULL, error) && (enrols_first || enrol_loaded(sync, error)) &&
           (sync->rejected == 0 || conflicts_each(sync->master, &sync->subscription->key,
                                                  settled > 0 ? settled : 0, mark_unit, replica, error));
}

bool download_changes(ReplicaSync *sync, Block *block, bool held, Error *error)
{
    /* Where DDL commits, so would a table's lock. The hold has then only waited for the writers. */
    Download down = {sync, download_keys_make(sync), held && !sync->replica->dialect->ddl_commits};
    const BlockMethod method = {fetch, write_rows, &down};
    block->method = &method;
    block->progress.settled = sync->gap ? sync->source.newest : sync->up.synchpoint;
    const bool ok = refresh_write(sync->cycle, block, error);
    block->method = NULL;
    download_keys_free(&down.download_keys);
    return ok;
}

/* What a key has been seen as. */
typedef enum Sighting {
    AS_SOUGHT,
    AS_PROBE,
    AS_WANTED,
    AS_PRESENT,
    AS_SPELLED
} Sighting;

/* One pair's part, on either side. */
typedef struct Settler Settler;
struct Settler {
    DownloadKeys *download_keys;
    const Pair *pair;
    KeyMap seen;
    Arena arena; /* of the current row */
    Buffer packed;
    Value *row;

    Spool sought; /* the keys as the master is asked for them */
    Lookup lookup;
    MatchVisitor *found;
    Net *net;
    DeltaOutput output;
};

DownloadKeys download_keys_make(ReplicaSync *sync)
{
    DownloadKeys download_keys = {.sync = sync};
    download_keys.due = download_keys.unsent = replica_sync_new_map(sync);
    download_keys.wanted = download_keys.probes = replica_sync_new_spool(sync);
    download_keys.ranges = arena_array(&sync->arena, sync->pairs.count, sizeof *download_keys.ranges);
    return download_keys;
}

void download_keys_free(DownloadKeys *download_keys)
{
    keymap_free(&download_keys->due);
    keymap_free(&download_keys->unsent);
    spool_free(&download_keys->wanted);
    spool_free(&download_keys->probes);
}

static Settler settler_make(DownloadKeys *download_keys, size_t index)
{
    const Pair *pair = &download_keys->sync->pairs.items[index];
    return (Settler){.download_keys = download_keys,
                     .pair = pair,
                     .seen = replica_sync_new_map(download_keys->sync),
                     .row = memory_zeroed(2 * pair->width, sizeof(Value)),
                     .sought = replica_sync_new_spool(download_keys->sync)};
}

static void settler_free(Settler *settler)
{
    keymap_free(&settler->seen);
    arena_free(&settler->arena);
    buffer_free(&settler->packed);
    free(settler->row);
    spool_free(&settler->sought);
    net_free(settler->net);
}

static bool spool_once(Settler *settler, Spool *spool, Digest key, Sighting sighting, const Value *row,
                       Error *error)
{
    bool is_new = false;
    if (!keymap_add(&settler->seen, digest_vary(key, sighting), &is_new, error))
        return false;
    buffer_truncate(&settler->packed, 0);
    values_pack(&settler->packed, row, is_new ? settler->pair->width : 0);
    return !is_new || spool_add(spool, (Record){settler->packed.data, settler->packed.size}, error);
}

/* Looks the spooled rows up by their keys, a batch at a time. */
static bool look_up_all(Settler *settler, const Spool *spool, SpoolRange range, Error *error)
{
    const size_t width = settler->pair->width;
    SpoolReader reader = spool_read(spool, range);
    Batch batch = batch_make(width, settler->lookup.limits);
    Value *row = memory_zeroed(width, sizeof(Value));
    bool ok = true;
    for (Record record = {"", 0}; ok && record.data && (ok = spool_next(&reader, &record, error));) {
        if (record.data) {
            values_unpack(record.data, row, width);
            batch_add_copy(&batch, row);
        }
        if (record.data && !batch_is_full(&batch))
            continue;
        ok = log_may_continue(settler->download_keys->sync->subscription->ctx->log, error) &&
             lookup_rows(settler->lookup, &batch.rows, settler->found, settler, error);
        batch_clear(&batch);
    }
    free(row);
    batch_free(&batch);
    spool_reader_free(&reader);
    return ok;
}

static bool seek(Settler *settler, const Value *master_key, Error *error)
{
    return spool_once(settler, &settler->sought, pair_spelling(settler->pair, master_key), AS_SOUGHT,
                      master_key, error);
}

static bool note_key(Settler *settler, Side side, const Image *image, Error *error)
{
    const Pair *pair = settler->pair;
    Value *fitted = settler->row;
    Value *back = settler->row + pair->width;
    Digest identity;
    if (image_is_marker(image))
        return table_write_fail_gap(
            pair->state->table_write,
            image->operation == OPERATION_TRUNCATE ? "the master's table was truncated" : NOT_RECORDED,
            error);
    if (!pair_identify(pair, side, image->row, &identity))
        return table_write_fail_gap(pair->state->table_write, "a row has a NULL in its key", error);

    arena_reset(&settler->arena);
    const Value *probe = side == SIDE_REPLICA                                               ? image->row
                         : mapping_fit_key(pair->down, image->row, fitted, &settler->arena) ? fitted
                                                                                            : NULL;
    return keymap_put(&settler->download_keys->due, identity, 1, error) &&
           (side == SIDE_REPLICA || seek(settler, image->row, error)) &&
           (!probe ||
            (spool_once(settler, &settler->download_keys->probes, pair_spelling(pair, probe), AS_PROBE, probe,
                        error) &&
             (!mapping_fit_key(&pair->up, probe, back, &settler->arena) || seek(settler, back, error))));
}

static bool note_changed(void *settler, const Image *image, Error *error)
{
    return note_key(settler, SIDE_MASTER, image, error);
}

static bool note_sent(void *settler, const Image *image, Error *error)
{
    return note_key(settler, SIDE_REPLICA, image, error);
}

/* A row that the master only takes for equal to the key is settled too, which never does harm. */
static bool note_wanted(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)same_key;
    Settler *settler = context;
    const Pair *pair = settler->pair;
    Digest identity;
    arena_reset(&settler->arena);
    pair_identify(pair, SIDE_MASTER, found, &identity);
    return pair_check_key(pair, found, error) &&
           mapping_fit(pair->down, found, settler->row, &settler->arena, error) &&
           keymap_put(&settler->download_keys->due, identity, 1, error) &&
           spool_once(settler, &settler->download_keys->wanted, identity, AS_WANTED, settler->row, error);
}

/* The predicate is evaluated on the member's own frame, as in a load. */
static const char *slice_filter(const Pair *pair, Arena *arena)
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

bool settle_fetch(DownloadKeys *download_keys, size_t index, Session *reader, int64_t through, Error *error)
{
    ReplicaSync *sync = download_keys->sync;
    Settler settler = settler_make(download_keys, index);
    const Pair *pair = settler.pair;
    ChangeScan changed = replica_sync_scan_master(sync, pair, note_changed, &settler);
    changed.keys_only = true;
    ChangeScan sent = replica_sync_scan_replica(sync, pair, note_sent, &settler);
    sent.keys_only = true;
    settler.lookup = (Lookup){reader, &pair->up, sync->subscription->ctx->limits.batch,
                              .filter = pair->down->where ? slice_filter(pair, &sync->arena) : NULL};
    settler.found = note_wanted;

    download_keys->ranges[index].wanted.start = spool_size(&download_keys->wanted);
    download_keys->ranges[index].probes.start = spool_size(&download_keys->probes);
    const bool ok =
        (!cycle_member_has_changes(sync->cycle, pair->state, through) ||
         change_scan_range(&changed, (Range){pair->state->from, through}, error)) &&
        change_scan_range(&sent, replica_sync_range(pair, sync->cycle->progress.settled, sync->up.synchpoint),
                          error) &&
        look_up_all(&settler, &settler.sought, (SpoolRange){0, spool_size(&settler.sought)}, error);
    download_keys->ranges[index].wanted.end = spool_size(&download_keys->wanted);
    download_keys->ranges[index].probes.end = spool_size(&download_keys->probes);
    settler_free(&settler);
    return ok;
}

bool settle_has_keys(const DownloadKeys *download_keys, size_t index)
{
    return download_keys->ranges[index].probes.start < download_keys->ranges[index].probes.end;
}

static bool note_unsent(void *context, const Image *image, Error *error)
{
    const Settler *settler = context;
    Digest identity;
    return image_is_marker(image) || !pair_identify(settler->pair, SIDE_REPLICA, image->row, &identity) ||
           keymap_put(&settler->download_keys->unsent, identity, 1, error);
}

bool settle_note_unsent(DownloadKeys *download_keys, size_t index, Error *error)
{
    ReplicaSync *sync = download_keys->sync;
    Settler settler = {.download_keys = download_keys, .pair = &sync->pairs.items[index]};
    ChangeScan scan = replica_sync_scan_replica(sync, settler.pair, note_unsent, &settler);
    scan.keys_only = true;
    const char *bookmark = NULL;
    return settler.pair->captured.start == NO_NUMBER ||
           change_scan_since(&scan, replica_sync_range(settler.pair, sync->up.synchpoint, 0).after, &bookmark,
                             &sync->arena, error);
}

static bool is_to_settle(const Settler *settler, const Value *row, Digest *identity, bool *settles,
                         Error *error)
{
    uint64_t due = 0;
    uint64_t unsent = 0;
    pair_identify(settler->pair, SIDE_REPLICA, row, identity);
    const bool ok = keymap_get(&settler->download_keys->due, *identity, &due, error) &&
                    keymap_get(&settler->download_keys->unsent, *identity, &unsent, error);
    *settles = due && !unsent;
    return ok;
}

/* The master's spelling of a key is looked for first, so a further row under that key is one too many. */
static bool note_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)same_key;
    Settler *settler = context;
    const Mapping *mapping = settler->output.mapping;
    Digest identity;
    bool settles = false;
    bool is_new = false;
    bool is_first = false;
    if (!is_to_settle(settler, found, &identity, &settles, error) ||
        (settles && !keymap_add(&settler->seen, digest_vary(pair_spelling(settler->pair, found), AS_SPELLED),
                                &is_new, error)) ||
        (is_new && !keymap_add(&settler->seen, digest_vary(identity, AS_PRESENT), &is_first, error)))
        return false;
    if (!is_new || is_first)
        return !is_new || net_add(settler->net, found, mapping->to_types, MINUS, error);
    buffer_truncate(&settler->packed, 0);
    net_key(settler->pair->keys, found, mapping->to_types, &settler->packed);
    return delta_add(settler->output.delta, settler->output.spool, mapping,
                     &(DeltaRow){DELTA_DELETE, {settler->packed.data, settler->packed.size}, 1, NULL, found},
                     error);
}

/* Adds the wanted rows to the net, and has only those probes looked up that they do not cover. */
static bool sort_out(Settler *settler, const Spool *spool, SpoolRange range, Error *error)
{
    const bool wanted = spool == &settler->download_keys->wanted;
    const Pair *pair = settler->pair;
    SpoolReader reader = spool_read(spool, range);
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        Digest identity;
        bool settles = false;
        values_unpack(record.data, settler->row, pair->width);
        ok = is_to_settle(settler, settler->row, &identity, &settles, error) &&
             (!settles || !wanted || net_add(settler->net, settler->row, pair->down->to_types, PLUS, error));
        for (size_t i = 0; i < pair->width; i++)
            settler->row[i] = pair->keys.columns[i].is_key ? settler->row[i] : (Value){0};
        ok = ok && (!settles || spool_once(settler, &settler->sought, pair_spelling(pair, settler->row),
                                           AS_SOUGHT, settler->row, error));
    }
    spool_reader_free(&reader);
    return ok;
}

bool settle_compare(DownloadKeys *download_keys, size_t index, WriteSet *write_set, TableWrite *table_write,
                    Error *error)
{
    Settler settler = settler_make(download_keys, index);
    settler.lookup = table_write_lookup(write_set, table_write, false);
    settler.output = table_write_output(write_set, table_write);
    settler.found = note_present;
    settler.net = net_new(mapping_rules(table_write->mapping, NET_MERGE, write_set->arena),
                          write_set->ctx->limits.sort_bytes);
    table_write->delta = (Delta){0};
    const bool ok =
        sort_out(&settler, &download_keys->wanted, download_keys->ranges[index].wanted, error) &&
        sort_out(&settler, &download_keys->probes, download_keys->ranges[index].probes, error) &&
        look_up_all(&settler, &settler.sought, (SpoolRange){0, spool_size(&settler.sought)}, error) &&
        delta_fill(table_write_output(write_set, table_write), settler.net, IN_TARGET_SPACE, error);
    settler_free(&settler);
    return ok;
}

typedef struct Audit {
    DownloadKeys *download_keys;
    const Pair *pair;
    Arena *arena;
    const char *triggers;
} Audit;

static bool check_unraced(void *context, const DeltaRow *row, Error *error)
{
    const Audit *audit = context;
    Digest identity;
    uint64_t unsent = 0;
    pair_identify(audit->pair, SIDE_REPLICA, row->after ? row->after : row->before, &identity);
    if (!keymap_get(&audit->download_keys->unsent, identity, &unsent, error))
        return false;
    if (!unsent)
        return true;
    error_set(error, MSG_SQL, "a row of %s was changed while it was written", audit->pair->down->label);
    error->kind = ERROR_BUSY;
    return false;
}

/* The written rows are locked, so whoever changed one of them first has committed by now. */
bool audit_races(DownloadKeys *download_keys, Block *block, Error *error)
{
    const Pairs *pairs = &download_keys->sync->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        Audit audit = {.download_keys = download_keys, .pair = &pairs->items[i]};
        const Delta *delta = &audit.pair->state->table_write->delta;
        if (delta_size(delta) > 0 && !(settle_note_unsent(download_keys, i, error) &&
                                       delta_each(delta, &block->write_set.spool, audit.pair->width,
                                                  ALL_KINDS, check_unraced, &audit, error)))
            return false;
    }
    return true;
}

static bool accuse(const Audit *audit, const Value *row, Error *error)
{
    error_set(error, MSG_REPLICA_TRIGGER,
              "table %s, row %s: a trigger at the replica has made it differ from the master's (%s)",
              audit->pair->down->label, mapping_show_key(audit->pair->down, row, audit->arena),
              audit->triggers);
    return FAIL_ADVISING(error, "Have the trigger do nothing while Apply writes, or drop it: the master's "
                                "rows arrive with its effects.");
}

static bool accuse_for_delta(void *audit, const DeltaRow *row, Error *error)
{
    return accuse(audit, row->after ? row->after : row->before, error);
}

static bool check_due(void *context, const Image *image, Error *error)
{
    const Audit *audit = context;
    Digest identity;
    uint64_t due = 0;
    uint64_t unsent = 0;
    pair_identify(audit->pair, SIDE_REPLICA, image->row, &identity);
    return keymap_get(&audit->download_keys->due, identity, &due, error) &&
           keymap_get(&audit->download_keys->unsent, identity, &unsent, error) &&
           ((due && !unsent) || accuse(audit, image->row, error));
}

/* Those that have fired; NULL where none can have. */
static const char *name_triggers(const Pairs *pairs, Arena *arena)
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

bool audit_triggers(DownloadKeys *download_keys, Block *block, Error *error)
{
    const ReplicaSync *sync = download_keys->sync;
    Audit audit = {.download_keys = download_keys,
                   .arena = &block->arena,
                   .triggers = name_triggers(&sync->pairs, &block->arena)};
    for (size_t i = 0; audit.triggers && i < sync->pairs.count; i++) {
        audit.pair = &sync->pairs.items[i];
        ChangeScan scan = replica_sync_scan_replica(sync, audit.pair, check_due, &audit);
        scan.keys_only = true;
        scan.except = NULL;
        TableWrite left = *audit.pair->state->table_write;
        block->write_set.failed_table = audit.pair->state->table_write;
        if (!(left.load ? load_compare(&block->write_set, &left, error)
                        : settle_compare(download_keys, i, &block->write_set, &left, error) &&
                              (audit.pair->captured.start == NO_NUMBER || change_scan_own(&scan, error))) ||
            !delta_each(&left.delta, &block->write_set.spool, audit.pair->width, ALL_KINDS, accuse_for_delta,
                        &audit, error))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

static bool check_key(void *pair, Value *row, Error *error)
{
    return pair_check_key(pair, row, error);
}

bool audit_loaded_keys(Block *block, Error *error)
{
    const WriteSet *write_set = &block->write_set;
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const Mapping *down = write_set->writes.items[i]->mapping;
        if (!write_set->writes.items[i]->load || down->distinct_key)
            continue;
        const Selection selection = mapping_select_source(down, write_set->arena);
        Pair pair;
        if (!pair_make(down, write_set->arena, &pair, error) ||
            !cursor_each(write_set->reader, &selection, write_set->ctx->limits.batch, check_key, &pair,
                         error))
            return false;
    }
    return true;
}
