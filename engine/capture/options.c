#include "engine/capture/options.h"

#include "engine/capture/offer.h"
#include "engine/member/types.h"

#include <string.h>

const char *options_capture(const RegistrationOptions *options, const Table *table)
{
    return options->refresh_only                 ? CAPTURE_NOTHING
           : options->structure == STRUCTURE_CCD ? CAPTURE_STAGED
           : table->kind == TABLE_VIEW           ? CAPTURE_VIEW
                                                 : CAPTURE_TRIGGERS;
}

bool options_see_everything(const RegistrationOptions *options)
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
        if (offer_find_overhead(table, type->overhead[i].name))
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
    Entry entry = options_blank_entry(&table->name);
    options_write(source, table, options, arena, &entry);
    const CapturedColumns offered =
        offer_columns(source, table, &entry.registration, &entry.extension, arena);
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
    const bool triggers = text_equal(options_capture(options, table), CAPTURE_TRIGGERS);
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

Entry options_blank_entry(const Name *table)
{
    return (Entry){.registration = {.source = *table,
                                    .global_record = NO,
                                    .old_synchpoint = NO_NUMBER,
                                    .new_synchpoint = NO_NUMBER,
                                    .ccd_old_synchpoint = NO_NUMBER,
                                    .synchpoint = NO_NUMBER,
                                    .synchtime = NO_NUMBER,
                                    .state = "A"},
                   .extension = {.source = *table}};
}

static const char *flag(bool set)
{
    return set ? YES : NO;
}

void options_write(const Session *source, const Table *table, const RegistrationOptions *options,
                   Arena *arena, Entry *entry)
{
    Registration *row = &entry->registration;
    Extension *extension = &entry->extension;
    const bool aggregate =
        options->structure == STRUCTURE_BASE_AGGREGATE || options->structure == STRUCTURE_CHANGE_AGGREGATE;
    extension->capture = options_capture(options, table);
    const bool triggers = text_equal(extension->capture, CAPTURE_TRIGGERS);

    row->view_qualifier = table->kind == TABLE_VIEW;
    row->structure = options->structure ? options->structure : STRUCTURE_USER_TABLE;
    row->condensed = aggregate ? AGGREGATED : flag(!options->uncondensed);
    row->complete = flag(!aggregate && !options->incomplete);
    row->disable_refresh = options->disable_refresh;
    row->description = options->description;
    row->conflict_level = arena_format(arena, "%d", (int)options->conflict);
    row->before_prefix = triggers ? options->before_prefix : NULL;
    row->update_as_pair = flag(triggers && options->update_as_pair);
    row->changes_only = flag(triggers && options->changes_only);

    extension->added_by = options->added_by;
    extension->columns = offer_pack_names(source, &options->columns, arena);
    extension->record_numbers = flag(options->record_numbers);
    if (options->key_columns.count > 0)
        extension->key_columns = offer_pack_names(source, &options->key_columns, arena);
    if (options->fed_by)
        extension->fed_by = options->fed_by;
}

RegistrationOptions options_read(const Registration *registration, const Extension *extension, Arena *arena)
{
    return (RegistrationOptions){
        .structure = (Structure)registration->structure,
        .uncondensed = text_equal(registration->condensed, NO),
        .incomplete = text_equal(registration->complete, NO),
        .refresh_only = extension && text_equal(extension->capture, CAPTURE_NOTHING),
        .columns = offer_unpack_names(extension ? extension->columns : NULL, arena),
        .record_numbers = extension && text_equal(extension->record_numbers, YES),
        .before_prefix = registration->before_prefix,
        .update_as_pair = text_equal(registration->update_as_pair, YES),
        .changes_only = text_equal(registration->changes_only, YES),
        .disable_refresh = registration->disable_refresh != 0,
        .description = registration->description,
        .conflict = registration_level(registration),
        .added_by = extension ? extension->added_by : ADDED_BY_ADMIN,
    };
}
