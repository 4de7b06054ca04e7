#include "engine/capture/install.h"

#include "dialects/changes.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"
#include "engine/sql/naming.h"

#include <string.h>

/* Room in a change table's name for the suffixes of the objects that are named after it. */
enum {
    SUFFIX_ROOM = 16
};

/* Holds a change table's rows while it is made anew. No commit ever sees it. */
#define CARRIER_TABLE "IBMSNAP_CARRIED"

/* Apply writes a CCD's position into the row without the sequencing lock, so the row is locked before it is
 * read. */
bool registered_table_read(Session *source, const Name *table, Arena *arena, RegisteredTable *site,
                           Error *error)
{
    *site = (RegisteredTable){.source = source, .arena = arena, .table = *table};
    if (!source->dry_run && !source->dialect->single_writer &&
        !session_execute(source, error,
                         "UPDATE %C SET STATE = STATE WHERE SOURCE_OWNER = %L AND SOURCE_TABLE = %L",
                         REGISTER_TABLE, table->schema, table->name))
        return store_blame(&register_table, error);
    if (!registrations_read(source, arena, &site->all, error) ||
        !extensions_read(source, arena, &site->extensions, error))
        return false;
    site->registration = registrations_find(&site->all, table);
    site->extension = extensions_find(&site->extensions, table);
    return true;
}

/* The second description is read under the lock, where nobody can alter the table any more. A single writer
 * has kept others out since the transaction began. */
static bool lock_and_describe(const RegisteredTable *site, const RegistrationOptions *options, Table **table,
                              Error *error)
{
    Session *source = site->source;
    if (!session_describe(source, &site->table, site->arena, table, error))
        return false;
    if (options_capture(options, *table) != CAPTURE_TRIGGERS)
        return true;
    if (!options_check(source, *table, &(RegistrationOptions){0}, error) ||
        !options_check_server(source, *table, error))
        return false;
    return source->dialect->single_writer ||
           (session_lock(source, *table, LOCK_TO_CAPTURE, error) &&
            session_describe(source, &site->table, site->arena, table, error));
}

/* The dollar sign joins a change table's name to those of its companions. */
static bool check_chosen_name(const RegisteredTable *site, const Name *changes, const NameList *others,
                              Error *error)
{
    Session *source = site->source;
    const bool marked = text_starts_fold(changes->name, "IBMSNAP_");
    const size_t longest = source->dialect->longest_name - (marked ? SUFFIX_ROOM : 0);
    const Name carrier = session_control_name(source, CARRIER_TABLE, site->arena);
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
    error_set(error, MSG_NAME_CLASH, "the name %s is taken on %s", session_show(source, changes, site->arena),
              source->address.label);
    return FAIL_ADVISING(error, "Choose another CDNAME.");
}

/* A change table keeps its name unless the options give another. */
static bool name_change_table(const RegisteredTable *site, const Name *wanted, Name *changes, Error *error)
{
    Arena *arena = site->arena;
    if (changes->name && ((!wanted->schema && !wanted->name) || name_equal(wanted, changes)))
        return true;
    char *plain = arena_format(arena, "IBMSNAP_CD_%s", site->table.name);
    for (char *c = plain; *c; c++)
        if (!char_is_word(*c))
            *c = '_';
    NameList taken = {0};
    for (size_t i = 0; i < site->all.count; i++)
        if (site->all.items[i].changes.name)
            *LIST_PUSH(arena, taken) = site->all.items[i].changes;

    *changes = session_control_name(site->source, plain, arena);
    if (wanted->schema)
        changes->schema = wanted->schema;
    if (!wanted->name)
        return naming_invent(site->source, changes->schema, changes->name, SUFFIX_ROOM, &taken, arena,
                             &changes->name, error);
    changes->name = wanted->name;
    return check_chosen_name(site, changes, &taken, error);
}

static bool draft(const RegisteredTable *site, const Table *table, const RegistrationOptions *options,
                  const NameList *base_tables, RegistrationRows *entry, Error *error)
{
    *entry = options_blank_rows(&table->name);
    if (site->registration)
        entry->registration = *site->registration;
    if (site->extension)
        entry->extension = *site->extension;
    options_write(site->source, table, options, site->arena, entry);
    entry->extension.base_tables =
        base_tables->count > 0 ? table_list_pack(site->source, base_tables, site->arena) : NULL;
    if (entry->extension.capture == CAPTURE_TRIGGERS)
        return name_change_table(site, &options->changes, &entry->registration.changes, error);
    entry->registration.changes = (Name){0};
    return true;
}

static Recording recording_of(const RegisteredTable *site, const Table *table,
                              const Registration *registration, const RegistrationExt *extension)
{
    return (Recording){.changes = registration->changes,
                       .columns =
                           registration_columns(site->source, table, registration, extension, site->arena),
                       .update_as_pair = registration->update_as_pair,
                       .changes_only = registration->changes_only};
}

static bool read_shape(const RegisteredTable *site, const Registration *registration, const char **shape,
                       Error *error)
{
    const Capture capture = {registration->source, registration->changes};
    return shapes_read(site->source, &capture, 1, site->arena, shape, error) &&
           (*shape || FAIL(error, MSG_NO_TABLE, "%s was dropped or renamed", site->table.name));
}

/* In place where the key stays, so that an UPDATE that waits for the row still finds it. */
static bool save(const RegisteredTable *site, const RegistrationRows *entry, Error *error)
{
    Session *source = site->source;
    const Registration *old = site->registration;
    const Registration *row = &entry->registration;
    bool updated = false;
    if (old && !(old->view_qualifier == row->view_qualifier
                     ? store_update(source, &register_table, row, "1 = 1", &updated, error)
                     : store_delete(source, &register_table, old, error)))
        return false;
    if (!updated && !store_insert(source, &register_table, row, 1, error))
        return false;
    return site->extension
               ? store_update(source, &extension_table, &entry->extension, "1 = 1", &updated, error)
               : store_insert(source, &extension_table, &entry->extension, 1, error);
}

bool install_read_lineage(const RegisteredTable *site, const Table *table, Lineage *lineage, Error *error)
{
    const Name changes = site->registration ? site->registration->changes : (Name){0};
    return lineage_trace(site->source, &changes, table, site->extension ? site->extension->lineage : NULL,
                         site->arena, lineage, error);
}

static bool note_lineage(const RegisteredTable *site, const Table *table, Lineage *lineage,
                         RegistrationRows *entry, Error *error)
{
    const Name *changes = &entry->registration.changes;
    if (!lineage_mark(site->source, changes, table, site->arena, lineage, error))
        return false;
    entry->extension.lineage = changes->name ? lineage_pack(lineage, site->arena) : NULL;
    return true;
}

/*
 * Where DDL commits, the table's lock is gone by the time that its shape is read. The shape must not take in
 * an ALTER that came after the triggers, nor count a replayed transaction that the load's snapshot will not
 * see.
 */
static bool confirm_shape(const RegisteredTable *site, const Table *table, const char *before,
                          const char *after, Error *error)
{
    if (shape_same_columns(before, after))
        return !shape_shows_replay(after) || session_lock(site->source, table, LOCK_TO_CAPTURE, error);
    error_set(error, MSG_TABLE_ALTERED, "%s was altered while it got its triggers", table->name.name);
    error->kind = ERROR_BUSY;
    return false;
}

static bool install(const RegisteredTable *site, const Table *table, RegistrationRows *entry, Error *error)
{
    Session *source = site->source;
    const Recording recording = recording_of(site, table, &entry->registration, &entry->extension);
    const char *before = NULL;
    if ((source->dialect->ddl_commits && recording.changes.name &&
         !read_shape(site, &(Registration){.source = table->name}, &before, error)) ||
        !install_drop_triggers(site, error))
        return false;
    /* A dry run has dropped nothing, so the old objects still have the names. */
    source->only_showing =
        source->dry_run && site->registration && name_equal(&site->registration->changes, &recording.changes);
    const bool ok =
        !recording.changes.name || source->dialect->capture->install(source, table, &recording, error);
    source->only_showing = false;
    return ok && read_shape(site, &entry->registration, &entry->extension.shape, error) &&
           (!before || confirm_shape(site, table, before, entry->extension.shape, error));
}

/* The table's lock has waited for its writers, so every later change is captured, and comes after the mark.
 */
bool install_start(const RegisteredTable *site, const RegistrationOptions *options,
                   const NameList *base_tables, Error *error)
{
    Table *table = NULL;
    RegistrationRows entry;
    Lineage lineage;
    const Pass *mark = NULL;
    if (!lock_and_describe(site, options, &table, error) ||
        !install_read_lineage(site, table, &lineage, error) ||
        !draft(site, table, options, base_tables, &entry, error) || !install(site, table, &entry, error) ||
        !note_lineage(site, table, &lineage, &entry, error) ||
        !sequencer_mark(site->source, site->arena, &mark, error))
        return false;
    entry.registration.old_synchpoint = mark->synchpoint;
    entry.registration.new_synchpoint = NO_NUMBER;
    entry.extension.withdrawn = NULL;
    return save(site, &entry, error);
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
 * A member that names a withdrawn column stops, and would go on if the column came back, reading NULLs for
 * the time between. `lost` says that one does come back.
 */
static bool note_withdrawn(const RegisteredTable *site, const Recording *old, const Recording *now,
                           RegistrationRows *entry, bool *lost, Error *error)
{
    TextList withdrawn = name_list_unpack(entry->extension.withdrawn, site->arena);
    PruneControls prune_controls;
    bool read = false;
    if (!prune_controls_read(site->source, NULL, site->arena, &prune_controls, error))
        return false;
    for (size_t i = 0; i < prune_controls.count; i++)
        read = read || name_equal(&prune_controls.items[i].source, &site->table);
    for (size_t i = 0; i < withdrawn.count; i++)
        *lost = *lost || changes_column(&now->columns, withdrawn.items[i]);
    for (size_t i = 0; read && i < old->columns.count; i++)
        if (!changes_column(&now->columns, old->columns.items[i].column->name))
            texts_add(site->arena, &withdrawn, old->columns.items[i].column->name);
    entry->extension.withdrawn = name_list_pack(site->source, &withdrawn, site->arena);
    return true;
}

/* The rows keep their numbers and units, so the next pass finds the unsequenced ones as it would have. */
static bool reinstall(const RegisteredTable *site, const Table *table, const Recording *old,
                      const Recording *now, RegistrationRows *entry, Error *error)
{
    Session *source = site->source;
    if (source->dialect->capture->alter) {
        const char *shape = NULL;
        if (!source->dialect->capture->alter(source, table, old, now, error) ||
            !read_shape(site, &entry->registration, &shape, error))
            return false;
        entry->extension.shape = shape_with_triggers(entry->extension.shape, shape, site->arena);
        return true;
    }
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
    const char *kept = sql_finish(&from, site->arena);
    const char *renamed = sql_finish(&to, site->arena);
    const char *old_rows =
        session_format(source, site->arena, "SELECT " CHANGE_COLUMNS "%s FROM %T", kept, &old->changes);
    return session_execute_intrusive(source, error, source->dialect->formats->create_table_as, CARRIER_TABLE,
                                     old_rows) &&
           install(site, table, entry, error) &&
           session_execute_intrusive(source, error, "INSERT INTO %T (" CHANGE_COLUMNS "%s) SELECT * FROM %C",
                                     &now->changes, renamed, CARRIER_TABLE) &&
           session_execute_intrusive(source, error, "DROP TABLE %C", CARRIER_TABLE);
}

bool install_alter(const RegisteredTable *site, const RegistrationOptions *options,
                   const NameList *base_tables, bool *restarted, Error *error)
{
    const RegistrationExt *stored = site->extension;
    Table *table = NULL;
    RegistrationRows entry;
    Lineage lineage;
    const char *shape = NULL;
    if (!lock_and_describe(site, options, &table, error) ||
        !install_read_lineage(site, table, &lineage, error) ||
        !draft(site, table, options, base_tables, &entry, error) ||
        !read_shape(site, site->registration, &shape, error))
        return false;
    *restarted =
        !stored || stored->capture != entry.extension.capture || shape_find_gap(stored->shape, shape);
    if (!*restarted && entry.registration.changes.name) {
        const Recording old = recording_of(site, table, site->registration, stored);
        const Recording now = recording_of(site, table, &entry.registration, &entry.extension);
        if (!note_withdrawn(site, &old, &now, &entry, restarted, error) ||
            (!*restarted && !same_recording(&old, &now) &&
             !reinstall(site, table, &old, &now, &entry, error)))
            return false;
    }
    return *restarted ? install_start(site, options, base_tables, error)
                      : note_lineage(site, table, &lineage, &entry, error) && save(site, &entry, error);
}

bool install_upgrade(const RegisteredTable *site, Error *error)
{
    RegistrationRows entry = {*site->registration, *site->extension};
    const RegistrationOptions options = options_read(site->registration, site->extension, site->arena);
    Table *table = NULL;
    const char *shape = NULL;
    if (!lock_and_describe(site, &options, &table, error) ||
        !read_shape(site, site->registration, &shape, error))
        return false;
    if (!shape_needs_upgrade(shape) || shape_find_gap(site->extension->shape, shape))
        return true;
    const Recording recording = recording_of(site, table, site->registration, site->extension);
    return reinstall(site, table, &recording, &recording, &entry, error) && save(site, &entry, error);
}

bool install_move(const RegisteredTable *site, const Name *name, Error *error)
{
    Session *source = site->source;
    RegistrationRows entry = {*site->registration, *site->extension};
    entry.registration.source = entry.extension.source = *name;
    return store_delete(source, &register_table, site->registration, error) &&
           store_delete(source, &extension_table, site->extension, error) &&
           save(&(RegisteredTable){.source = source}, &entry, error) &&
           prune_controls_move(source, &site->table, name, error);
}

bool install_drop_triggers(const RegisteredTable *site, Error *error)
{
    return !site->registration || !site->registration->changes.name ||
           site->source->dialect->capture->remove(site->source, &site->registration->changes, error);
}

bool install_remove(const RegisteredTable *site, Error *error)
{
    return install_drop_triggers(site, error) &&
           store_delete(site->source, &register_table, site->registration, error) &&
           store_delete(site->source, &extension_table, &(RegistrationExt){.source = site->table}, error);
}
