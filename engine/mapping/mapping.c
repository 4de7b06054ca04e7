#include "engine/mapping/mapping.h"

#include "base/convert.h"
#include "engine/sql/naming.h"

#include <inttypes.h>
#include <xxhash.h>

/* How many columns a message shows of a row that has no key. */
enum {
    SHOWN_COLUMNS = 4
};

/* ---- Building a mapping ---- */

Mapping mapping_make(Session *source, const Table *from, Session *target, Name target_name, Arena *arena)
{
    return (Mapping){.source = source,
                     .target = target,
                     .from = from,
                     .target_name = target_name,
                     .label = session_show(target, &target_name, arena)};
}

Mapping *mapping_copy(const Mapping *mapping, Arena *arena)
{
    const size_t count = mapping->columns.count;
    Mapping *copy = ARENA_NEW(arena, Mapping);
    *copy = *mapping;
    copy->columns.items = NULL;
    copy->columns.count = 0;
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(arena, copy->columns) = mapping->columns.items[i];
    return copy;
}

void mapping_add_tag(Mapping *mapping, Tag tag, Arena *arena)
{
    if (!tag.column)
        return;
    mapping->tag = (Tag){arena_text(arena, tag.column), arena_text(arena, tag.value)};
    *LIST_PUSH(arena, mapping->columns) =
        (MappedColumn){.from = tag_column(mapping->source, mapping->tag, arena),
                       .target_name = mapping->tag.column,
                       .sql = tag_select(mapping->source, mapping->tag, arena)};
}

void mapping_add_columns(Mapping *mapping, const TextList *names, bool lower_names, Arena *arena)
{
    for (size_t i = 0; i < (names->count > 0 ? names->count : mapping->from->columns.count); i++) {
        const Column *column = names->count > 0 ? table_column(mapping->from, names->items[i])
                                                : &mapping->from->columns.items[i];
        *LIST_PUSH(arena, mapping->columns) = (MappedColumn){
            .from = column, .target_name = lower_names ? text_lower(arena, column->name) : column->name};
    }
}

void mapping_set_key(Mapping *mapping, const TextList *key)
{
    MappedColumn *columns = mapping->columns.items;
    bool keyed = false;
    for (size_t i = mapping->tag.column ? 1 : 0; i < mapping->columns.count; i++) {
        columns[i].is_key = texts_find(key, columns[i].from->name) != NOT_FOUND;
        keyed = keyed || columns[i].is_key;
    }
    if (mapping->tag.column)
        columns[0].is_key = keyed;
}

TextList mapping_key(const Mapping *mapping, Arena *arena)
{
    TextList key = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].is_key)
            texts_add(arena, &key, mapping->columns.items[i].target_name);
    return key;
}

size_t mapping_find(const Mapping *mapping, const char *source_column)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (text_equal(mapping->columns.items[i].from->name, source_column))
            return i;
    return NOT_FOUND;
}

bool mapped_is_cast(const MappedColumn *mapped)
{
    return mapped->cast.kind != TYPE_ANY;
}

/* A cast checks a document, and leaves its text as it is. */
Type mapped_type(const MappedColumn *mapped)
{
    Type type = mapped->cast;
    type.normalised = false;
    return mapped_is_cast(mapped) ? type : mapped->from->type;
}

bool mapping_has_casts(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapped_is_cast(&mapping->columns.items[i]))
            return true;
    return false;
}

bool mapping_is_exact(const Mapping *mapping)
{
    return !mapping->zero_dates && !mapping->skips && !mapping_has_casts(mapping);
}

static bool nulls_zero_dates(const Mapping *mapping, size_t index)
{
    const MappedColumn *mapped = &mapping->columns.items[index];
    const Type type = mapped_type(mapped);
    return mapping->zero_dates && mapped->fill <= FILL_BEFORE_IMAGE &&
           (type_has_date(&type) || (mapping->to && type_has_date(&mapping->to_types[index])));
}

bool mapping_has_metadata(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill != FILL_VALUE)
            return true;
    return false;
}

void mapping_set_metadata(const Mapping *mapping, Value *row, Fill fill, Value value)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill == fill)
            row[i] = value;
}

/* ---- Binding it to the target table ---- */

static bool counts_bytes(const Session *session)
{
    return session->connection.encoding && session->connection.encoding->is_bytes;
}

static bool same_type(const Mapping *mapping, const Column *from, const Column *to)
{
    const Type *a = &from->type;
    const Type *b = &to->type;
    return mapping->source->dialect == mapping->target->dialect && text_equal(from->declared, to->declared) &&
           text_equal(from->base_type, to->base_type) && a->length == b->length &&
           a->precision == b->precision && a->scale == b->scale && a->dropped_digits == b->dropped_digits &&
           (!a->padded || counts_bytes(mapping->source) == counts_bytes(mapping->target));
}

/* Conversion can make one key of two: '2026-01-01T10:00' and '2026-01-01 10:00', or 7 and '7'. */
static bool keeps_values_distinct(const RowColumn *row_column, const Type *from)
{
    const Type *to = &row_column->column->type;
    if (!row_column->converted)
        return true;
    if (to->padded && !from->padded)
        return false;
    if (from->is_hint)
        return from->kind == to->kind && (to->kind == TYPE_INTEGER || to->kind == TYPE_TEXT);
    return from->kind == to->kind || from->kind != TYPE_TEXT || to->is_hint;
}

static void classify_key(Mapping *mapping, Arena *arena)
{
    TextList source_key = {0};
    mapping->loose_key = false;
    mapping->distinct_key = !mapping->key_is_asked;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const RowColumn *row_column = &mapping->row_desc.columns[i];
        if (!row_column->is_key)
            continue;
        texts_add(arena, &source_key, mapping->columns.items[i].from->name);
        mapping->loose_key = mapping->loose_key || row_column->column->loose;
        mapping->distinct_key = mapping->distinct_key && !mapped_is_cast(&mapping->columns.items[i]) &&
                                keeps_values_distinct(row_column, &mapping->from_types[i]);
    }
    mapping->keyed = source_key.count > 0;
    mapping->distinct_key = mapping->distinct_key &&
                            (mapping->source_key_is_unique || table_is_unique_on(mapping->from, &source_key));
}

static bool match_columns(Mapping *mapping, Arena *arena, TextList *missing, Error *error)
{
    const Table *to = mapping->to;
    TextList names = {0};
    TextList used = {0};
    for (size_t i = 0; i < to->columns.count; i++)
        texts_add(arena, &names, to->columns.items[i].name);

    for (size_t i = 0; i < mapping->columns.count; i++) {
        MappedColumn *mapped = &mapping->columns.items[i];
        size_t index = NOT_FOUND;
        if (!naming_match(&names, mapped->target_name, &index, error))
            return FAIL_IN(error, "table %s", mapping->label);
        if (index == NOT_FOUND || texts_find(&used, to->columns.items[index].name) != NOT_FOUND) {
            texts_add(arena, missing, mapped->target_name);
            continue;
        }
        const Column *column = &to->columns.items[index];
        texts_add(arena, &used, column->name);
        mapped->target_name = column->name;
        /* A query's column need not hold what its type says, as where it is a union of two. */
        const bool converted = mapped_is_cast(mapped) || (mapping->is_query && mapped->from->type.is_hint) ||
                               !same_type(mapping, mapped->from, column);
        mapping->row_desc.columns[i] = (RowColumn){column, mapped->is_key, converted};
        mapping->from_types[i] = mapped_type(mapped);
        mapping->to_types[i] = column->type;
    }
    return true;
}

static bool bind_tag(Mapping *mapping, Arena *arena, Error *error)
{
    const Column *column = mapping->row_desc.columns[0].column;
    Value value;
    const char *why = tag_fit(mapping->target, column, mapping->tag, arena, &value);
    if (why) {
        error_set(error, MSG_BAD_TAG,
                  "table %s, column %s: the tag's value %s %s, and the target's column is %s", mapping->label,
                  column->name, mapping->tag.value, why, column->declared);
        return FAIL_ADVISING(error, "Choose a value of the kind that the other sources have.");
    }
    mapping->slice = value.class == VALUE_INTEGER
                         ? session_format(mapping->target, arena, "t.%I = %q", column->name, value.integer)
                         : session_format(mapping->target, arena, "t.%I = %L", column->name, value.data);
    return true;
}

bool mapping_bind(Mapping *mapping, const Table *to, Arena *arena, Error *error)
{
    const size_t width = mapping->columns.count;
    TextList missing = {0};
    mapping->to = to;
    mapping->row_desc = (RowDesc){to, ARENA_ARRAY(arena, RowColumn, width), width, false};
    mapping->from_types = ARENA_ARRAY(arena, Type, width);
    mapping->to_types = ARENA_ARRAY(arena, Type, width);
    if (!match_columns(mapping, arena, &missing, error))
        return false;
    if (missing.count > 0) {
        error_set(error, MSG_TARGET_COLUMNS, "the table %s on %s lacks the column%s %s", mapping->label,
                  mapping->target->address.label, text_plural((int64_t)missing.count),
                  texts_join(arena, &missing, ", "));
        return FAIL_ADVISING(error, "Add what is missing, or choose another target table.");
    }
    classify_key(mapping, arena);
    return !mapping->tag.column || bind_tag(mapping, arena, error);
}

bool mapping_bind_existing(Mapping *mapping, Arena *arena, Error *error)
{
    Table *to = NULL;
    return mapping->target->dialect->schema->describe(mapping->target, &mapping->target_name, arena, &to,
                                                      error) &&
           (!to || mapping_bind(mapping, to, arena, error));
}

bool mapping_check_own_columns(const Mapping *mapping, Error *error)
{
    for (size_t c = 0; mapping->to->triggers.count == 0 && c < mapping->to->columns.count; c++) {
        const Column *column = &mapping->to->columns.items[c];
        bool filled = !column->not_null || column->default_kind != DEFAULT_NONE || column->generated ||
                      column->identity != IDENTITY_NONE;
        for (size_t i = 0; i < mapping->row_desc.width; i++)
            filled = filled || mapping->row_desc.columns[i].column == column;
        if (!filled) {
            error_set(
                error, MSG_TARGET_MISMATCH,
                "the column %s of %s is NOT NULL and has no default, and the source has no value for it",
                column->name, mapping->label);
            return FAIL_ADVISING(error, "Give it a default, or let it be NULL.");
        }
    }
    return true;
}

/* ---- Netting rules ---- */

/* The writer needs the old value of a column that is unique, is referred to, or cannot be updated. */
static bool is_watched(const Table *table, const Column *column)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (table->indexes.items[i].unique && index_involves(&table->indexes.items[i], column->name))
            return true;
    return column->identity == IDENTITY_ALWAYS;
}

NetRules mapping_rules(const Mapping *mapping, NetPurpose purpose, Arena *arena)
{
    NetColumn *columns = ARENA_ARRAY(arena, NetColumn, mapping->row_desc.width);
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        const RowColumn *row_column = &mapping->row_desc.columns[i];
        const Type common = convert_common_type(&mapping->from_types[i], &mapping->to_types[i]);
        /* In a merge the source's rows have been fitted, and a column without a strict type gives back
         * exactly those bytes. */
        const bool exact = purpose == NET_CHANGES || !row_column->converted ||
                           (purpose == NET_MERGE && row_column->column->type.is_hint);
        columns[i] =
            (NetColumn){.is_key = row_column->is_key,
                        .watched = purpose != NET_VERIFY && (mapping->keeps == KEEP_LAST ||
                                                             is_watched(mapping->to, row_column->column)),
                        .passive = mapping->columns.items[i].fill != FILL_VALUE &&
                                   (purpose == NET_CHANGES || mapping->keeps_metadata),
                        .key_as = common,
                        .image_as = exact ? (Type){.kind = TYPE_ANY} : common};
    }
    return (NetRules){columns, mapping->row_desc.width};
}

const char *mapping_identify(const Mapping *mapping, const Value *row, const Type *types, Arena *arena)
{
    Buffer key = {0};
    if (!net_key(mapping_rules(mapping, NET_CHANGES, arena), row, types, &key))
        values_pack(&key, row, mapping->row_desc.width);
    const XXH128_hash_t hash = XXH3_128bits(key.data, key.size);
    buffer_truncate(&key, 0);
    buffer_format(&key, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return buffer_finish(&key, arena);
}

void mapping_note_failed_row(const Mapping *mapping, const Value *row, const Type *types, Error *error)
{
    Arena arena = {0};
    buffer_truncate(&error->row, 0);
    buffer_add(&error->row, mapping_identify(mapping, row, types, &arena));
    arena_free(&arena);
}

/* ---- Fitting values ---- */

/* A cast leaves a value that it cannot convert as the source has it. This returns why, or NULL. */
static const char *check_cast(const Mapping *mapping, size_t index, Value value, Arena *arena)
{
    const MappedColumn *mapped = &mapping->columns.items[index];
    return mapped_is_cast(mapped) ? convert_value(&mapping->from_types[index], &mapped->cast, &value, arena)
                                  : NULL;
}

/* Text that is not Unicode is on its way to the same encoding. It fits where a text of its length would. */
static const char *fit_raw_text(const Mapping *mapping, size_t index, Value text, Arena *arena)
{
    const Type *from = &mapping->from_types[index];
    cast_between(&(Cast){.type = {.kind = TYPE_TEXT}}, from, mapping->source->connection.encoding, NULL,
                 &text, arena);
    return mapping->target->dialect->rows->fit(mapping->row_desc.columns[index].column, from, &text, arena);
}

static const char *fit_type(const Mapping *mapping, size_t index, Value *value, Arena *arena)
{
    const RowColumn *row_column = &mapping->row_desc.columns[index];
    if (value->class == VALUE_NULL || !row_column->converted)
        return NULL;
    const char *why = check_cast(mapping, index, *value, arena);
    if (!why && mapping->source->connection.encoding && value->class == VALUE_TEXT &&
        !utf8_is_valid(value->data, value->size))
        return fit_raw_text(mapping, index, *value, arena);
    if (!why && mapping->source->dialect != mapping->target->dialect &&
        value_is_unconverted(&mapping->from_types[index], value))
        return UNCONVERTED_TEXT;
    return why ? why
               : mapping->target->dialect->rows->fit(row_column->column, &mapping->from_types[index], value,
                                                     arena);
}

static const char *fit_value(const Mapping *mapping, size_t index, Value *value, Arena *arena)
{
    const ServerEncoding *from = mapping->source->connection.encoding;
    const ServerEncoding *to = mapping->target->connection.encoding;
    /* A row that marks a truncation has no values, and still belongs to one slice. */
    if (index == 0 && mapping->tag.column)
        *value = tag_value(mapping->tag);
    const char *why = (from || to) && value->class == VALUE_TEXT
                          ? encoding_check(from, to, &mapping->to_types[index], value, arena)
                          : NULL;
    return why ? why : fit_type(mapping, index, value, arena);
}

void mapping_show_value(const Mapping *mapping, Buffer *out, Value value, Arena *arena)
{
    value = encoding_show(mapping->source->connection.encoding, value, arena);
    value_show(out, &value);
}

const char *mapping_fit_value(const Mapping *mapping, size_t index, Value *value, Arena *arena)
{
    const Column *column = mapping->row_desc.columns[index].column;
    const char *why = fit_value(mapping, index, value, arena);
    /* This is not left to the server, which might replace the NULL by a generated key. */
    return value->class == VALUE_NULL && column->not_null && !column->generated ? "is not allowed" : why;
}

const char *mapping_show_target_type(const Mapping *mapping, size_t index, const Value *value, Arena *arena)
{
    const MappedColumn *mapped = &mapping->columns.items[index];
    const char *declared = mapping->row_desc.columns[index].column->declared;
    if (check_cast(mapping, index, *value, arena))
        return arena_format(arena, "and it is to be cast to %s", cast_show_type(&mapped->cast, arena));
    if (value->class != VALUE_NULL)
        return arena_format(arena, "and the target's column is %s", declared);
    return arena_format(arena, "and the target's column is %s NOT NULL%s", declared,
                        nulls_zero_dates(mapping, index) ? " (--zero-dates makes a NULL of a zero date)"
                        : mapped_is_cast(mapped)         ? " (a cast may make a NULL of an empty text)"
                                                         : "");
}

static bool refuse(const Mapping *mapping, const Value *row, size_t index, const char *why, Arena *arena,
                   Error *error)
{
    const Column *column = mapping->row_desc.columns[index].column;
    Buffer value = {0};
    mapping_show_value(mapping, &value, row[index], arena);
    error_set(error, MSG_REFUSED_VALUE, "table %s, column %s, row %s: the value %s %s, %s", mapping->label,
              column->name, mapping_show_key(mapping, row, arena), buffer_finish(&value, arena), why,
              mapping_show_target_type(mapping, index, &row[index], arena));
    error->kind = ERROR_VALUE;
    mapping_note_failed_row(mapping, row, mapping->from_types, error);
    mapping_advise(mapping, "Mend the value at the source, or give the target a column that can hold it.",
                   mapping_find_remedy(mapping, index, &row[index], arena), error);
    return false;
}

bool mapping_fit(const Mapping *mapping, const Value *row, Value *fitted, Arena *arena, Error *error)
{
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        Value value = row[i];
        const char *why = mapping_fit_value(mapping, i, &value, arena);
        if (why)
            return refuse(mapping, row, i, why, arena, error);
        fitted[i] = value;
    }
    return true;
}

bool mapping_fit_key(const Mapping *mapping, const Value *row, Value *fitted, Arena *arena)
{
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        fitted[i] = row[i];
        if (!fit_value(mapping, i, &fitted[i], arena))
            continue;
        if (mapping->row_desc.columns[i].is_key)
            return false;
        fitted[i] = (Value){0};
    }
    return true;
}

const char *mapping_show_key(const Mapping *mapping, const Value *row, Arena *arena)
{
    Buffer text = {0};
    for (size_t i = 0; i < mapping->columns.count; i++) {
        if (mapping->keyed ? !mapping->columns.items[i].is_key : i >= SHOWN_COLUMNS)
            continue;
        buffer_separate(&text, ", ");
        buffer_format(&text, "%s=", mapping->columns.items[i].target_name);
        mapping_show_value(mapping, &text, row[i], arena);
    }
    if (!mapping->keyed && mapping->columns.count > SHOWN_COLUMNS)
        buffer_add(&text, ", ...");
    return buffer_finish(&text, arena);
}

/* ---- Queries ---- */

/* Columns are always qualified: one engine takes a quoted name that it does not know for a string. */
Selection mapping_select_source(const Mapping *mapping, Arena *arena)
{
    const Session *source = mapping->source;
    const char *alias = mapping->from->name.name;
    const bool bare = source->dialect->lacks_aliases;
    Selection selection = {.target_encoding = mapping->target->connection.encoding};
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        selection_add(&selection, arena,
                      mapped->sql ? mapped->sql
                      : bare      ? session_format(source, arena, "%I", mapped->from->name)
                                  : session_format(source, arena, "%I.%I", alias, mapped->from->name),
                      mapped->from->type);
        selection.fields.items[i].cast = (Cast){mapped->cast, nulls_zero_dates(mapping, i)};
    }
    Sql sql = session_sql(source);
    sql_add(&sql, bare ? "%s" : "%s %I",
            mapping->subquery ? mapping->subquery
                              : source->dialect->rows->own_rows(source, mapping->from, arena),
            alias);
    if (mapping->where)
        sql_add(&sql, " WHERE (%s\n)", mapping->where);
    if (mapping->group_by)
        sql_add(&sql, " GROUP BY %s\n", mapping->group_by);
    selection.from = sql_finish(&sql, arena);
    return selection;
}

void mapping_add_target_fields(const Mapping *mapping, const char *alias, bool key_only, Arena *arena,
                               Selection *selection)
{
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        const RowColumn *row_column = &mapping->row_desc.columns[i];
        const bool wanted = !key_only || row_column->is_key || (!mapping->keyed && i < SHOWN_COLUMNS);
        selection_add(selection, arena,
                      wanted
                          ? session_format(mapping->target, arena, "%s.%I", alias, row_column->column->name)
                          : "NULL",
                      row_column->column->type);
    }
}

Selection mapping_select_target(const Mapping *mapping, Arena *arena)
{
    const Session *target = mapping->target;
    Selection selection = {0};
    mapping_add_target_fields(mapping, "t", false, arena, &selection);
    selection.from = session_format(target, arena, "%s t WHERE %s",
                                    target->dialect->rows->own_rows(target, mapping->to, arena),
                                    mapping->slice ? mapping->slice : "1 = 1");
    for (size_t i = 0; mapping->keeps == KEEP_LAST && i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill == FILL_OPERATION)
            selection.from = session_format(target, arena, "%s AND t.%I <> 'D'", selection.from,
                                            mapping->row_desc.columns[i].column->name);
    return selection;
}

/* ---- Advice for a value that was refused ---- */

static bool would_fit(const Mapping *mapping, size_t index, const Type *type, Value value, Arena *arena)
{
    const Type *from = &mapping->columns.items[index].from->type;
    Column column = *mapping->row_desc.columns[index].column;
    if (mapping->creates)
        mapping->target->dialect->schema->declare(mapping->target, &column, type, arena);
    const ServerEncoding *source = mapping->source->connection.encoding;
    const ServerEncoding *target = mapping->target->connection.encoding;
    cast_between(&(Cast){.type = *type}, from, source, target, &value, arena);
    if (value.class == VALUE_NULL)
        return !column.not_null;
    if (value.class == VALUE_TEXT && encoding_check(source, target, &column.type, &value, arena))
        return false;
    return !convert_value(type, type, &value, arena) &&
           !mapping->target->dialect->rows->fit(&column, type, &value, arena);
}

const char *mapping_find_remedy(const Mapping *mapping, size_t index, const Value *value, Arena *arena)
{
    const MappedColumn *mapped = &mapping->columns.items[index];
    const Column *column = mapping->row_desc.columns[index].column;
    if (value->class == VALUE_NULL || mapped->sql || mapped->fill != FILL_VALUE)
        return NULL;
    if (value_is_zero_date(value) && type_has_date(&column->type) && !mapped->is_key &&
        (mapping->creates || !column->not_null))
        return "--zero-dates null";

    /* A new table can get another type, which keeps the value. One that exists needs a value of its own type.
     */
    const Type own = column->type;
    const Type text = {.kind = TYPE_TEXT};
    const Type *const candidates[] = {&own, mapping->creates ? &text : &own};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        Type type;
        const char *name = cast_show_type(candidates[i], arena);
        if (name && cast_parse_type(name, &type) && would_fit(mapping, index, &type, *value, arena))
            return arena_format(
                arena, "--cast %s",
                text_shell_word(arena, arena_format(arena, "%s.%s=%s", mapping->from->name.name,
                                                    mapped->from->name, name)));
    }
    return NULL;
}

void mapping_advise(const Mapping *mapping, const char *fix, const char *remedy, Error *error)
{
    if (!mapping->command || mapping->skips)
        error_advise(error, "%s", fix);
    else if (remedy)
        error_advise(error,
                     "%s Or run '%s' with %s to let such values through changed, or with --skip-bad-rows to "
                     "leave their rows out.",
                     fix, mapping->command, remedy);
    else
        error_advise(error, "%s Or run '%s' with --skip-bad-rows to leave such rows out.", fix,
                     mapping->command);
}
