#include "engine/capture/change_order.h"

#include "base/sorter.h"
#include "engine/capture/change_replaced.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    WINDOW = 256, /* changes are out of order only as far as triggers nest */
    NO_ROW = 0    /* the hash of a row that does not exist */
};

/*
 * Precedes each image in the sorter. A start row, from change_table_read_start_rows(), has only this header,
 * and sorts before its key's changes.
 */
typedef struct SortHeader {
    ChangePos pos;
    Sign sign;
    uint64_t row;
    size_t key_size;
    bool is_start_row;
} SortHeader;

/* One change of one key. */
typedef struct ChainLink {
    uint64_t rows[2]; /* before and after */
    Buffer images[2];
} ChainLink;

typedef struct ChangeChain {
    const ChangeRequest *request;
    const Mapping *mapping;
    NetRules rules;
    Sorter *by_key;
    Sorter *chained;
    Buffer key;
    Buffer record;
    Value *values;
    struct {
        ChangePos *items;
        size_t count;
    } truncations;
    bool has_start_rows; /* the start rows are in `by_key` */
    uint64_t
        later_markers; /* nonzero where a marker came after the start, which makes the start rows useless */
    bool guessed;      /* some changes formed a cycle */

    /* The changes that are not emitted yet, and the positions that they will take. */
    ChainLink links[WINDOW];
    ChangePos positions[WINDOW];
    size_t count;
    size_t bytes;
    bool has_state;
    uint64_t state;            /* the hash of the key's row before those changes */
    size_t truncations_before; /* how many truncations came before those changes */
} ChangeChain;

/*
 * Buffers an image in its final order. The visitor must not see it yet, because the ordering may be done
 * again.
 */
static bool buffer_image(ChangeChain *chain, const Image *image, Error *error)
{
    buffer_truncate(&chain->record, 0);
    image_pack(&chain->record, image, chain->rules.width);
    return sorter_add(chain->chained, (Record){"", 1}, (Record){chain->record.data, chain->record.size},
                      error);
}

static uint64_t hash_row(ChangeChain *chain, const Value *row)
{
    buffer_truncate(&chain->record, 0);
    for (size_t i = 0; i < chain->rules.width; i++)
        if (chain->mapping->columns.items[i].fill == FILL_VALUE)
            value_pack(&chain->record, &row[i]);
    return XXH3_64bits(chain->record.data, chain->record.size) | 1;
}

static bool sort_by_key(ChangeChain *chain, const Image *image, bool is_start_row, Error *error)
{
    SortHeader header;
    memset(&header, 0, sizeof header);
    buffer_truncate(&chain->key, 0);
    if (!net_key(chain->rules, image->row, chain->mapping->from_types, &chain->key))
        return is_start_row || buffer_image(chain, image, error);
    header.pos = is_start_row ? (ChangePos){0} : image->pos;
    header.sign = image->sign;
    header.row = hash_row(chain, image->row);
    header.key_size = chain->key.size;
    header.is_start_row = is_start_row;
    image_pack_order(&chain->key, &(Image){.pos = header.pos, .sign = header.sign});
    buffer_truncate(&chain->record, 0);
    buffer_append(&chain->record, &header, sizeof header);
    if (!is_start_row)
        image_pack(&chain->record, image, chain->rules.width);
    return sorter_add(chain->by_key, (Record){chain->key.data, chain->key.size},
                      (Record){chain->record.data, chain->record.size}, error);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    ChangeChain *chain = context;
    if (image->operation == OPERATION_TRUNCATE)
        *LIST_PUSH(chain->request->arena, chain->truncations) = image->pos;
    return image_is_marker(image) ? buffer_image(chain, image, error)
                                  : sort_by_key(chain, image, false, error);
}

static bool add_start_row(void *context, const Image *image, Error *error)
{
    ChangeChain *chain = context;
    if (!image_is_marker(image))
        return sort_by_key(chain, image, true, error);
    chain->later_markers ^= XXH3_64bits(&image->logged, sizeof image->logged);
    return true;
}

/* The row that a chain starts from is a before image more often than an after image. */
static bool is_start(const ChangeChain *chain, uint64_t row)
{
    int balance = 0;
    for (size_t i = 0; i < chain->count; i++)
        balance += (chain->links[i].rows[0] == row) - (chain->links[i].rows[1] == row);
    return balance > 0;
}

/*
 * Chooses the next change. Changes that end where they began form a cycle, whose first change has to be
 * guessed.
 */
static size_t find_next(ChangeChain *chain)
{
    for (size_t i = 0; chain->has_state && i < chain->count; i++)
        if (chain->links[i].rows[0] == chain->state)
            return i;
    for (size_t i = 0; i < chain->count; i++)
        if (is_start(chain, chain->links[i].rows[0]))
            return i;
    for (size_t i = 1; i < chain->count; i++)
        chain->guessed = chain->guessed || chain->links[i].rows[0] != chain->links[0].rows[0];
    return 0;
}

static bool emit(ChangeChain *chain, Error *error)
{
    const size_t next = find_next(chain);
    ChainLink link = chain->links[next];
    const ChangePos pos = chain->positions[0];
    chain->count--;
    memmove(chain->links + next, chain->links + next + 1, (chain->count - next) * sizeof link);
    memmove(chain->positions, chain->positions + 1, chain->count * sizeof pos);
    chain->has_state = true;
    chain->state = link.rows[1];
    bool ok = true;
    for (size_t side = 0; side < COUNT_OF(link.images); side++) {
        if (ok && link.rows[side] != NO_ROW) {
            Image image = image_unpack(link.images[side].data, chain->values, chain->rules.width);
            image.pos = pos;
            ok = buffer_image(chain, &image, error);
        }
        chain->bytes -= link.images[side].size;
        buffer_free(&link.images[side]);
    }
    return ok;
}

static bool emit_all(ChangeChain *chain, Error *error)
{
    while (chain->count > 0)
        if (!emit(chain, error))
            return false;
    return true;
}

static size_t count_truncations_before(const ChangeChain *chain, ChangePos pos)
{
    size_t truncations_before = 0;
    for (size_t i = 0; i < chain->truncations.count; i++)
        truncations_before += change_pos_is_after(pos, chain->truncations.items[i]);
    return truncations_before;
}

static bool open_link(ChangeChain *chain, ChangePos pos, Error *error)
{
    const size_t truncations_before = count_truncations_before(chain, pos);
    if (chain->count > 0 &&
        (truncations_before != chain->truncations_before || pos.unit != chain->positions[0].unit) &&
        !emit_all(chain, error))
        return false;
    if (truncations_before != chain->truncations_before) {
        chain->truncations_before = truncations_before;
        chain->has_state = true;
        chain->state = NO_ROW;
    }
    while (chain->count == WINDOW || chain->bytes > chain->request->limits->sort_bytes)
        if (!emit(chain, error))
            return false;
    chain->links[chain->count] = (ChainLink){0};
    chain->positions[chain->count++] = pos;
    return true;
}

static bool take_image(ChangeChain *chain, const SortHeader *header, Record image, Error *error)
{
    const size_t side = header->sign == PLUS;
    const bool completes = chain->count > 0 && side == 1 &&
                           chain->links[chain->count - 1].rows[1] == NO_ROW &&
                           !change_pos_is_after(header->pos, chain->positions[chain->count - 1]);
    if (!completes && !open_link(chain, header->pos, error))
        return false;
    ChainLink *link = &chain->links[chain->count - 1];
    link->rows[side] = header->row;
    buffer_append(&link->images[side], image.data, image.size);
    chain->bytes += image.size;
    return true;
}

static bool link_keys(ChangeChain *chain, Error *error)
{
    buffer_truncate(&chain->key, 0);
    for (Record key, record;;) {
        SortHeader header;
        if (!sorter_next(chain->by_key, &key, &record, error))
            return false;
        if (!key.data)
            return emit_all(chain, error);
        memcpy(&header, record.data, sizeof header);
        if (header.key_size != chain->key.size ||
            memcmp(key.data, buffer_text(&chain->key), header.key_size) != 0) {
            if (!emit_all(chain, error))
                return false;
            buffer_truncate(&chain->key, 0);
            buffer_append(&chain->key, key.data, header.key_size);
            chain->has_state = chain->has_start_rows && chain->later_markers == 0;
            chain->state = NO_ROW;
            chain->truncations_before = 0;
        }
        if (header.is_start_row)
            chain->state ^= header.row;
        else if (!take_image(chain, &header,
                             (Record){record.data + sizeof header, record.size - sizeof header}, error))
            return false;
    }
}

static bool put_in_order(ChangeChain *chain, Error *error)
{
    const size_t sort_bytes = chain->request->limits->sort_bytes;
    sorter_free(chain->by_key);
    sorter_free(chain->chained);
    chain->by_key = sorter_new(sort_bytes);
    chain->chained = sorter_new(sort_bytes);
    chain->truncations.count = 0;
    return change_table_read(chain->request, NULL, add_image, chain, error) &&
           (!chain->has_start_rows ||
            change_table_read_start_rows(chain->request, add_start_row, chain, error)) &&
           link_keys(chain, error);
}

/*
 * Start rows cost a query of the source table itself, so they are read only where the first attempt had to
 * guess.
 */
static bool visit_in_order(ChangeChain *chain, ImageVisitor *visit, void *context, Error *error)
{
    if (!put_in_order(chain, error))
        return false;
    chain->has_start_rows = chain->guessed;
    if (chain->has_start_rows && !put_in_order(chain, error))
        return false;
    for (Record key, record;;) {
        if (!sorter_next(chain->chained, &key, &record, error))
            return false;
        if (!key.data)
            return true;
        const Image image = image_unpack(record.data, chain->values, chain->rules.width);
        if (!visit(context, &image, error))
            return false;
    }
}

/* A predicate on the change itself leaves changes out, and the rest then no longer form a chain. */
static bool may_be_out_of_order(const ChangeRequest *request)
{
    const SourceTable *feed = request->table;
    const Mapping *mapping = request->mapping;
    TextList key = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(request->arena, &key, mapping->columns.items[i].from->name);
    if (feed->kind != SOURCE_CAPTURED || key.count == 0 ||
        (mapping->where && row_query_names_change(feed, mapping->where)))
        return false;
    bool defers = false;
    for (size_t i = 0; i < feed->table->indexes.count; i++)
        defers = defers || feed->table->indexes.items[i].deferrable;
    const bool unique = mapping->source_key_is_unique || table_is_unique_on(feed->table, &key);
    return feed->table->triggers.count > 0 || defers || (request->order == KEY_ORDER && !unique);
}

bool change_order_read(const ChangeRequest *request, ImageVisitor *visit, void *context, Error *error)
{
    if (changes_may_lack_replaced(request->table, request->range.after))
        return change_replaced_read(request, visit, context, error);
    if (request->order == ANY_ORDER || !may_be_out_of_order(request))
        return change_table_read(request, NULL, visit, context, error);
    ChangeChain *chain = memory_zeroed(1, sizeof *chain);
    chain->request = request;
    chain->mapping = request->mapping;
    chain->rules = image_identity(chain->mapping, request->arena);
    chain->values = ARENA_ARRAY(request->arena, Value, chain->rules.width);
    const bool ok = visit_in_order(chain, visit, context, error);
    for (size_t i = 0; i < chain->count; i++)
        for (size_t side = 0; side < COUNT_OF(chain->links[i].images); side++)
            buffer_free(&chain->links[i].images[side]);
    sorter_free(chain->by_key);
    sorter_free(chain->chained);
    buffer_free(&chain->key);
    buffer_free(&chain->record);
    free(chain);
    return ok;
}
