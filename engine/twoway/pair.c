#include "engine/twoway/pair.h"

#include "base/convert.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool pair_make(const Mapping *down, Arena *arena, Pair *pair, Error *error)
{
    const Name *table = &down->from->name;
    const char *name = arena_format(arena, "%s\n%s", table->schema, table->name);
    *pair = (Pair){.down = down,
                   .up = mapping_make(down->target, down->to, down->source, *table, arena),
                   .width = down->row_desc.width,
                   .keys = mapping_rules(down, NET_CHANGES, arena),
                   .seed = digest_of(name, strlen(name), 0).low,
                   .captured = {.start = NO_NUMBER, .newest = NO_NUMBER}};
    for (size_t i = 0; i < pair->width; i++) {
        const MappedColumn *mapped = &down->columns.items[i];
        *LIST_PUSH(arena, pair->up.columns) = (MappedColumn){.from = down->row_desc.columns[i].column,
                                                             .target_name = mapped->from->name,
                                                             .is_key = mapped->is_key,
                                                             .identifies = mapped->is_key};
    }
    if (!mapping_bind(&pair->up, down->from, arena, error))
        return false;
    /* Every key is looked up at the master before it is written, so keys that collide are found there. */
    pair->up.distinct_key = true;
    return true;
}

bool pair_identify(const Pair *pair, PairSide side, const Value *row, Digest *identity)
{
    Buffer key = {0};
    const bool keyed =
        net_key(pair->keys, row, side == SIDE_MASTER ? pair->down->from_types : pair->down->to_types, &key);
    *identity = digest_of(key.data, key.size, pair->seed);
    buffer_free(&key);
    return keyed;
}

Digest pair_hash_key_bytes(const Pair *pair, const Value *row)
{
    Buffer key = {0};
    for (size_t i = 0; i < pair->width; i++)
        if (pair->keys.columns[i].is_key)
            value_pack(&key, &row[i]);
    const Digest spelling = digest_of(key.data, key.size, pair->seed);
    buffer_free(&key);
    return spelling;
}

/* An engine without decimals adds 0.1 and 0.2 as floats. This rounds such a sum to the 0.3 that was meant. */
static Value round_float_error(const Pair *pair, size_t column, Value replica, Arena *arena)
{
    const Type *type = &pair->up.to_types[column];
    if (replica.class != VALUE_REAL || !isfinite(replica.real) || type->kind != TYPE_DECIMAL ||
        type->is_hint || pair->keys.columns[column].is_key || !pair->up.from_types[column].is_hint)
        return replica;
    return value_real(strtod(arena_format(arena, "%.*g", DBL_DIG, replica.real), NULL) + 0.0);
}

static bool are_equal(const Pair *pair, size_t column, Value master, Value replica, Arena *arena)
{
    const Type *common = &pair->keys.columns[column].key_as;
    convert_to_canonical(&pair->down->from_types[column], common, &master, arena);
    convert_to_canonical(&pair->down->to_types[column], common, &replica, arena);
    return value_identical(&master, &replica);
}

/* A generated column always agrees, because its value follows from the other columns. */
bool pair_agrees(const Pair *pair, size_t column, const Value *master, const Value *replica, Arena *arena)
{
    const RowColumn *row_column = &pair->down->row_desc.columns[column];
    if (value_identical(master, replica) || pair->up.row_desc.columns[column].column->generated)
        return true;
    if (!row_column->converted || master->class == VALUE_NULL || replica->class == VALUE_NULL)
        return false;
    Value sent = *master;
    if (!pair->down->target->dialect->rows->fit(row_column->column, &pair->down->from_types[column], &sent,
                                                arena) &&
        value_identical(&sent, replica))
        return true;
    return are_equal(pair, column, *master, *replica, arena) ||
           are_equal(pair, column, *master, round_float_error(pair, column, *replica, arena), arena);
}

bool pair_rows_agree(const Pair *pair, const Value *master, const Value *replica, Arena *arena)
{
    bool agree = !master == !replica;
    for (size_t i = 0; agree && master && replica && i < pair->width; i++)
        agree = pair_agrees(pair, i, &master[i], &replica[i], arena);
    return agree;
}

bool pair_fit_up(const Pair *pair, const Value *replica, Value *fitted, Arena *arena, Error *error)
{
    Value *meant = ARENA_ARRAY(arena, Value, pair->width);
    for (size_t i = 0; i < pair->width; i++)
        if (!pair->up.row_desc.columns[i].column->generated || pair->keys.columns[i].is_key)
            meant[i] = round_float_error(pair, i, replica[i], arena);
    return mapping_fit(&pair->up, meant, fitted, arena, error);
}

bool pair_check_key(const Pair *pair, const Value *master, Error *error)
{
    if (pair->down->distinct_key)
        return true;
    Arena arena = {0};
    Value *there = ARENA_ARRAY(&arena, Value, pair->width);
    Value *back = ARENA_ARRAY(&arena, Value, pair->width);
    const bool converts =
        mapping_fit_key(pair->down, master, there, &arena) && mapping_fit_key(&pair->up, there, back, &arena);
    bool ok = true;
    for (size_t i = 0; ok && converts && i < pair->width; i++) {
        if (!pair->keys.columns[i].is_key || value_identical(&master[i], &back[i]))
            continue;
        error_set(error, MSG_NOT_TWO_WAY,
                  "table %s, row %s: the replica would spell this key as %s, and the master would not find "
                  "its row by that",
                  pair->down->label, mapping_show_key(pair->down, master, &arena),
                  mapping_show_key(pair->down, back, &arena));
        ok = FAIL_ADVISING(error,
                           "Spell it so at the master, or give the replica a column that keeps it as it is.");
    }
    arena_free(&arena);
    return ok;
}
