#include "engine/capture/install.h"

#include "catalog/server.h"
#include "dialects/changes.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"
#include "engine/sql/naming.h"

#include <string.h>

/* Room in a change table's name for the suffixes of the objects that are named after it. */
enum {
    SUFFIX_ROOM = 16
};

/* Holds a change table's rows while that is recreated. It is dropped again before the commit. */
#define CARRIER_TABLE "IBMSNAP_CARRIED"

/* Apply writes a CCD's position into the row without the sequencing lock, so the row is locked before it is
 * read. */
bool registered_table_read(Session *source, const Name *table, Arena *arena, RegisteredTable *registered,
                           Error *error)
{
    *registered = (RegisteredTable){.source = source, .arena = arena, .table = *table};
    if (!source->dry_run && !source->dialect->single_writer &&
        !session_execute(source, error,
                         "UPDATE %C SET STATE = STATE WHERE SOURCE_OWNER = %L AND SOURCE_TABLE = %L",
                         REGISTER_TABLE, table->schema, table->name))
        return store_fail(&register_table, error);
    if (!registrations_read(source, arena, &registered->all, error) ||
        !extensions_read(source, arena, &registered->extensions, error))
        return false;
    registered->registration = registrations_find(&registered->all, table);
    registered->extension = extensions_find(&registered->extensions, table);
    return true;
}

/* The second description is read under the lock, where nobody can alter the table any more. A single writer
 * has kept others out since the transaction began. */
bool install_lock(const RegisteredTable *registered, const RegistrationOptions *options, Table **table,
                  Error *error)
{
    Session *source = registered->source;
    if (!session_describe(source, &registered->table, registered->arena, table, error))
        return false;
    if (options_capture(options, *table) != CAPTURE_TRIGGERS)
        return true;
    if (!options_check(source, *table, &(RegistrationOptions){0}, error) ||
        !options_check_server(source, *table, error))
        return false;
    return source->dialect->single_writer ||
           (session_lock(source, *table, LOCK_TO_CAPTURE, error) &&
            session_describe(source, &registered->table, registered->arena, table, error));
}

/* The same for a table whose triggers, if it has any, may be dropped. */
static bool lock_to_replace(const RegisteredTable *registered, const RegistrationOptions *options,
                            Table **table, Error *error)
{
    Session *source = registered->source;
    const bool has_triggers = registered->registration && registered->registration->changes.name;
    return (!has_triggers || source->dry_run || !source->dialect->capture->lock_out_readers ||
            (session_describe(source, &registered->table, registered->arena, table, error) &&
             source->dialect->capture->lock_out_readers(source, *table, error))) &&
           install_lock(registered, options, table, error);
}

/* A dollar sign is refused, because it joins a change table's name to the suffixes of its other objects. */
static bool check_chosen_name(const RegisteredTable *registered, const Name *changes, const NameList *others,
                              Error *error)
{
    Session *source = registered->source;
    const bool marked = text_starts_fold(changes->name, "IBMSNAP_");
    const size_t longest = source->dialect->longest_name - (marked ? SUFFIX_ROOM : 0);
    const Name carrier = session_control_name(source, CARRIER_TABLE, registered->arena);
    bool taken = false;
    if (!*changes->name || text_equal_fold(changes->name, "IBMSNAP_") || strchr(changes->name, '$') ||
        strlen(changes->name) > longest) {
        error_set(error, MSG_NAME_CLASH, "'%s' cannot be the name of a change table", changes->name);
        return FAIL_ADVISING(error, "Choose a short CDNAME without a dollar sign.");
    }
    if (!source->dialect->schema->exists(source, changes, &taken, error))
        return false;
    taken = taken || naming_clash(source, changes->name, carrier.name);
    for (size_t i = 0; i < others->count; i++)
        taken = taken || (text_equal(others->items[i].schema, changes->schema) &&
                          naming_clash(source, others->items[i].name, changes->name));
    if (!taken)
        return true;
    error_set(error, MSG_NAME_CLASH, "the name %s is taken on %s",
              session_show(source, changes, registered->arena), source->address.label);
    return FAIL_ADVISING(error, "Choose another CDNAME.");
}

/* A change table keeps its name unless the options give another. */
static bool name_change_table(const RegisteredTable *registered, const Name *wanted, Name *changes,
                              Error *error)
{
    Arena *arena = registered->arena;
    if (changes->name && ((!wanted->schema && !wanted->name) || name_equal(wanted, changes)))
        return true;
    char *plain = arena_format(arena, "IBMSNAP_CD_%s", registered->table.name);
    for (char *c = plain; *c; c++)
        if (!char_is_word(*c))
            *c = '_';
    NameList taken = {0};
    for (size_t i = 0; i < registered->all.count; i++)
        if (registered->all.items[i].changes.name)
            *LIST_PUSH(arena, taken) = registered->all.items[i].changes;

    *changes = session_control_name(registered->source, plain, arena);
    if (wanted->schema)
        changes->schema = wanted->schema;
    if (!wanted->name)
        return naming_invent(registered->source, changes->schema, changes->name, SUFFIX_ROOM, &taken, arena,
                             &changes->name, error);
    changes->name = wanted->name;
    return check_chosen_name(registered, changes, &taken, error);
}

static bool build_rows(const RegisteredTable *registered, const Table *table,
                       const RegistrationOptions *options, const NameList *base_tables,
                       RegistrationRows *rows, Error *error)
{
    *rows = options_blank_rows(&table->name);
    if (registered->registration)
        rows->registration = *registered->registration;
    if (registered->extension)
        rows->extension = *registered->extension;
    options_write(registered->source, table, options, registered->arena, rows);
    rows->extension.base_tables =
        base_tables->count > 0 ? table_list_pack(registered->source, base_tables, registered->arena) : NULL;
    if (rows->extension.capture == CAPTURE_TRIGGERS &&
        registered->source->dialect->capture->replace_triggers &&
        (!registered->extension || rows->extension.plain_through == NO_NUMBER))
        rows->extension.plain_through = registered->registration || options->for_histories ||
                                                options->disable_refresh ||
                                                options->structure == STRUCTURE_REPLICA
                                            ? 0
                                            : STILL_PLAIN;
    if (rows->extension.capture == CAPTURE_TRIGGERS)
        return name_change_table(registered, &options->changes, &rows->registration.changes, error);
    rows->registration.changes = (Name){0};
    return true;
}

Recording install_recording(const RegisteredTable *registered, const Table *table,
                            const Registration *registration, const RegistrationExt *extension)
{
    return (Recording){.changes = registration->changes,
                       .columns = registration_columns(registered->source, table, registration, extension,
                                                       registered->arena),
                       .update_as_pair = registration->update_as_pair,
                       .changes_only = registration->changes_only,
                       .plain = extension->plain_through == STILL_PLAIN};
}

bool install_read_shape(const RegisteredTable *registered, const Registration *registration,
                        const char **shape, Error *error)
{
    const Capture capture = {registration->source, registration->changes};
    return shapes_read(registered->source, &capture, 1, registered->arena, shape, error) &&
           (*shape || FAIL(error, MSG_NO_TABLE, "%s was dropped or renamed", registered->table.name));
}

/* Updates in place where the key is unchanged, so that an UPDATE that waits for the row still finds it. */
bool install_save(const RegisteredTable *registered, const RegistrationRows *rows, Error *error)
{
    Session *source = registered->source;
    const Registration *old = registered->registration;
    const Registration *row = &rows->registration;
    bool updated = false;
    if (old && !(old->view_qualifier == row->view_qualifier
                     ? store_update(source, &register_table, row, "1 = 1", &updated, error)
                     : store_delete(source, &register_table, old, error)))
        return false;
    if (!updated && !store_insert(source, &register_table, row, 1, error))
        return false;
    return registered->extension
               ? store_update(source, &extension_table, &rows->extension, "1 = 1", &updated, error)
               : store_insert(source, &extension_table, &rows->extension, 1, error);
}

bool install_read_lineage(const RegisteredTable *registered, const Table *table, Lineage *lineage,
                          Error *error)
{
    const Name changes = registered->registration ? registered->registration->changes : (Name){0};
    return lineage_trace(registered->source, &changes, table,
                         registered->extension ? registered->extension->lineage : NULL, registered->arena,
                         lineage, error);
}

bool install_note_lineage(const RegisteredTable *registered, const Table *table, Lineage *lineage,
                          RegistrationRows *rows, Error *error)
{
    const Name *changes = &rows->registration.changes;
    if (!lineage_mark(registered->source, changes, table, registered->arena, lineage, error))
        return false;
    rows->extension.lineage = changes->name ? lineage_pack(lineage, registered->arena) : NULL;
    return true;
}

/*
 * Where DDL commits, the table's lock is gone by the time that its shape is read. The shape must not include
 * an ALTER that came after the triggers, nor count a replayed transaction that the load's snapshot will not
 * see.
 */
static bool confirm_shape(const RegisteredTable *registered, const Table *table, const char *before,
                          const char *after, Error *error)
{
    if (shape_same_columns(before, after))
        return !shape_shows_replay(after) || session_lock(registered->source, table, LOCK_TO_CAPTURE, error);
    error_set(error, MSG_TABLE_ALTERED, "%s was altered while it got its triggers", table->name.name);
    error->kind = ERROR_BUSY;
    return false;
}

static bool install(const RegisteredTable *registered, const Table *table, RegistrationRows *rows,
                    Error *error)
{
    Session *source = registered->source;
    const Recording recording = install_recording(registered, table, &rows->registration, &rows->extension);
    const char *before = NULL;
    if ((source->dialect->ddl_commits && recording.changes.name &&
         !install_read_shape(registered, &(Registration){.source = table->name}, &before, error)) ||
        !install_drop_triggers(registered, error))
        return false;
    /* A dry run has dropped nothing, so the old objects still have the names. */
    source->only_showing = source->dry_run && registered->registration &&
                           name_equal(&registered->registration->changes, &recording.changes);
    const bool ok =
        !recording.changes.name || source->dialect->capture->install(source, table, &recording, error);
    source->only_showing = false;
    return ok && install_read_shape(registered, &rows->registration, &rows->extension.shape, error) &&
           (!before || confirm_shape(registered, table, before, rows->extension.shape, error));
}

/*
 * Taking the table's lock waits for its writers, so every later change is captured, and comes after the start
 * position.
 */
bool install_start(const RegisteredTable *registered, const RegistrationOptions *options,
                   const NameList *base_tables, Error *error)
{
    Table *table = NULL;
    RegistrationRows rows;
    Lineage lineage;
    const Pass *mark = NULL;
    if (!lock_to_replace(registered, options, &table, error) ||
        !install_read_lineage(registered, table, &lineage, error) ||
        !build_rows(registered, table, options, base_tables, &rows, error) ||
        !install(registered, table, &rows, error))
        return false;
    lineage.dropped = (Lineage){0}.dropped;
    if (!install_note_lineage(registered, table, &lineage, &rows, error) ||
        !sequencer_mark(registered->source, registered->arena, &mark, error))
        return false;
    rows.registration.old_synchpoint = mark->synchpoint;
    rows.registration.new_synchpoint = NO_NUMBER;
    rows.extension.withdrawn = NULL;
    rows.extension.rewrite_synchpoint = rows.extension.unsettled = NO_NUMBER;
    return install_save(registered, &rows, error);
}

static bool same_recording(const Recording *a, const Recording *b)
{
    bool same = name_equal(&a->changes, &b->changes) && a->update_as_pair == b->update_as_pair &&
                a->changes_only == b->changes_only && a->columns.count == b->columns.count;
    for (size_t i = 0; same && i < a->columns.count; i++)
        same = text_equal(a->columns.items[i].after, b->columns.items[i].after) &&
               text_equal(a->columns.items[i].before, b->columns.items[i].before);
    return same;
}

/*
 * A member that names a column that is no longer captured stops. If the column were captured again, the
 * member would continue and read NULLs for the time between. `lost` is set in that case.
 */
static bool note_withdrawn(const RegisteredTable *registered, const Recording *old, const Recording *now,
                           RegistrationRows *rows, bool *lost, Error *error)
{
    TextList withdrawn = name_list_unpack(rows->extension.withdrawn, registered->arena);
    PruneControls prune_controls;
    bool read = false;
    if (!prune_controls_read(registered->source, NULL, registered->arena, &prune_controls, error))
        return false;
    for (size_t i = 0; i < prune_controls.count; i++)
        read = read || name_equal(&prune_controls.items[i].source, &registered->table);
    for (size_t i = 0; i < withdrawn.count; i++)
        *lost = *lost || changes_column(&now->columns, withdrawn.items[i]);
    for (size_t i = 0; read && i < old->columns.count; i++)
        if (!changes_column(&now->columns, old->columns.items[i].column->name))
            texts_add(registered->arena, &withdrawn, old->columns.items[i].column->name);
    rows->extension.withdrawn = name_list_pack(registered->source, &withdrawn, registered->arena);
    return true;
}

/* The rows keep their numbers and units, so the next pass finds the unsequenced ones as it would have. */
static bool reinstall(const RegisteredTable *registered, const Table *table, const Recording *old,
                      const Recording *now, RegistrationRows *rows, Error *error)
{
    Session *source = registered->source;
    if (source->dialect->capture->alter) {
        const char *shape = NULL;
        if (!source->dialect->capture->alter(source, table, old, now, error) ||
            !install_read_shape(registered, &rows->registration, &shape, error))
            return false;
        rows->extension.shape = shape_with_triggers(rows->extension.shape, shape, registered->arena);
        if (source->dialect->capture->settle && store_has(source, FORMAT_VERSION) &&
            rows->extension.unsettled == NO_NUMBER && !source->dry_run)
            rows->extension.unsettled = 0;
        return true;
    }
    if (source->dialect->capture->replace_triggers && same_recording(old, now))
        return source->dialect->capture->replace_triggers(source, table, now, error) &&
               install_read_shape(registered, &rows->registration, &rows->extension.shape, error);
    Sql from = session_sql(source);
    Sql to = session_sql(source);
    for (size_t i = 0; i < now->columns.count; i++) {
        const CapturedColumn *column = &now->columns.items[i];
        const CapturedColumn *was = changes_column(&old->columns, column->column->name);
        if (was) {
            sql_add(&from, ", %I, %I", was->after, was->before);
            sql_add(&to, ", %I, %I", column->after, column->before);
        }
    }
    const char *kept = sql_finish(&from, registered->arena);
    const char *renamed = sql_finish(&to, registered->arena);
    const char *old_rows =
        session_format(source, registered->arena, "SELECT " CHANGE_COLUMNS "%s FROM %T", kept, &old->changes);
    return session_execute_intrusive(source, error, source->dialect->formats->create_table_as, CARRIER_TABLE,
                                     old_rows) &&
           install(registered, table, rows, error) &&
           session_execute_intrusive(source, error, "INSERT INTO %T (" CHANGE_COLUMNS "%s) SELECT * FROM %C",
                                     &now->changes, renamed, CARRIER_TABLE) &&
           session_execute_intrusive(source, error, "DROP TABLE %C", CARRIER_TABLE);
}

bool install_alter(const RegisteredTable *registered, const RegistrationOptions *options,
                   const NameList *base_tables, bool *restarted, Error *error)
{
    const RegistrationExt *stored = registered->extension;
    Table *table = NULL;
    RegistrationRows rows;
    Lineage lineage;
    const char *shape = NULL;
    if (!lock_to_replace(registered, options, &table, error) ||
        !install_read_lineage(registered, table, &lineage, error) ||
        !build_rows(registered, table, options, base_tables, &rows, error) ||
        !install_read_shape(registered, registered->registration, &shape, error))
        return false;
    *restarted = !stored || stored->capture != rows.extension.capture || stored->unsettled != NO_NUMBER ||
                 shape_find_gap(stored->shape, shape);
    if (!*restarted && rows.registration.changes.name) {
        const Recording old = install_recording(registered, table, registered->registration, stored);
        const Recording now = install_recording(registered, table, &rows.registration, &rows.extension);
        if (!note_withdrawn(registered, &old, &now, &rows, restarted, error) ||
            (!*restarted && !same_recording(&old, &now) &&
             !reinstall(registered, table, &old, &now, &rows, error)))
            return false;
    }
    return *restarted ? install_start(registered, options, base_tables, error)
                      : install_note_lineage(registered, table, &lineage, &rows, error) &&
                            install_save(registered, &rows, error);
}

bool install_upgrade(const RegisteredTable *registered, Error *error)
{
    RegistrationRows rows = {*registered->registration, *registered->extension};
    const RegistrationOptions options =
        options_read(registered->registration, registered->extension, registered->arena);
    Table *table = NULL;
    const char *shape = NULL;
    if (!install_lock(registered, &options, &table, error) ||
        !install_read_shape(registered, registered->registration, &shape, error))
        return false;
    if (!shape_needs_upgrade(shape) || shape_find_gap(registered->extension->shape, shape))
        return true;
    if (registered->source->dialect->capture->replace_triggers)
        rows.extension.plain_through = 0;
    const Recording recording =
        install_recording(registered, table, registered->registration, registered->extension);
    return reinstall(registered, table, &recording, &recording, &rows, error) &&
           install_save(registered, &rows, error);
}

bool install_set_plain(const RegisteredTable *registered, bool plain, bool *changed, Error *error)
{
    Session *source = registered->source;
    RegistrationRows rows = {*registered->registration, *registered->extension};
    const RegistrationOptions options = options_read(&rows.registration, &rows.extension, registered->arena);
    Table *table = NULL;
    const char *shape = NULL;
    const Pass *head = NULL;
    RegisteredTable sequenced;
    if (!install_lock(registered, &options, &table, error) ||
        !install_read_shape(registered, registered->registration, &shape, error))
        return false;
    if (plain == (rows.extension.plain_through == STILL_PLAIN) ||
        shape_find_gap(rows.extension.shape, shape) || shape_hides_alteration(rows.extension.shape, shape))
        return true;
    if (!sequencer_pass_for(source, source, registered->arena, &head, error) ||
        !registered_table_read(source, &registered->table, registered->arena, &sequenced, error))
        return false;
    rows.registration = *sequenced.registration;
    rows.extension.plain_through = plain ? STILL_PLAIN : head->synchpoint;
    const Recording recording = install_recording(registered, table, &rows.registration, &rows.extension);
    *changed = true;
    return reinstall(registered, table, &recording, &recording, &rows, error) &&
           install_save(registered, &rows, error);
}

bool install_move(const RegisteredTable *registered, const Name *name, Error *error)
{
    Session *source = registered->source;
    RegistrationRows rows = {*registered->registration, *registered->extension};
    rows.registration.source = rows.extension.source = *name;
    return store_delete(source, &register_table, registered->registration, error) &&
           store_delete(source, &extension_table, registered->extension, error) &&
           install_save(&(RegisteredTable){.source = source}, &rows, error) &&
           prune_controls_move(source, &registered->table, name, error);
}

bool install_drop_triggers(const RegisteredTable *registered, Error *error)
{
    return !registered->registration || !registered->registration->changes.name ||
           registered->source->dialect->capture->remove(registered->source,
                                                        &registered->registration->changes, error);
}

bool install_remove(const RegisteredTable *registered, Error *error)
{
    return install_drop_triggers(registered, error) &&
           store_delete(registered->source, &register_table, registered->registration, error) &&
           store_delete(registered->source, &extension_table, &(RegistrationExt){.source = registered->table},
                        error);
}
