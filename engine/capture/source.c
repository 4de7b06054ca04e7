#include "engine/capture/source.h"

NetRules image_identity(const Mapping *mapping, Arena *arena)
{
    NetColumn *columns = ARENA_ARRAY(arena, NetColumn, mapping->row_desc.width);
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        columns[i].is_key = mapping->columns.items[i].identifies;
    return (NetRules){columns, mapping->row_desc.width};
}

bool changes_may_lack_replaced(const SourceTable *table, int64_t after)
{
    const Index *key = table_key(table->table);
    return table->kind == SOURCE_CAPTURED && after < table->plain_through && key && key->primary &&
           table->session->dialect->capture->replaces_by_key_only(table->table);
}

bool image_is_marker(const Image *image)
{
    return image->operation != OPERATION_INSERT && image->operation != OPERATION_UPDATE &&
           image->operation != OPERATION_DELETE;
}

bool change_pos_is_after(ChangePos a, ChangePos b)
{
    return a.unit != b.unit ? a.unit > b.unit : a.sequence > b.sequence;
}

void image_pack_order(Buffer *key, const Image *image)
{
    const Value order[] = {value_integer(image->pos.unit), value_integer(image->pos.sequence),
                           value_integer(image->logged), value_integer(image->sign)};
    values_pack(key, order, COUNT_OF(order));
}

void image_pack(Buffer *out, const Image *image, size_t width)
{
    image_pack_order(out, image);
    buffer_add_char(out, (char)image->operation);
    values_pack(out, image->row, width);
}

Image image_unpack(const char *packed, Value *row, size_t width)
{
    Value order[4];
    const char *operation = values_unpack(packed, order, COUNT_OF(order));
    values_unpack(operation + 1, row, width);
    return (Image){{order[0].integer, order[1].integer},
                   order[2].integer,
                   (Operation)*operation,
                   (Sign)order[3].integer,
                   row,
                   false};
}

int64_t image_intent(const SourceTable *table, int64_t sequence, Operation operation)
{
    return table->kind == SOURCE_CCD ? sequence : 2 * sequence + (operation != OPERATION_DELETE);
}

bool source_hides_ddl(const ChangeSource *source)
{
    const CaptureOps *capture = source->session->dialect->capture;
    return capture && capture->compare_rows;
}
