#include "engine/write/rejects.h"

#include "base/number.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPOOL_BYTES = 256 * 1024
};

/* A record is these values, and then the row. */
enum {
    HEAD_COPIES,
    HEAD_REASON,
    HEAD_SIZE
};

Rejects *rejects_new(size_t width, Arena *arena)
{
    Rejects *rejects = ARENA_NEW(arena, Rejects);
    rejects->width = width;
    for (size_t kind = 0; kind < REJECT_KINDS; kind++)
        rejects->spools[kind] = spool_make(SPOOL_BYTES);
    return rejects;
}

void rejects_forget(Rejects *rejects, RejectKind kind)
{
    if (!rejects)
        return;
    spool_free(&rejects->spools[kind]);
    rejects->spools[kind] = spool_make(SPOOL_BYTES);
    rejects->counts[kind] = 0;
    if (kind == REJECT_REFUSED)
        rejects->refused_updates = 0;
}

int64_t rejects_count(const Rejects *rejects)
{
    return rejects ? rejects->counts[REJECT_UNCONVERTIBLE] + rejects->counts[REJECT_REFUSED] : 0;
}

bool rejects_take(Rejects *rejects, RejectKind kind, const Value *row, int64_t copies, Error *error)
{

    if (!rejects)
        return false;
    Arena arena = {0};
    Buffer record = {0};
    buffer_truncate(&error->advice, 0);
    const Value head[HEAD_SIZE] = {value_integer(copies), value_string(error_describe(error, &arena))};
    values_pack(&record, head, HEAD_SIZE);
    values_pack(&record, row, rejects->width);
    error_clear(error);
    rejects->counts[kind] += copies;
    const bool ok = spool_add(&rejects->spools[kind], (Record){record.data, record.size}, error);
    buffer_free(&record);
    arena_free(&arena);
    return ok;
}

bool rejects_each(const Rejects *rejects, const Mapping *mapping, RejectVisitor *visit, void *context,
                  Error *error)
{
    if (rejects_count(rejects) == 0)
        return true;
    Value *row = memory_zeroed(mapping->row_desc.width, sizeof(Value));
    bool ok = true;
    for (size_t kind = 0; ok && kind < REJECT_KINDS; kind++) {
        const Spool *spool = &rejects->spools[kind];
        SpoolReader reader = spool_read(spool, (SpoolRange){0, spool_size(spool)});
        for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
            Value head[HEAD_SIZE];
            values_unpack(values_unpack(record.data, head, HEAD_SIZE), row, mapping->row_desc.width);
            ok = visit(context, mapping, &(Reject){row, head[HEAD_COPIES].integer, head[HEAD_REASON].data},
                       error);
        }
        spool_reader_free(&reader);
    }
    free(row);
    return ok;
}

static json_t *write_value(const Value *value)
{
    if (value->class == VALUE_NULL)
        return json_null();
    if (value->class == VALUE_INTEGER)
        return json_integer(value->integer);
    json_t *plain =
        value->class == VALUE_TEXT && strlen(value->data) == value->size ? json_string(value->data) : NULL;
    if (plain)
        return plain;

    Buffer text = {0};
    if (value->class == VALUE_REAL)
        real_format(&text, value->real);
    else
        hex_encode(&text, value->data, value->size);
    json_t *wrapped = json_pack("{ss}",
                                value->class == VALUE_REAL   ? "real"
                                : value->class == VALUE_TEXT ? "text"
                                                             : "bytes",
                                buffer_text(&text));
    buffer_free(&text);
    return wrapped;
}

const char *row_image_write(const Mapping *mapping, const Value *row, Arena *arena)
{
    json_t *object = json_object();
    for (size_t i = 0; i < mapping->columns.count; i++)
        json_object_set_new_nocheck(object, mapping->columns.items[i].target_name, write_value(&row[i]));
    char *text = json_dumps(object, 0);
    const char *image = arena_text(arena, text);
    free(text);
    json_decref(object);
    return image;
}

static bool read_value(const json_t *json, Arena *arena, Value *value)
{
    const char *real = json_string_value(json_object_get(json, "real"));
    const char *text = json_string_value(json_object_get(json, "text"));
    const char *hex = text ? text : json_string_value(json_object_get(json, "bytes"));
    if (json_is_integer(json)) {
        *value = value_integer(json_integer_value(json));
    } else if (json_is_string(json)) {
        *value = value_string(arena_text(arena, json_string_value(json)));
    } else if (real) {
        *value = value_real(strtod(real, NULL));
    } else if (hex) {
        char *bytes = ARENA_ARRAY(arena, char, strlen(hex) / 2 + 1);
        *value = text ? value_text(bytes, strlen(hex) / 2) : value_bytes(bytes, strlen(hex) / 2);
        return hex_decode(hex, strlen(hex), bytes);
    }
    return value->class != VALUE_NULL || json_is_null(json);
}

Value *row_image_read(const Mapping *mapping, const char *image, Arena *arena)
{
    json_t *object = json_loads(image, 0, NULL);
    Value *row = ARENA_ARRAY(arena, Value, mapping->columns.count);
    bool ok = true;
    for (size_t i = 0; ok && i < mapping->columns.count; i++)
        ok = read_value(json_object_get(object, mapping->columns.items[i].target_name), arena, &row[i]);
    json_decref(object);
    return ok ? row : NULL;
}
