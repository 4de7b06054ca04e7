#include "engine/capture/offer.h"

const char *offer_pack_names(const Session *source, const TextList *names, Arena *arena)
{
    return names->count > 0 ? session_format(source, arena, "%N", names) : NULL;
}

TextList offer_unpack_names(const char *packed, Arena *arena)
{
    TextList names = {0};
    for (Token token = token_first(packed ? packed : "", TOKENS_BRACKETS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token.kind != TOKEN_SYMBOL)
            texts_add(arena, &names, token_value(token, arena));
    return names;
}

const char *offer_pack_tables(const Session *source, const NameList *tables, Arena *arena)
{
    Sql sql = session_sql(source);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&sql, i, ", ", "%I.%I", tables->items[i].schema, tables->items[i].name);
    return sql_finish(&sql, arena);
}

NameList offer_base_tables(const Extension *extension, Arena *arena)
{
    const TextList parts = offer_unpack_names(extension->base_tables, arena);
    NameList tables = {0};
    for (size_t i = 0; i + 1 < parts.count; i += 2)
        *LIST_PUSH(arena, tables) = (Name){parts.items[i], parts.items[i + 1]};
    return tables;
}

const Column *offer_find_overhead(const Table *table, const char *name)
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

CapturedColumns offer_columns(const Session *source, const Table *table, const Registration *registration,
                              const Extension *extension, Arena *arena)
{
    const TextList chosen = offer_unpack_names(extension->columns, arena);
    const bool triggers = text_equal(extension->capture, CAPTURE_TRIGGERS);
    const bool numbered = text_equal(extension->record_numbers, YES);
    const Column *own_number = numbered ? offer_find_overhead(table, RRN_COLUMN) : NULL;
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
