#include "engine/capture/registration_options.h"

#include "engine/mapping/target_types.h"

#include <string.h>

CaptureKind options_capture(const RegistrationOptions *options, const Table *table)
{
    return options->refresh_only                 ? CAPTURE_NOTHING
           : options->structure == STRUCTURE_CCD ? CAPTURE_CCD
           : table->kind == TABLE_VIEW           ? CAPTURE_VIEW
                                                 : CAPTURE_TRIGGERS;
}

bool options_capture_all_changes(const RegistrationOptions *options)
{
    return !options->refresh_only && options->structure != STRUCTURE_CCD &&
           !(options->changes_only && options->columns.count > 0);
}

const char *options_find_obstacle(const Session *source, const Table *table)
{
    return !source->dialect->capture   ? "dpr cannot capture on this engine"
           : table->kind == TABLE_VIEW ? "it is a view"
           : table->columns.count == 0 ? "it has no columns"
                                       : table->uncapturable;
}

bool options_check_server(Session *source, const Table *table, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    return !capture || !capture->check || capture->check(source, table, error);
}

static bool is_one_character(const char *text)
{
    const size_t size = strlen(text);
    return utf8_is_valid(text, size) && utf8_length(text, size) == 1 && (unsigned char)*text > ' ';
}

bool options_check_alone(const RegistrationOptions *options, Error *error)
{
    if (options->before_prefix && !is_one_character(options->before_prefix))
        return FAIL(error, MSG_BAD_PREFIX, "IMAGE(*BOTH) needs a PREFIX of one character, and '%s' is none",
                    options->before_prefix);
    if (!options->record_numbers)
        return true;
    if (options->refresh_only)
        error_set(error, MSG_RRN_WITHOUT_CAPTURE,
                  "CAPRRN(*YES) captures record numbers, and CAPCOL(*NONE) captures nothing");
    else if (options->structure == STRUCTURE_BASE_AGGREGATE)
        error_set(error, MSG_RRN_BASE_AGGREGATE, "the record numbers of a base aggregate cannot be captured");
    else if (options->structure == STRUCTURE_CHANGE_AGGREGATE)
        error_set(error, MSG_RRN_CHANGE_AGGREGATE,
                  "the record numbers of a change aggregate cannot be captured");
    else
        return true;
    return FAIL_ADVISING(error, "Use CAPRRN(*NO).");
}

static bool check_overhead(const Table *table, Structure structure, Error *error)
{
    const TargetType *type = target_type(structure);
    for (size_t i = 0; type && type->overhead[i].name; i++) {
        if (overhead_find_column(table, type->overhead[i].name))
            continue;
        error_set(error, MSG_SOURCE_COLUMNS, "%s is no %s: it lacks the column %s", table->name.name,
                  type->noun, type->overhead[i].name);
        return FAIL_ADVISING(error, "Check SRCTYPE.");
    }
    return true;
}

static bool check_without_triggers(const Table *table, const RegistrationOptions *options, Error *error)
{
    const char *needless = options->before_prefix    ? "IMAGE(*BOTH)"
                           : options->update_as_pair ? "UPDDELINS(*YES)"
                           : options->changes_only   ? "GENCDROW(*REGCOLCHG)"
                           : options->changes.name   ? "CDNAME"
                           : options->changes.schema ? "CDLIB"
                                                     : NULL;
    if (!needless)
        return true;
    error_set(error, MSG_SOURCE_ATTRIBUTES, "%s needs a change table, and %s gets none as %s", needless,
              table->name.name,
              options->refresh_only                 ? "a source with CAPCOL(*NONE)"
              : options->structure == STRUCTURE_CCD ? "a CCD"
                                                    : "a view");
    return FAIL_ADVISING(error, "Leave it out.");
}

static bool check_columns(const Session *source, const Table *table, const RegistrationOptions *options,
                          Arena *arena, Error *error)
{
    RegistrationRows rows = options_blank_rows(&table->name);
    options_write(source, table, options, arena, &rows);
    const CapturedColumns offered =
        registration_columns(source, table, &rows.registration, &rows.extension, arena);
    bool numbered = false;
    for (size_t i = 0; i < offered.count; i++) {
        const char *name = offered.items[i].column->name;
        const char *before =
            options->before_prefix ? changes_before_name(options->before_prefix, name, arena) : NULL;
        numbered = numbered || text_equal_fold(name, RRN_COLUMN);
        if (!before || text_equal(before, offered.items[i].before))
            continue;
        const bool too_long = strlen(before) > source->dialect->longest_name;
        error_set(error, MSG_BAD_PREFIX, "the before image of %s.%s would be called %s, and that name is %s",
                  table->name.name, name, before, too_long ? "too long" : "taken");
        return FAIL_ADVISING(error, too_long ? "Leave the column out of CAPCOL." : "Choose another PREFIX.");
    }
    if (numbered || !options->record_numbers)
        return true;
    error_set(error, MSG_NO_RECORD_NUMBERS,
              "%s has neither record numbers that last nor a column " RRN_COLUMN, table->name.name);
    return FAIL_ADVISING(error, "Use CAPRRN(*NO). KEYCOL(*ROW) copies a table that has no key.");
}

bool options_check(const Session *source, const Table *table, const RegistrationOptions *options,
                   Error *error)
{
    const bool triggers = options_capture(options, table) == CAPTURE_TRIGGERS;
    const bool may_matter = triggers || !source->dialect->capture || table->columns.count == 0;
    const char *why = may_matter ? options_find_obstacle(source, table) : NULL;
    if (!options_check_alone(options, error))
        return false;
    if (why) {
        error_set(error, MSG_CANNOT_CAPTURE, "the changes of %s cannot be captured: %s", table->name.name,
                  why);
        return table->uncapturable &&
               FAIL_ADVISING(error, "With CAPCOL(*NONE) it is copied in full at each cycle.");
    }
    Arena arena = {0};
    const bool ok = check_overhead(table, options->structure, error) &&
                    (triggers || check_without_triggers(table, options, error)) &&
                    check_columns(source, table, options, &arena, error);
    arena_free(&arena);
    return ok;
}

RegistrationRows options_blank_rows(const Name *table)
{
    return (RegistrationRows){.registration = {.source = *table,
                                               .global_record = false,
                                               .old_synchpoint = NO_NUMBER,
                                               .new_synchpoint = NO_NUMBER,
                                               .ccd_old_synchpoint = NO_NUMBER,
                                               .synchpoint = NO_NUMBER,
                                               .synchtime = NO_NUMBER,
                                               .state = "A"},
                              .extension = {.source = *table,
                                            .rewrite_synchpoint = NO_NUMBER,
                                            .unsettled = NO_NUMBER,
                                            .plain_through = NO_NUMBER}};
}

void options_write(const Session *source, const Table *table, const RegistrationOptions *options,
                   Arena *arena, RegistrationRows *rows)
{
    Registration *row = &rows->registration;
    RegistrationExt *extension = &rows->extension;
    const bool aggregate =
        options->structure == STRUCTURE_BASE_AGGREGATE || options->structure == STRUCTURE_CHANGE_AGGREGATE;
    extension->capture = options_capture(options, table);
    const bool triggers = extension->capture == CAPTURE_TRIGGERS;

    row->view_qualifier = table->kind == TABLE_VIEW;
    row->structure = options->structure ? options->structure : STRUCTURE_USER_TABLE;
    row->condensed = aggregate ? CONDENSED_AGGREGATE : options->uncondensed ? CONDENSED_NO : CONDENSED_YES;
    row->complete = !aggregate && !options->incomplete;
    row->disable_refresh = options->disable_refresh;
    row->description = options->description;
    row->conflict_level = options->conflict;
    row->before_prefix = triggers ? options->before_prefix : NULL;
    row->update_as_pair = triggers && options->update_as_pair;
    row->changes_only = triggers && options->changes_only;

    extension->added_by = options->added_by;
    extension->columns = name_list_pack(source, &options->columns, arena);
    extension->record_numbers = options->record_numbers;
    if (options->key_columns.count > 0)
        extension->key_columns = name_list_pack(source, &options->key_columns, arena);
    if (options->fed_by)
        extension->fed_by = options->fed_by;
}

RegistrationOptions options_read(const Registration *registration, const RegistrationExt *extension,
                                 Arena *arena)
{
    return (RegistrationOptions){
        .structure = (Structure)registration->structure,
        .uncondensed = registration->condensed == CONDENSED_NO,
        .incomplete = !registration->complete,
        .refresh_only = extension && extension->capture == CAPTURE_NOTHING,
        .columns = name_list_unpack(extension ? extension->columns : NULL, arena),
        .record_numbers = extension && extension->record_numbers,
        .before_prefix = registration->before_prefix,
        .update_as_pair = registration->update_as_pair,
        .changes_only = registration->changes_only,
        .disable_refresh = registration->disable_refresh != 0,
        .description = registration->description,
        .conflict = registration->conflict_level,
        .added_by = extension ? extension->added_by : ADDED_BY_ADMIN,
    };
}

/* ---- Lists of names ---- */

const char *name_list_pack(const Session *source, const TextList *names, Arena *arena)
{
    return names->count > 0 ? session_format(source, arena, "%N", names) : NULL;
}

TextList name_list_unpack(const char *packed, Arena *arena)
{
    TextList names = {0};
    for (Token token = token_first(packed ? packed : "", TOKENS_BRACKETS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token.kind != TOKEN_SYMBOL)
            texts_add(arena, &names, token_value(token, arena));
    return names;
}

const char *table_list_pack(const Session *source, const NameList *tables, Arena *arena)
{
    Sql sql = session_sql(source);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&sql, i, ", ", "%I.%I", tables->items[i].schema, tables->items[i].name);
    return sql_finish(&sql, arena);
}

NameList registration_base_tables(const RegistrationExt *extension, Arena *arena)
{
    const TextList parts = name_list_unpack(extension->base_tables, arena);
    NameList tables = {0};
    for (size_t i = 0; i + 1 < parts.count; i += 2)
        *LIST_PUSH(arena, tables) = (Name){parts.items[i], parts.items[i + 1]};
    return tables;
}

/* ---- What a registration offers to members ---- */

const Column *overhead_find_column(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (text_equal_fold(table->columns.items[i].name, name))
            return &table->columns.items[i];
    return NULL;
}

static const char *engine_number(const Session *source, const Table *table, Arena *arena)
{
    const CaptureOps *capture = source->dialect->capture;
    return capture && capture->record_number ? capture->record_number(table, arena) : NULL;
}

CapturedColumns registration_columns(const Session *source, const Table *table,
                                     const Registration *registration, const RegistrationExt *extension,
                                     Arena *arena)
{
    const TextList chosen = name_list_unpack(extension->columns, arena);
    const bool triggers = extension->capture == CAPTURE_TRIGGERS;
    const bool numbered = extension->record_numbers;
    const Column *own_number = numbered ? overhead_find_column(table, RRN_COLUMN) : NULL;
    const char *prefix = registration->before_prefix;
    CapturedColumns offered = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (chosen.count == 0 || (own_number && text_equal(column->name, own_number->name)) ||
            texts_find(&chosen, column->name) != NOT_FOUND)
            *LIST_PUSH(arena, offered) = triggers
                                             ? changes_name_column(source, table, column, prefix, arena)
                                             : (CapturedColumn){column, column->name, NULL, column->name};
    }

    const char *origin = triggers && numbered && !own_number ? engine_number(source, table, arena) : NULL;
    if (origin) {
        Column *number = ARENA_NEW(arena, Column);
        *number = (Column){.name = session_fold(source, RRN_COLUMN, arena), .not_null = true};
        source->dialect->schema->declare(source, number, &(Type){.kind = TYPE_INTEGER}, arena);
        CapturedColumn *captured = LIST_PUSH(arena, offered);
        *captured = changes_name_column(source, table, number, prefix, arena);
        captured->origin = origin;
    }
    return offered;
}

Name options_chosen_change_table(const Session *source, const Registration *registration, Arena *arena)
{
    const Name *changes = &registration->changes;
    if (!changes->name)
        return (Name){0};
    const Name usual = session_control_name(source, changes->name, arena);
    return (Name){text_equal(usual.schema, changes->schema) ? NULL : changes->schema,
                  text_starts_fold(changes->name, "IBMSNAP_CD_") ? NULL : changes->name};
}
