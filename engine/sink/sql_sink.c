#include "engine/sink/sql_sink.h"

#include "catalog/source.h"
#include "engine/load/load.h"
#include "engine/sink/ccd_target.h"
#include "engine/sink/skipped_rows.h"
#include "engine/sql/set_statements.h"
#include "engine/write/target_triggers.h"

static bool read_progress(const Sink *sink, Arena *arena, ProgressRow *progress, Error *error)
{
    return progress_read(sink->session, &sink->subscription->key, arena, progress, error);
}

static bool check_progress(const Sink *sink, const ProgressRow *progress, Error *error)
{
    return progress_check(sink->session, progress, error);
}

static bool read_skipped(const Sink *sink, Arena *arena, SkipList *skipped, Error *error)
{
    return skipped_read(sink->session, &sink->subscription->key, arena, skipped, error);
}

static bool schema_version(const Sink *sink, const NameList *tables, Arena *arena, const char **version,
                           Error *error)
{
    return sink->session->dialect->schema->schema_version(sink->session, tables, arena, version, error);
}

static bool bind_table(const Sink *sink, Mapping *mapping, Arena *arena, Error *error)
{
    (void)sink;
    return mapping_bind_existing(mapping, arena, error);
}

static bool prepare(const Sink *sink, Mappings mappings, Error *error)
{
    return target_triggers_prepare(sink->session, mappings, sink->subscription->set.target_triggers, error);
}

static bool is_source(const Sink *sink, const Name *table, Arena *arena, bool *registered, Error *error)
{
    Registrations all;
    if (!registrations_read(sink->session, arena, &all, error))
        return false;
    *registered = registrations_find_ccd(&all, table) != NULL;
    return true;
}

static bool begin(const Sink *sink, Error *error)
{
    return session_begin(sink->session, ACCESS_WRITE, error);
}

static bool save_progress(const Sink *sink, const ProgressRow *progress, Error *error)
{
    return progress_write(sink->session, progress, error);
}

static bool write_block(const Sink *sink, Block *block, Error *error)
{
    const BlockMethod *method = block->method;
    return set_statements_run(sink->session, block->statements, BEFORE_CHANGES, error) &&
           ccd_target_prepare(block, error) &&
           (method ? method->write(method->context, block, error) : load_run(&block->write_set, error)) &&
           skipped_rows_store(sink, block, error) &&
           set_statements_run(sink->session, block->statements, AFTER_CHANGES, error) &&
           ccd_target_publish(sink, block, true, error);
}

static bool commit(const Sink *sink, Error *error)
{
    return session_end(sink->session, true, error);
}

static void rollback(const Sink *sink)
{
    session_rollback(sink->session);
}

static bool run_statements(const Sink *sink, const SetStatements *statements, Error *error)
{
    return set_statements_run(sink->session, statements, BEFORE_CHANGES, error) &&
           set_statements_run(sink->session, statements, AFTER_CHANGES, error);
}

static bool publish(const Sink *sink, Block *block, Error *error)
{
    return ccd_target_publish(sink, block, false, error);
}

static const SinkOps sql_sink = {
    .read_progress = read_progress,
    .check_progress = check_progress,
    .read_skipped = read_skipped,
    .schema_version = schema_version,
    .bind = bind_table,
    .prepare = prepare,
    .is_source = is_source,
    .begin = begin,
    .save_progress = save_progress,
    .write = write_block,
    .commit = commit,
    .rollback = rollback,
    .run_statements = run_statements,
    .publish = publish,
    .nets_changes = true,
};

bool sql_sink_open(Subscription *subscription, Sink *sink, Error *error)
{
    if (!subscription_open_target(subscription, error))
        return false;
    *sink = (Sink){&sql_sink, subscription, subscription->target->address.label, subscription->target};
    return true;
}
