#include "engine/commands/copy.h"

#include "engine/load/load.h"
#include "engine/load/skip_file.h"
#include "engine/load/table_load.h"
#include "engine/load/target_table.h"
#include "engine/write/target_triggers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

bool copy_plan(WriteSet *write_set, Session *source, const CopyRequest *request,
               const SelectedTable *selected, TableWrite **table_write, Error *error)
{
    Mapping *mapping = NULL;
    const bool ok = table_selection_make_mapping(source, write_set->target, selected,
                                                 request->table_selection.lower_names, true, write_set->arena,
                                                 &mapping, error);
    mapping->command = "dpr copy";
    *table_write = write_set_add(write_set, mapping);
    (*table_write)->load = true;
    (*table_write)->loading = request->loading;
    return ok;
}

/* Without a key that the target enforces, a second upsert would add every row again. */
static bool check_key(const TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    if (table_write->loading != LOAD_UPSERT && !mapping->key_is_asked)
        return true;
    Arena arena = {0};
    const TextList key = mapping_key(mapping, &arena);
    const bool ok = key.count > 0 && (!mapping->to || table_is_unique_on(mapping->to, &key));
    if (!ok && key.count > 0) {
        error_set(error, MSG_NO_KEY, "the table %s has no unique index on %s", mapping->label,
                  texts_join(&arena, &key, ", "));
        error_advise(error, "Create one, or name another key.");
    } else if (!ok) {
        error_set(error, MSG_NO_KEY,
                  "--upsert needs a key to match rows by, and %s has none among the copied columns",
                  mapping->label);
        error_advise(error,
                     mapping->to
                         ? "Name the columns of a unique index with --key, or use --append or --replace."
                         : "Name one with --key, or use --append or --replace.");
    }
    arena_free(&arena);
    return ok;
}

bool copy_check_target(const CopyRequest *request, const TableWrite *table_write, Error *error)
{
    const TargetRules rules = {
        request->may_have_rows, request->data_only,
        "Add --replace to swap its rows for the source's, --append to add them, or --upsert to "
        "add and update."};
    return table_selection_check_target(table_write->mapping, rules, error) && check_key(table_write, error);
}

/*
 * Each table is locked before it is checked for rows, so that nobody can fill it in between. A table that
 * other sources share is not locked.
 */
static bool plan_tables(WriteSet *write_set, Session *source, const CopyRequest *request,
                        const SelectedTables *selected_tables, Error *error)
{
    for (size_t i = 0; i < selected_tables->count; i++) {
        TableWrite *table_write = NULL;
        if (!copy_plan(write_set, source, request, &selected_tables->items[i], &table_write, error))
            return false;
    }
    if (!target_triggers_prepare(write_set->target,
                                 table_writes_mappings(&write_set->writes, write_set->arena),
                                 write_set->trigger_mode, error))
        return false;
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const TableWrite *table_write = write_set->writes.items[i];
        const Mapping *mapping = table_write->mapping;
        if ((mapping->to && !mapping->slice &&
             !session_lock(write_set->target, mapping->to, LOCK_TO_LOAD, error)) ||
            !copy_check_target(request, table_write, error))
            return false;
    }
    write_set_allow_rejects(write_set);
    return true;
}

/*
 * The source tables were described before the snapshot began. Reading by an outdated description could leave
 * a column out.
 */
static bool check_unaltered(WriteSet *write_set, const SelectedTables *selected_tables, Error *error)
{
    for (size_t i = 0; i < selected_tables->count; i++) {
        const Table *planned = selected_tables->items[i].from;
        Table *now = NULL;
        if (selected_tables->items[i].subquery)
            continue;
        if (!session_describe(write_set->reader, &planned->name, write_set->arena, &now, error))
            return false;
        bool same = now->columns.count == planned->columns.count;
        for (size_t c = 0; same && c < now->columns.count; c++) {
            same = text_equal(now->columns.items[c].name, planned->columns.items[c].name) &&
                   text_equal(now->columns.items[c].declared, planned->columns.items[c].declared);
            planned->columns.items[c].counter = now->columns.items[c].counter;
        }
        if (!same) {
            error_set(error, MSG_TABLE_ALTERED, "%s on %s was altered while the copy started",
                      planned->name.name, write_set->reader->address.label);
            return FAIL_ADVISING(error, "Run the command again.");
        }
    }
    return true;
}

static bool read_and_write(WriteSet *write_set, Session *source, const SelectedTables *selected_tables,
                           Error *error)
{
    write_set->reader = source;
    if (source == write_set->target &&
        !context_open_reader(write_set->ctx, source, &write_set->reader, error))
        return false;
    const Mappings mappings = table_writes_mappings(&write_set->writes, write_set->arena);
    bool ok = lock_watch_begin(write_set->ctx, write_set->reader, WATCH_REPORT, &write_set->watch, error);
    if (ok) {
        ok = table_load_lock_all(write_set->watch, write_set->reader, mappings, error) &&
             check_unaltered(write_set, selected_tables, error) && load_run(write_set, error);
        ok = lock_watch_end(write_set->watch, ok, error);
        write_set->watch = NULL;
    }
    context_close_reader(source, write_set->reader);
    return ok;
}

static void note_skipped(const WriteSet *write_set, const char *file)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const int64_t count = rejects_count(write_set->writes.items[i]->rejects);
        if (count > 0)
            table_write_note(write_set, write_set->writes.items[i], MSG_ROWS_SKIPPED,
                             "%" PRId64 " row%s skipped. Each is in %s, with its reason", count,
                             count == 1 ? " was" : "s were", file);
    }
}

#define LOCK_RETRY_PAUSE (50 * MILLISECOND)

typedef struct AdvisoryLock {
    int64_t number;
    bool shared;
    const char *table;
} AdvisoryLock;

typedef struct AdvisoryLocks {
    AdvisoryLock *items;
    size_t count;
} AdvisoryLocks;

/* Names that differ only in letter case may be the same table, and waiting needlessly does no harm. */
static int64_t lock_number(const SelectedTable *selected, const char *slice, Arena *arena)
{
    const char *text = text_lower(
        arena, arena_format(arena, "%s\n%s\n%s", selected->target.schema, selected->target.name, slice));
    return (int64_t)(XXH3_64bits(text, strlen(text)) >> 1);
}

static int by_number(const void *left, const void *right)
{
    const AdvisoryLock *a = left;
    const AdvisoryLock *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

/* Sorts the locks in an order that all copies share, so that they cannot deadlock. */
static AdvisoryLocks list_locks(const Session *target, const SelectedTables *selected_tables, Arena *arena)
{
    AdvisoryLocks locks = {0};
    for (size_t i = 0; i < selected_tables->count; i++) {
        const SelectedTable *selected = &selected_tables->items[i];
        const char *table = session_show(target, &selected->target, arena);
        *LIST_PUSH(arena, locks) =
            (AdvisoryLock){lock_number(selected, "", arena), selected->tag.column != NULL, table};
        if (selected->tag.column)
            *LIST_PUSH(arena, locks) =
                (AdvisoryLock){lock_number(selected, tag_show(selected->tag, arena), arena), false, table};
    }
    if (locks.count > 1)
        qsort(locks.items, locks.count, sizeof(AdvisoryLock), by_number);
    return locks;
}

static bool await_lock(Session *target, const AdvisoryLock *lock, Error *error)
{
    for (bool announced = false;; announced = true) {
        bool granted = false;
        if (!log_may_continue(target->log, error) ||
            !target->dialect->schema->try_advisory_lock(target, lock->number, lock->shared, &granted, error))
            return false;
        if (granted)
            return true;
        if (!announced)
            log_notice(target->log, MSG_WAITING, "Another copy is writing %s, so this one waits for it.",
                       lock->table);
        log_pause(target->log, LOCK_RETRY_PAUSE);
    }
}

/* On an engine with a single writer, beginning the transaction takes the only lock that is needed. */
static bool await_begin(Session *target, Error *error)
{
    for (bool announced = false; !session_begin(target, ACCESS_WRITE, error); announced = true) {
        if (error->kind != ERROR_BUSY || target->dry_run)
            return false;
        error_clear(error);
        if (!announced)
            log_notice(target->log, MSG_WAITING, "Another program is writing %s, so this copy waits for it.",
                       target->address.label);
        log_pause(target->log, LOCK_RETRY_PAUSE);
        if (!log_may_continue(target->log, error))
            return false;
    }
    return true;
}

/*
 * Begins the write transaction once no other copy writes one of the tables, or with a tag the same slice of
 * it. This also works for a table that does not exist yet. It waits until then, or until the user stops it.
 */
static bool begin_and_lock(Session *target, const SelectedTables *selected_tables, Arena *arena, Error *error)
{
    if (!await_begin(target, error))
        return false;
    const AdvisoryLocks locks = target->dialect->schema->try_advisory_lock && !target->dry_run
                                    ? list_locks(target, selected_tables, arena)
                                    : (AdvisoryLocks){0};
    for (size_t i = 0; i < locks.count; i++) {
        if (!await_lock(target, &locks.items[i], error)) {
            session_rollback(target);
            return false;
        }
    }
    return true;
}

/*
 * The file of skipped rows is written before the commit. It is kept after a lost connection, because the
 * commit may have succeeded.
 */
bool copy_run(Context *ctx, const CopyRequest *request, Summary *summary, Error *error)
{
    Session *source = NULL;
    Session *target = NULL;
    SelectedTables selected_tables;
    if (!skip_file_check_name(request->table_selection.skipped_file, error) ||
        !context_open(ctx, request->table_selection.source, OPEN_EXISTING, &source, error) ||
        !context_open_target(ctx, request->table_selection.target,
                             request->data_only ? OPEN_EXISTING : OPEN_OR_CREATE, &target, error) ||
        !table_selection_resolve(source, target, &request->table_selection, &ctx->arena, &selected_tables,
                                 summary, error) ||
        !database_settings_prepare(source, target, summary, error) ||
        !begin_and_lock(target, &selected_tables, &ctx->arena, error))
        return false;

    WriteSet write_set = write_set_make(ctx, target, &ctx->arena);
    write_set.protect_outside = write_set.is_copy = true;
    write_set.trigger_mode = request->table_selection.target_triggers;
    const char *file = NULL;
    TextList notes = {0};
    const bool ok = session_end(
        target,
        plan_tables(&write_set, source, request, &selected_tables, error) &&
            read_and_write(&write_set, source, &selected_tables, error) &&
            database_settings_copy_version(source, target, summary, error) &&
            table_selection_carry_sequences(source, target, &request->table_selection, &selected_tables,
                                            request->data_only, write_set.arena, &notes, error) &&
            skip_file_write(&write_set, request->table_selection.skipped_file, &file, error),
        error);
    if (ok) {
        note_skipped(&write_set, file);
        write_set_summarize(&write_set, summary);
        summary_note_all(summary, &notes);
    } else if (file && error->kind != ERROR_CONNECTION) {
        unlink(file);
    }
    write_set_free(&write_set);
    return target_triggers_restore_after(target, table_writes_mappings(&write_set.writes, write_set.arena),
                                         ok, error);
}
