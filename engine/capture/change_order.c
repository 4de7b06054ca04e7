#include "engine/capture/change_order.h"

#include "base/sorter.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    WINDOW = 256, /* changes are out of order only as far as triggers nest */
    NO_ROW = 0    /* in the place of a row's hash */
};

/* What precedes an image in the sorter. A witness has no image, and sorts before its key's changes. */
typedef struct Head {
    ChangePos pos;
    Sign sign;
    uint64_t row;
    size_t key_size;
    bool is_witness;
} Head;

/* One change of one key. */
typedef struct Link {
    uint64_t rows[2]; /* before and after */
    Buffer images[2];
} Link;

typedef struct Chain {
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
    bool witnessed;         /* the witnesses are in `by_key` */
    uint64_t later_markers; /* 0 unless a marker came after the start, which makes the witnesses useless */
    bool guessed;

    /* The changes that wait, and the positions that they will take. */
    Link links[WINDOW];
    ChangePos positions[WINDOW];
    size_t count;
    size_t bytes;
    bool has_state;
    uint64_t state; /* the key's row before the changes that wait */
    size_t era;     /* how many truncations came before them */
} Chain;

/* The sorter only keeps them: the visitor must not see the images of an attempt that is given up. */
static bool pass_on(Chain *chain, const Image *image, Error *error)
{
    buffer_truncate(&chain->record, 0);
    image_pack(&chain->record, image, chain->rules.width);
    return sorter_add(chain->chained, (Record){"", 1}, (Record){chain->record.data, chain->record.size},
                      error);
}

static uint64_t hash_row(Chain *chain, const Value *row)
{
    buffer_truncate(&chain->record, 0);
    for (size_t i = 0; i < chain->rules.width; i++)
        if (chain->mapping->columns.items[i].fill == FILL_VALUE)
            value_pack(&chain->record, &row[i]);
    return XXH3_64bits(chain->record.data, chain->record.size) | 1;
}

static bool sort_by_key(Chain *chain, const Image *image, bool is_witness, Error *error)
{
    Head head;
    memset(&head, 0, sizeof head);
    buffer_truncate(&chain->key, 0);
    if (!net_key(chain->rules, image->row, chain->mapping->from_types, &chain->key))
        return is_witness || pass_on(chain, image, error);
    head.pos = is_witness ? (ChangePos){0} : image->pos;
    head.sign = image->sign;
    head.row = hash_row(chain, image->row);
    head.key_size = chain->key.size;
    head.is_witness = is_witness;
    image_pack_order(&chain->key, &(Image){.pos = head.pos, .sign = head.sign});
    buffer_truncate(&chain->record, 0);
    buffer_append(&chain->record, &head, sizeof head);
    if (!is_witness)
        image_pack(&chain->record, image, chain->rules.width);
    return sorter_add(chain->by_key, (Record){chain->key.data, chain->key.size},
                      (Record){chain->record.data, chain->record.size}, error);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Chain *chain = context;
    if (image->operation == OPERATION_TRUNCATE)
        *LIST_PUSH(chain->request->arena, chain->truncations) = image->pos;
    return image_is_marker(image) ? pass_on(chain, image, error) : sort_by_key(chain, image, false, error);
}

static bool add_witness(void *context, const Image *image, Error *error)
{
    Chain *chain = context;
    if (!image_is_marker(image))
        return sort_by_key(chain, image, true, error);
    chain->later_markers ^= XXH3_64bits(&image->logged, sizeof image->logged);
    return true;
}

/* The row that the chain starts from is left once more often than it is reached. */
static bool is_start(const Chain *chain, uint64_t row)
{
    int balance = 0;
    for (size_t i = 0; i < chain->count; i++)
        balance += (chain->links[i].rows[0] == row) - (chain->links[i].rows[1] == row);
    return balance > 0;
}

/* Changes that end where they began form a ring, which may have been entered anywhere. */
static size_t find_next(Chain *chain)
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

static bool emit(Chain *chain, Error *error)
{
    const size_t next = find_next(chain);
    Link link = chain->links[next];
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
            ok = pass_on(chain, &image, error);
        }
        chain->bytes -= link.images[side].size;
        buffer_free(&link.images[side]);
    }
    return ok;
}

static bool emit_all(Chain *chain, Error *error)
{
    while (chain->count > 0)
        if (!emit(chain, error))
            return false;
    return true;
}

static size_t era_of(const Chain *chain, ChangePos pos)
{
    size_t era = 0;
    for (size_t i = 0; i < chain->truncations.count; i++)
        era += change_pos_is_after(pos, chain->truncations.items[i]);
    return era;
}

static bool open_link(Chain *chain, ChangePos pos, Error *error)
{
    const size_t era = era_of(chain, pos);
    if (chain->count > 0 && (era != chain->era || pos.unit != chain->positions[0].unit) &&
        !emit_all(chain, error))
        return false;
    if (era != chain->era) {
        chain->era = era;
        chain->has_state = true;
        chain->state = NO_ROW;
    }
    while (chain->count == WINDOW || chain->bytes > chain->request->limits->sort_bytes)
        if (!emit(chain, error))
            return false;
    chain->links[chain->count] = (Link){0};
    chain->positions[chain->count++] = pos;
    return true;
}

static bool take_image(Chain *chain, const Head *head, Record image, Error *error)
{
    const size_t side = head->sign == PLUS;
    const bool completes = chain->count > 0 && side == 1 &&
                           chain->links[chain->count - 1].rows[1] == NO_ROW &&
                           !change_pos_is_after(head->pos, chain->positions[chain->count - 1]);
    if (!completes && !open_link(chain, head->pos, error))
        return false;
    Link *link = &chain->links[chain->count - 1];
    link->rows[side] = head->row;
    buffer_append(&link->images[side], image.data, image.size);
    chain->bytes += image.size;
    return true;
}

static bool link_keys(Chain *chain, Error *error)
{
    buffer_truncate(&chain->key, 0);
    for (Record key, record;;) {
        Head head;
        if (!sorter_next(chain->by_key, &key, &record, error))
            return false;
        if (!key.data)
            return emit_all(chain, error);
        memcpy(&head, record.data, sizeof head);
        if (head.key_size != chain->key.size ||
            memcmp(key.data, buffer_text(&chain->key), head.key_size) != 0) {
            if (!emit_all(chain, error))
                return false;
            buffer_truncate(&chain->key, 0);
            buffer_append(&chain->key, key.data, head.key_size);
            chain->has_state = chain->witnessed && chain->later_markers == 0;
            chain->state = NO_ROW;
            chain->era = 0;
        }
        if (head.is_witness)
            chain->state ^= head.row;
        else if (!take_image(chain, &head, (Record){record.data + sizeof head, record.size - sizeof head},
                             error))
            return false;
    }
}

static bool put_in_order(Chain *chain, Error *error)
{
    const size_t sort_bytes = chain->request->limits->sort_bytes;
    sorter_free(chain->by_key);
    sorter_free(chain->chained);
    chain->by_key = sorter_new(sort_bytes);
    chain->chained = sorter_new(sort_bytes);
    chain->truncations.count = 0;
    return change_table_read(chain->request, NULL, add_image, chain, error) &&
           (!chain->witnessed || change_table_read_start_rows(chain->request, add_witness, chain, error)) &&
           link_keys(chain, error);
}

/* The witnesses cost a look at the table itself, so they are asked only about rings. */
static bool visit_in_order(Chain *chain, ImageVisitor *visit, void *context, Error *error)
{
    if (!put_in_order(chain, error))
        return false;
    chain->witnessed = chain->guessed;
    if (chain->witnessed && !put_in_order(chain, error))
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

/* A predicate on the change itself leaves out links, and the rest then say nothing about each other. */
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
    if (request->order == ANY_ORDER || !may_be_out_of_order(request))
        return change_table_read(request, NULL, visit, context, error);
    Chain *chain = memory_zeroed(1, sizeof *chain);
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
